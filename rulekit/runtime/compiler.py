"""Formulas turned into closures, once. This is where terms and conditions get their meaning."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import add, neg, sub
from typing import Any

from rulekit.errors import RulekitError
from rulekit.logic.dependencies import recursive_definitions
from rulekit.logic.formulas import (
    Add,
    And,
    Atom,
    Attr,
    Call,
    Compare,
    Const,
    Count,
    Exists,
    Expr,
    Forall,
    In,
    Index,
    Named,
    Neg,
    Not,
    Or,
    Sub,
    Sum,
    Var,
    Variable,
    Vector,
    any_of,
    conjuncts,
)
from rulekit.logic.rules import Definition, Theory
from rulekit.logic.simplify import COMPARISONS, nnf, simplify
from rulekit.logic.substitution import expand, rename_apart
from rulekit.runtime.joins import Code, Env, join
from rulekit.runtime.state import NO_FACTS, Object, State, Table

Solver = Callable[[State, Env], list[Env]]
"""Gives each way to extend a binding. It may write to the binding that it is handed."""

_FOUND = ""
"""The key under which a search keeps its results in the environment; no variable has this name."""


class Compiler:
    def __init__(self, theory: Theory) -> None:
        self.schema = theory.schema
        self._theory = theory
        self._recursive = recursive_definitions(theory)
        self._fixed_points: dict[str, _FixedPoint] = {}

    def expression(self, expr: Expr, in_scope: Iterable[str]) -> Code:
        """Code for a checked expression. It leaves the variables `in_scope` as they are."""
        return self.code(self._prepared(expr, in_scope))

    def solver(self, variables: Sequence[Variable], condition: Expr, in_scope: Iterable[str]) -> Solver:
        """Code that lists the bindings of the variables under which a checked condition holds."""
        return self._solver(variables, self._prepared(condition, [*in_scope, *(v.name for v in variables)]))

    def _prepared(self, expr: Expr, in_scope: Iterable[str]) -> Expr:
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

    def code(self, expr: Expr) -> Code:
        """Code for a prepared expression."""
        match expr:
            case Const(value):
                return lambda state, env: value
            case Var(name):
                return lambda state, env: env[name]
            case Named(name):
                return lambda state, env: _named(name, state)
            case Attr(Var(owner), name):
                return lambda state, env: env[owner].attributes[name]
            case Attr(term, name):
                inner = self.code(term)
                return lambda state, env: inner(state, env).attributes[name]
            case Vector(items):
                parts = [self.code(item) for item in items]
                return lambda state, env: tuple([part(state, env) for part in parts])
            case Index(term, index):
                inner = self.code(term)
                return lambda state, env: inner(state, env)[index]
            case Neg(term):
                return partial(_negative, self.code(term))
            case Add(left, right) | Sub(left, right):
                return _arithmetic(add if isinstance(expr, Add) else sub, self.code(left), self.code(right))
            case Count(variables, body):
                solve = self._solver(variables, body)
                return lambda state, env: len(solve(state, env))
            case Sum(variables, term, body):
                solve, inner = self._solver(variables, body), self.code(term)
                return lambda state, env: sum([inner(state, binding) for binding in solve(state, env)])
            case Compare(op, left, right):
                compare, first, second = COMPARISONS[op], self.code(left), self.code(right)
                return lambda state, env: compare(first(state, env), second(state, env))
            case In(term, options) if all(isinstance(option, Const) for option in options):
                inner, members = self.code(term), {option.value for option in options}  # type: ignore[union-attr]
                return lambda state, env: inner(state, env) in members
            case In(term, options):
                return self.code(any_of(Compare("=", term, option) for option in options))
            case Not(body):
                inner = self.code(body)
                return lambda state, env: not inner(state, env)
            case And(tests):
                return self.all_true([self.code(test) for test in tests])
            case Or(tests):
                return _any_true([self.code(test) for test in tests])
            case Exists(variables, body):
                return self._exists(variables, nnf(body))
            case Forall(variables, body):
                inner = self._exists(variables, nnf(body, holds=False))
                return lambda state, env: not inner(state, env)
            case Atom(_, arguments) | Call(_, arguments):
                table, parts = self.table(expr), [self.code(argument) for argument in arguments]
                return lambda state, env: tuple([part(state, env).id for part in parts]) in table(state).rows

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
        if len(tests) == 1:
            return tests[0]

        def run(state: State, env: Env) -> bool:
            for test in tests:  # noqa: SIM110 (a generator would cost more than the tests)
                if not test(state, env):
                    return False
            return True

        return run

    def table(self, application: Atom | Call) -> Callable[[State], Table]:
        """Where the rows of a relation, or of a recursive definition, are found."""
        if isinstance(application, Atom):
            relation = application.relation
            return lambda state: state.tables.get(relation, NO_FACTS)
        name = application.definition
        if name not in self._fixed_points:
            group = self._recursive[name]
            fixed_point = _FixedPoint()
            self._fixed_points.update({definition.name: fixed_point for definition in group})
            fixed_point.solvers = {member: self.solver(member.parameters, member.body, ()) for member in group}
        return partial(self._fixed_points[name].table, name)


class _FixedPoint:
    """The least tables that a group of recursive definitions allows, for the state last asked about."""

    def __init__(self) -> None:
        self.solvers: dict[Definition, Solver] = {}
        self._state: State | None = None
        self._tables: dict[str, Table] = {}

    def table(self, name: str, state: State) -> Table:
        if state is not self._state:
            self._state, self._tables = state, {}
            try:
                while (grown := self._grown(state)) != self._tables:
                    self._tables = grown
            except BaseException:
                self._state = None
                raise
        return self._tables.get(name, NO_FACTS)

    def _grown(self, state: State) -> dict[str, Table]:
        return {
            definition.name: Table(tuple(env[p.name].id for p in definition.parameters) for env in solve(state, {}))
            for definition, solve in self.solvers.items()
        }


def _always(state: State, env: Env) -> bool:
    return True


def _any_true(tests: Sequence[Code]) -> Code:
    def run(state: State, env: Env) -> bool:
        for test in tests:  # noqa: SIM110
            if test(state, env):
                return True
        return False

    return run


def _named(name: str, state: State) -> Object:
    if thing := state.find(name):
        return thing
    raise RulekitError(f"the model names the object `{name}`, and the state has none with that id")


def _negative(term: Code, state: State, env: Env) -> Any:
    value = term(state, env)
    return tuple(map(neg, value)) if type(value) is tuple else -value


def _arithmetic(op: Callable[[Any, Any], Any], left: Code, right: Code) -> Code:
    def run(state: State, env: Env) -> Any:
        first, second = left(state, env), right(state, env)
        return tuple(map(op, first, second)) if type(first) is tuple else op(first, second)

    return run
