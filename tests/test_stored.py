"""Files as each release stored them. They are never edited: every later release must open them, whole."""

import json
import math
from pathlib import Path

import pytest

import rulekit

FIRST = Path(__file__).parent / "stored/0.1"
SECOND = Path(__file__).parent / "stored/0.2"
RULES = FIRST / "harbour.rules"

pytestmark = pytest.mark.filterwarnings("error::rulekit.errors.RulekitWarning")


@pytest.mark.parametrize(("name", "count"), [("transitions.jsonl", 6), ("states.jsonl.gz", 6), ("log.csv", 3)])
def test_the_rules_predict_the_recordings(name, count):
    scores = rulekit.evaluate(RULES, FIRST / name)
    assert (scores.transitions, scores.inexact, scores.wrong_endings) == (count, 0, 0)


def test_chances_and_comments_are_kept():
    model, state = rulekit.load(RULES), json.loads((FIRST / "task.json").read_text(encoding="utf-8"))["state"]
    outcomes = [(round(p, 9), after and after.find(0)["at"]) for p, after in model.predict(state, "wait").outcomes()]
    assert outcomes == [(0.5, (0, -1)), (0.4, (0, 0)), (0.1, None)]
    assert "# Calm never lasts." in str(model)


def test_version_2_rules_predict_their_recording_and_keep_their_text():
    scores = rulekit.evaluate(SECOND / "port.rules", SECOND / "transitions.jsonl")
    assert (scores.transitions, scores.wrong_endings, scores.wrong_rewards) == (5, 0, 0)
    assert scores.log_likelihood == pytest.approx(math.log(3 / 8 * 1 / 4))
    model = rulekit.load(SECOND / "port.rules")
    assert rulekit.parse(str(model)) == model


def test_the_task_is_planned():
    assert [str(action) for action in rulekit.plan(RULES, FIRST / "task.json").actions] == ["load c 0", "sail"]


@pytest.mark.parametrize("encoding", ["pddl", "pddl-inline", "pddl-numeric", "ppddl"])
def test_version_2_exports_keep_their_meaning(encoding):
    files = sorted((SECOND / "exports" / encoding).iterdir())
    found = rulekit.plan(*files, engine="builtin")
    assert ([str(action) for action in found.actions], found.cost) == (["drive van dock", "pack van"], 6)
    assert found.states[0].find("van").attributes == {"place": "Depot", "load": None, "trips": 0}
    assert found.states[0].values == [("km", "Depot", "dock", 5)]
    assert [(crate["weight"]) for crate in found.states[-1].group("crate")] == [3]
    assert rulekit.validate(*files, ["drive van Depot"]).step == 1
    assert rulekit.validate(*files, ["close", *found.actions]).condition == "end"


def test_frames_keep_their_meaning():
    folder = SECOND / "frames"
    scores = rulekit.evaluate(rules := folder / "potholes.rules", folder / "play.jsonl")
    assert (scores.transitions, scores.inexact, scores.wrong_endings) == (4, 0, 0)
    assert [rulekit.plan(rules, folder / name).cost for name in ("task.json", "potholes.level")] == [2, 12]
