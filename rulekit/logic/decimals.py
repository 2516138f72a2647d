"""Widening attributes and functions from `int` to `number`, for models whose source declares neither."""

from collections.abc import Callable, Collection
from dataclasses import replace

from rulekit.logic.formulas import Apply, Attr, Compare, Const, Operation, Sum
from rulekit.logic.nodes import Node, children, rewrite, walk
from rulekit.logic.numbers import Rational
from rulekit.logic.rules import Assign, T
from rulekit.logic.schema import Attribute, Function, Given
from rulekit.logic.types import BOOL, INT, NUMBER


def with_decimals(model: T, given: Collection[str]) -> T:
    """The model with `number` for these fluents, and for all in which an effect may store a decimal."""
    fluents: list[Attribute | Function]
    fluents = [*model.schema.functions, *(attribute for cls in model.schema.classes for attribute in cls.attributes)]
    decimal = {*given, *(fluent.name for fluent in fluents if fluent.type == NUMBER)}
    nodes = [node for rule in model.rules for node in walk(rule)]
    stores = [(fluent_name(node.field), node.value) for node in nodes if isinstance(node, Assign)]
    stores += [(node.name, node.value) for node in nodes if isinstance(node, Given)]

    def is_decimal(term: Node) -> bool:
        match term:
            case Const(Rational()) | Operation("/"):
                return True
            case Attr() | Apply():
                return fluent_name(term) in decimal
            case Sum(_, inner):
                return is_decimal(inner)
        return not isinstance(term, Compare) and any(map(is_decimal, children(term)))

    while more := {name for name, value in stores if name not in decimal and is_decimal(value)}:
        decimal |= more
    return redeclared(model, decimal, lambda fluent: replace(fluent, type=NUMBER) if fluent.type == INT else fluent)


def redeclared(model: T, names: Collection[str], change: Callable[[Attribute | Function], Node]) -> T:
    def visit(node: Node) -> Node:
        return (
            change(node)
            if isinstance(node, Attribute | Function) and node.name in names and node.type != BOOL
            else node
        )

    return replace(model, schema=rewrite(model.schema, visit)) if names else model


def fluent_name(node: Node) -> str:
    return node.key[1] if isinstance(node, Attr | Apply) else ""
