"""Predicates, the conditions that they make up, and a condition's value in a state (Algorithms 3 and 4).

A condition names no quantifier and no connective. Its value says which of its predicates hold together for
some object, and so answers every formula over those predicates at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from operator import add, sub
from typing import Any, NamedTuple

from rulekit.logic.types import Value, type_of_value
from rulekit.runtime.state import Group, Id, Object, State


class Kind(IntEnum):
    """What a predicate says of the target x and another object y. Of two equal fits, the first is taken."""

    OWN = 0
    """`x.attribute = value`"""
    PRESENT = 1
    """Nothing: it holds for every y, and so tells whether there is one."""
    RELATIVE = 2
    """`y.attribute - x.attribute = value`. Booleans and symbols can only be equal, which has the value 0."""
    OTHER = 3
    """`y.attribute = value`"""


class Predicate(NamedTuple):
    kind: Kind
    cls: str | None
    """The class of y; None if the predicate is about the target alone."""
    attribute: str = ""
    value: Value = 0

    def rank(self) -> tuple[Any, ...]:
        """A total order that puts the plainest predicates first."""
        size = sum(map(abs, self.value)) if isinstance(self.value, tuple) else self.value
        return (
            self.kind,
            abs(size) if isinstance(size, int) else 0,
            self.cls,
            self.attribute,
            repr(self.value),
        )

    def holders(self, state: State, target: Object) -> Iterable[Object]:
        """The objects y for which the predicate holds, or the target if it holds of the target."""
        if self.cls is None:
            return (target,) if target[self.attribute] == self.value else ()
        group = state.group(self.cls)
        if self.kind is Kind.PRESENT:
            return group
        wanted = shifted(target[self.attribute], self.value) if self.kind is Kind.RELATIVE else self.value
        return group.index(((self.attribute, None),)).get(wanted, ())


Truths = tuple[Predicate, ...]
"""Those of a relation group's predicates that hold for one object."""
Case = frozenset[tuple[str | None, Truths]]
"""The value of a condition: for each of its relation groups, the truths that some object shows."""


@dataclass(frozen=True)
class Condition:
    """Predicates, plainest first. Those about the same class of y form a relation group."""

    predicates: tuple[Predicate, ...] = ()

    @cached_property
    def groups(self) -> dict[str | None, Truths]:
        classes = dict.fromkeys(predicate.cls for predicate in self.predicates)
        return {cls: tuple(p for p in self.predicates if p.cls == cls) for cls in classes}

    def evaluate(self, state: State, target: Object) -> Case:
        """Algorithm 4. Only the objects for which some predicate holds are visited."""
        case: list[tuple[str | None, Truths]] = []
        for cls in self.groups:
            truths = self.truths(cls, state, target)
            case += [(cls, shown) for shown in truths.values()]
            if len(truths) < (1 if cls is None else len(state.group(cls))):
                case.append((cls, ()))
        return frozenset(case)

    def truths(self, cls: str | None, state: State, target: Object) -> dict[Id, Truths]:
        """The truths of each object for which any predicate of one relation group holds."""
        truths: dict[Id, Truths] = {}
        for predicate in self.groups.get(cls, ()):
            for thing in predicate.holders(state, target):
                truths[thing.id] = (*truths.get(thing.id, ()), predicate)
        return truths

    def project(self, case: Case) -> Case:
        """This condition's value, given the value of a condition that has all of its predicates."""
        kept = self.groups
        return frozenset((cls, tuple(p for p in shown if p in kept[cls])) for cls, shown in case if cls in kept)

    def without(self, predicate: Predicate) -> "Condition":
        return Condition(tuple(p for p in self.predicates if p != predicate))

    def rank(self) -> tuple[Any, ...]:
        """A total order that puts the shortest and plainest conditions first."""
        return len(self.predicates), [predicate.rank() for predicate in self.predicates]

    def __add__(self, other: "Condition") -> "Condition":
        return Condition(tuple(sorted({*self.predicates, *other.predicates}, key=Predicate.rank)))

    def __le__(self, other: "Condition") -> bool:
        return set(self.predicates) <= set(other.predicates)


def true_predicates(state: State, target: Object) -> Iterator[tuple[Predicate, Sequence[Object]]]:
    """Algorithm 3: every basic predicate that holds of the target or of some object, with its holders."""
    for attribute, value in target.attributes.items():
        if value is not False:  # `x.on = false` says no more than `x.on = true` does.
            yield Predicate(Kind.OWN, None, attribute, value), (target,)
    for cls, group in state.groups.items():
        if cls != target.cls or len(group) > 1:
            yield from _true_in_group(cls, group, target)


def _true_in_group(cls: str, group: Group, target: Object) -> Iterator[tuple[Predicate, Sequence[Object]]]:
    members = list(group)
    yield Predicate(Kind.PRESENT, cls), members
    for attribute, sample in members[0].attributes.items():
        own = target.attributes.get(attribute)
        comparable = own is not None and type_of_value(own) == type_of_value(sample)
        for value, holders in group.index(((attribute, None),)).items():
            if value is not False:
                yield Predicate(Kind.OTHER, cls, attribute, value), holders
            if comparable and is_numeric(value):
                yield Predicate(Kind.RELATIVE, cls, attribute, difference(value, own)), holders
            elif comparable and value == own:
                yield Predicate(Kind.RELATIVE, cls, attribute), holders


def is_numeric(value: Value) -> bool:
    return not isinstance(value, (bool, str))


def difference(value: Any, origin: Any) -> Value:
    return tuple(map(sub, value, origin)) if isinstance(value, tuple) else int(value - origin)


def shifted(origin: Any, offset: Any) -> Value:
    """The value at an offset from another. An offset of 0 suits a value of any type."""
    if isinstance(offset, tuple):
        return tuple(map(add, origin, offset))
    moved: Value = origin + offset if offset else origin
    return moved
