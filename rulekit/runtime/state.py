"""Immutable states: objects grouped by class, facts grouped by relation, and values grouped by function.

A next state shares with its predecessor every group that did not change, along with that group's hash and
indexes. A step therefore costs what it changes, and `old is new` tells that a group is untouched.
"""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from rulekit.errors import RulekitError
from rulekit.logic.types import Value
from rulekit.runtime.notebooks import html_of
from rulekit.runtime.values import as_id, as_name, as_value

Id = int | str
Fact = tuple[Id, ...]
"""A relation's name and then its arguments: `("on", "a", "b")`."""
Row = tuple[Id, ...]
"""The arguments of a fact."""
Entry = tuple[Any, ...]
"""A function's name, its arguments and then its value: `("road", "a", "b", 22)`."""
Column = tuple[str, int | None]
"""An attribute, or one component of it."""
Shape = frozenset[tuple[str, int | type]]
"""The names of an object's attributes, each with its vector's size or its value's Python type."""

GRID_ID = "the grid"
"""The id that marks the object which has a frame's `size`."""
GRID_CLASSES = ("grid", "grid_size")
"""That object's class is the first of these that is not the name of a kind."""


def cell_in_id(cls: str, id: Id) -> str:
    """`(2, 1)` for `crate@2,1`, the id of a kind in a cell of a frame; nothing for any other."""
    kind, at, cell = str(id).rpartition("@")
    return f"({cell.replace(',', ', ')})" if at and kind == cls else ""


def called(cls: str, id: Id) -> str:
    """An object in a message: `door 7` or, in a frame, `crate at (2, 1)`."""
    cell = cell_in_id(cls, id)
    return f"{cls} at {cell}" if cell else GRID_ID if id == GRID_ID else f"{cls} {id}"


class Object:
    """A thing with an id, a class and attributes. Never change one: `updated` gives a new one."""

    __slots__ = ("_hash", "_shape", "attributes", "cls", "id")

    def __init__(self, id: Id, cls: str, attributes: Mapping[str, Value] | None = None) -> None:
        self.id = id
        self.cls = cls
        self.attributes: Mapping[str, Value] = attributes or {}
        self._hash: int | None = None
        self._shape: Shape | None = None

    def __getitem__(self, attribute: str) -> Any:
        return self.attributes[attribute]

    def updated(self, **attributes: Value) -> Object:
        return Object(self.id, self.cls, {**self.attributes, **attributes})

    @property
    def shape(self) -> Shape:
        if self._shape is None:
            self._shape = frozenset(
                [(name, len(v) if type(v) is tuple else type(v)) for name, v in self.attributes.items()]
            )
        return self._shape

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Object)
            and self.id == other.id
            and self.cls == other.cls
            and self.attributes == other.attributes
        )

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash((self.id, frozenset(self.attributes.items())))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Object, (self.id, self.cls, self.attributes)  # A hash is only good in its own process.

    def __repr__(self) -> str:
        return f"Object({self.id!r}, {self.cls!r}, {dict(self.attributes)!r})"


def as_object(data: Any) -> Object:
    if isinstance(data, Object):
        return data
    if not isinstance(data, Mapping) or "id" not in data or "class" not in data:
        raise RulekitError(f'an object needs an "id" and a "class", and {reprlib.repr(data)} lacks one')
    id = as_id(data["id"])
    attributes = {}
    for name, value in data.items():
        if name not in ("id", "class"):
            attributes[as_name(name, "an attribute")] = as_value(value, f"`{name}` of object {id}")
    return Object(id, as_name(data["class"], "a class"), attributes)


