"""The types of numeric fluents, which PDDL does not declare.

A fluent of one object is an `int` attribute until an effect or a problem gives it a decimal, or leaves it unset.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from rulekit.errors import RulekitError, Span
from rulekit.logic.checking import checked, checked_condition
from rulekit.logic.decimals import fluent_name, redeclared, with_decimals
from rulekit.logic.formulas import Compare, Expr, Not
from rulekit.logic.nodes import N, Node, rewrite, walk
from rulekit.logic.normalize import nnf
from rulekit.logic.numbers import Rational
from rulekit.logic.rules import T, Theory
from rulekit.logic.schema import Attribute
from rulekit.logic.types import INT, NUMBER
from rulekit.runtime.state import State


def typed(model: T) -> T:
    """A model as it was read, checked."""
    return checked(with_decimals(_with_negations_pushed_in(model, _partial(model)), ()))


def typed_condition(condition: Expr, model: Theory, objects: Mapping[str, str]) -> Expr:
    return checked_condition(_with_negations_pushed_in(condition, _partial(model)), model, objects=objects)


def widened_for(model: T, state: State, span: Span | None = None) -> T:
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
    wider = redeclared(
        _with_negations_pushed_in(model, unset),
        unset,
        lambda a: replace(a, optional=True) if isinstance(a, Attribute) else a,
    )
    try:
        return checked(with_decimals(wider, decimal))
    except RulekitError as error:
        names = ", ".join(f"`{name}`" for name in sorted(decimal))
        raise RulekitError(f"this gives decimals to {names}, and then {error.message}", span) from None


def _partial(model: Theory) -> set[str]:
    schema = model.schema
    return {*schema.function_named, *(a.name for cls in schema.classes for a in cls.attributes if a.optional)}


def _with_negations_pushed_in(top: N, partial: Collection[str]) -> N:
    """In PDDL a comparison with an unset value fails, negated or not. So it must not stand under `not`."""

    def pushed_in(node: Node) -> Any:
        tests = (test for test in walk(node) if isinstance(test, Compare))
        if isinstance(node, Not) and any(fluent_name(part) in partial for test in tests for part in walk(test)):
            return nnf(node)
        return node

    return rewrite(top, pushed_in) if partial else top
