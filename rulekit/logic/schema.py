"""The vocabulary of a model: its classes, relations, named objects and actions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from rulekit.logic.formulas import TRUE, Expr, Variable
from rulekit.logic.nodes import Node
from rulekit.logic.types import Objects, ValueType


@dataclass(frozen=True)
class Attribute(Node):
    name: str
    type: ValueType


@dataclass(frozen=True)
class Class(Node):
    """`class crate(weight: int) extends surface`. It has its parent's attributes too."""

    name: str
    attributes: tuple[Attribute, ...] = ()
    parent: str | None = None


@dataclass(frozen=True)
class Relation(Node):
    """`relation on(block, block)`."""

    name: str
    places: tuple[Objects, ...] = ()


@dataclass(frozen=True)
class NamedObject(Node):
    """`object table: surface`: every state has an object with this id."""

    name: str
    cls: str


@dataclass(frozen=True)
class ActionType(Node):
    """`action put(b: block) requires clear(b)`."""

    name: str
    parameters: tuple[Variable, ...] = ()
    requires: Expr = TRUE


@dataclass(frozen=True)
class Schema(Node):
    classes: tuple[Class, ...] = ()
    relations: tuple[Relation, ...] = ()
    objects: tuple[NamedObject, ...] = ()
    actions: tuple[ActionType, ...] = ()

    @cached_property
    def class_named(self) -> dict[str, Class]:
        return {cls.name: cls for cls in self.classes}

    @cached_property
    def relation_named(self) -> dict[str, Relation]:
        return {relation.name: relation for relation in self.relations}

    @cached_property
    def object_named(self) -> dict[str, NamedObject]:
        return {named.name: named for named in self.objects}

    @cached_property
    def action_named(self) -> dict[str, ActionType]:
        return {action.name: action for action in self.actions}

    def lineage(self, cls: str) -> list[str]:
        """The class, its parent, and so on up."""
        line = [cls]
        while (parent := self.class_named[line[-1]].parent) is not None and parent not in line:
            line.append(parent)
        return line

    def attributes(self, cls: str) -> dict[str, ValueType]:
        """The attributes of a class, the inherited ones first."""
        ancestors = (self.class_named[name] for name in reversed(self.lineage(cls)))
        return {attribute.name: attribute.type for owner in ancestors for attribute in owner.attributes}

    def with_subclasses(self, classes: Iterable[str]) -> tuple[str, ...]:
        """Every class that an object of one of `classes` may have, in the order of declaration."""
        key = tuple(classes)
        if key not in self._subclasses:
            self._subclasses[key] = tuple(n for n in self.class_named if not {*key}.isdisjoint(self.lineage(n)))
        return self._subclasses[key]

    @cached_property
    def _subclasses(self) -> dict[tuple[str, ...], tuple[str, ...]]:
        return {}

    def topmost(self, classes: Iterable[str]) -> tuple[str, ...]:
        """Those of `classes` that have no ancestor among them, in the order of declaration."""
        given = set(classes)
        return tuple(n for n in self.class_named if n in given and given.isdisjoint(self.lineage(n)[1:]))
