"""The cheapest path where steps may gain. No bound then rules out a detour, so all the states must be listed."""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any, NamedTuple

from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.packing import Node
from rulekit.planning.space import Cost, Route, Space
from rulekit.runtime.transition import Action

ENDLESS_GAIN = "a cycle of steps gains reward, so no plan is the cheapest; give a --horizon"

_FURTHER, _FURTHER_WHEN_ACTING = 20, 200
"""Once there is a path, at most this share of the allowed states is spent on looking for a cheaper one."""

Edges = dict[Node, list[tuple[Node, Action, Cost]]]
"""The steps into each node: from where, by what, and at what cost."""


class _Path(NamedTuple):
    """A way from a node to the goal."""

    node: Node
    cost: Cost
    action: Any = None
    rest: "_Path | None" = None


def bellman_ford(space: Space, horizon: float, budget: Budget, acting: bool = False) -> tuple[Route | None, bool]:
    """The cheapest path through the states that could be listed, and whether those were all."""
    into, goals, complete = _listed(space, horizon, budget, _FURTHER_WHEN_ACTING if acting else _FURTHER)
    best = {node: _Path(node, 0) for node in goals}
    improved, steps = [*best.values()], 0
    while improved and steps < horizon:
        steps += 1
        longer: dict[Node, _Path] = {}
        for way in improved:
            for node, action, cost in into[way.node]:
                if node not in best or cost + way.cost < best[node].cost:
                    best[node] = longer[node] = _Path(node, cost + way.cost, action, way)
        improved = [*longer.values()]
        # A node's ways only ever get cheaper, so a way that passes one twice has gained in between.
        if improved and horizon == inf and steps.bit_count() == 1 and _has_cycle(improved[0]):
            raise LimitReached(ENDLESS_GAIN)
        budget.check_time()
    return _route(best[space.start]) if space.start in best else None, complete


def _has_cycle(way: _Path) -> bool:
    nodes = [way.node, *(node for _, node in _route(way))]
    return len(set(nodes)) < len(nodes)


def _route(way: _Path) -> Route:
    route = []
    while way.rest is not None:
        route.append((way.action, way.rest.node))
        way = way.rest
    return route


def _listed(space: Space, horizon: float, budget: Budget, further: int) -> tuple[Edges, list[Node], bool]:
    """The steps and the goals, outward from the start: by steps under a horizon, and else by costs without gains."""
    into: Edges = defaultdict(list)
    goals: list[Node] = []
    frontier: list[tuple[Cost, int, Node]] = [(0, 0, space.start)]
    expanded, clock = set[Node](), count(1)
    most, reserve = budget.states, 0.0
    budget.count_states()
    while frontier:
        distance, _, node = heappop(frontier)
        if node in expanded:
            continue
        expanded.add(node)
        if space.is_goal(space.state(node)):
            if not goals:
                most, reserve = min(most, budget.searched + budget.states // further), budget.seconds_left / 2
            goals.append(node)
        elif distance < horizon:
            steps = [*space.steps(node)]
            if goals and (budget.searched + len(steps) > most or budget.seconds_left < reserve):
                return into, goals, False
            for action, child, _, cost in steps:
                budget.count_states(child not in into and child != space.start)
                into[child].append((node, action, cost))
                if child not in expanded:
                    heappush(frontier, (distance + (max(cost, 0) if horizon == inf else 1), next(clock), child))
    return into, goals, True
