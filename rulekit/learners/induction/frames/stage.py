"""One stage: the frames that its rules read, and those that the rules adopted so far lead to."""

from __future__ import annotations

from functools import cached_property
from math import log

import numpy as np

from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.frames.cells import FIRED, Cells, Moves
from rulekit.learners.induction.frames.grids import OUTSIDE, Grids, Kinds
from rulekit.learners.induction.frames.kinds import KindSets

KIND = 1.0
"""Besides half the price of choosing one."""
FAMILY, LAYER, UNION = -0.2, -0.1, 0.8
FIRING = 1.5
"""That another rule fires takes a definition."""
NAMED_BEFORE = 0.6


class Stage:
    def __init__(self, start: Grids, goal: Grids, moves: Moves, sets: KindSets, named: set[Kinds]) -> None:
        """Earlier rules have `named` some sets of kinds."""
        self.start, self.goal, self.moves, self.sets, self.named = start, goal, moves, sets, named
        self.result = start
        self.read = start
        """With a mark in each cell at which a rule fires."""
        self.subjects: dict[str, Kinds] = {}
        """For each such mark, the kinds that its rule is for; none if it is for any cell."""
        self._ends: dict[str, Ints] = {}
        self._made: dict[str, Ints] = {}

    def cells(self, here: Ints) -> Cells:
        return Cells(self.read, self.moves, here)

    @cached_property
    def unexplained(self) -> Ints:
        return np.flatnonzero(self.result.codes != self.goal.codes)

    @cached_property
    def next(self) -> Stage:
        return Stage(self.result, self.goal, self.moves, self.sets, self.named)

    def _objects(self, kind: str) -> tuple[Ints, Ints]:
        starts = self.start.cells(frozenset([kind]))
        return starts, self._ends.get(kind, starts)

    def lasting(self, kind: str) -> tuple[Ints, Ints]:
        """The cells of the objects that stay on the grid, before and after their moves."""
        starts, ends = self._objects(kind)
        inside = self.start.layout.inside[ends]
        return starts[inside], ends[inside]

    def unmoved(self, kinds: Kinds) -> Ints:
        return np.concatenate([starts[starts == ends] for starts, ends in map(self._objects, sorted(kinds))])

    def move(self, kinds: Kinds, cells: Ints, places: Ints) -> None:
        """An object that goes outside the grid is deleted."""
        for kind in sorted(kinds):
            starts, ends = self._objects(kind)
            own = self.start.holds(frozenset([kind]), cells)
            self._ends[kind] = ends.copy()
            self._ends[kind][np.searchsorted(starts, cells[own])] = places[own]
            self._update(kind)

    def create(self, kind: str, cells: Ints) -> None:
        self._made[kind] = np.append(self._made.get(kind, cells[:0]), cells)
        self._update(kind)

    def _update(self, kind: str) -> None:
        ends = self._objects(kind)[1]
        present = np.append(ends, self._made.get(kind, ends[:0]))
        self.result = self.result.changed([(kind, self.result.cells(frozenset([kind])), False), (kind, present, True)])
        for name in ("unexplained", "next"):
            self.__dict__.pop(name, None)

    def mark(self, name: str, subjects: Kinds, cells: Ints) -> None:
        self.subjects[name] = subjects
        self.read = self.read.changed([(name, cells, True)])

    def prices(self, subject: Kinds = frozenset(), fired: bool = True) -> dict[Kinds, float]:
        """The sets that a literal may name."""
        sets, base = self.sets, KIND + log(len(self.sets.all) + 1) / 2
        offers = [
            *((frozenset([kind]), 0.0) for kind in sets.all),
            (frozenset([OUTSIDE]), UNION / 2),
            (frozenset(sets.all), UNION),
            (subject, FAMILY),
            *((family, FAMILY * (len(family) > 1)) for family in sets.families),
            *((layer, LAYER * bool(layer & subject) + n / 10) for n, layer in enumerate(sets.layers)),
            *((layer | {OUTSIDE}, UNION) for layer in sets.layers[:1]),
            *((union, UNION) for union in sets.unions),
            *((kinds, NAMED_BEFORE) for kinds in sorted(self.named, key=sorted)),
            *((frozenset([name]), FIRING) for name in self.subjects if fired),
        ]
        prices: dict[Kinds, float] = {}
        for kinds, price in offers:
            if kinds:
                prices[kinds] = min(prices.get(kinds, np.inf), base + price)
        return prices
