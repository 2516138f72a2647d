"""A game that is learned from its frames, in each tool. The example's own simulator is the judge."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import rulekit
from rulekit.drawing.glyphs import draw
from rulekit.drawing.words import describe_changes
from rulekit.runtime.plain import as_state
from tests.planning.test_frame_search import LEVEL as CRATES
from tests.planning.test_frame_search import SOKOBAN

STORED = Path(__file__).parent / "stored/0.2/frames"
RULES, LEVEL, PLAY = (STORED / name for name in ("potholes.rules", "potholes.level", "play.jsonl"))
LEGEND = {".": [], "#": "wall", "@": "player", "o": "rock", "_": "hole", "*": ["player", "hole"]}


def frame(*rows):
    return {"legend": LEGEND, "grid": rows}


def edited(old, new):
    text = RULES.read_text(encoding="utf-8")
    assert old in text
    return rulekit.parse(text.replace(old, new))


def test_the_learned_rules_win_the_real_game(examples):
    lines = subprocess.run([sys.executable, examples / "potholes.py"], capture_output=True, check=True).stdout
    plan = rulekit.plan(rulekit.learn(map(json.loads, lines.splitlines())), examples / "potholes.level")
    rows = [row for row in (examples / "potholes.level").read_text().splitlines() if row[:1] == "#" == row[-1:]]
    level = {(x, y): sign for y, row in enumerate(rows) for x, sign in enumerate(row)}
    game = runpy.run_path(examples / "potholes.py")
    for action, state in zip(plan.actions, plan.states[1:], strict=True):
        game["press"](level, action.name)
        assert as_state(frame(*game["rows"](level))) == state
    assert "_" not in level.values() and len(plan.actions) == 12


def test_a_frame_is_drawn_whole_with_what_lies_under():
    assert str(draw(as_state(frame(".*#", "...")))).splitlines()[:2] == ["· Ph██", "· · ·"]
    assert describe_changes(as_state(frame("@o_.")), as_state(frame(".@.o"))) == [
        "hole: gone from (2, 0)",
        "player: (0, 0) → (1, 0)",
        "rock: (1, 0) → (3, 0)",
    ]


@pytest.mark.parametrize(
    ("old", "new", "kind", "line", "fault"),
    [
        ("then delete h", "then nothing", "hole", None, "missing"),
        ("if hole_goes(h.position, step)", "if hole_goes(h.position, -step)", "hole", 38, "silent"),
        ("if rock_moves(r.position, step)", "if rock_moves(r.position, step) or step[1] < 0", "rock", 33, "fired"),
    ],
)
def test_a_wrong_cell_is_put_down_to_its_rule(old, new, kind, line, fault):
    (group,) = [
        each for each in rulekit.mistakes(edited(old, new), PLAY).plain()["errors"] if each["example"]["objects"]
    ]
    assert (group["attribute"], group["line"], [*group["faults"]]) == (kind, line, [fault])
    assert as_state(group["example"]["observed"]) in [step.next for step in rulekit.transitions(PLAY)]


def test_the_commands_draw_frames(cli, tmp_path):
    (tmp_path / "wrong.rules").write_text(str(edited("then delete h", "then nothing")))
    assert "██· · P R H ██    ██· · P R · ██" in cli("eval", "wrong.rules", PLAY, "--errors").stdout
    explained = cli("explain", RULES, STORED / "task.json", "--action", "right").stdout
    assert "██P R · H ██    ██· P R H ██" in explained and "r = rock at (2, 0)" in explained
    played = cli("play", RULES, STORED / "task.json", input="right\nright\n").stdout
    assert "██· · P · ██" in played and "✓ reached" in played


def test_a_prediction_has_the_signs_of_its_task(cli):
    (outcome,) = json.loads(cli("predict", RULES, STORED / "task.json", "--action", "right", "--json").stdout)[
        "outcomes"
    ]
    assert outcome["state"]["grid"] == ["#.@o_#"]


def test_the_report_draws_each_step_of_the_plan(tmp_path):
    rulekit.report(RULES, page := tmp_path / "page.html", PLAY, task=LEVEL)
    text = page.read_text(encoding="utf-8")
    assert text.count("<svg") > 12 and "hole: gone from (7, 2)" in text and "rock@" not in text


def test_a_plan_is_written_as_an_animation(cli, tmp_path):
    cli("plan", RULES, LEVEL, "--gif", "plan.gif")
    with Image.open(tmp_path / "plan.gif") as gif:
        pictures = [np.array(picture.convert("RGB"), int) for picture in ImageSequence.Iterator(gif)]
    orange = [np.count_nonzero((p[..., 0] > 200) & (p[..., 2] < 60)) for p in pictures]  # The colour of the holes.
    assert len(pictures) == 13 and orange == sorted(orange, reverse=True) and orange[-1] < orange[0] / 5


def test_a_frame_without_a_goal_asks_for_a_win(tmp_path):
    assert rulekit.validate(RULES, frame("#@o._#"), ["right", "right"]).valid
    assert rulekit.validate(RULES, frame("#@o._#"), ["right"]).condition == "not exists h: hole (true)"
    with pytest.warns(rulekit.RulekitWarning, match="follows objects, not cells"):
        files = rulekit.export(rulekit.parse(SOKOBAN), "pddl", tmp_path, CRATES).files
    assert rulekit.plan(*files, engine="builtin").cost == 7


def test_an_environment_shows_frames():
    pytest.importorskip("gymnasium")
    env = rulekit.environment(RULES, frame("@o._#"))
    env.reset()
    right = [action.name for action in env.actions].index("right")
    for row, won in ((".@o_#", False), ("..@.#", True)):
        observation, reward, terminated, *_ = env.step(right)
        assert observation in env.observation_space and (reward, terminated) == (won, won)
        assert as_state({"legend": env.columns, "grid": observation}) == as_state(frame(row))
