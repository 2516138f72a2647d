"""Cells along a line, however far: the one past a row of crates, and the one before the next wall."""

from collections.abc import Iterator, Sequence

from rulekit.learners.induction.grammar.attributes import attribute_of, shared_attributes
from rulekit.learners.induction.grammar.cells import BEHIND, directions
from rulekit.learners.induction.grammar.scope import Scope, Term, names_of
from rulekit.logic.formulas import Add, Compare, Const, Exists, First, Neg, Not, Sub, Var, Variable
from rulekit.logic.types import Int, Objects

LINE = 4.0
SEVERAL_CLASSES = 1.0


def lines(scope: Scope, focus: Sequence[Term]) -> Iterator[Term]:
    for place in focus if not scope.parent else ():
        if isinstance(place.type, Int) and place.is_vector and place.label and not place.derived:
            ways = [*directions(scope, place, scope.terms)]
            for way in [way for way in ways if isinstance(way.expr, Var)] or ways:
                yield from _along(scope, place, way)


def _along(scope: Scope, place: Term, way: Term) -> Iterator[Term]:
    cell = Variable("cell", place.type)
    for classes in _occupants(scope, place):
        (attribute,) = (attribute for attribute in shared_attributes(scope, classes) if attribute.name == place.label)
        other = Variable("occupant", Objects(classes))
        key = attribute_of(Term.of(other), attribute).expr
        here, ahead = (
            Exists((other,), Compare("=", key, at)) for at in (Var(cell.name), Add(Var(cell.name), way.expr))
        )
        price = LINE + place.price + way.price + SEVERAL_CLASSES * (len(classes) > 1)
        found = {
            First((cell,), Add(place.expr, way.expr), way.expr, Not(here)): price,
            First((cell,), place.expr, way.expr, ahead): price,
        }
        if not isinstance(way.expr, Const):
            found[First((cell,), Sub(place.expr, way.expr), Neg(way.expr), Not(here))] = price + BEHIND
        for expr, price in found.items():
            yield Term(expr, place.type, price, names_of(place, way), place.label, derived=True)


def _occupants(scope: Scope, place: Term) -> list[tuple[str, ...]]:
    """Each class that can fill a cell, and all of them together."""
    schema = scope.data.schema
    classes = [cls for cls in schema.class_named if schema.attributes(cls).get(place.label) == place.type]
    many: list[tuple[str, ...]] = [(cls,) for cls in classes if scope.data.population((cls,)).max(initial=0) > 1]
    return [*many, schema.topmost(classes)] if len(many) > 1 else many
