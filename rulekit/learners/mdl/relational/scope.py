"""A table of states, with a column for each term that names something in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import log
from typing import Any, NamedTuple

import numpy as np

from rulekit.learners.mdl.relational.masks import Mask, Numbers, intersection, mask_of, members
from rulekit.logic.formulas import TRUE, Atom, Attr, Expr, Named, Var, Variable
from rulekit.logic.types import Objects, ValueType
from rulekit.runtime.model import Model
from rulekit.runtime.state import Id, Object, Row, State, Table


@dataclass(frozen=True, eq=False)
class Term:
    """An argument of the action, a named object, a quantified variable or a deictic reference."""

    variable: Variable
    values: Sequence[Any]
    """The object or value in each row; None where there is none."""
    named: bool = False
    definition: Test | None = None
    """For a reference: the condition that picks out its object."""

    @cached_property
    def expr(self) -> Expr:
        return (Named if self.named else Var)(self.variable.name)

    @cached_property
    def bound(self) -> Mask:
        return mask_of([row for row, value in enumerate(self.values) if value is not None])

    @property
    def needs(self) -> Needs:
        return self.definition.needs | {self.variable.name} if self.definition else frozenset()


Needs = frozenset[str]
"""The deictic references that must have an object for something to make sense."""


class Test(NamedTuple):
    """A condition, the rows in which it holds, and its code length."""

    expr: Expr
    mask: Mask
    length: float
    needs: Needs = frozenset()


class Quantity(NamedTuple):
    """An attribute of a term's object, or an argument that is a value."""

    expr: Expr
    type: ValueType
    values: Sequence[Any]
    term: Term


class Pattern(NamedTuple):
    """A relation with a term in each place, or None for any object."""

    relation: str
    places: tuple[Term | None, ...]

    @property
    def terms(self) -> list[Term]:
        return [term for term in self.places if term]

    def atom(self, blanks: Iterable[Variable] = ()) -> Atom:
        """The atom, with these variables in the open places."""
        names = (Var(variable.name) for variable in blanks)
        return Atom(self.relation, tuple(term.expr if term else next(names) for term in self.places))


