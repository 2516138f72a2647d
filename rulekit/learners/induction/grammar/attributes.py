"""Terms that read the state: references, attributes, functions, and the components of vectors."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from rulekit.learners.induction.grammar.scope import Scope, Term, names_of, price_of
from rulekit.logic.formulas import Add, Apply, Attr, Const, Named
from rulekit.logic.schema import Attribute
from rulekit.logic.types import Int, Objects

ATTRIBUTE = 0.7
NAMED = 1.0
COMPONENT = 1.0
REFERENCE_STEPS = 2
"""The attributes of what they lead to are read too, and may be references again."""
MOST_TUPLES = 400
"""The ways to fill the places of one relation or function."""


def objects(scope: Scope, terms: Sequence[Term]) -> Iterator[Term]:
    """Named objects, and those that references lead to."""
    named = () if scope.parent else scope.data.schema.objects
    reached = [Term(Named(o.name, type=Objects((o.cls,))), Objects((o.cls,)), NAMED, frozenset()) for o in named]
    yield from reached
    reached += terms
    for _ in range(REFERENCE_STEPS):
        reached = [term for term in values(scope, reached) if term.classes]
        yield from reached


def values(scope: Scope, terms: Sequence[Term]) -> Iterator[Term]:
    for owner in terms:
        for attribute in shared_attributes(scope, owner.classes):
            yield attribute_of(owner, attribute)
    for function in scope.data.schema.functions:
        for arguments in tuples(scope, function.places, terms):
            expr = Apply(function.name, tuple(a.expr for a in arguments), type=function.type, optional=True)
            yield Term(expr, function.type, ATTRIBUTE + price_of(*arguments), names_of(*arguments), function.name)


def components(scope: Scope, terms: Sequence[Term]) -> Iterator[Term]:
    """Those of each vector but `v + constant`, whose own only repeat those of `v`."""
    for term in terms:
        if isinstance(term.type, Int) and term.is_vector and not at_constant_offset(term):
            for n in range(term.type.size):
                yield term.component(n)._replace(price=term.price + COMPONENT)


def at_constant_offset(term: Term) -> bool:
    return isinstance(term.expr, Add) and isinstance(term.expr.right, Const)


def attribute_of(owner: Term, attribute: Attribute) -> Term:
    expr = Attr(owner.expr, attribute.name, type=attribute.type, optional=attribute.optional)
    return Term(expr, attribute.type, owner.price + ATTRIBUTE, owner.names, attribute.name)


def shared_attributes(scope: Scope, classes: Sequence[str]) -> list[Attribute]:
    """Those that all these classes have, with one type."""
    declared = [scope.data.schema.declared(cls) for cls in classes]
    return [
        max((other[name] for other in declared), key=lambda attribute: attribute.optional)
        for name, first in (declared[0] if declared else {}).items()
        if not first.hidden and all(name in other and other[name].type == first.type for other in declared)
    ]


def tuples(scope: Scope, places: Sequence[Objects], focus: Sequence[Term]) -> Iterator[tuple[Term, ...]]:
    """The ways to fill places with objects, one at least in focus; the cheapest first."""
    if not places:
        return iter([] if scope.parent else [()])
    own = {id(term) for term in focus}
    things = [term for term in (*focus, *(t for t in scope.inherited if id(t) not in own)) if term.classes]
    options = [[term for term in things if scope.overlap(term.classes, place.classes)] for place in places]
    ways = (way for way in islice(product(*options), 50 * MOST_TUPLES) if any(id(term) in own for term in way))
    return iter(sorted(ways, key=lambda way: price_of(*way) + len(way) - len(set(map(id, way))))[:MOST_TUPLES])
