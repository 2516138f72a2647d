"""Section 4.6 of the QORA paper: breadth-first search on a learned model, beside the same on the world itself."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import islice
from random import Random
from statistics import fmean

from rulekit.api.planning import run as act
from rulekit.experiments.base import Row, Run
from rulekit.experiments.qora.trials import TEST_SEED, error, new_pupil
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action
from rulekit.worlds.base import Simulator
from rulekit.worlds.catalog import make_world

Successor = Callable[[State, Action], State]

_WALK = 40
"""A goal is the state after so many random actions."""
_MOST_STATES = 300
"""Several times what an 8x8 level has. A model that knows no walls would search for ever."""


def planning(run: Run) -> Iterator[Row]:
    """Plans after some `observations` of random play or, with `episodes`, acting from no rules at all."""
    return _acting(run) if "episodes" in run.parameters else _plans(run)


def _plans(run: Run) -> Iterator[Row]:
    world, pupil, rng = make_world(run["world"]), new_pupil(run), Random(TEST_SEED + run.seed)
    assert isinstance(world, Simulator)
    for transition in islice(world.transitions(run.seed), run["observations"]):
        pupil.update(transition)
    oracle = partial(world.step, rng=rng)
    reached: list[bool] = []
    optimal: list[bool] = []
    while len(reached) < run["tasks"]:
        actions = world.actions(start := world.level(rng))
        goal = reduce(oracle, rng.choices(actions, k=_WALK), start)
        if best := shortest_plan(oracle, actions, start, goal):
            plan = shortest_plan(lambda state, action: pupil.predict(state, action).most_likely(), actions, start, goal)
            reached.append(reduce(oracle, plan, start) == goal)
            optimal.append(reached[-1] and len(plan) == len(best))
    yield {"reached": fmean(reached), "optimal": fmean(optimal), "error": error(pupil, run["world"], run["tests"])}


def _acting(run: Run) -> Iterator[Row]:
    played = act(run["world"], learn=run["method"], episodes=run["episodes"], seed=run.seed * run["episodes"])
    for episode, attempt in enumerate(played.attempts, 1):
        yield {"episode": episode, "solved": attempt.solved, "steps": attempt.steps}


def shortest_plan(successor: Successor, actions: Sequence[Action], start: State, goal: State) -> list[Action]:
    """It is empty if the start is the goal, or if no plan was found."""
    plans: dict[State, list[Action]] = {start: []}
    queue = [start]
    for state in islice(queue, _MOST_STATES):
        if state == goal:
            return plans[state]
        for action in actions:
            if (after := successor(state, action)) not in plans:
                plans[after] = [*plans[state], action]
                queue.append(after)
    return []
