"""A ground task as an and-or graph over literals."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from rulekit.logic.formulas import Expr
from rulekit.runtime.state import Fact, Object, State
from rulekit.runtime.transition import Action

Item = Object | Fact
"""Something that a state has or lacks: a fact, or an object with certain values (a *version* of it)."""

Literal = tuple[Item, bool]


def holds(literal: Literal, state: State) -> bool:
    item, wanted = literal
    if isinstance(item, Object):
        return (state.group(item.cls).by_id.get(item.id) == item) is wanted
    return (item[1:] in state.table(str(item[0])).rows) is wanted


class Edge(NamedTuple):
    """Once all its needs are reached, so is all that it gives. Without an action it is free."""

    needs: tuple[int, ...]
    gives: tuple[int, ...]
    action: Action | None = None
    cost: float = 0


@dataclass
class Graph:
    """Vertices are numbers. Most stand for a literal; the others for a choice among conditions."""

    literals: list[Literal | None] = field(default_factory=list)
    vertex_of: dict[Literal, int] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    goal: int = 0
    goal_parts: dict[Expr, int] = field(default_factory=dict)
    ending: int = 0
    exact: bool = True
    """Whether all of the task is here, so that what the graph rules out is impossible."""

    def vertex(self, item: Item, wanted: bool = True) -> int:
        literal = item, wanted
        number = self.vertex_of.setdefault(literal, len(self.literals))
        if number == len(self.literals):
            self.literals.append(literal)
        return number

    def choice(self, options: Iterable[tuple[int, ...]]) -> int:
        """A new vertex that is reached when all the vertices of any one option are."""
        number = len(self.literals)
        self.literals.append(None)
        self.edges.extend([Edge(option, (number,)) for option in options])
        return number
