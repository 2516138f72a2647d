"""Where objects are, in a world that does not say which attribute is a position."""

from collections import Counter
from collections.abc import Iterable

from rulekit.logic.schema import Schema
from rulekit.logic.types import INT, Int, Type, type_of_value
from rulekit.runtime.state import Object, State

Cell = tuple[int, int]

_PLACE_NAMES = ("position", "pos", "at", "location", "cell", "xy", "x")


def position_attribute(source: State | Schema) -> str | None:
    """The attribute that says where things are: one that is named so, or else the commonest pair of integers."""
    fields: Iterable[tuple[str, Type]]
    if isinstance(source, Schema):
        fields = (field for cls in source.class_named for field in source.attributes(cls).items())
    else:
        samples = (next(iter(group)) for group in source.groups.values())
        fields = ((name, type_of_value(value)) for thing in samples for name, value in thing.attributes.items())
    counts = Counter(name for name, type in fields if type == Int(2) or (type == INT and name.lower() in _PLACE_NAMES))
    return max(counts, key=lambda name: (name.lower() in _PLACE_NAMES, counts[name]), default=None)


def cell_of(thing: Object, position: str | None) -> Cell | None:
    match thing.attributes.get(position or ""):
        case (int(x), int(y)):
            return x, y
        case int(x):
            return x, 0
    return None
