"""Levels as the network sees them: for each object, what it is, where it is, and what is around it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rulekit.learners.neural_nid.layout import Cell, Layout, minus, plus
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

_SCENERY = 300
"""Walls and the like can outnumber all else, and have little to teach."""

_Key = tuple[int, int, Cell, tuple[tuple[int, int], ...]]


class Level(NamedTuple):
    """The index of an action, and the kind and cell of each object."""

    action: int
    objects: list[tuple[int, Cell]]

    @staticmethod
    def of(layout: Layout, state: State, action: str) -> Level:
        objects = [(kind, layout.cell_of(thing)) for thing, kind in layout.placed(state)]
        return Level(layout.actions.index(action), objects)


class Situations(NamedTuple):
    """Tensors with the same leading dimensions: one situation for each index."""

    action: Tensor
    kind: Tensor
    cell: Tensor
    """[..., axis], counted from the axis's low end and held within its range."""
    nearby: Tensor
    """[..., offset, kind]: how many other objects are there."""
    allowed: Tensor
    """[..., offset]: whether a step to there stays in the world."""

    def at(self, index: Tensor | slice | None) -> Situations:
        return Situations(*(column[index] for column in self))

    def to(self, device: torch.device | str) -> Situations:
        return Situations(*(column.to(device) for column in self))


@dataclass(frozen=True)
class Sample:
    """Levels, with each distinct situation in them kept once."""

    situations: Situations
    members: Tensor
    """[level, object]: the index of each object's situation, and -1 past the level's last object."""

    @staticmethod
    def of(layout: Layout, levels: Iterable[Level]) -> Sample:
        index: dict[_Key, int] = {}
        members = [[index.setdefault(key, len(index)) for key in _keys(layout, level)] for level in levels]
        return Sample(_tensors(layout, list(index)), _padded(members))

    def __len__(self) -> int:
        return len(self.situations.kind)

    def levels_right(self, right: Tensor) -> int:
        """In how many levels all is right, given what is right for each [level, object]."""
        return int((right | (self.members < 0)).all(dim=1).sum())


@dataclass(frozen=True)
class Examples(Sample):
    """Recorded levels, and where their objects went."""

    steps: Tensor
    """[level, object]: the index of the offset that each object moved by."""

    @staticmethod
    def recorded(layout: Layout, transitions: Sequence[Transition]) -> Examples:
        sample = Sample.of(layout, (Level.of(layout, step.state, step.action.name) for step in transitions))
        offset_index = {offset: index for index, offset in enumerate(layout.offsets)}
        steps = [
            [
                offset_index[minus(layout.cell_of(step.next.group(thing.cls).by_id[thing.id]), layout.cell_of(thing))]
                for thing, _ in layout.placed(step.state)
            ]
            for step in transitions
        ]
        return Examples(sample.situations, sample.members, _padded(steps))

    def counts(self) -> Tensor:
        """[situation, offset]: how often each step followed."""
        real = self.members >= 0
        counts = torch.zeros(self.situations.allowed.shape)
        return counts.index_put_((self.members[real], self.steps[real]), torch.tensor(1.0), accumulate=True)

    @property
    def random(self) -> bool:
        """Whether one situation had different results."""
        return bool(((self.counts() > 0).sum(dim=1) > 1).any())

    def telling(self) -> Tensor:
        """The indices of the situations to train on: all, but only a sample for kinds that never move."""
        counts, kind = self.counts(), self.situations.kind
        moved = counts.sum(dim=1) > counts[:, counts.shape[1] // 2]
        kept = []
        for each in kind.unique():
            own = (kind == each).nonzero()[:, 0]
            kept.append(own if moved[own].any() else own[:: -(-len(own) // _SCENERY)])
        return torch.cat(kept)

    def scrambled(self, layout: Layout, count: int, rng: Random) -> Sample:
        """Levels with the objects of recorded ones, put anywhere. They share cells only if those did."""
        sharing = bool(self.situations.nearby[:, layout.here].any())
        kinds, levels = self.situations.kind.tolist(), []
        for _ in range(count):
            objects: list[tuple[int, Cell]] = []
            taken: set[Cell] = set()
            for member in rng.choice(self.members).tolist():
                if member >= 0:
                    while (cell := tuple([rng.randint(axis.low, axis.high) for axis in layout.axes])) in taken:
                        pass
                    objects.append((kinds[member], cell))
                    if not sharing:
                        taken.add(cell)
            levels.append(Level(rng.randrange(len(layout.actions)), objects))
        return Sample.of(layout, levels)


def _keys(layout: Layout, level: Level) -> list[_Key]:
    standing: dict[Cell, list[int]] = {}
    for kind, cell in sorted(level.objects):
        standing.setdefault(cell, []).append(kind)
    keys = []
    for kind, cell in level.objects:
        nearby = [
            (place, other)
            for place, offset in enumerate(layout.offsets)
            for other in standing.get(plus(cell, offset), ())
        ]
        nearby.remove((layout.here, kind))
        keys.append((level.action, kind, cell, tuple(nearby)))
    return keys


def _tensors(layout: Layout, keys: list[_Key]) -> Situations:
    nearby = np.zeros((len(keys), len(layout.offsets), len(layout.kinds)), dtype=np.float32)
    for row, (*_, others) in enumerate(keys):
        for place, kind in others:
            nearby[row, place, kind] += 1
    low, high = np.array([(axis.low, axis.high) for axis in layout.axes]).T
    stops_low, stops_high = np.array([(axis.stops_low, axis.stops_high) for axis in layout.axes]).T
    cells = np.array([cell for _, _, cell, _ in keys], dtype=np.int64).reshape(-1, len(layout.axes))
    steps = np.array(layout.offsets)
    targets = cells[:, None] + steps
    leaving = (stops_low & (steps < 0) & (targets < low)) | (stops_high & (steps > 0) & (targets > high))
    return Situations(
        torch.tensor([action for action, _, _, _ in keys], dtype=torch.int64),
        torch.tensor([kind for _, kind, _, _ in keys], dtype=torch.int64),
        torch.from_numpy(cells.clip(low, high) - low),
        torch.from_numpy(nearby),
        torch.from_numpy(~leaving.any(axis=2)),
    )


def _padded(rows: list[list[int]]) -> Tensor:
    width = max(map(len, rows), default=0)
    return torch.tensor([row + [-1] * (width - len(row)) for row in rows], dtype=torch.int64)
