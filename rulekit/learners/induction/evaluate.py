"""The value of a node of the real syntax tree in many states at once. A property test holds it to the evaluator."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.dataset import NONE_CODE, Column, Dataset, Index, Ints, Mask, Tuples, keys
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import recursive_definitions
from rulekit.logic.formulas import Expr, Variable, conjuncts, without_index
from rulekit.logic.numbers import exact
from rulekit.logic.operators import Algebra, Operator, operator_of
from rulekit.logic.partial import has_value, may_be_none
from rulekit.logic.substitution import free_variables
from rulekit.logic.types import BOOL, SYMBOL, Objects, Type, type_of_value

_DIGITS = 9
"""Results are rounded to so many decimals, so that floats agree where exact numbers do."""


class TooLarge(Exception):
    """A join has more rows than is worth trying."""


def _divide(a: Column, b: Column) -> Column:
    return a / np.where(b == 0, np.nan, b)


ARRAYS = Algebra(
    _divide,
    lambda a, b: np.floor(np.round(_divide(a, b), _DIGITS)),
    lambda test, a, b: np.where(test, a, b) + 0 * (a + b),  # No value, if either has none.
)


def applied(operator: Operator, *operands: Column) -> Column:
    if len({operand.ndim for operand in operands}) > 1:
        operands = tuple(operand if operand.ndim > 1 else operand[:, None] for operand in operands)
    return np.round(operator.meaning(ARRAYS)(*operands), _DIGITS)  # type: ignore[no-any-return]


def equal(one: Column, other: Column) -> Mask:
    same: Mask = one == other
    return reduce(np.logical_and, same.T) if same.ndim > 1 else same


def known(column: Column) -> Mask:
    return equal(column, column)


class Table:
    """Bindings of variables, each in one state of a dataset. `origin` has the row of the table that this came from."""

    def __init__(self, data: Dataset, states: Ints, variables: Mapping[str, Column] | None = None) -> None:
        self.data, self.states = data, states
        self.origin: Ints = np.arange(len(states))
        self._variables = dict(variables or {})
        self._parent: Table | None = None
        self._columns: dict[Expr, Column] = {}

    def __len__(self) -> int:
        return len(self.states)

    def select(self, rows: Ints, variables: Mapping[str, Column] | None = None) -> Table:
        """Some rows, in any order and number, with more variables."""
        table = Table(self.data, self.states[rows], variables)
        table.origin, table._parent = rows, self
        return table

    def bind(self, name: str, column: Column) -> None:
        self._variables[name] = column

    def variable(self, name: str) -> Column:
        if name not in self._variables and self._parent is not None:
            self._variables[name] = self._parent.variable(name)[self.origin]
        return self._variables[name]

    def remember(self, term: Expr, column: Column) -> None:
        """Take a column that the caller had a quicker way to."""
        self._columns[term] = column

    def forget(self) -> None:
        """Free the memory of the columns worked out so far."""
        self._columns.clear()

    def rows(self, term: Expr) -> Ints:
        """The dataset's rows of the objects that a term gives; -1 where it gives none."""
        return np.fmax(self.column(term), NONE_CODE).astype(np.int64)

    def column(self, term: Expr) -> Column:
        if isinstance(term, f.Var):
            return self.variable(term.name)
        if (column := self._columns.get(term)) is None:
            column = self._columns[term] = self._column(term)
        return column

    def _column(self, term: Expr) -> Column:
        data = self.data
        match term:
            case f.Const(value):
                one = data.encoded([value], SYMBOL if value is None else type_of_value(value))
                return np.broadcast_to(one, (len(self), *one.shape[1:]))
            case f.Named(name):
                rows = data.find(self.states, np.full(len(self), data.code(name)))
                return np.where(rows < 0, np.nan, rows)
            case f.Attr(owner, name):
                assert term.type
                return data.attribute(name, term.type)[self.rows(owner)]
            case f.Apply(name, arguments):
                rows_of = [self.rows(argument) for argument in arguments]
                values = data.tuples(name).values[data.position(name, self.states, rows_of)]
                values[reduce(np.logical_or, [rows < 0 for rows in rows_of], np.zeros(len(self), bool))] = np.nan
                return values
            case f.Vector(items):
                parts = np.column_stack([self.column(item) for item in items])
                return parts + 0 * parts.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
            case f.Index(vector, index):
                whole = self.column(vector)
                return whole[:, index] + 0 * whole.sum(axis=1)  # type: ignore[no-any-return]
            case f.Add() | f.Sub() | f.Neg() | f.Operation():
                return applied(operator_of(term), *map(self.column, term.operands))
            case f.Count(variables, body):
                return np.bincount(self.join(variables, body).origin, minlength=len(self)).astype(float)
            case f.Sum(variables, inner, body):
                joined = self.join(variables, body)
                return np.round(np.bincount(joined.origin, joined.column(inner), len(self)), _DIGITS).astype(float)
            case f.Extreme(op, variables, inner, body):
                joined, extremes = self.join(variables, body), np.full(len(self), np.inf if op == "min" else -np.inf)
                with np.errstate(invalid="ignore"):
                    (np.minimum if op == "min" else np.maximum).at(extremes, joined.origin, joined.column(inner))
                return np.where(np.isinf(extremes), np.nan, extremes)
            case f.First():
                return self._first(term)
            case f.Call(name, arguments) if term.type != BOOL:
                return self._called(name, arguments).column(data.vocabulary.definition_named[name].body)
        return self.mask(term).astype(float)

    def mask(self, condition: Expr) -> Mask:
        match condition:
            case f.Compare(op, term, f.NONE) | f.Compare(op, f.NONE, term):
                values = self.column(term)
                given = known(values) & (values != NONE_CODE) if may_be_none(term) else known(values)
                return given if op == "!=" else ~given
            case f.Compare(op, left, right):
                first, second = self.column(left), self.column(right)
                if op in ("=", "!="):
                    same = equal(first, second)
                    return same if op == "=" else ~same & known(first) & known(second)
                return operator_of(condition).function(first, second)  # type: ignore[no-any-return]
            case f.In(term, options):
                return self.mask(f.any_of(f.Compare("=", term, option) for option in options))
            case f.Not(body):
                return ~self.mask(body)
            case f.And(parts) | f.Or(parts):
                return reduce(np.logical_and if isinstance(condition, f.And) else np.logical_or, map(self.mask, parts))
            case f.Exists(variables, body):
                return self.join(variables, body).present(len(self))
            case f.Forall(variables, body):
                return ~self.join(variables, f.Not(body)).present(len(self))
            case f.Atom(name, arguments):
                return self.data.position(name, self.states, [self.rows(argument) for argument in arguments]) >= 0
            case f.Call(name, arguments) if _solved(name, self.data):
                return self.mask(f.Atom(name, arguments))
            case f.Call(name, arguments):
                holds = self._called(name, arguments).mask(self.data.vocabulary.definition_named[name].body)
                return reduce(np.logical_and, (self.mask(f.Compare("!=", a, f.NONE)) for a in arguments), holds)
        return self.column(condition) == 1  # type: ignore[no-any-return]

    def present(self, size: int) -> Mask:
        """Which rows of the table that this came from have a row here."""
        mask = np.zeros(size, bool)
        mask[self.origin] = True
        return mask

    def _called(self, name: str, arguments: Sequence[Expr]) -> Table:
        parameters = self.data.vocabulary.definition_named[name].parameters
        return Table(self.data, self.states, {p.name: self.column(a) for p, a in zip(parameters, arguments)})

    def _first(self, term: f.First) -> Column:
        cells, step = self.column(term.start), self.column(term.step)
        found, rows = np.full(cells.shape, np.nan), np.flatnonzero(known(cells + step))
        # Past the outermost object, there is none to find.
        seeks_objects = isinstance(term.body, f.Exists) and not any(v.among for v in term.body.variables)
        reach = self.data.extent + 2 if seeks_objects else constants.LINE_CELLS
        for distance in range(min(reach, constants.LINE_CELLS)):
            here = cells[rows] + distance * step[rows]
            holds = self.select(rows, {term.variables[0].name: here}).mask(term.body)
            found[rows[holds]] = here[holds]
            if not len(rows := rows[~holds]):
                break
        return found

    def join(self, variables: Sequence[Variable], condition: Expr) -> Table:
        """A row for each way to extend one of these so that the condition holds. They keep their order."""
        unbound, table, origin = {variable.name: variable for variable in variables}, self, np.arange(len(self))
        tests = {test: free_variables(test) for test in conjuncts(condition)}
        while True:
            if ready := [test for test, names in tests.items() if names.isdisjoint(unbound)]:
                table = table.select(rows := np.flatnonzero(table.mask(f.all_of(ready))))
                origin, tests = origin[rows], {test: names for test, names in tests.items() if test not in ready}
            if not unbound:
                break
            rows, bound, settled = table._bindings(unbound, [*tests])
            table, origin = table.select(rows, bound), origin[rows]
            unbound = {name: variable for name, variable in unbound.items() if name not in bound}
            tests = {test: names for test, names in tests.items() if test not in settled}
        return self.select(origin, {variable.name: table.variable(variable.name) for variable in variables})

    def _bindings(
        self, unbound: Mapping[str, Variable], tests: list[Expr]
    ) -> tuple[Ints, dict[str, Column], list[Expr]]:
        """Rows with bindings of some variables, and the tests that those are sure to pass."""

        def closed(term: Expr) -> bool:
            return free_variables(term).isdisjoint(unbound)

        atoms = [
            t for t in tests if isinstance(t, f.Atom) and all(isinstance(a, f.Var) or closed(a) for a in t.arguments)
        ]
        if atoms:
            return self._facts(max(atoms, key=lambda atom: sum(map(closed, atom.arguments))), unbound)
        equalities: list[Expr] = [
            test
            for test in tests
            if (isinstance(test, f.In) or (isinstance(test, f.Compare) and test.op == "=" and test.right != f.NONE))
            and all(map(closed, _sides(test)[1:]))
        ]
        keyed = {name: [test for test in equalities if _is_column_of(name, _sides(test)[0])][:1] for name in unbound}
        # Values come after a look-up, and before a scan, which they may turn into one.
        ready = [variable for variable in unbound.values() if free_variables(variable).isdisjoint(unbound)]
        variable = max(ready, key=lambda variable: (len(keyed[variable.name]), bool(variable.among)))
        if variable.among:
            rows, values = self._values(variable.among)
            return rows, {variable.name: values}, []
        return *self._objects(variable, *keyed[variable.name]), keyed[variable.name]

    def _values(self, among: f.Options | f.Range) -> tuple[Ints, Column]:
        if isinstance(among, f.Range):
            low, high = self.column(among.low), self.column(among.high)
            counts = np.fmax(high - low + 1, 0).astype(np.int64)
            _refuse_large(counts)
            rows = np.repeat(np.arange(len(self)), counts)
            return rows, low[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        columns = [self.column(item) for item in among.items]
        offered = [
            reduce(np.logical_and, (~equal(column, c) for c in columns[:n]), self.mask(has_value(item)))
            for n, (item, column) in enumerate(zip(among.items, columns))
        ]
        rows, picks = np.nonzero(np.column_stack(offered))
        return rows, np.stack(columns)[picks, rows]

    def _objects(self, variable: Variable, test: Expr | None = None) -> tuple[Ints, dict[str, Column]]:
        data, objects = self.data, self.data.objects(variable.classes)
        key, *options = _sides(test) if test else (f.Const(0), f.Const(0))

        def build() -> Index:
            everything = Table(data, data.state_of[objects], {variable.name: objects.astype(float)})
            return Index(everything.states, everything.column(key))

        index: Index = data.cached((variable.classes, key), build)
        pairs = []
        for option in map(self.column, options):
            starts, counts = index.ranges(self.states, option)
            pairs.append(_matches(index, starts, counts * known(option)))
        rows, places = pairs[0] if len(pairs) == 1 else _distinct_pairs(np.hstack(pairs), len(objects))
        return rows, {variable.name: objects[places].astype(float)}

    def _facts(self, atom: f.Atom, unbound: Mapping[str, Variable]) -> tuple[Ints, dict[str, Column], list[Expr]]:
        open_places = {n: a.name for n, a in enumerate(atom.arguments) if isinstance(a, f.Var) and a.name in unbound}
        given = {n: self.rows(argument) for n, argument in enumerate(atom.arguments) if n not in open_places}
        index = self.data.tuple_index(atom.relation, tuple(given))
        rows, facts = _matches(index, *index.ranges(self.states, *given.values()))
        arguments = self.data.tuples(atom.relation).arguments[facts]
        bound, fits = dict[str, Ints](), np.ones(len(rows), bool)
        for place, name in open_places.items():
            objects = arguments[:, place]
            fits &= self.data.is_of(unbound[name].classes)[objects] & (bound.setdefault(name, objects) == objects)
        return rows[fits], {name: objects[fits].astype(float) for name, objects in bound.items()}, [atom]


def _matches(index: Index, starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    _refuse_large(counts)
    return index.matches(starts, counts)


def _refuse_large(counts: Ints) -> None:
    if counts.sum() > max(constants.JOIN_ROWS, 2 * len(counts)):
        raise TooLarge


def _distinct_pairs(pairs: Ints, size: int) -> tuple[Ints, Ints]:
    return np.divmod(np.unique(pairs[0] * size + pairs[1]), size)


def _sides(test: Expr) -> tuple[Expr, ...]:
    assert isinstance(test, f.In | f.Compare)
    return (test.term, *test.options) if isinstance(test, f.In) else test.operands


def _is_column_of(name: str, term: Expr) -> bool:
    field = without_index(term)
    return isinstance(field, f.Attr) and field.owner == f.Var(name)


def _solved(name: str, data: Dataset) -> bool:
    """Whether a definition is recursive. If so, its tuples are now among the dataset's."""
    groups = data.cached("recursive", lambda: recursive_definitions(data.vocabulary))
    if name in groups and name not in data.derived:
        everywhere = Table(data, np.arange(len(data.states)))
        tables = {definition: everywhere.join(definition.parameters, f.TRUE) for definition in groups[name]}
        holds = {definition: np.zeros(len(table), bool) for definition, table in tables.items()}
        total = -1
        try:
            while total < (total := sum(int(mask.sum()) for mask in holds.values())):
                for definition, table in tables.items():
                    rows = np.column_stack([table.rows(f.Var(parameter.name)) for parameter in definition.parameters])
                    data.derived[definition.name] = Tuples(
                        table.states[holds[definition]], rows[holds[definition]], np.zeros(0)
                    )
                holds = {definition: table.mask(definition.body) for definition, table in tables.items()}
        except BaseException:
            for definition in tables:
                data.derived.pop(definition.name, None)
            raise
    return name in groups


def decoded(value: Any, type: Type, data: Dataset) -> f.Const:
    """The constant for one row of a column."""
    if isinstance(type, Objects) or np.isnan(value).any() or (type == SYMBOL and value == NONE_CODE):
        return f.NONE
    if type == SYMBOL:
        return f.Const(str([*data.codes][int(value) + 1]))
    if np.ndim(value):
        return f.Const(tuple(map(int, value)))
    return f.Const(bool(value) if type == BOOL else exact(round(float(value), _DIGITS)))


def distinct(column: Column) -> Iterator[tuple[Any, int]]:
    """The values of a column with their counts, the commonest first."""
    column = column[known(column)]
    _, first, counts = np.unique(keys(column), return_index=True, return_counts=True)
    order = np.lexsort((first, -counts))
    return zip(column[first[order]], counts[order].tolist())
