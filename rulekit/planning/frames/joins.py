"""Binding variables in many frames at once: by a look at a cell where a test names one, and else kind by kind."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Protocol

import numpy as np

from rulekit.logic.formulas import Attr, Compare, Exists, Expr, In, Or, Var, Variable, conjuncts, disjuncts
from rulekit.logic.linear import solve_for, summands
from rulekit.logic.substitution import free_variables
from rulekit.planning.frames.batches import Ints, Join, Layout, NotArrays, Rows, Term, Test


class Compiles(Protocol):
    layout: Layout

    def term(self, expr: Expr) -> Term: ...

    def test(self, condition: Expr) -> Test: ...


def join(variables: Sequence[Variable], tests: Sequence[Expr], compiler: Compiles) -> Join:
    """Extends each row in every way that passes the tests, which are in negation normal form."""
    if not all(variable.classes for variable in variables):
        raise NotArrays
    free = {test: free_variables(test) for test in tests}
    compiled = cache(compiler.test)

    def plan(unbound: dict[str, int], tests: list[Expr]) -> Join:
        ready = [compiled(test) for test in tests if free[test].isdisjoint(unbound)]
        waiting = [test for test in tests if not free[test].isdisjoint(unbound)]

        @cache
        def after(name: str, settled: Expr | None = None) -> Join:
            return plan({n: kinds for n, kinds in unbound.items() if n != name}, [t for t in waiting if t != settled])

        def scan(rows: Rows) -> Rows:
            name = min(unbound, key=lambda name: len(unbound) > 1 and rows.batch.population(unbound[name]))
            return after(name)(rows.with_each(name, unbound[name]))

        looks = [(name, test, cells) for name in unbound for test in waiting if (cells := _cells(name, test, unbound))]
        if not looks:
            return partial(_in_turn, ready, [scan] if unbound else [])
        name, test, cells = min(looks, key=lambda look: len(look[2]))
        look = partial(_look, name, unbound[name], [*map(compiler.term, cells)])
        return partial(_in_turn, ready, [look, after(name, test)])

    return plan({variable.name: compiler.layout.kinds(variable.classes) for variable in variables}, [*free])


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
