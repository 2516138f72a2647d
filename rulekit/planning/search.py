"""Searches of a deterministic space. Each gives a route to the goal, or None if it proves there is none."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any, Protocol

from rulekit.logic.numbers import Exact
from rulekit.planning.budget import Budget
from rulekit.planning.packing import Node
from rulekit.planning.relaxed.heuristic import Estimate, Heuristic
from rulekit.planning.space import Cost, Route
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

Trail = tuple[Node, Any, Any]
"""A node, the action that led to it, and the trail before that."""
Parents = dict[Node, tuple[Node, Action] | None]

_BOOST = 1_000
"""How many turns in a row the preferred steps get after progress."""


class Searchable(Protocol):
    start: Node
    is_goal: Callable[[State], bool]

    def state(self, node: Node) -> State: ...

    def steps(self, node: Node) -> Iterator[tuple[Action, Node, State, Cost]]: ...

    def step(self, node: Node, action: Action) -> Node | None: ...


def a_star(
    space: Searchable, least_steps: Callable[[State], int], least_cost: Exact | None, horizon: float, budget: Budget
) -> Route | None:
    """A cheapest path of at most `horizon` steps and, of those, a shortest. No step may cost under `least_cost`, or 0.

    Without `least_cost`, costs do not count. Under a horizon, a dearer way to a state is kept if it is shorter.
    """
    best: dict[Node, tuple[Cost, int]] = {space.start: (0, 0)}
    expanded: dict[Node, int] = {}
    frontier: list[tuple[Cost, int, int, int, Cost, Trail]] = [(0, 1, 1, 0, 0, (space.start, None, None))]
    clock, hurried = count(1), horizon < inf
    budget.count_states()
    while frontier:
        _, total, remaining, _, spent, trail = heappop(frontier)
        node, steps = trail[0], total - remaining
        if not remaining:
            return _route(trail)
        if node in expanded and not (hurried and steps < expanded[node]):
            continue
        expanded[node] = steps
        budget.check_time()
        steps += 1
        for action, child, state, cost in space.steps(node):
            cost = 0 if least_cost is None else spent + cost
            if (known := best.get(child)) is None or (cost, steps) < known:
                best[child] = cost, steps
            elif not (hurried and steps < known[1]):
                continue
            remaining = 0 if space.is_goal(state) else least_steps(state)
            if steps + remaining <= horizon:
                if remaining and not known:
                    budget.count_states()
                bound = cost + remaining * (least_cost or 0)
                heappush(frontier, (bound, steps + remaining, remaining, next(clock), cost, (child, action, trail)))
    return None


def _route(trail: Trail) -> Route:
    path = []
    while trail[2] is not None:
        path.append((trail[1], trail[0]))
        trail = trail[2]
    return path[::-1]


def greedy(space: Searchable, heuristic: Heuristic, horizon: float, budget: Budget) -> Route | None:
    """Some path, by best-first search on the length of a relaxed plan.

    A step waits under its parent's estimate, so a state is only estimated when its turn comes. The steps
    that the relaxed plan suggests also wait in a queue of their own, led by the state where following that
    plan for as long as it works comes to rest. If the horizon cuts every path off, the shortest one is looked for.
    """
    parents: Parents = {space.start: None}
    depths = {space.start: 0}
    expanded: set[Node] = set()
    queues = _Queues(space.start)
    budget.count_states()

    def reach(node: Node, action: Action, child: Node) -> None:
        if child not in parents:
            parents[child], depths[child] = (node, action), depths[node] + 1
            budget.count_states()

    for node in queues:
        if node in expanded or depths[node] >= horizon:
            continue
        expanded.add(node)
        budget.check_time()
        estimate = heuristic.estimate(space.state(node))
        if estimate.dead_end:
            continue
        queues.note(estimate.steps)
        suggested = estimate.actions
        for action, child, state, _ in space.steps(node):
            reach(node, action, child)
            if space.is_goal(state):
                return _path(parents, child)
            if child not in expanded:
                queues.push(child, estimate.steps, preferred=action in suggested)
        last = node
        for action, child in _follow(estimate, node, space):
            if depths[last] >= horizon:
                break
            reach(last, action, child)
            if space.is_goal(space.state(last := child)):
                return _path(parents, child)
            queues.push(child, estimate.steps, preferred=False)
        queues.push(last, estimate.steps - 0.5, preferred=True)
    if max(depths.values()) < horizon:
        return None
    budget.searched = 0
    return a_star(space, lambda state: 1, None, horizon, budget)


def _follow(estimate: Estimate, node: Node, space: Searchable) -> Iterator[tuple[Action, Node]]:
    """Take the earliest step of the relaxed plan whose needs are met, for as long as there is one."""
    waiting = list(estimate.plan)
    state = space.state(node)
    while step := next((step for step in waiting if step.is_ready(state)), None):
        waiting.remove(step)
        if (child := space.step(node, step.action)) is not None:
            yield step.action, child
            node, state = child, space.state(child)


class _Queues:
    """All waiting nodes, and the preferred ones again, taken in turn. Ties go to the oldest."""

    def __init__(self, start: Node) -> None:
        self._all: list[tuple[float, int, Node]] = [(0, 0, start)]
        self._preferred: list[tuple[float, int, Node]] = []
        self._clock = count(1)
        self._best = inf
        self._credit = 0

    def push(self, node: Node, priority: float, preferred: bool) -> None:
        entry = priority, next(self._clock), node
        heappush(self._all, entry)
        if preferred:
            heappush(self._preferred, entry)

    def note(self, estimate: float) -> None:
        if estimate < self._best:
            self._best, self._credit = estimate, _BOOST

    def __iter__(self) -> Iterator[Node]:
        while self._all:
            if self._preferred and self._credit > 0:
                self._credit -= 1
                yield heappop(self._preferred)[2]
            else:
                self._credit = max(self._credit, 1)
                yield heappop(self._all)[2]


def _path(parents: Parents, node: Node) -> Route:
    path = []
    while (link := parents[node]) is not None:
        path.append((link[1], node))
        node = link[0]
    return path[::-1]
