"""The objects of a state that a variable can stand for."""

from collections.abc import Sequence

from rulekit.logic.schema import Schema
from rulekit.logic.types import Value
from rulekit.runtime.state import Object, State


def members(state: State, classes: Sequence[str], schema: Schema) -> list[Object]:
    """Those of these classes and of their subclasses."""
    return [thing for cls in schema.with_subclasses(classes) for thing in state.group(cls)]


def member(state: State, id: Value, classes: Sequence[str], schema: Schema) -> Object | None:
    """The one with this id, unless it is missing or of another class."""
    thing = state.find(id) if isinstance(id, int | str) else None
    return thing if thing and thing.cls in schema.with_subclasses(classes) else None
