"""Conditions as joins over the facts that can be reached, and as signals. The evaluator decides what never changes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import eq, ne
from typing import Any

from rulekit.logic.dependencies import Feature, definition_groups, reads, recursive_definitions
from rulekit.logic.formulas import (
    And,
    Atom,
    Call,
    Compare,
    Const,
    Exists,
    Expr,
    Forall,
    Named,
    Not,
    Or,
    Var,
    Variable,
    conjuncts,
)
from rulekit.logic.nodes import Node, walk
from rulekit.logic.normalize import nnf
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand, free_variables, rename_apart
from rulekit.logic.unrolling import unrolled
from rulekit.planning.budget import Budget
from rulekit.planning.ground.circuit import FALSE, TRUE, Circuit, Signal
from rulekit.planning.ground.joins import MOST_ROWS, Filter, Join, Names, NotGround, Pattern, Relation, picker
from rulekit.planning.space import Space
from rulekit.runtime.state import Row

Wiring = Callable[[Row], Signal]
"""The signal of a condition, for a row of values of its variables."""

_NAMED = "`object "
"""A named object has a place in a row as a variable does, under its id with this before it."""


def names_of(arguments: Sequence[Expr]) -> Names:
    if not _are_plain(arguments):
        raise NotGround
    return tuple(term.name if isinstance(term, Var) else _NAMED + term.name for term in arguments)  # type: ignore[union-attr]


def _are_plain(arguments: Sequence[Expr]) -> bool:
    return all(isinstance(term, Var | Named) for term in arguments)


def constants(*nodes: Node) -> tuple[Names, Row]:
    """The places and the ids of the objects that are named."""
    ids = tuple(dict.fromkeys(part.name for node in nodes for part in walk(node) if isinstance(part, Named)))
    return tuple(_NAMED + id for id in ids), ids


def _connected(parts: Sequence[Filter], decisive: bool) -> Filter:
    """The `or` of the parts if a true one is decisive, and else their `and`."""
    names = tuple(dict.fromkeys(name for part in parts for name in part.names))
    tests = [(part.test, picker(part.names, names)) for part in parts]

    def connected(row: Row) -> bool:
        for test, pick in tests:
            if bool(test(pick(row))) is decisive:
                return decisive
        return not decisive

    return Filter(names, connected)


class Formulas:
    """The relations hold what has been reached so far. Ask for signals only once they are complete."""

    def __init__(self, space: Space, budget: Budget) -> None:
        self._space, self._budget, self._model = space, budget, space.model
        self._things = {thing.id: thing for thing in space.first.objects}
        self._recursive = recursive_definitions(self._model)
        self.relations = {r.name: Relation(space.first.table(r.name)) for r in self._model.schema.relations}
        self.circuit = Circuit(budget)
        self.facts = cache(lambda name: {row: self.circuit.node() for row in self.relations[name].rows})
        """The signal of each fact of a relation."""
        self._members = cache(lambda classes: Relation((id,) for c in classes for id in space.first.group(c).by_id))
        self._values: dict[Expr, Filter] = {}
        self._quantified: dict[Expr, tuple[Names, Wiring]] = {}
        self._calls: dict[tuple[str, Row], Signal] = {}
        self._unwired: list[tuple[str, Row]] = []

    def prepared(self, condition: Expr, in_scope: Sequence[str] = ()) -> Expr:
        return rename_apart(nnf(simplify(unrolled(expand(condition, self._model, self._recursive)))), set(in_scope))

    def is_fixed(self, expr: Expr) -> bool:
        if isinstance(atom := expr.body if isinstance(expr, Not) else expr, Atom) and _are_plain(atom.arguments):
            return Feature("relation", atom.relation) not in self._space.changing
        return not reads(expr, self._model) & self._space.changing

    def value(self, expr: Expr) -> Filter:
        """The variables of what never changes, and its value for a row of them."""
        match expr:
            case Const(value):
                return Filter((), lambda row: value)
            case Compare("=" | "!=" as op, Var() | Named(), Var() | Named()):
                compare = eq if op == "=" else ne
                return Filter(names_of(expr.operands), lambda pair: compare(*pair))
            case Atom(name, arguments) | Not(Atom(name, arguments)) if _are_plain(arguments):
                members, wanted = self.relations[name].members, isinstance(expr, Atom)
                return Filter(names_of(arguments), lambda row: (row in members) is wanted)
            case And(parts) | Or(parts):
                return _connected([*map(self.value, parts)], decisive=isinstance(expr, Or))
        if expr not in self._values:
            names, query = tuple(sorted(free_variables(expr))), self._space.evaluator.compile(expr)

            def evaluated(row: Row) -> Any:
                self._budget.check_time()
                return query(self._space.first, dict(zip(names, map(self._things.__getitem__, row))))

            self._values[expr] = Filter(names, cache(evaluated))
        return self._values[expr]

    def join(
        self, given: Names, variables: Sequence[Variable], condition: Expr, wanted: Names, *more: Pattern
    ) -> tuple[Join, list[Expr]]:
        """A join for the bindings under which a condition may hold, and the parts that are still open for those."""
        parts = conjuncts(condition)
        atoms = [part for part in parts if isinstance(part, Atom) and _are_plain(part.arguments)]
        fixed = [part for part in parts if self.is_fixed(part)]
        patterns = [*more, *(Pattern(self.relations[atom.relation], names_of(atom.arguments)) for atom in atoms)]
        filters = [self.value(part) for part in fixed if part not in atoms]
        join = Join(given, [*patterns, *self._types(variables)], filters, wanted, self._budget)
        return join, [part for part in parts if part not in fixed]

    def _types(self, variables: Sequence[Variable]) -> Iterator[Pattern]:
        for variable in variables:
            if not variable.classes:
                raise NotGround
            yield Pattern(self._members(self._model.schema.with_subclasses(variable.classes)), (variable.name,))

    def all_of(self, parts: Sequence[Expr], layout: Names) -> Wiring:
        wirings, all_of = [self.wiring(part, layout) for part in parts], self.circuit.all_of
        return wirings[0] if len(wirings) == 1 else lambda row: all_of([wiring(row) for wiring in wirings])

    def wiring(self, condition: Expr, layout: Names) -> Wiring:
        """For a prepared condition."""
        if self.is_fixed(condition):
            names, test = self.value(condition)
            pick = picker(names, layout)
            return lambda row: TRUE if test(pick(row)) else FALSE
        match condition:
            case Atom(name, arguments):
                signal, pick = self.facts(name).get, picker(names_of(arguments), layout)
                return lambda row: signal(pick(row), FALSE)
            case Call(name, arguments):
                pick = picker(names_of(arguments), layout)
                return lambda row: self._call(name, pick(row))
            case And(parts):
                return self.all_of(parts, layout)
            case Exists():
                names, exists = self._quantified.get(condition) or self._exists(condition)
                pick = picker(names, layout)
                return lambda row: exists(pick(row))
            case Not(Atom() | Call()) | Or() | Forall():
                opposite = self.wiring(nnf(condition, holds=False), layout)
                return lambda row: opposite(row) ^ 1
        raise NotGround

    def _exists(self, condition: Exists) -> tuple[Names, Wiring]:
        given = (*sorted(free_variables(condition)), *constants(condition)[0])
        layout = (*given, *(variable.name for variable in condition.variables))
        join, parts = self.join(given, condition.variables, condition.body, layout)
        body = self.all_of(parts, layout)

        def exists(row: Row) -> Signal:
            return self.circuit.any_of(self.signals(body, join.rows(row)))

        self._quantified[condition] = given, cache(exists)
        return self._quantified[condition]

    def signals(self, wiring: Wiring, rows: Sequence[Row]) -> Iterator[Signal]:
        for row in self._budget.timed(rows):
            if len(self.circuit.inputs) > MOST_ROWS:
                raise NotGround
            yield wiring(row)

    def _call(self, name: str, row: Row) -> Signal:
        if (name, row) not in self._calls:
            self._calls[name, row] = self.circuit.node()
            self._unwired.append((name, row))
        return self._calls[name, row]

    def wire_calls(self) -> None:
        """Give each call of a recursive definition its body, which may bring further calls."""
        strata = {d.name: n for n, group in enumerate(definition_groups(self._model)) for d in group}

        @cache
        def body_of(name: str) -> Wiring:
            definition = self._model.definition_named[name]
            parameters = tuple(parameter.name for parameter in definition.parameters)
            names, ids = constants(body := self.prepared(definition.body, parameters))
            wiring = self.wiring(body, (*names, *parameters))
            return lambda row: wiring(ids + row)

        while self._unwired:
            name, row = call = self._unwired.pop()
            node = self._calls[call] >> 1
            self.circuit.inputs[node], self.circuit.calls[node] = (*self.signals(body_of(name), [row]),), strata[name]