class Group:
    """The objects of one class, with indexes that are built when first asked for."""

    __slots__ = ("_bounds", "_hash", "_indexes", "_shapes", "by_id")

    def __init__(self, by_id: Mapping[Id, Object]) -> None:
        self.by_id = by_id
        self._hash: int | None = None
        self._shapes: set[Shape] | None = None
        self._indexes: dict[tuple[Column, ...], dict[Any, list[Object]]] = {}
        self._bounds: dict[str, list[tuple[Any, Any]]] = {}

    @property
    def shapes(self) -> set[Shape]:
        if self._shapes is None:
            self._shapes = {thing._shape or thing.shape for thing in self.by_id.values()}
        return self._shapes

    def index(self, columns: tuple[Column, ...]) -> Mapping[Any, list[Object]]:
        """The objects by their values in these columns. The key is a tuple unless there is one column."""
        index = self._indexes.get(columns)
        if index is None:
            index = {}
            for thing in self.by_id.values():
                values = thing.attributes
                key = [values[name] if part is None else thing[name] and thing[name][part] for name, part in columns]
                index.setdefault(tuple(key) if len(key) > 1 else key[0], []).append(thing)
            self._indexes[columns] = index
        return index

    def bounds(self, attribute: str) -> list[tuple[Any, Any]]:
        """The least and the greatest value of each component of a numeric attribute; nothing if no object has one."""
        if attribute not in self._bounds:
            values = [v if type(v) is tuple else (v,) for v in self.index(((attribute, None),)) if v is not None]
            self._bounds[attribute] = [(min(component), max(component)) for component in zip(*values)]
        return self._bounds[attribute]

    def __iter__(self) -> Iterator[Object]:
        return iter(self.by_id.values())

    def __len__(self) -> int:
        return len(self.by_id)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Group) and self.by_id == other.by_id)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.by_id.values()))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Group, (self.by_id,)


class Table:
    """The facts of one relation, in a repeatable order, with indexes that are built when first asked for."""

    __slots__ = ("_hash", "_indexes", "rows")

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.rows = dict.fromkeys(rows).keys()
        self._hash: int | None = None
        self._indexes: dict[tuple[int, ...], dict[Row, list[Row]]] = {}

    def index(self, places: tuple[int, ...]) -> Mapping[Row, list[Row]]:
        """The rows by their arguments in these places."""
        index = self._indexes.get(places)
        if index is None:
            index = {}
            for row in self.rows:
                index.setdefault(tuple([row[place] for place in places]), []).append(row)
            self._indexes[places] = index
        return index

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Table) and self.rows == other.rows)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.rows))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (list(self.rows),)


class Values:
    """The values of one function, by its arguments. None of them is `none`."""

    __slots__ = ("_hash", "by_row")

    def __init__(self, by_row: Mapping[Row, Value]) -> None:
        self.by_row = by_row
        self._hash: int | None = None

    def __len__(self) -> int:
        return len(self.by_row)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Values) and self.by_row == other.by_row)

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.by_row.items()))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Values, (self.by_row,)


NO_OBJECTS, NO_FACTS, NO_VALUES = Group({}), Table(), Values({})
_NO_FUNCTIONS: Mapping[str, Values] = {}


