"""The ways to read what is still unexplained: some kind moves along a way, is deleted, or is created."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.cells import HERE, STEP, WAYS, Cells, first, shifted
from rulekit.learners.induction.frames.grids import Kinds
from rulekit.learners.induction.frames.matching import UNKNOWN, destinations
from rulekit.learners.induction.frames.stage import Stage
from rulekit.logic.formulas import Expr, Neg

EFFECT, JUMP = 1.0, 2.5
_MOST_JUMPS, _TRIED = 4, 300


class Reading(NamedTuple):
    """What an event is, whatever the stage."""

    verb: Literal["move", "delete", "create", "end", "reward"]
    kinds: Kinds
    way: Expr | None = None


class Result(NamedTuple):
    """A candidate outcome other than nothing."""

    value: Expr | None
    """The cell that an object moves to, or the reward."""
    price: float
    explains: Mask


@dataclass(frozen=True)
class Event:
    """Something that happens in some of these cells. A row that no outcome explains shows nothing either way."""

    reading: Reading
    cells: Cells
    idle: Mask
    """Where nothing happened."""
    results: Sequence[Result]
    actions: frozenset[str]

    @property
    def explained(self) -> Mask:
        return np.array([self.idle, *(result.explains for result in self.results)])

    @property
    def happened(self) -> Mask:
        return self.explained.any(axis=0) & ~self.idle


def readings(stage: Stage) -> Iterator[tuple[Reading, int]]:
    """Each with the number of changed cells that it could account for."""
    result, goal, changed = stage.result, stage.goal, stage.unexplained
    for kind in sorted(stage.sets.changing):
        has, wants = (grids.holds(frozenset([kind]), changed) for grids in (result, goal))
        yield Reading("delete", frozenset([kind])), int((has & ~wants).sum())
        yield Reading("create", frozenset([kind])), int((wants & ~has).sum())
    for family in stage.sets.families:
        left = stage.cells(changed[result.holds(family, changed) & ~goal.holds(family, changed)])
        left = left.select(np.isin(left.here, stage.unmoved(family)))
        steps = left.place(STEP)
        for way in (STEP, Neg(STEP), *WAYS):
            ways = left.place(way)
            moved = destinations(family, left.here, ways, result, goal) != UNKNOWN
            # Where a fixed way is the action's step or its opposite, it shows nothing that those do not.
            yield Reading("move", family, way), 2 * int((moved & ((way not in WAYS) | (abs(ways) != abs(steps)))).sum())


def event_of(reading: Reading, stage: Stage) -> Event | None:
    kinds = reading.kinds
    if reading.verb == "create":
        cells = np.flatnonzero(stage.start.layout.inside & ~stage.result.layout.signs.holding(kinds).take(stage.result.codes))
        return _either(reading, stage.cells(cells), stage.goal.holds(kinds, cells))
    if reading.verb == "delete":
        parts = [(starts, ~stage.goal.holds(frozenset([kind]), ends)) for kind in sorted(kinds) for starts, ends in [stage.lasting(kind)]]
        return _either(reading, stage.cells(np.concatenate([p[0] for p in parts])), np.concatenate([p[1] for p in parts]))
    return _moves(reading, stage)


def _either(reading: Reading, cells: Cells, happened: Mask) -> Event | None:
    if not happened.any():
        return None
    actions, rows = _actions(cells, happened)
    return Event(reading, cells.select(rows), ~happened[rows], [Result(None, EFFECT, happened[rows])], actions)


def _actions(cells: Cells, happened: Mask) -> tuple[frozenset[str], Mask]:
    """Those under which it happened and, if one has a step, all that have; and their rows."""
    moves, taken = cells.moves, cells.actions
    actions = {moves.names[n] for n in np.unique(taken[happened])}
    actions |= moves.steps.keys() if actions & moves.steps.keys() else set()
    return frozenset(actions), np.array([name in actions for name in moves.names])[taken]


def _moves(reading: Reading, stage: Stage) -> Event | None:
    assert reading.way
    parts = [(family, stage.cells(stage.unmoved(family))) for family in stage.sets.families if family <= reading.kinds]
    cells = stage.cells(np.concatenate([part.here for _, part in parts]))
    went = np.concatenate(
        [destinations(family, part.here, part.place(reading.way), stage.result, stage.goal) for family, part in parts]
    )
    if not (moved := (went != UNKNOWN) & (went != cells.here)).any():
        return None
    actions, rows = _actions(cells, moved)
    cells, went, moved = cells.select(rows), went[rows], moved[rows]
    plain = shifted(HERE, reading.way)
    results = [Result(plain, EFFECT, cells.place(plain) == went)]
    if (moved & ~results[0].explains).any():
        results += _jumps(reading.way, cells, went, moved & ~results[0].explains, stage)
    return Event(reading, cells, went == cells.here, results, actions)


def landing(cells: Cells, term: Expr) -> Ints:
    """Where a term has no value, an object stays."""
    places = cells.place(term)
    return np.where(cells.grids.layout.defined(places), places, cells.here)


def _jumps(way: Expr, cells: Cells, went: Ints, far: Mask, stage: Stage) -> Iterator[Result]:
    """The few cells along a way that together account for most of the longer moves, and the best rival of each."""
    prices = {shifted(HERE, way, times): JUMP for times in (2, 3)}
    for (kinds, price), held, back in product(stage.prices(fired=False).items(), (True, False), (0, -1)):
        prices[shifted(first(kinds, held, way), way, back)] = JUMP + price - back / 2
    rows = np.flatnonzero(far)
    rows = rows[:: 1 + len(rows) // _TRIED]
    near = np.flatnonzero((went != UNKNOWN) & (went != cells.here) & ~far)
    rows, count = np.append(rows, near[:: 1 + len(near) // _TRIED]), len(rows)
    sample = cells.select(rows)
    right = {term: landing(sample, term) == went[rows] for term in prices}
    left = np.arange(len(rows)) < count
    for _ in range(_MOST_JUMPS):
        best = sorted(right, key=lambda term: prices[term] - 5 * (right[term] & left).sum() - right[term].mean())[:3]
        if 5 * (covered := (right[best[0]] & left).sum()) < prices[best[0]]:
            return
        for term in best:
            if (right[term] & left).sum() == covered:
                yield Result(term, prices[term], landing(cells, term) == went)
        left &= ~right[best[0]]
