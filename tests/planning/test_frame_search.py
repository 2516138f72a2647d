"""The search of many frames at once agrees with the evaluator."""

from math import inf
from random import Random

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import rulekit
from rulekit import Action
from rulekit.planning.budget import Budget
from rulekit.planning.endings import with_end_as_fact
from rulekit.planning.frames import batches, shortest_plan
from rulekit.planning.space import Space
from rulekit.runtime.changes import ConflictError
from tests.frame_maker import ACTIONS, RuleMaker, random_frame

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.RulekitWarning")

SOKOBAN = """rulekit 2
class grid(size: int[2])
class player(position: int[2])
class crate(position: int[2])
class wall(position: int[2])
class target(position: int[2])
action up with step = (0, -1)
action down with step = (0, 1)
action left with step = (-1, 0)
action right with step = (1, 0)
define free(c: int[2]) = not exists o: wall | crate (o.position = c)
rule * for p: player if free(p.position + step) then p.position += step
rule * for p: player, c: crate if c.position = p.position + step and free(c.position + step)
  then p.position += step, c.position += step
ends when forall t: target (exists c: crate (c.position = t.position))
"""
LEGEND = {".": [], "#": "wall", "@": "player", "$": "crate", "x": "target"}
LEVEL = {"legend": LEGEND, "grid": ["######", "#....#", "#@$$.#", "#.x.x#", "######"]}


def by_the_evaluator(model, start, most=150):
    """The fewest steps to an ending, or None; and how many states can be reached before it."""
    evaluator, layer, seen, depth = with_end_as_fact(model).evaluator, [start], {start}, 0
    while layer and not any(map(evaluator.ended, layer)):
        layer = {evaluator.successor(state, Action(name)) for state in layer for name in ACTIONS} - seen
        seen, depth = seen | layer, depth + 1
        if len(seen) > most:
            reject()
    return depth if layer else None


@given(st.integers(0, 2**32))
def test_plans_are_as_short_as_the_evaluator_finds(seed):
    rng = Random(seed)
    model = RuleMaker(rng).model()
    for state in (random_frame(rng) for _ in range(4)):
        try:
            least = by_the_evaluator(model, state)
        except ConflictError:
            reject()
        plan = rulekit.plan(model, state)
        assert (len(plan.actions) if plan else None) == least
        if least != 0:  # The arrays did it, and not the search that stands in for them.
            actions = shortest_plan(Space(model, state, None, Budget(inf, 1000)), inf, Budget(inf, 1000))
            assert (actions and len(actions)) == least


def test_the_fewest_moves_and_the_horizon():
    model = rulekit.parse(SOKOBAN)
    plan = rulekit.plan(model, LEVEL)
    assert (len(plan.actions), plan.optimal) == (7, True)
    assert plan.action(plan.states[3]) == plan.actions[3]
    assert rulekit.plan(model, LEVEL, horizon=6).status == "unsolvable"
    assert rulekit.plan(model, LEVEL, max_states=10).limit == "max_states"


@pytest.mark.parametrize("search", ["optimal", "greedy"])
@pytest.mark.parametrize("more", ["rule * then cost 1", "rule up for p: player then 0.001: delete p | else: nothing"])
def test_costs_and_chance(more, search):
    plan = rulekit.plan(rulekit.parse(SOKOBAN + more), LEVEL, search=search)
    assert len(plan.actions) == 7 or (search == "greedy" and plan)


def test_batches_shrink_to_fit(monkeypatch):
    monkeypatch.setattr(batches, "_MOST_ROWS", 6)
    assert len(rulekit.plan(rulekit.parse(SOKOBAN), LEVEL).actions) == 7


@pytest.mark.parametrize("more", ["", "rule * then cost 1"])
def test_what_leaves_the_grid_is_gone(more):
    level = {"legend": LEGEND, "grid": ["@$.", "..x"]}
    plan = rulekit.plan(rulekit.parse(SOKOBAN + more), level, "not exists c: crate (true)")
    assert [action.name for action in plan.actions] == ["right", "right"]


def test_a_conflict_is_reported():
    with pytest.raises(ConflictError):
        rulekit.plan(rulekit.parse(SOKOBAN + "rule up for p: player then p.position += (0, 1)"), LEVEL)
