"""Frames: states that show which kinds each cell of a grid holds, and not which object is which.

Each kind in each cell is an object of that class with a `position`: column and row from the top left. Its id is made
of the two, so frames are equal states exactly when their cells hold the same kinds. One more object has the `size`.
Rules see ordinary objects, and what each stage of a step makes of them becomes a frame again.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.schema import Schema
from rulekit.runtime.changes import Component, Presence, Slot, Writes, apply, as_read
from rulekit.runtime.factors import Alternative, connected, pooled
from rulekit.runtime.matching import Matcher
from rulekit.runtime.places import Cell
from rulekit.runtime.state import GRID_CLASSES, GRID_ID, Group, Id, Object, State


def frame_of(size: Cell, masks: Mapping[str, bytes]) -> State:
    """The frame of this width and height. Each kind has a byte for each cell, row by row, which is 1 where it is."""
    if (count := sum(mask.count(1) for mask in masks.values())) > limits.DRAWN_OBJECTS:
        raise RulekitError(f"this frame has {count:,} objects, over the limit of {limits.DRAWN_OBJECTS:,}")
    groups = {kind: _group(kind, size[0], masks[kind]) for kind in sorted(masks) if 1 in masks[kind]}
    cls = grid_class(masks)
    return State(groups | {cls: _grid(cls, size)}, {})


def grid_class(kinds: Collection[str]) -> str:
    """The class of the object that has the size."""
    for cls in GRID_CLASSES:
        if cls not in kinds:
            return cls
    raise RulekitError("a frame cannot have both of the kinds `{}` and `{}`; rename one".format(*GRID_CLASSES))


def check_sizes(state: State, after: State) -> None:
    if state.grid and after.grid and (old := state.grid["size"]) != (new := after.grid["size"]):
        change = "from {}x{} to {}x{}".format(*old, *new)
        raise RulekitError(f"the grid changes its size {change} within an episode; a new level is a new episode")


@lru_cache(2**16)
def placed(kind: str, cell: Cell) -> Object:
    """The object that stands for a kind in a cell."""
    return Object(f"{kind}@{cell[0]},{cell[1]}", kind, {"position": cell})


@lru_cache(2 * limits.FRAME_KINDS)
def _group(kind: str, width: int, mask: bytes) -> Group:
    """Successive frames share the kinds that did not change, through this cache."""
    things = [placed(kind, (n % width, n // width)) for n, there in enumerate(mask) if there]
    return Group({thing.id: thing for thing in things})


@lru_cache(16)
def _grid(cls: str, size: Cell) -> Group:
    return Group({GRID_ID: Object(GRID_ID, cls, {"size": size})})


def is_placed(thing: Object) -> bool:
    return type(thing.attributes.get("position")) is tuple


def is_plain(frame: State) -> bool:
    """Whether the cells and the grid object tell all of it."""
    things = (thing for thing in frame.objects if thing.id != GRID_ID)
    return not (frame.tables or frame.functions) and all(is_placed(t) and len(t.attributes) == 1 for t in things)


def in_cell(thing: Object, size: Cell) -> Object | None:
    """An object that was moved or made, under the id of its cell; None outside the grid."""
    if not is_placed(thing):
        return thing
    x, y = cell = thing["position"]
    if not (0 <= x < size[0] and 0 <= y < size[1]):
        return None
    plain = placed(thing.cls, cell)
    return plain if len(thing.attributes) == 1 else Object(plain.id, thing.cls, thing.attributes)


def as_frame_again(state: State, before: State) -> State:
    """What rules have made of a frame: objects of one kind in one cell are one, and those outside are gone."""
    groups, size = dict(state.groups), _size_of(before)
    for cls, group in state.groups.items():
        if group is not (old := before.group(cls)):
            known = old.by_id.get
            by_id = _merged(thing if thing is known(id) else in_cell(thing, size) for id, thing in group.by_id.items())
            groups[cls] = old if by_id == old.by_id else Group(by_id)
    after = State({cls: group for cls, group in groups.items() if group}, state.tables, state.functions)
    return before if after == before else after


def by_cell(base: State, factors: list[list[Alternative]], before: State) -> tuple[State, list[list[Alternative]]]:
    """From chance that moves objects, to chance that fills cells. Factors that may fill the same one become one."""

    def objects(factor: list[Alternative]) -> dict[Id, Object]:
        slots = ((s, value) for a in factor for s, value in a.writes.items() if isinstance(s, Component | Presence))
        things = (value if isinstance(value, Object) else base.group(s.cls).by_id[s.id] for s, value in slots)
        return {thing.id: thing for thing in things if is_placed(thing)}

    def filling(factor: list[Alternative]) -> list[Alternative]:
        own = objects(factor)
        part = State.of(thing for id, thing in own.items() if id in base.group(thing.cls).by_id)

        def cells(writes: Writes) -> Writes:
            others = {s: v for s, v in writes.items() if not (isinstance(s, Component | Presence) and s.id in own)}
            things = apply(part, {s: v for s, v in writes.items() if s not in others}).objects
            found = _merged(in_cell(thing, size) for thing in things).values()
            filled = {Presence(t.cls, t.id): t for t in found if _wins(t, sure.group(t.cls).by_id.get(t.id))}
            return {**others, **filled}  # type: ignore[dict-item]

        return [alternative._replace(writes=cells(alternative.writes)) for alternative in factor]

    size = _size_of(before)
    sure = as_frame_again(base.updated(delete=[t for factor in factors for t in objects(factor).values()]), before)
    filled = [filling(_joint(group)) for group in connected(factors, objects)]
    return sure, [*map(_joint, connected(filled, lambda factor: [slot for a in factor for slot in a.writes]))]


def _joint(factors: list[list[Alternative]]) -> list[Alternative]:
    joint = [Alternative(1.0, {})]
    for factor in factors:
        if len(joint) * len(factor) > limits.JOINT_OUTCOMES:
            raise RulekitError(f"rules that fill the same cells have over {limits.JOINT_OUTCOMES:,} joint outcomes")
        pairs = ((a.probability * b.probability, _both(a, b)) for a in joint for b in factor)
        distinct = pooled(pairs, lambda a: (frozenset(a.writes.items()), a.reward, a.ends))
        joint = [alternative._replace(probability=p) for p, alternative in distinct]
    return sorted(joint, key=lambda alternative: -alternative.probability)


def _both(one: Alternative, other: Alternative) -> Alternative:
    more = {slot: value for slot, value in other.writes.items() if _wins(value, one.writes.get(slot))}
    return Alternative(1.0, {**one.writes, **more}, one.reward + other.reward, one.ends or other.ends)


def _merged(things: Iterable[Object | None]) -> dict[Id, Object]:
    by_id: dict[Id, Object] = {}
    for thing in things:
        if thing and (thing.id not in by_id or _wins(thing, by_id[thing.id])):
            by_id[thing.id] = thing
    return by_id


def _wins(thing: Object, rival: Object | None) -> bool:
    """Two that become one may differ in hidden attributes. Which of them stays must not depend on their order."""
    if rival is None or rival is thing:
        return rival is None
    return repr(sorted(thing.attributes.items())) < repr(sorted(rival.attributes.items()))


def _size_of(frame: State) -> Cell:
    assert frame.grid
    return frame.grid["size"]  # type: ignore[no-any-return]


class FrameMatcher(Matcher):
    """A frame's ids tell all that can be seen of its objects, so only hidden attributes stand in the way."""

    def _normal(self, state: State) -> State:
        return self._seen(state)

    def _compared(self, slot: Slot, observed: State) -> bool:
        return not self._hidden(slot)

    def _masked(self, slot: Slot, value: Any) -> Any:
        return as_read(value)

    def _made(self, writes: Writes, base: State) -> Counter[Hashable]:
        return Counter()

    def _visible(self, writes: Writes) -> Hashable:
        return super()._visible({slot: as_read(value) for slot, value in writes.items()})


def declared_grid(schema: Schema) -> str | None:
    """The class that the schema has for the object with the size, as one that was learned from frames does."""
    classes = (cls for cls in GRID_CLASSES if cls in schema.class_named)
    return next((cls for cls in classes if {"size", "position"} & schema.attributes(cls).keys() == {"size"}), None)
