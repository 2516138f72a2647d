"""Frequency tables, the S score with its confidence interval, and the distributions that a table predicts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from math import log, sqrt

from rulekit.learners.qora.conditions import Case, Condition
from rulekit.logic.types import Value

Change = Value | None
"""What happened to an attribute: a number's delta, a boolean's or symbol's new value, or None for nothing."""
Tally = Counter[Change]

_SAME_WITHIN = 3.0
"""Nats for each free parameter within which two tallies are taken for draws from one distribution."""
_DIGITS = 3


class Table:
    """How often each change followed each value of a condition."""

    def __init__(self) -> None:
        self.rows: dict[Case, Tally] = {}
        self.total = 0
        self._sums: dict[Case, tuple[int, int]] = {}
        self._hits = self._fair_hits = 0.0

    def observe(self, case: Case, change: Change, times: int = 1) -> None:
        if case not in self.rows:
            self.rows[case], self._sums[case] = Counter(), (0, 0)
        tally, (size, squares) = self.rows[case], self._sums[case]
        self._credit(size, squares, -1)
        size, squares = self._sums[case] = size + times, squares + times * (2 * tally[change] + times)
        self._credit(size, squares, 1)
        tally[change] += times
        self.total += times

    def _credit(self, size: int, squares: int, sign: int) -> None:
        """Add or remove one row's part of the scores, given the sum of its counts and of their squares."""
        self._hits += sign * squares / max(size, 1)
        self._fair_hits += sign * (squares - size) / max(size - 1, 1)

    @property
    def score(self) -> float:
        """S (equation 14): the mean probability that the table gives to the changes that it has counted."""
        return round(self._hits / self.total, 9) if self.total else 0.0

    @property
    def fair_score(self) -> float:
        """S with each observation left out of its own estimate, so that many thin rows earn nothing."""
        return round(self._fair_hits / self.total, 9) if self.total else 0.0

    def regrouped(self, condition: Condition, leaving: Case | None = None) -> "Table":
        """The same counts under a condition with the same or fewer predicates, leaving one row out."""
        table = Table()
        for case, tally in self.rows.items():
            if case != leaving:
                for change, times in tally.items():
                    table.observe(condition.project(case), change, times)
        return table

    def pools(self) -> list["Pool"]:
        """The rows, joined where they show the same changes at rates that differ only by chance."""
        alike: dict[frozenset[Change], list[Pool]] = {}
        for case, tally in sorted(self.rows.items(), key=lambda row: -row[1].total()):
            pools = alike.setdefault(frozenset(tally), [])
            allowed = _SAME_WITHIN * len(tally)
            pool = next((pool for pool in pools if contrast(pool.tally, tally) < allowed), None)
            if pool is None:
                pools.append(pool := Pool())
            pool.cases.append(case)
            pool.tally.update(tally)
        return [pool for pools in alike.values() for pool in pools]


@dataclass(eq=False)
class Pool:
    """Values of a condition that share one distribution of changes."""

    cases: list[Case] = field(default_factory=list)
    tally: Tally = field(default_factory=Counter)

    @property
    def idle(self) -> bool:
        return self.tally.keys() <= {None}

    def chances(self) -> list[tuple[Fraction, Change]]:
        """The frequencies, likeliest first, as short decimals that sum to 1 and of which none is 0."""
        total, counts = self.tally.total(), self.tally.most_common()
        scale = 10**_DIGITS
        while scale * counts[-1][1] < total:
            scale *= 10
        shares = {change: count * scale // total for change, count in counts}
        by_remainder = sorted(shares, key=lambda change: -(self.tally[change] * scale % total))
        for change in by_remainder[: scale - sum(shares.values())]:
            shares[change] += 1
        return [(Fraction(share, scale), change) for change, share in shares.items()]


def lower_bound(score: float, count: int, z: float) -> float:
    """The lower end of Wilson's interval for a score from `count` observations, at `z` deviations."""
    if not count:
        return 0.0
    hits = min(score, 1.0) * count
    return (hits + z * z / 2 - z * sqrt(hits * (count - hits) / count + z * z / 4)) / (count + z * z)


def contrast(one: Tally, other: Tally) -> float:
    """The evidence, in nats, that two tallies come from different distributions."""
    return _log_likelihood(one.values()) + _log_likelihood(other.values()) - _log_likelihood((one + other).values())


def _log_likelihood(counts: Iterable[int]) -> float:
    counts = list(counts)
    total = sum(counts)
    return sum(count * log(count / total) for count in counts)
