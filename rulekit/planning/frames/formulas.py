"""Terms and conditions on columns. They mean what `runtime.compiler` says, which also replays every plan."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce
from operator import and_, or_
from typing import Any

import numpy as np

from rulekit.logic import formulas as f
from rulekit.logic.dependencies import Feature, recursive_definitions
from rulekit.logic.formulas import Expr
from rulekit.logic.nodes import N, Node, rewrite, walk
from rulekit.logic.normalize import nnf
from rulekit.logic.operators import Algebra, Operator, operator_of
from rulekit.logic.rules import Theory
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand, free_variables, fresh, is_closed, rename_apart, substitute
from rulekit.logic.types import BOOL
from rulekit.planning.budget import Budget
from rulekit.planning.frames.batches import Join, Parts, Rows, Term, Test
from rulekit.planning.frames.joins import cells_tested, join, joins_for_some
from rulekit.planning.frames.layout import Layout, Mask, NotArrays, small
from rulekit.planning.frames.lines import line_term
from rulekit.planning.frames.recursion import FixedPoint

_ARRAYS = Algebra(lambda a, b: a / np.where(b == 0, 1, b), lambda a, b: a // np.where(b == 0, 1, b), np.where)
_GRID = "`grid"


class Formulas:
    def __init__(self, theory: Theory, layout: Layout, budget: Budget) -> None:
        self.layout, self._budget = layout, budget
        self._theory = replace(theory, definitions=tuple(rewrite(d, self._lines_named) for d in theory.definitions))
        self._recursive = recursive_definitions(self._theory)
        self._fixed_points: dict[str, FixedPoint] = {}
        self._closed: dict[Expr, Test] = {}

    def prepared(self, node: N, in_scope: Sequence[str] = ()) -> N:
        """With its definitions written out, and no variable that hides another."""
        expanded = expand(rewrite(node, self._lines_named), self._theory, self._recursive)
        return rewrite(rename_apart(expanded, set(in_scope)), self._grid_unbound)  # type: ignore[no-any-return]

    def _grid_unbound(self, node: Node) -> Node:
        """The grid object is always there. Without its `exists`, a join can test a timer before it binds anything."""
        match node:
            case f.Exists((variable,), body) if self.layout.is_grid(variable.classes):
                return substitute(body, {variable.name: f.Var(_GRID)})  # type: ignore[no-any-return]
        return node

    @classmethod
    def _lines_named(cls, node: Node) -> Node:
        """A `first` that is given to a definition is found once, not for each use of the parameter."""
        if isinstance(node, f.Call) and node.type == BOOL:
            for n, argument in enumerate(node.arguments):
                for line in (part for part in walk(argument) if isinstance(part, f.First)):
                    end = f.Variable(fresh("end", free_variables(node)), line.variables[0].type, f.Options((argument,)))
                    arguments = (*node.arguments[:n], f.Var(end.name), *node.arguments[n + 1 :])
                    return f.Exists((end,), cls._lines_named(replace(node, arguments=arguments)))  # type: ignore[arg-type]
        return node

    def condition(self, expr: Expr, in_scope: Sequence[str] = ()) -> Test:
        return self.test(nnf(simplify(self.prepared(expr, in_scope))))

    def term(self, expr: Expr) -> Term:
        match expr:
            case f.Const(int() | tuple() as value):
                parts = tuple(map(small, value if isinstance(value, tuple) else (value,)))
                return lambda rows: (parts, True)
            case f.Var(name):
                return lambda rows: (rows.value(name), True)
            case f.Attr(f.Var(name), "position"):
                return lambda rows: (rows.value(name)[:2], True)
            case f.Attr(f.Var(), "size"):
                return self.term(f.Const((self.layout.width, self.layout.height)))
            case f.Attr(f.Var(), name) if name in self.layout.counters:
                columns = self.layout.counters[name]
                return lambda rows: (tuple([rows.batch.memory[rows.frame, n] for n in columns]), True)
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
            case f.First(_, start, step, body):
                return line_term(expr, self.term(start), self.term(step), self.test(nnf(body)), self._budget)
            case f.Compare() | f.In() | f.Not() | f.And() | f.Or() | f.Exists() | f.Forall() | f.Atom() | f.Call():
                test = self.test(nnf(expr))
                return lambda rows: ((test(rows),), True)
        raise NotArrays

    def amount(self, expr: Expr) -> Term:
        """A reward or a probability. Only those may be rounded."""
        match expr:
            case f.Const(Fraction() as value):
                parts = (float(value),)
                return lambda rows: (parts, True)
            case f.Add() | f.Sub() | f.Neg() | f.Operation(op="*" | "/"):
                return partial(_operation, operator_of(expr), [*map(self.amount, expr.operands)])
        return self.term(expr)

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
            case f.Exists((variable,), body) if self.layout.is_grid(variable.classes):
                return self.test(body)
            case f.Exists((variable,), body) if variable.classes and (cells := cells_tested(variable, body)):
                kinds = self.layout.kinds(variable.classes)
                return partial(_connected, True, [partial(_holds, kinds, self.term(cell)) for cell in cells])
            case f.Exists(variables, body):
                joins = joins_for_some(variables, body, self)
                test = partial(_connected, True, [partial(_exists, bindings) for bindings in joins])
                return (
                    partial(_of_each_frame, self._closed.setdefault(condition, test))
                    if is_closed(condition, {_GRID})
                    else test
                )
            case f.Forall(variables, body):
                return self.test(f.Not(f.Exists(variables, nnf(body, holds=False))))
            case f.Atom(name, ()):
                bit = 1 << self.layout.bits[Feature("relation", name)]
                return lambda rows: rows.held(self.layout.beyond) & bit != 0
            case f.Call(name, arguments):
                return partial(self._call, name, self._fixed_point(name), [*map(self.term, arguments)])
            case f.Const() | f.Var() | f.Attr():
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


def _of_each_frame(test: Test, rows: Rows) -> Mask:
    """A test without free variables is worked out once for a batch."""
    if test not in rows.batch.answers:
        rows.batch.answers[test] = test(rows.batch.rows())
    return rows.batch.answers[test][rows.frame]  # type: ignore[no-any-return]


def _exists(bindings: Join, rows: Rows) -> Mask:
    holds = np.zeros(len(rows), bool)
    holds[rows.traced(bindings)[1]] = True
    return holds


def _holds(kinds: int, cell: Term, rows: Rows) -> Mask:
    position, defined = cell(rows)
    return (rows.held(rows.batch.layout.cell(*position)) & kinds != 0) & defined  # type: ignore[no-any-return]


def _aggregate(op: str, bindings: Join, term: Term, rows: Rows) -> tuple[Parts, Any]:
    totals, defined = np.zeros(len(rows), np.intp), np.full(len(rows), op == "sum")
    found, origins = rows.traced(bindings)
    if len(found):
        values, each_defined = term(found)
        if len(values) > 1:
            raise NotArrays
        if op != "sum":
            totals[origins], defined[origins] = values[0], True
        {"sum": np.add, "min": np.minimum, "max": np.maximum}[op].at(totals, origins, values[0])
        defined[origins[~found.column(each_defined)]] = False
    return (totals,), defined
