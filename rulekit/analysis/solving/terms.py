"""Values as the solver holds them, and the operators of `logic.operators` on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.smt import Smt
from rulekit.logic.operators import Algebra, Operator
from rulekit.logic.types import BOOL, INT, MISSING, NUMBER, SYMBOL, Int, Objects, Type

THING = "Thing"
NOTHING, NO_SYMBOL = "nothing", "(- 1)"
"""`none` as a reference, and as a symbol."""


class Term(NamedTuple):
    """A value or an object, component by component. The parts mean nothing where it is not `defined`."""

    type: Type
    parts: tuple[Smt, ...]
    defined: Smt = smt.YES

    def widened(self, type: Type) -> Term:
        """The term where one of this type is wanted: an integer may stand for a number."""
        if (self.type, type) != (INT, NUMBER):
            return self
        return Term(NUMBER, (smt.apply("to_real", *self.parts),), self.defined)

    def stored(self, type: Type) -> tuple[Smt, ...]:
        """What an attribute of this type holds of it: the parts, and whether it is set unless they show that."""
        if self.type == MISSING:
            return unset(type)
        return self.parts if has_none(type) else (*self.widened(type).parts, self.defined)


def sorts(type: Type) -> tuple[str, ...]:
    """The sort of each component."""
    match type:
        case Int(size):
            return ("Int",) * size
        case Objects():
            return (THING,)
    return {BOOL: ("Bool",), NUMBER: ("Real",), SYMBOL: ("Int",), MISSING: ()}[type]


def has_none(type: Type) -> bool:
    """Whether `none` is a value of the type, and not the lack of one."""
    return isinstance(type, Objects) or type == SYMBOL


def unset(type: Type) -> tuple[Smt, ...]:
    """What is stored for `none`."""
    if has_none(type):
        return (NO_SYMBOL if type == SYMBOL else NOTHING,)
    return (*(smt.ZERO[sort] for sort in sorts(type)), smt.NO)


def operated(operator: Operator, operands: Sequence[Term]) -> Term:
    """The operator on numbers and vectors. A number beside a vector goes with each of its components."""
    type = operator.result([operand.type for operand in operands])
    assert type is not None
    whole = all(operand.type != NUMBER for operand in operands)
    operands = operands if whole else [operand.widened(NUMBER) for operand in operands]
    names = [f"a{n}" for n in range(len(operands))]  # A meaning may use an operand twice, and must not copy it.
    meaning = operator.meaning(_SYMBOLIC)(*(_Number(name, whole) for name in names))
    text = smt.apply("to_int", meaning.text) if type == INT and not whole else meaning.text
    size = max(len(operand.parts) for operand in operands)
    rows = zip(*(operand.parts * (size // len(operand.parts)) for operand in operands))
    divisors = operands[-1].parts if operator.divides else ()
    defined = [*(operand.defined for operand in operands), *(smt.differ(part, "0") for part in divisors)]
    return Term(type, tuple(smt.let(dict(zip(names, row)), text) for row in rows), smt.every(defined))


def _lifted(function: str) -> Callable[..., _Number]:
    def apply(*operands: _Number | int) -> _Number:
        numbers = [_Number(smt.number(each), True) if isinstance(each, int) else each for each in operands]
        return _Number(smt.apply(function, *(each.text for each in numbers)), all(each.whole for each in numbers))

    return apply


class _Number:
    """Text that Python's operators build on."""

    def __init__(self, text: Smt, whole: bool) -> None:
        self.text, self.whole = text, whole

    __add__, __sub__, __neg__, __mul__ = map(_lifted, "+--*")
    __lt__, __le__, __gt__, __ge__ = map(_lifted, ("<", "<=", ">", ">="))


def _divide(a: _Number, b: _Number) -> _Number:
    return _Number(smt.apply("/", *(smt.apply("to_real", n.text) if n.whole else n.text for n in (a, b))), False)


def _floor_divide(a: _Number, b: _Number) -> _Number:
    if not a.whole:
        return _Number(f"(to_real (to_int {_divide(a, b).text}))", False)
    # SMT-LIB's `div` rounds up where the divisor is negative.
    return _Number(f"(ite (< {b.text} 0) (div (- {a.text}) (- {b.text})) (div {a.text} {b.text}))", True)


_SYMBOLIC = Algebra(_divide, _floor_divide, _lifted("ite"))
