"""Transitions as columns. Every object of every state is a row; attributes, facts and functions all refer to rows.

Every column holds floats, and NaN where there is no value. A symbol is its code, an object its row, and `none` is -1.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from itertools import chain
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.logic.rules import Theory
from rulekit.logic.types import SYMBOL, Int, Objects, Type
from rulekit.runtime.state import Group, State
from rulekit.runtime.transition import Transition

Column = NDArray[np.float64]
"""One value for each row; for vectors, a row of components."""
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

NONE_CODE = -1.0
_DENSE = 4_000_000


def keys(*columns: NDArray[Any]) -> NDArray[np.uint64]:
    """A 64-bit hash of each row of these columns."""
    total = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        for part in column.T if column.ndim > 1 else [column]:
            total = (total ^ (part + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            total ^= total >> np.uint64(31)
    return total


def _local_keys(numbers: NDArray[Any], *columns: NDArray[Any]) -> NDArray[np.uint64]:
    """Keys in the order of `numbers`, so that looking up one row after another stays in the cache."""
    high = numbers.astype(np.int64).view(np.uint64) << np.uint64(40)
    return high | keys(*columns) >> np.uint64(24) if columns else high


def spread(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """For ranges given by their starts and lengths: the number of the range of each member, and the member."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - (np.cumsum(counts) - counts))[owners]


