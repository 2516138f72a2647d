"""Many frames as one array, and bindings of variables in them as columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulekit.planning.frames.layout import Cells, Ints, Layout, Mask, NotArrays, Packed

Parts = tuple[Any, ...]
"""The components of a value, each a column or one number for all rows. An object's are x, y and its kind's bit."""

_MOST_ROWS = 2**22
_SAMPLE = 16
_ORIGIN = ""
"""The column that tells which row a join started from; no variable has this name."""


class TooManyRows(NotArrays):
    """A smaller batch might do."""


class Batch:
    def __init__(self, layout: Layout, cells: Cells, memory: Ints) -> None:
        self.layout, self.cells, self.memory = layout, cells, memory
        self.answers: dict[Hashable, Any] = {}
        """What is known here of each recursive definition, and of each test without free variables."""
        self._objects: dict[int, tuple[Ints, Ints, Parts]] = {}

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, numbers: Ints) -> Batch:
        return Batch(self.layout, self.cells[numbers], self.memory[numbers])

    def packed(self) -> Packed:
        return self.layout.packed(self.cells, self.memory)

    def keys(self) -> list[bytes]:
        """Of frames that come from one start, those are equal whose keys are."""
        return keys(self.packed())

    def rows(self) -> Rows:
        """A row for each frame."""
        return Rows(self, np.arange(len(self)), {})

    def population(self, kinds: int) -> int:
        """Enough to tell rare kinds from common ones."""
        return int(np.count_nonzero(self.cells[-_SAMPLE:] & kinds))

    def objects(self, kinds: int) -> tuple[Ints, Ints, Parts]:
        """For each frame the first of its objects of these kinds and their number; and all those objects."""
        if kinds not in self._objects:
            held = self.cells.ravel() & kinds
            places, bits = set_bits(held, kinds)
            order = np.argsort(places, kind="stable") if kinds.bit_count() > 1 else slice(None)
            frame, cell = np.divmod(places[order], self.cells.shape[1])
            y, x = np.divmod(cell, self.layout.width)
            counts = np.bincount(frame, minlength=len(self.cells))
            self._objects[kinds] = counts.cumsum() - counts, counts, (x, y, bits[order])
        return self._objects[kinds]


def keys(packed: Packed) -> list[bytes]:
    return packed.copy().view(f"V{packed.shape[1]}").ravel().tolist()  # type: ignore[no-any-return]


def set_bits(held: Cells, kinds: int) -> tuple[Ints, Ints]:
    """The index and the number of each bit that is set. Only those of `kinds` may be."""
    places = np.flatnonzero(held != 0)
    if kinds.bit_count() < 2:
        return places, np.full(len(places), kinds.bit_length() - 1)
    bits = np.array([bit for bit in range(kinds.bit_length()) if kinds >> bit & 1])
    which, found = np.nonzero(held[places] >> bits.astype(held.dtype)[:, None] & 1)
    return places[found], bits[which]


@dataclass(slots=True)
class Rows:
    """Bindings, each in one frame of a batch."""

    batch: Batch
    frame: Ints
    columns: Mapping[str, Parts]

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, numbers: Ints) -> Rows:
        columns = {name: tuple([part[numbers] for part in parts]) for name, parts in self.columns.items()}
        return Rows(self.batch, self.frame[numbers], columns)

    def where(self, mask: Mask) -> Rows:
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def bound(self, name: str, parts: Parts) -> Rows:
        return Rows(self.batch, self.frame, {**self.columns, name: tuple(map(self.column, parts))})

    def value(self, name: str) -> Parts:
        return self.columns.get(name, self.batch.layout.grid)

    def column(self, part: Any) -> Any:
        return part if type(part) is np.ndarray and part.ndim else np.full(len(self), part)

    def traced(self, bindings: Join) -> tuple[Rows, Ints]:
        """What a join makes of the rows, and the number of the row that each came from."""
        found = bindings(self.bound(_ORIGIN, (np.arange(len(self)),)))
        return found, found.columns[_ORIGIN][0]

    def held(self, cell: Any) -> Cells:
        """The kinds in a cell of each row's frame."""
        return self.batch.cells.ravel()[self.frame * self.batch.cells.shape[1] + cell]  # type: ignore[no-any-return]

    def with_each(self, name: str, kinds: int) -> Rows:
        """Each row once for every object of these kinds in its frame."""
        firsts, counts, objects = self.batch.objects(kinds)
        rows, chosen = self.counting(firsts[self.frame], counts[self.frame])
        return rows.bound(name, tuple(part[chosen] for part in objects))

    def counting(self, firsts: Ints, counts: Ints) -> tuple[Rows, Ints]:
        """Each row once for each of `counts` numbers from its first, and those numbers."""
        if (total := int(counts.sum())) > _MOST_ROWS:
            raise TooManyRows
        numbers = np.arange(total) + (firsts - counts.cumsum() + counts).repeat(counts)
        return self.take(np.arange(len(self)).repeat(counts)), numbers

    def with_those_in(self, name: str, kinds: int, cells: Sequence[Ints]) -> Rows:
        """Each row once for every object of these kinds in one of its cells, which are distinct."""
        cell = np.concatenate(cells)
        found, bits = set_bits(np.concatenate([self.held(each) for each in cells]) & kinds, kinds)
        y, x = np.divmod(cell[found], self.batch.layout.width)
        return self.take(found % len(self)).bound(name, (x, y, bits))


Term = Callable[[Rows], tuple[Parts, Any]]
"""Gives a value for each row, and where it is defined: a mask, or True."""
Test = Callable[[Rows], Mask]
Join = Callable[[Rows], Rows]
