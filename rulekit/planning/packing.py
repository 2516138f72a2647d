"""States as small tuples of numbers, so that a search can remember a million of them."""

from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import Any

from rulekit.logic.dependencies import Feature
from rulekit.runtime.state import NO_FACTS, NO_OBJECTS, Group, Id, Object, State, Table

Code = tuple[int, ...]
"""The objects of one class or the facts of one relation, each by its number, in order."""
Node = tuple[Code, ...]
"""A code for each class and then each relation that can change."""

_RECENT = 4_096
"""How many groups and tables of one name stay unpacked, along with the indexes that they have built."""


class Packer:
    """Packs the `changing` features of a state. Unpacking takes all the rest from the start state."""

    def __init__(self, start: State, changing: Iterable[Feature]) -> None:
        attributes: dict[str, list[str]] = {}
        self._relations: dict[str, _Codes] = {}
        for kind, name, attribute in sorted(changing):
            if kind == "relation":
                self._relations[name] = _Codes(Table)
            else:
                attributes.setdefault(name, []).extend([attribute] if attribute else [])
        self._classes = {cls: _ObjectCodes(start.group(cls), names) for cls, names in attributes.items()}
        self._groups = {cls: group for cls, group in start.groups.items() if cls not in self._classes}
        self._tables = {name: table for name, table in start.tables.items() if name not in self._relations}

    def pack(self, state: State) -> Node:
        return (
            *[codes.pack(state.group(cls)) for cls, codes in self._classes.items()],
            *[codes.pack(state.table(relation)) for relation, codes in self._relations.items()],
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
        return tuple(parts)

    def unpack(self, node: Node) -> State:
        groups, tables = dict(self._groups), dict(self._tables)
        for (cls, objects), code in zip(self._classes.items(), node):
            if code:
                groups[cls] = objects.unpack(code)
        for (relation, facts), code in zip(self._relations.items(), node[len(self._classes) :]):
            if code:
                tables[relation] = facts.unpack(code)
        return State(groups, tables)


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

    def __init__(self, start: Group, names: list[str]) -> None:
        @lru_cache(_RECENT)
        def version(id: Id, *values: Any) -> Object:
            return start.by_id[id].updated(**dict(zip(names, values)))

        super().__init__(lambda keys: Group({key[0]: version(*key) for key in keys}))
        self._names = names

    def pack(self, things: Iterable[Object]) -> Code:
        return super().pack([(thing.id, *map(thing.attributes.get, self._names)) for thing in things])
