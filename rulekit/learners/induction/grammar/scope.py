"""What productions work on and what they give: a scope of variables over a table, terms, links and literals."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.induction.dataset import Column, Dataset, Mask
from rulekit.learners.induction.evaluate import Table, TooLarge, known
from rulekit.logic.formulas import Expr, Index, Var, Variable
from rulekit.logic.types import INT, NUMBER, Int, Objects, Type

Names = frozenset[str]

_PARTNERS = 6
"""The terms of a scope with which a number that is made later is compared."""

_COMPONENT = "`"
"""Parts the label of a vector from the number of its component. No name holds one."""


class Term(NamedTuple):
    expr: Expr
    type: Type
    price: float
    names: Names
    """Its free variables."""
    label: str = ""
    """The attribute that it is a value of. Terms with one label are likelier to be compared."""
    derived: bool = False
    """Whether it is computed from other values. Two such terms are not compared with each other."""

    @staticmethod
    def of(variable: Variable, price: float = 0.0) -> Term:
        return Term(Var(variable.name), variable.type, price, frozenset([variable.name]))

    @property
    def classes(self) -> tuple[str, ...]:
        return self.type.classes if isinstance(self.type, Objects) else ()

    @property
    def is_number(self) -> bool:
        return self.type in (INT, NUMBER)

    @property
    def is_vector(self) -> bool:
        return isinstance(self.type, Int) and self.type.size > 1

    @property
    def is_component(self) -> bool:
        return _COMPONENT in self.label

    def component(self, n: int) -> Term:
        return self._replace(expr=Index(self.expr, n), type=INT, label=f"{self.label}{_COMPONENT}{n}")


def names_of(*terms: Term) -> Names:
    return frozenset().union(*(term.names for term in terms))


def price_of(*terms: Term) -> float:
    return sum(term.price for term in terms)


class Link(NamedTuple):
    """New variables, and the condition that ties them to a scope."""

    variables: tuple[Variable, ...]
    condition: Expr
    price: float
    names: Names
    """The scope's variables that the condition mentions."""


class Literal(NamedTuple):
    expr: Expr
    price: float
    names: Names
    bits: NDArray[np.uint8]
    """Where it holds, packed."""
    refine: Callable[[], Iterable[Literal]] | None = None
    """Gives longer literals that are worth trying if this one tells something."""

    def mask(self, size: int) -> Mask:
        return np.unpackbits(self.bits, count=size).view(bool)


class Grammar(NamedTuple):
    terms: Sequence[Callable[[Scope, Sequence[Term]], Iterable[Term]]]
    literals: Callable[[Scope], Iterable[Literal]]


@dataclass(frozen=True)
class Scope:
    grammar: Grammar
    table: Table
    variables: tuple[Term, ...]
    """Those that this scope adds to its parent's."""
    offsets: Mapping[str, Sequence[Term]]
    """For each label, the steps by which such values are seen to change."""
    unique: frozenset[str] = frozenset()
    """The classes whose one object is among the variables."""
    parent: Scope | None = None

    @property
    def data(self) -> Dataset:
        return self.table.data

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @cached_property
    def inherited(self) -> list[Term]:
        return self.parent.terms if self.parent else []

    @cached_property
    def newest(self) -> list[Term]:
        """The terms that mention this scope's own variables: the cheapest for each column of values."""
        found = [*self.variables]
        for production in self.grammar.terms:
            found += self._distinct(production(self, found), [*self.inherited, *found])
        return found

    @cached_property
    def terms(self) -> list[Term]:
        return [*self.inherited, *self.newest]

    def distinct(self, terms: Iterable[Term]) -> list[Term]:
        """Of more terms, those that say something new."""
        return self._distinct(terms, self.terms)

    def _distinct(self, terms: Iterable[Term], old: Sequence[Term]) -> list[Term]:
        new, kept = sorted(terms, key=lambda term: term.price), []
        labels = {term.label for term in new}
        seen = {self._fingerprint(term) for term in old if term.label in labels}
        for term in new:
            if (fingerprint := self._fingerprint(term)) and fingerprint not in seen:
                seen.add(fingerprint)
                kept.append(term)
        return kept

    @cached_property
    def _fingerprints(self) -> dict[int, tuple[Term, object]]:
        """By the term's address, since hashing a formula is slow. The term is kept so that the address stays its."""
        return {}

    def _fingerprint(self, term: Term) -> object:
        if id(term) not in self._fingerprints:
            self._fingerprints[id(term)] = term, self._new_fingerprint(term)
        return self._fingerprints[id(term)][1]

    def _new_fingerprint(self, term: Term) -> object:
        try:
            column = self.column(term)
        except TooLarge:
            return None
        telling = (column != column[:1]).any() if term.derived and len(column) > 1 else True
        return telling and known(column).any() and (type(term.type), term.label, hash((column + 0.0).tobytes()))

    def column(self, term: Term) -> Column:
        return self.table.column(term.expr)

    def literal(
        self, expr: Expr, price: float, *terms: Term, refine: Callable[[], Iterable[Literal]] | None = None
    ) -> Literal:
        """A condition about these terms, which costs `price` besides them."""
        return Literal(expr, price + price_of(*terms), names_of(*terms), np.packbits(self.table.mask(expr)), refine)

    def pairs(self, focus: Sequence[Term]) -> Iterator[tuple[Term, Term]]:
        """Each pair of a term in focus and another, once. A derived term comes second."""
        own = {id(term) for term in focus}
        others = [term for term in self.terms if id(term) not in own]
        cheapest = sorted((term for term in others if not term.derived and not term.classes), key=lambda t: t.price)
        for n, term in enumerate(focus):
            for other in (*focus[n + 1 :], *(cheapest[:_PARTNERS] if term.derived and term.is_number else others)):
                if not (term.derived and other.derived):
                    yield (other, term) if term.derived else (term, other)

    def overlap(self, one: Sequence[str], other: Sequence[str]) -> bool:
        """Whether an object can be of both sets of classes."""
        below = self.data.schema.with_subclasses
        return not set(below(one)).isdisjoint(below(other))

    def inside(self, link: Link) -> Scope:
        """The scope of a query: a row for each binding of the link's variables."""
        table = self.table.join(link.variables, link.condition)
        return replace(self, table=table, variables=tuple(map(Term.of, link.variables)), parent=self)
