"""The literals that have been made so far: the cheapest for each set of rows."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.dataset import Mask
from rulekit.learners.induction.evaluate import TooLarge
from rulekit.learners.induction.grammar.scope import Literal, Names, Scope
from rulekit.learners.induction.scopes import Scopes
from rulekit.logic.formulas import TRUE, Expr
from rulekit.logic.simplify import negate


class Refinement(NamedTuple):
    """Literals that are still to be made."""

    price: float
    parent: int | None
    """The number of the literal that they refine; None if that holds in all rows."""
    make: Callable[[], Iterable[Literal]]
    opens_kind: bool
    """Whether they are the first about a whole kind of term."""


class Pool:
    """Literals about `size` rows. A literal and its negation are one entry."""

    def __init__(self, size: int, literals: Iterable[Literal]) -> None:
        self._size = size
        self.literals: list[Literal] = []
        self.waiting: list[Refinement] = []
        self.made = 0
        self._numbers: dict[bytes, int] = {}
        self._all = np.packbits(np.ones(size, bool))
        self._defined: dict[frozenset[str], np.ndarray] = {}
        self.add(literals)

    def add(self, literals: Iterable[Literal]) -> None:
        for literal in literals:
            self.made += 1 + self._size // constants.EFFORT_ROWS
            if (defined := self._defined.get(literal.names)) is None:
                defined = self._defined[literal.names] = np.packbits(self._rows_with(literal.names))
            bits, opposite, number = literal.bits & defined, ~literal.bits & defined, None
            if not bits.any():
                continue
            if opposite.any():
                number = self._number(literal._replace(bits=bits, refine=None))
                if defined.tobytes() != self._all.tobytes():
                    self._number(Literal(negate(literal.expr), literal.price + 0.1, literal.names, opposite))
            if literal.refine:
                self.waiting.append(Refinement(literal.price, number, literal.refine, literal.expr is TRUE))

    def _number(self, literal: Literal) -> int | None:
        bits = literal.bits ^ self._all if literal.bits[0] >> 7 else literal.bits
        if not bits.any():
            return None
        number = self._numbers.setdefault(bits.tobytes(), len(self.literals))
        if number == len(self.literals):
            self.literals.append(literal)
        elif literal.price < (old := self.literals[number]).price:
            same = old.bits[0] == literal.bits[0]
            self.literals[number] = literal if same else _Opposite(literal.expr, literal.price, literal.names, old.bits)
        return number

    def refine(self, refinement: Refinement) -> None:
        self.waiting = [other for other in self.waiting if other is not refinement]
        try:
            self.add(refinement.make())
        except TooLarge:
            return

    def numbers_of(self, paid: Collection[Literal]) -> list[int]:
        """The numbers of the literals that are among these, which may be of other pools."""
        prices = {round(literal.price, 6) for literal in paid}
        exprs = {literal.expr for literal in paid}
        return [n for n, own in enumerate(self.literals) if round(own.price, 6) in prices and own.expr in exprs]

    def condition(self, number: int, holds: bool) -> Expr:
        literal = self.literals[number]
        closed = self._closed(literal)
        return closed if holds != isinstance(literal, _Opposite) else negate(closed)

    def _rows_with(self, names: Names) -> Mask:
        return np.ones(self._size, bool)

    def _closed(self, literal: Literal) -> Expr:
        return literal.expr


class ScopePool(Pool):
    """The literals of a scope. Each is false where a variable of it has no value."""

    def __init__(self, scope: Scope, scopes: Scopes) -> None:
        self.scope, self._scopes = scope, scopes
        super().__init__(len(scope.table), scope.grammar.literals(scope))

    def _rows_with(self, names: Names) -> Mask:
        return self._scopes.defined(self.scope.table, names)

    def _closed(self, literal: Literal) -> Expr:
        return self._scopes.closed(literal.expr, literal.names)


class _Opposite(Literal):
    """A literal that took the place of its dearer opposite, whose bits it keeps."""
