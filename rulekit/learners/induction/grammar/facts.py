"""Literals that are read straight off the state: `on(a, b)`, `d.open`, `j.machine != none`."""

from collections.abc import Iterator, Sequence

from rulekit.learners.induction.grammar.attributes import tuples
from rulekit.learners.induction.grammar.scope import Literal, Scope, Term
from rulekit.logic.formulas import Atom
from rulekit.logic.partial import has_value, may_lack_value
from rulekit.logic.types import BOOL

FACT = 2.5
FLAG = 1.8


def facts(scope: Scope, focus: Sequence[Term]) -> Iterator[Literal]:
    for relation in scope.data.schema.relations:
        for arguments in tuples(scope, relation.places, focus):
            yield scope.literal(Atom(relation.name, tuple(term.expr for term in arguments)), FACT, *arguments)
    for term in focus:
        if term.type == BOOL:
            yield scope.literal(term.expr, FLAG, term)
        if not term.derived and may_lack_value(term.expr):
            yield scope.literal(has_value(term.expr), FLAG, term)
