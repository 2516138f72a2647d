"""Frames: states that show which kinds each cell of a grid holds, and not which object is which.

Each kind in each cell is an object of that class with a `position`: column and row from the top left. Its id is made
of the two, so frames are equal states exactly when their cells hold the same kinds. One more object has the `size`.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.runtime.state import GRID_CLASSES, GRID_ID, Group, Object, State

Cell = tuple[int, int]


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
