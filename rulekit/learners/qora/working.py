"""The working list: every basic predicate, each combined with the best hypothesis.

These candidates are many, and nearly all of their predicates are false in any one state. A false predicate
leaves the best hypothesis' value as it is, so only true ones are counted, and the rest of each candidate's
table is what remains of the baseline's.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rulekit.learners.qora.conditions import Case, Condition, Predicate, Truths, true_predicates
from rulekit.learners.qora.tables import Change, Table
from rulekit.runtime.state import Object, State

Split = frozenset[tuple[Truths, bool]]
"""How a true predicate refines a value: its holders' truths, and whether all objects with those hold it."""


class WorkingList:
    def __init__(self, best: Condition) -> None:
        self.best = best
        self.baseline = Table()
        """The best hypothesis, on the observations that the candidates get."""
        self._counts: dict[Case, dict[Change, Counter[tuple[Predicate, Split]]]] = {}

    def observe(self, state: State, target: Object, case: Case, change: Change) -> None:
        self.baseline.observe(case, change)
        self._counts.setdefault(case, defaultdict(Counter))[change].update(self._splits(state, target))

    def scores(self) -> dict[Predicate, float]:
        """The S score of each candidate whose predicate has been true."""
        gains: dict[Predicate, float] = defaultdict(float)
        for case in self._counts:
            for predicate, gain in self._gains(case):
                gains[predicate] += gain
        score, total = self.baseline.score, self.baseline.total
        return {predicate: round(score + gain / total, 9) for predicate, gain in gains.items()}

    def predicates(self) -> set[Predicate]:
        return {predicate for row in self._counts.values() for cells in row.values() for predicate, _ in cells}

    def cells(self) -> int:
        """The number of counters, which is what the list costs in memory."""
        return sum(len(cells) for row in self._counts.values() for cells in row.values())

    def _splits(self, state: State, target: Object) -> Iterator[tuple[Predicate, Split]]:
        splitters = {cls: _Splitter(self.best, cls, state, target) for cls in (None, *state.groups)}
        for predicate, holders in true_predicates(state, target):
            yield predicate, splitters[predicate.cls].split(holders)

    def _gains(self, case: Case) -> Iterator[tuple[Predicate, float]]:
        """What splitting one row of the baseline adds to S times the number of observations.

        A row's part of that figure is the sum of its squared counts, divided by the sum of its counts.
        """
        tally = self.baseline.rows[case]
        size, squares = tally.total(), sum(count * count for count in tally.values())
        parts: dict[tuple[Predicate, Split], list[int]] = defaultdict(lambda: [0, 0])
        rests: dict[Predicate, list[int]] = defaultdict(lambda: [size, squares])
        for change, cells in self._counts[case].items():
            left: dict[Predicate, int] = {}
            for cell, count in cells.items():
                predicate = cell[0]
                part, rest, before = parts[cell], rests[predicate], left.get(predicate, tally[change])
                after = left[predicate] = before - count
                part[0] += count
                part[1] += count * count
                rest[0] -= count
                rest[1] -= before * before - after * after
        for (predicate, _), (part_size, part_squares) in parts.items():
            yield predicate, part_squares / part_size
        for predicate, (rest_size, rest_squares) in rests.items():
            yield predicate, (rest_squares / rest_size if rest_size else 0.0) - squares / size


class _Splitter:
    """The objects of one relation group, sorted by the truths that they show under the best hypothesis."""

    def __init__(self, best: Condition, cls: str | None, state: State, target: Object) -> None:
        self._truths = best.truths(cls, state, target)
        self._sizes = Counter(self._truths.values())
        self._sizes[()] = (1 if cls is None else len(state.group(cls))) - len(self._truths)
        self._alone = {truths: frozenset([(truths, size == 1)]) for truths, size in self._sizes.items()}

    def split(self, holders: Sequence[Object]) -> Split:
        if len(holders) == 1:
            return self._alone[self._truths.get(holders[0].id, ())]
        held = Counter([self._truths.get(thing.id, ()) for thing in holders])
        return frozenset((truths, count == self._sizes[truths]) for truths, count in held.items())
