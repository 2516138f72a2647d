"""The ways to read what is still unexplained: something moves along a way, becomes another kind, goes or comes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.cells import HERE, STEP, WAYS, Cells, along, first, shifted, wrapped
from rulekit.learners.induction.frames.grids import Kinds
from rulekit.learners.induction.frames.matching import UNKNOWN, destinations
from rulekit.learners.induction.frames.memory import Heading
from rulekit.learners.induction.frames.stage import Objects, Reading, Stage
from rulekit.logic.formulas import TRUE, Const, Expr, Neg

EFFECT, JUMP = 1.0, 2.5
_MOST_JUMPS, _TRIED = 4, 300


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
    _known: dict[Expr, np.ndarray] = field(default_factory=dict)

    def mask(self, condition: Expr) -> Mask:
        """Where it holds. Successive lists share most of their clauses, and there may be millions of cells."""
        if condition not in self._known:
            self._known[condition] = np.packbits(self.cells.mask(condition))
        return np.unpackbits(self._known[condition], count=len(self.cells)).view(bool)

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
    supports = Counter[Reading]()
    for family in stage.sets.families:
        for reading, support in _readings(family, stage):
            together = stage.sets.twins[family] if reading.verb in ("move", "delete") else reading.kinds
            supports[reading._replace(kinds=together)] += support
    return iter(supports.items())


def _readings(family: Kinds, stage: Stage) -> Iterator[tuple[Reading, int]]:
    result, goal, changed = stage.result, stage.goal, stage.unexplained
    has, wants = result.holds(family, changed), goal.holds(family, changed)
    missing = {kind: goal.holds(own, changed) & ~result.holds(own, changed) for kind, own in _singly(family)}
    headings, home = stage.moves.memory.headings.get(family, ()), stage.sets.homes.get(family)
    lasting = (headings or home) and np.array_equal(result.counts(family), goal.counts(family))
    yield Reading("delete", family), 0 if lasting else _count(has & ~wants)
    yield Reading("become", family), sum(_count(cells & has) for cells in missing.values())
    for kind, own in _singly(family):
        yield Reading("create", own), 0 if lasting else _count(missing[kind] & ~has)
    left = _unmoved(family, stage, changed[has & ~wants])
    if home:
        yield Reading("move", family), 2 * _count(_goes_home(family, left, stage))
    # An object moves once in a stage, so its two headings need two.
    for heading in headings if stage.untouched(Reading("move", family)) == TRUE else ():
        yield Reading("move", family, along([heading])), 2 * _count(_due(heading, left, stage) != 0)
    if headings or family in stage.sets.followers:
        return
    for way in (STEP, Neg(STEP)) if stage.may_steer(family) else ():
        moved = _destinations(family, left, way, stage) != UNKNOWN
        yield Reading("move", family, way), 2 * _count(moved)
        left = left.select(~moved)  # It is no evidence for a fixed way.
    for fixed, went in _fixed_moves(family, left, stage).items():
        yield Reading("move", family, fixed), 2 * _count((went != UNKNOWN) & (went != left.here))


def _count(mask: Mask) -> int:
    return int(mask.sum())


def _singly(kinds: Kinds) -> list[tuple[str, Kinds]]:
    return [(kind, frozenset([kind])) for kind in sorted(kinds)]


def _unmoved(family: Kinds, stage: Stage, among: Ints) -> Cells:
    cells = stage.cells(among[stage.start.holds(family, among) & stage.result.holds(family, among)])
    return cells.select(cells.mask(stage.untouched(Reading("move", family))))


def event_of(reading: Reading, stage: Stage) -> Event | None:
    families = [family for family in stage.sets.families if family & reading.kinds]
    if reading.verb == "create":
        cells = np.flatnonzero(stage.start.layout.inside & ~stage.result.holds(reading.kinds))
        wanted, taken = stage.goal.holds(reading.kinds, cells), stage.result.holds(families[0], cells)
        return observed(reading, stage.cells(cells), ~wanted, [Result(None, EFFECT, wanted & ~taken)])
    if reading.verb == "move":
        return _moves(reading, families, stage)
    parts = [_lasting(family, stage) for family in families]
    starts, ends, kinds = map(np.concatenate, zip(*parts))
    if reading.verb == "delete":
        kept = np.concatenate([stage.goal.holds(family, part.ends) for family, part in zip(families, parts)])
        made = np.concatenate([stage.makes(family, part.ends) for family, part in zip(families, parts)])
        made |= stage.refilled(reading.kinds, starts)
        return observed(reading, stage.cells(starts), kept & ~made, [Result(None, EFFECT, ~kept)])
    free = stage.cells(starts).mask(stage.untouched(reading))
    found = {kind: stage.goal.holds(own, ends) & free for kind, own in _singly(reading.kinds)}
    kept = np.any([there & (kinds == stage.sets.all.index(kind)) for kind, there in found.items()], axis=0)
    results = [Result(Const(kind), EFFECT, there) for kind, there in found.items() if (there & ~kept).any()]
    return observed(reading, stage.cells(starts), kept, results) if results else None


def _lasting(family: Kinds, stage: Stage) -> Objects:
    columns = [*map(np.concatenate, zip(*map(stage.objects, sorted(family))))]
    return Objects(*(column[stage.start.layout.inside[columns[1]]] for column in columns))


def _moves(reading: Reading, families: Sequence[Kinds], stage: Stage) -> Event | None:
    parts = [_unmoved(family, stage, stage.start.cells(family)) for family in families]
    cells, way = stage.cells(np.concatenate([part.here for part in parts])), reading.way
    if not way:
        return _returns(reading, cells, stage)
    for heading in stage.moves.memory.headings.get(reading.kinds, ()):
        if way == along([heading]):
            due = _due(heading, cells, stage)
            results = [Result(shifted(HERE, way), EFFECT, due == np.sign(cells.place(way)))]
            return observed(reading, cells, due == 0, results)
    went = np.concatenate([_went(family, part, way, stage) for family, part in zip(families, parts)])
    wrapping = all(family in stage.sets.wrapping for family in families)
    plain, moved = (
        wrapped(shifted(HERE, way)) if wrapping else shifted(HERE, way),
        (went != UNKNOWN) & (went != cells.here),
    )
    results = [Result(plain, EFFECT, cells.place(plain) == went)]
    if (far := moved & ~results[0].explains).any() and not wrapping:
        results += _jumps(way, cells, went, far, stage)
    return observed(reading, cells, went == cells.here, results)


def _destinations(family: Kinds, cells: Cells, way: Expr, stage: Stage) -> Ints:
    steps = cells.place(way)
    went = destinations(family, cells.here, steps, stage.result, stage.goal, family in stage.sets.wrapping)
    if stage.noisy:  # A longer move is more likely a thing that goes while another comes.
        went[(went != cells.here) & (went != cells.here + steps) & stage.start.layout.inside[cells.here + steps]] = (
            UNKNOWN
        )
    went[stage.refilled(family, cells.here)] = UNKNOWN
    if family in stage.sets.homes:  # It may have gone there after any step.
        went[_goes_home(family, cells, stage) & stage.start.layout.inside[cells.here + steps]] = UNKNOWN
    return went


def _went(family: Kinds, cells: Cells, way: Expr, stage: Stage) -> Ints:
    """For all the objects of a family that the stage has not moved yet."""
    if way not in WAYS:
        return _destinations(family, cells, way, stage)
    fixed: dict[Expr, Ints] = stage.marked.cached((family, WAYS), lambda: _fixed_moves(family, cells, stage))
    return fixed[way]


def _fixed_moves(family: Kinds, cells: Cells, stage: Stage) -> dict[Expr, Ints]:
    """The destinations for each fixed way. What took a step in another has stayed.

    Steps that share their start or their end are rivals. Of those, the way counts that fits most objects of the frame.
    """
    layout = stage.start.layout
    went = np.array([_destinations(family, cells, way, stage) for way in WAYS])
    moved = np.flatnonzero((went != cells.here).any(axis=0))
    some, ends = cells.select(moved), went[:, moved]
    frames = layout.frame(some.here)
    stepped = ends == [layout.wrapped(some.here, some.place(way)) for way in WAYS]
    votes = np.array([np.bincount(frames, own)[frames] for own in stepped])
    lasting = (stage.result.counts(family) == stage.goal.counts(family))[frames]  # What goes can look like a step.
    for n, own in enumerate(votes):
        others = stepped & (np.arange(len(WAYS)) != n)[:, None]
        rival = (votes * others).max(axis=0)
        contested = stepped[n] & np.isin(ends[n], ends[others & (votes >= own)])
        stayed = (rival > own) | ((rival > 0) & ~stepped[n] & lasting)
        unsure = contested | ((rival > 0) & (~stepped[n] | (rival == own)))
        went[n, moved] = np.select([stayed, unsure], [some.here, UNKNOWN], ends[n])
    return dict(zip(WAYS, went))


def _due(heading: Heading, cells: Cells, stage: Stage) -> Ints:
    """How far the one object still has to go along the axis of a heading."""
    layout = stage.start.layout
    there = stage.goal.only(heading.kinds)[layout.frame(cells.here)]
    there = np.where(layout.defined(there), there, cells.here)
    return (layout.coordinates(there) - layout.coordinates(cells.here))[heading.axis]  # type: ignore[no-any-return]


def _goes_home(family: Kinds, cells: Cells, stage: Stage) -> Mask:
    return stage.goal.holds(family, cells.landing(Const(stage.sets.homes[family])))


def _returns(reading: Reading, cells: Cells, stage: Stage) -> Event | None:
    if reading.kinds not in stage.sets.homes:
        return None
    home, going = Const(stage.sets.homes[reading.kinds]), _goes_home(reading.kinds, cells, stage)
    return observed(reading, cells, ~going | (cells.landing(home) == cells.here), [Result(home, JUMP, going)])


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
