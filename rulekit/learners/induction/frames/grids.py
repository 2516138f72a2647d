"""Many frames as one array, laid under one another with a margin. A cell is an index, and a step is added to it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.runtime.state import Group, State

Kinds = frozenset[str]

OUTSIDE = "\0outside"
"""The one kind that the margin holds. No kind of a frame can have such a name."""
MARGIN = 3
"""How far from the grid a condition may look."""


class Signs:
    """Numbers the sets of kinds that cells hold."""

    def __init__(self) -> None:
        self.kinds: list[Kinds] = [frozenset([OUTSIDE]), frozenset()]
        self._numbers = {kinds: n for n, kinds in enumerate(self.kinds)}

    def number(self, kinds: Kinds) -> int:
        if kinds not in self._numbers:
            self._numbers[kinds] = len(self.kinds)
            self.kinds.append(kinds)
        return self._numbers[kinds]

    def holding(self, kinds: Kinds) -> Mask:
        """Which signs have one of these kinds."""
        return np.array([not kinds.isdisjoint(own) for own in self.kinds])


class Layout:
    """Where the cells of frames of these sizes lie."""

    def __init__(self, sizes: Sequence[tuple[int, int]]) -> None:
        self.signs, self.count = Signs(), len(sizes)
        widths, heights = np.array(sizes, np.int64).T
        self.width = int(widths.max()) + MARGIN
        self.nowhere = (MARGIN + 1) * self.width
        """Stands for an undefined cell. Nothing is near it."""
        top = 3 * MARGIN + 2
        self.starts: Ints = (top + np.cumsum(heights + MARGIN) - heights - MARGIN) * self.width
        self._frames = np.append(np.zeros(top, np.int64), np.repeat(np.arange(len(sizes)), heights + MARGIN))
        rows = np.arange(len(self._frames)) - self.starts[self._frames] // self.width
        lengths = np.where((rows >= 0) & (rows < heights[self._frames]), widths[self._frames], 0)
        self.inside: Mask = (np.arange(self.width) < lengths[:, None]).ravel()
        self._sizes, self.uniform = np.array([widths, heights]), len({*sizes}) == 1

    @staticmethod
    def of(frames: Sequence[State]) -> Layout:
        return Layout([frame.grid["size"] for frame in frames if frame.grid])

    def frame(self, cells: Ints) -> Ints:
        return self._frames[cells // self.width]

    def defined(self, cells: Ints) -> Mask:
        return cells >= int(self.starts[0]) - self.width - 1

    def offset(self, step: Sequence[int]) -> int:
        return step[0] + step[1] * self.width

    def coordinates(self, cells: Ints) -> Ints:
        """A row of x and one of y, for cells on their grids."""
        return np.array(np.divmod(cells - self.starts[self.frame(cells)], self.width)[::-1])

    def wrapped(self, cells: Ints, steps: Ints | int) -> Ints:
        """Where single steps lead if opposite edges are joined."""
        (x, y), frames, down = self.coordinates(cells), self.frame(cells), (steps + 1) // self.width
        x, y = np.array([x + steps - down * self.width, y + down]) % self._sizes[:, frames]
        return self.starts[frames] + x + y * self.width  # type: ignore[no-any-return]

    def line(self, cells: Ints, axis: int | None) -> Ints:
        """A number for each cell, which those of one frame share if they agree in this component."""
        if axis is None:
            return self.frame(cells)
        return cells // self.width if axis else self.frame(cells) * self.width + cells % self.width

    def grids(self, states: Sequence[State]) -> Grids:
        places: dict[int, Ints] = {}
        found: dict[str, list[Ints]] = {}

        def cells(group: Group) -> Ints:
            if id(group) not in places:
                places[id(group)] = np.array([self.offset(thing["position"]) for thing in group], np.int64)
            return places[id(group)]

        for state, start in zip(states, self.starts.tolist()):
            for kind, group in state.groups.items():
                if state.grid and kind != state.grid.cls:
                    found.setdefault(kind, []).append(cells(group) + start)
        return Grids(self, self.inside.astype(np.int32)).changed(
            (kind, np.concatenate(parts), True) for kind, parts in sorted(found.items())
        )


class Grids:
    """The sign in each cell. Never change one: `changed` gives a new one."""

    def __init__(self, layout: Layout, codes: NDArray[np.int32]) -> None:
        self.layout, self.codes = layout, codes
        self._cache: dict[Hashable, Any] = {}

    def cached(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def holds(self, kinds: Kinds, cells: Ints | slice = slice(None)) -> Mask:
        return self.layout.signs.holding(kinds).take(self.codes[cells])

    def cells(self, kinds: Kinds) -> Ints:
        """Those that hold one of these kinds, in order."""
        found: Ints = self.cached(kinds, lambda: np.flatnonzero(self.holds(kinds)))
        return found

    def only(self, kinds: Kinds) -> Ints:
        """For each frame, the cell of its one object of these kinds; `nowhere` if it has none."""
        found = np.full(self.layout.count, self.layout.nowhere)
        found[self.layout.frame(self.cells(kinds))] = self.cells(kinds)
        return found

    def counts(self, kinds: Kinds) -> Ints:
        """For each frame, the cells that hold one of these kinds."""
        found: Ints = self.cached(
            (kinds, "counts"), lambda: np.bincount(self.layout.frame(self.cells(kinds)), minlength=self.layout.count)
        )
        return found

    def changed(self, changes: Iterable[tuple[str, Ints, bool]]) -> Grids:
        """With each kind put into its cells, or taken out of them. What is put outside is gone."""
        signs, codes = self.layout.signs, self.codes.copy()
        for kind, cells, present in changes:
            old, new = codes[cells], np.zeros(len(signs.kinds), np.int32)
            for sign in np.flatnonzero(np.bincount(old, minlength=1)[1:]).tolist():
                kinds = signs.kinds[sign + 1]
                new[sign + 1] = signs.number(kinds | {kind} if present else kinds - {kind})
            codes[cells] = new[old]
        return Grids(self.layout, codes)

    def first(self, wanted: Mask, starts: Ints, steps: Ints | int) -> Ints:
        """The first cell on each line whose sign is wanted; `nowhere` if the line leaves the grid without one."""
        found, rows = np.full(len(starts), self.layout.nowhere), np.arange(len(starts))
        cells, steps = starts, np.broadcast_to(steps, len(starts))
        while len(rows):
            signs = self.codes[cells]
            hit = wanted[signs]
            found[rows[hit]] = cells[hit]
            going = np.flatnonzero(~hit & (signs > 0) & (steps != 0))
            rows, steps = rows[going], steps[going]
            cells = cells[going] + steps
        return found
