"""The literals about a cell of a frame, each with its price in nats.

Nearly every literal says that some cell holds one of some kinds: the cell itself, one near it, one at the end of a
line from it, or the cell of any object.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import product

import numpy as np

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.cells import (
    FIRED,
    HERE,
    STEP,
    WAY,
    WAYS,
    Cells,
    along,
    first,
    holds,
    shifted,
    some_way,
    somewhere,
    wrapped,
)
from rulekit.learners.induction.frames.grids import OUTSIDE, Kinds
from rulekit.learners.induction.frames.stage import Reading, Stage
from rulekit.learners.induction.grammar.scope import Literal
from rulekit.learners.induction.scopes import among
from rulekit.logic.formulas import TRUE, Compare, Const, Expr, Index, Neg, all_of, any_of
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import free_variables, substitute

ACTIONS = 2.5
OWN_CELL, AHEAD, BEHIND, BESIDE = 0.3, 0.6, 0.8, 2.2
FURTHER = 0.7
"""For each cell past the nearest."""
AROUND = 2.0
LINE = 1.8
ANYWHERE, ALIGNED = 2.5, 3.5
EDGE = 3.5
COORDINATE = 7.0
"""Rules seldom care where on the grid they are."""
ONE_MORE = 1.5
"""A kind that is added to a set, or left out."""
_TIE = 0.05
_FIXED_WAYS: dict[Expr, float] = dict.fromkeys(WAYS, BESIDE)

_holds, _first, _shifted = lru_cache(2**16)(holds), lru_cache(2**16)(first), lru_cache(2**16)(shifted)


class Literals:
    """For some cells of a stage. For a reading without kinds, they only stand for their frames."""

    def __init__(self, cells: Cells, stage: Stage, reading: Reading) -> None:
        self._cells, self._subjects, self._placed = cells, stage.subjects, bool(reading.kinds)
        self._noisy = stage.noisy
        self._by_action = stage.may_steer(reading.kinds) or reading.kinds == stage.agent or reading.verb == "create"
        self._prices = prices = stage.prices(reading.kinds)
        self._wrapping, self._creating = bool(stage.sets.wrapping), reading.verb == "create"
        self._codes, self._signs = cells.grids.codes, cells.grids.layout.signs
        self._sets = [*prices]
        self._set_prices = np.array([*prices.values()])
        self._holding = np.array([self._signs.holding(kinds) for kinds in self._sets])
        self._plain = [kinds for kinds in self._sets if not any(kind.startswith(FIRED) for kind in kinds)]
        self._seen: dict[bytes, float] = {}
        steps = cells.moves.steps
        self._stepping = stage.may_steer(reading.kinds) and any(
            cells.moves.names[n] in steps for n in np.unique(cells.actions)
        )
        self._ways: dict[Expr, float] = {STEP: AHEAD, Neg(STEP): BEHIND} if self._stepping else {}

    def __iter__(self) -> Iterator[Literal]:
        """The literals that most rules need."""
        yield from self._actions() if self._by_action else ()
        yield from self._remembered()
        yield from self._somewhere(None, ANYWHERE, thorough=not self._placed)
        if self._placed:
            yield from self._near()
            yield from self._headed()
            yield from self._coordinates()
            yield from self._lines(self._ways)

    def rarer(self) -> Iterator[Literal]:
        if self._placed:
            yield from self._somewhere(None, ANYWHERE)
            yield from self._pairs()
            yield from self._symmetric()
            yield from self._lines(_FIXED_WAYS)
            for axis in (0, 1):
                yield from self._somewhere(axis, ALIGNED)

    def _new(
        self,
        masks: Mask,
        prices: np.ndarray,
        expr: Callable[[int], Expr],
        refine: Callable[[int], Iterator[Literal]] | None = None,
    ) -> Iterator[Literal]:
        """Of the literals with these masks, those that tell rows apart more cheaply than any before."""
        bits, counts = np.packbits(masks, axis=1), masks.sum(axis=1)
        telling = np.flatnonzero((counts > 0) & (counts < masks.shape[1]))
        for n in telling[np.argsort(prices[telling], kind="stable")].tolist():
            if prices[n] < self._seen.get(key := bits[n].tobytes(), np.inf):
                self._seen[key] = prices[n]
                yield Literal(expr(n), float(prices[n]), frozenset(), bits[n], refine and partial(refine, n))

    def _one(
        self, expr: Expr, price: float, refine: Callable[[], Iterator[Literal]] | None = None
    ) -> Iterator[Literal]:
        return self._new(
            self._cells.mask(expr)[None], np.array([price]), lambda _: expr, refine and (lambda _: refine())
        )

    def _actions(self) -> Iterator[Literal]:
        moves = self._cells.moves
        along = ([name for name, step in moves.steps.items() if step[axis]] for axis in (0, 1))
        for group in (*([name] for name in moves.names), moves.steps, *along):
            yield from self._one(among(group), ACTIONS)

    def _remembered(self) -> Iterator[Literal]:
        for test, price in self._cells.moves.memory.tests.items():
            local = HERE.name in free_variables(test)
            if self._placed or not local:
                yield from self._one(test, price)
            for cell in (shifted(HERE, way) for way in WAYS if local and self._placed):
                yield from self._one(
                    substitute(test, {HERE.name: wrapped(cell) if self._wrapping else cell}), price + AHEAD
                )

    def _at(self, cell: Expr, price: float, places: Ints | None = None) -> Iterator[Literal]:
        signs = self._codes[self._cells.place(cell) if places is None else places]
        return self._new(
            self._holding[:, signs],
            price + self._set_prices,
            lambda n: _holds(self._sets[n], cell),
            lambda n: self._varied(cell, self._sets[n], price + self._set_prices[n]),
        )

    def _others(self, kinds: Kinds) -> Iterator[tuple[Kinds, float]]:
        """Sets that differ from one by a set that has a price."""
        for other in self._plain:
            if other.isdisjoint(kinds) or other < kinds:
                yield kinds ^ other, ONE_MORE + self._prices[other] / 3

    def _varied(
        self, cell: Expr, kinds: Kinds, price: float, line: tuple[Kinds, bool, Expr] | None = None
    ) -> Iterator[Literal]:
        """The test with other kinds and, at the end of a line, with another line."""
        if others := dict(self._others(kinds)):
            sets, signs = [*others], self._codes[self._cells.place(cell)]
            yield from self._new(
                np.array([self._signs.holding(own) for own in sets])[:, signs],
                price + np.array([*others.values()]),
                lambda n: _holds(sets[n], cell),
                lambda n: self._varied(cell, sets[n], price + others[sets[n]], line),
            )
        for other, more in self._others(line[0]) if line else ():
            assert line
            end = _first(other, *line[1:])
            yield from self._one(
                _holds(kinds, end), price + more, partial(self._varied, end, kinds, price + more, (other, *line[1:]))
            )

    def _near(self) -> Iterator[Literal]:
        yield from self._at(HERE, OWN_CELL)
        for (way, price), times in product((self._ways | _FIXED_WAYS).items(), (1, 2, 3)):
            yield from self._at(_shifted(HERE, way, times), price + FURTHER * (times - 1) ** 2)
        for way, price in (self._ways | _FIXED_WAYS).items() if self._wrapping else ():
            yield from self._at(wrapped(shifted(HERE, way)), price + _TIE)
        for (way, price), side in product(self._ways.items(), WAYS):
            yield from self._at(_shifted(_shifted(HERE, way), side), price + BESIDE + FURTHER)
        for corner in product((-1, 1), repeat=2):
            yield from self._at(_shifted(HERE, Const(corner)), BESIDE + 2 * FURTHER)
        around = [self._holding[:, self._codes[self._cells.place(_shifted(HERE, way))]] for way in WAYS]
        yield from self._new(
            np.any(around, axis=0),
            AROUND + self._set_prices,
            lambda n: some_way(holds(self._sets[n], shifted(HERE, WAY))),
        )

    def _headed(self) -> Iterator[Literal]:
        """The neighbours, as seen by a thing that has headings."""
        for headings in self._cells.moves.memory.headings.values():
            for signs in filter(any, product((1, 0, -1), repeat=len(headings))):
                yield from self._at(
                    shifted(HERE, along(headings, signs)),
                    AHEAD + FURTHER * (1 + signs.count(-1)) - _TIE * signs.count(0),
                )

    def _coordinates(self) -> Iterator[Literal]:
        """Where things come in rows or blocks. Only a grid that never changes its size has such places."""
        layout = self._cells.grids.layout
        for axis, own in (
            enumerate(layout.coordinates(self._cells.here)) if self._creating and self._noisy and layout.uniform else ()
        ):
            for cut in np.unique(own).tolist():
                yield from self._one(Compare("<", Index(HERE, axis), Const(cut)), COORDINATE)

    def _lines(self, ways: Mapping[Expr, float]) -> Iterator[Literal]:
        """What the first cell along a line holds that has one of some kinds, or none; and the cell past that."""
        grids = self._cells.grids
        for way, way_price in ways.items():
            steps, seen = self._cells.place(way), set[bytes]()
            for kinds, held in product(sorted(self._plain, key=self._prices.__getitem__), (False, True)):
                if OUTSIDE in kinds and not held:
                    continue
                wanted = self._signs.holding(kinds) == held
                ends = grids.first(wanted, self._cells.here + steps, steps)
                if (key := ends.tobytes()) in seen or (ends == self._cells.here + steps).all():
                    continue
                seen.add(key)
                yield from self._line_ends(ends, (kinds, held, way), LINE + way_price + self._prices[kinds])

    def _line_ends(self, ends: Ints, line: tuple[Kinds, bool, Expr], price: float) -> Iterator[Literal]:
        kinds, _, way = line
        end, prices = (
            _first(*line),
            self._set_prices - np.array([own == kinds for own in self._sets]) * self._set_prices * 0.9,
        )

        def refine(n: int) -> Iterator[Literal]:
            yield from self._varied(end, self._sets[n], price + prices[n], line)
            for times in (1, -1):
                yield from self._at(_shifted(end, way, times), price + FURTHER + AHEAD)

        return self._new(
            self._holding[:, self._codes[ends]], price + prices, lambda n: _holds(self._sets[n], end), refine
        )

    def _pairs(self) -> Iterator[Literal]:
        """Two cells that follow one another along the step. Often neither tells anything alone."""
        count = len(self._sets)

        def pair(cells: Sequence[Expr], n: int) -> Expr:
            return all_of(map(_holds, (self._sets[n // count], self._sets[n % count]), cells))

        for start, price in ((0, OWN_CELL + AHEAD), (-1, BEHIND + OWN_CELL)) if self._stepping else ():
            cells = [shifted(HERE, STEP, times) for times in (start, start + 1)]
            one, other = (self._holding[:, self._codes[self._cells.place(cell)]] for cell in cells)
            prices = price + (self._set_prices[:, None] + self._set_prices).ravel()
            yield from self._new((one[:, None] & other).reshape(count * count, -1), prices + 0.1, partial(pair, cells))

    def _symmetric(self) -> Iterator[Literal]:
        """Two cells in line with this one, in any direction."""
        near, far, back = (
            [self._holding[:, self._codes[self._cells.place(_shifted(HERE, way, times))]] for way in WAYS]
            for times in (1, 2, -1)
        )
        count, tests = len(self._sets), [shifted(HERE, WAY, times) for times in (1, 2, -1)]

        def pair(others: Sequence[Expr], n: int) -> Expr:
            one, other = self._sets[n // count], self._sets[n % count]
            return some_way(all_of([holds(one, tests[0]), any_of(holds(other, cell) for cell in others)]))

        prices = AROUND + FURTHER + (self._set_prices[:, None] + self._set_prices * (1 - 0.8 * np.eye(count))).ravel()
        either = [a | b for a, b in zip(far, back)]
        for others, masks in ((tests[1:2], far), (tests[2:], back), (tests[1:], either)):
            both = np.any([a[:, None] & b for a, b in zip(near, masks)], axis=0)
            yield from self._new(both.reshape(count * count, -1), prices + len(others) / 2, partial(pair, others))

    def _somewhere(self, axis: int | None, price: float, thorough: bool = True) -> Iterator[Literal]:
        """Some object is of some kinds and, if `thorough`, its cell or the next along the step has or lacks others."""
        cells, layout = self._cells, self._cells.grids.layout
        lines, rows = np.unique(layout.line(cells.here, axis), return_inverse=True)
        wanted = np.zeros(layout.count * layout.width if axis == 0 else len(self._codes) // layout.width, bool)
        wanted[lines] = True

        for kinds, base in zip(self._sets, price + self._set_prices):
            if OUTSIDE in kinds or not all(self._subjects[kind] for kind in kinds if kind.startswith(FIRED)):
                continue
            places = cells.grids.cells(kinds)
            numbers = cells.grids.cached((kinds, axis), partial(layout.line, places, axis))
            others = Cells(cells.grids, cells.moves, places[wanted[numbers]])
            numbers = np.searchsorted(lines, numbers[wanted[numbers]])
            there = np.bincount(numbers, minlength=len(lines))[rows] > 0
            query = partial(_query, kinds, frozenset().union(*(self._subjects.get(k, {k}) for k in kinds)), axis)
            yield from self._new(there[None], np.array([base]), lambda _: query(STEP, 0, None, True))  # noqa: B023
            for times in (0, *[1, -1] * self._stepping) if thorough else ():
                present = np.zeros((len(self._signs.kinds), len(lines)), np.float32)
                present[self._codes[others.place(_shifted(HERE, STEP, times))], numbers] = 1
                prices = base + 0.9 * self._set_prices + (AHEAD + BEHIND * (times < 0) if times else OWN_CELL)
                # Where the frames cannot tell, a puzzle asks something of every object, and an arcade game of some.
                for held in (True, False):
                    masks = ((self._holding == held).astype(np.float32) @ present > 0)[:, rows]
                    yield from self._new(
                        masks,
                        prices + (ONE_MORE * (not held) if self._noisy else _TIE * held),
                        partial(self._asked, query, times, held),
                    )
            if (thorough or self._noisy) and axis is None:
                edges = [*product(WAYS, (1, 2)), *[(STEP, 2)] * self._stepping]
                beyond = (numbers[~layout.inside[others.place(_shifted(HERE, *edge))]] for edge in edges)
                masks = np.array([np.bincount(own, minlength=len(lines))[rows] > 0 for own in beyond])
                tests = [query(*edge, frozenset([OUTSIDE]), True) for edge in edges]
                yield from self._new(
                    masks, base + EDGE + FURTHER * np.array([times - 1 for _, times in edges]), tests.__getitem__
                )

    def _asked(self, query: Callable[..., Expr], times: int, held: bool, n: int) -> Expr:
        return query(STEP, times, self._sets[n], held)


@lru_cache(2**17)
def _query(
    kinds: Kinds, subjects: Kinds, axis: int | None, way: Expr, times: int, other: Kinds | None, held: bool
) -> Expr:
    """That one of the `subjects` is in a cell with these kinds or marks, and a cell near it holds others, or not."""

    def test(cell: Expr) -> Expr:
        own = holds(other, shifted(cell, way, times)) if other else TRUE
        return all_of([TRUE if kinds == subjects else holds(kinds, cell), own if held else negate(own)])

    return somewhere(subjects, axis, test)
