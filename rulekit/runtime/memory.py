"""Attributes that data may leave out: hidden ones, which no observation holds, and optional ones."""

from rulekit.logic.schema import Schema
from rulekit.runtime.state import Object, State


def completed(state: State, schema: Schema) -> State:
    """The state with a default for each hidden attribute that it lacks, and `none` for each optional one."""
    changed = [
        thing.updated(**{name: value for name, value in defaults.items() if name not in thing.attributes})
        for cls, defaults in schema.omissible.items()
        for thing in state.group(cls)
        if not defaults.keys() <= thing.attributes.keys()
    ]
    return state.updated(changed) if changed else state


def observable(state: State, schema: Schema) -> State:
    """The state without its hidden attributes."""
    changed = [
        Object(thing.id, cls, {name: value for name, value in thing.attributes.items() if name not in hidden})
        for cls, hidden in schema.hidden.items()
        for thing in state.group(cls)
    ]
    return state.updated(changed) if changed else state


def remembering(observed: State, expected: State, schema: Schema) -> State:
    """An observed state, with the hidden attributes that its objects have in the expected one."""
    changed = [
        thing.updated(**{name: known[name] for name in hidden})
        for cls, hidden in schema.hidden.items()
        for thing in observed.group(cls)
        if (known := expected.group(cls).by_id.get(thing.id))
    ]
    return completed(observed.updated(changed) if changed else observed, schema)