@dataclass(frozen=True, eq=False)
class Scope:
    vocabulary: Model
    states: Sequence[State]
    terms: tuple[Term, ...]
    origin: Numbers
    """For each row, its row in the scope that this one was made from."""

    @staticmethod
    def of(
        vocabulary: Model,
        states: Sequence[State],
        parameters: Sequence[Variable] = (),
        arguments: Sequence[Sequence[Any]] = (),
    ) -> Scope:
        terms = [
            Term(p, [state.find(value) for state, value in zip(states, column)] if p.classes else column)
            for p, column in zip(parameters, zip(*arguments))
        ]
        for named in vocabulary.schema.objects:
            if all(things := [state.find(named.name) for state in states]):
                terms.append(Term(Variable.of(named.name, named.cls), things, named=True))
        return Scope(vocabulary, states, tuple(terms), np.arange(len(states)))

    @property
    def everything(self) -> Mask:
        return (1 << len(self.states)) - 1

    @cached_property
    def term_named(self) -> dict[str, Term]:
        return {term.variable.name: term for term in self.terms}

    def bound(self, needs: Needs) -> Mask:
        return intersection((self.term_named[name].bound for name in needs), self.everything)

    def length(self, terms: Iterable[Term | None]) -> float:
        """The code length of a relation or attribute with these terms. A reference pays for its definition."""
        schema = self.vocabulary.schema
        words = len(schema.relations) + sum(len(cls.attributes) for cls in schema.classes)
        given = sum(not term.definition for term in self.terms)
        each = (log(2 + given) + (len(term.needs) + term.named if term else 0.5) for term in terms)
        return log(2 + 2 * words + 2 * len(self.vocabulary.definitions)) + sum(each)

    def variables(self, types: Iterable[Objects]) -> tuple[Variable, ...]:
        """New variables. Rules give them readable names at the end."""
        return tuple(Variable(f"?{n}", type) for n, type in enumerate(types, len(self.terms)))

    def with_reference(self, term: Term) -> Scope:
        return replace(self, terms=(*self.terms, term))

    def select(self, rows: Numbers) -> Scope:
        """These rows only, each as often as it is listed."""
        picked = rows.tolist()
        terms = (replace(term, values=[term.values[row] for row in picked]) for term in self.terms)
        return Scope(self.vocabulary, [self.states[row] for row in picked], tuple(terms), rows)

    def widened(self, variables: Sequence[Variable], found: Sequence[tuple[int, Sequence[Object]]]) -> Scope:
        """A row for each way to bind more variables: a row of this scope, and an object for each."""
        wide = self.select(np.array([row for row, _ in found], dtype=np.intp))
        new = (Term(variable, [things[n] for _, things in found]) for n, variable in enumerate(variables))
        return replace(wide, terms=(*wide.terms, *new))

    def objects(self, type: Objects) -> list[tuple[int, Sequence[Object]]]:
        """Each row with each of its objects of a type."""
        classes = self.vocabulary.schema.with_subclasses(type.classes)
        rows = enumerate(self.states)
        return [(row, [thing]) for row, state in rows for cls in classes for thing in state.group(cls)]

    @cached_property
    def names(self) -> list[dict[Id, list[Term]]]:
        """For each row, the terms that name each object."""
        names: list[dict[Id, list[Term]]] = [{} for _ in self.states]
        for term in self.terms:
            for known, thing in zip(names, term.values if term.variable.classes else ()):
                if thing:
                    known.setdefault(thing.id, []).append(term)
        return names

    @cached_property
    def bindings(self) -> list[dict[str, Any]]:
        """For each row, the variables as the evaluator takes them."""
        columns = [(term.variable.name, term.values) for term in self.terms if not term.named]
        return [{name: values[row] for name, values in columns} for row in range(len(self.states))]

    @cached_property
    def quantities(self) -> list[Quantity]:
        return [quantity for term in self.terms for quantity in self._quantities(term)]

    def _quantities(self, term: Term) -> Iterator[Quantity]:
        if not isinstance(type := term.variable.type, Objects):
            yield Quantity(term.expr, type, term.values, term)
            return
        first, *others = (self.vocabulary.schema.attributes(cls) for cls in type.classes)
        for name, kind in first.items():
            if all(other.get(name) == kind for other in others):
                yield Quantity(Attr(term.expr, name), kind, [thing and thing[name] for thing in term.values], term)

    @cached_property
    def atoms(self) -> dict[Pattern, Mask]:
        """The rows in which each atom over the terms holds, if there are any."""
        return {pattern: mask_of([row for row, _ in found]) for pattern, found in self.matches().items()}

    def matches(self, blanks: bool = False, about: Sequence[Term] = ()) -> dict[Pattern, list[tuple[int, Row]]]:
        """The facts of each row under every pattern that fits them, in an order that the data's does not affect.

        Patterns have open places only with `blanks`, and mention one of the terms `about` if there are any.
        """
        found = defaultdict(list)
        blank: list[Term | None] = [None] if blanks else []
        for row, (state, names) in enumerate(zip(self.states, self.names)):
            wanted = [term.values[row].id for term in about]
            for relation, table in state.tables.items():
                for fact in _mentioning(table, wanted) if about else table:
                    if blanks or all(map(names.get, fact)):
                        for places in product(*[[*names.get(id, ()), *blank] for id in fact]):
                            found[relation, places].append((row, fact))
        patterns = (Pattern(*key) for key in found if not about or any(term in key[1] for term in about))
        return {pattern: found[pattern] for pattern in sorted(patterns, key=self.order)}

    def order(self, pattern: Pattern) -> tuple[int, list[int]]:
        """By relation as declared, and then by terms."""
        relation = list(self.vocabulary.schema.relation_named).index(pattern.relation)
        return relation, [self.terms.index(term) if term else len(self.terms) for term in pattern.places]

    def test(self, expr: Expr, terms: Sequence[Term | None], extra: float = 0) -> Test:
        """A condition over these terms, as the evaluator finds it."""
        needs, holds = needs_of(terms), self.vocabulary.evaluator.compile(expr)
        rows = members(self.bound(needs)).tolist()
        mask = mask_of([row for row in rows if holds(self.states[row], self.bindings[row])])
        return Test(expr, mask, self.length(terms) + extra, needs)

    def existence(self, reference: Term) -> Test:
        """Whether a reference has an object."""
        return Test(TRUE, reference.bound, self.length([reference]), reference.needs)


def _mentioning(table: Table, ids: Sequence[Id]) -> Iterable[Row]:
    indexes = (table.index((place,)) for place in range(len(next(iter(table)))))
    return dict.fromkeys(row for index in indexes for id in ids for row in index.get((id,), ()))


def needs_of(terms: Iterable[Term | None]) -> Needs:
    return frozenset().union(*(term.needs for term in terms if term))