class Index:
    """Finds the rows that have given values in some columns. The first holds the numbers of states or transitions."""

    def __init__(self, *columns: NDArray[Any]) -> None:
        hashed = _local_keys(*columns)
        self._order = np.argsort(hashed, kind="stable")
        hashed = hashed[self._order]
        self._starts = np.flatnonzero(np.append(len(hashed) > 0, hashed[1:] != hashed[:-1]))
        self._keys, self._counts = hashed[self._starts], np.diff(self._starts, append=len(hashed))

    def ranges(self, *columns: NDArray[Any]) -> tuple[Ints, Ints]:
        if not len(self._keys):
            return np.zeros(len(columns[0]), np.int64), np.zeros(len(columns[0]), np.int64)
        wanted = _local_keys(*columns)
        places = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
        return self._starts[places], self._counts[places] * (self._keys[places] == wanted)

    def matches(self, starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
        """Each pair of a row that was asked about and one that matches it."""
        asked, places = spread(starts, counts)
        return asked, self._order[places]

    def first(self, *columns: NDArray[Any]) -> Ints:
        """The first match of each row; -1 where there is none."""
        starts, counts = self.ranges(*columns)
        return np.where(counts > 0, self._order[starts], -1) if len(self._order) else starts - 1


class Tuples(NamedTuple):
    """The facts of a relation or the entries of a function, in all states."""

    states: Ints
    arguments: Ints
    values: Column
    """Of a function, with a last one for "unset"."""


class _Codes(dict[Hashable, int]):
    """Numbers ids and symbols as they come."""

    def __missing__(self, symbol: Hashable) -> int:
        return self.setdefault(symbol, len(self) - 1)


class Dataset:
    def __init__(self, transitions: Sequence[Transition], vocabulary: Theory) -> None:
        self.transitions, self.vocabulary, self.schema = transitions, vocabulary, vocabulary.schema
        self.states: list[State] = []
        before = []
        for transition in transitions:
            if not self.states or transition.state is not self.states[-1]:
                self.states.append(transition.state)
            before.append(len(self.states) - 1)
            self.states.append(transition.next)
        self.before: Ints = np.array(before, np.int64)
        """The number of each transition's state. That of its next state is one more."""
        self.time_of: Ints = np.full(len(self.states) + 1, -1)
        """The transition that starts in each state; -1 where none does."""
        self.time_of[self.before] = np.arange(len(before))
        self.codes = _Codes({None: -1})
        self._attributes: dict[tuple[str, object], Column] = {}
        self._cache: dict[Hashable, Any] = {}
        self._read_objects()
        self.derived: dict[str, Tuples] = {}
        """The tuples for which each recursive definition holds, once they are worked out."""

    def code(self, symbol: Hashable) -> float:
        return self.codes[symbol]

    def encoded(self, values: Iterable[Any], type: Type) -> Column:
        """Values as a column. Objects are still the codes of their ids."""
        if type == SYMBOL or isinstance(type, Objects):
            return np.array([*map(self.codes.__getitem__, values)], float)
        if isinstance(type, Int) and type.size > 1:
            unset = (np.nan,) * type.size
            return np.fromiter(chain.from_iterable([value or unset for value in values]), float).reshape(-1, type.size)
        return np.array(list(values), float)

    def _read_objects(self) -> None:
        self._rows: dict[str, Ints] = {}
        states, ids, size = [np.zeros(0, np.int64)], [np.zeros(0)], 0
        parts: list[tuple[str, Type, Ints, Column]] = []
        for cls in self.schema.class_named:
            groups, in_state, picks = _shared([state.group(cls) for state in self.states])
            things = [thing for group in groups for thing in group]
            self._rows[cls] = np.arange(size, size := size + len(picks))
            states.append(in_state)
            ids.append(self.encoded((thing.id for thing in things), SYMBOL)[picks])
            for name, type in self.schema.attributes(cls).items():
                values = self.encoded((thing.attributes.get(name) for thing in things), type)
                parts.append((name, type, self._rows[cls], values[picks]))
        self.size = size
        # One more row stands for no object, so that reading through it gives no value.
        self.state_of, self.ids = np.append(np.concatenate(states), -1), np.append(np.concatenate(ids), np.nan)
        for name, type, rows, values in parts:
            if (key := (name, _kind(type))) not in self._attributes:
                self._attributes[key] = np.full((size + 1, *values.shape[1:]), np.nan)
            self._attributes[key][rows] = self._resolved(self.state_of[rows], values, type)

    def _resolved(self, states: Ints, values: Column, type: Type) -> Column:
        return self.find(states, values).astype(float) if isinstance(type, Objects) else values

    def cached(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    @cached_property
    def _by_id(self) -> Index:
        return Index(self.state_of[:-1], self.ids[:-1])

    def find(self, states: Ints, ids: Column) -> Ints:
        """The rows of the objects with these ids in these states; -1 where there is none."""
        return self._by_id.first(states, ids)

    @cached_property
    def later(self) -> Ints:
        """For each row, that of the same object after the step; -1 if it is deleted or no step follows."""
        rows = np.full(self.size + 1, -1)
        for own in self._rows.values():
            # Mostly the objects keep their order, which saves looking them up.
            guess = np.minimum(own + np.bincount(self.state_of[own])[self.state_of[own]], own[-1:])
            rows[own] = np.where(
                (self.ids[guess] == self.ids[own]) & (self.state_of[guess] == self.state_of[own] + 1), guess, -1
            )
        rows[self.time_of[self.state_of] < 0] = -1
        if len(lost := np.flatnonzero((rows < 0) & (self.time_of[self.state_of] >= 0))):
            among = np.flatnonzero(np.isin(self.state_of, self.state_of[lost] + 1))
            found = Index(self.state_of[among], self.ids[among]).first(self.state_of[lost] + 1, self.ids[lost])
            rows[lost] = np.append(among, -1)[found]
        return rows

    @cached_property
    def earlier(self) -> Ints:
        """For each row, that of the same object before the step; -1 if it is new or no step led here."""
        rows, lasting = np.full(self.size + 1, -1), np.flatnonzero(self.later >= 0)
        rows[self.later[lasting]] = lasting
        return rows

    def attribute(self, name: str, type: Type) -> Column:
        return self._attributes[name, _kind(type)]

    @cached_property
    def extent(self) -> int:
        """How far apart the components of any two vectors are at most."""
        vectors = np.concatenate([[0], *(c[~np.isnan(c)] for c in self._attributes.values() if c.ndim > 1)])
        return int(np.ptp(vectors))

    def own_objects(self, cls: str) -> Ints:
        return self._rows[cls]

    def objects(self, classes: tuple[str, ...]) -> Ints:
        """The rows of these classes and their subclasses."""
        below = self.schema.with_subclasses(classes)
        rows: Ints = self.cached(below, lambda: np.concatenate([np.zeros(0, np.int64), *map(self._rows.get, below)]))
        return rows

    def is_of(self, classes: tuple[str, ...]) -> Mask:
        def members() -> Mask:
            mask = np.zeros(self.size + 1, bool)
            mask[self.objects(classes)] = True
            return mask

        mask: Mask = self.cached(("is of", classes), members)
        return mask

    def population(self, classes: tuple[str, ...]) -> Ints:
        """How many objects of these classes each state has."""
        counts: Ints = self.cached(
            ("population", classes),
            lambda: np.bincount(self.state_of[self.objects(classes)], minlength=len(self.states)),
        )
        return counts

    def tuples(self, name: str) -> Tuples:
        found: Tuples = self.derived.get(name) or self.cached(("tuples", name), lambda: self._read_tuples(name))
        return found

    def _read_tuples(self, name: str) -> Tuples:
        function = self.schema.function_named.get(name)
        arity = len((function or self.schema.relation_named[name]).places)
        if function:
            held: list[Any] = [state.functions[name].by_row if name in state.functions else () for state in self.states]
        else:
            held = [state.table(name) for state in self.states]
        tables, states, picks = _shared(held)
        rows = [row for table in tables for row in table]
        ids = self.encoded((id for row in rows for id in row), SYMBOL).reshape(len(rows), arity)[picks]
        arguments = self.find(np.repeat(states, arity), ids.ravel()).reshape(len(states), arity)
        if not function:
            return Tuples(states, arguments, np.zeros(0))
        values = self.encoded([*(table[row] for table in tables for row in table), None], function.type)
        return Tuples(
            states, arguments, np.concatenate([self._resolved(states, values[picks], function.type), values[-1:]])
        )

    def position(self, name: str, states: Ints, arguments: Sequence[Ints]) -> Ints:
        """Where each tuple stands among those of a relation or a function; -1 where it does not."""
        dense = None if name in self.derived else self.cached(("dense", name), lambda: self._dense(name))
        if dense is None:
            return self.tuple_index(name, tuple(range(len(arguments)))).first(states, *arguments)
        grid, ranks = dense
        found: Ints = grid[(states, *(rank[rows] for rank, rows in zip(ranks, arguments)))]
        return found

    def _dense(self, name: str) -> tuple[NDArray[np.int32], list[Ints]] | None:
        """A grid with an axis for the state and one for each place, and each row's rank on those; if that is small."""
        found, ranks, shape = self.tuples(name), [], [len(self.states) + 1]
        for column in found.arguments.T:
            classes = tuple(
                cls
                for cls, rows in self._rows.items()
                if len(rows) and ((column >= rows[0]) & (column <= rows[-1])).any()
            )
            ranks.append(self.cached(("ranks", classes), partial(self._ranks, classes)))
            shape.append(ranks[-1].max() + 2)
        if prod(shape) > _DENSE:
            return None
        grid = np.full(shape, -1, np.int32)
        grid[(found.states, *(rank[rows] for rank, rows in zip(ranks, found.arguments.T)))] = np.arange(
            len(found.states)
        )
        return grid, ranks

    def _ranks(self, classes: tuple[str, ...]) -> Ints:
        """The number of each object of these classes within its state; -1 for all others."""
        rows, ranks = self.objects(classes), np.full(self.size + 1, -1)
        rows = rows[np.argsort(self.state_of[rows], kind="stable")]
        ranks[rows] = np.arange(len(rows)) - np.searchsorted(self.state_of[rows], self.state_of[rows])
        return ranks

    def is_static(self, relation: str) -> bool:
        static: bool = self.cached(
            ("static", relation),
            lambda: all(t.state.table(relation) == t.next.table(relation) for t in self.transitions),
        )
        return static

    def tuple_index(self, name: str, places: tuple[int, ...]) -> Index:
        found = self.tuples(name)
        key = name, places, len(found.states)  # A derived relation grows while it is worked out.
        index: Index = self.cached(key, lambda: Index(found.states, *found.arguments.T[[*places]]))
        return index


def _kind(type: Type) -> object:
    return Objects if isinstance(type, Objects) else type


def _shared(parts: Sequence[Group | Any]) -> tuple[list[Any], Ints, Ints]:
    """States share what did not change, so each part is read once.

    Gives the distinct parts and, for the members of all parts, the state and the place among the distinct members.
    """
    distinct: list[Any] = []
    numbers = []
    for part in parts:
        if not distinct or part is not distinct[-1]:
            distinct.append(part)
        numbers.append(len(distinct) - 1)
    sizes = np.array([len(part) for part in distinct], np.int64)
    return distinct, *spread((np.cumsum(sizes) - sizes)[numbers], sizes[numbers])
