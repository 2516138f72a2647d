"""On generated tasks, the planner agrees with plain searches of the brute-force reference, which prune nothing."""

from functools import cache
from itertools import count
from math import inf
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rulekit.formats.rules import parse_condition
from rulekit.logic.dependencies import rule_arguments
from rulekit.logic.formulas import Exists, Not
from rulekit.logic.printer import show, show_value
from rulekit.logic.substitution import free_variables
from rulekit.planning import policies
from rulekit.planning.options import Options
from rulekit.planning.planner import solve
from tests.reference import Conflict, Reference
from tests.strategies import all_actions, any_models, random_state

SEEDS = st.integers(0, 2**32)
HORIZONS = st.sampled_from([None, None, 2, 3])
CERTAIN = {"chance": False, "noise": False}
FACTS = {"attributes": False, "deletion": False, "creation": False, "functions": False}
STAGES = {"stages": True}
fewer = settings(max_examples=settings().max_examples // 3)


class Task(NamedTuple):
    """A node is a state, and whether an `end` led to it. Each of its moves lists (probability, node, cost)."""

    start: tuple
    goal: object
    moves: dict
    goals: set


class TooLarge(Exception):
    pass


def outcomes(model, state, draws):
    reference = Reference(model, state)
    if len(draws) > 4 or str(draws).count("'create") > 4:
        raise TooLarge
    for (after, reward, ends), probability in reference.results(draws).items():
        if after is not None:
            unused = (id for n in count() if not after.find(id := f"made{n}"))
            after = reference.renamed(after, {o.id: next(unused) for o in after.objects if o.id.startswith("@")})
            if len(after.objects) > 10:
                raise TooLarge
            yield probability, (after, ends), -reward if model.has_rewards else 1


def is_final(model, node):
    return node[1] or any(Reference(model, node[0]).holds(ending.condition, {}) for ending in model.endings)


def reachable(model, start, horizon, most=40):
    """The moves of each node within the horizon, nearest first."""
    moves, depths = {}, {start: 0}
    for node in (order := [start]):
        state = node[0]
        actions = [] if is_final(model, node) or depths[node] == horizon else all_actions(model, state)
        attempts = (Reference(model, state).attempt(action) for action in actions)
        moves[node] = [[*outcomes(model, state, draws)] for draws in attempts if draws is not None]
        for _, after, _ in (outcome for move in moves[node] for outcome in move):
            if after not in depths:
                depths[after] = depths[node] + 1
                order.append(after)
        if len(order) > most:
            raise TooLarge
    return moves


def random_goal(model, start, far, rng):
    """Some of what tells two states apart, and perhaps a condition of the model's own, as text."""

    def written(value):
        return value if start.find(value) else show_value(value)

    parts = [
        f"{thing.id}.{name} = {written(value)}"
        for thing in far.objects
        for name, value in thing.attributes.items()
        if start.find(thing.id) and value != start.find(thing.id)[name]
    ]
    for one, other, sign in ((far, start, ""), (start, far, "not ")):
        parts += [f"{sign}{f[0]}({', '.join(f[1:])})" for f in one.facts if f not in other.facts]
    parts += [f"{v[0]}({', '.join(v[1:-1])}) = {written(v[-1])}" for v in far.values if v not in start.values]
    for cls in ("bot", "box"):
        if len(far.group(cls)) != len(start.group(cls)):
            number = sum(len(far.group(other)) for other in model.schema.with_subclasses([cls]))
            parts.append(f"count n: {cls} (true) = {number}")
    parts = sorted(part for part in parts if "made" not in part)
    parts = rng.sample(parts, min(len(parts), 2))
    rule = rng.choice(model.rules)
    variables = (*rule_arguments(rule, model), *rule.variables)
    closed = Exists(variables, rule.context) if variables else rule.context
    if (not parts or rng.random() < 0.4) and not free_variables(closed):
        parts.append(f"({show(Not(closed) if Reference(model, start).holds(closed, {}) else closed)})")
    return " and ".join(parts) or "false"


def random_task(model, seed, horizon):
    rng = Random(seed)
    for _ in range(4):
        state = random_state(model, rng)
        try:
            moves = reachable(model, start := (state, False), horizon)
        except (Conflict, TooLarge):
            continue
        if not model.has_rewards and any(is_final(model, node) for node in moves) and rng.random() < 0.5:
            goal, goals = None, {node for node in moves if is_final(model, node)}
        else:
            text = random_goal(model, state, rng.choice([*moves][-3:])[0], rng)
            words = text.replace("(", " ").replace(")", " ").replace(".", " ").replace(",", " ").split()
            goal, named = parse_condition(text, model, state=state), [word for word in words if state.find(word)]
            named = [name for name in named if f"{name} = none" not in text and f"{name} != none" not in text]
            goals = {n for n in moves if all(map(n[0].find, named)) and Reference(model, n[0]).holds(goal, {})}
        if len(moves) > 1 and start not in goals:
            return Task(start, goal, moves, goals)
    return assume(False)


def best_within(task, horizon):
    """The success, cost and steps of the best policy, by exact backward induction."""

    def worth(move, left):
        ends = [(p, cost, *value(after, left)) for p, after, cost in move]
        return (
            sum(p * s for p, _, s, _, _ in ends),
            sum(p * (c - cost * s) for p, cost, s, c, _ in ends),
            sum(p * (n - s) for p, _, s, _, n in ends),
        )

    @cache
    def value(node, left):
        if node in task.goals or not left:
            return int(node in task.goals), 0, 0
        return max((worth(move, left - 1) for move in task.moves[node]), default=(0, 0, 0))

    success, cost, steps = value(task.start, horizon)
    return (success, -cost / success, -steps / success) if success else (0, None, None)


def best_ever(task):
    """The same by value iteration. Costs start high, so that circling for free is no way to succeed."""

    def iterate(value, update, nodes):
        for _ in range(3_000):
            before = dict(value)
            for node in nodes:
                value[node] = update(node, value)
            if max((abs(value[node] - before[node]) for node in nodes), default=0) < 1e-11:
                return value
        return None

    def chance(move, success):
        return sum(p * success[after] for p, after, _ in move)

    moves = {n: [[(float(p), after, float(c)) for p, after, c in move] for move in task.moves[n]] for n in task.moves}
    number = {node: n for n, node in enumerate(moves)}
    moves = {number[n]: [[(p, number[after], c) for p, after, c in move] for move in moves[n]] for n in moves}
    goals = {number[node] for node in task.goals}
    others = [node for node in reversed(moves) if node not in goals]
    success = {node: float(node in goals) for node in moves}
    assume(iterate(success, lambda node, value: max((chance(m, value) for m in moves[node]), default=0), others))
    if not success[0]:
        return 0, None, None
    best = {n: [m for m in moves[n] if chance(m, success) > success[n] - 1e-8] for n in others if success[n]}
    for node in (met := [0]):
        met += {after for move in best.get(node, ()) for _, after, _ in move} - {*met}
    best, figures = {node: best[node] for node in best if node in met}, []
    for price in (lambda cost: cost, lambda cost: 1):

        def spent(move, value, price=price):
            return sum(p * success[a] * (price(cost) + value[a]) for p, a, cost in move) / chance(move, success)

        value = {node: 1e3 * (node in best) for node in moves}
        if not iterate(value, lambda node, value, best=best: min(spent(m, value) for m in best[node]), best):
            return success[0], -inf, None
        best = {node: [m for m in best[node] if spent(m, value) < value[node] + 1e-7] for node in best}
        figures.append(value[0])
    return success[0], *figures


def planned(model, task, **options):
    return solve(model, task.start[0], task.goal, Options(engine="builtin", max_states=500, **options))


def check_run(model, task, plan):
    """Each step can be taken, with the ids that the evaluator gives, and the last meets the goal."""
    assert plan.states[0] == task.start[0]
    for n, (state, action, after) in enumerate(zip(plan.states[:-1], plan.actions, plan.states[1:], strict=True)):
        assert plan.action(state, (plan.horizon or len(plan.actions)) - n) == action or plan.cost < 0 or plan.horizon
        assert not model.evaluator.ended(state)
        ends = [result.ends for result in model.evaluator.attempt(state, action).results() if result.state == after]
        assert ends and (not all(ends) or n == len(plan.actions) - 1)
    assert Reference(model, after).holds(task.goal, {}) if task.goal else is_final(model, (after, any(ends)))


def check_figures(plan, success, cost, steps):
    assert plan.status == ("limit" if cost == -inf else "solved" if success else "unsolvable")
    if plan:
        figures = plan.success_probability, plan.cost, plan.expected_steps
        assert figures == pytest.approx((float(success), float(cost), float(steps)), abs=1e-5)
    else:
        assert not success or "gains reward" in plan.reason


@pytest.mark.parametrize(
    "features", [{}, FACTS, {"creation": True}, {"rewards": True}, STAGES, STAGES | FACTS], ids=str
)
@fewer
@given(st.data(), SEEDS, HORIZONS)
def test_plans_are_cheapest_and_none_is_missed(features, data, seed, horizon):
    model = data.draw(any_models(**CERTAIN, **features))
    task = random_task(model, seed, horizon)
    success, cost, steps = best_ever(task) if horizon is None else best_within(task, horizon)
    cheapest, quick = (planned(model, task, search=search, horizon=horizon) for search in ("optimal", "greedy"))
    check_figures(cheapest, success, cost, steps)
    assert quick.status == ("solved" if success else "unsolvable")
    for plan in filter(None, (cheapest, quick)):
        check_run(model, task, plan)
        rewards = [model.evaluator.predict(*step).reward for step in zip(plan.states, plan.actions)]
        assert plan.cost == pytest.approx(-sum(rewards) if model.has_rewards else len(rewards))


@pytest.mark.parametrize("features", [{}, {"rewards": True, "choice": True, "chance_terms": True}, STAGES], ids=str)
@fewer
@given(st.data(), SEEDS, HORIZONS)
def test_no_policy_is_likelier_to_succeed_or_then_cheaper(features, data, seed, horizon):
    model = data.draw(any_models(**features))
    task = random_task(model, seed, horizon)
    figures = best_ever(task) if horizon is None else best_within(task, horizon)
    check_figures(plan := planned(model, task, horizon=horizon), *figures)
    with patch.multiple(policies, _FIRST_TRY=1, _GROWTH=2):  # It then stops as early as it can.
        check_figures(planned(model, task, horizon=horizon), *figures)
    if plan:
        check_run(model, task, plan)
