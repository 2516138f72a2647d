"""What the rules of one stage write in many frames, and the frames that follow."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rulekit.planning.frames.batches import Batch, Rows, Term
from rulekit.planning.frames.layout import MOST_KINDS, Cells, Ints, NotArrays, small

Floats = NDArray[np.float64]
Dice = Callable[[Rows], Floats]
"""Gives each firing of a rule a number from 0 to below 1, which decides its outcome."""


class Tally:
    """What the stages of a step share: for each frame, the fields of `Steps` so far."""

    def __init__(self, frames: int, dice: Dice | None) -> None:
        self.dice, self.applies = dice, np.ones(frames, bool)
        self.written, self.ends, self.drew = np.zeros((3, frames), bool)
        self.reward: Floats = np.zeros(frames)
        self.survival: Floats = np.ones(frames)


class Changes:
    """A kind in a cell of a frame is one number."""

    def __init__(self, batch: Batch, tally: Tally) -> None:
        self.batch, self.tally = batch, tally
        self.gone: list[Ints] = []
        self.made: list[Ints] = []
        self.moves: list[tuple[Ints, int, Ints]] = []
        """Objects, an axis, and where they go on it."""
        self.counts: list[tuple[Ints, int, Ints]] = []
        """Frames, a column of their memory, and its new values."""

    def numbered(self, rows: Rows, cell: Ints | int, bit: Ints | int) -> Ints:
        return (self.frames(rows) * self.batch.cells.shape[1] + cell) * MOST_KINDS + bit  # type: ignore[no-any-return]

    def frames(self, rows: Rows) -> Ints:
        self.tally.written[rows.frame] = True
        return rows.frame

    def objects(self, rows: Rows, name: str) -> Ints:
        x, y, bit = rows.value(name)
        return self.numbered(rows, y * self.batch.layout.width + x, bit)

    def value(self, term: Term, rows: Rows) -> list[Ints]:
        """Where it is undefined, the action does not apply."""
        parts, defined = term(rows)
        if defined is not True:
            self.tally.applies[rows.frame[~rows.column(defined)]] = False
        return [*map(rows.column, parts)]

    def applied(self) -> Batch:
        if self.moves:
            self._move()
        if not (self.gone or self.made or self.counts):
            return self.batch
        memory = self.batch.memory
        if self.counts:
            frames, columns, values = _joined(self.counts)
            self._write(memory := memory.copy(), (frames, columns), small(values), frames)
        return Batch(self.batch.layout, self._cells(), memory)

    def _cells(self) -> Cells:
        cells = self.batch.cells.copy()
        for numbers, adds in ((self.gone, False), (self.made, True)):
            if numbers:
                places, bits = np.divmod(np.concatenate(numbers), MOST_KINDS)
                kinds = cells.dtype.type(1) << bits.astype(cells.dtype)
                (np.bitwise_or if adds else np.bitwise_and).at(cells.ravel(), places, kinds if adds else ~kinds)
        cells[:, self.batch.layout.outside] = 0
        return cells

    def _move(self) -> None:
        layout, (objects, axes, values) = self.batch.layout, _joined(self.moves)
        movers, which = np.unique(objects, return_inverse=True)
        frame, cell = np.divmod(movers // MOST_KINDS, self.batch.cells.shape[1])
        position = np.stack([cell % layout.width, cell // layout.width])
        self._write(position, (axes, which), values, frame[which])
        arrivals = movers + (layout.cell(*position) - cell) * MOST_KINDS
        self.made.append(arrivals[~np.isin(movers, np.concatenate(self.gone), kind="sort")] if self.gone else arrivals)
        self.gone.append(movers)

    def _write(self, array: Ints, places: tuple[Ints, Ints], values: Ints, frames: Ints) -> None:
        array[places] = values
        if self.tally.applies[frames[array[places] != values]].any():
            raise NotArrays  # The evaluator will say which effects conflict.


def _joined(writes: list[tuple[Ints, int, Ints]]) -> tuple[Ints, Ints, Ints]:
    owners, parts, values = zip(*writes)
    return np.concatenate(owners), np.repeat(parts, [*map(len, owners)]), np.concatenate(values)
