"""Recordings in JSON Lines: a transition a line, or a state a line."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import compress
from operator import ne
from typing import Any, NamedTuple, TypeVar

import msgspec

from rulekit.errors import RulekitError, Span, warn
from rulekit.formats.files import PathLike, read_lines, write_file
from rulekit.logic.numbers import Exact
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
from rulekit.runtime.transition import Action, Chances, Transition
from rulekit.runtime.values import as_value

Text = TypeVar("Text", str, bytes)
T = TypeVar("T")

_REMEMBERED_TEXT = 2**20
"""The characters of the lines, and of the states, that are kept with their meaning. Objects get four times that."""
_OTHER_NAMES = {"next_state": "next", "nextstate": "next", "done": "terminal", "terminated": "terminal"}


class _Relational(msgspec.Struct):
    """A state that is a JSON object: its objects, facts and values, or else a frame."""

    objects: list[msgspec.Raw] | None = None
    facts: list[Any] = []
    values: Any = None
    legend: Any = None
    grid: Any = None
    attributes: Any = None


class _Line(msgspec.Struct):
    state: msgspec.Raw
    action: Any = None
    next: msgspec.Raw = msgspec.Raw(b"null")
    terminal: bool | None = None
    reward: Any = None
    episode: Any = None
    marginals: Any = None
    done: Any = None
    terminated: Any = None


class _Step(NamedTuple):
    """What a line says."""

    state: State
    action: Action | None
    next: State | None
    terminal: bool
    reward: Exact | None
    episode: str
    truth: Chances | None
    misnamed: bool
    """Whether it tells of an ending by another key than `terminal`."""


_LINE = msgspec.json.Decoder(_Line, strict=False)
_STATE: msgspec.json.Decoder[list[msgspec.Raw] | _Relational] = msgspec.json.Decoder(list[msgspec.Raw] | _Relational)


class _Decoded(dict[Text, T]):
    """The meaning of any text. That of a recent one is not worked out again."""

    def __init__(self, decode: Callable[[Text], T], room: int = _REMEMBERED_TEXT) -> None:
        self._decode: Callable[[Text], T] = decode
        self._room = self._left = room

    def __missing__(self, text: Text) -> T:
        if self._left < 0:
            self.clear()
            self._left = self._room
        self._left -= len(text)
        meaning = self[text] = self._decode(text)
        return meaning


class _States:
    """Decodes states. They share their equal objects and groups."""

    def __init__(self, grid: float | None) -> None:
        self._grid = grid
        self.fractional: set[str] = set()
        """The attributes in which a fraction has been met. All their values are counted in steps of the grid."""
        self.of_text = _Decoded(self._new_state)
        self._objects = _Decoded(self._new_object, 4 * _REMEMBERED_TEXT)
        self._texts: list[msgspec.Raw] | _Relational = []
        self._last = State({}, {})
        self._ids: set[Id] = set()

    def _new_state(self, text: bytes) -> State:
        data = _STATE.decode(text)
        self._last, self._texts = self._updated(data) or self._decode(data), data
        return self._last

    def _updated(self, data: list[msgspec.Raw] | _Relational) -> State | None:
        """The last state with some attributes changed, if this is a list of the same objects in the same order."""
        old = self._texts
        if not (isinstance(data, list) and isinstance(old, list) and len(data) == len(old)) or self._last.is_frame:
            return None
        changed = []
        for before, after in compress(zip(old, data), map(ne, old, data)):
            was, thing = self._objects[bytes(before)], (text := bytes(after)).startswith(b"{") and self._objects[text]
            if not thing or (was.id, was.cls) != (thing.id, thing.cls):
                return None
            changed.append(thing)
        return self._last.updated(changed)

    def _decode(self, data: list[msgspec.Raw] | _Relational) -> State:
        texts, facts, values = (data, [], []) if isinstance(data, list) else (data.objects, data.facts, data.values)
        if texts is None:
            assert isinstance(data, _Relational)
            parts = {name: part for name, part in msgspec.structs.asdict(data).items() if part is not None}
            return as_state(parts)
        if texts and bytes(texts[0]).startswith(b"["):  # A frame, as an array.
            return as_state([*map(msgspec.json.decode, texts)])
        things = [*map(self._objects.__getitem__, map(bytes, texts))]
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
        data = msgspec.json.decode(text)
        if self._grid and isinstance(data, dict):
            data = {name: self._on_grid(name, value, self._grid) for name, value in data.items()}
        return as_object(data)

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
    steps, file, known = _Decoded(partial(_step, states)), str(path), set[str]()
    unfinished: dict[str, tuple[_Step, Action, Span]] = {}
    for number, text in read_lines(path):
        if text.isspace():
            continue
        span = Span(file, number)
        try:
            if not known:
                known = _checked_keys(text, known, span)
            state, action, after, terminal, reward, episode, truth, misnamed = step = steps[text]
            if misnamed:
                known = _checked_keys(text, known, span)
            if episode in unfinished:
                earlier, taken, place = unfinished.pop(episode)
                check_sizes(earlier.state, state)
                yield Transition(earlier.state, taken, state, terminal and not after, earlier.reward, span=place)
            if action and after:
                yield Transition(state, action, after, terminal, reward, truth=truth, span=span)
            elif action:
                unfinished[episode] = step, action, span
        except msgspec.ValidationError as error:
            message = f'a line is {{"state": [...], "action": ..., "next": [...]}}, in lower case: {error}'
            raise RulekitError(message, span) from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise RulekitError(f"a recording has one JSON object on each line: {error}", span) from None
        except RulekitError as error:
            raise error.at(span) from None


def _step(states: _States, text: str) -> _Step:
    line = _LINE.decode(text)
    state, terminal, reward = states.of_text[bytes(line.state)], bool(line.terminal), as_reward(line.reward)
    episode, misnamed = str(line.episode), bool(line.done or line.terminated) and line.terminal is None
    if (next_text := bytes(line.next)) == b"null":
        action = None if terminal or line.action in (None, "") else as_action(line.action)
        return _Step(state, action, None, terminal, reward, episode, None, misnamed)
    if line.action is None:
        raise RulekitError('a transition needs an "action"')
    action, after = as_action(line.action), states.of_text[next_text]
    check_sizes(state, after)
    truth = _truth(line.marginals, state) if line.marginals else None
    return _Step(state, action, after, terminal, reward, episode, truth, misnamed)


def _checked_keys(line: str, known: set[str], span: Span) -> set[str]:
    """The known keys and those of this line."""
    keys = msgspec.json.decode(line, type=dict[str, msgspec.Raw]).keys()
    check_keys(keys - known, {*_Line.__struct_fields__} - keys, span)
    return known | keys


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
