"""Logic minimisation: from a table over a condition's values to short formulas that exclude one another.

A decision tree separates the pools of the table, so its leaves exclude one another on every value, seen or
not. Each leaf then sheds the tests that it does not need, with the values never seen as don't-cares, and the
leaves that others have come to cover are dropped. Sets of rows are bitsets.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import and_, or_
from typing import Any, NamedTuple

from rulekit.learners.qora.conditions import Case, Condition, Predicate
from rulekit.learners.qora.tables import Pool, Table

_WIDEST_TEST = 3
"""A test has this many predicates at most, or else all of its relation group's."""


class ExistenceTest(NamedTuple):
    """Whether some object of a class (the target, for None) gives these predicates these truth values."""

    cls: str | None
    wanted: tuple[tuple[Predicate, bool], ...]

    def holds(self, case: Case) -> bool:
        return any(
            cls == self.cls and all((predicate in truths) == truth for predicate, truth in self.wanted)
            for cls, truths in case
        )

    def rank(self) -> tuple[Any, ...]:
        negations = sum(not truth for _, truth in self.wanted)
        return len(self.wanted), negations, [(predicate.rank(), truth) for predicate, truth in self.wanted]


Clause = dict[ExistenceTest, bool]
"""Tests that must all come out as given."""


@dataclass(frozen=True)
class Cover:
    """Clauses of which one holds for each of a pool's values, and none for the table's other values."""

    pool: Pool
    clauses: list[Clause]

    def holds(self, case: Case) -> bool:
        return any(all(test.holds(case) == truth for test, truth in c.items()) for c in self.clauses)


def minimise(condition: Condition, table: Table) -> list[Cover]:
    """A cover for each pool in which anything changes. No two hold for the same value."""
    pools = table.pools()
    rows = _Rows(condition, table, pools)
    leaves = [(pool, clause) for pool, clause in rows.leaves(rows.everything, {}) if not pool.idle]
    for pool, clause in leaves:
        _shorten(clause, rows, pool, [other for owner, other in leaves if owner is not pool])
    return [
        Cover(pool, _irredundant([clause for owner, clause in leaves if owner is pool], rows))
        for pool in pools
        if not pool.idle
    ]


class _Rows:
    """The rows of a table, and which of them each test holds for."""

    def __init__(self, condition: Condition, table: Table, pools: list[Pool]) -> None:
        cases = [case for pool in pools for case in pool.cases]
        self.everything = (1 << len(cases)) - 1
        self._pools = [pool for pool in pools for _ in pool.cases]
        self._weights = [table.rows[case].total() for case in cases]
        passing: dict[ExistenceTest, int] = {}
        for row, case in enumerate(cases):
            for test in _true_tests(condition, case):
                passing[test] = passing.get(test, 0) | 1 << row
        plainest = {passing[test]: test for test in sorted(passing, key=ExistenceTest.rank, reverse=True)}
        self._passing = {test: passing[test] for test in sorted(plainest.values(), key=ExistenceTest.rank)}

    def meeting(self, clause: Clause) -> int:
        sets = (self._passing[test] if truth else ~self._passing[test] for test, truth in clause.items())
        return reduce(and_, sets, self.everything)

    def shares(self, rows: int) -> Counter[Pool]:
        """The observations that each pool has in these rows."""
        shares: Counter[Pool] = Counter()
        while rows:
            row = rows.bit_length() - 1
            shares[self._pools[row]] += self._weights[row]
            rows ^= 1 << row
        return shares

    def leaves(self, rows: int, path: Clause) -> Iterator[tuple[Pool, Clause]]:
        """The leaves of a tree that asks the test with the purest answers, and the plainest of equals."""
        if len(pools := self.shares(rows)) < 2:
            yield from ((pool, path) for pool in pools)
            return
        splits: dict[int, ExistenceTest] = {}
        for test, passing in self._passing.items():
            if 0 != passing & rows != rows:
                splits.setdefault(passing & rows, test)
        side = max(splits, key=lambda side: round(self._purity(side) + self._purity(rows ^ side), 6))
        yield from self.leaves(side, {**path, splits[side]: True})
        yield from self.leaves(rows ^ side, {**path, splits[side]: False})

    def _purity(self, rows: int) -> float:
        shares = self.shares(rows)
        return sum(share * share for share in shares.values()) / shares.total()


def _true_tests(condition: Condition, case: Case) -> Iterator[ExistenceTest]:
    for cls, truths in case:
        if cls is None:
            yield from (ExistenceTest(None, ((predicate, True),)) for predicate in truths)
            continue
        shown = [(predicate, predicate in truths) for predicate in condition.groups[cls]]
        for width in {*range(1, _WIDEST_TEST + 1), len(shown)}:
            yield from (ExistenceTest(cls, wanted) for wanted in combinations(shown, width))


def _shorten(clause: Clause, rows: _Rows, pool: Pool, rivals: list[Clause]) -> None:
    """Drop each test without which the clause still takes only its pool's rows and excludes its rivals."""
    for test in sorted(clause, key=ExistenceTest.rank, reverse=True):
        shorter = {other: truth for other, truth in clause.items() if other != test}
        pure = rows.shares(rows.meeting(shorter)).keys() == {pool}
        if pure and all(_contradict(shorter, rival) for rival in rivals):
            del clause[test]


def _contradict(one: Clause, other: Clause) -> bool:
    return any(other.get(test, truth) != truth for test, truth in one.items())


def _irredundant(clauses: list[Clause], rows: _Rows) -> list[Clause]:
    """The clauses without those, longest first, whose rows the others cover."""
    for clause in sorted(clauses, key=len, reverse=True):
        others = [other for other in clauses if other is not clause]
        if not rows.meeting(clause) & ~reduce(or_, map(rows.meeting, others), 0):
            clauses = others
    return clauses
