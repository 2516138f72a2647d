"""The types of numeric fluents, which PDDL does not declare.

A fluent of one object is an `int` attribute until an effect or a problem gives it a decimal, or leaves it unset.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from rulekit.errors import RulekitError, Span
from rulekit.logic.checking import checked, checked_condition
from rulekit.logic.formulas import Apply, Attr, Compare, Const, Expr, Not, Operation, Sum
from rulekit.logic.implied import T
from rulekit.logic.nodes import N, Node, children, rewrite, walk
from rulekit.logic.normalize import nnf
from rulekit.logic.numbers import Rational
from rulekit.logic.rules import Assign, Theory
from rulekit.logic.schema import Attribute, Function, Given
from rulekit.logic.types import BOOL, INT, NUMBER
from rulekit.runtime.state import State


def typed(model: T) -> T:
    """A model as it was read, checked."""
    return checked(_with_decimals(_strict(model, _partial(model)), ()))


def typed_condition(condition: Expr, model: Theory, objects: Mapping[str, str]) -> Expr:
    return checked_condition(_strict(condition, _partial(model)), model, objects=objects)


def accommodating(model: T, state: State, span: Span | None = None) -> T:
    """The model with types that allow the decimals and the unset values of a PDDL problem's state."""
    declared = {cls: model.schema.declared(cls) for cls in state.groups if cls in model.schema.class_named}
    held = [
        (a, thing.attributes.get(a.name)) for c in declared for thing in state.group(c) for a in declared[c].values()
    ]
    unset = {a.name for a, value in held if value is None and a.type in (INT, NUMBER) and not (a.optional or a.hidden)}
    decimal = {a.name for a, value in held if isinstance(value, Rational) and a.type == INT}
    whole = {function.name for function in model.schema.functions if function.type == INT}
    decimal |= {name for name, *_, value in state.values if isinstance(value, Rational) and name in whole}
    if not unset and not decimal:
        return model
    wider = _redeclared(
        _strict(model, unset), unset, lambda a: replace(a, optional=True) if isinstance(a, Attribute) else a
    )
    try:
        return checked(_with_decimals(wider, decimal))
    except RulekitError as error:
        names = ", ".join(f"`{name}`" for name in sorted(decimal))
        raise RulekitError(f"this gives decimals to {names}, and then {error.message}", span) from None


def _partial(model: Theory) -> set[str]:
    schema = model.schema
    return {*schema.function_named, *(a.name for cls in schema.classes for a in cls.attributes if a.optional)}


def _strict(top: N, partial: Collection[str]) -> N:
    """In PDDL a comparison with an unset value fails, negated or not. So it must not stand under `not`."""

    def pushed_in(node: Node) -> Any:
        tests = (test for test in walk(node) if isinstance(test, Compare))
        if isinstance(node, Not) and any(_name(part) in partial for test in tests for part in walk(test)):
            return nnf(node)
        return node

    return rewrite(top, pushed_in) if partial else top


def _with_decimals(model: T, given: Collection[str]) -> T:
    """The model with `number` for these fluents, and for all in which an effect may store a decimal."""
    fluents: list[Attribute | Function]
    fluents = [*model.schema.functions, *(attribute for cls in model.schema.classes for attribute in cls.attributes)]
    decimal = {*given, *(fluent.name for fluent in fluents if fluent.type == NUMBER)}
    nodes = [node for rule in model.rules for node in walk(rule)]
    stores = [(_name(node.field), node.value) for node in nodes if isinstance(node, Assign)]
    stores += [(node.name, node.value) for node in nodes if isinstance(node, Given)]

    def is_decimal(term: Node) -> bool:
        match term:
            case Const(Rational()) | Operation("/"):
                return True
            case Attr() | Apply():
                return _name(term) in decimal
            case Sum(_, inner):
                return is_decimal(inner)
        return not isinstance(term, Compare) and any(map(is_decimal, children(term)))

    while more := {name for name, value in stores if name not in decimal and is_decimal(value)}:
        decimal |= more
    return _redeclared(model, decimal, lambda fluent: replace(fluent, type=NUMBER) if fluent.type == INT else fluent)


def _redeclared(model: T, names: Collection[str], change: Callable[[Attribute | Function], Node]) -> T:
    def visit(node: Node) -> Node:
        return (
            change(node)
            if isinstance(node, Attribute | Function) and node.name in names and node.type != BOOL
            else node
        )

    return replace(model, schema=rewrite(model.schema, visit)) if names else model


def _name(node: Node) -> str:
    return node.name if isinstance(node, Attr) else node.function if isinstance(node, Apply) else ""
