"""Exact numbers: integers, and fractions that look like the decimals in which files spell them."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from rulekit import limits

_DIGITS = Context(prec=limits.DECIMALS + len(str(limits.CONSTANT)))


def _closed(operation: Callable[..., Any]) -> Any:
    def run(*operands: Any) -> Any:
        result = operation(*operands)
        return exact(result) if isinstance(result, Fraction) else result

    return run


class Rational(Fraction):
    """A number that is not whole. It equals the float nearest to it, so that `thing["price"] == 0.1` holds.

    It hashes as that float, and so differently from a plain `Fraction`: make every value with `exact`.
    """

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return float(self) == other if isinstance(other, float) else super().__eq__(other)

    def __hash__(self) -> int:  # type: ignore[override]
        try:
            return hash(self.numerator / self.denominator)
        except OverflowError:
            return super().__hash__()

    def __str__(self) -> str:
        """A decimal if one is exact, and otherwise a fraction."""
        return as_decimal(self) or f"{self.numerator}/{self.denominator}"

    __repr__ = __str__

    __add__, __radd__ = _closed(Fraction.__add__), _closed(Fraction.__radd__)
    __sub__, __rsub__ = _closed(Fraction.__sub__), _closed(Fraction.__rsub__)
    __mul__, __rmul__ = _closed(Fraction.__mul__), _closed(Fraction.__rmul__)
    __truediv__, __rtruediv__ = _closed(Fraction.__truediv__), _closed(Fraction.__rtruediv__)
    __neg__, __abs__ = _closed(Fraction.__neg__), _closed(Fraction.__abs__)


Exact = int | Rational


def exact(number: int | float | Fraction | Decimal | str) -> Exact:
    """The number as states and constants hold it. A float means the shortest decimal that rounds to it."""
    if type(number) is int:
        return number
    rational = Rational(repr(number) if isinstance(number, float) else number)
    return rational.numerator if rational.denominator == 1 else rational


def plain_number(number: int | float | Fraction) -> int | float:
    """The number for JSON and for people: an integer if it is whole, and otherwise the nearest float."""
    return int(number) if number == int(number) else float(number)


def as_decimal(number: Fraction) -> str | None:
    """None unless one that a rule file may hold is exact."""
    decimal = _DIGITS.divide(number.numerator, number.denominator)
    return f"{decimal:f}" if decimal.as_integer_ratio() == number.as_integer_ratio() else None
