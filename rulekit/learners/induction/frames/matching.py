"""Where objects went, if they moved along a given way; and the way that each action stands for."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.frames.cells import CELL, WAYS
from rulekit.learners.induction.frames.grids import Grids, Kinds
from rulekit.learners.induction.steps import Step, action_steps
from rulekit.runtime.transition import Transition

UNKNOWN = -1
_STEERED = 4


def destinations(kinds: Kinds, cells: Ints, ways: Ints, before: Grids, after: Grids, wrapping: bool = False) -> Ints:
    """For the object in each cell, the cell that it has after the step; `UNKNOWN` if no move along its way fits.

    A row of objects that has lost its last and gained one in front has moved as one. Any other object that has left
    its cell has gone to the nearest new one, unless it is `wrapping`.
    """
    layout = before.layout
    onward = layout.wrapped if wrapping else np.add
    status = before.cached((kinds, after), lambda: before.holds(kinds) + np.int8(2) * after.holds(kinds)).take

    def until(passed: Sequence[int], starts: Ints, steps: Ints) -> Ints:
        places, rows = starts.copy(), np.flatnonzero(steps)
        passing = np.isin(range(4), passed)
        while len(rows := rows[passing[status(places[rows])] & layout.inside[places[rows]]]):
            places[rows] = onward(places[rows], steps[rows])
            rows = rows[places[rows] != starts[rows]]
        return places

    empty, left, new, kept = range(4)
    own, nearest = status(cells), onward(cells, ways)
    behind = status(until([kept], cells, -ways)) == left
    ahead = status(until([kept], nearest, ways)) == new
    found = np.where((own == kept) & ~behind & ~ahead, cells, UNKNOWN)
    rows = np.flatnonzero((own == left) & ~ahead & (not wrapping))
    landing = until([empty, kept], nearest[rows], ways[rows])
    found[rows] = np.where(status(landing) == new, landing, UNKNOWN)
    return np.where(behind & ahead, nearest, found)


def steps_of(
    transitions: Sequence[Transition], families: Sequence[Kinds], before: Grids, after: Grids
) -> tuple[dict[str, Step], frozenset[str]]:
    """The step of each action that has one, and the kinds that go its way far more often than under other actions."""
    moved = {family: _ways_gone(transitions, family, before, after) for family in families}
    taken = Counter(transition.action.name for transition in transitions)
    total = {action: sum((own[action] for own in moved.values()), Counter[Step]()) for action in taken}
    steps = action_steps({("", "position", CELL): total}, transitions)

    def is_steered(own: Mapping[str, Counter[Step]], action: str, step: Step) -> bool:
        elsewhere = sum(own[other][step] for other in taken if other != action) / max(1, taken.total() - taken[action])
        return own[action][step] / taken[action] > _STEERED * elsewhere

    steered = (family for family in families if any(is_steered(moved[family], *pair) for pair in steps.items()))
    return steps, frozenset().union(*steered)


def _ways_gone(
    transitions: Sequence[Transition], family: Kinds, before: Grids, after: Grids
) -> dict[str, Counter[Step]]:
    """For each action, in how many frames something of the family may have gone each way."""
    layout, cells, moved = before.layout, before.cells(family), defaultdict[str, Counter[Step]](Counter)
    cells = cells[~after.holds(family, cells)]
    for way in WAYS:
        assert isinstance(way.value, tuple)
        went = destinations(family, cells, np.full(len(cells), layout.offset(way.value)), before, after)
        for frame in np.unique(layout.frame(cells[went != UNKNOWN])).tolist():
            moved[transitions[frame].action.name][way.value] += 1
    return moved
