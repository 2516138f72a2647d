"""The part of the rule language that the learner searches, in a form that is quick to build and to hash.

Every value is a tuple of integers here: booleans, symbols and the identities of objects go by their codes.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from rulekit.logic.types import Bool, Int, Symbol, Type

Numbers = tuple[int, ...]
Sort = Literal["int", "bool", "symbol", "object"]


class Role(NamedTuple):
    """What a variable stands for."""

    kind: Literal["subject", "only", "argument", "bound", "step", "heading", "parameter"]
    which: str | int = 0


SUBJECT = Role("subject")
"""The object that may change. `Role("only", cls)` is the one object of a class that always has just one."""
STEP = Role("step")
"""The direction of the change, so that one guard can serve every direction."""
HEADING = Role("heading")
"""The direction that is typical of the action, where the change has one of its own."""


class Ref(NamedTuple):
    """An attribute of a variable; without a name, the variable itself."""

    role: Role
    attribute: str
    sort: Sort
    size: int = 1
    view: tuple[tuple[int, int], ...] = ()
    """Components to read in place of the whole, as pairs of an index and a sign."""

    def component(self, index: int) -> Ref:
        return Ref(self.role, self.attribute, self.sort, 1, ((index, 1),))

    def term(self) -> Term:
        return Term(((1, self),), (0,) * self.size)


def ref_to(role: Role, attribute: str, type: Type) -> Ref:
    if isinstance(type, Int):
        return Ref(role, attribute, "int", type.size)
    return Ref(role, attribute, "bool" if type == Bool() else "symbol" if type == Symbol() else "object")


def identity(role: Role) -> Ref:
    """The variable itself."""
    return Ref(role, "", "object")


class Term(NamedTuple):
    """A sum of multiples of attributes, and a constant."""

    parts: tuple[tuple[int, Ref], ...]
    constant: Numbers

    def plus(self, ref: Ref, times: int = 1) -> Term:
        return Term((*self.parts, (times, ref)), self.constant)

    def component(self, index: int) -> Term:
        seen = ((times, ref, *(ref.view[index] if ref.view else (index, 1))) for times, ref in self.parts)
        return Term(tuple((times * sign, ref.component(n)) for times, ref, n, sign in seen), (self.constant[index],))

    def shifted(self, by: Iterable[int]) -> Term:
        return Term(self.parts, tuple(a + b for a, b in zip(self.constant, by)))


class Atom(NamedTuple):
    op: Literal["=", "!=", "<", "<=", ">", ">="]
    left: Term
    right: Term
    also: tuple[Term, ...] = ()
    """More terms that the left one may equal."""


class Join(NamedTuple):
    """Binds a variable to each object of these classes, or of any, for which `key` holds."""

    role: Role
    classes: tuple[str, ...]
    key: Atom | None = None
    """An equality with an attribute of the new variable on the left."""


class Use(NamedTuple):
    """A call of a definition that a person wrote."""

    name: str
    arguments: tuple[Term, ...]


class Many(NamedTuple):
    """Ends a query that needs at least so many bindings."""

    least: int


class Nearest(NamedTuple):
    """Ends a query of one join, and keeps only the bindings for which the term is least."""

    distance: Term


Item = Join | Atom | Use | Many | Nearest
Query = tuple[Item, ...]
"""Holds if some binding of its joins meets all the rest."""


@dataclass(frozen=True, slots=True)
class Test:
    """A query or its negation. In place of a query it may hold the whole guard of another law."""

    query: Query | Gate
    holds: bool = True
    length: float = field(default=0.0, compare=False)


@dataclass(frozen=True, slots=True)
class Gate:
    """All of its parts, or else any of them."""

    conjunctive: bool
    parts: tuple[Formula, ...] = ()


Formula = Test | Gate
ALWAYS, NEVER = Gate(True), Gate(False)


class Effect(NamedTuple):
    """Sets an attribute of the subject, or one component of it. Without a value, deletes the subject."""

    target: Ref
    value: Term | None = None
    referent: Query = ()
    """Binds the other object that the value reads."""


class Condition(NamedTuple):
    """A formula with the directions that it is about."""

    formula: Formula
    step: Numbers = ()
    heading: Numbers = ()


def gate(conjunctive: bool, parts: Iterable[Formula]) -> Formula:
    """The conjunction or disjunction, without repeats, needless nesting or constants."""
    flat = dict.fromkeys(inner for part in parts for inner in members(part, conjunctive))
    if (absorbing := Gate(not conjunctive)) in flat:
        return absorbing
    return next(iter(flat)) if len(flat) == 1 else Gate(conjunctive, tuple(flat))


def members(formula: Formula, conjunctive: bool = True) -> tuple[Formula, ...]:
    """The conjuncts, or else the disjuncts."""
    return formula.parts if isinstance(formula, Gate) and formula.conjunctive == conjunctive else (formula,)


def conjuncts(conditions: Iterable[Condition]) -> list[Condition]:
    return [condition._replace(formula=part) for condition in conditions for part in members(condition.formula)]


def negated(formula: Formula) -> Formula:
    if isinstance(formula, Gate):
        return Gate(not formula.conjunctive, tuple(map(negated, formula.parts)))
    return Test(formula.query, not formula.holds, formula.length)


def flattened(formula: Formula, kept: Container[Query | Gate] = ()) -> Formula:
    """The formula with the guards that it borrows written out, but for those that are to be kept."""
    if isinstance(formula, Gate):
        return gate(formula.conjunctive, (flattened(part, kept) for part in formula.parts))
    if isinstance(formula.query, Gate) and formula.query not in kept:
        return flattened(formula.query if formula.holds else negated(formula.query), kept)
    return formula


def tests_in(formula: Formula) -> Iterator[Test]:
    if isinstance(formula, Test):
        yield formula
    else:
        yield from (test for part in formula.parts for test in tests_in(part))


def queries(formula: Formula) -> Iterator[Query]:
    for test in tests_in(formula):
        yield from queries(test.query) if isinstance(test.query, Gate) else [test.query]


def refs(query: Query) -> Iterator[Ref]:
    for item in query:
        match item:
            case Atom(_, left, right, _) | Join(_, _, Atom(_, left, right, _)):
                yield from (ref for _, ref in (*left.parts, *right.parts))
            case Use(_, arguments):
                yield from (ref for term in arguments for _, ref in term.parts)


def free_roles(formula: Formula) -> list[Role]:
    """The variables that the formula reads and does not bind, in order of appearance."""
    found = (ref.role for query in queries(formula) for ref in refs(query))
    return [role for role in dict.fromkeys(found) if role.kind != "bound"]


def map_terms(formula: Formula, change: Callable[[Term], Term]) -> Formula:
    if isinstance(formula, Gate):
        return Gate(formula.conjunctive, tuple(map_terms(part, change) for part in formula.parts))
    if isinstance(formula.query, Gate):
        return map_terms(flattened(formula), change)
    return replace(formula, query=map_query(formula.query, change))


def map_query(query: Query, change: Callable[[Term], Term]) -> Query:
    def atom(old: Atom) -> Atom:
        return Atom(old.op, change(old.left), change(old.right), tuple(map(change, old.also)))

    def item(old: Item) -> Item:
        match old:
            case Join(role, classes, key):
                return Join(role, classes, key and atom(key))
            case Use(name, arguments):
                return Use(name, tuple(map(change, arguments)))
            case Nearest(distance):
                return Nearest(change(distance))
        return atom(old) if isinstance(old, Atom) else old

    return tuple(map(item, query))


def rename_term(term: Term, roles: Mapping[Role, Role]) -> Term:
    parts = ((times, ref._replace(role=roles.get(ref.role, ref.role))) for times, ref in term.parts)
    return Term(tuple(parts), term.constant)


def renamed(formula: Formula, roles: Mapping[Role, Role]) -> Formula:
    return map_terms(formula, lambda term: rename_term(term, roles))


def ground_term(term: Term, step: Numbers | None, heading: Numbers | None) -> Term:
    """The term with these directions in place of `STEP` and `HEADING`. None leaves one as it is."""
    values = {role: way for role, way in ((STEP, step), (HEADING, heading)) if way is not None}
    result = Term(tuple(part for part in term.parts if part[1].role not in values), term.constant)
    for times, ref in term.parts:
        if value := values.get(ref.role):
            viewed = [sign * value[index] for index, sign in ref.view] or value
            result = result.shifted(times * number for number in viewed)
    return result


def grounded(formula: Formula, step: Numbers | None, heading: Numbers | None) -> Formula:
    return map_terms(formula, lambda term: ground_term(term, step, heading))


def ground(condition: Condition) -> Formula:
    return grounded(*condition)
