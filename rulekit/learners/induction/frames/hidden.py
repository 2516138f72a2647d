"""The hidden attributes that may tell when things happen, and which way: timers, cooldowns and headings.

Each is worked out from the frames and actions of its episode. It is only a candidate: the model gets it if a list is
shorter for asking it.
"""

from collections.abc import Sequence

from rulekit.learners.induction.frames.cells import Moves
from rulekit.learners.induction.frames.grids import Grids
from rulekit.learners.induction.frames.headings import headings
from rulekit.learners.induction.frames.history import History
from rulekit.learners.induction.frames.kinds import KindSets
from rulekit.learners.induction.frames.memory import Memory
from rulekit.learners.induction.frames.timers import cooldowns, timers
from rulekit.runtime.transition import Transition


def memory_for(transitions: Sequence[Transition], before: Grids, after: Grids, moves: Moves, sets: KindSets) -> Memory:
    """Timers and cooldowns are only tried where frames evidently hide something."""
    history = History(transitions, before, after, moves, sets)
    found = [*headings(history)]
    if found or _are_contradictory(transitions):
        found += [*timers(history), *cooldowns(history)]
    return Memory(
        tuple(attribute for attribute, _, _ in found),
        {attribute.name: values for attribute, values, _ in found},
        {test: price for _, _, tests in found for test, price in tests.items()},
    )


def _are_contradictory(transitions: Sequence[Transition]) -> bool:
    """Whether some frame and action had different results."""
    return len({(t.state, t.action) for t in transitions}) < len({*transitions})
