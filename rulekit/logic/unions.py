"""Quantifiers and rules that differ only in the classes of one variable, joined into one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from rulekit.logic.formulas import Attr, Exists, Expr, Forall, Not, Var, Variable
from rulekit.logic.nodes import N, walk
from rulekit.logic.rules import Rule
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import free_variables, substitute
from rulekit.logic.types import Objects

B = TypeVar("B", Exists, Forall, Rule)


def with_unions(parts: Sequence[Expr], schema: Schema, conjunction: bool) -> list[Expr]:
    """The parts of an `or` or an `and`: `exists o: wall (c) or exists o: key (c)` is `exists o: wall | key (c)`."""

    def join(first: Expr, second: Expr) -> Expr | None:
        match first, second:
            case Exists(), Exists() if not conjunction:
                return union(first, _named_as(first, second), schema)
            case Forall(), Forall() if conjunction:
                return union(first, second, schema)
            case Not(Exists() as one), Not(Exists() as other) if conjunction:
                return Not(both) if (both := union(one, _named_as(one, other), schema)) else None
        return None

    return joined(parts, join)


def _named_as(first: Exists, second: Exists) -> Exists:
    match first.variables, second.variables:
        case [own], [other] if own.name != other.name and own.name not in free_variables(second):
            return Exists((replace(other, name=own.name),), substitute(second.body, {other.name: Var(own.name)}))
    return second


def union(first: B, second: B, schema: Schema) -> B | None:
    """One node for both, or None. Two rules must have no class in common, since both would fire for it."""
    ours, theirs = first.variables, second.variables
    different = [pair for pair in zip(ours, theirs) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or len(different) > 1 or replace(second, variables=ours) != first:
        return None
    if not different:
        return None if isinstance(first, Rule) else first
    one, other = different[0]
    if one.name != other.name or not (one.classes and other.classes):
        return None
    overlap = set(schema.with_subclasses(one.classes)) & set(schema.with_subclasses(other.classes))
    if overlap and isinstance(first, Rule):
        return None
    classes = schema.topmost(one.classes + other.classes)
    used = {node.name for node in walk(first) if isinstance(node, Attr) and node.owner == Var(one.name)}
    if any(len({schema.attributes(cls).get(name) for cls in classes}) > 1 for name in used):
        return None
    return replace(first, variables=tuple(over_classes(one, classes) if v is one else v for v in ours))


def over_classes(variable: Variable, classes: tuple[str, ...]) -> Variable:
    """Three classes or more are printed as `object` where that means the same."""
    return replace(variable, type=Objects(classes, implied=len(classes) > 2))


def joined(items: Sequence[N], join: Callable[[N, N], N | None]) -> list[N]:
    """The items, with each that `join` can add to an earlier one added to it."""
    result: list[N] = []
    for item in items:
        for place, earlier in enumerate(result):
            if (both := join(earlier, item)) is not None:
                result[place] = both
                break
        else:
            result.append(item)
    return joined(result, join) if len(result) < len(items) else result
