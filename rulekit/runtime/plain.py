"""States and actions as plain data, in the shapes that recordings and tasks use."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from rulekit.errors import RulekitError, warn
from rulekit.logic.numbers import Exact, plain_number
from rulekit.logic.types import Value
from rulekit.runtime.frames import check_sizes, is_plain
from rulekit.runtime.legends import Legend, as_frame, plain_frame
from rulekit.runtime.state import Entry, Fact, Id, Object, State, as_object
from rulekit.runtime.transition import Action, Transition
from rulekit.runtime.values import as_name, as_number, as_value

StateLike = State | Sequence[Mapping[str, Any] | Object] | Mapping[str, Any]
"""A state, a list of objects such as `{"id": 0, "class": "agent", "pos": [3, 2]}`, or
`{"objects", "facts", "values"}`; or a frame: `{"legend", "grid"}`, or an array."""
ActionLike = Action | str | int | Sequence[Any]
"""An action, its name, or a list of its name and arguments."""


def as_state(data: StateLike) -> State:
    if isinstance(data, State):
        return data
    if frame := _frame_in(data):
        legend = None if frame.get("legend") is None else Legend(frame["legend"])
        return as_frame(frame["grid"], legend, frame.get("attributes"))
    parts: Mapping[str, Any] = data if isinstance(data, Mapping) else {"objects": data}
    objects, facts, values = parts.get("objects"), parts.get("facts") or (), parts.get("values")
    if not isinstance(objects, list | tuple) or not isinstance(facts, list | tuple | set):
        raise RulekitError('a state is a list of objects, or {"objects": [...], "facts": [...], "values": [...]}')
    things = [as_object(thing) for thing in objects]
    ids = distinct_ids(things)
    return State.of(things, checked_facts(facts, ids), checked_values(values, ids))


def _frame_in(data: Any) -> Mapping[str, Any]:
    """`{"grid": ...}` if the data is a frame in any form, and else nothing."""
    if isinstance(data, Mapping):
        return data if "grid" in data and "objects" not in data else {}
    rows = isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple)
    return {"grid": data} if rows or getattr(data, "ndim", 0) > 1 else {}


def as_reward(data: Any) -> Exact | None:
    """Anything but a number within the limits is some other tool's key of the same name, and is ignored."""
    try:
        return None if data is None else as_number(data, "the reward")
    except RulekitError:
        return None


def on_grid(number: int | Decimal, size: float) -> int:
    """The nearest whole number of steps of `size`. Halves go up, so that cell centres stay apart."""
    return math.floor(number / Decimal(str(size)) + Decimal("0.5"))


def distinct_ids(objects: Iterable[Object]) -> set[Id]:
    ids: set[Id] = set()
    for thing in objects:
        if thing.id in ids:
            raise RulekitError(f"two objects of one state have the id {thing.id!r}")
        ids.add(thing.id)
    return ids


def checked_facts(facts: Iterable[Any], ids: set[Id], what: str = "fact") -> list[Fact]:
    checked = []
    for fact in facts:
        if not (isinstance(fact, list | tuple) and fact):
            raise RulekitError(f'a fact is a list such as ["on", "a", "b"], not {reprlib.repr(fact)}')
        for argument in fact[1:]:
            if not isinstance(argument, int | str) or argument not in ids:
                raise RulekitError(
                    f"the {what} {reprlib.repr(fact)} is about {reprlib.repr(argument)}, which is no object's id"
                )
        checked.append((as_name(fact[0], "a relation"), *fact[1:]))
    return checked


def checked_values(entries: Any, ids: set[Id]) -> list[Entry]:
    """If no entry starts with a name, `values` is some other tool's key."""
    if isinstance(entries, list | tuple | set | None) and not entries:
        return []
    if not isinstance(entries, list | tuple | set) or not any(map(_starts_with_a_name, entries)):
        warn('a state\'s "values" are ignored, since they are no list such as [["road", "a", "b", 22]]')
        return []
    checked: dict[Fact, Value] = {}
    for entry in entries:
        if not (isinstance(entry, list | tuple) and len(entry) > 1):
            raise RulekitError(f'a value is a list such as ["road", "a", "b", 22], not {reprlib.repr(entry)}')
        (key,) = checked_facts([entry[:-1]], ids, "value")
        value = as_value(entry[-1], f"`{key[0]}`")
        if checked.setdefault(key, value) != value:
            raise RulekitError(f"{reprlib.repr(entry[:-1])} has two values")
    return [(*key, value) for key, value in checked.items()]


def _starts_with_a_name(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and bool(entry) and isinstance(entry[0], str)


def as_action(data: ActionLike) -> Action:
    if isinstance(data, Action):
        return data
    data = getattr(data, "tolist", lambda: data)()
    name, *arguments = data if isinstance(data, list | tuple) and data else [data]
    name = str(name) if type(name) is int else as_name(name, "an action")
    return Action(name, tuple(as_value(argument, f"an argument of `{name}`") for argument in arguments))


def as_transition(item: Any) -> Transition:
    match item:
        case Transition():
            return item
        case {"state": state, "action": action, "next": after}:
            ended, reward = bool(item.get("terminal")), item.get("reward")
        case [state, action, after, *rest] if len(rest) <= 1 and all(flag in (0, 1, None) for flag in rest):
            ended, reward = any(rest), None
        case _:
            mapping = '{"state": ..., "action": ..., "next": ..., "reward": ...}'
            raise RulekitError(f"a transition is (state, action, next), with true or false for an ending, or {mapping}")
    state, after = as_state(state), as_state(after)
    check_sizes(state, after)
    return Transition(state, as_action(action), after, ended, as_reward(reward))


def plain_state(state: State, like: Any = None) -> Any:
    """The state as JSON data, in the shape of the plain state `like`: its order of objects, its lists of one."""
    if state.grid and (is_plain(state) if like is None else _frame_in(like)):
        more = {name: plain_value(value) for name, value in state.grid.attributes.items() if name != "size"}
        return plain_frame(state, _frame_in(like)) | ({"attributes": more} if more else {})
    given = like.get("objects") if isinstance(like, Mapping) else like
    models = {data["id"]: data for data in given or ()}
    rank = {id: n for n, id in enumerate(models)}
    things = sorted(state.objects, key=lambda thing: rank.get(thing.id, len(rank)))
    objects = [plain_object(thing, models.get(thing.id)) for thing in things]
    if state.tables or state.functions or isinstance(like, Mapping):
        values = [[*entry[:-1], plain_value(entry[-1])] for entry in state.values]
        return {"objects": objects, "facts": [list(fact) for fact in state.facts]} | (
            {"values": values} if values else {}
        )
    return objects


def plain_object(thing: Object, like: Mapping[str, Any] | None = None) -> dict[str, Any]:
    data: dict[str, Any] = {"id": thing.id, "class": thing.cls}
    for name, value in thing.attributes.items():
        boxed = like is not None and isinstance(like.get(name), list)
        data[name] = [plain_value(value)] if boxed and not isinstance(value, tuple | None) else plain_value(value)
    return data


def plain_value(value: Value) -> Any:
    return list(value) if isinstance(value, tuple) else plain_number(value) if isinstance(value, Fraction) else value


def plain_action(action: Action) -> Any:
    return [action.name, *map(plain_value, action.arguments)] if action.arguments else action.name
