"""What every node of a model has, and how to walk and rebuild a tree of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from rulekit.errors import Span


@dataclass(frozen=True)
class Node:
    """Where a node was written and the comments around it ride along, outside its equality."""

    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)
    above: tuple[str, ...] = field(default=(), compare=False, repr=False, kw_only=True)
    """Comment lines above the node, each without its `#`. An empty string is an empty line."""
    beside: tuple[str, ...] = field(default=(), compare=False, repr=False, kw_only=True)
    """Comments at the end of the node's first line, each without its `#`."""


N = TypeVar("N", bound=Node)


def commented(node: N, *lines: str) -> N:
    """The node with more lines of comment above it."""
    return replace(node, above=(*node.above, *(f" {part}" for line in lines for part in line.splitlines())))


def notes(node: Node) -> dict[str, Any]:
    """A node's place and comments, as arguments for the node that replaces it."""
    return {"span": node.span, "above": node.above, "beside": node.beside}


def children(node: Node) -> Iterator[Node]:
    for name in _fields(node):
        value = getattr(node, name)
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            yield from (item for item in value if isinstance(item, Node))


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in the order in which they are written."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed([*children(node)]))


def map_children(node: N, change: Callable[[Any], Any]) -> N:
    """The node with `change` applied to each of its children."""
    changed: dict[str, Any] = {}
    for name in _fields(node):
        value = getattr(node, name)
        if isinstance(value, Node):
            if (new := change(value)) is not value:
                changed[name] = new
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            items = tuple(map(change, value))
            if any(new is not old for new, old in zip(items, value)):
                changed[name] = items
    return replace(node, **changed) if changed else node


def rewrite(node: N, change: Callable[[Any], Any]) -> N:
    """The tree with `change` applied to every node, from the leaves up."""
    changed: N = change(map_children(node, lambda child: rewrite(child, change)))
    return changed


def _fields(node: Node) -> tuple[str, ...]:
    return node.__match_args__


def uncommented(node: N) -> N:
    return rewrite(node, lambda part: replace(part, above=(), beside=()) if part.above or part.beside else part)
