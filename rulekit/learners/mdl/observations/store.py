"""The observations, kept as columns of integers.

Transition `t` has two *moments*: `2t` is its state and `2t + 1` its next state. Objects of a class that did not
change from one moment to the next are stored once.
"""

from array import array
from collections.abc import Iterable
from functools import cached_property
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.mdl.language import Numbers, Ref, Role, Sort
from rulekit.logic.schema import Schema
from rulekit.logic.types import Bool, Int, Symbol, Type, Value, type_of_value
from rulekit.runtime.state import NO_OBJECTS, Group, Object, State
from rulekit.runtime.transition import Action, Transition

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_KEY_BITS = 34
_WEIGHTS = np.array([1, *Random(0).sample(range(2**20, 2**_KEY_BITS), 1000)])


def keys_of(values: NDArray[Any], view: Iterable[tuple[int, int]] = ()) -> Ints:
    """One integer for each row of components. Keys are linear: that of a sum is the sum of the keys."""
    keys = np.zeros(len(values), np.int64)
    for weight, (index, sign) in zip(_WEIGHTS, view or ((index, 1) for index in range(values.shape[1]))):
        keys += values[:, index] * (sign * weight)
    return keys


def key_of(value: Numbers) -> int:
    return value[0] if len(value) == 1 else int(np.dot(value, _WEIGHTS[: len(value)]))


def ref_to(role: Role, attribute: str, type: Type) -> Ref:
    if isinstance(type, Int):
        return Ref(role, attribute, "int", type.size)
    return Ref(role, attribute, "bool" if type == Bool() else "symbol" if type == Symbol() else "object")


class Codes(dict[Value, int]):
    """Numbers the ids and symbols as they come."""

    def __missing__(self, value: Value) -> int:
        return self.setdefault(value, len(self))

    def numbers(self, value: Value, sort: Sort) -> Numbers:
        if sort in ("symbol", "object"):
            return (self[value],)
        return value if isinstance(value, tuple) else (int(value),)


class _Shelf:
    """One class. A row is the first row of its group, the code of its id, and then its attributes."""

    def __init__(self, sample: Object) -> None:
        self.types = {name: type_of_value(value) for name, value in sample.attributes.items()}
        self.width = 2 + sum(type.size if isinstance(type, Int) else 1 for type in self.types.values())
        self.rows = array("i")
        self.spans = array("q")
        self._last: tuple[Group, list[int]] = (NO_OBJECTS, [0, 0])

    def record(self, moment: int, group: Group, codes: Codes) -> None:
        if group != self._last[0]:
            start = len(self.rows) // self.width
            numbers: list[int] = []
            for thing in group:
                numbers += (start, codes[thing.id])
                for name in self.types:
                    value = thing.attributes[name]
                    if isinstance(value, tuple):
                        numbers += value
                    else:
                        numbers.append(codes[value] if isinstance(value, str) else value)
            self.rows.fromlist(numbers)
            self._last = (group, [start, start + len(group)])
        del self.spans[2 * moment :]  # What an interrupted call left.
        self.spans.fromlist([0] * (2 * moment - len(self.spans)) + self._last[1])


class Store:
    """Grows by one transition at a time. An interruption leaves it as it was."""

    def __init__(self) -> None:
        self.codes = Codes()
        self.shelves: dict[str, _Shelf] = {}
        self.actions: dict[Action, int] = {}
        self.steps = array("i")
        """For each transition, the number of its action and whether it was terminal."""

    def __len__(self) -> int:
        return len(self.steps) // 2

    def add(self, transition: Transition) -> None:
        for moment, state in enumerate((transition.state, transition.next), 2 * len(self)):
            for cls, group in state.groups.items():
                if cls not in self.shelves:
                    self.shelves[cls] = _Shelf(next(iter(group)))
            for cls, shelf in self.shelves.items():
                shelf.record(moment, state.group(cls), self.codes)
        action = self.actions.setdefault(transition.action, len(self.actions))
        self.steps.fromlist([action, bool(transition.terminal)])


