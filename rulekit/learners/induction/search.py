"""The search for the decision list that describes a target's examples most briefly.

A list is a sequence of clauses. An example belongs to the first clause that holds in it, or else to the default, and
each of those has a distribution over outcomes. Local search edits the list; between rounds of it, the literals that
told most are refined.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.budget import Budget, OutOfTime
from rulekit.learners.induction.dataset import Column
from rulekit.learners.induction.grammar.scope import Literal
from rulekit.learners.induction.outcomes import Bits, Distribution, Examples, row_sums
from rulekit.learners.induction.pool import Pool, Refinement
from rulekit.logic.formulas import Expr

Clause = tuple[int, ...]
"""Literals that must all hold: twice the number in the pool, plus one for its negation."""
Clauses = tuple[Clause, ...]

_CHUNK = 4_000_000
_TOLERANCE = 1e-6
_TELLING = 2.0
"""The nats that a literal must have saved somewhere, for its refinements to go before cheaper ones."""


class Scored(NamedTuple):
    length: float
    clauses: Clauses


class Search:
    def __init__(
        self,
        examples: Examples,
        pool: Pool,
        distribution: Callable[[Bits], Distribution],
        paid: Collection[Literal],
        budget: Budget,
    ) -> None:
        """The model has `paid` for some literals already."""
        self._examples, self._pool, self._distribution, self._paid = examples, pool, distribution, paid
        self._budget = budget
        self._sets = np.zeros((0, examples.words), np.uint64)
        self._prices, self._gains = np.zeros(0), np.zeros(0)
        self._bits: dict[int, Bits] = {}
        self._ranked: dict[tuple[Bits, ...], list[int]] = {}
        self._lengths: dict[Bits, float] = {}
        self._work, self._most_work = 0.0, min(constants.WORK, constants.WORK / 4 + examples.all.bit_count() / 4)
        self._room, self._barred = constants.FIRST_CLAUSES, -1
        self._best = self._scored(())

    def run(self, refine: bool = True) -> Clauses:
        return self._guarded(lambda: self._rounds(refine))

    def resume(self, distribution: Callable[[Bits], Distribution]) -> Clauses:
        """Go on with other distributions, from the best list and from none."""

        def descend() -> None:
            self._descend(self._best)
            self._descend(self._scored(()))

        self._distribution, self._lengths, self._work = distribution, {}, self._most_work / 2
        self._best = self._scored(self._best.clauses)
        return self._guarded(descend)

    def conditions(self, clause: Clause) -> tuple[Expr, ...]:
        return tuple(self._pool.condition(literal // 2, not literal % 2) for literal in clause)

    def _guarded(self, work: Callable[[], None]) -> Clauses:
        """An interruption or the deadline leaves the best list so far."""
        try:
            with suppress(OutOfTime):
                work()
        except KeyboardInterrupt:
            self._budget.interrupted = True
        return self._best.clauses

    def _rounds(self, refine: bool) -> None:
        start, idle, first = self._pool.made, 0, True
        self._take_literals()
        self._descend(self._best)
        while (refine or first) and idle < self._patience() and (refinements := self._promising(first)):
            before = self._best.length
            self._round(refinements, start)
            idle = idle + (not first) if self._best.length > before - max(_TOLERANCE, before / 1000) else 0
            first = False
            if self._pool.made - start > min(constants.LITERALS, constants.LITERALS_PER_NAT * self._best.length):
                if refine and constants.SHORT < self._best.length < constants.HARD / 3:
                    self._round([r for r in self._pool.waiting if r.parent in self._used()], start)
                break
        if len(self._best.clauses) >= self._room:
            self._room = constants.CLAUSES
            self._descend(self._best)
        # The literal that tells most at first may lead away from the shortest list.
        for literal in (
            sum(self._best.clauses, ())[: constants.BEAM]
            if constants.SHORT < self._best.length < constants.HARD / 3
            else ()
        ):
            self._barred, self._ranked = literal // 2, {}
            self._descend(self._scored(()))
        self._barred, self._ranked = -1, {}

    def _round(self, refinements: Iterable[Refinement], start: int) -> None:
        for refinement in refinements:
            self._check_time()
            if self._pool.made - start < constants.LITERALS:
                self._pool.refine(refinement)
        self._take_literals()
        self._room = constants.FIRST_CLAUSES
        literals = [self._prices[literal // 2] for clause in self._best.clauses for literal in clause]
        if len(literals) > 2 and (self._best.length < constants.HARD or max(literals) > constants.SHORT / 3):
            self._descend(self._scored(()))
        self._room = min(len(self._best.clauses) + constants.FIRST_CLAUSES // 2, constants.CLAUSES)
        self._descend(self._best)

    def _used(self) -> set[int]:
        return {literal // 2 for clause in self._best.clauses for literal in clause}

    def _patience(self) -> int:
        """The rounds without a shorter description after which the search stops."""
        exact = all(self._distribution(bits).certain for bits in self.regions(self._best.clauses))
        if not self._best.clauses and (len(self._distribution(self._examples.all).weights) > 2 or exact):
            return 1
        return constants.PATIENCE if not exact else 1 if self._best.length < constants.SHORT else 2

    def _check_time(self) -> None:
        if self._budget.spent or self._work > self._most_work:
            raise OutOfTime

    def _take_literals(self) -> None:
        literals, size = self._pool.literals, self._examples.size
        sets, step = [self._sets], max(1, _CHUNK // size)
        for start in range(len(self._sets), len(literals), step):
            bits = np.array([literal.bits for literal in literals[start : start + step]])
            sets.append(self._examples.packed(np.unpackbits(bits, axis=1, count=size).view(bool)))
        self._sets = np.vstack(sets)
        self._prices = np.array([literal.price for literal in literals])
        for number in self._pool.numbers_of(self._paid):
            self._prices[number] = min(self._prices[number], constants.REUSE + self._prices[number] / 10)
        self._gains = np.concatenate([self._gains, np.zeros(len(literals) - len(self._gains))])
        self._ranked.clear()
        self._best = self._scored(self._best.clauses)

    def _promising(self, first: bool) -> list[Refinement]:
        used = self._used()
        most = self._best.length - constants.CLAUSE - 1
        waiting = sorted((r for r in self._pool.waiting if r.price < most), key=lambda refinement: refinement.price)

        def promise(refinement: Refinement) -> float:
            if refinement.parent is None or self._gains[refinement.parent] < _TELLING:
                return -np.inf
            return float(
                2.5 * np.log(self._gains[refinement.parent]) + 2 * (refinement.parent in used) - refinement.price
            )

        telling = sorted((r for r in waiting if promise(r) > -np.inf), key=promise, reverse=True)[: constants.REFINED]
        if self._best.length < constants.SHORT and self._patience() == 1:
            cases = [r for r in waiting if r.opens_kind] if len(used) > 2 else []
            return cases + [r for r in telling if r.price < self._dearest_clause()][: constants.REFINED // 2]
        if first and telling:
            return telling[:2]
        rest = [r for r in waiting if not any(r is other for other in telling)]
        return telling + sorted(rest, key=lambda refinement: not refinement.opens_kind)[: constants.REFINED]

    def _dearest_clause(self) -> float:
        return (
            max((sum(self._prices[literal // 2] for literal in clause) for clause in self._best.clauses), default=0) - 2
        )

    # Scoring

    def _holds(self, clause: Clause) -> Bits:
        bits = self._examples.all
        for literal in clause:
            if literal not in self._bits:
                own = int.from_bytes(self._sets[literal // 2].tobytes(), "little")
                self._bits[literal] = self._examples.all ^ own if literal % 2 else own
            bits &= self._bits[literal]
        return bits

    def regions(self, clauses: Clauses) -> list[Bits]:
        """The examples of each clause, and last of the default."""
        found, rest = [], self._examples.all
        for clause in clauses:
            found.append(rest & self._holds(clause))
            rest ^= found[-1]
        return [*found, rest]

    def length(self, clauses: Clauses) -> float:
        numbers = [literal // 2 for clause in clauses for literal in clause]
        distinct = set(numbers)
        own = sum(self._prices[number] for number in distinct) + constants.REUSE * (len(numbers) - len(distinct))
        return float(own + constants.CLAUSE * len(clauses) + sum(map(self._data_length, self.regions(clauses))))

    def _data_length(self, bits: Bits) -> float:
        if (length := self._lengths.get(bits)) is None:
            if len(self._lengths) * self._examples.words > _CHUNK:
                self._lengths.clear()
            length = self._lengths[bits] = self._distribution(bits).length if bits else 0.0
        return length

    def _scored(self, clauses: Clauses) -> Scored:
        return Scored(self.length(clauses), clauses)

    # Local search

    def _descend(self, now: Scored) -> None:
        now, turn, idle = self._tidied(now), 0, 0
        while idle <= len(now.clauses):
            self._best = min(self._best, now)
            self._check_time()
            turn = (turn - 1) % (len(now.clauses) + 1)
            found = self._tidied(min(self._regrown(now, turn), default=now))
            now, idle = (
                (found, 0) if found.length < now.length - max(_TOLERANCE, min(now.length / 500, 2)) else (now, idle + 1)
            )
        self._best = min(self._best, now)

    def _tidied(self, now: Scored) -> Scored:
        while (
            best := min(map(self._scored, _simple_edits(now.clauses)), default=now)
        ).length < now.length - _TOLERANCE:
            now = best
        return now

    def _regrown(self, now: Scored, n: int) -> Iterator[Scored]:
        """Lists with a new clause before the nth or the default, or with the nth changed."""
        clauses, own = now.clauses, now.clauses[n] if n < len(now.clauses) else ()
        if len(clauses) < self._room and not self._distribution(self.regions(clauses)[n]).certain:
            for start in dict.fromkeys([own, ()]):
                yield from self._grown(clauses, n, start, constants.BEAM)
        if own:
            others = clauses[:n] + clauses[n + 1 :]
            for start in dict.fromkeys([own, *(own[:k] + own[k + 1 :] for k in range(len(own)))]):
                yield from self._grown(others, n, start, 1)
            if len(own) > 1:
                yield from self._grown(others, n, (), 1)

    def _grown(self, clauses: Clauses, n: int, start: Clause, beam: int) -> Iterator[Scored]:
        """Lists with one more clause at place n, which has the literals of `start` and more."""
        later = self.regions(clauses)[n:]
        frontier = [start]
        for depth in range(constants.LOOK_AHEAD):
            grown = []
            for clause in frontier:
                captured = self._holds(clause) & sum(later)
                if not captured or (depth and self._distribution(captured).certain):
                    continue
                options = [(*clause, literal) for literal in self._best_literals(captured, later)]
                yield from (self._scored((*clauses[:n], option, *clauses[n:])) for option in options)
                grown += options[: 1 if depth else beam]
            frontier = grown

    def _best_literals(self, captured: Bits, later: Sequence[Bits]) -> list[int]:
        """The literals that best choose which of the `captured` examples to take from the `later` clauses."""
        mixed = [bits for bits in later if bits & captured and not self._distribution(bits).certain]
        if (key := (captured, *mixed)) not in self._ranked:
            self._check_time()
            self._work += 1 + len(self._examples.likelihoods) / constants.KINDS
            self._ranked[key] = self._rank(captured, mixed)
        return self._ranked[key]

    def _rank(self, captured: Bits, mixed: Sequence[Bits]) -> list[int]:
        examples = self._examples
        whole, taken = np.array(examples.counts(captured), float), examples.counts_within(self._sets, captured)
        sizes = row_sums(taken)
        numbers = np.flatnonzero((sizes > 0) & (sizes < whole.sum()) & (self._prices < self._best.length))
        if not len(numbers := numbers[numbers != self._barred]):
            return []
        if len(numbers) > constants.SCREENED:
            merits = _association(taken[numbers], whole) - self._prices[numbers]
            telling, cheap = (
                np.argpartition(worth, half := constants.SCREENED // 2)[:half]
                for worth in (-merits, self._prices[numbers])
            )
            numbers = numbers[np.union1d(telling, cheap)]

        def both_ways(part: Column, whole: Column) -> Column:
            """The counts for each literal, for each negation, and last for taking nothing and for taking all."""
            return np.vstack([part, whole - part, 0 * whole, whole])

        lengths = examples.estimates(both_ways(taken[numbers], whole))
        for bits in mixed:
            shared = np.array(examples.counts(bits & captured), float)
            lost = (
                taken[numbers]
                if bits & captured == captured
                else examples.counts_within(self._sets[numbers], bits & captured)
            )
            lengths += examples.estimates(np.array(examples.counts(bits)) - both_ways(lost, shared))
        gains = (lengths[-2:].min() - lengths[:-2]).reshape(2, -1)
        self._gains[numbers] = np.maximum(self._gains[numbers], gains.max(axis=0))
        merits, chosen = (gains - self._prices[numbers]).ravel(), dict[Bits, int]()
        for place in np.argsort(-merits, kind="stable")[: 8 * constants.BEAM].tolist():
            literal = 2 * int(numbers[place % len(numbers)]) + place // len(numbers)
            chosen.setdefault(self._holds((literal,)) & captured, literal)
            if len(chosen) > constants.BEAM:
                break
        return [*chosen.values()]


def _association(taken: Column, whole: Column) -> Column:
    """For each literal, about how many nats it tells of the kinds of example: half of Pearson's statistic."""
    share = row_sums(taken) / whole.sum()
    deviations = (taken - share[:, None] * whole) ** 2 @ (1 / np.maximum(whole, 1))
    return deviations / (2 * share * (1 - share))  # type: ignore[no-any-return]


def _simple_edits(clauses: Clauses) -> Iterator[Clauses]:
    for n, clause in enumerate(clauses):
        before, after = clauses[:n], clauses[n + 1 :]
        yield before + after
        for k in range(len(clause)) if len(clause) > 1 else ():
            yield *before, clause[:k] + clause[k + 1 :], *after
        for place in {0, n - 1, n + 1, len(clauses) - 1} - {n, -1, len(clauses)}:
            yield *(before + after)[:place], clause, *(before + after)[place:]
        if len(clause) == 1 and len(after) == 1:  # Two lines become one: `a; b` is `not a and not b`.
            for last in [(after[0][0] ^ 1,)] * (len(after[0]) == 1) + [after[0]]:
                yield *before, (clause[0] ^ 1, *last)
