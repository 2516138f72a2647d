"""A value one step on: `p.position + step`, `a.pos + a.dir`, `r.pos + (0, 1)`."""

from collections.abc import Iterator, Sequence

from rulekit.learners.induction.grammar.scope import Scope, Term, names_of
from rulekit.logic.formulas import Add, Const, Operation, Sub, Var
from rulekit.logic.types import Int

OFFSET = 0.6
BEHIND = 0.6
TWICE = 1.0


def cells(scope: Scope, terms: Sequence[Term]) -> Iterator[Term]:
    own = {id(term) for term in terms}
    for place in (*terms, *scope.inherited):
        if isinstance(place.type, Int) and place.label and not place.derived:
            for way in directions(scope, place, [*terms, *scope.inherited]):
                if not scope.parent:
                    yield from _along(place, way)
                elif own & {id(place), id(way)} and not (place.is_vector and isinstance(way.expr, Const)):
                    yield next(_along(place, way))


def directions(scope: Scope, place: Term, terms: Sequence[Term]) -> Iterator[Term]:
    """What may be added to a value: an argument or a constant of the action, a seen step, another kind of vector."""
    for term in terms:
        other_kind = isinstance(term.expr, Var) or (place.is_vector and term.label != place.label)
        if other_kind and term.type == place.type and not term.derived:
            yield term
    yield from (offset for offset in scope.offsets.get(place.label, ()) if offset.type == place.type)


def _along(place: Term, way: Term) -> Iterator[Term]:
    shared = min(place.price, way.price) / 2 if place.names & way.names else 0  # `a.pos + a.dir` names `a` once.
    price = place.price + OFFSET + way.price - shared
    cell = place._replace(expr=Add(place.expr, way.expr), price=price, names=names_of(place, way), derived=True)
    yield cell
    if not isinstance(way.expr, Const):
        yield cell._replace(expr=Sub(place.expr, way.expr), price=price + BEHIND)
        if place.is_vector:
            yield cell._replace(expr=Add(place.expr, Operation("*", (Const(2), way.expr))), price=price + TWICE)