class Table:
    """The objects of one class at every moment."""

    def __init__(self, shelf: _Shelf, moments: int) -> None:
        self.types = shelf.types
        self._rows = np.array(shelf.rows).reshape(-1, shelf.width)
        spans = np.array(shelf.spans[: 2 * moments]).reshape(-1, 2)
        self.start, self.stop = np.vstack([np.zeros((moments - len(spans), 2), np.int64), spans]).T
        self.counts = self.stop - self.start
        self.touched = (self.start[::2] != self.start[1::2]) | (self.stop[::2] != self.stop[1::2])
        """For each transition, whether any of the objects changed."""
        self.columns = {"": self._rows[:, 1:2]}
        """The components of each attribute, by row. The nameless attribute is the id."""
        first = 2
        for name, type in self.types.items():
            size = type.size if isinstance(type, Int) else 1
            self.columns[name] = self._rows[:, first : first + size]
            first += size
        self._indexes: dict[Ref, tuple[Ints, Ints]] = {}

    def refs(self, role: Role) -> list[Ref]:
        return [ref_to(role, name, type) for name, type in self.types.items()]

    @cached_property
    def small(self) -> set[str]:
        """The attributes that stay near 0, as directions and speeds do."""
        return {name for name in self.types if np.abs(self.columns[name]).max(initial=0) <= 2}

    def everyone(self, moments: Ints) -> tuple[Ints, Ints]:
        """Each object at each of the moments: which moment, and its row."""
        return _spread(self.start[moments], self.counts[moments])

    def has(self, ref: Ref, moments: Ints, keys: Ints) -> Mask:
        """For each moment, whether some object's attribute has the key that goes with it."""
        ordered, _ = self._index(ref)
        wanted = _within(self.start[moments], keys)
        found: Mask = ordered.take(ordered.searchsorted(wanted), mode="clip") == wanted
        return found & (self.counts[moments] > 0)

    def find(self, ref: Ref, moments: Ints, keys: Ints) -> tuple[Ints, Ints]:
        """As `everyone`, for the objects whose attribute has the key."""
        ordered, rows = self._index(ref)
        wanted = _within(self.start[moments], keys)
        first = ordered.searchsorted(wanted)
        counts = (ordered.searchsorted(wanted, "right") - first) * (self.counts[moments] > 0)
        which, places = _spread(first, counts)
        return which, rows[places]

    def _index(self, ref: Ref) -> tuple[Ints, Ints]:
        ref = ref._replace(role=Role("bound"))
        if ref not in self._indexes:
            keys = _within(self._rows[:, 0].astype(np.int64), keys_of(self.columns[ref.attribute], ref.view))
            rows = keys.argsort(kind="stable")
            self._indexes[ref] = keys[rows], rows
        return self._indexes[ref]


def _within(starts: Ints, keys: Ints) -> Ints:
    return (starts << _KEY_BITS) | (keys & (2**_KEY_BITS - 1))


def _spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """All the integers of many ranges, each with the number of its range."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (starts - counts.cumsum() + counts)[which]


class Data:
    """A store as it stands, in arrays."""

    def __init__(self, store: Store, schema: Schema) -> None:
        self.schema = schema
        self.codes = store.codes
        self.size = len(store)
        self.actions = list(store.actions)
        steps = np.array(store.steps, np.int64).reshape(-1, 2)
        self.action, self.terminal = steps[:, 0], steps[:, 1] > 0
        tables = {cls: Table(shelf, 2 * self.size) for cls, shelf in store.shelves.items()}
        self.tables = {cls: tables[cls] for cls in schema.class_named if cls in tables and tables[cls].counts.any()}
        self.single = [cls for cls, table in self.tables.items() if (table.counts[::2] == 1).all()]
        """The classes that have exactly one object wherever an action was taken."""

    @cached_property
    def moments(self) -> dict[str, Ints]:
        """When each action was taken."""
        names = list(self.schema.action_named)
        taken = np.array([names.index(action.name) for action in self.actions], np.int64)[self.action]
        return {name: 2 * times for n, name in enumerate(names) if len(times := np.flatnonzero(taken == n))}

    @cached_property
    def _values(self) -> list[Value]:
        return list(self.codes)

    def value(self, numbers: Numbers, sort: Sort) -> Value:
        """What these numbers stand for."""
        if sort == "int":
            return numbers if len(numbers) > 1 else numbers[0]
        return bool(numbers[0]) if sort == "bool" else self._values[numbers[0]]

    def state(self, moment: int) -> State:
        def thing(cls: str, table: Table, row: int) -> Object:
            refs = [Ref(Role("bound"), "", "object"), *table.refs(Role("bound"))]
            read = {r.attribute: self.value(tuple(table.columns[r.attribute][row].tolist()), r.sort) for r in refs}
            id: Any = read.pop("")
            return Object(id, cls, read)

        return State.of(
            thing(cls, table, row)
            for cls, table in self.tables.items()
            for row in range(table.start[moment], table.stop[moment])
        )
