"""The search of many frames at once agrees with the evaluator."""

from math import inf
from random import Random

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import rulekit
from rulekit import Action
from rulekit.planning.budget import Budget
from rulekit.planning.endings import with_end_as_fact
from rulekit.planning.frames import NotArrays, Stepper, batches, shortest_plan
from rulekit.planning.space import Space
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.memory import completed
from rulekit.runtime.plain import as_state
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


def dice(seed):
    rng = np.random.default_rng(seed)
    return lambda rows: rng.random(len(rows))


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


@given(st.integers(0, 2**32), st.booleans())
def test_steps_are_those_of_the_evaluator(seed, chance):
    rng = Random(seed)
    model, state = RuleMaker(rng, arcade=True).model(chance), random_frame(rng)
    stepper = Stepper(model, state)
    for _ in range(3):
        state = completed(state, model.schema)
        try:
            predictions = [model.evaluator.attempt(state, action) for action in stepper.actions]
        except ConflictError:
            reject()
        if chance and None in predictions:  # The outcome that is undefined may not be drawn.
            return
        steps = stepper.children(stepper.batch(state), dice(seed))
        applies = np.array([prediction is not None for prediction in predictions])
        assert all(steps.applies == applies)
        for n in np.flatnonzero(applies):
            results = [*predictions[n].results(by_reward=True)]
            possible = {(*stepper.batch(r.state).keys(), float(r.reward), r.ends): r.state for r in results}
            state = possible[steps.after.keys()[n], steps.reward[n], steps.ends[n]]
            assert stepper.final(steps.after)[n] == model.evaluator.ended(state)


def test_chance_is_drawn_in_proportion():
    model = rulekit.parse(SOKOBAN + "rule up then 0.25: reward 8 | else: choose n in {1 to 3} (reward n)")
    stepper = Stepper(model, start := as_state(LEVEL))
    batch = stepper.batch(start).take(actions := np.zeros(4000, int))
    rewards = stepper.step(batch, actions, dice(0)).reward.astype(int)
    assert np.bincount(rewards)[[1, 2, 3, 8]] == pytest.approx([1000] * 4, rel=0.1)
    assert set(stepper.step(batch, actions).reward) == {1}


def test_memory_in_cells_is_left_to_the_evaluator():
    text = SOKOBAN.replace("player(position: int[2]", "player(position: int[2], hidden n: int = 0")
    model = rulekit.parse(text + "rule * for p: player then p.n += 1\nends when exists p: player (p.n = 3)")
    with pytest.raises(NotArrays):
        Stepper(model, as_state(LEVEL))
    assert len(rulekit.plan(model, LEVEL).actions) == 3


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
