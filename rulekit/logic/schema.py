"""The vocabulary of a model: its classes, relations, functions, named objects and actions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from rulekit.logic.formulas import TRUE, Const, Expr, Variable
from rulekit.logic.nodes import Node
from rulekit.logic.types import Objects, Type, Value


@dataclass(frozen=True)
class Attribute(Node):
    """`rate: number`, `machine: machine?` or `hidden wait: int = 0`. One whose type is a class is a reference."""

    name: str
    type: Type
    optional: bool = False
    hidden: bool = False
    """No observation holds it. It starts at its `default` in each episode and each new object."""
    default: Value = None


@dataclass(frozen=True)
class Class(Node):
    """`class crate(weight: int) extends surface`. It has its parents' attributes too."""

    name: str
    attributes: tuple[Attribute, ...] = ()
    parents: tuple[str, ...] = ()


@dataclass(frozen=True)
class Relation(Node):
    """`relation on(block, block)`."""

    name: str
    places: tuple[Objects, ...] = ()


@dataclass(frozen=True)
class Function(Node):
    """`function road(place, place): int`. A state need not give it a value for every tuple of objects."""

    name: str
    places: tuple[Objects, ...]
    type: Type


@dataclass(frozen=True)
class NamedObject(Node):
    """`object table: surface`: every state has an object with this id."""

    name: str
    cls: str


@dataclass(frozen=True)
class Given(Node):
    """`name = value`: a constant of an action, or an attribute of a new object."""

    name: str
    value: Expr
    optional: bool = field(default=False, compare=False, repr=False, kw_only=True)
    """Whether the attribute may be `none`, as the type check found."""


@dataclass(frozen=True)
class ActionType(Node):
    """`action put(b: block) requires clear(b)`, or `action up with step = (0, -1)`."""

    name: str
    parameters: tuple[Variable, ...] = ()
    requires: Expr = TRUE
    constants: tuple[Given, ...] = ()

    @property
    def constant_named(self) -> dict[str, Const]:
        return {given.name: given.value for given in self.constants if isinstance(given.value, Const)}


@dataclass(frozen=True)
class Schema(Node):
    classes: tuple[Class, ...] = ()
    relations: tuple[Relation, ...] = ()
    objects: tuple[NamedObject, ...] = ()
    actions: tuple[ActionType, ...] = ()
    functions: tuple[Function, ...] = ()

    @cached_property
    def class_named(self) -> dict[str, Class]:
        return {cls.name: cls for cls in self.classes}

    @cached_property
    def relation_named(self) -> dict[str, Relation]:
        return {relation.name: relation for relation in self.relations}

    @cached_property
    def function_named(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions}

    @cached_property
    def object_named(self) -> dict[str, NamedObject]:
        return {named.name: named for named in self.objects}

    @cached_property
    def action_named(self) -> dict[str, ActionType]:
        return {action.name: action for action in self.actions}

    def lineage(self, cls: str) -> list[str]:
        """The class, its parents, their parents and so on, each once."""
        line = [cls]
        for name in line:
            line += [parent for parent in self.class_named[name].parents if parent not in line]
        return line

    def declared(self, cls: str) -> dict[str, Attribute]:
        """The attributes of a class, the inherited ones first."""
        ancestors = (self.class_named[name] for name in reversed(self.lineage(cls)))
        return {attribute.name: attribute for owner in ancestors for attribute in owner.attributes}

    def attributes(self, cls: str) -> dict[str, Type]:
        """The type of each attribute of a class."""
        return {name: attribute.type for name, attribute in self.declared(cls).items()}

    @cached_property
    def references(self) -> dict[str, tuple[str, ...]]:
        """Each class that has references, with their names."""
        found = {c: [n for n, t in self.attributes(c).items() if isinstance(t, Objects)] for c in self.class_named}
        return {cls: tuple(names) for cls, names in found.items() if names}

    @cached_property
    def reference_functions(self) -> tuple[str, ...]:
        return tuple(function.name for function in self.functions if isinstance(function.type, Objects))

    @cached_property
    def hidden(self) -> dict[str, dict[str, Value]]:
        """Each class that has hidden attributes, with their defaults."""
        found = {c: {n: a.default for n, a in self.declared(c).items() if a.hidden} for c in self.class_named}
        return {cls: defaults for cls, defaults in found.items() if defaults}

    @cached_property
    def omissible(self) -> dict[str, dict[str, Value]]:
        """Each class that has hidden or optional attributes, with what they hold where data leaves them out."""
        found = {
            cls: {name: a.default for name, a in self.declared(cls).items() if a.hidden or a.optional}
            for cls in self.class_named
        }
        return {cls: defaults for cls, defaults in found.items() if defaults}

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
