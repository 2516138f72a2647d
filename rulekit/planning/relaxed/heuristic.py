"""The FF heuristic: the length of a plan in the relaxed task, found through cheapest additive supporters."""

from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from rulekit.logic.formulas import Expr
from rulekit.planning.relaxed.graph import Edge, Graph, Item, Literal, holds
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action


class Step(NamedTuple):
    """An action of a relaxed plan, and the literals that it is planned to find."""

    action: Action
    needs: tuple[Literal, ...]

    def is_ready(self, state: State) -> bool:
        return all(holds(literal, state) for literal in self.needs)


class Estimate(NamedTuple):
    steps: float
    """Infinite if the relaxed task has no plan."""
    plan: tuple[Step, ...] = ()
    dead_end: bool = False
    """Whether the real task is proved to have no plan either."""

    @property
    def actions(self) -> set[Action]:
        return {step.action for step in self.plan}


class Heuristic:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._edges = edges = _useful(graph)
        self._users: list[list[int]] = [[] for _ in graph.literals]
        for number, edge in enumerate(edges):
            for vertex in edge.needs:
                self._users[vertex].append(number)
        self._needs = [len(edge.needs) for edge in edges]
        self._costs = [edge.cost for edge in edges]
        self._unconditional = [edge for edge in edges if not edge.needs]
        used = [(literal, v) for literal, v in graph.vertex_of.items() if self._users[v]]
        self._present = {item: vertex for (item, wanted), vertex in used if wanted}
        self._absent = {item: vertex for (item, wanted), vertex in used if not wanted}
        items = [*self._present, *self._absent]
        self._relations = [*dict.fromkeys(str(item[0]) for item in items if isinstance(item, tuple))]
        self._classes = [*dict.fromkeys(item.cls for item in items if not isinstance(item, tuple))]

    def estimate(self, state: State) -> Estimate:
        cost, supporter = self._explore(self._true_in(state))
        if cost[self.graph.goal] == inf:
            return Estimate(inf, dead_end=self.graph.exact)
        chosen: dict[Edge, float] = {}
        waiting = [self.graph.goal]
        while waiting:
            vertex = waiting.pop()
            if (edge := supporter.get(vertex)) and edge not in chosen:
                chosen[edge] = cost[vertex]
                waiting.extend(edge.needs)
        literals = self.graph.literals
        plan = tuple(
            Step(edge.action, tuple(literal for vertex in edge.needs if (literal := literals[vertex])))
            for edge in sorted(chosen, key=chosen.__getitem__)
            if edge.action
        )
        return Estimate(sum(edge.cost for edge in chosen), plan)

    def out_of_reach(self, state: State) -> list[Expr]:
        """The parts of the goal that even the relaxed task cannot meet."""
        cost, _ = self._explore(self._true_in(state))
        return [part for part, vertex in self.graph.goal_parts.items() if cost[vertex] == inf]

    def _true_in(self, state: State) -> list[int]:
        items: list[Item] = [thing for cls in self._classes for thing in state.group(cls)]
        items += [(relation, *row) for relation in self._relations for row in state.table(relation)]
        had = set(items)
        present = [self._present[item] for item in items if item in self._present]
        return present + [vertex for item, vertex in self._absent.items() if item not in had]

    def _explore(self, true: list[int]) -> tuple[list[float], dict[int, Edge]]:
        """Dijkstra's algorithm, where an edge costs its own cost plus those of all its needs."""
        edges, users, goal = self._edges, self._users, self.graph.goal
        missing, spent = self._needs.copy(), self._costs.copy()
        cost = [inf] * len(users)
        supporter: dict[int, Edge] = {}
        queue: list[tuple[float, int]] = [(0, vertex) for vertex in sorted(true)]
        for vertex in true:
            cost[vertex] = 0

        def offer(edge: Edge, price: float) -> None:
            for vertex in edge.gives:
                if price < cost[vertex]:
                    cost[vertex], supporter[vertex] = price, edge
                    heappush(queue, (price, vertex))

        for edge in self._unconditional:
            offer(edge, edge.cost)
        while queue:
            price, vertex = heappop(queue)
            if vertex == goal:
                break
            if price == cost[vertex]:
                for number in users[vertex]:
                    spent[number] += price
                    missing[number] -= 1
                    if not missing[number]:
                        offer(edges[number], spent[number])
        return cost, supporter


def _useful(graph: Graph) -> list[Edge]:
    """The edges that give something that is needed, except those of actions that start from a final state."""
    fatal = {graph.ending}
    for edge in reversed(graph.edges):  # A choice is made after its options.
        if not edge.action and len(edge.needs) == 1 and edge.gives[0] in fatal:
            fatal.add(edge.needs[0])
    needed = {graph.goal, *(vertex for edge in graph.edges for vertex in edge.needs)}
    return [
        edge._replace(gives=gives)
        for edge in graph.edges
        if (gives := tuple([vertex for vertex in edge.gives if vertex in needed]))
        and (not edge.action or fatal.isdisjoint(edge.needs))
    ]
