"""Binding variables in many frames at once: by a look at a cell where a test names one, and else kind by kind."""

from collections.abc import Sequence
from functools import cache, partial, reduce
from operator import or_
from typing import Protocol

import numpy as np

from rulekit.logic import formulas as f
from rulekit.logic.formulas import Attr, Compare, Exists, Expr, In, Or, Var, Variable, conjuncts, disjuncts
from rulekit.logic.linear import solve_for, summands
from rulekit.logic.substitution import free_variables
from rulekit.planning.frames.batches import Join, Parts, Rows, Term, Test
from rulekit.planning.frames.layout import Ints, Layout, Mask


class Compiles(Protocol):
    layout: Layout

    def term(self, expr: Expr) -> Term: ...

    def test(self, condition: Expr) -> Test: ...


def join(variables: Sequence[Variable], tests: Sequence[Expr], compiler: Compiles) -> Join:
    """Extends each row in every way that passes the tests, which are in negation normal form."""
    layout, valued = compiler.layout, [variable for variable in variables if variable.among]
    free = {test: free_variables(test) for test in tests}
    compiled = cache(compiler.test)

    def plan(unbound: dict[str, int], tests: list[Expr]) -> Join:
        ready = [compiled(test) for test in tests if free[test].isdisjoint(unbound)]
        waiting = [test for test in tests if not free[test].isdisjoint(unbound)]
        things = [name for name in unbound if all(variable.name != name for variable in valued)]

        @cache
        def after(name: str, settled: Expr | None = None) -> Join:
            return plan({n: kinds for n, kinds in unbound.items() if n != name}, [t for t in waiting if t != settled])

        def scan(rows: Rows) -> Rows:
            name = min(things, key=lambda name: len(things) > 1 and rows.batch.population(unbound[name]))
            return after(name)(rows.with_each(name, unbound[name]))

        looks = [(name, test, cells) for name in things for test in waiting if (cells := _cells(name, test, unbound))]
        if not looks:
            for variable in valued:
                if variable.name in unbound and free_variables(variable).isdisjoint(unbound):
                    return partial(_in_turn, ready, [_values(variable, compiler), after(variable.name)])
            return partial(_in_turn, ready, [scan] if unbound else [])
        name, test, cells = min(looks, key=lambda look: len(look[2]))
        look = partial(_look, name, unbound[name], [*map(compiler.term, cells)])
        return partial(_in_turn, ready, [look, after(name, test)])

    return plan({v.name: layout.kinds(v.classes) for v in variables if not layout.is_grid(v.classes)}, [*free])


def joins_for_some(variables: Sequence[Variable], condition: Expr, compiler: Compiles) -> list[Join]:
    """Joins that together give each binding that meets a condition, maybe more than once."""
    joins = []
    for alternative in disjuncts(condition):
        own, tests, waiting = [*variables], [], [*conjuncts(alternative)]
        for test in waiting:
            if isinstance(test, Exists) and _leads_to(test, own):
                own += test.variables
                waiting += conjuncts(test.body)
            else:
                tests.append(test)
        joins.append(join(own, tests, compiler))
    return joins


def _leads_to(test: Exists, variables: Sequence[Variable]) -> bool:
    """Whether the join may do better to start from the objects of the test, and look its own up."""
    return any(_cells(v.name, part, {v.name: 0}) for v in variables for part in conjuncts(test.body))


def cells_tested(variable: Variable, condition: Expr) -> list[Expr]:
    """The cells of an `exists` that only asks whether one of them holds an object; none for any other."""
    return _cells(variable.name, condition, {variable.name: 0})


def _values(variable: Variable, compiler: Compiles) -> Join:
    if isinstance(variable.among, f.Range):
        return partial(_between, variable.name, compiler.term(variable.among.low), compiler.term(variable.among.high))
    assert variable.among
    return partial(_among, variable.name, [*map(compiler.term, variable.among.items)])


def _between(name: str, low: Term, high: Term, rows: Rows) -> Rows:
    ((first,), has_first), ((last,), has_last) = low(rows), high(rows)
    counts = np.maximum(last - first + 1, 0) * (has_first & has_last)
    found, numbers = rows.counting(rows.column(first), rows.column(counts))
    return found.bound(name, (numbers,))


def _among(name: str, options: list[Term], rows: Rows) -> Rows:
    values, offered = list[Parts](), list[Mask | bool]()
    for value, defined in (option(rows) for option in options):
        new = defined
        for earlier, was_offered in zip(values, offered):
            new = new & reduce(or_, map(np.not_equal, value, earlier), np.logical_not(was_offered))
        values.append(value)
        offered.append(new)
    kept = np.flatnonzero(np.concatenate([*map(rows.column, offered)]))
    parts = tuple(np.concatenate([*map(rows.column, column)])[kept] for column in zip(*values))
    return rows.take(kept % len(rows)).bound(name, parts)


def _in_turn(tests: list[Test], steps: list[Join], rows: Rows) -> Rows:
    """It stops when no row is left, so only rows that are there have all their columns."""
    for test in tests:
        rows = rows.where(test(rows)) if len(rows) else rows
    for step in steps:
        rows = step(rows) if len(rows) else rows
    return rows


def _look(name: str, kinds: int, terms: list[Term], rows: Rows) -> Rows:
    layout, cells = rows.batch.layout, list[Ints]()
    for position, defined in (term(rows) for term in terms):
        cell = layout.cell(*position)
        for earlier in cells:
            defined = defined & (cell != earlier)
        cells.append(rows.column(cell if defined is True else np.where(defined, cell, layout.outside)))
    return rows.with_those_in(name, kinds, cells)


def _cells(name: str, test: Expr, unbound: dict[str, int]) -> list[Expr]:
    """The cells in one of which the test wants this variable's object; none if it does not say."""
    position = Attr(Var(name), "position")
    match test:
        case In(term, options):
            return _cells(name, Or(tuple(Compare("=", term, option) for option in options)), unbound)
        case Or(parts):
            found = [_cells(name, part, unbound) for part in parts]
            return [cell for cells in found for cell in cells] if all(found) else []
        case Compare("=", left, right) if any(term == position for _, term in summands(left) + summands(right)):
            cell = solve_for(position, test)
            return [cell] if cell and free_variables(cell).isdisjoint(unbound) else []
    return []
