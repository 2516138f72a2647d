import os
import sys
import time

import pexpect
import pyte
import pytest

import rulekit
from rulekit.worlds.catalog import make_world

LEFT, RIGHT = "\x1b[D", "\x1b[C"
PATIENCE = 120


class Terminal:
    """`rulekit play` in a pseudo-terminal, and the screen that a person would see."""

    def __init__(self, *arguments, rows=32, columns=110):
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.Stream(self.screen)
        self.process = pexpect.spawn(
            sys.executable,
            ["-m", "rulekit", "play", *map(str, arguments)],
            dimensions=(rows, columns),
            encoding="utf-8",
            timeout=PATIENCE,
            env={**os.environ, "TERM": "xterm-256color", "PYTHONUTF8": "1", "PROMPT_TOOLKIT_NO_CPR": "1"},
        )

    def shows(self, *texts, after=""):
        self.process.send(after)
        deadline = time.monotonic() + PATIENCE
        while not all(text in self.text for text in texts):
            assert time.monotonic() < deadline, self.text
            if self.process.expect([r"(?s).+", pexpect.TIMEOUT], timeout=1) == 0:
                self.stream.feed(self.process.after)
        return self.text

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def status(self, after):
        self.process.send(after)
        self.process.expect(pexpect.EOF)
        self.process.close()
        assert "Traceback" not in self.process.before
        return self.process.exitstatus


@pytest.fixture
def terminal():
    opened = []
    yield lambda *arguments, **size: opened.append(Terminal(*arguments, **size)) or opened[0]
    for each in opened:
        each.process.close(force=True)


def seed_with_room(action):
    """A level of doors in which this action moves the player."""
    steps = ((seed, make_world("doors").start(seed).step(rulekit.Action(action))) for seed in range(99))
    return next(seed for seed, step in steps if step.next != step.state)


def test_play_edit_and_undo_in_a_terminal(terminal, examples, tmp_path):
    right = (examples / "doors.rules").read_text()
    model = tmp_path / "doors.rules"
    model.write_text(right.replace("+= (1, 0)", "+= (2, 0)"))
    game = terminal(model, "doors", "--seed", seed_with_room("MOVE_RIGHT"))
    game.shows("step 0", "model", "world", "→ MOVE_RIGHT", "u undo")
    game.shows("step 1", "the model is wrong here", "✓ fired  line 18", "The world: player", after=RIGHT)

    model.write_text(right.replace("d.color", "d.colour"))
    game.shows("doors.rules:12:", "did you mean `color`?", "step 1")
    model.write_text(right)
    assert "colour" not in game.shows("reloaded 1 time", "the world agrees", "step 1")

    game.shows("step 2", "MOVE_LEFT   ✓ the world agrees", after=LEFT)
    game.shows("step 1", "MOVE_RIGHT   ✓", after="u")
    game.shows("step 0", after="r")
    assert game.status(after="q") == 0


def test_a_large_level_follows_the_player_and_ctrl_c_leaves(terminal, examples):
    game = terminal(examples / "doors.rules", "doors:size=64", rows=24, columns=80)
    grid = [line for line in game.shows("q quit", "player color").splitlines() if "██" in line]
    assert any(line[:56].count("P") == 2 for line in grid)
    assert game.status(after="\x03") == 130


def test_actions_from_a_pipe(cli, examples):
    shown = cli("play", examples / "doors.rules", "doors", input="CHANGE_COLOR\nundo\nmove-up\n").stdout
    assert [line.split()[-1] for line in shown.splitlines() if "doors.rules" in line] == ["0", "1", "0", "1"]
    assert "choose from" in cli("play", examples / "doors.rules", "doors", input="fly\n", status=2).stderr


def test_a_random_model_shares_the_luck_of_the_world_also_after_undo(examples):
    game = rulekit.play(examples / "fish.rules", "fish", seed=3)
    states = [game.step("MOVE") for _ in range(6)]
    assert game.state == game.true_state != states[0] and not any(move.surprise for move in game.moves)
    assert game.undo(2) == game.true_state == states[3]
    assert game.step("MOVE") == states[4]


def test_without_a_world_the_model_decides_the_goal_and_the_ending(examples):
    boat = [{"id": 0, "class": "boat", "at": [0, 0], "fuel": 1}]
    game = rulekit.play(examples / "tide.rules", boat, goal="exists b: boat (b.at[1] = 1)")
    assert game.true_state is None and not game.solved
    game.step("south")
    assert game.solved and game.over and not game.actions()
    with pytest.raises(rulekit.RulekitError, match="has ended"):
        game.step("south")


def test_a_game_keeps_memory_adds_up_rewards_and_ends():
    model = rulekit.parse("""rulekit 2 class hen(hidden fed: int = 0) class egg action feed
        rule feed for h: hen then h.fed += 1, cost 0.5, create egg() when h.fed > 0, end when h.fed = 2""")
    game = rulekit.play(model, [{"id": 0, "class": "hen"}])
    eggs = [len(game.step("feed").group("egg")) for _ in range(3)]
    assert (eggs, game.reward, game.over) == ([0, 1, 2], -1.5, True)
    game.undo()
    assert (game.reward, game.over) == (-1, False)


def test_memory_does_not_part_the_model_from_the_world(examples):
    text = (examples / "doors.rules").read_text().replace("rulekit 1", "rulekit 2")
    text = (
        text.replace("class player(", "class player(hidden steps: int = 0, ") + "rule * for p: player then p.steps += 1"
    )
    game = rulekit.play(rulekit.parse(text), "doors")
    for action in ("MOVE_LEFT", "MOVE_UP", "MOVE_RIGHT"):
        game.step(action)
    assert all(move.together and not move.surprise for move in game.moves)
    assert [player["steps"] for player in game.state.group("player")] == [3]


def test_an_edit_that_fails_in_the_replay_loses_no_move(tmp_path):
    head = "rulekit 2 class a(x: int) action go rule go for o: a"
    (path := tmp_path / "a.rules").write_text(f"{head} then o.x += 1")
    game = rulekit.play(path, [{"id": 0, "class": "a", "x": 0}])
    game.step("go")
    path.write_text(f"{head} if exists k in {{0 to 1000000 + o.x}} (k < 0) then o.x += 2")
    assert game.reload() and game.problem
    assert game.step("go").find(0)["x"] == 2
