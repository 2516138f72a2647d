"""Exports and a drawn level as each release wrote them. They are never edited, and must keep their meaning."""

from pathlib import Path

import pytest

import rulekit
from rulekit.api.tasks import open_task
from rulekit.logic.determinize import determinize

FIRST = Path(__file__).parents[1] / "stored/0.1/exports"
LEVEL = FIRST / "cellar.level"

pytestmark = pytest.mark.filterwarnings("error::rulekit.errors.RulekitWarning")


def distribution(model, state, action):
    return {after: round(p, 9) for p, after in model.predict(state, action).outcomes()}


@pytest.mark.parametrize(
    ("domain", "task"),
    [
        ("pddl/domain.pddl", "pddl/problem.pddl"),
        ("pddl-inline/domain.pddl", "pddl-inline/problem.pddl"),
        ("pddl-numeric/domain.pddl", "pddl-numeric/problem.pddl"),
        ("ppddl/domain.ppddl", "ppddl/problem.ppddl"),
        ("nid/rules.dat", "cellar.level"),
    ],
)
def test_an_export_means_what_its_rules_do_in_every_reachable_state(domain, task):
    exported, truth = rulekit.load(FIRST / domain), rulekit.load(FIRST / "cellar.rules")
    truth = determinize(truth, "likeliest") if domain.endswith(".pddl") else truth
    states = [open_task(LEVEL, truth).task.state]
    assert open_task(FIRST / task, exported).task.state == states[0]
    for state in states:
        for action in truth.evaluator.actions(state):
            expected = distribution(truth, state, action)
            assert distribution(exported, state, action) == expected
            states += [after for after in expected if after and after not in states]
    assert len(states) > 20
    plan = rulekit.plan(exported, FIRST / task)
    assert sorted(map(str, plan.actions)) == ["GO", "GO", "GO", "take penny", "turn", "turn", "unlock"]


def test_the_level_means_what_it_shows():
    state = open_task(LEVEL, rulekit.load(FIRST / "cellar.rules")).task.state
    assert {thing.id: thing.attributes for thing in state.objects} == {
        "Robbie": {"at": (0, 0), "step": (1, 0), "paint": "red"},
        "gate": {"at": (2, 0), "paint": "Grün", "open": False},
        "penny": {"at": (3, 0)},
    }
