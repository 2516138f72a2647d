"""The places in a statement at which it can be edited."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rulekit.logic.dependencies import Scope, scoped
from rulekit.logic.nodes import Node, children, map_children
from rulekit.logic.rules import Theory


class Site(NamedTuple):
    node: Node
    parent: Node | None
    scope: Scope
    put: Callable[[Any], Any]
    """Gives the whole statement with another node in this one's place."""


def sites(statement: Node, theory: Theory) -> Iterator[Site]:
    scopes = (scope for _, scope in scoped(statement, theory))

    def visit(node: Node, parent: Node | None, put: Callable[[Any], Any]) -> Iterator[Site]:
        yield Site(node, parent, next(scopes), put)
        for child in children(node):
            yield from visit(child, node, partial(_with_child, put, node, child))

    return visit(statement, None, lambda new: new)


def _with_child(put: Callable[[Any], Any], parent: Node, old: Node, new: Node) -> Any:
    return put(map_children(parent, lambda child: new if child is old else child))
