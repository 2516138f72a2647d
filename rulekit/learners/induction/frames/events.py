"""The ways to read what is still unexplained: something moves along a way, becomes another kind, goes or comes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.cells import HERE, STEP, WAYS, Cells, first, shifted
from rulekit.learners.induction.frames.grids import Kinds
from rulekit.learners.induction.frames.matching import UNKNOWN, destinations
from rulekit.learners.induction.frames.stage import Objects, Reading, Stage
from rulekit.logic.formulas import Const, Expr, Neg

EFFECT, JUMP = 1.0, 2.5
_MOST_JUMPS, _TRIED = 4, 300
_WAYS: tuple[Expr, ...] = (STEP, Neg(STEP), *WAYS)


class Result(NamedTuple):
    """A candidate outcome other than nothing."""

    value: Expr | None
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

    @cached_property
    def explained(self) -> Mask:
        return np.array([self.idle, *(result.explains for result in self.results)])

    @cached_property
    def happened(self) -> Mask:
        return self.explained.any(axis=0) & ~self.idle


def observed(reading: Reading, cells: Cells, idle: Mask, results: Sequence[Result]) -> Event | None:
    """The event under the actions under which it happened and, if one of those has a step, under all that have."""
    moves, taken = cells.moves, cells.actions
    happened = np.any([result.explains for result in results], axis=0) & ~idle
    actions = {moves.names[n] for n in np.unique(taken[happened])}
    actions |= moves.steps.keys() if actions & moves.steps.keys() else set()
    rows = np.array([name in actions for name in moves.names])[taken]
    results = [result._replace(explains=result.explains[rows]) for result in results]
    return Event(reading, cells.select(rows), idle[rows], results, frozenset(actions)) if actions else None


def readings(stage: Stage) -> Iterator[tuple[Reading, int]]:
    """Each with the number of differences that it could account for. A move accounts for two."""
    result, goal, changed = stage.result, stage.goal, stage.unexplained
    for family in stage.sets.families:
        has, wants = result.holds(family, changed), goal.holds(family, changed)
        missing = {kind: goal.holds(own, changed) & ~result.holds(own, changed) for kind, own in _singly(family)}
        yield Reading("delete", family), int((has & ~wants).sum())
        yield Reading("become", family), sum(int((cells & has).sum()) for cells in missing.values())
        for kind, own in _singly(family):
            yield Reading("create", own), int((missing[kind] & ~has).sum())
        left = _unmoved(family, stage, changed[has & ~wants])
        for way in _WAYS:
            moved = destinations(family, left.here, left.place(way), result, goal) != UNKNOWN
            yield Reading("move", family, way), 2 * int(moved.sum())
            # What went along the action's step, or against it, is no evidence for a fixed way.
            left = left if way in WAYS else left.select(~moved)


def _singly(kinds: Kinds) -> list[tuple[str, Kinds]]:
    return [(kind, frozenset([kind])) for kind in sorted(kinds)]


def _unmoved(family: Kinds, stage: Stage, among: Ints) -> Cells:
    cells = stage.cells(among[stage.start.holds(family, among) & stage.result.holds(family, among)])
    return cells.select(cells.mask(stage.untouched(Reading("move", family))))


def event_of(reading: Reading, stage: Stage) -> Event | None:
    families = [family for family in stage.sets.families if family & reading.kinds]
    if reading.verb == "create":
        cells = np.flatnonzero(stage.start.layout.inside & ~stage.result.holds(families[0], slice(None)))
        made = stage.goal.holds(reading.kinds, cells)
        return observed(reading, stage.cells(cells), ~made, [Result(None, EFFECT, made)])
    if reading.verb == "move":
        return _moves(reading, families, stage)
    parts = [_lasting(family, stage) for family in families]
    starts, ends, kinds = map(np.concatenate, zip(*parts))
    if reading.verb == "delete":
        kept = np.concatenate([stage.goal.holds(family, part.ends) for family, part in zip(families, parts)])
        return observed(reading, stage.cells(starts), kept, [Result(None, EFFECT, ~kept)])
    free = stage.cells(starts).mask(stage.untouched(reading))
    found = {kind: stage.goal.holds(own, ends) & free for kind, own in _singly(reading.kinds)}
    kept = np.any([there & (kinds == stage.sets.all.index(kind)) for kind, there in found.items()], axis=0)
    results = [Result(Const(kind), EFFECT, there) for kind, there in found.items() if (there & ~kept).any()]
    return observed(reading, stage.cells(starts), kept, results) if results else None


def _lasting(family: Kinds, stage: Stage) -> Objects:
    columns = [*map(np.concatenate, zip(*map(stage.objects, sorted(family))))]
    return Objects(*(column[stage.start.layout.inside[columns[1]]] for column in columns))


def _moves(reading: Reading, families: Sequence[Kinds], stage: Stage) -> Event | None:
    assert reading.way
    parts = [_unmoved(family, stage, stage.start.cells(family)) for family in families]
    cells = stage.cells(np.concatenate([part.here for part in parts]))
    went = np.concatenate(
        [
            destinations(family, part.here, part.place(reading.way), stage.result, stage.goal)
            for family, part in zip(families, parts)
        ]
    )
    plain, moved = shifted(HERE, reading.way), (went != UNKNOWN) & (went != cells.here)
    results = [Result(plain, EFFECT, cells.place(plain) == went)]
    if (far := moved & ~results[0].explains).any():
        results += _jumps(reading.way, cells, went, far, stage)
    return observed(reading, cells, went == cells.here, results)


def _jumps(way: Expr, cells: Cells, went: Ints, far: Mask, stage: Stage) -> Iterator[Result]:
    """The few cells along a way that together account for most of the longer moves, and the best rivals of each."""
    prices = {shifted(HERE, way, times): JUMP for times in (2, 3)}
    for (kinds, price), held, back in product(stage.prices(marks=False).items(), (True, False), (0, -1)):
        prices[shifted(first(kinds, held, way), way, back)] = JUMP + price - back / 2
    rows = np.flatnonzero(far)
    rows = rows[:: 1 + len(rows) // _TRIED]
    near = np.flatnonzero((went != UNKNOWN) & (went != cells.here) & ~far)
    rows, count = np.append(rows, near[:: 1 + len(near) // _TRIED]), len(rows)
    sample = cells.select(rows)
    right = {term: sample.landing(term) == went[rows] for term in prices}
    left = np.arange(len(rows)) < count
    for _ in range(_MOST_JUMPS):
        best = sorted(right, key=lambda term: prices[term] - 5 * (right[term] & left).sum() - right[term].mean())[:3]
        if 5 * (covered := (right[best[0]] & left).sum()) < prices[best[0]]:
            return
        for term in best:
            if (right[term] & left).sum() == covered:
                yield Result(term, prices[term], cells.landing(term) == went)
        left &= ~right[best[0]]
