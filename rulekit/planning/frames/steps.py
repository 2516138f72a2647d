"""What one action makes of many frames."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rulekit.logic.dependencies import Feature
from rulekit.logic.formulas import Atom, Attr, Expr, Index, Var, Variable
from rulekit.logic.normalize import nnf, unnested
from rulekit.logic.operators import operation
from rulekit.logic.rules import Assign, Create, Delete, Effect, Rule, SetFact, Theory
from rulekit.logic.schema import ActionType, Given
from rulekit.logic.simplify import simplify
from rulekit.planning.frames.batches import MOST_KINDS, Batch, Cells, Ints, Mask, NotArrays, Rows, Term
from rulekit.planning.frames.formulas import Formulas
from rulekit.planning.frames.joins import joins_for_some
from rulekit.runtime.effects import written_zeros


class _Changes:
    """The writes of one stage. A kind in a cell of a frame is one number."""

    def __init__(self, batch: Batch, applies: Mask, written: Mask) -> None:
        self.batch, self._applies, self._written = batch, applies, written
        self.gone: list[Ints] = []
        self.made: list[Ints] = []
        self.moves: list[tuple[Ints, int, Ints]] = []
        """Objects, an axis, and where they go on it."""

    def numbered(self, rows: Rows, cell: Ints | int, bit: Ints | int) -> Ints:
        self._written[rows.frame] = True
        return (rows.frame * self.batch.cells.shape[1] + cell) * MOST_KINDS + bit  # type: ignore[no-any-return]

    def objects(self, rows: Rows, name: str) -> Ints:
        x, y, bit = rows.columns[name]
        return self.numbered(rows, y * self.batch.layout.width + x, bit)

    def value(self, term: Term, rows: Rows) -> list[Ints]:
        """Where it is undefined, the action does not apply."""
        parts, defined = term(rows)
        if defined is not True:
            self._applies[rows.frame[~rows.column(defined)]] = False
        return [*map(rows.column, parts)]

    def applied(self) -> Batch:
        if self.moves:
            self._move()
        if not (self.gone or self.made):
            return self.batch
        cells = self.batch.cells.copy()
        for numbers, adds in ((self.gone, False), (self.made, True)):
            if numbers:
                places, bits = np.divmod(np.concatenate(numbers), MOST_KINDS)
                kinds = cells.dtype.type(1) << bits.astype(cells.dtype)
                (np.bitwise_or if adds else np.bitwise_and).at(cells.ravel(), places, kinds if adds else ~kinds)
        cells[:, self.batch.layout.outside] = 0
        return Batch(self.batch.layout, cells)

    def _move(self) -> None:
        layout, stride = self.batch.layout, self.batch.cells.shape[1]
        movers, which = np.unique(np.concatenate([objects for objects, _, _ in self.moves]), return_inverse=True)
        axes = np.concatenate([np.full(len(objects), axis) for objects, axis, _ in self.moves])
        values = np.concatenate([values for _, _, values in self.moves])
        frame, cell = np.divmod(movers // MOST_KINDS, stride)
        position = np.stack([cell % layout.width, cell // layout.width])
        position[axes, which] = values
        if self._applies[frame[which[position[axes, which] != values]]].any():
            raise NotArrays  # The evaluator will say which effects conflict.
        arrivals = movers + (layout.cell(*position) - cell) * MOST_KINDS
        self.made.append(arrivals[~np.isin(movers, np.concatenate(self.gone), kind="sort")] if self.gone else arrivals)
        self.gone.append(movers)


Writer = Callable[[Rows, _Changes], None]


class Step:
    def __init__(self, action: ActionType, theory: Theory, formulas: Formulas) -> None:
        """The theory has no `with`."""
        self._formulas = formulas
        self._requires = formulas.condition(action.requires)
        rules = theory.rules_about[action.name]
        self._stages = [[self._rule(r) for r in rules if r.stage == stage] for stage in theory.stages_of(action.name)]

    def taken(self, batch: Batch) -> tuple[Ints, Cells]:
        """The frames in which the action applies and writes something, and what follows in them."""
        applies, written = self._requires(batch.rows()), np.zeros(len(batch.cells), bool)
        for rules in self._stages:
            changes = _Changes(batch, applies, written)
            for write in rules:
                write(batch.rows().where(applies), changes)
            batch = changes.applied()
        return (frames := np.flatnonzero(applies & written)), batch.cells[frames]

    def _rule(self, rule: Rule) -> Writer:
        rule = self._formulas.prepared(rule)
        writers = [
            self._wherever(variables, condition, [self._effect(effect)])
            for variables, condition, effect in unnested(rule.possible[0].effects)
        ]
        return self._wherever(rule.variables, rule.context, writers)

    def _wherever(self, variables: tuple[Variable, ...], condition: Expr, writers: list[Writer]) -> Writer:
        """No effect here does more by happening twice."""
        joins = joins_for_some(variables, nnf(simplify(condition)), self._formulas)

        def run(rows: Rows, changes: _Changes) -> None:
            for found in (bindings(rows) for bindings in joins):
                for write in writers if len(found) else ():
                    write(found, changes)

        return run

    def _effect(self, effect: Effect) -> Writer:
        layout = self._formulas.layout
        match effect:
            case Assign(op, target, value, field=Attr(Var(name), "position")):
                axes = [target.index] if isinstance(target, Index) else [0, 1]
                untouched = set() if op == ":=" else written_zeros(value)
                place = self._formulas.term(value if op == ":=" else operation(op[0], target, value))
                return partial(_move, name, [None if {axis, None} & untouched else axis for axis in axes], place)
            case Delete(Var(name)):
                return lambda rows, changes: changes.gone.append(changes.objects(rows, name))
            case Create(cls, (Given("position", value),), effects=()):
                return partial(_create, layout.bits[Feature("objects", cls)], self._formulas.term(value))
            case SetFact(Atom(name, ()), holds):
                return partial(_flag, layout.bits[Feature("relation", name)], holds)
        raise NotArrays


def _move(name: str, axes: list[int | None], place: Term, rows: Rows, changes: _Changes) -> None:
    objects, values = changes.objects(rows, name), changes.value(place, rows)
    changes.moves += [(objects, axis, value) for axis, value in zip(axes, values) if axis is not None]


def _create(bit: int, place: Term, rows: Rows, changes: _Changes) -> None:
    changes.made.append(changes.numbered(rows, rows.batch.layout.cell(*changes.value(place, rows)), bit))


def _flag(bit: int, holds: bool, rows: Rows, changes: _Changes) -> None:
    (changes.made if holds else changes.gone).append(changes.numbered(rows, rows.batch.layout.beyond, bit))
