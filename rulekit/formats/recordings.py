"""Recordings in JSON Lines: a transition a line, or a state a line."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

import msgspec

from rulekit.errors import RulekitError, Span, warn
from rulekit.formats.files import PathLike, read_lines, write_file
from rulekit.runtime.frames import check_sizes
from rulekit.runtime.plain import (
    as_action,
    as_reward,
    as_state,
    checked_facts,
    checked_values,
    distinct_ids,
    on_grid,
    plain_action,
    plain_state,
    plain_value,
)
from rulekit.runtime.state import Group, Id, Object, State, Table, as_object
from rulekit.runtime.transition import Chances, Transition
from rulekit.runtime.values import as_value

_REMEMBERED_OBJECTS = 60_000
_OTHER_NAMES = {"next_state": "next", "nextstate": "next", "done": "terminal", "terminated": "terminal"}


class _Relational(msgspec.Struct):
    """Or a frame."""

    objects: list[msgspec.Raw] | None = None
    facts: list[Any] = []
    values: Any = None
    legend: Any = None
    grid: Any = None
    attributes: Any = None


class _Line(msgspec.Struct):
    state: list[msgspec.Raw] | _Relational
    action: Any = None
    next: list[msgspec.Raw] | _Relational | None = None
    terminal: bool | None = None
    reward: Any = None
    episode: Any = None
    marginals: Any = None


class _States:
    """Decodes states. An object whose text was seen before is not decoded again, and equal groups are shared."""

    def __init__(self, grid: float | None) -> None:
        self._grid = grid
        self.fractional: set[str] = set()
        """The attributes in which a fraction has been met. All their values are counted in steps of the grid."""
        self._objects: dict[bytes, Object] = {}
        self._texts: list[msgspec.Raw] | _Relational = []
        self._last = State({}, {})
        self._ids: set[Id] = set()

    def decode(self, data: list[msgspec.Raw] | _Relational) -> State:
        if data != self._texts:
            self._last, self._texts = self._decode(data), data
        return self._last

    def _decode(self, data: list[msgspec.Raw] | _Relational) -> State:
        texts, facts, values = (data, [], []) if isinstance(data, list) else (data.objects, data.facts, data.values)
        if texts is None:
            assert isinstance(data, _Relational)
            parts = {name: part for name, part in msgspec.structs.asdict(data).items() if part is not None}
            return as_state(parts)
        if texts and bytes(texts[0]).startswith(b"["):  # A frame, as an array.
            return as_state([*map(msgspec.json.decode, texts)])
        known = self._objects.get
        things = [known(text) or self._new_object(text) for text in map(bytes, texts)]
        members: dict[str, dict[Id, Object]] = {thing.cls: {} for thing in things}
        for thing in things:
            members[thing.cls][thing.id] = thing
        if len(ids := set().union(*members.values())) < len(things):
            distinct_ids(things)
        groups = {
            cls: old if (old := self._last.group(cls)).by_id == by_id else Group(by_id)
            for cls, by_id in members.items()
        }
        tables: dict[str, Table] = {}
        if facts:
            for relation, table in State.of((), checked_facts(facts, ids)).tables.items():
                tables[relation] = old_table if (old_table := self._last.table(relation)) == table else table
        if not values:
            return State(groups, tables)
        if ids == self._ids and isinstance(self._texts, _Relational) and values == self._texts.values:
            return State(groups, tables, self._last.functions)
        self._ids = ids
        return State(groups, tables, State.of((), (), checked_values(values, ids)).functions)

    def _new_object(self, text: bytes) -> Object:
        if len(self._objects) > _REMEMBERED_OBJECTS:
            self._objects.clear()
        data = msgspec.json.decode(text)
        if self._grid and isinstance(data, dict):
            data = {name: self._on_grid(name, value, self._grid) for name, value in data.items()}
        thing = self._objects[text] = as_object(data)
        return thing

    def _on_grid(self, name: str, value: Any, size: float) -> Any:
        numbers = value if isinstance(value, list) else [value]
        if name == "id" or not all(type(number) in (int, float) and abs(number) < 1e30 for number in numbers):
            return value
        if any(number != int(number) for number in numbers):
            self.fractional.add(name)
        return [on_grid(Decimal(str(number)), size) for number in numbers] if name in self.fractional else value


def read_recording(path: PathLike, grid: float | None = None) -> Iterator[Transition]:
    """The transitions of a file. A line without `next` leads to the following line of the same `episode`."""
    states = _States(grid)
    if grid:
        scout = _States(grid)
        deque(_transitions(path, scout), maxlen=0)
        states.fractional = scout.fractional
    return _transitions(path, states)


def _transitions(path: PathLike, states: _States) -> Iterator[Transition]:
    decoder = msgspec.json.Decoder(_Line, strict=False)
    unfinished: tuple[Any, Transition] | None = None
    lines = ((number, text) for number, text in read_lines(path) if not text.isspace())
    for count, (number, text) in enumerate(lines):
        span = Span(str(path), number)
        try:
            line = decoder.decode(text)
            if not count:
                keys = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
                check_keys(keys, {*_Line.__struct_fields__} - keys.keys(), span)
            state, reward = states.decode(line.state), as_reward(line.reward)
            if line.next is not None:
                if line.action is None:
                    raise RulekitError('a transition needs an "action"')
                action, after = as_action(line.action), states.decode(line.next)
                check_sizes(state, after)
                truth = _truth(line.marginals, state) if line.marginals else None
                yield Transition(state, action, after, bool(line.terminal), reward, truth=truth, span=span)
                continue
            if unfinished and unfinished[0] == line.episode:
                check_sizes(unfinished[1].state, state)
                yield replace(unfinished[1], next=state, terminal=bool(line.terminal))
            ends = line.terminal or line.action in (None, "")
            unfinished = (
                None
                if ends
                else (line.episode, Transition(state, as_action(line.action), state, reward=reward, span=span))
            )
        except msgspec.ValidationError as error:
            message = f'a line is {{"state": [...], "action": ..., "next": [...]}}, in lower case: {error}'
            raise RulekitError(message, span) from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise RulekitError(f"a recording has one JSON object on each line: {error}", span) from None
        except RulekitError as error:
            raise error.at(span) from None


def check_keys(keys: Iterable[str], absent: Collection[str], span: Span | None) -> None:
    """Other keys are ignored, so one that was meant as an `absent` one of ours would be lost in silence."""
    for key in sorted(keys):
        if (meant := _OTHER_NAMES.get(key.lower(), key.lower())) in absent:
            warn(f'the key "{key}" is ignored; did you mean "{meant}"?', span)


def _truth(marginals: Any, state: State) -> Chances | None:
    """`{id: [[value, probability], ...]}`: how the only attribute of each of these objects is drawn."""
    things = {str(thing.id): thing for thing in state.objects if len(thing.attributes) == 1}
    try:
        return [
            [
                (
                    float(p),
                    state.updated([things[id].updated(**dict.fromkeys(things[id].attributes, as_value(v, id)))]),
                )
                for v, p in values
            ]
            for id, values in marginals.items()
        ]
    except (AttributeError, KeyError, TypeError, ValueError, RulekitError):
        return None  # Some other tool's key of the same name, which is ignored like any other.


def write_recording(path: PathLike, transitions: Iterable[Transition]) -> None:
    write_file(path, map(_line, transitions))


def _line(transition: Transition) -> str:
    record = {
        "state": plain_state(transition.state),
        "action": plain_action(transition.action),
        "next": plain_state(transition.next),
    }
    if transition.reward is not None:
        record["reward"] = plain_value(transition.reward)
    return msgspec.json.encode(record | ({"terminal": True} if transition.terminal else {})).decode() + "\n"
