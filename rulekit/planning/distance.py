"""A lower bound on the steps to a goal: what must move 10 cells, and moves one a step, needs 10 steps."""

from collections.abc import Callable, Iterator
from math import ceil, inf
from operator import sub
from typing import Any, NamedTuple

from rulekit.logic.dependencies import Feature, Scope
from rulekit.logic.formulas import And, Attr, Compare, Const, Exists, Expr, Index, Named, Var
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import nnf
from rulekit.logic.rules import Assign, Theory
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand
from rulekit.logic.types import Int
from rulekit.planning.space import Space
from rulekit.runtime.state import State

Point = tuple[int, ...]

_MOST_PAIRS = 100
"""An equation that more pairs of objects could meet costs more to measure than it saves."""


class _Side(NamedTuple):
    """One side of an equation: the values that it has in a state, and how far one step can move any of them."""

    points: Callable[[State], list[Point]]
    stride: float


def least_steps(space: Space) -> Callable[[State], int]:
    """The bound for states that are not goals. A step lowers it by at most 1."""
    equations = [
        (left, right)
        for left, right in _equations(nnf(simplify(expand(space.goal, space.whole))), {}, space)
        if 0 < left.stride + right.stride < inf
        and len(left.points(space.first)) * len(right.points(space.first)) <= _MOST_PAIRS
    ]

    def bound(state: State) -> int:
        steps = 1
        for left, right in equations:
            gaps = [sum(map(abs, map(sub, a, b))) for a in left.points(state) for b in right.points(state)]
            steps = max(steps, ceil(min(gaps, default=0) / (left.stride + right.stride)))
        return steps

    return bound


def _equations(goal: Expr, scope: Scope, space: Space) -> Iterator[tuple[_Side, _Side]]:
    """The equations between integers or vectors that the goal cannot do without."""
    match goal:
        case And(parts):
            for part in parts:
                yield from _equations(part, scope, space)
        case Exists(variables, body):
            yield from _equations(body, {**scope, **{variable.name: variable for variable in variables}}, space)
        case Compare("=", left, right):
            if (first := _side(left, scope, space)) and (second := _side(right, scope, space)):
                yield first, second


def _side(term: Expr, scope: Scope, space: Space) -> _Side | None:
    schema = space.whole.schema
    match term:
        case Const(int() | tuple() as value):
            points = [_point(value)]
            return _Side(lambda state: points, 0)
        case Attr(Var(variable), name):
            classes, only = schema.with_subclasses(scope[variable].classes), None
        case Attr(Named(id), name) if thing := space.first.find(id):
            classes, only = (thing.cls,), id
        case _:
            return None
    if not all(isinstance(schema.attributes(cls)[name], Int) and cls not in space.created for cls in classes):
        return None
    moves = any(Feature("attribute", cls, name) in space.changing for cls in classes)
    return _Side(
        lambda state: [
            _point(value)
            for cls in classes
            for thing in state.group(cls)
            if only in (None, thing.id) and (value := thing[name]) is not None
        ],
        _stride(name, space.model) if moves else 0,
    )


def _stride(attribute: str, theory: Theory) -> float:
    """The most that one action changes an attribute by, summed over its components and its stages.

    Within a stage, increments do not add up.
    """
    stride = 0
    for action in theory.schema.actions:
        most: dict[tuple[int, int], int] = {}
        for stage, effect in ((rule.stage, node) for rule in theory.rules_about[action.name] for node in walk(rule)):
            match effect:
                case Assign(op, Attr(_, name) | Index(Attr(_, name)) as target, value) if name == attribute:
                    if op == ":=" or not isinstance(step := simplify(value), Const):
                        return inf
                    for index, amount in enumerate(_point(step.value), getattr(target, "index", 0)):
                        most[stage, index] = max(most.get((stage, index), 0), abs(amount))
        stride = max(stride, sum(most.values()))
    return stride


def _point(value: Any) -> Point:
    return value if isinstance(value, tuple) else (value,)
