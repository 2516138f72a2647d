"""Integer terms as sums with coefficients: the form in which PDDL's tables and rulekit's vectors meet."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from rulekit.logic.formulas import Const, Expr
from rulekit.logic.linear import summands, total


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