class State:
    """Objects, facts about them and values of functions. Equality ignores their order. No group or table is empty."""

    __slots__ = ("_hash", "functions", "groups", "tables")

    def __init__(
        self, groups: Mapping[str, Group], tables: Mapping[str, Table], functions: Mapping[str, Values] = _NO_FUNCTIONS
    ) -> None:
        self.groups = groups
        self.tables = tables
        self.functions = functions
        self._hash: int | None = None

    @staticmethod
    def of(
        objects: Iterable[Object | Mapping[str, Any]],
        facts: Iterable[Sequence[Id]] = (),
        values: Iterable[Sequence[Any]] = (),
    ) -> State:
        """The parts may also be plain data, as in a recording. Another state's numbers are taken at any size."""

        def stored(name: str, value: Any) -> Any:
            plain = isinstance(value, list | float) or type(value) is Fraction
            return as_value(value, f"`{name}`") if plain else value

        entries = [(name, *row, stored(name, value)) for name, *row, value in values]
        return State({}, {}).updated(map(as_object, objects), add=[*map(tuple, facts)], values=entries)

    @property
    def objects(self) -> list[Object]:
        return [thing for group in self.groups.values() for thing in group]

    @property
    def facts(self) -> list[Fact]:
        return [(relation, *row) for relation, table in self.tables.items() for row in table]

    @property
    def values(self) -> list[Entry]:
        return [(name, *row, value) for name, table in self.functions.items() for row, value in table.by_row.items()]

    @property
    def size(self) -> int:
        """The number of its objects, facts and values."""
        return sum([len(part) for parts in (self.groups, self.tables, self.functions) for part in parts.values()])

    @property
    def grid(self) -> Object | None:
        """The object that has a frame's `size`: its width and height. None if this is no frame."""
        for cls in GRID_CLASSES:
            if cls in self.groups and (grid := self.groups[cls].by_id.get(GRID_ID)):
                return grid
        return None

    @property
    def is_frame(self) -> bool:
        """Whether the objects only tell which kinds each cell holds, so that their ids mean nothing."""
        return self.grid is not None

    def mask(self, kind: str) -> Any:
        """Where a frame has this kind, as a NumPy array of booleans: height x width."""
        import numpy

        if not self.grid:
            raise RulekitError("only a frame has masks, and this state is a list of objects")
        cells = numpy.zeros(self.grid["size"][::-1], bool)
        for thing in self.group(kind) if kind != self.grid.cls else ():
            cells[thing["position"][::-1]] = True
        return cells

    def value(self, function: str, *arguments: Id) -> Any:
        """What a function gives for the objects with these ids; None if it is unset."""
        return self.functions.get(function, NO_VALUES).by_row.get(arguments)

    def group(self, cls: str) -> Group:
        """The objects of exactly this class."""
        return self.groups.get(cls, NO_OBJECTS)

    def table(self, relation: str) -> Table:
        return self.tables.get(relation, NO_FACTS)

    def find(self, id: Id) -> Object | None:
        for group in self.groups.values():
            if id in group.by_id:
                return group.by_id[id]
        return None

    def updated(
        self,
        objects: Iterable[Object] = (),
        *,
        add: Iterable[Fact] = (),
        remove: Iterable[Fact] = (),
        delete: Iterable[Object] = (),
        values: Iterable[Entry] = (),
    ) -> State:
        """The state with objects replaced or added, facts removed and then added, values set, and objects deleted.

        A value of None unsets a function.
        """
        groups = dict(self.groups)
        members: dict[str, dict[Id, Object]] = {}
        for thing in objects:
            if thing.cls not in members:
                members[thing.cls] = dict(self.group(thing.cls).by_id)
            members[thing.cls][thing.id] = thing
        for cls, by_id in members.items():
            groups[cls] = Group(by_id)
        tables = self._tables_with(add, remove) if add or remove else self.tables
        state = State(groups, tables, self._functions_with(values) if values else self.functions)
        return state._without({thing.id for thing in delete}) if delete else state

    def _tables_with(self, add: Iterable[Fact], remove: Iterable[Fact]) -> dict[str, Table]:
        edits: dict[str, dict[Row, bool]] = {}
        for holds, facts in ((False, remove), (True, add)):
            for fact in facts:
                edits.setdefault(str(fact[0]), {})[fact[1:]] = holds
        tables = dict(self.tables)
        for relation, edit in edits.items():
            tables[relation] = Table(row for row in (*self.table(relation), *edit) if edit.get(row, True))
        return {relation: table for relation, table in tables.items() if table}

    def _functions_with(self, entries: Iterable[Entry]) -> dict[str, Values]:
        edited: dict[str, dict[Row, Value]] = {}
        for name, *row, value in entries:
            if name not in edited:
                edited[name] = dict(self.functions.get(name, NO_VALUES).by_row)
            if value is None:
                edited[name].pop(tuple(row), None)
            else:
                edited[name][tuple(row)] = value
        functions = {**self.functions, **{name: Values(by_row) for name, by_row in edited.items()}}
        return {name: table for name, table in functions.items() if table}

    def _without(self, ids: set[Id]) -> State:
        groups = dict(self.groups)
        for cls, group in self.groups.items():
            if any(id in group.by_id for id in ids):
                groups[cls] = Group({thing.id: thing for thing in group if thing.id not in ids})
        dangling = [fact for fact in self.facts if not ids.isdisjoint(fact[1:])]
        unset = [(*entry[:-1], None) for entry in self.values if not ids.isdisjoint(entry[1:-1])]
        groups = {cls: group for cls, group in groups.items() if group}
        return State(groups, self._tables_with((), dangling), self._functions_with(unset))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, State)
            and self.groups == other.groups
            and self.tables == other.tables
            and self.functions == other.functions
        )

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset([*self.groups.items(), *self.tables.items(), *self.functions.items()]))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self.groups, self.tables, self.functions)

    def __repr__(self) -> str:
        counts = [f"{len(group)} {cls}" for cls, group in self.groups.items()]
        counts += [f"{len(table)} {name}(...)" for name, table in self.tables.items()]
        counts += [f"{len(values)} {name}(...)" for name, values in self.functions.items()]
        return f"<State: {', '.join(counts) or 'empty'}>"

    def _repr_html_(self) -> str:
        return html_of(self)
