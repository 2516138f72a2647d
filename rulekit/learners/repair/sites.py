"""The places in a statement at which it can be edited."""

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from rulekit.logic.dependencies import Scope, scoped
from rulekit.logic.nodes import Node, children, map_children
from rulekit.logic.rules import Theory


class Site(NamedTuple):
    path: tuple[Node, ...]
    """From the statement down to the node."""
    scope: Scope

    @property
    def node(self) -> Node:
        return self.path[-1]

    @property
    def parent(self) -> Node | None:
        return self.path[-2] if self.path[1:] else None

    def put(self, new: Any) -> Any:
        """The whole statement with another node in this one's place."""

        def lifted(new: Node, n: int) -> Node:
            return map_children(self.path[n - 1], lambda child: new if child is self.path[n] else child)

        return reduce(lifted, range(len(self.path) - 1, 0, -1), new)


def sites(statement: Node, theory: Theory) -> Iterator[Site]:
    scopes = (scope for _, scope in scoped(statement, theory))

    def visit(path: tuple[Node, ...]) -> Iterator[Site]:
        yield Site(path, next(scopes))
        for child in children(path[-1]):
            yield from visit((*path, child))

    return visit((statement,))
