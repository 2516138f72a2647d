"""The states over a schema, as the solver sees them.

Objects are a sort `Thing`. A function gives each its class, and there is a function for each component of
an attribute and for each relation. A thing whose class is none of the schema's is not in the state.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.smt import Smt
from rulekit.logic.schema import Schema
from rulekit.logic.types import Bool, Int, Objects, Type, Value, ValueType, type_of_value

THING = "Thing"
_LONGEST_FORMULA = 2_000_000


class Term(NamedTuple):
    """A value or an object, component by component."""

    type: Type
    parts: tuple[Smt, ...]


class Function(NamedTuple):
    name: str
    sort: str


class TooLargeError(Exception):
    """The quantifiers of a formula cannot be written out for so many objects."""


def sorts(type: Type) -> tuple[str, ...]:
    """The sort of each component."""
    match type:
        case Int(size):
            return ("Int",) * size
        case Bool():
            return ("Bool",)
        case Objects():
            return (THING,)
    return ("Int",)


class Universe:
    """States of any size or, given a `size`, with at most that many objects of each class besides named ones.

    With a size, quantifiers are written out, and counts and recursion are exact. Without one, the solver is
    told only part of what those two mean: its proofs hold, but the states that it finds need checking.
    """

    def __init__(self, schema: Schema, size: int | None = None) -> None:
        self.schema = schema
        self.size = size
        self.statements = [f"(declare-sort {THING} 0)"]
        """Declarations and axioms. The list grows as formulas are built."""
        self.functions: dict[Hashable, Function] = {}
        self.symbols: dict[str, int] = {}
        self.kinds = {cls.name: n for n, cls in enumerate(schema.classes)}
        self._defined: dict[str, str] = {}
        self.function("class", (THING,), "Int")
        self.named = {named.name: self.constant(("named", named.name), THING) for named in schema.objects}
        self.slots = {cls: [self.constant((cls, n), THING) for n in range(size or 0)] for cls in self.kinds}
        for named in schema.objects:
            self.assume(self._has_class(self.named[named.name], named.cls))
            self.slots[named.cls].append(self.named[named.name])
        for cls, slots in self.slots.items():
            for slot in slots:
                self.assume(smt.either([self._has_class(slot, cls), smt.same(self.kind(slot), "(- 1)")]))
        if len(things := self._things(self.kinds)) > 1:
            self.assume(smt.apply("distinct", *things))

    def function(self, key: Hashable, places: Sequence[str], sort: str) -> str:
        """The name of an unknown function, declared when it is first asked for."""
        if key not in self.functions:
            name = f"f{len(self.functions)}"
            self.functions[key] = Function(name, sort)
            self.statements.append(f"(declare-fun {name} ({' '.join(places)}) {sort})")
        return self.functions[key].name

    def constant(self, key: Hashable, sort: str) -> Smt:
        return self.function(("constant", key, sort), (), sort)

    def defined(self, parameters: Iterable[tuple[str, str]], sort: str, body: Smt) -> str:
        """The name of a function with this body. The same body gets the same name."""
        text = f"({' '.join(f'({name} {of})' for name, of in parameters)}) {sort} {body}"
        if text not in self._defined:
            self._defined[text] = f"d{len(self._defined)}"
            self.statements.append(f"(define-fun {self._defined[text]} {text})")
        return self._defined[text]

    def assume(self, axiom: Smt) -> None:
        self.statements.append(f"(assert {axiom})")

    def value(self, value: Value) -> Term:
        match value:
            case bool():
                parts = [smt.YES if value else smt.NO]
            case int():
                parts = [smt.number(value)]
            case str():
                parts = [smt.number(self.symbols.setdefault(value, len(self.symbols)))]
            case _:
                parts = [smt.number(component) for component in value]
        return Term(type_of_value(value), tuple(parts))

    def components(self, attribute: str, type: ValueType) -> list[str]:
        return [self.function((attribute, type, n), (THING,), sort) for n, sort in enumerate(sorts(type))]

    def attribute(self, thing: Smt, name: str, type: ValueType) -> Term:
        return Term(type, tuple(smt.apply(function, thing) for function in self.components(name, type)))

    def fact(self, relation: str, things: Sequence[Smt]) -> Smt:
        function = self.function(("relation", relation), [THING] * len(things), "Bool")
        places = self.schema.relation_named[relation].places
        fitting = (self.belongs(thing, self.classes(place)) for thing, place in zip(things, places))
        return smt.every([smt.apply(function, *things), *fitting])

    def classes(self, type: Objects) -> tuple[str, ...]:
        return self.schema.with_subclasses(type.classes or self.kinds)

    def kind(self, thing: Smt) -> Smt:
        return smt.apply(self.functions["class"].name, thing)

    def belongs(self, thing: Smt, classes: Iterable[str]) -> Smt:
        """That an object of the state has exactly one of these classes."""
        return smt.either(self._has_class(thing, cls) for cls in classes)

    def present(self, thing: Smt, classes: Sequence[str]) -> Smt:
        """That a constant stands for an object of the state, of one of these classes."""
        listed = smt.either(smt.same(thing, slot) for slot in self._things(classes)) if self.size else smt.YES
        return smt.every([self.belongs(thing, classes), listed])

    def exists(self, name: str, classes: Sequence[str], body: Smt) -> Smt:
        body = smt.every([self.belongs(name, classes), body])
        if self.size:
            return smt.either(self._instances(name, classes, body))
        return smt.NO if body == smt.NO else f"(exists (({name} {THING})) {body})"

    def forall(self, name: str, classes: Sequence[str], body: Smt) -> Smt:
        return smt.negated(self.exists(name, classes, smt.negated(body)))

    def several(self, name: str, classes: Sequence[str], body: Callable[[Smt], Smt]) -> Smt:
        """That two different objects meet a condition."""
        other = f"{name}b"
        second = self.exists(other, classes, smt.every([smt.differ(name, other), body(other)]))
        return self.exists(name, classes, smt.every([body(name), second]))

    def total(self, name: str, classes: Sequence[str], term: Smt) -> Smt:
        """A sum over objects. Of an unlimited one the solver knows only that equal terms give equal sums."""
        term = smt.choose(self.belongs(name, classes), term, "0")
        if self.size:
            return smt.total(self._instances(name, classes, term))
        function = self.function("total", [f"(Array {THING} Int)"], "Int")
        return f"({function} (lambda (({name} {THING})) {term}))"

    def count(self, name: str, classes: Sequence[str], body: Smt) -> Smt:
        """The number of objects that meet a condition. None, one and more are always told apart."""
        counted = self.total(name, classes, smt.choose(body, "1", "0"))
        if self.size:
            return counted
        many = self.several(f"{name}a", classes, lambda thing: f"(let (({name} {thing})) {body})")
        some = smt.choose(many, f"(ite (< {counted} 2) 2 {counted})", "1")
        return smt.choose(self.exists(name, classes, body), some, "0")

    def _has_class(self, thing: Smt, cls: str) -> Smt:
        return smt.same(self.kind(thing), str(self.kinds[cls]))

    def _things(self, classes: Iterable[str]) -> list[Smt]:
        return [slot for cls in classes for slot in self.slots[cls]]

    def _instances(self, name: str, classes: Sequence[str], body: Smt) -> list[Smt]:
        things = self._things(classes)
        if len(body) * len(things) > _LONGEST_FORMULA:
            raise TooLargeError
        return [] if body == smt.NO else [f"(let (({name} {thing})) {body})" for thing in things]
