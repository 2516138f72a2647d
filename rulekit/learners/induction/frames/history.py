"""What happened at each step of some episodes, from which hidden attributes are worked out and judged."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.cells import Moves
from rulekit.learners.induction.frames.grids import Grids, Kinds
from rulekit.learners.induction.frames.kinds import KindSets
from rulekit.learners.induction.frames.memory import Hidden
from rulekit.logic.formulas import Expr
from rulekit.logic.substitution import fresh
from rulekit.runtime.transition import Transition

LONGEST = 12
"""Of the periods and waits that are tried."""
TIMER, HEADING = 4.0, 2.5
"""The price of asking one."""
_SIGNIFICANT, _DECISIVE = 20.0, 0.25
"""The least nats, and the least share of the doubt about some change, that a period or a cooldown must remove."""
LEAST = 20
"""The events or moves without which a timer or a heading is not tried."""
Candidate = tuple[Hidden, Ints, dict[Expr, float]]
"""With its values and tests."""


class History:
    """Each array has an entry for each transition."""

    def __init__(
        self, transitions: Sequence[Transition], before: Grids, after: Grids, moves: Moves, sets: KindSets
    ) -> None:
        self.before, self.after, self.moves, self.sets = before, after, moves, sets
        self.opening = np.array([True, *(not t.follows(last) for last, t in pairwise(transitions))])
        """Whether it is the first of its episode."""
        self.rewarded = np.array([bool(transition.reward) for transition in transitions])
        self._names = {*transitions[0].state.grid.attributes} if transitions[0].state.grid else set()
        self._changed = np.flatnonzero(before.codes != after.codes)
        turnover = [self.turnover(frozenset([kind])) for kind in sorted(sets.changing)]
        self.changes = np.array(
            [mask for lost, gained in turnover for mask in (lost > 0, gained > lost)] + [self.rewarded], np.float32
        )
        """For each changing kind, a row for where it left a cell and one for where it grew; and a row for rewards."""

    def turnover(self, kinds: Kinds) -> tuple[Ints, Ints]:
        """For each frame, how many cells lose these kinds and how many gain them."""
        layout, had, has = self.before.layout, *(g.holds(kinds, self._changed) for g in (self.before, self.after))
        lost, gained = (layout.frame(self._changed[cells]) for cells in (had & ~has, has & ~had))
        return np.bincount(lost, minlength=layout.count), np.bincount(gained, minlength=layout.count)

    def named(self, name: str) -> str:
        self._names.add(name := fresh(name, self._names))
        return name

    def since(self, event: Mask) -> Ints:
        """For each frame, the first after the latest such step, or else the first of its episode."""
        return np.maximum.accumulate(np.where(self.opening | np.roll(event, 1), np.arange(len(event)), 0))


def information_needed(changes: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each change, the nats that a period or a cooldown must tell of it."""
    return np.maximum(_SIGNIFICANT, _DECISIVE * information(changes > 0, changes).diagonal())


def information(tests: Mask, changes: NDArray[np.float32]) -> NDArray[np.float64]:
    """How many nats each test tells of each change, over all frames; 0 unless it makes the change likelier."""

    def doubt(happened: NDArray[np.float64], total: NDArray[np.float64] | int) -> NDArray[np.float64]:
        counts = np.array(np.broadcast_arrays(happened, total - happened))
        return -(counts * np.log(np.maximum(counts, 1) / np.maximum(total, 1))).sum(axis=0)  # type: ignore[no-any-return]

    both, passed = (tests.astype(np.float32) @ changes.T).astype(float), tests.sum(axis=1, dtype=float)[:, None]
    happened, total = changes.sum(axis=1, dtype=float), tests.shape[1]
    gains = doubt(happened, total) - doubt(both, passed) - doubt(happened - both, total - passed)
    return np.where(both * total > happened * passed, gains, 0)
