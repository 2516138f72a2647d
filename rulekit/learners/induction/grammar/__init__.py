"""The space of terms and conditions: typed productions, each with its price in nats.

To add a kind of condition, write a file with one function, and list that function here.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from rulekit.learners.induction.evaluate import TooLarge
from rulekit.learners.induction.grammar import (
    aggregates,
    arithmetic,
    attributes,
    bounds,
    cells,
    comparisons,
    definitions,
    distances,
    facts,
    lines,
    queries,
)
from rulekit.learners.induction.grammar.scope import Grammar, Literal, Scope, Term
from rulekit.logic.formulas import TRUE

TERMS = (attributes.objects, attributes.values, definitions.terms, cells.cells, attributes.components)
"""The terms that every scope has. Each production sees those of the ones before it."""

LATER_TERMS = (
    (distances.distances, 3.0),
    (lines.lines, 6.0),
    (aggregates.aggregates, 4.5),
    (arithmetic.arithmetic, 5.0),
)
"""Terms that are only made when a description is long, each kind with the least price of a literal about one."""

MOST_TERMS = 150
"""Of each such kind, the cheapest."""

LITERALS = (
    facts.facts,
    comparisons.with_constants,
    comparisons.with_terms,
    bounds.bounds,
    definitions.conditions,
    queries.queries,
)
"""Each gives the literals that mention one of some terms."""


def literals(scope: Scope) -> Iterator[Literal]:
    """The first literals about the newest variables of a scope. Their refinements lead to all others."""
    yield from _about(scope.newest, scope)
    for production, price in LATER_TERMS:
        yield scope.literal(TRUE, price, refine=partial(_later, production, scope))


def _later(production: Callable[[Scope, Sequence[Term]], Iterable[Term]], scope: Scope) -> Iterator[Literal]:
    yield from _about(scope.distinct(sorted(production(scope, scope.newest), key=_price)[:MOST_TERMS]), scope)


def _price(term: Term) -> float:
    return term.price


def _about(terms: Sequence[Term], scope: Scope) -> Iterator[Literal]:
    for production in LITERALS:
        try:
            yield from production(scope, terms)
        except TooLarge:
            continue
    scope.table.forget()


GRAMMAR = Grammar(TERMS, literals)
