"""On generated tasks, the planner agrees with plain searches that prune and pack nothing."""

from random import Random
from unittest.mock import patch

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rulekit.errors import RulekitError
from rulekit.logic.dependencies import rule_arguments
from rulekit.logic.formulas import Atom, Attr, Compare, Const, Exists, Named, Not, all_of
from rulekit.planning import policies
from rulekit.planning.options import Options
from rulekit.planning.planner import solve
from tests.strategies import models, random_state

SEEDS = st.integers(0, 2**32)
fewer = settings(max_examples=settings().max_examples // 2)


def reachable(model, start, most=120):
    """Each reachable state, nearest first, with the outcomes of each action there."""
    evaluator, moves, order = model.evaluator, {}, [start]
    for state in order:
        actions = [] if evaluator.ended(state) else evaluator.actions(state)
        moves[state] = [[(p, s) for p, s in evaluator.predict(state, a).outcomes() if s] for a in actions]
        order += [s for s in dict.fromkeys(s for outcomes in moves[state] for _, s in outcomes) if s not in order]
        assume(len(order) <= most)
    return moves


def random_goal(model, start, far, rng):
    """Some of what tells two states apart, and perhaps a condition of the model's own."""
    parts = [
        Compare("=", Attr(Named(thing.id), name), Const(value))
        for thing in far.objects
        for name, value in thing.attributes.items()
        if value != start.find(thing.id)[name]
    ]
    for one, other, sign in ((far, start, lambda atom: atom), (start, far, Not)):
        parts += [sign(Atom(f[0], tuple(map(Named, f[1:])))) for f in one.facts if f not in other.facts]
    parts = rng.sample(parts, min(len(parts), 2))
    rule = rng.choice(model.rules)
    variables = (*rule_arguments(rule, model), *rule.variables)
    if (not parts or rng.random() < 0.4) and all(variable.classes for variable in variables):
        closed = Exists(variables, rule.context) if variables else rule.context
        parts.append(Not(closed) if model.evaluator.compile(closed)(start) else closed)
    return all_of(parts)


def random_task(model, seed):
    assume(model.rules and all(p.classes for action in model.schema.actions for p in action.parameters))
    rng = Random(seed)
    for _ in range(8):
        start = random_state(model, rng)
        try:
            moves = reachable(model, start)
            goal = random_goal(model, start, rng.choice([*moves][-3:]), rng)
            goals = {state for state in moves if model.evaluator.compile(goal)(state)}
        except RulekitError:  # Effects conflict, or a named object is deleted.
            continue
        if len(moves) > 1 and start not in goals:
            return start, goal, moves, goals
    return assume(False)


def fewest_steps(start, moves, goals):
    depth = {start: 0}
    for state in moves:
        for outcomes in moves[state]:
            depth.setdefault(outcomes[0][1], depth[state] + 1)
    return min((depth[state] for state in goals), default=None)


@pytest.mark.parametrize("attributes", [True, False])
@fewer
@given(st.data(), SEEDS)
def test_plans_work_and_none_is_missed(attributes, data, seed):
    model = data.draw(models(chance=False, noise=False, attributes=attributes, deletion=attributes))
    start, goal, moves, goals = random_task(model, seed)
    fewest = fewest_steps(start, moves, goals)
    for search in ("optimal", "greedy"):
        plan = solve(model, start, goal, Options(search))
        assert plan.status == ("unsolvable" if fewest is None else "solved")
        if plan:
            state = start
            for action, claimed in zip(plan.actions, plan.states[1:], strict=True):
                assert not model.evaluator.ended(state) and model.evaluator.applicable(state, action)
                assert plan.action(state) == action
                assert (state := model.evaluator.successor(state, action)) == claimed
            assert state in goals
            assert len(plan.actions) == fewest or search == "greedy"


@fewer
@given(models(), SEEDS)
def test_no_policy_is_likelier_to_succeed(model, seed):
    start, goal, moves, goals = random_task(model, seed)
    value, change = {state: float(state in goals) for state in moves}, 1
    while change > 1e-10:
        change = 0
        for state in reversed([state for state in moves if state not in goals]):
            best = max((sum(p * value[after] for p, after in outcomes) for outcomes in moves[state]), default=0)
            change, value[state] = max(change, best - value[state]), best
    plan = solve(model, start, goal, Options())
    assert (plan.success_probability or 0) == pytest.approx(value[start], abs=1e-5)
    assert plan.status == ("solved" if value[start] else "unsolvable")
    with patch.multiple(policies, _FIRST_TRY=1, _GROWTH=2):  # It then stops as early as it can.
        early = solve(model, start, goal, Options())
    assert (early.success_probability, early.expected_steps) == pytest.approx(
        (plan.success_probability, plan.expected_steps)
    )
    assert not plan or (plan.states[-1] in goals and all(state in moves for state in plan.states))
