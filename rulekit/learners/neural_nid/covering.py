"""Describe a set of rows in a table by a few conjunctions of tests on its columns.

Sets of rows are integers, a bit for each row. Firm rows must come out right. The others may be got wrong if
they are few, so that a network's stray answers in odd situations do not become rules.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BEAM = 16
STRAY_SHARE = 0.02

Box = dict[int, frozenset[int]]
"""A conjunction: the values that it allows in each column that it tests."""


class Test(NamedTuple):
    column: int
    values: frozenset[int]


def bits(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags).tobytes())


def inside(table: NDArray[np.int64], box: Box) -> NDArray[np.bool_]:
    """Which rows pass all tests."""
    passing = np.ones(len(table), dtype=bool)
    for column, values in box.items():
        passing &= np.isin(table[:, column], list(values))
    return passing


class Search:
    """With each of the tests must come its negation, and together they must tell all rows apart."""

    def __init__(self, table: NDArray[np.int64], tests: Iterable[Test], firm: NDArray[np.bool_]):
        self._table, self._firm = table, bits(firm)
        self._passing = {test: self._rows({test.column: test.values}) for test in tests}

    def cover(self, chosen: NDArray[np.bool_], within: Box, avoid: Sequence[Box], apart: bool) -> list[Box]:
        """Boxes that hold the chosen rows. They lie `within` one box, and overlap none of those to `avoid`.

        With `apart`, neither do they overlap each other.
        """
        good, start, avoid = bits(chosen), self._rows(within), list(avoid)
        wanted = reduce(lambda rows, box: rows & ~self._rows(box), avoid, good & start)
        boxes = []
        while wanted:
            tests = self._pruned(self._widest(start, wanted, good), start, good)
            box = reduce(_narrowed, tests, within)
            for other in avoid:
                box = self._moved_off(box, other, wanted)
            gained = self._rows(box) & wanted
            if gained & self._firm or gained.bit_count() > STRAY_SHARE * len(self._table):
                boxes.append(box)
                avoid += [box] * apart
            wanted &= ~gained
        return boxes

    def _rows(self, box: Box) -> int:
        return bits(inside(self._table, box))

    def _pure(self, rows: int, good: int) -> bool:
        bad = rows & ~good
        return not bad & self._firm and bad.bit_count() <= STRAY_SHARE * rows.bit_count()

    def _widest(self, start: int, wanted: int, good: int) -> tuple[Test, ...]:
        """Beam search for the pure conjunction that has the most wanted rows; then shortest, then widest."""
        best: tuple[Test, ...] = ()
        most = 0
        level: dict[int, tuple[Test, ...]] = {start: ()}
        while level:
            promise = {}
            for rows in sorted(level, key=int.bit_count, reverse=True):
                gain = (rows & wanted).bit_count()
                if gain > most and self._pure(rows, good):
                    best, most = level[rows], gain
                elif gain > most:
                    promise[rows] = gain**2 / (gain + (rows & ~good).bit_count())
            beam = sorted(promise, key=promise.__getitem__, reverse=True)[:BEAM]
            deeper: dict[int, tuple[Test, ...]] = {}
            for rows in beam:
                for test, passing in self._passing.items():
                    if rows & ~passing & ~good:
                        deeper.setdefault(rows & passing, (*level[rows], test))
            level = deeper
        return best

    def _pruned(self, tests: tuple[Test, ...], start: int, good: int) -> tuple[Test, ...]:
        """Without the tests that later ones made needless."""
        for test in tests:
            others = tuple(other for other in tests if other != test)
            if self._pure(reduce(and_, (self._passing[other] for other in others), start), good):
                tests = others
        return tests

    def _moved_off(self, box: Box, other: Box, wanted: int) -> Box:
        """The box, narrowed if need be so that no state at all, in the table or not, is in the other too."""
        if not _overlap(box, other):
            return box
        options = (_narrowed(box, test) for test in self._passing if test.column in other)
        clear = (option for option in options if not _overlap(option, other))
        return max(clear, key=lambda option: (self._rows(option) & wanted).bit_count())


def _narrowed(box: Box, test: Test) -> Box:
    return {**box, test.column: box.get(test.column, test.values) & test.values}


def without_repeats(boxes: list[Box], column: int, values: range) -> list[Box]:
    """Each box without the values of one column for which another box holds all that it does."""
    boxes = [{column: frozenset(values), **box} for box in boxes]
    for box in reversed(boxes):
        for other in boxes:
            if other is not box and all(c == column or (c in box and box[c] <= other[c]) for c in other):
                box[column] -= other[column]
    return [box for box in boxes if box[column]]


def _overlap(box: Box, other: Box) -> bool:
    return all(values & other.get(column, values) for column, values in box.items())
