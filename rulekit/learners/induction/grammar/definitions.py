"""Calls of definitions: those of a signature, and the transitive closures of relations and references."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from rulekit.learners.induction.grammar.attributes import MOST_TUPLES
from rulekit.learners.induction.grammar.scope import Literal, Scope, Term, names_of, price_of
from rulekit.logic.checking import type_of
from rulekit.logic.dependencies import recursive_definitions, used_definitions
from rulekit.logic.formulas import And, Atom, Attr, Call, Compare, Exists, Expr, Or, Var, Variable
from rulekit.logic.rules import Definition, Theory
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import fresh
from rulekit.logic.types import BOOL, Objects, Type

GIVEN = 1.5
"""Whoever wrote a definition thinks that it matters."""
CLOSURE = 6.0
CLOSURE_NOTE = "\nclosure"
"""Marks the definitions that the engine makes. No comment in a file can equal it."""


def terms(scope: Scope, focus: Sequence[Term]) -> Iterator[Term]:
    for call, arguments in _calls(scope, focus, conditions=False):
        assert call.type
        yield Term(call, call.type, GIVEN + price_of(*arguments), names_of(*arguments), call.definition)


def conditions(scope: Scope, focus: Sequence[Term]) -> Iterator[Literal]:
    for call, arguments in _calls(scope, focus, conditions=True):
        invented = scope.data.vocabulary.definition_named[call.definition].above == (CLOSURE_NOTE,)
        yield scope.literal(call, CLOSURE if invented else GIVEN, *arguments)


def _calls(scope: Scope, focus: Sequence[Term], conditions: bool) -> Iterator[tuple[Call, tuple[Term, ...]]]:
    own, theory = {id(term) for term in focus}, scope.data.vocabulary
    offsets = {offset.expr: offset for found in scope.offsets.values() for offset in found}
    options = [*focus, *(term for term in scope.inherited if id(term) not in own), *offsets.values()]
    for definition, type in scope.data.cached("definitions", lambda: _usable(theory)):
        if (type == BOOL) == conditions:
            ways = product(*([t for t in options if _fits(t, p.type, theory.schema)] for p in definition.parameters))
            for way in islice(ways, MOST_TUPLES):
                if any(id(term) in own for term in way) if way else not scope.parent:
                    yield Call(definition.name, tuple(term.expr for term in way), type=type, optional=type != BOOL), way


def _usable(theory: Theory) -> list[tuple[Definition, Type]]:
    """Recursion is worked out for all objects at once, which values as parameters do not allow."""
    groups = recursive_definitions(theory)
    unusable = {name for name, group in groups.items() if any(not p.classes for d in group for p in d.parameters)}
    usable = (d for d in theory.definitions if unusable.isdisjoint(e.name for e in (d, *used_definitions([d], theory))))
    return [(definition, type_of(definition.body, theory, definition.parameters)) for definition in usable]


def _fits(term: Term, wanted: Type, schema: Schema) -> bool:
    if isinstance(wanted, Objects):
        return bool(term.classes) and {*schema.with_subclasses(term.classes)} <= {
            *schema.with_subclasses(wanted.classes)
        }
    return term.type == wanted and not term.derived


def closures(theory: Theory) -> Iterator[Definition]:
    """For each relation or reference between objects of one kind: whether any number of steps leads from `a` to `b`."""
    schema, (a, b, c) = theory.schema, map(Var, "abc")
    taken = {*theory.definition_named, *schema.relation_named, *schema.function_named}

    def closure(name: str, type: Objects, first: Expr, onward: Expr) -> Definition:
        taken.add(name := fresh(f"{name}_chain", taken))
        later = Exists((Variable("c", type),), And((onward, Call(name, (c, b), type=BOOL))))
        return Definition(name, (Variable("a", type), Variable("b", type)), Or((first, later)), above=(CLOSURE_NOTE,))

    for relation in schema.relations:
        if len(relation.places) == 2 and {*relation.places[0].classes} & {*relation.places[1].classes}:
            both = Objects(schema.topmost([*relation.places[0].classes, *relation.places[1].classes]))
            yield closure(relation.name, both, Atom(relation.name, (a, b)), Atom(relation.name, (a, c)))
    for cls in schema.classes:
        for attribute in cls.attributes:
            if attribute.type == (own := Objects((cls.name,))):
                following = Attr(a, attribute.name, type=own, optional=attribute.optional)
                yield closure(attribute.name, own, Compare("=", following, b), Compare("=", following, c))
