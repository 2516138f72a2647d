"""Square grids with a border and random inner walls that leave the free cells connected."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from random import Random
from typing import NamedTuple, TypeVar

from rulekit.runtime.state import Group, Id, Object, State

Cell = tuple[int, int]
T = TypeVar("T")

_CORNER = (0, 0)
_RING = [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)]


class Maze(NamedTuple):
    """Walls and the cells that they leave free. The walls' ids leave the low numbers to other objects."""

    walls: Group
    free: list[Cell]

    def holding(self, objects: Iterable[Object]) -> State:
        return State({**State.of(objects).groups, "wall": self.walls}, {})


def random_maze(size: int, inner_walls: int, rng: Random) -> Maze:
    """Put each wall on a uniform pick of the cells where it would cut nothing off.

    A wall cuts the free cells in two exactly when it closes a loop of walls that touch at sides or corners.
    So it is enough to know the clump of each wall, which a union-find forest keeps.
    """
    border, inside = _empty_grid(size)
    walls, free = dict(border), list(inside)
    rows = [2**size - 1, *[1 + 2 ** (size - 1)] * (size - 2), 2**size - 1]
    parent: dict[Cell, Cell] = {}  # The border's walls are left out: their parent is its corner.

    def clump(cell: Cell) -> Cell:
        while (above := parent.get(cell, _CORNER)) != cell:
            parent[cell] = parent.get(above, _CORNER)
            cell = above
        return cell

    while len(inside) - len(free) < inner_walls:
        pick = int(rng.random() * len(free))
        x, y = cell = free[pick]
        around = (rows[y - 1] >> x - 1 & 7) | (rows[y] >> x - 1 & 7) << 3 | (rows[y + 1] >> x - 1 & 7) << 6
        touched = {clump((x + dx, y + dy)) for dx, dy in _ARCS[around]}
        if len(touched) < len(_ARCS[around]):
            continue
        parent[cell] = root = min(touched, default=cell)
        for other in touched:
            parent[other] = root
        rows[y] |= 1 << x
        walls[inside[cell].id] = inside[cell]
        free[pick] = free[-1]
        free.pop()
    return Maze(Group(walls), free)


def shuffled(items: Iterable[T], rng: Random) -> Iterator[T]:
    """The items in random order, drawn only as they are asked for."""
    left = list(items)
    while left:
        pick = int(rng.random() * len(left))
        left[pick], left[-1] = left[-1], left[pick]
        yield left.pop()


@lru_cache(maxsize=4)
def _empty_grid(size: int) -> tuple[dict[Id, Object], dict[Cell, Object]]:
    """The border by id, and a wall for each cell inside it. All levels of one size share these objects."""
    cells = [(x, y) for y in range(size) for x in range(size)]
    walls = {cell: Object(id, "wall", {"position": cell}) for id, cell in enumerate(cells, max(100, len(cells)))}
    border = {wall.id: wall for cell, wall in walls.items() if 0 in cell or size - 1 in cell}
    return border, {cell: wall for cell, wall in walls.items() if wall.id not in border}


def _arcs(around: int) -> list[Cell]:
    """One wall from each stretch of a cell's ring that lies between two free sides; `around` has 3x3 bits."""
    walled = [bool(around >> 3 * (dy + 1) + dx + 1 & 1) for dx, dy in _RING]
    free_sides = [side for side in range(0, 8, 2) if not walled[side]]
    stretches = {
        sum(side < place for side in free_sides) % max(1, len(free_sides)): offset
        for place, offset in enumerate(_RING)
        if walled[place]
    }
    return list(stretches.values())


_ARCS = [_arcs(around) for around in range(2**9)]
