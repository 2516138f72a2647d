"""States as small tuples of numbers, so that a search can remember a million of them."""

from collections.abc import Callable, Container, Hashable, Iterable
from functools import lru_cache
from typing import Any

from rulekit.logic.dependencies import Feature
from rulekit.runtime.state import NO_FACTS, NO_OBJECTS, NO_VALUES, Group, Id, Object, State, Table, Values

Code = tuple[int, ...]
"""The objects of one class, the facts of one relation or the values of one function, each by its number, in order."""
Node = tuple[Code, ...]
"""A code for each class, then each relation, and then each function that can change."""

_RECENT = 4_096
"""How many groups and tables of one name stay unpacked, along with the indexes that they have built."""


class Packer:
    """Packs the `changing` features of a state. Unpacking takes all the rest from the start state."""

    def __init__(self, start: State, changing: Iterable[Feature], created: Container[str]) -> None:
        """All the attributes of the `created` classes must be among the changing."""
        attributes: dict[str, list[str]] = {}
        self._relations: dict[str, _Codes] = {}
        self._functions: dict[str, _Codes] = {}
        for kind, name, attribute in sorted(changing):
            if kind == "relation":
                self._relations[name] = _Codes(Table)
            elif kind == "function":
                self._functions[name] = _Codes(lambda entries: Values(dict(entries)))
            else:
                attributes.setdefault(name, []).extend([attribute] if attribute else [])
        self._classes = {
            cls: _ObjectCodes(cls, NO_OBJECTS if cls in created else start.group(cls), names)
            for cls, names in attributes.items()
        }
        self._groups = {cls: group for cls, group in start.groups.items() if cls not in self._classes}
        self._tables = {name: table for name, table in start.tables.items() if name not in self._relations}
        self._values = {name: values for name, values in start.functions.items() if name not in self._functions}

    def pack(self, state: State) -> Node:
        return (
            *[codes.pack(state.group(cls)) for cls, codes in self._classes.items()],
            *[codes.pack(state.table(relation)) for relation, codes in self._relations.items()],
            *[
                codes.pack(state.functions.get(name, NO_VALUES).by_row.items())
                for name, codes in self._functions.items()
            ],
        )

    def repack(self, state: State, before: State, node: Node) -> Node:
        """As `pack`, for a successor of the state `before`, which is packed as `node`."""
        parts = list(node)
        for n, (cls, objects) in enumerate(self._classes.items()):
            if (group := state.groups.get(cls, NO_OBJECTS)) is not before.groups.get(cls, NO_OBJECTS):
                parts[n] = objects.pack(group)
        if state.tables is not before.tables:
            for n, (relation, facts) in enumerate(self._relations.items(), len(self._classes)):
                if (table := state.tables.get(relation, NO_FACTS)) is not before.tables.get(relation, NO_FACTS):
                    parts[n] = facts.pack(table)
        if state.functions is not before.functions:
            for n, (name, entries) in enumerate(self._functions.items(), len(node) - len(self._functions)):
                if (values := state.functions.get(name, NO_VALUES)) is not before.functions.get(name, NO_VALUES):
                    parts[n] = entries.pack(values.by_row.items())
        return tuple(parts)

    def unpack(self, node: Node) -> State:
        groups, tables = dict(self._groups), dict(self._tables)
        for (cls, objects), code in zip(self._classes.items(), node):
            if code:
                groups[cls] = objects.unpack(code)
        for (relation, facts), code in zip(self._relations.items(), node[len(self._classes) :]):
            if code:
                tables[relation] = facts.unpack(code)
        if not self._functions:
            return State(groups, tables, self._values)
        codes = zip(self._functions.items(), node[-len(self._functions) :])
        return State(groups, tables, self._values | {name: of.unpack(code) for (name, of), code in codes if code})


class _Codes:
    """Numbers things as it meets them."""

    def __init__(self, build: Callable[[list[Any]], Any]) -> None:
        things: list[Any] = []
        self._things = things
        self._numbers: dict[Hashable, int] = {}
        self.unpack = lru_cache(_RECENT)(lambda code: build([things[number] for number in code]))

    def pack(self, things: Iterable[Any]) -> Code:
        numbers = self._numbers
        return tuple(sorted([numbers[thing] if thing in numbers else self._add(thing) for thing in things]))

    def _add(self, thing: Any) -> int:
        self._numbers[thing] = number = len(self._things)
        self._things.append(thing)
        return number


class _ObjectCodes(_Codes):
    """An object is known by its id and the attributes that change."""

    def __init__(self, cls: str, start: Group, names: list[str]) -> None:
        @lru_cache(_RECENT)
        def version(id: Id, *values: Any) -> Object:
            lasting = start.by_id[id].attributes if id in start.by_id else {}
            return Object(id, cls, {**lasting, **dict(zip(names, values))})

        super().__init__(lambda keys: Group({key[0]: version(*key) for key in keys}))
        self._names = names

    def pack(self, things: Iterable[Object]) -> Code:
        return super().pack([(thing.id, *map(thing.attributes.get, self._names)) for thing in things])
