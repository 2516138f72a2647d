"""The ids of new objects. They mean nothing, so states that differ only in them are the same state."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from itertools import count
from typing import Any

from rulekit.logic.schema import Schema
from rulekit.runtime.state import Id, Object, State

Link = tuple[Hashable, tuple[Id, ...]]
"""A fact, a reference or a function's value: what it says, and about which objects."""


class FreshIds:
    """The ids for the new objects of one step: the next integers where all ids are such, else `new_job1`, ..."""

    def __init__(self, start: State | None = None) -> None:
        """`start` is the first state of a step with stages: the id of what one deletes is not free for the next."""
        self._start = start
        self._serials: dict[str, Iterator[int]] = {}
        self._integers: bool | None = None
        self._taken: set[Id] = set()
        self.given = 0

    def take(self, cls: str, state: State) -> Id:
        self.given += 1
        if self._integers is None:
            self._taken = {id for group in (self._start or state).groups.values() for id in group.by_id}
            integers = [id for id in self._taken if isinstance(id, int)]
            self._integers = len(integers) == len(self._taken)
            self._serials[""] = count(max(integers, default=-1) + 1)
        if self._integers:
            return next(self._serials[""])
        names = (f"new_{cls}{n}" for n in self._serials.setdefault(cls, count(1)))
        self._taken.add(name := next(name for name in names if name not in self._taken))
        return name


def new_objects(state: State, before: State) -> list[Object]:
    """The objects of a state that an earlier one lacks."""
    changed = ((group, before.group(cls)) for cls, group in state.groups.items())
    return [thing for group, old in changed if group is not old for thing in group if thing.id not in old.by_id]


def canonical(state: State, before: State, schema: Schema) -> State:
    """The state with standard ids for the objects that an earlier one lacks."""
    ids = FreshIds()
    return with_ids(state, {t.id: ids.take(t.cls, before) for t in canonical_order(state, before, schema)}, schema)


def canonical_order(state: State, before: State, schema: Schema) -> list[Object]:
    """The new objects, in an order that does not depend on their ids. This is colour refinement."""
    new = {thing.id: thing for thing in new_objects(state, before)}
    links = _links(state, new, schema) if len(new) > 1 else {}
    colours = _ranks({id: _content(thing, schema, hidden=True) for id, thing in new.items()})
    entangled = [id for id in links if any(other != id and other in new for _, ids in links[id] for other in ids)]
    while True:
        refined = _ranks({id: (colours[id], _described(id, links.get(id, ()), colours)) for id in new})
        if len({*refined.values()}) == len({*colours.values()}):
            tied = [id for id in entangled if [*colours.values()].count(colours[id]) > 1]
            if not tied:
                return [new[id] for id in sorted(new, key=colours.__getitem__)]
            chosen = min(tied, key=colours.__getitem__)
            refined = _ranks({id: (colours[id], id == chosen) for id in new})
        colours = refined


def signatures(state: State, before: State, schema: Schema, deletable: Collection[Id]) -> list[Hashable]:
    """For each new object, what an observer can tell of it, whichever of the `deletable` objects are deleted."""
    new = {thing.id: thing for thing in new_objects(state, before)}
    links, alike = _links(state, new, schema), dict.fromkeys(new, 0)
    lasting = {id: [link for link in links[id] if not any(other in deletable for other in link[1])] for id in new}
    return [(_content(thing, schema, hidden=False), _described(id, lasting[id], alike)) for id, thing in new.items()]


def with_ids(state: State, ids: Mapping[Id, Id], schema: Schema) -> State:
    """The state with other ids for some objects."""
    if all(old == new for old, new in ids.items()):
        return state

    def new(id: Any) -> Any:
        return ids.get(id, id)

    def renamed(thing: Object) -> Object:
        references = {name: new(thing[name]) for name in schema.references.get(thing.cls, ())}
        return Object(new(thing.id), thing.cls, {**thing.attributes, **references})

    touched = {cls for cls, group in state.groups.items() if cls in schema.references or ids.keys() & group.by_id}
    objects = [renamed(thing) for cls, group in state.groups.items() if cls in touched for thing in group]
    facts = [(name, *map(new, row)) for name, *row in state.facts]
    values = [(n, *map(new, row), new(v) if n in schema.reference_functions else v) for n, *row, v in state.values]
    rest = State({cls: group for cls, group in state.groups.items() if cls not in touched}, {})
    return rest.updated(objects, add=facts, values=values)


def _content(thing: Object, schema: Schema, hidden: bool) -> str:
    left_out = {*schema.references.get(thing.cls, ()), *(() if hidden else schema.hidden.get(thing.cls, ()))}
    values = ((name, int(v) if isinstance(v, bool) else v) for name, v in thing.attributes.items())
    return repr((thing.cls, sorted(pair for pair in values if pair[0] not in left_out)))


def _links(state: State, new: Collection[Id], schema: Schema) -> dict[Id, list[Link]]:
    """The links of each new object."""
    links: list[Link] = [(name, row) for name, table in state.tables.items() for row in table] if new else []
    for name, *row, value in state.values:
        links.append((name, (*row, value)) if name in schema.reference_functions else ((name, value), tuple(row)))
    for cls, names in schema.references.items():
        links += [((n,), (thing.id, thing[n])) for thing in state.group(cls) for n in names if thing[n] is not None]
    found: dict[Id, list[Link]] = {id: [] for id in new}
    for link in links:
        for id in found.keys() & link[1]:
            found[id].append(link)
    return found


def _described(id: Id, links: Collection[Link], colours: Mapping[Id, int]) -> tuple[str, ...]:
    def seen(other: Id) -> object:
        return None if other == id else [colours[other]] if other in colours else other

    return tuple(sorted(repr((label, [*map(seen, ids)])) for label, ids in links))


def _ranks(keys: Mapping[Id, Any]) -> dict[Id, int]:
    rank = {key: n for n, key in enumerate(sorted({*keys.values()}))}
    return {id: rank[key] for id, key in keys.items()}
