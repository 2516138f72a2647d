"""Many frames as one array, and bindings of variables in them as columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.logic.dependencies import Feature
from rulekit.logic.schema import Schema
from rulekit.runtime.state import State

Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Cells = NDArray[Any]
"""A row for each frame and a column for each cell, which has a bit for each kind."""
Parts = tuple[Any, ...]
"""The components of a value, each a column or one number for all rows. An object's are x, y and its kind's bit."""

MOST_KINDS = 64
_MOST_ROWS = 2**22
_SAMPLE = 16


class NotArrays(Exception):
    """The model needs more than kinds in cells and whole numbers, so the evaluator must search."""


class TooManyRows(Exception):
    """A smaller batch would do."""


class Layout:
    """Where things are in `Cells`. After the grid come a cell that stays empty, and one for its size and the flags."""

    def __init__(self, schema: Schema, start: State, needed: Iterable[Feature], changing: Iterable[Feature]) -> None:
        assert start.grid
        self.width, self.height = start.grid["size"]
        self.outside, self.beyond = self.width * self.height, self.width * self.height + 1
        self._schema = schema
        moving = sorted({_holder(feature) for feature in changing})
        holders = dict.fromkeys([*moving, *sorted(map(_holder, needed))])
        if len(holders) > MOST_KINDS:
            raise NotArrays
        self.bits = {holder: bit for bit, holder in enumerate(holders)}
        self.dtype = np.min_scalar_type(1 << max(len(holders) - 1, 0))
        self.start: Cells = np.zeros((1, self.beyond + 1), self.dtype)
        for (kind, name, _), bit in self.bits.items():
            if kind == "relation":
                cells = [self.beyond] * len(start.table(name))
            else:
                cells = [self.beyond if t is start.grid else self.cell(*t["position"]) for t in start.group(name)]
            self.start[0, cells] |= 1 << bit
        self._moving = len(moving)
        self._fixed = self.start & (((1 << len(holders)) - 1) >> len(moving) << len(moving))

    def kinds(self, classes: Iterable[str]) -> int:
        """The bits of some classes."""
        return sum(1 << self.bits[Feature("objects", cls)] for cls in self._schema.with_subclasses(classes))

    def cell(self, x: Any, y: Any) -> Any:
        inside = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        return np.where(inside, y * self.width + x, self.outside)

    def packed(self, cells: Cells) -> NDArray[np.uint8]:
        """A few bytes for each frame, which hold only the kinds that can change."""
        return np.concatenate([np.packbits(cells & (1 << bit), axis=1) for bit in range(self._moving or 1)], axis=1)

    def unpacked(self, packed: NDArray[np.uint8]) -> Cells:
        cells = self._fixed.repeat(len(packed), axis=0)
        for bit, part in enumerate(np.split(packed, self._moving or 1, axis=1)):
            cells |= np.unpackbits(part, axis=1, count=cells.shape[1]) * self.dtype.type(1 << bit)
        return cells


def _holder(feature: Feature) -> Feature:
    return feature if feature.kind == "relation" else Feature("objects", feature.name)


class Batch:
    def __init__(self, layout: Layout, cells: Cells) -> None:
        self.layout, self.cells = layout, cells
        self.answers: dict[str, Any] = {}
        """What is known here of each recursive definition."""
        self._objects: dict[int, tuple[Ints, Ints, Parts]] = {}

    def rows(self) -> Rows:
        """A row for each frame."""
        return Rows(self, np.arange(len(self.cells)), {})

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

    def column(self, part: Any) -> Any:
        return part if np.ndim(part) else np.full(len(self), part)

    def held(self, cell: Any) -> Cells:
        """The kinds in a cell of each row's frame."""
        return self.batch.cells.ravel()[self.frame * self.batch.cells.shape[1] + cell]  # type: ignore[no-any-return]

    def with_each(self, name: str, kinds: int) -> Rows:
        """Each row once for every object of these kinds in its frame."""
        firsts, counts, objects = self.batch.objects(kinds)
        counts = counts[self.frame]
        if (total := int(counts.sum())) > _MOST_ROWS:
            raise TooManyRows
        chosen = np.arange(total) + (firsts[self.frame] - counts.cumsum() + counts).repeat(counts)
        return self.take(np.arange(len(self)).repeat(counts)).bound(name, tuple(part[chosen] for part in objects))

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
