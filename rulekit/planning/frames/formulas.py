"""Terms and conditions on columns. They mean what `runtime.compiler` says, which also replays every plan."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import inf
from operator import and_, or_
from typing import Any

import numpy as np

from rulekit import limits
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import Feature, recursive_definitions
from rulekit.logic.formulas import Expr
from rulekit.logic.nodes import N, walk
from rulekit.logic.normalize import nnf
from rulekit.logic.operators import Algebra, Operator, operator_of
from rulekit.logic.rules import Theory
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand, free_variables, rename_apart
from rulekit.planning.budget import Budget
from rulekit.planning.frames.batches import Join, Layout, Mask, NotArrays, Parts, Rows, Term, Test
from rulekit.planning.frames.joins import join, joins_for_some
from rulekit.planning.frames.recursion import FixedPoint

_ORIGIN = ""
"""The column that tells which row a join started from; no variable has this name."""
_ARRAYS = Algebra(np.divide, lambda a, b: a // np.where(b == 0, 1, b), np.where)


class Formulas:
    def __init__(self, theory: Theory, layout: Layout, budget: Budget) -> None:
        self.layout, self._theory, self._budget = layout, theory, budget
        self._recursive = recursive_definitions(theory)
        self._fixed_points: dict[str, FixedPoint] = {}

    def prepared(self, node: N, in_scope: Sequence[str] = ()) -> N:
        """With its definitions written out, and no variable that hides another."""
        return rename_apart(expand(node, self._theory, self._recursive), set(in_scope))  # type: ignore[no-any-return]

    def condition(self, expr: Expr, in_scope: Sequence[str] = ()) -> Test:
        return self.test(nnf(simplify(self.prepared(expr, in_scope))))

    def term(self, expr: Expr) -> Term:
        match expr:
            case f.Const(int() | tuple() as value):
                parts = value if isinstance(value, tuple) else (value,)
                return lambda rows: (parts, True)
            case f.Var(name):
                return lambda rows: (rows.columns[name], True)
            case f.Attr(f.Var(name), "position"):
                return lambda rows: (rows.columns[name][:2], True)
            case f.Attr(f.Var(), "size"):
                return self.term(f.Const((self.layout.width, self.layout.height)))
            case f.Vector(items):
                return partial(_applied, lambda *values: sum(values, ()), [*map(self.term, items)])
            case f.Index(vector, index):
                return partial(_applied, lambda parts: (parts[index],), [self.term(vector)])
            case f.Add() | f.Sub() | f.Neg() | f.Operation() if expr.op != "/":
                return partial(_operation, operator_of(expr), [*map(self.term, expr.operands)])
            case f.Count(variables, body):
                return self.term(f.Sum(variables, f.Const(1), body))
            case f.Sum(variables, term, body) | f.Extreme(_, variables, term, body):
                bindings = join(variables, f.conjuncts(nnf(body)), self)
                return partial(_aggregate, getattr(expr, "op", "sum"), bindings, self.term(term))
            case f.First((cell,), start, step, body):
                terms = self.term(start), self.term(step)
                return partial(self._first, cell.name, *terms, self.test(nnf(body)), self._reach(expr))
            case f.Compare() | f.In() | f.Not() | f.And() | f.Or() | f.Exists() | f.Forall() | f.Atom() | f.Call():
                test = self.test(nnf(expr))
                return lambda rows: ((test(rows),), True)
        raise NotArrays

    def test(self, condition: Expr) -> Test:
        """For a prepared condition in negation normal form."""
        match condition:
            case f.Compare(op, term, f.Const(None)) | f.Compare(op, f.Const(None), term):
                value = self.term(term)
                return lambda rows: rows.column(value(rows)[1] == (op == "!="))
            case f.Compare(_, left, right):
                return partial(_comparison, operator_of(condition), self.term(left), self.term(right))
            case f.In(term, options):
                return self.test(f.any_of(f.Compare("=", term, option) for option in options))
            case f.Not(body):
                inner = self.test(body)
                return lambda rows: ~inner(rows)
            case f.And(parts) | f.Or(parts):
                return partial(_connected, isinstance(condition, f.Or), [*map(self.test, parts)])
            case f.Exists(variables, body):
                joins = joins_for_some(variables, body, self)
                return partial(_connected, True, [partial(_exists, bindings) for bindings in joins])
            case f.Forall(variables, body):
                return self.test(f.Not(f.Exists(variables, nnf(body, holds=False))))
            case f.Atom(name, ()):
                bit = 1 << self.layout.bits[Feature("relation", name)]
                return lambda rows: rows.held(self.layout.beyond) & bit != 0
            case f.Call(name, arguments):
                return partial(self._call, name, self._fixed_point(name), [*map(self.term, arguments)])
            case f.Const() | f.Var():
                value = self.term(condition)
                return lambda rows: rows.column(value(rows)[0][0] != 0)
        raise NotArrays

    def _call(self, name: str, fixed_point: FixedPoint, arguments: list[Term], rows: Rows) -> Mask:
        parts, defined = _applied(lambda *values: sum(values, ()), arguments, rows)
        holds = rows.column(defined).copy()
        asked = np.flatnonzero(holds)
        holds[asked] = fixed_point.holds(name, rows.batch, rows.frame[asked], [rows.column(p)[asked] for p in parts])
        return holds  # type: ignore[no-any-return]

    def _fixed_point(self, name: str) -> FixedPoint:
        if name not in self._fixed_points:
            group, fixed_point = self._recursive[name], FixedPoint(self.layout, self._budget)
            self._fixed_points |= {definition.name: fixed_point for definition in group}
            for each in group:
                fixed_point.define(each, self.condition(each.body, [p.name for p in each.parameters]))
        return self._fixed_points[name]

    def _first(self, name: str, start: Term, step: Term, holds: Test, reach: int, rows: Rows) -> tuple[Parts, Mask]:
        (cell, has_start), (stride, has_step) = start(rows), step(rows)
        cell, stride = tuple(np.array(rows.column(part)) for part in cell), tuple(map(rows.column, stride))
        found, waiting = np.zeros(len(rows), bool), np.flatnonzero(rows.column(has_start & has_step))
        for _ in self._budget.timed(range(reach)):
            if not len(waiting):
                break
            found[waiting] = met = holds(rows.bound(name, cell).take(waiting))
            waiting = waiting[~met]
            for part, by in zip(cell, stride):
                part[waiting] += by[waiting]
        return cell, found

    def _reach(self, first: f.First) -> int:
        """How many cells a `first` must try. A comparison of sums stays as it is once the steps outweigh its terms."""

        def size(term: Expr) -> float:
            match term:
                case f.Const(int() | tuple() as value):
                    return int(np.abs(value).max())
                case f.Attr():
                    return max(self.layout.width, self.layout.height)  # type: ignore[no-any-return]
                case f.Var(name) if name == first.variables[0].name:
                    return size(first.start)
                case f.Add() | f.Sub() | f.Neg():
                    return sum(map(size, term.operands))
                case f.Index(vector):
                    return size(vector)
            return inf

        def farthest(test: object) -> float:
            match test:
                case f.Compare(_, f.Var(one), f.Var(other)) if first.variables[0].name not in (one, other):
                    return 0
                case f.Compare(_, left, right):
                    return size(left) + size(right)
                case f.In(term, options):
                    return size(term) + max(map(size, options))
                case f.Call() if first.variables[0].name in free_variables(test):
                    return inf
            return 0

        return int(min(max(map(farthest, walk(first.body))) + 2, limits.LINE_CELLS))


def _applied(function: Callable[..., Parts], operands: list[Term], rows: Rows) -> tuple[Parts, Any]:
    values = [operand(rows) for operand in operands]
    return function(*(parts for parts, _ in values)), reduce(and_, (defined for _, defined in values), True)


def _operation(operator: Operator, operands: list[Term], rows: Rows) -> tuple[Parts, Any]:
    values, masks = zip(*(operand(rows) for operand in operands))
    size, nonzero = max(map(len, values)), [part != 0 for part in values[-1] if operator.divides]
    parts = map(operator.meaning(_ARRAYS), *(value * (size // len(value)) for value in values))
    return tuple(parts), reduce(and_, [*masks, *nonzero])


def _comparison(operator: Operator, left: Term, right: Term, rows: Rows) -> Mask:
    (first, one), (second, other) = left(rows), right(rows)
    holds = reduce(or_ if operator.spelling == "!=" else and_, map(operator.function, first, second))
    return rows.column(holds & (one & other))  # type: ignore[no-any-return]


def _connected(decisive: bool, tests: list[Test], rows: Rows) -> Mask:
    """The `or` of the tests if a true one is decisive, and else their `and`. Each sees only the rows still open."""
    holds, waiting = np.full(len(rows), not decisive), np.arange(len(rows))
    for test in tests:
        if len(waiting):
            holds[waiting] = found = test(rows if len(waiting) == len(rows) else rows.take(waiting))
            waiting = waiting[found != decisive]
    return holds


def _exists(bindings: Join, rows: Rows) -> Mask:
    holds = np.zeros(len(rows), bool)
    if len(found := bindings(rows.bound(_ORIGIN, (np.arange(len(rows)),)))):
        holds[found.columns[_ORIGIN][0]] = True
    return holds


def _aggregate(op: str, bindings: Join, term: Term, rows: Rows) -> tuple[Parts, Any]:
    totals, defined = np.zeros(len(rows), np.intp), np.full(len(rows), op == "sum")
    if len(found := bindings(rows.bound(_ORIGIN, (np.arange(len(rows)),)))):
        (origins,), (values, each_defined) = found.columns[_ORIGIN], term(found)
        if len(values) > 1:
            raise NotArrays
        if op != "sum":
            totals[origins], defined[origins] = values[0], True
        {"sum": np.add, "min": np.minimum, "max": np.maximum}[op].at(totals, origins, values[0])
        defined[origins[~found.column(each_defined)]] = False
    return (totals,), defined
