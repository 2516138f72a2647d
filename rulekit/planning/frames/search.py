"""Breadth-first search, a batch of frames at a time."""

from itertools import count

import numpy as np

from rulekit.planning.budget import Budget
from rulekit.planning.frames.batches import Batch, TooManyRows, keys
from rulekit.planning.frames.layout import Ints, Packed
from rulekit.planning.frames.stepper import Stepper
from rulekit.planning.space import Space
from rulekit.runtime.transition import Action

_MOST_FRAMES, _MOST_CELLS = 2_048, 2**20
"""Of a batch."""


def shortest_plan(space: Space, horizon: float, budget: Budget) -> list[Action] | None:
    """For a deterministic model without rewards, and a start that is no goal. None if there is no plan."""
    search = _Search(space, budget)
    layer = search.start
    origins: list[Ints] = []
    """For each depth and each of its frames: the number of its parent, times the actions, plus its action."""
    for depth in count():
        if depth >= horizon or not len(layer):
            return None
        frames, sources, done = [], [], 0
        while done < len(layer):
            taken, children, origin, goals = search.expanded(layer[done:])
            origin += done * len(search.actions)
            if len(goals):
                return _plan([*origins, origin], int(goals[0]), search.actions)
            budget.count_states(len(children))
            frames.append(children)
            sources.append(origin)
            done += taken
        layer = np.concatenate(frames)
        origins.append(np.concatenate(sources))
    raise AssertionError


def _plan(origins: list[Ints], number: int, actions: list[Action]) -> list[Action]:
    plan = []
    for layer in reversed(origins):
        number, action = divmod(int(layer[number]), len(actions))
        plan.append(actions[action])
    return plan[::-1]


class _Search:
    def __init__(self, space: Space, budget: Budget) -> None:
        self._stepper = stepper = Stepper(space.model, space.first, [space.goal], budget)
        self.actions = stepper.actions
        self._is_goal = stepper.formulas.condition(space.goal)
        self._may_end = space.model.final_condition != space.goal
        self.start = stepper.batch(space.first).packed()
        self._met = set(keys(self.start))
        self._size = max(1, min(_MOST_FRAMES, _MOST_CELLS // stepper.layout.beyond))
        budget.count_states()

    def expanded(self, layer: Packed) -> tuple[int, Packed, Ints, Ints]:
        """How many of the frames were expanded; their new children, each one's origin, and which are goals."""
        layout = self._stepper.layout
        while True:
            try:
                return self._size, *self._children(Batch(layout, *layout.unpacked(layer[: self._size])))
            except TooManyRows:
                self._size //= 2
                if not self._size:
                    raise

    def _children(self, batch: Batch) -> tuple[Packed, Ints, Ints]:
        going_on = np.flatnonzero(~self._stepper.final(batch)) if self._may_end else np.arange(len(batch))
        steps = self._stepper.children(batch.take(going_on))
        changed = np.flatnonzero(steps.applies & steps.written)
        packed, met = steps.after.take(changed).packed(), self._met
        new = {key: n for n, key in enumerate(keys(packed)) if key not in met}
        numbers = np.fromiter(new.values(), np.intp, len(new))
        goals = np.flatnonzero(self._is_goal(steps.after.take(changed[numbers]).rows())) if new else numbers
        met.update(new)
        parents, actions = np.divmod(changed[numbers], len(self.actions))
        return packed[numbers], going_on[parents] * len(self.actions) + actions, goals
