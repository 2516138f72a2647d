"""Every operator's spelling, types and meaning. The type check, printer, evaluator and solver all read this table.

An operator that is written like a call needs nothing but its row. An infix one also needs its sign in the grammar.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from rulekit.logic.formulas import Add, Arithmetic, Compare, Comparison, Expr, Neg, Operation, Sub
from rulekit.logic.numbers import exact
from rulekit.logic.types import BOOL, INT, NUMBER, Int, Type, common_type


class Precedence(IntEnum):
    """How tightly each form binds."""

    OR = 0
    AND = 1
    NOT = 2
    COMPARISON = 3
    ADDITION = 4
    PRODUCT = 5
    SIGN = 6
    ACCESS = 7


class Algebra(NamedTuple):
    """What a kind of number must supply besides Python's `+ - * <`: exact numbers, a solver's terms, arrays."""

    divide: Callable[[Any, Any], Any]
    floor_divide: Callable[[Any, Any], Any]
    choose: Callable[[Any, Any, Any], Any]
    """The second argument where the first holds, and otherwise the third."""


EXACT = Algebra(lambda a, b: exact(Fraction(a, b)), operator.floordiv, lambda test, a, b: a if test else b)


@dataclass(frozen=True)
class Operator:
    spelling: str
    arity: int
    precedence: Precedence
    """An operator that binds as `ACCESS` is written like a call."""
    result: Callable[[Sequence[Type]], Type | None]
    """The type of the result, or None if it does not take operands of these types."""
    meaning: Callable[[Algebra], Callable[..., Any]]
    """On single numbers. A vector is taken component by component."""
    english: str
    divides: bool = False
    """Whether it has no value where its last operand is 0."""

    @cached_property
    def function(self) -> Callable[..., Any]:
        """The meaning on exact numbers."""
        return self.meaning(EXACT)

    def __call__(self, *values: Any) -> Any:
        """The meaning on exact numbers and vectors. A number beside a vector goes with each of its components."""
        size = next((len(value) for value in values if type(value) is tuple), 0)
        if not size or self.precedence == Precedence.COMPARISON:
            return self.function(*values)
        return tuple(map(self.function, *[value if type(value) is tuple else (value,) * size for value in values]))


def _alike(types: Sequence[Type]) -> Type | None:
    """Numbers, or vectors of one size."""
    common = common_type(types[0], types[-1])
    return common if isinstance(common, Int) or common == NUMBER else None


def _scaled(types: Sequence[Type]) -> Type | None:
    """As `_alike`, or a vector with an integer."""
    return _alike([type for type in types if type != INT] or types)


def _quotient(types: Sequence[Type]) -> Type | None:
    return NUMBER if _alike(types) in (INT, NUMBER) else None


def _rounded(types: Sequence[Type]) -> Type | None:
    return INT if _quotient(types) else _scaled(types)


def _ordered(types: Sequence[Type]) -> Type | None:
    return BOOL if _quotient(types) else None


def _comparable(types: Sequence[Type]) -> Type | None:
    return BOOL if common_type(*types) else None


_T = Precedence
# fmt: off
_ROWS = (
    Operator("=", 2, _T.COMPARISON, _comparable, lambda _: operator.eq, "{} is {}"),
    Operator("!=", 2, _T.COMPARISON, _comparable, lambda _: operator.ne, "{} is not {}"),
    Operator("<", 2, _T.COMPARISON, _ordered, lambda _: operator.lt, "{} is less than {}"),
    Operator("<=", 2, _T.COMPARISON, _ordered, lambda _: operator.le, "{} is at most {}"),
    Operator(">", 2, _T.COMPARISON, _ordered, lambda _: operator.gt, "{} is more than {}"),
    Operator(">=", 2, _T.COMPARISON, _ordered, lambda _: operator.ge, "{} is at least {}"),
    Operator("+", 2, _T.ADDITION, _alike, lambda _: operator.add, "{} plus {}"),
    Operator("-", 2, _T.ADDITION, _alike, lambda _: operator.sub, "{} minus {}"),
    Operator("-", 1, _T.SIGN, _alike, lambda _: operator.neg, "minus {}"),
    Operator("*", 2, _T.PRODUCT, _scaled, lambda _: operator.mul, "{} times {}"),
    Operator("/", 2, _T.PRODUCT, _quotient, lambda on: on.divide, "{} divided by {}", divides=True),
    Operator("div", 2, _T.PRODUCT, _rounded, lambda on: on.floor_divide, "{} divided by {}, rounded down",
             divides=True),
    Operator("mod", 2, _T.PRODUCT, _scaled, lambda on: lambda a, b: a - b * on.floor_divide(a, b),
             "the remainder of {} divided by {}", divides=True),
    Operator("abs", 1, _T.ACCESS, _alike, lambda on: lambda a: on.choose(a < 0, -a, a), "the absolute value of {}"),
    Operator("min", 2, _T.ACCESS, _scaled, lambda on: lambda a, b: on.choose(b < a, b, a), "the lesser of {} and {}"),
    Operator("max", 2, _T.ACCESS, _scaled, lambda on: lambda a, b: on.choose(a < b, b, a), "the greater of {} and {}"),
)
# fmt: on

OPERATORS = {(row.spelling, row.arity): row for row in _ROWS}
CALLED = {row.spelling: row for row in _ROWS if row.precedence == _T.ACCESS}
"""The operators that are written like calls. A model's own relation, function or definition hides one."""

OPPOSITE: dict[Comparison, Comparison] = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
"""The comparison that holds where this one does not, if both sides have a value."""
MIRRORED: dict[Comparison, Comparison] = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
"""The same comparison with its sides swapped."""
COMPARISONS: dict[Comparison, Callable[[Any, Any], bool]] = {op: OPERATORS[op, 2].function for op in OPPOSITE}

_SUMS: dict[tuple[str, int], Callable[..., Expr]] = {("+", 2): Add, ("-", 2): Sub, ("-", 1): Neg}


def operator_of(node: Arithmetic | Compare) -> Operator:
    return OPERATORS[node.op, len(node.operands)]


def operation(op: str, *operands: Expr) -> Expr:
    """The node that applies an operator."""
    if op in OPPOSITE:
        return Compare(op, *operands)
    build = _SUMS.get((op, len(operands)))
    return build(*operands) if build else Operation(op, operands)
