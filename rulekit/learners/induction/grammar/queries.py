"""Literals about other objects: `exists y: T (link and ...)`, and how many such there are.

A query starts with its link alone. Each refinement adds one literal about its variables, which may be a query again.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.evaluate import TooLarge
from rulekit.learners.induction.grammar.links import links, wide_links
from rulekit.learners.induction.grammar.scope import Link, Literal, Scope, Term
from rulekit.logic.formulas import TRUE, Compare, Const, Count, Exists, all_of
from rulekit.logic.simplify import negate

COUNT = 2.5
WIDE = 4.0
"""The least price of a query about a row, a column or a neighbourhood. They are only made when a list is long."""
NEGATION = 0.2
DEEPEST = 3
"""Queries inside one another."""
MOST_COUNTED = 8


def queries(scope: Scope, focus: Sequence[Term]) -> Iterator[Literal]:
    if scope.depth < DEEPEST:
        yield from _linked(scope, links(scope, focus))
    if not scope.parent and any(term.is_vector and not term.derived for term in focus):
        yield scope.literal(TRUE, WIDE, refine=lambda: _linked(scope, wide_links(scope, focus)))


def _linked(scope: Scope, some: Iterable[Link]) -> Iterator[Literal]:
    for link in some:
        try:
            origin = scope.table.join(link.variables, link.condition).origin
        except TooLarge:
            continue
        if len(origin):
            yield _Query(scope, link).literal(link, origin, ())


class _Query:
    """The queries that start with one link."""

    def __init__(self, scope: Scope, link: Link) -> None:
        self._scope, self._link = scope, link

    @cached_property
    def _inner(self) -> Scope:
        return self._scope.inside(self._link)

    @cached_property
    def _first_literals(self) -> list[Literal]:
        return [*self._scope.grammar.literals(self._inner)]

    def literal(self, body: Link, origin: Ints, tests: tuple[Literal, ...]) -> Literal:
        """`body` is the link with these tests, and `origin` has the scope's row for each binding that passes them."""
        mask = np.zeros(len(self._scope.table), bool)
        mask[origin] = True
        exists = Exists(body.variables, body.condition)
        return Literal(exists, body.price, body.names, np.packbits(mask), partial(self._refinements, tests))

    def _refinements(self, tests: tuple[Literal, ...]) -> Iterator[Literal]:
        if tests and (last := tests[-1]).refine:
            yield from self._extended(tests[:-1], last.refine())
        if not tests or tests[-1].expr != TRUE:
            yield from self._counts(self._body(tests), self._inner.table.origin[self._rows(tests)])
            yield from self._extended(tests, self._first_literals)

    def _body(self, tests: Sequence[Literal]) -> Link:
        link, own = self._link, {variable.name for variable in self._link.variables}
        condition = all_of([link.condition, *(test.expr for test in tests)])
        names = link.names.union(*(test.names for test in tests)) - own
        return Link(link.variables, condition, link.price + sum(test.price for test in tests), names)

    def _rows(self, tests: Sequence[Literal]) -> Ints:
        size = len(self._inner.table)
        return np.flatnonzero(np.logical_and.reduce([np.ones(size, bool), *(test.mask(size) for test in tests)]))

    def _extended(self, tests: tuple[Literal, ...], options: Iterable[Literal]) -> Iterator[Literal]:
        rows, size = self._rows(tests), len(self._inner.table)
        origin, seen = self._inner.table.origin[rows], set[bytes]()
        for option in sorted(options, key=lambda option: option.price):
            holds = option.mask(size)[rows]
            new = (key := np.packbits(holds ^ holds[0]).tobytes()) not in seen and 0 < holds.sum() < len(holds)
            seen.add(key)
            if new or (option.refine and holds.any()):
                yield self.literal(self._body((*tests, option)), origin[holds], (*tests, option))
            if new:
                opposite = option._replace(expr=negate(option.expr), price=option.price + NEGATION, bits=~option.bits)
                yield self.literal(self._body((*tests, opposite)), origin[~holds], (*tests, opposite))

    def _counts(self, body: Link, origin: Ints) -> Iterator[Literal]:
        counts, count = np.bincount(origin, minlength=len(self._scope.table)), Count(body.variables, body.condition)
        for n in np.unique(counts[counts > 0])[:MOST_COUNTED].tolist() if counts.max() > 1 else ():
            price = body.price + COUNT + np.log(n)
            yield Literal(Compare(">=", count, Const(n)), price, body.names, np.packbits(counts >= n))
            yield Literal(Compare("=", count, Const(n)), price + NEGATION, body.names, np.packbits(counts == n))
