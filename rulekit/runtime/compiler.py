"""Formulas turned into closures, once. This is where terms and conditions get their meaning."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

from rulekit.errors import RulekitError
from rulekit.logic.dependencies import recursive_definitions
from rulekit.logic.formulas import (
    Add,
    And,
    Apply,
    Atom,
    Attr,
    Call,
    Compare,
    Const,
    Count,
    Exists,
    Expr,
    Extreme,
    First,
    Forall,
    In,
    Index,
    Named,
    Neg,
    Not,
    Operation,
    Or,
    Sub,
    Sum,
    Var,
    Variable,
    Vector,
    any_of,
    conjuncts,
)
from rulekit.logic.nodes import N
from rulekit.logic.normalize import nnf
from rulekit.logic.operators import OPERATORS, Operator, operator_of
from rulekit.logic.partial import is_total, may_be_none, may_be_undefined
from rulekit.logic.printer import show, show_type
from rulekit.logic.rules import Theory
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand, free_variables, is_closed, rename_apart
from rulekit.logic.types import Objects
from rulekit.runtime.joins import Code, Env, Undefined, join, or_false
from rulekit.runtime.lines import first_code
from rulekit.runtime.recursion import FixedPoint
from rulekit.runtime.state import NO_FACTS, NO_OBJECTS, NO_VALUES, Object, State

Solver = Callable[[State, Env], list[Env]]
"""Gives each way to extend a binding. It may write to the binding that it is handed."""
Watch = Callable[[int], None]
"""Called throughout every join with the number of bindings found so far. It may raise, to end one that is too long."""

_FOUND = ""
"""The key under which a search keeps its results in the environment; no variable has this name."""


class Compiler:
    def __init__(self, theory: Theory, watch: Watch | None = None) -> None:
        self._watch = watch
        self.schema = theory.schema
        self._theory = theory
        self._recursive = recursive_definitions(theory)
        self._fixed_points: dict[str, FixedPoint] = {}

    def expression(self, expr: Expr, in_scope: Iterable[str]) -> Code:
        """Code for a checked term, which may raise `Undefined`. It leaves the variables `in_scope` as they are."""
        return self.code(self._prepared(expr, in_scope))

    def condition(self, expr: Expr, in_scope: Iterable[str]) -> Code:
        return self.test(self._prepared(expr, in_scope))

    def definite(self, expr: Expr, in_scope: Iterable[str]) -> Code:
        """As `expression`, for a place where `none` is as bad as undefined."""
        return self.present(self._prepared(expr, in_scope))

    def solver(self, variables: Sequence[Variable], condition: Expr, in_scope: Iterable[str]) -> Solver:
        """Code that lists the bindings of the variables under which a checked condition holds."""
        taken = {*in_scope, *(v.name for v in variables), *free_variables(Exists(tuple(variables), condition))}
        variables = [self._prepared(v, taken) if v.among else v for v in variables]
        return self._solver(variables, self._prepared(condition, taken))

    def _prepared(self, expr: N, in_scope: Iterable[str]) -> N:
        """With definitions written out, a join sees the tests inside them; and no variable hides another."""
        return rename_apart(simplify(expand(expr, self._theory, self._recursive)), set(in_scope))  # type: ignore[no-any-return]

    def _solver(self, variables: Sequence[Variable], condition: Expr) -> Solver:
        def collect(state: State, env: Env) -> bool:
            binding = env.copy()
            binding.pop(_FOUND).append(binding)
            return False

        search = join(variables, conjuncts(nnf(condition)), collect, self)

        def solve(state: State, env: Env) -> list[Env]:
            found: list[Env] = []
            search(state, {**env, _FOUND: found})
            return found

        return solve

    def test(self, condition: Expr) -> Code:
        """Code for a prepared condition."""
        return or_false(self.code(condition)) if may_be_undefined(condition) else self.code(condition)

    def present(self, term: Expr) -> Code:
        """Code for a prepared term that is of no use if it is `none`."""
        return partial(_present, self.code(term)) if may_be_none(term) else self.code(term)

    def code(self, expr: Expr) -> Code:
        """Code for a prepared expression."""
        match expr:
            case Const(value):
                return lambda state, env: value
            case Var(name):
                return lambda state, env: env[name]
            case Named(name):
                return partial(_named, name, expr.optional)
            case Attr(Var(owner), name):
                return self._reading(expr, lambda state, env: env[owner].attributes[name])
            case Attr(term, name):
                inner = self.present(term)
                return self._reading(expr, lambda state, env: inner(state, env).attributes[name])
            case Apply(name, arguments):
                row = self._row(arguments)
                return self._reading(expr, lambda s, env: s.functions.get(name, NO_VALUES).by_row.get(row(s, env)))
            case Vector(items):
                parts = [self.code(item) for item in items]
                return lambda state, env: tuple([part(state, env) for part in parts])
            case Index(term, index):
                inner = self.code(term)
                return lambda state, env: inner(state, env)[index]
            case Add(left, right) | Sub(left, right):
                return _componentwise(operator_of(expr).function, self.code(left), self.code(right))
            case Neg() | Operation():
                return partial(_operation, operator_of(expr), [self.code(operand) for operand in expr.operands])
            case Count(variables, body):
                solve = self._solver(variables, body)
                return lambda state, env: len(solve(state, env))
            case Sum(variables, term, body):
                solve, inner = self._solver(variables, body), self.code(term)
                return lambda state, env: sum([inner(state, binding) for binding in solve(state, env)])
            case Extreme(op, variables, term, body):
                return partial(_extreme, OPERATORS[op, 2], self._solver(variables, body), self.code(term))
            case First():
                return first_code(expr, self)
            case Compare(op, term, Const(None)) | Compare(op, Const(None), term):
                inner = self.code(term)
                given = or_false(lambda state, env: inner(state, env) is not None)
                return given if op == "!=" else lambda state, env: not given(state, env)
            case Compare(_, left, right):
                compare, first, second = operator_of(expr).function, self.code(left), self.code(right)
                return _as_test(expr, lambda state, env: compare(first(state, env), second(state, env)))
            case In(term, options) if is_total(expr) and all(isinstance(option, Const) for option in options):
                inner, members = self.code(term), {option.value for option in options}  # type: ignore[union-attr]
                return lambda state, env: inner(state, env) in members
            case In(term, options):
                return self.code(any_of(Compare("=", term, option) for option in options))
            case Not(body):
                inner = self.test(body)
                return lambda state, env: not inner(state, env)
            case And(tests):
                return self.all_true([self.test(test) for test in tests])
            case Or(tests):
                return _any_true([self.test(test) for test in tests])
            case Exists(variables, body):
                return _once_if_closed(expr, self._exists(variables, nnf(body)))
            case Forall(variables, body):
                inner = _once_if_closed(expr, self._exists(variables, nnf(body, holds=False)))
                return lambda state, env: not inner(state, env)
            case Atom(name, arguments):
                row = self._row(arguments)
                return _as_test(expr, lambda state, env: row(state, env) in state.tables.get(name, NO_FACTS).rows)
            case Call(name, arguments):
                holds, parts = self._fixed_point(name).holds, [self.present(argument) for argument in arguments]
                return _as_test(expr, lambda state, env: holds(state, (name, *[part(state, env) for part in parts])))
        raise TypeError(f"{expr} is no expression")

    def _row(self, arguments: Sequence[Expr]) -> Code:
        parts = [self.present(argument) for argument in arguments]
        return lambda state, env: tuple([part(state, env).id for part in parts])

    def _reading(self, term: Attr | Apply, stored: Code) -> Code:
        """From what a state stores, which for a reference is an id, to the value of the term."""
        if isinstance(term.type, Objects):
            return partial(_followed, term, self.schema.with_subclasses(term.type.classes), stored)
        return partial(_present, stored) if term.optional and not may_be_none(term) else stored

    def _exists(self, variables: tuple[Variable, ...], body: Expr) -> Code:
        """Each alternative of the body is one join, which takes in the `exists` that are among its tests."""
        if isinstance(body, Or):
            return _any_true([self._exists(variables, part) for part in body.parts])
        tests, waiting = [], [*conjuncts(body)]
        for test in waiting:
            if isinstance(test, Exists) and len(variables) < 8 and not isinstance(test.body, Or):
                variables += test.variables
                waiting += conjuncts(test.body)
            else:
                tests.append(test)
        return join(variables, tests, _always, self)

    def all_true(self, tests: Sequence[Code]) -> Code:
        tests = [test for test in tests if test is not _always] or [_always]
        if watch := self._watch:
            tests.insert(0, lambda state, env: watch(len(env.get(_FOUND, ()))) is None)
        if len(tests) == 1:
            return tests[0]

        def run(state: State, env: Env) -> bool:
            for test in tests:  # noqa: SIM110 (a generator would cost more than the tests)
                if not test(state, env):
                    return False
            return True

        return run

    def _fixed_point(self, name: str) -> FixedPoint:
        if name not in self._fixed_points:
            group, fixed_point = self._recursive[name], FixedPoint()
            self._fixed_points.update({definition.name: fixed_point for definition in group})
            for definition in group:
                names = [parameter.name for parameter in definition.parameters]
                fixed_point.define(definition.name, names, self.condition(definition.body, names))
        return self._fixed_points[name]


def _always(state: State, env: Env) -> bool:
    return True


def _once_if_closed(query: Expr, code: Code) -> Code:
    """What asks about the whole state is not worked out anew for each object."""
    if not is_closed(query):
        return code
    latest: tuple[State | None, Any] = None, None

    def run(state: State, env: Env) -> Any:
        nonlocal latest
        if (known := latest)[0] is not state:
            known = latest = state, code(state, env)
        return known[1]

    return run


def _any_true(tests: Sequence[Code]) -> Code:
    def run(state: State, env: Env) -> bool:
        for test in tests:  # noqa: SIM110
            if test(state, env):
                return True
        return False

    return run


def _as_test(test: Expr, code: Code) -> Code:
    return code if is_total(test) else or_false(code)


def _present(term: Code, state: State, env: Env) -> Any:
    if (value := term(state, env)) is None:
        raise Undefined
    return value


def _named(name: str, deletable: bool, state: State, env: Env) -> Object:
    if thing := state.find(name):
        return thing
    if deletable:
        raise Undefined
    raise RulekitError(f"the model names the object `{name}`, and the state has none with that id")


def _followed(term: Attr | Apply, classes: tuple[str, ...], stored: Code, state: State, env: Env) -> Object | None:
    if (id := stored(state, env)) is None:
        return None
    for cls in classes:
        if thing := state.groups.get(cls, NO_OBJECTS).by_id.get(id):
            return thing
    raise RulekitError(f"`{show(term)}` is {id!r}, and the state has no such {show_type(Objects(classes))}", term.span)


def _componentwise(op: Callable[[Any, Any], Any], left: Code, right: Code) -> Code:
    """A faster `_operation` for two numbers or two vectors."""

    def run(state: State, env: Env) -> Any:
        first, second = left(state, env), right(state, env)
        return tuple(map(op, first, second)) if type(first) is tuple else op(first, second)

    return run


def _operation(operator: Operator, operands: Sequence[Code], state: State, env: Env) -> Any:
    try:
        return operator(*[operand(state, env) for operand in operands])
    except ZeroDivisionError:
        raise Undefined from None


def _extreme(operator: Operator, solve: Solver, term: Code, state: State, env: Env) -> Any:
    if values := [term(state, binding) for binding in solve(state, env)]:
        return reduce(operator.function, values)
    raise Undefined
