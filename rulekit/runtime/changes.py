"""The smallest parts of a state that effects write, and sets of writes that must agree."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rulekit.errors import RulekitError, Span
from rulekit.logic.dependencies import Feature
from rulekit.logic.printer import show_value
from rulekit.runtime.state import Fact, Id, Object, Row, State


class Component(NamedTuple):
    """An attribute of an object, or one component of it if it is a vector."""

    cls: str
    id: Id
    attribute: str
    part: int | None

    def __str__(self) -> str:
        return f"`{self.attribute}{'' if self.part is None else [self.part]}` of {self.cls} {self.id}"


class FactSlot(NamedTuple):
    relation: str
    row: Row


class Presence(NamedTuple):
    """Whether an object exists."""

    cls: str
    id: Id


Slot = Component | FactSlot | Presence
Writes = Mapping[Slot, Any]


class ConflictError(RulekitError):
    """Two effects gave one component different values."""


class Changes:
    """Writes that happen together, with the effect that made each."""

    __slots__ = ("origins", "values")

    def __init__(self) -> None:
        self.values: dict[Slot, Any] = {}
        self.origins: dict[Slot, Span | None] = {}

    def write(self, slot: Slot, value: Any, origin: Span | None) -> None:
        """Equal values count once, and a fact both added and removed ends true."""
        if slot not in self.values:
            self.values[slot], self.origins[slot] = value, origin
        elif (other := self.values[slot]) != value:
            if not isinstance(slot, FactSlot):
                first = self.origins[slot]
                rival = f"the effect at {first.file}:{first.line}" if first else "another effect"
                message = f"this sets {slot} to {show_value(value)}, but {rival} sets it to {show_value(other)}"
                raise ConflictError(message, origin)
            self.values[slot] = True

    def absorb(self, other: "Changes") -> "Changes":
        for slot, value in other.values.items():
            self.write(slot, value, other.origins[slot])
        return self


def feature_of(slot: Slot) -> Feature:
    if isinstance(slot, FactSlot):
        return Feature("relation", slot.relation)
    if isinstance(slot, Component):
        return Feature("attribute", slot.cls, slot.attribute)
    return Feature("objects", slot.cls)


def read(state: State, slot: Slot) -> Any:
    """What a slot holds; None if it belongs to an object that is gone."""
    if isinstance(slot, FactSlot):
        return slot.row in state.table(slot.relation).rows
    thing = state.group(slot.cls).by_id.get(slot.id)
    if isinstance(slot, Presence):
        return thing is not None
    value: Any = thing.attributes.get(slot.attribute) if thing else None
    return value[slot.part] if slot.part is not None and isinstance(value, tuple) else value


def apply(state: State, writes: Writes) -> State:
    edited: dict[Id, Object] = {}
    add, remove, delete = list[Fact](), list[Fact](), list[Object]()
    for slot, value in writes.items():
        if type(slot) is Component:
            cls, id, attribute, part = slot
            thing = edited.get(id) or state.groups[cls].by_id[id]
            if part is not None:
                vector = thing[attribute]
                value = (*vector[:part], value, *vector[part + 1 :])
            if value != thing.attributes[attribute]:
                edited[id] = Object(id, cls, {**thing.attributes, attribute: value})
        elif type(slot) is FactSlot:
            if value != read(state, slot):
                (add if value else remove).append((slot.relation, *slot.row))
        elif type(slot) is Presence:
            delete.append(state.groups[slot.cls].by_id[slot.id])
    if not (edited or add or remove or delete):
        return state
    return state.updated(edited.values(), add=add, remove=remove, delete=delete)


def difference(before: State, after: State) -> dict[Slot, Any]:
    """The writes that turn one state into the other. Objects and attributes that appear have none."""
    writes: dict[Slot, Any] = {}
    for cls, group in before.groups.items():
        if (later := after.group(cls)) is group:
            continue
        for thing in group:
            if (new := later.by_id.get(thing.id)) is None:
                writes[Presence(cls, thing.id)] = False
            elif new != thing:
                writes.update(_changed_components(thing, new))
    for relation in {**before.tables, **after.tables}:
        if (old_rows := before.table(relation).rows) != (new_rows := after.table(relation).rows):
            writes.update({FactSlot(relation, row): False for row in old_rows if row not in new_rows})
            writes.update({FactSlot(relation, row): True for row in new_rows if row not in old_rows})
    return writes


def wrong_slots(expected: State, observed: State) -> list[Slot]:
    """Where two states differ, including the objects that only one of them has."""
    return [*difference(expected, observed) | difference(observed, expected)]


def _changed_components(before: Object, after: Object) -> dict[Slot, Any]:
    writes: dict[Slot, Any] = {}
    for name, old in before.attributes.items():
        new = after.attributes.get(name, old)
        if isinstance(old, tuple) and isinstance(new, tuple):
            changed = (part for part, (a, b) in enumerate(zip(old, new)) if a != b)
            writes.update({Component(before.cls, before.id, name, part): new[part] for part in changed})
        elif old != new:
            writes[Component(before.cls, before.id, name, None)] = new
    return writes
