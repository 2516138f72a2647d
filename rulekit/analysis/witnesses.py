"""States that show something: made smaller while they still do, and varied in search of more."""

from collections.abc import Callable, Iterator
from itertools import count
from random import Random

from rulekit.logic.schema import Schema
from rulekit.logic.types import Value
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action


def shrunk(state: State, schema: Schema, action: Action | None, shows: Callable[[State], object]) -> State:
    """A part of the state that still shows it, and would not without any one of its objects or facts."""
    keep = [*schema.object_named, *(action.arguments if action else ())]
    while True:
        smaller = state
        for thing in state.objects:
            if thing.id not in keep and shows(trial := smaller.updated(delete=[thing])):
                smaller = trial
        for fact in smaller.facts:
            if shows(trial := smaller.updated(remove=[fact])):
                smaller = trial
        if smaller is state:
            return state
        state = smaller


def variations(state: State, schema: Schema, rng: Random) -> Iterator[State]:
    """Endless states that are a few edits away: a copied object, a nearby value, one fact more or less."""
    while True:
        varied = state
        for _ in range(rng.randint(1, 4)):
            varied = rng.choice([_with_copy, _with_nudge, _with_fact_toggled])(varied, schema, rng)
        yield varied


def _with_copy(state: State, schema: Schema, rng: Random) -> State:
    if not state.objects:
        return state
    thing = rng.choice(state.objects)
    copy = Object(next(id for id in count(1) if not state.find(id)), thing.cls, thing.attributes)
    facts = [(name, *(copy.id if id == thing.id else id for id in row)) for name, *row in state.facts]
    return state.updated([copy], add=facts)


def _with_nudge(state: State, schema: Schema, rng: Random) -> State:
    slots = [(thing, name) for thing in state.objects for name in thing.attributes]
    if not slots:
        return state
    thing, name = rng.choice(slots)
    value: Value
    match thing[name]:
        case bool(old):
            value = not old
        case int(old):
            value = old + rng.choice((-1, 1))
        case tuple(old):
            value = tuple(part + rng.randint(-1, 1) for part in old)
        case _:
            value = rng.choice([other[held] for other, held in slots if isinstance(other[held], str)])
    return state.updated([Object(thing.id, thing.cls, {**thing.attributes, name: value})])


def _with_fact_toggled(state: State, schema: Schema, rng: Random) -> State:
    if not schema.relations:
        return state
    relation = rng.choice(schema.relations)
    places = [
        [thing.id for cls in schema.with_subclasses(place.classes) for thing in state.group(cls)]
        for place in relation.places
    ]
    if not all(places):
        return state
    fact = (relation.name, *map(rng.choice, places))
    return state.updated(remove=[fact]) if fact in state.facts else state.updated(add=[fact])
