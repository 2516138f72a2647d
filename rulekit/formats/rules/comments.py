"""Hanging each comment on a node that starts a line in the standard layout, so that printing keeps it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from lark import Token

from rulekit.logic.layout import parts_of
from rulekit.logic.nodes import Node, map_children
from rulekit.logic.rules import T, Theory


def with_comments(theory: T, tokens: Iterable[Token]) -> T:
    """The theory with the comments among `tokens`: beside the line that each ends, or above the one it precedes."""
    first_on_line: dict[int, Node] = {}
    at = {(node.span.line, node.span.column): node for node in _anchors(theory) if node.span}
    for line, column in sorted(at):
        first_on_line.setdefault(line, at[line, column])
    lines = [*first_on_line]

    def owner(line: int) -> int:
        return id(first_on_line[lines[max(0, bisect_right(lines, line) - 1)]])

    above: defaultdict[int, list[str]] = defaultdict(list)
    beside: defaultdict[int, list[str]] = defaultdict(list)
    waiting: list[str] = []
    code_line = 0
    for token in tokens:
        line = token.line or 0
        if token.type == "SPACE":
            if waiting and token.count("\n") > 1:
                waiting.append("")
        elif token.type == "COMMENT":
            (beside[owner(line)] if line == code_line else waiting).append(token[1:].rstrip() or " ")
        else:
            if waiting:
                above[owner(line)] += waiting
            waiting, code_line = [], line

    def attach(node: Node) -> Any:
        key, node = id(node), map_children(node, attach)
        if key in above or key in beside:
            return replace(node, above=tuple(above[key]), beside=tuple(beside[key]))
        return node

    commented: T = attach(theory)
    return replace(commented, below=tuple(waiting[:-1] if waiting[-1:] == [""] else waiting))


def _anchors(theory: Theory) -> Iterator[Node]:
    schema = theory.schema
    yield from (theory, schema, *schema.relations, *schema.functions, *schema.objects)
    for cls in schema.classes:
        yield from (cls, *cls.attributes)
    for action in schema.actions:
        yield from (action, *parts_of(action.requires))
    for definition in theory.definitions:
        yield from (definition, *parts_of(definition.body))
    for rule in theory.rules:
        yield from (rule, *parts_of(rule.context), *rule.outcomes)
    for ending in theory.endings:
        yield from (ending, *parts_of(ending.condition))
