"""States that show something: made smaller while they still do, and varied in search of more."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from random import Random
from typing import Any

from rulekit.logic.numbers import exact
from rulekit.logic.schema import Schema
from rulekit.logic.types import BOOL, NUMBER, SYMBOL, Int, Objects, Type, Value
from rulekit.runtime.changes import Presence
from rulekit.runtime.factors import settled
from rulekit.runtime.members import members
from rulekit.runtime.state import Id, Object, State
from rulekit.runtime.transition import Action


def shrunk(state: State, schema: Schema, action: Action | None, shows: Callable[[State], object]) -> State:
    """A part of the state that still shows it, and would not without any one of its objects, facts or values."""
    keep = [*schema.object_named, *(action.arguments if action else ())]
    while True:
        smaller = state
        for thing in state.objects:
            if thing.id not in keep and (trial := _without(thing, smaller, schema)) and shows(trial):
                smaller = trial
        for fact in smaller.facts:
            if shows(trial := smaller.updated(remove=[fact])):
                smaller = trial
        for entry in smaller.values:
            if shows(trial := smaller.updated(values=[(*entry[:-1], None)])):
                smaller = trial
        if smaller is state:
            return state
        state = smaller


def _without(thing: Object, state: State, schema: Schema) -> State | None:
    """None if an attribute that is not optional refers to it."""
    for cls, names in schema.references.items():
        required = [name for name in names if not schema.declared(cls)[name].optional]
        if any(other[name] == thing.id != other.id for other in state.group(cls) for name in required):
            return None
    return settled(state, {Presence(thing.cls, thing.id): False}, schema)


def enlarged(state: State, sizes: Sequence[int]) -> Iterator[State]:
    """The state with one object copied, so that it and its copies, or all of its class, are so many."""
    for size in sizes:
        for thing in state.objects:
            for copies in dict.fromkeys([size - 1, size - len(state.group(thing.cls))]):
                yield _with_copies(state, thing, max(copies, 0))


def variations(state: State, schema: Schema, rng: Random) -> Iterator[State]:
    """Endless states that are a few edits away: a copied object, a nearby value, one fact more or less."""
    edits = [_with_copy, _with_nudge, _with_fact_toggled, *[_with_entry] * bool(schema.functions)]
    while True:
        varied = state
        for _ in range(rng.randint(1, 4)):
            varied = rng.choice(edits)(varied, schema, rng)
        yield varied


def _with_copy(state: State, schema: Schema, rng: Random) -> State:
    return _with_copies(state, rng.choice(state.objects), 1) if state.objects else state


def _with_copies(state: State, thing: Object, copies: int) -> State:
    ids = [*islice((id for id in count(1) if not state.find(id)), copies)]

    def rows(row: Sequence[Id]) -> list[list[Id]]:
        return [[new if id == thing.id else id for id in row] for new in ids] if thing.id in row else []

    return state.updated(
        [Object(id, thing.cls, thing.attributes) for id in ids],
        add=[(name, *new) for name, *row in state.facts for new in rows(row)],
        values=[(name, *new, value) for name, *row, value in state.values for new in rows(row)],
    )


def _with_nudge(state: State, schema: Schema, rng: Random) -> State:
    slots = [(thing, name) for thing in state.objects for name in thing.attributes]
    if not slots:
        return state
    thing, name = rng.choice(slots)
    attribute = schema.declared(thing.cls)[name]
    value = (
        None if attribute.optional and rng.random() < 0.2 else _near(thing[name], attribute.type, state, schema, rng)
    )
    return state.updated([Object(thing.id, thing.cls, {**thing.attributes, name: value})])


def _with_entry(state: State, schema: Schema, rng: Random) -> State:
    function = rng.choice(schema.functions)
    if (row := _row(function.places, state, schema, rng)) is None:
        return state
    value = _near(state.value(function.name, *row), function.type, state, schema, rng)
    return state.updated(values=[(function.name, *row, None if rng.random() < 0.2 else value)])


def _with_fact_toggled(state: State, schema: Schema, rng: Random) -> State:
    if not schema.relations:
        return state
    relation = rng.choice(schema.relations)
    if (row := _row(relation.places, state, schema, rng)) is None:
        return state
    fact = (relation.name, *row)
    return state.updated(remove=[fact]) if fact in state.facts else state.updated(add=[fact])


def _near(old: Any, type: Type, state: State, schema: Schema, rng: Random) -> Value:
    if isinstance(type, Objects):
        return (_row([type], state, schema, rng) or [old])[0]
    if type == BOOL:
        return not old
    if type == SYMBOL:
        held = ((t, name) for t in state.objects for name, own in schema.attributes(t.cls).items() if own == SYMBOL)
        return str(rng.choice([thing[name] for thing, name in held if thing[name] is not None] or ["other"]))
    if isinstance(type, Int) and type.size > 1:
        return tuple(part + rng.randint(-1, 1) for part in old or [0] * type.size)
    return exact((old or 0) + exact(rng.choice((-1, -0.25, 0.25, 1) if type == NUMBER else (-1, 1))))


def _row(places: Sequence[Objects], state: State, schema: Schema, rng: Random) -> list[Id] | None:
    ids = [[thing.id for thing in members(state, place.classes, schema)] for place in places]
    return [*map(rng.choice, ids)] if all(ids) else None
