"""Nested tuples as indented PDDL text."""

import textwrap
from collections.abc import Iterable
from itertools import groupby

WIDTH = 100

Tree = str | tuple["Tree", ...]
"""A word, or a form in parentheses."""

_HANGING = {"define", "not", "forall", "exists", "when", "imply", ":derived", ":action", ":goal"}
"""Heads whose first argument stays on their line."""


class Row(tuple[Tree, ...]):
    """Items that belong together on a line, with no parentheses around them: `:effect (and)`."""


class Comment(str):
    """Lines of comment. An empty one is an empty line."""


def typed(pairs: Iterable[tuple[str, Tree]]) -> tuple[Tree, ...]:
    """A typed list, `a b - block c`. The type `object` goes unwritten where nothing follows."""
    runs = [(kind, [name for name, _ in run]) for kind, run in groupby(pairs, key=lambda pair: pair[1])]
    return tuple(
        Row(names if kind == "object" and place == len(runs) else [*names, f"- {_flat(kind)}"])
        for place, (kind, names) in enumerate(runs, 1)
    )


def render(*trees: Tree) -> str:
    return "".join(f"{_block(tree, 0, 0)}\n" for tree in trees)


def _flat(tree: Tree) -> str:
    if isinstance(tree, str):
        return f"{tree}\n" if isinstance(tree, Comment) else tree
    words = " ".join(map(_flat, tree))
    return words if isinstance(tree, Row) else f"({words})"


def _block(tree: Tree, column: int, indent: int) -> str:
    """The text of a tree that starts at `column`, on a line that is indented by `indent`."""
    if isinstance(tree, Comment):
        return f"\n{' ' * indent}".join(f"; {line}".rstrip() for line in tree.splitlines())
    flat = _flat(tree)
    if isinstance(tree, str) or not tree:
        return flat
    if "\n" not in flat and column + len(flat) <= WIDTH and tree[0] not in (":action", "define", "probabilistic"):
        return flat
    if isinstance(tree, Row):
        return _row(tree, column, indent)
    if not isinstance(head := tree[0], str) or isinstance(head, Comment):
        return f"({_lines(tree, column + 1).lstrip()})"
    opening, rest = f"({head}", tree[1:]
    if head in _HANGING and rest:
        start = column + len(opening) + 1
        opening, rest = f"{opening} {_block(rest[0], start, start if rest[1:] else indent)}", rest[1:]
    return f"{opening}{_lines(rest, indent + 2)})"


def _lines(trees: tuple[Tree, ...], indent: int) -> str:
    blocks = [_block(tree, indent, indent) for tree in trees]
    text = "".join(f"\n{' ' * indent}{block}" if block else "\n" for block in blocks)
    last = trees[-1] if trees else ()
    commented = isinstance(last[-1] if isinstance(last, Row) else last, Comment)
    return f"{text}\n{' ' * (indent - 2)}" if commented else text


def _row(row: Row, column: int, indent: int) -> str:
    """A label and its form, or else as many items on each line as fit."""
    label = row[0]
    if isinstance(row[-1], Comment):
        return f"{_flat(label)}  ; {row[-1]}"
    if len(row) == 2 and isinstance(label, str):
        return f"{label} {_block(row[1], column + len(label) + 1, indent)}"
    words = " ".join(_flat(item).replace(" ", "\0") for item in row)
    lines = textwrap.wrap(words, max(WIDTH - column, 40), break_long_words=False, break_on_hyphens=False)
    return f"\n{' ' * column}".join(lines).replace("\0", " ")
