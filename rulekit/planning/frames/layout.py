"""Where the parts of a frame are in arrays."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.logic.dependencies import Feature
from rulekit.logic.schema import Schema
from rulekit.logic.types import BOOL, Int
from rulekit.runtime.state import State

Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Cells = NDArray[Any]
"""A row for each frame and a column for each cell, which has a bit for each kind."""
Packed = NDArray[np.uint8]
"""A row of a few bytes for each frame, which hold only what can change."""

MOST_KINDS = 64
_LARGEST = 2**31


class NotArrays(Exception):
    """The model needs more than kinds in cells, flags and whole numbers on the grid object: use the evaluator."""


class Layout:
    """After the grid's cells come one that stays empty, and one for the grid object and the flags."""

    def __init__(self, schema: Schema, start: State, needed: Iterable[Feature], changing: Iterable[Feature]) -> None:
        assert start.grid
        self.width, self.height = start.grid["size"]
        self.outside, self.beyond = self.width * self.height, self.width * self.height + 1
        self._schema, self._grid_class = schema, start.grid.cls
        changing, needed = sorted(changing), sorted(needed)
        self.counters: dict[str, range] = {}
        """For each hidden attribute of the grid object, its columns in a batch's `memory`."""
        for feature in dict.fromkeys([*changing, *needed]):
            self._admit(feature)
        moving = dict.fromkeys(map(_holder, changing))
        moving.pop(grid := Feature("objects", self._grid_class), None)
        holders = dict.fromkeys([*moving, *map(_holder, needed), grid])
        if len(holders) > MOST_KINDS or {grid, grid._replace(kind="attribute", attribute="size")} & {*changing}:
            raise NotArrays
        self.bits = {holder: bit for bit, holder in enumerate(holders)}
        self.grid = (*reversed(divmod(self.beyond, self.width)), self.bits[grid])
        """The grid object, as the value of a variable."""
        self.dtype = np.min_scalar_type(1 << (len(holders) - 1))
        self._moving = len(moving)
        self._fixed = self.arrays(start)[0] >> len(moving) << len(moving)

    def _admit(self, feature: Feature) -> None:
        if feature.kind == "attribute" and feature.name == self._grid_class and feature.attribute != "size":
            attribute = self._schema.declared(feature.name)[feature.attribute]
            if attribute.optional or not (attribute.type == BOOL or isinstance(attribute.type, Int)):
                raise NotArrays
            first = sum(map(len, self.counters.values()))
            self.counters[feature.attribute] = range(first, first + getattr(attribute.type, "size", 1))
        elif feature.kind == "function" or feature.attribute not in ("", "position", "size"):
            raise NotArrays

    def arrays(self, state: State) -> tuple[Cells, Ints]:
        """The cells and the memory of a batch with this one frame."""
        assert state.grid
        cells = np.zeros((1, self.beyond + 1), self.dtype)
        for (kind, name, _), bit in self.bits.items():
            if kind == "relation" or name == self._grid_class:
                places = [self.beyond] * (kind != "relation" or name in state.tables)
            else:
                places = [y * self.width + x for x, y in (thing["position"] for thing in state.group(name))]
            cells[0, places] |= 1 << bit
        values = (state.grid[name] for name in self.counters)
        memory = [part for value in values for part in (value if type(value) is tuple else [value])]
        return cells, small(np.array([memory], object)).astype(np.intp)

    def kinds(self, classes: Iterable[str]) -> int:
        """The bits of some classes."""
        return sum(1 << self.bits[Feature("objects", cls)] for cls in self._schema.with_subclasses(classes))

    def is_grid(self, classes: tuple[str, ...]) -> bool:
        """Whether a variable over these classes can only be the grid object. It then needs no column."""
        return self._schema.with_subclasses(classes) == (self._grid_class,)

    def cell(self, x: Any, y: Any) -> Any:
        inside = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
        return np.where(inside, y * self.width + x, self.outside)

    def packed(self, cells: Cells, memory: Ints) -> Packed:
        kinds = [np.packbits(cells & (1 << bit), axis=1) for bit in range(self._moving or 1)]
        return np.concatenate([*kinds, memory.astype(np.int32, "C").view(np.uint8)], axis=1)

    def unpacked(self, packed: Packed) -> tuple[Cells, Ints]:
        """What cannot change is as in the start state."""
        cells, size = self._fixed.repeat(len(packed), axis=0), self.beyond // 8 + 1
        *kinds, memory = np.split(packed, size * np.arange(1, (self._moving or 1) + 1), axis=1)
        for bit, part in enumerate(kinds):
            cells |= np.unpackbits(part, axis=1, count=cells.shape[1]) * self.dtype.type(1 << bit)
        return cells, memory.copy().view(np.int32).astype(np.intp)


def small(numbers: Any) -> Any:
    """The numbers, if arithmetic on them is far from overflowing."""
    if np.any(abs(numbers) >= _LARGEST):
        raise NotArrays
    return numbers


def _holder(feature: Feature) -> Feature:
    return feature if feature.kind == "relation" else Feature("objects", feature.name)
