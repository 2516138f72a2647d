"""Conditions about cells as nodes of the real syntax tree, and their values in many frames at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.grids import OUTSIDE, Grids, Kinds
from rulekit.learners.induction.frames.memory import Heading, Memory
from rulekit.learners.induction.scopes import ACTION
from rulekit.learners.induction.scopes import STEP as STEP_NAME
from rulekit.logic import formulas as f
from rulekit.logic.formulas import Expr, Var, Variable, all_of, any_of, conjuncts
from rulekit.logic.operators import operator_of
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import substitute
from rulekit.logic.types import BOOL, INT, Int

CELL = Int(2)
HERE, STEP, WAY = Var("the cell"), Var(STEP_NAME), Var("the way")
GRID = Var("the grid")
SIZE = f.Attr(GRID, "size", type=CELL)
WAYS = tuple(map(f.Const, [(0, -1), (0, 1), (-1, 0), (1, 0)]))
INSIDE = "the inside"
"""The definition that tells whether a cell is on the grid."""
FIRED = "\0fired "
"""Starts the name of a mark: the definition that tells whether a rule fires at a cell. Cells hold it as a kind."""


def position(name: str) -> f.Attr:
    return f.Attr(Var(name), "position", type=CELL)


def shifted(cell: Expr, way: Expr, times: int = 1) -> Expr:
    if isinstance(way, f.Neg):
        return shifted(cell, way.term, -times)
    if not times:
        return cell
    if isinstance(way, f.Const) and isinstance(way.value, tuple):
        return f.Add(cell, f.Const(tuple(times * part for part in way.value)))
    far = way if abs(times) == 1 else f.Operation("*", (f.Const(abs(times)), way))
    return f.Add(cell, far) if times > 0 else f.Sub(cell, far)


def wrapped(cell: Expr) -> Expr:
    """A cell next to `HERE`, on a grid whose opposite edges are joined."""
    return f.Operation("mod", (cell, SIZE), divisor_size=2)


def remembered(name: str) -> f.Attr:
    return f.Attr(GRID, name, type=INT)


def along(headings: Sequence[Heading], signs: Sequence[int] = (1, 1)) -> Expr:
    """The step that has, on the axis of each heading, that heading times a sign."""
    parts: list[Expr] = [f.Const(0)] * 2
    for heading, sign in zip(headings, signs):
        if sign:
            parts[heading.axis] = remembered(heading.name) if sign > 0 else f.Neg(remembered(heading.name))
    return f.Vector(tuple(parts))


def population(kinds: Kinds) -> Expr:
    return f.Count((Variable.of("other", *sorted(kinds)),), f.TRUE)


def holds(kinds: Kinds, cell: Expr) -> Expr:
    """Whether a cell has one of these kinds."""
    fired = sorted(kind for kind in kinds if kind.startswith(FIRED))
    tests: list[Expr] = [f.Call(name, (cell, STEP), type=BOOL) for name in fired]
    if things := sorted(kinds - {OUTSIDE, *fired}):
        tests.append(f.Exists((Variable.of("occupant", *things),), f.Compare("=", position("occupant"), cell)))
    return any_of([*tests, *[f.Not(f.Call(INSIDE, (cell,), type=BOOL))] * (OUTSIDE in kinds)])


def first(kinds: Kinds, held: bool, way: Expr, start: Expr = HERE) -> Expr:
    """The first cell past `start` that has one of these kinds, or that has none."""
    test = holds(kinds, Var("cell"))
    return f.First((Variable("cell", CELL),), shifted(start, way), way, test if held else negate(test))


def somewhere(kinds: Kinds, axis: int | None, test: Callable[[Expr], Expr]) -> Expr:
    """Whether the cell of some object passes a test. With an axis, it must agree with this cell in that component."""
    other = position("other")
    aligned = [] if axis is None else [f.Compare("=", f.Index(other, axis), f.Index(HERE, axis))]
    return f.Exists((Variable.of("other", *sorted(kinds)),), all_of([*aligned, test(other)]))


def some_way(test: Expr) -> Expr:
    """Whether a test about `WAY` holds for one of the four."""
    return f.Exists((Variable(WAY.name, CELL, f.Options(WAYS)),), test)


@dataclass(frozen=True)
class Moves:
    """The action of each frame, and what is remembered in it."""

    names: Sequence[str]
    taken: Ints
    """For each frame, the number of its action."""
    steps: Mapping[str, tuple[int, ...]]
    steered: Kinds = frozenset()
    """The kinds that follow those steps."""
    memory: Memory = field(default_factory=Memory)

    @property
    def noisy(self) -> bool:
        """Whether the frames hide something, so that a change may have no cause to find."""
        return bool(self.memory.attributes)


@dataclass(frozen=True)
class Cells:
    """Some cells of some frames, each of which is `HERE` in turn."""

    grids: Grids
    moves: Moves
    here: Ints

    def __len__(self) -> int:
        return len(self.here)

    def select(self, rows: Ints | Mask) -> Cells:
        return Cells(self.grids, self.moves, self.here[rows])

    @property
    def actions(self) -> Ints:
        return self.moves.taken[self.grids.layout.frame(self.here)]

    def place(self, term: Expr) -> Ints:
        """The cells that a term gives or, for a step, what it adds to a cell."""
        layout = self.grids.layout
        match term:
            case f.Var() if term == STEP:
                return np.array([layout.offset(self.moves.steps.get(n, (0, 0))) for n in self.moves.names])[
                    self.actions
                ]
            case f.Var() | f.Attr():
                return self.here
            case f.Const(tuple(step)):
                return np.full(len(self), layout.offset(step))
            case f.Vector((x, y)):
                return self._number(x) + self._number(y) * layout.width
            case f.Operation("mod", (cell, _)):
                return layout.wrapped(self.here, self.place(cell) - self.here)
            case f.Neg(way):
                return -self.place(way)
            case f.Operation("*", (f.Const(int(times)), way)):
                return times * self.place(way)
            case f.Add(cell, way):
                return self.place(cell) + self.place(way)
            case f.Sub(cell, way):
                return self.place(cell) - self.place(way)
            case f.First(_, start, way, body):
                return self.grids.first(self._signs(body), self.place(start), self.place(way))
        raise NotImplementedError(term)

    def landing(self, term: Expr) -> Ints:
        """Where a move to a term ends. If that has no value, an object stays."""
        layout, places = self.grids.layout, self.place(term)
        if isinstance(term, f.Const):
            return places + layout.starts[layout.frame(self.here)]
        return np.where(layout.defined(places), places, self.here)

    def _number(self, term: Expr) -> Ints:
        layout = self.grids.layout
        match term:
            case f.Const(int(value)):
                return np.full(len(self), value)
            case f.Attr(_, name):
                return self.moves.memory.values[name][layout.frame(self.here)]
            case f.Index(_, axis):
                return layout.coordinates(self.here)[axis]  # type: ignore[no-any-return]
            case f.Add(left, right):
                return self._number(left) + self._number(right)
            case f.Neg(number):
                return -self._number(number)
            case f.Operation("mod" | "div" as op, (number, period)):
                return np.divmod(self._number(number), self._number(period))[op == "mod"]
        raise NotImplementedError(term)

    def _signs(self, test: Expr) -> Mask:
        """The signs that pass a test of one cell."""
        signs = self.grids.layout.signs
        match test:
            case f.Not(body):
                return ~self._signs(body)
            case f.And(parts) | f.Or(parts):
                return reduce(np.logical_and if isinstance(test, f.And) else np.logical_or, map(self._signs, parts))
            case f.Call(name):
                return ~signs.holding(frozenset([OUTSIDE])) if name == INSIDE else signs.holding(frozenset([name]))
            case f.Exists((variable,)):
                return signs.holding(frozenset(variable.classes))
        raise NotImplementedError(test)

    def mask(self, condition: Expr) -> Mask:
        match condition:
            case f.Const(value):
                return np.full(len(self), bool(value))
            case f.Not(body):
                return ~self.mask(body)
            case f.And(parts):
                rows = np.flatnonzero(self.mask(parts[0]))
                for part in parts[1:]:
                    rows = rows[self.select(rows).mask(part)]
                holding = np.zeros(len(self), bool)
                holding[rows] = True
                return holding
            case f.Or(parts):
                return ~self.mask(f.And(tuple(map(f.Not, parts))))
            case f.In(term, options) if term == Var(ACTION):
                return np.array([f.Const(name) in options for name in self.moves.names])[self.actions]
            case f.Compare(_, left, right):
                return operator_of(condition).function(self._number(left), self._number(right))  # type: ignore[no-any-return]
            case f.Exists((variable,), body) if variable.among:
                return self.mask(any_of(substitute(body, {variable.name: way}) for way in WAYS))
            case f.Call(_, (cell, *_)) | f.Exists((f.Variable("occupant"),), f.Compare("=", _, cell)):
                return self._signs(condition).take(self.grids.codes.take(self.place(cell)))
            case f.Exists((variable,), body):
                return self._somewhere(frozenset(variable.classes), conjuncts(body))
        raise NotImplementedError(condition)

    def _somewhere(self, kinds: Kinds, tests: Sequence[Expr]) -> Mask:
        layout, axis = self.grids.layout, None
        if tests and isinstance(tests[0], f.Compare) and isinstance(tests[0].left, f.Index):
            axis, tests = tests[0].left.index, tests[1:]
        others = replace(self, here=self.grids.cells(kinds))
        found = layout.line(others.here[others.mask(all_of(tests))], axis)
        return np.isin(layout.line(self.here, axis), found, kind="table")
