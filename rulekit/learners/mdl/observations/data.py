"""The observations as they stand, in arrays that can be searched at all moments at once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, product
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit import limits
from rulekit.learners.mdl.language import SUBJECT, Numbers, Ref, Role, Sort, identity, ref_to
from rulekit.learners.mdl.observations.store import Shelf, Store
from rulekit.logic.schema import Schema
from rulekit.logic.types import Int, Value
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Transition

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_SAMPLE = 5_000
_KEY_BITS = 34
_WEIGHTS = np.array([1, *Random(0).sample(range(2**20, 2**_KEY_BITS), limits.VECTOR_SIZE)])


def keys_of(values: NDArray[Any], view: Iterable[tuple[int, int]] = ()) -> Ints:
    """One integer for each row of components. Keys are linear: that of a sum is the sum of the keys."""
    keys = np.zeros(len(values), np.int64)
    for weight, (index, sign) in zip(_WEIGHTS, view or ((index, 1) for index in range(values.shape[1]))):
        keys += values[:, index] * (sign * weight)
    return keys


def key_of(value: Numbers) -> int:
    return value[0] if len(value) == 1 else int(np.dot(value, _WEIGHTS[: len(value)]))


class Table:
    """The objects of one class at every moment."""

    def __init__(self, shelf: Shelf, moments: int) -> None:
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
        self.recorded = self.types, self.columns
        """The same before any bundling."""
        self._small: dict[str, bool] = {}
        self._indexes: dict[Ref, tuple[Ints, Ints]] = {}

    def bundle(self, name: str, parts: Sequence[str]) -> None:
        """From now on, show these numbers as the components of one vector."""
        vector = np.hstack([self.columns[part] for part in parts])
        self.types = {name: Int(len(parts))} | {old: type for old, type in self.types.items() if old not in parts}
        self.columns = {old: column for old, column in self.columns.items() if old not in parts} | {name: vector}

    def distinct(self, names: Sequence[str]) -> float:
        """How well these attributes tell apart the objects of one state, up to 1."""
        rows = np.hstack([self._rows[:_SAMPLE, :1], *(self.columns[name][:_SAMPLE] for name in names)])
        return len(np.unique(keys_of(rows))) / len(rows)

    def refs(self, role: Role) -> list[Ref]:
        return [ref_to(role, name, type) for name, type in self.types.items()]

    def small(self, name: str) -> bool:
        """Whether the attribute stays near 0, as directions and speeds do."""
        if name not in self._small:
            self._small[name] = bool(np.abs(self.columns[name]).max(initial=0) <= 2)
        return self._small[name]

    def everyone(self, moments: Ints) -> tuple[Ints, Ints]:
        """Each object at each of the moments: which moment, and its row."""
        return _spread(self.start[moments], self.counts[moments])

    def has(self, ref: Ref, moments: Ints, keys: Ints) -> Mask:
        """For each moment, whether some object's attribute has the key that goes with it."""
        ordered, _ = self._index(ref)
        wanted = _within(self.start[moments], keys)
        found: Mask = (ordered.take(ordered.searchsorted(wanted), mode="clip") == wanted) & (self.counts[moments] > 0)
        return found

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
    combined: Ints = (starts << _KEY_BITS) | (keys & (2**_KEY_BITS - 1))
    return combined


def _spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """All the integers of many ranges, each with the number of its range."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (starts - counts.cumsum() + counts)[which]


class Data:
    """A store as it stands, in arrays."""

    def __init__(self, store: Store, schema: Schema, noise: float = 0.0) -> None:
        self.schema = schema
        self.noise = noise
        """The share of the transitions that is taken to be stray records."""
        self.codes = store.codes
        self.size = len(store)
        self.actions = list(store.actions)
        steps = np.array(store.steps, np.int64).reshape(-1, 2)
        self.action, self.terminal = steps[:, 0], steps[:, 1] > 0
        tables = {cls: Table(shelf, 2 * self.size) for cls, shelf in store.shelves.items()}
        self.tables = {cls: tables[cls] for cls in schema.class_named if cls in tables and tables[cls].counts.any()}
        self.single = [cls for cls, table in self.tables.items() if (table.counts[::2] == 1).all()]
        """The classes that have exactly one object wherever an action was taken."""
        self.bundles = {" ".join(("", *parts)): parts for parts in _coordinates([*self.tables.values()])}
        """Numbers such as `x` and `y` that are searched as one vector, under a name of its own."""
        for (name, parts), table in product(self.bundles.items(), self.tables.values()):
            if parts[0] in table.types:
                table.bundle(name, parts)
        self.effort = 0
        """How many effects and conditions have been tried on this data."""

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
            types, columns = table.recorded
            refs = [identity(SUBJECT), *(ref_to(SUBJECT, name, type) for name, type in types.items())]
            read: dict[str, Any] = {
                r.attribute: self.value(tuple(columns[r.attribute][row].tolist()), r.sort) for r in refs
            }
            return Object(read.pop(""), cls, read)

        return State.of(
            thing(cls, table, row)
            for cls, table in self.tables.items()
            for row in range(table.start[moment], table.stop[moment])
        )

    def transitions(self) -> Iterator[Transition]:
        for time, (action, terminal) in enumerate(zip(self.action.tolist(), self.terminal.tolist())):
            yield Transition(self.state(2 * time), self.actions[action], self.state(2 * time + 1), terminal)


def _coordinates(tables: Sequence[Table]) -> Iterator[tuple[str, ...]]:
    """In a grid world without vectors, the numbers that make a place, and then those that make a direction.

    A place tells the many objects of one class apart, as none of its numbers does alone.
    """
    if not tables or any(isinstance(type, Int) and type.size > 1 for t in tables for type in t.types.values()):
        return

    def inseparable(names: Sequence[str]) -> bool:
        return all({table.types.get(name) for name in names} in ({None}, {Int()}) for table in tables)

    crowd = max(tables, key=lambda table: table.counts.mean())
    numbers = [name for name, type in crowd.types.items() if type == Int()][:8]
    for place in (*combinations(numbers, 2), *combinations(numbers, 3)) if crowd.counts.mean() >= 6 else ():
        alone = max(crowd.distinct([name]) for name in place)
        if inseparable(place) and alone < 0.75 and crowd.distinct(place) > 0.99:
            signed = (name for t in tables for name in t.types if t.small(name) and t.columns[name].min() < 0)
            way = tuple(name for name in dict.fromkeys(signed) if name not in place)
            yield from (place, way) if len(way) == len(place) and inseparable(way) else (place,)
            return
