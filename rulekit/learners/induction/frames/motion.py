"""How some kinds travel besides step by step: round the edge of the grid, back to one cell, or after another."""

import numpy as np

from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.frames.grids import Grids, Kinds

_LEAST = 5
"""Fewer such moves may be a coincidence."""
_MOSTLY = 0.8


def wraps(kinds: Kinds, before: Grids, after: Grids) -> bool:
    """Whether what steps over an edge comes in at the opposite one."""
    layout, cells = before.layout, before.cells(kinds)
    left = cells[~after.holds(kinds, cells)]
    for step in (1, -1, layout.width, -layout.width):
        ahead, at_edge = layout.wrapped(left, step), ~layout.inside[left + step]
        arrived = after.holds(kinds, ahead) & ~before.holds(kinds, ahead)
        # A slide from edge to edge looks the same, but not beside so many single steps.
        if max(_LEAST, at_edge.sum() / 4) <= (arrived & at_edge).sum() <= (arrived & ~at_edge).sum() / 3:
            return True
    return False


def displacements(kinds: Kinds, before: Grids, after: Grids) -> tuple[Ints, Ints]:
    """The frames in which the one object of these kinds lasts, and by how much it moves along each axis."""
    layout, starts, ends = before.layout, before.only(kinds), after.only(kinds)
    frames = np.flatnonzero(layout.defined(starts) & layout.defined(ends))
    return frames, layout.coordinates(ends[frames]) - layout.coordinates(starts[frames])


def home(kinds: Kinds, before: Grids, after: Grids) -> tuple[int, int] | None:
    """The cell in which nearly all leaps of the one object end."""
    frames, moves = displacements(kinds, before, after)
    far = np.abs(moves).sum(axis=0) > 2
    if far.sum() < _LEAST:
        return None
    cells, counts = np.unique(before.layout.coordinates(after.only(kinds)[frames[far]]), axis=1, return_counts=True)
    x, y = cells[:, counts.argmax()].tolist()
    return (x, y) if counts.max() > _MOSTLY * far.sum() else None


def follows(kinds: Kinds, leader: Kinds, before: Grids, after: Grids) -> bool:
    """Whether the one object of some kinds always ends where that of others began."""
    ends = after.only(kinds)
    return bool((ends != before.only(kinds)).sum() >= _LEAST and np.array_equal(ends, before.only(leader)))
