"""Numbers over other objects: `count`, `sum`, `min` and `max`."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from rulekit.learners.induction.dataset import Column, Mask
from rulekit.learners.induction.evaluate import TooLarge
from rulekit.learners.induction.grammar.comparisons import with_constants
from rulekit.learners.induction.grammar.facts import facts
from rulekit.learners.induction.grammar.links import links, wide_links
from rulekit.learners.induction.grammar.scope import Link, Scope, Term, names_of
from rulekit.logic.formulas import Count, Extreme, Sum, all_of
from rulekit.logic.simplify import negate
from rulekit.logic.types import INT

AGGREGATE = 0.5
EXTREME = 3.0
"""Dearer, since `min ... = 0` would otherwise stand in for a plain `exists`."""
MOST_LINKS = 16
MOST_TESTS = 8


def aggregates(scope: Scope, focus: Sequence[Term]) -> Iterator[Term]:
    for link, inner in _groups(scope, focus) if not scope.parent else ():
        numbers = [
            t
            for t in inner.newest
            if t.is_number and not t.derived and not t.is_component and t.names <= names_of(*inner.variables)
        ]
        for body, rows in bodies(link, inner):
            yield _count(body, rows, inner)
            for term in numbers[:MOST_TESTS]:
                names = body.names | term.names - {variable.name for variable in link.variables}
                total = Sum(body.variables, term.expr, body.condition)
                scope.table.remember(total, _totals(rows, inner, inner.column(term)[rows]))
                yield Term(total, term.type, AGGREGATE + body.price + term.price, names, term.label, True)
                for op in ("min", "max") if body is link else ():
                    extreme = Extreme(op, body.variables, term.expr, body.condition)
                    yield Term(extreme, term.type, EXTREME + body.price + term.price, names, term.label, True)


def _totals(rows: Mask, inner: Scope, values: Column | None = None) -> Column:
    assert inner.parent
    return np.round(np.bincount(inner.table.origin[rows], values, len(inner.parent.table)), 9).astype(float)


def _count(body: Link, rows: Mask, inner: Scope) -> Term:
    assert inner.parent
    inner.parent.table.remember(count := Count(body.variables, body.condition), _totals(rows, inner))
    return Term(count, INT, AGGREGATE + body.price, body.names, derived=True)


def counts(scope: Scope) -> Iterator[tuple[Term, Term]]:
    """Counts of linked objects that pass a test, each with the count of them all."""
    for link, inner in _groups(scope, scope.newest):
        found = [_count(body, rows, inner) for body, rows in bodies(link, inner)]
        yield from ((part, found[0]) for part in found)


def _groups(scope: Scope, focus: Sequence[Term]) -> Iterator[tuple[Link, Scope]]:
    """Links that may reach several objects: those that reach all of a kind, and the cheapest others."""

    def several() -> Iterator[tuple[Link, Scope]]:
        plain = [term for term in focus if not term.derived]
        for link in sorted(
            [*links(scope, plain), *wide_links(scope, plain)], key=lambda link: link.price * bool(link.names)
        ):
            try:
                inner = scope.inside(link)
            except TooLarge:
                continue
            if (inner.table.origin[1:] == inner.table.origin[:-1]).any():
                yield link, inner

    return islice(several(), MOST_LINKS)


def bodies(link: Link, inner: Scope, numbers: bool = True) -> Iterator[tuple[Link, Mask]]:
    """The link, alone and with each of the simplest tests of its variables; and the bindings that pass."""
    own, size = {variable.name for variable in link.variables}, len(inner.table)
    yield link, np.ones(size, bool)
    plain = [term for term in inner.newest if not term.derived and not term.is_vector and not term.is_component]
    tests = sorted(
        [*facts(inner, plain), *with_constants(inner, [term for term in plain if numbers or not term.is_number])],
        key=lambda test: test.price,
    )
    telling = (test for test in tests if 0 < test.mask(size).sum() < size)
    for test in islice(telling, MOST_TESTS):
        for n, expr in enumerate([test.expr, negate(test.expr)]):
            yield (
                Link(
                    link.variables,
                    all_of([link.condition, expr]),
                    link.price + test.price + n / 2,
                    link.names | test.names - own,
                ),
                test.mask(size) != n,
            )
