"""Frames as recordings, tasks, drawn levels and arrays."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulekit
from rulekit import RulekitError, RulekitWarning
from rulekit.runtime.plain import as_state, plain_state
from tests.frame_maker import cells, random_frame

RULES = Path(__file__).parents[1] / "stored/0.2/frames/potholes.rules"
LEGEND = {".": [], "#": ["wall"], "@": ["player"], "o": ["rock"], "_": ["hole"]}
HEAD, ENTRIES = {"legend": LEGEND}, "# = wall\n@ = player\no = rock\n_ = hole\n"
BEFORE, AFTER = ["#@o_", "#..."], ["#.@.", "#..."]
NUMBERS, KINDS = np.array([[1, 2, 3, 4], [1, 0, 0, 0]]), ["wall", "player", "rock", "hole"]
CELLS = {("wall", (0, 0)), ("wall", (0, 1)), ("player", (1, 0)), ("rock", (2, 0)), ("hole", (3, 0))}

pytestmark = pytest.mark.filterwarnings("error::rulekit.errors.RulekitWarning")


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
        (path := tmp_path / name).write_text("\n".join(texts), encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize(
    "frame",
    [
        {**HEAD, "grid": BEFORE},
        {**HEAD, "grid": "\n".join(BEFORE)},
        {**HEAD, "grid": [[*row] for row in BEFORE]},
        {"legend": dict(enumerate(KINDS, 1)), "grid": NUMBERS},
        {"legend": [None, *KINDS], "grid": NUMBERS.astype(np.float32)},
        {"legend": KINDS, "grid": NUMBERS[..., None] == [1, 2, 3, 4]},
    ],
)
def test_each_form_gives_the_same_frame(frame):
    assert cells(state := as_state(frame)) == CELLS
    assert (state.mask("wall") == (NUMBERS == 1)).all()
    assert as_state(plain_state(state, like=frame)) == state


@given(st.randoms())
def test_a_frame_is_read_as_it_was_written(rng):
    frame = random_frame(rng)
    assert as_state(json.loads(json.dumps(plain_state(frame)))) == frame


@pytest.mark.parametrize(
    "lines",
    [
        [HEAD, {"grid": BEFORE, "action": "right"}, {"grid": AFTER, "terminal": True}],
        [{**HEAD, "grid": BEFORE, "action": "right"}, {"grid": AFTER, "terminal": 1, "action": "up"}, {"grid": AFTER}],
        [HEAD, {"grid": BEFORE, "action": "right", "next": AFTER, "terminal": True}],
        [{"state": {**HEAD, "grid": BEFORE}, "action": "right", "next": {**HEAD, "grid": AFTER}, "terminal": True}],
        [
            {**HEAD, "episode": 0, "grid": ["@"], "action": "up"},
            {"episode": 1, "grid": BEFORE, "action": "right"},
            {"episode": 1, "grid": AFTER, "terminal": True},
        ],
    ],
)
def test_a_recording_is_a_file_or_its_lines(lines, write):
    for source in (lines, write("play.jsonl", *lines)):
        (step,) = rulekit.transitions(source)
        assert (cells(step.state), step.action.name, step.terminal) == (CELLS, "right", True)
        assert step.next == as_state({**HEAD, "grid": AFTER})


def test_arrays_need_no_legend(write):
    rows = [np.eye(1, 6, x, int) * 3 for x in range(6)]
    model = rulekit.learn([(before, np.int64(0), after) for before, after in pairwise(rows)] * 4)
    assert (model.predict(np.eye(2, 9, 6, int) * 3, 0).most_likely().mask("kind3") == np.eye(2, 9, 7)).all()
    line = {"state": rows[0].tolist(), "action": 0, "next": rows[1].tolist()}
    assert rulekit.evaluate(model, write("play.jsonl", line)).inexact == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"grid": ["#.@.", "#.."]}, "row 2 of this grid has 3 cells, but row 1 has 4"),
        ({"grid": ["#.@.", "#.X."]}, "the legend lacks the sign 'X', in row 2 and column 3"),
        ({"grid": ["#.@."]}, "the grid changes its size from 4x2 to 4x1 within an episode"),
        ({"grid": [[0.5]]}, "the cells of a frame hold whole numbers"),
        ({"grid": AFTER, "next": AFTER}, 'a transition needs an "action"'),
        ({"grid": AFTER, "terminal": "perhaps"}, "a line is"),
        ({"rows": AFTER}, "a line is"),
        ([AFTER], "a line is"),
        ("#.@.", "a recording has one JSON object on each line"),
    ],
)
def test_a_mistake_in_a_recording_has_its_line(line, message, write):
    with pytest.raises(RulekitError, match=f"play.jsonl:3: {message}"):
        rulekit.evaluate(RULES, write("play.jsonl", HEAD, {"grid": BEFORE, "action": "right"}, line))


def test_a_key_that_looks_like_ours_is_not_lost_in_silence(write):
    path = write("play.jsonl", HEAD, {"grid": BEFORE, "action": "right"}, {"grid": AFTER, "done": True})
    with pytest.warns(RulekitWarning, match='play.jsonl:3: .*"done" is ignored; did you mean "terminal"'):
        rulekit.evaluate(RULES, path)


def test_a_missing_action_is_not_lost_in_silence(write):
    lines = [{"episode": 0, "grid": BEFORE, "action": action} for action in ("up", None, "up", None)]
    with pytest.warns(RulekitWarning, match="play.jsonl:3: .*no action.* 1 step left out"):
        assert len([*rulekit.transitions(write("play.jsonl", HEAD, *lines))]) == 2


@pytest.mark.parametrize(("row", "message"), [("#..", "has 3 cells"), ("#.X.", "legend")])
def test_a_mistake_in_a_task_has_the_line_of_its_row(row, message, write):
    task = write("task.json", f'{{"legend": {json.dumps(LEGEND)},', '"grid": [', '"#@o_",', f'"{row}"]}}')
    with pytest.raises(RulekitError, match=f"task.json:4: .*{message}"):
        rulekit.plan(RULES, task)
    with pytest.raises(RulekitError, match=rf"task.level:2:\d: .*{message}"):
        rulekit.plan(RULES, write("task.level", "#@o_", row, ENTRIES))


@pytest.mark.parametrize("rows", ["#@o_\n#...", "  # @ o _\n  # . . .", "#@o_\r\n#...\r"])
def test_a_drawn_level_is_a_frame(rows, write):
    assert rulekit.plan(RULES, write("a.level", rows, ENTRIES)).states[0] == as_state({**HEAD, "grid": BEFORE})


def test_a_new_kind_in_a_drawn_level_passes_through(write):
    with pytest.warns(RulekitWarning, match="no class `flower`"):
        plan = rulekit.plan(RULES, write("a.level", "f@o_#", ENTRIES, "f = flower"))
    assert cells(plan.states[-1]) == {("flower", (0, 0)), ("player", (2, 0)), ("wall", (4, 0))}


def test_a_method_that_needs_ids_refuses_frames():
    with pytest.raises(RulekitError, match="frames lack; use mdl"):
        rulekit.learn(RULES.with_name("play.jsonl"), "qora")


def test_episodes_of_frames_may_take_turns():
    lines = [{"episode": n % 2, "grid": [[n + 1]], "action": "go"} for n in range(4)]
    kinds = [[{*state.groups} - {"grid"} for state in (t.state, t.next)] for t in rulekit.transitions(lines)]
    assert kinds == [[{"kind1"}, {"kind3"}], [{"kind2"}, {"kind4"}]]
