"""The ground search against Dijkstra's algorithm over the evaluator, on tasks with many states and costs."""

from heapq import heappop, heappush
from itertools import count
from random import Random

import pytest

from rulekit.formats.rules import parse_condition, parse_model
from rulekit.planning.budget import Budget
from rulekit.planning.ground import cheapest_plan, hmax, search
from rulekit.planning.space import Space
from rulekit.runtime.state import State


def random_task(rng):
    def literal():
        return f"{rng.choice(['', '', 'not '])}f{rng.randrange(9)}()"

    def cost():
        return f"cost {rng.choice([0, 0, 1, 1, 2, 2.5, 7, 90])}"

    text = f"rulekit 2  relation {', '.join(f'f{n}()' for n in range(9))}"
    for n in range(12):
        text += f"\naction a{n} requires {literal()} and ({literal()} or {literal()})"
        text += f"\nrule a{n} then {literal()}, {cost()}, {literal()} when {literal()}, {cost()} when {literal()}"
    model = parse_model(f"{text}\nends when {' and '.join(literal() for _ in range(4))}")
    start = State.of([], [(f"f{n}",) for n in range(9) if rng.random() < 0.5])
    return model, start


def least(evaluator, start):
    """The least cost, and then steps, of each state that can be reached."""
    found, clock = {}, count(1)
    queue = [(0, 0, 0, start)]
    while queue:
        cost, steps, _, state = heappop(queue)
        if state not in found:
            found[state] = cost, steps
            for action in [] if evaluator.ended(state) else evaluator.actions(state):
                step = evaluator.predict(state, action)
                heappush(queue, (cost - step.reward, steps + 1, next(clock), step.base))
    return found


@pytest.mark.parametrize("seed", range(12))
def test_it_finds_the_least_cost_and_then_the_fewest_steps(seed, monkeypatch):
    monkeypatch.setattr(search, "_LEAST_BATCH", 1 + seed % 3)
    if seed % 2:  # The relaxation is then given up on the way.
        monkeypatch.setattr(hmax, "_TRIAL", 5_000)
        monkeypatch.setattr(hmax, "_MOST_WORK", 0)
    model, start = random_task(rng := Random(seed))
    evaluator = model.evaluator
    reached = least(evaluator, start)
    for far in [*reached][-3:]:
        text = " and ".join(f"{'' if far.table(f'f{n}') else 'not '}f{n}()" for n in rng.sample(range(9), 6))
        holds = evaluator.compile(goal := parse_condition(text, model))
        budget, state, cost = Budget(60, 1_000), start, 0
        actions = cheapest_plan(Space(model, start, goal, budget), budget)
        for action in actions:
            step = evaluator.attempt(state, action)
            state, cost = step.base, cost - step.reward
        assert holds(state) and (cost, len(actions)) == min(reached[s] for s in reached if holds(s))
