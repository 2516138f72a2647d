"""Input that worked before version 2 of the language gave a meaning to some of its words and keys."""

import json
import warnings

import pytest

import rulekit
from rulekit.errors import RulekitWarning

COUNTER = rulekit.parse("rulekit 1 class a(x: int) action go rule go for p: a then p.x += 1")
ROADS = """(define (domain roads) (:requirements :typing :action-costs) (:types town)
    (:predicates (at ?t - town)) (:functions (total-cost) (km ?a ?b - town) (toll ?t - town))
    (:action drive :parameters (?a ?b - town) :precondition (at ?a)
      :effect (and (not (at ?a)) (at ?b) (increase (total-cost) (+ (km ?a ?b) (toll ?b))))))"""


def counter(x, **more):
    return [{"id": 0, "class": "a", "x": x, **more}]


def towns(at, values=(), **more):
    return {"objects": [{"id": id, "class": "town", **more} for id in "ab"], "facts": [["at", at]], "values": values}


@pytest.fixture
def roads(tmp_path):
    (path := tmp_path / "domain.pddl").write_text(ROADS)
    return rulekit.load(path)


@pytest.mark.parametrize("imported", [False, True])
def test_a_trajectory_without_prices_is_scored_without_costs(roads, tmp_path, imported):
    (path := tmp_path / "run.traj").write_text("(:trajectory (:state (at a)) (:action (drive a b)) (:state (at b)))")
    with pytest.warns(RulekitWarning, match="no value of `town.toll` or `km`"):
        assert rulekit.evaluate(rulekit.parse(str(roads)) if imported else roads, path).wrong == 0


def test_a_state_without_prices_is_predicted_and_planned_without_costs(roads):
    with pytest.warns(RulekitWarning, match="costs are left out"):
        after = roads.predict(towns("a"), "drive a b").most_likely()
        plan = rulekit.plan(roads, towns("a"), "at(b)")
    assert [*after.facts] == [("at", "b")] and after.find("a").attributes == {}
    assert str(plan) == "A plan of 1 step; none is shorter."


def test_a_state_with_some_prices_needs_those_that_a_step_reads(roads):
    assert roads.predict(towns("a", [["km", "a", "b", 2]], toll=3), "drive a b").reward == -5
    assert rulekit.plan(roads, towns("a", [["km", "b", "a", 2]], toll=3), "at(b)").status == "unsolvable"


def test_a_plan_that_costs_as_much_as_it_has_steps_is_not_called_the_shortest(roads):
    plan = rulekit.plan(roads, towns("a", [["km", "a", "b", 1]], toll=0), "at(b)")
    assert str(plan) == "A plan of 1 step that costs 1; none is cheaper."


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(
    "line",
    [
        {"reward": [1, 2]},
        {"reward": "good"},
        {"reward": 1e12},
        {"state": {"objects": counter(0), "values": {"q": 1}}},
        {"next": {"objects": counter(1), "values": [0.5, 0.2]}},
        {"state": counter(0, note=None)},
        {"next": counter(1, note=None)},
    ],
)
def test_other_tools_keys_and_nulls_leave_the_scores_alone(tmp_path, line, on_disk):
    line = {"state": counter(0), "action": "go", "next": counter(1)} | line
    (path := tmp_path / "log.jsonl").write_text(json.dumps(line))
    with warnings.catch_warnings(action="ignore"):
        scores = rulekit.evaluate(COUNTER, path if on_disk else [line])
    assert (scores.transitions, scores.wrong, scores.impossible, scores.wrong_rewards) == (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("id", "goal"),
    [
        ("p", "p.x != none and p.x = 2"),
        ("none", "none.x = 2"),
        ("p", "exists none: a (none.x = 2)"),
        ("else", "else.x = 2"),
    ],
)
def test_none_in_a_goal_is_a_name_only_if_something_has_it(id, goal):
    assert len(rulekit.plan(COUNTER, counter(0, id=id), goal).actions) == 2
