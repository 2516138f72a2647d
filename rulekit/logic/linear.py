"""Terms as sums with integer coefficients, and equations solved for one of their terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rulekit.logic.formulas import Add, Compare, Const, Expr, Neg, Sub


@dataclass(frozen=True)
class Linear:
    """`constant` plus each term times its coefficient, which is never 0."""

    terms: Mapping[Expr, int]
    constant: int = 0

    @staticmethod
    def of(term: Expr) -> Linear:
        result = Linear({})
        for sign, part in summands(term):
            if isinstance(part, Const) and isinstance(part.value, int):
                result += Linear({}, sign * part.value)
            else:
                result += Linear({part: sign})
        return result

    def __add__(self, other: Linear) -> Linear:
        terms = {term: self.terms.get(term, 0) + other.terms.get(term, 0) for term in {**self.terms, **other.terms}}
        return Linear({term: times for term, times in terms.items() if times}, self.constant + other.constant)

    def __neg__(self) -> Linear:
        return Linear({term: -times for term, times in self.terms.items()}, -self.constant)

    def __sub__(self, other: Linear) -> Linear:
        return self + -other

    def without(self, term: Expr) -> Linear:
        return Linear({other: times for other, times in self.terms.items() if other != term}, self.constant)

    @property
    def summands(self) -> list[tuple[int, Expr]]:
        """Each term with its sign, as often as it is added; the positive ones first."""
        ordered = sorted(self.terms.items(), key=lambda entry: entry[1] < 0)
        return [(1 if times > 0 else -1, term) for term, times in ordered for _ in range(abs(times))]

    @property
    def expr(self) -> Expr:
        return total([*self.summands, (1, Const(self.constant))])


def summands(term: Expr, sign: int = 1) -> list[tuple[int, Expr]]:
    """The term as a list of signs and terms that are not themselves sums: `a - (b - c)` is +a, -b, +c."""
    match term:
        case Add(left, right):
            return summands(left, sign) + summands(right, sign)
        case Sub(left, right):
            return summands(left, sign) + summands(right, -sign)
        case Neg(inner):
            return summands(inner, -sign)
    return [(sign, term)]


def total(parts: list[tuple[int, Expr]]) -> Expr:
    """A term for a non-empty list of summands, with its constants added up: `a + 1 - b + 2` is `a - b + 3`."""
    terms: list[tuple[int, Expr]] = [(sign, term) for sign, term in parts if not isinstance(term, Const)]
    constants = [_signed(sign, term.value) for sign, term in parts if isinstance(term, Const)]
    components = [sum(column) for column in zip(*constants)]
    constant = Const(tuple(components) if len(components) > 1 else sum(components))
    if any(components) or not terms:
        if len(components) == 1 and components[0] < 0 and any(sign > 0 for sign, _ in terms):
            terms.append((-1, Const(-components[0])))
        else:
            terms.append((1, constant))
    first = next((n for n, (sign, _) in enumerate(terms) if sign > 0), 0)
    sign, result = terms.pop(first)
    if sign < 0:
        result = Neg(result)
    for sign, term in terms:
        result = Add(result, term) if sign > 0 else Sub(result, term)
    return result


def solve_for(unknown: Expr, equation: Compare) -> Expr | None:
    """What `unknown` equals when both sides are equal, if it is a summand exactly once."""
    if unknown in (equation.left, equation.right):
        other = equation.right if unknown == equation.left else equation.left
        return None if any(term == unknown for _, term in summands(other)) else other
    parts = summands(equation.left) + summands(equation.right, -1)
    signs = [sign for sign, term in parts if term == unknown]
    if len(signs) != 1:
        return None
    return total([(-sign * signs[0], term) for sign, term in parts if term != unknown])


def _signed(sign: int, value: Any) -> list[Any]:
    return [sign * n for n in value] if isinstance(value, tuple) else [sign * value]
