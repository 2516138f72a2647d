"""Where objects went, if they moved along a given way; and the way that each action stands for."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.frames.cells import CELL, WAYS
from rulekit.learners.induction.frames.grids import Grids, Kinds
from rulekit.learners.induction.steps import Step, action_steps
from rulekit.runtime.transition import Transition

UNKNOWN = -1


def destinations(kinds: Kinds, cells: Ints, ways: Ints, before: Grids, after: Grids) -> Ints:
    """For the object in each cell, the cell that it has after the step; `UNKNOWN` if no move along its way fits.

    A row of objects that has lost its last and gained one in front has moved as one. Any other object that has left
    its cell has gone to the nearest new one.
    """
    signs, inside = before.layout.signs, before.layout.inside
    holding = signs.holding(kinds)

    def status(places: Ints) -> Ints:
        return holding[before.codes[places]] + 2 * holding[after.codes[places]]

    def until(passed: Sequence[int], starts: Ints, steps: Ints) -> Ints:
        places, rows = starts.copy(), np.flatnonzero(steps)
        while len(rows := rows[np.isin(status(places[rows]), passed) & inside[places[rows]]]):
            places[rows] += steps[rows]
        return places

    empty, left, new, kept = range(4)
    own = status(cells)
    behind = status(until([kept], cells, -ways)) == left
    ahead = status(until([kept], cells + ways, ways)) == new
    found = np.where((own == kept) & ~behind & ~ahead, cells, UNKNOWN)
    rows = np.flatnonzero((own == left) & ~ahead)
    landing = until([empty, kept], cells[rows] + ways[rows], ways[rows])
    found[rows] = np.where(status(landing) == new, landing, UNKNOWN)
    return np.where(behind & ahead, cells + ways, found)


def steps_of(
    transitions: Sequence[Transition], families: Sequence[Kinds], before: Grids, after: Grids
) -> dict[str, Step]:
    layout = before.layout
    moved: dict[str, Counter[Step]] = {transition.action.name: Counter() for transition in transitions}
    changed = np.flatnonzero(before.codes != after.codes)
    for family in families:
        cells = changed[before.holds(family, changed) & ~after.holds(family, changed)]
        for way in WAYS:
            assert isinstance(way.value, tuple)
            went = destinations(family, cells, np.full(len(cells), layout.offset(way.value)), before, after)
            for frame in np.unique(layout.frame(cells[went != UNKNOWN])).tolist():
                moved[transitions[frame].action.name][way.value] += 1
    return action_steps({("", "position", CELL): moved}, transitions)
