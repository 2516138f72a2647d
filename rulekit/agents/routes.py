"""The way to a wanted step, through the states that a search has opened."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

Step = tuple[State, Action]
Successors = Sequence[tuple[float, State]]
"""The states that a step may lead to, with their probabilities. What is missing from 1 ends the episode."""

_DISCOUNT = 0.98
_SWEEPS = 15


class Route(NamedTuple):
    """The action to take in each state on the way, and the step that it is all for."""

    actions: Mapping[State, Action]
    target: Step
    length: int
    """The fewest steps that it can take."""


def shortest(came_from: Mapping[State, Step | None], target: Step) -> Route:
    actions = {}
    step: Step | None = target
    while step is not None:
        state, action = step
        actions[state] = action
        step = came_from[state]
    return Route(actions, target, len(actions))


def safest(graph: Mapping[State, Mapping[Action, Successors]], route: Route) -> Route:
    """Under chance the shortest way may seldom arrive, so weigh the ways by value iteration."""
    last, _ = route.target
    states = [last, *(state for state in reversed(list(graph)) if state != last)]
    number = {state: n for n, state in enumerate(states)}
    choices = [
        {action: [(p, number[after]) for p, after in ends if after in number] for action, ends in graph[state].items()}
        for state in states[1:]
    ]
    choices.insert(0, {})  # The last step is the target.
    values = [1.0] + [0.0] * (len(states) - 1)

    def worth(ends: list[tuple[float, int]]) -> float:
        return sum([p * values[n] for p, n in ends])

    def best(n: int) -> Action:
        return max(choices[n], key=lambda action: worth(choices[n][action]))

    for _ in range(_SWEEPS):
        for n in range(1, len(states)):
            values[n] = _DISCOUNT * max(map(worth, choices[n].values()))
    better = {states[n]: best(n) for n in range(1, len(states)) if values[n]}
    return route._replace(actions={**route.actions, **better})
