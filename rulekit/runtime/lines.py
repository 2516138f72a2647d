"""`first`: looking along a line, and no further than the answer can change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rulekit import limits
from rulekit.logic.formulas import Attr, Compare, Expr, First, Var, Variable
from rulekit.logic.linear import solve_for, summands
from rulekit.logic.nodes import Node, children
from rulekit.logic.operators import OPERATORS
from rulekit.logic.substitution import Binder, free_variables
from rulekit.runtime.joins import Code, Compiles, Env, Undefined
from rulekit.runtime.state import State


class _LookUp(NamedTuple):
    """A test for an object whose attribute is the cell plus a fixed offset."""

    classes: tuple[str, ...]
    attribute: str
    place: Code


def first_code(term: First, compiler: Compiles) -> Code:
    """Code for a prepared `first`."""
    name, add = term.variables[0].name, OPERATORS["+", 2]
    start, step, holds = compiler.code(term.start), compiler.code(term.step), compiler.test(term.body)
    uses = [*_uses(name, term.body, {}, compiler)]
    look_ups = [use for use in uses if use]

    def changing_cells(stride: tuple[Any, ...], state: State, env: Env) -> int:
        """After how many cells the condition stays as it is."""
        if not any(stride):
            return 0
        if len(look_ups) < len(uses):
            return limits.LINE_CELLS
        return max([_cells_in_range(look_up, stride, state, env) for look_up in look_ups], default=0)

    def run(state: State, env: Env) -> Any:
        env[name], stride = start(state, env), step(state, env)
        if holds(state, env):
            return env[name]
        for _ in range(min(changing_cells(_components(stride), state, env), limits.LINE_CELLS - 1)):
            env[name] = add(env[name], stride)
            if holds(state, env):
                return env[name]
        raise Undefined

    return run


def _uses(cell: str, node: Node, bound: dict[str, Variable], compiler: Compiles) -> Iterator[_LookUp | None]:
    """Each use of the cell in a condition: a look-up, or None for any other."""
    if isinstance(node, Compare) and node.op == "=":
        for _, term in summands(node.left) + summands(node.right):
            if isinstance(term, Attr) and isinstance(term.owner, Var) and term.owner.name in bound:
                place = solve_for(term, node)
                if place and _is_offset(place, cell) and free_variables(place).isdisjoint(bound):
                    classes = compiler.schema.with_subclasses(bound[term.owner.name].classes)
                    yield _LookUp(classes, term.name, compiler.code(place))
                    return
    if node == Var(cell):
        yield None
    if isinstance(node, Binder):
        bound = bound | {variable.name: variable for variable in node.variables}
    for child in children(node):
        yield from _uses(cell, child, bound, compiler)


def _is_offset(place: Expr, cell: str) -> bool:
    return [(sign, term) for sign, term in summands(place) if cell in free_variables(term)] == [(1, Var(cell))]


def _cells_in_range(look_up: _LookUp, stride: Sequence[Any], state: State, env: Env) -> int:
    """After how many cells a look-up has left the bounding box of its objects for good."""
    cells = 0
    with suppress(Undefined):
        place = _components(look_up.place(state, env))
        for cls in look_up.classes:
            box = zip(state.group(cls).bounds(look_up.attribute), place, stride)
            steps = [((high if by > 0 else low) - at) // by for (low, high), at, by in box if by]
            cells = max(cells, min(steps, default=-1) + 1)
    return cells


def _components(value: Any) -> tuple[Any, ...]:
    return value if type(value) is tuple else (value,)
