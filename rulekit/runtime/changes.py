"""The smallest parts of a state that effects write, and sets of writes that must agree."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from rulekit.errors import RulekitError, Span
from rulekit.logic.dependencies import Feature
from rulekit.logic.numbers import Exact
from rulekit.logic.printer import show_value
from rulekit.logic.schema import Schema
from rulekit.runtime.fresh import FreshIds
from rulekit.runtime.state import NO_OBJECTS, NO_VALUES, Entry, Fact, Id, Object, Row, State, called


class Component(NamedTuple):
    """An attribute of an object, or one component of it if it is a vector."""

    cls: str
    id: Id
    attribute: str
    part: int | None

    def __str__(self) -> str:
        return f"`{self.attribute}{'' if self.part is None else [self.part]}` of {called(self.cls, self.id)}"


class FactSlot(NamedTuple):
    relation: str
    row: Row


class ValueSlot(NamedTuple):
    """The value of a function for some objects, or one component of it."""

    function: str
    row: Row
    part: int | None

    def __str__(self) -> str:
        return f"`{self.function}({', '.join(map(str, self.row))}){'' if self.part is None else [self.part]}`"


class Presence(NamedTuple):
    """Whether an object exists. Writing False to it deletes the object, and writing an `Object` creates that."""

    cls: str
    id: Id


Slot = Component | FactSlot | ValueSlot | Presence
Writes = Mapping[Slot, Any]


class ConflictError(RulekitError):
    """Two effects gave one component different values."""


class Changes:
    """Writes that happen together, with the effect that made each; what they earn, and whether they end the episode."""

    reward: Exact = 0
    ends = False
    choices: tuple[list["Changes"], ...] = ()
    """For each `choose`, its alternatives, one of which is still to be added."""
    _ids: FreshIds | None = None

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
        if other.reward or other.ends:
            self.reward, self.ends = self.reward + other.reward, self.ends or other.ends
        return self

    @property
    def ids(self) -> FreshIds:
        self._ids = self._ids or FreshIds()
        return self._ids

    def sibling(self) -> "Changes":
        """No changes yet, in the same step: its new objects get other ids than these do."""
        changes = type(self)()
        changes._ids = self._ids or self.ids
        return changes

    def carried(self, start: State) -> "Changes":
        """No writes yet, for the next stage of a step from `start`. The reward and the ending so far stay."""
        changes = Changes()
        changes.reward, changes.ends, changes._ids = self.reward, self.ends, self._ids or FreshIds(start)
        return changes


class Discarded(Changes):
    """Changes that keep no write, and so never conflict."""

    def write(self, slot: Slot, value: Any, origin: Span | None) -> None:
        pass


def feature_of(slot: Slot) -> Feature:
    if isinstance(slot, FactSlot):
        return Feature("relation", slot.relation)
    if isinstance(slot, ValueSlot):
        return Feature("function", slot.function)
    if isinstance(slot, Component):
        return Feature("attribute", slot.cls, slot.attribute)
    return Feature("objects", slot.cls)


def objects_in(slot: Slot) -> tuple[Id, ...]:
    return slot.row if isinstance(slot, FactSlot | ValueSlot) else (slot.id,)


def is_reference(slot: Slot, schema: Schema) -> bool:
    if isinstance(slot, Component):
        return slot.attribute in schema.references.get(slot.cls, ())
    return isinstance(slot, ValueSlot) and slot.function in schema.reference_functions


def read(state: State, slot: Slot) -> Any:
    """What a slot holds; None if it belongs to an object that is gone."""
    if isinstance(slot, Component):
        cls, id, attribute, part = slot
        thing = state.groups.get(cls, NO_OBJECTS).by_id.get(id)
        value = thing.attributes.get(attribute) if thing else None
    elif isinstance(slot, FactSlot):
        return slot.row in state.table(slot.relation).rows
    elif isinstance(slot, ValueSlot):
        value, part = state.value(slot.function, *slot.row), slot.part
    else:
        return slot.id in state.group(slot.cls).by_id
    return value[part] if part is not None and isinstance(value, tuple) else value


def as_read(written: Any) -> Any:
    """What `read` gives for a slot to which this was written."""
    return isinstance(written, Object) or written


def apply(state: State, writes: Writes) -> State:
    edited: dict[Id, Object] = {}
    add: list[Fact] = []
    remove: list[Fact] = []
    delete: list[Object] = []
    entries: dict[Entry, Any] = {}
    for slot, value in writes.items():
        if type(slot) is Component:
            cls, id, attribute, part = slot
            thing = edited.get(id) or state.groups[cls].by_id[id]
            if part is not None:
                value = _with_component(thing.attributes[attribute], part, value)
            if value != thing.attributes[attribute]:
                edited[id] = Object(id, cls, {**thing.attributes, attribute: value})
        elif type(slot) is FactSlot:
            if value != read(state, slot):
                (add if value else remove).append((slot.relation, *slot.row))
        elif type(slot) is ValueSlot:
            old = entries.get(key := (slot.function, *slot.row), state.value(slot.function, *slot.row))
            if (value := value if slot.part is None else _with_component(old, slot.part, value)) != old:
                entries[key] = value
        elif type(slot) is Presence and value:
            edited[slot.id] = value
        elif type(slot) is Presence:
            delete.append(state.groups[slot.cls].by_id[slot.id])
    if not (edited or add or remove or delete or entries):
        return state
    values = [(*key, value) for key, value in entries.items()] if entries else ()
    return state.updated(edited.values(), add=add, remove=remove, delete=delete, values=values)


def _with_component(vector: Any, part: int, value: Any) -> Any:
    """A vector that is unset, or is to be, has all its components written, in order."""
    if value is None:
        return None
    return (*vector[:part], value, *vector[part + 1 :]) if vector else (value,)


def cleared(state: State, writes: Writes, gone: Container[Id], schema: Schema) -> Writes:
    """The writes, and `none` for every reference that would be left to an object that is gone."""
    slots: list[Slot] = [
        Component(cls, id, name, None)
        for cls, names in schema.references.items()
        for id in state.group(cls).by_id
        for name in names
    ]
    slots += [
        ValueSlot(n, row, None) for n in schema.reference_functions for row in state.functions.get(n, NO_VALUES).by_row
    ]
    slots += [slot for slot in writes if is_reference(slot, schema)]
    result = {**writes, **{slot: None for slot in slots if writes.get(slot, read(state, slot)) in gone}}
    for slot, new in writes.items():
        if isinstance(new, Object):
            result[slot] = new.updated(
                **{name: None for name in schema.references.get(new.cls, ()) if new[name] in gone}
            )
    return result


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
    for name in {**before.functions, **after.functions}:
        if (old := before.functions.get(name, NO_VALUES)) != (new_values := after.functions.get(name, NO_VALUES)):
            for row in {**old.by_row, **new_values.by_row}:
                changed = _changed_parts(old.by_row.get(row), new_values.by_row.get(row))
                writes.update({ValueSlot(name, row, part): value for part, value in changed})
    return writes


def wrong_slots(expected: State, observed: State) -> list[Slot]:
    """Where two states differ, including the objects that only one of them has."""
    return [*difference(expected, observed) | difference(observed, expected)]


def _changed_components(before: Object, after: Object) -> dict[Slot, Any]:
    writes: dict[Slot, Any] = {}
    for name, old in before.attributes.items():
        for part, value in _changed_parts(old, after.attributes.get(name, old)):
            writes[Component(before.cls, before.id, name, part)] = value
    return writes


def _changed_parts(old: Any, new: Any) -> list[tuple[int | None, Any]]:
    if old == new:
        return []
    if not all(isinstance(value, tuple | None) for value in (old, new)):
        return [(None, new)]
    unset = [None] * len(old or new)
    return [(part, b) for part, (a, b) in enumerate(zip(old or unset, new or unset)) if a != b]
