"""The states over a schema, as the solver sees them.

Objects are a sort `Thing`. A function gives each its class, and there is a function for each component of
an attribute or a function, and for each relation. A thing whose class is none of the schema's is not in the state.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.terms import NOTHING, THING, Term, has_none, sorts, unset
from rulekit.logic.dependencies import deleted_classes
from rulekit.logic.rules import Theory
from rulekit.logic.schema import Schema
from rulekit.logic.types import ANY_OBJECT, Objects, Type, Value, type_of_value

_LONGEST_FORMULA = 2_000_000


class Function(NamedTuple):
    name: str
    sort: str


class TooLargeError(Exception):
    """The quantifiers of a formula cannot be written out for so many objects or values."""


class Universe:
    """States of any size or, given a `size`, with at most that many objects of each class besides named ones.

    With a size, quantifiers are written out, and counts and recursion are exact. Without one, the solver is
    told only part of what those two mean, and never all of `first`: its proofs hold, but the states that it finds
    need checking. A named object may be gone if all the `models` can delete it.
    """

    def __init__(self, schema: Schema, models: Sequence[Theory], size: int | None = None) -> None:
        self.schema = schema
        self.size = size
        self.statements = [f"(declare-sort {THING} 0)", f"(declare-const {NOTHING} {THING})"]
        """Declarations and axioms. The list grows as formulas are built."""
        self.functions: dict[Hashable, Function] = {}
        self.symbols: dict[str, int] = {}
        self.kinds = {cls.name: n for n, cls in enumerate(schema.classes)}
        self._defined: dict[str, str] = {}
        self.function("class", (THING,), "Int")
        self.named = {named.name: self.constant(("named", named.name), THING) for named in schema.objects}
        self.slots = {cls: [self.constant((cls, n), THING) for n in range(size or 0)] for cls in self.kinds}
        self.declared = {cls: schema.declared(cls) for cls in self.kinds}
        self._fields: dict[Hashable, list[str]] = {}
        deletable = [deleted_classes(model) for model in models] if schema.objects else []
        for named in schema.objects:
            if not all(named.cls in classes for classes in deletable):
                self.assume(self._has_class(self.named[named.name], named.cls))
            self.slots[named.cls].append(self.named[named.name])
        for cls, slots in self.slots.items():
            for slot in slots:
                self.assume(smt.either([self._has_class(slot, cls), smt.same(self.kind(slot), "(- 1)")]))
        if len(things := self._things(self.kinds)) > 1:
            self.assume(smt.apply("distinct", *things))
        if schema.references or schema.reference_functions:
            self._assume_references()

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
            case Fraction():
                parts = [smt.ratio(value)]
            case _:
                parts = [smt.number(component) for component in value or ()]
        return Term(type_of_value(value), tuple(parts))

    def components(self, name: str, type: Type, places: int | None = None) -> list[str]:
        """The unknown functions behind an attribute or, given its number of places, a function of the schema.

        The last says whether it is set. References and symbols do without it.
        """
        key, things = (name, places, generic(type)), [THING] * (1 if places is None else places)
        own = sorts(type) if has_none(type) else (*sorts(type), "Bool")
        return [self.function((key, n), things, sort) for n, sort in enumerate(own)]

    def attribute(self, thing: Smt, name: str, type: Type) -> Term:
        if (key := (name, generic(type))) not in self._fields:
            raw = [smt.apply(function, "p0") for function in self.components(name, type)]
            owners = {c: own[name] for c, own in self.declared.items() if name in own}
            if isinstance(type, Objects):
                targets = {cls: a.type for cls, a in owners.items() if isinstance(a.type, Objects)}
                ways = ([self._has_class("p0", c), self.present(raw[0], self.classes(t))] for c, t in targets.items())
                is_set = smt.either(map(smt.every, ways))
            else:
                optional = self.belongs("p0", [cls for cls, attribute in owners.items() if attribute.optional])
                is_set = smt.YES if has_none(type) else smt.implies(optional, raw[-1])
            self._fields[key] = self._field(self.components(name, type), ["p0"], type, is_set)
        return _applied(self._fields[key], [thing], type)

    def entry(self, function: str, things: Sequence[Smt]) -> Term:
        """The value of a function of the schema."""
        declared = self.schema.function_named[function]
        if function not in self._fields:
            type, names = declared.type, [f"p{n}" for n in range(len(things))]
            components = self.components(function, type, len(things))
            needs = [self.belongs(name, self.classes(place)) for name, place in zip(names, declared.places)]
            last = smt.apply(components[-1], *names)
            needs += [self.present(last, self.classes(type))] if isinstance(type, Objects) else []
            is_set = smt.every([*needs, smt.YES if has_none(type) else last])
            self._fields[function] = self._field(components, names, type, is_set)
        return _applied(self._fields[function], things, declared.type)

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

    def total(self, name: str, classes: Sequence[str], term: Smt, sort: str = "Int") -> Smt:
        """A sum over objects. Of an unlimited one the solver knows only that equal terms give equal sums."""
        term = smt.choose(self.belongs(name, classes), term, smt.ZERO[sort])
        if self.size:
            return smt.total(self._instances(name, classes, term), sort)
        function = self.function(("total", sort), [f"(Array {THING} {sort})"], sort)
        return f"({function} (lambda (({name} {THING})) {term}))"

    def extreme(self, name: str, classes: Sequence[str], term: Term, better: Smt) -> Smt:
        """The best value of a term, over the objects for which it is defined. `better` is one of `old` and `new`."""
        counts = smt.every([self.belongs(name, classes), term.defined])
        if not self.size:
            return self.opaque(better, name, THING, term._replace(defined=counts))
        candidates = zip(self._instances(name, classes, counts), self._instances(name, classes, *term.parts))
        return best_of(candidates, better, *sorts(term.type))

    def opaque(self, key: str, name: str, domain: str, term: Term) -> Smt:
        """An aggregate of a term, where it is defined. The solver knows only that equal terms give equal results."""
        (sort,) = sorts(term.type)
        function = self.function((key, domain, sort), [f"(Array {domain} Bool)", f"(Array {domain} {sort})"], sort)
        bodies = term.defined, smt.choose(term.defined, term.parts[0], smt.ZERO[sort])
        return smt.apply(function, *(f"(lambda (({name} {domain})) {body})" for body in bodies))

    def count(self, name: str, classes: Sequence[str], body: Smt) -> Smt:
        """The number of objects that meet a condition. None, one and more are always told apart."""
        counted = self.total(name, classes, smt.choose(body, "1", "0"))
        if self.size:
            return counted
        many = self.several(f"{name}a", classes, lambda thing: f"(let (({name} {thing})) {body})")
        some = smt.choose(many, f"(ite (< {counted} 2) 2 {counted})", "1")
        return smt.choose(self.exists(name, classes, body), some, "0")

    def _field(self, components: list[str], things: list[str], type: Type, is_set: Smt) -> list[str]:
        """Functions that give what is stored, which is the same wherever nothing is set."""
        if is_set == smt.YES:
            return components[: len(sorts(type))]
        parameters = [(thing, THING) for thing in things]
        parts = zip(components, sorts(type), unset(type))
        field = [self.defined(parameters, s, smt.choose(is_set, smt.apply(f, *things), no)) for f, s, no in parts]
        return field if has_none(type) else [*field, self.defined(parameters, "Bool", is_set)]

    def _assume_references(self) -> None:
        self.assume(smt.same(self.kind(NOTHING), "(- 2)"))
        for cls, names in self.schema.references.items():
            for attribute in (self.declared[cls][name] for name in names if not self.declared[cls][name].optional):
                (target,) = self.attribute("x", attribute.name, attribute.type).parts
                self.assume(self.forall("x", [cls], smt.differ(target, NOTHING)))

    def _has_class(self, thing: Smt, cls: str) -> Smt:
        return smt.same(self.kind(thing), str(self.kinds[cls]))

    def _things(self, classes: Iterable[str]) -> list[Smt]:
        return [slot for cls in classes for slot in self.slots[cls]]

    def _instances(self, name: str, classes: Sequence[str], body: Smt) -> list[Smt]:
        things = self._things(classes)
        if len(body) * len(things) > _LONGEST_FORMULA:
            raise TooLargeError
        return [] if body == smt.NO else [f"(let (({name} {thing})) {body})" for thing in things]


def best_of(candidates: Iterable[tuple[Smt, Smt]], better: Smt, sort: str) -> Smt:
    """The best of some values, each after the condition under which it counts."""
    best = "old"
    for takes, new in candidates:
        kept = smt.choose("takes", smt.choose("any", better, "new"), "old")
        best = smt.let({"takes": takes, "new": new}, smt.let({"old": kept, "any": "(or any takes)"}, best))
    return smt.let({"old": smt.ZERO[sort], "any": smt.NO}, best)


def limited(formulas: Iterable[Smt]) -> Iterator[Smt]:
    """The instances of a quantifier, unless they are too long together."""
    length = 0
    for formula in formulas:
        if (length := length + len(formula)) > _LONGEST_FORMULA:
            raise TooLargeError
        yield formula


def generic(type: Type) -> Type:
    """The type without its classes, which two models may list differently."""
    return ANY_OBJECT if isinstance(type, Objects) else type


def _applied(field: list[str], things: Sequence[Smt], type: Type) -> Term:
    stored, size = [smt.apply(function, *things) for function in field], len(sorts(type))
    return Term(type, tuple(stored[:size]), smt.every(stored[size:]))
