"""Breadth-first search, a batch of frames at a time."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from rulekit.logic.dependencies import Feature
from rulekit.logic.formulas import any_of
from rulekit.planning.budget import Budget
from rulekit.planning.frames.batches import Batch, Cells, Ints, Layout, NotArrays, TooManyRows
from rulekit.planning.frames.formulas import Formulas
from rulekit.planning.frames.steps import Step
from rulekit.planning.space import Space
from rulekit.runtime.transition import Action

Packed = NDArray[np.uint8]

_MOST_FRAMES, _MOST_CELLS = 2_048, 2**21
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
        model = space.model
        if any(action.parameters for action in model.schema.actions) or not all(
            map(_fits, space.read | space.changing)
        ):
            raise NotArrays
        self._layout = layout = Layout(model.schema, space.first, space.read, space.changing)
        formulas = Formulas(model, layout, budget)
        self.actions = [Action(action.name) for action in model.schema.actions]
        self._steps = [Step(action, model, formulas) for action in model.schema.actions]
        ending = any_of(each.condition for each in model.endings)
        self._is_goal = formulas.condition(space.goal)
        self._ended = None if ending == space.goal else formulas.condition(ending)
        self.start = layout.packed(layout.start)
        self._met = set(_keys(self.start))
        self._size = min(_MOST_FRAMES, _MOST_CELLS // layout.start.size)
        budget.count_states()

    def expanded(self, layer: Packed) -> tuple[int, Packed, Ints, Ints]:
        """How many of the frames were expanded; their new children, each one's origin, and which are goals."""
        while True:
            try:
                return self._size, *self._children(Batch(self._layout, self._layout.unpacked(layer[: self._size])))
            except TooManyRows:
                self._size //= 2
                if not self._size:
                    raise NotArrays from None

    def _children(self, batch: Batch) -> tuple[Packed, Ints, Ints]:
        going_on = ~self._ended(batch.rows()) if self._ended else np.ones(len(batch.cells), bool)
        results = [step.taken(batch) for step in self._steps]
        cells: Cells = np.concatenate([batch.cells[:0], *(cells[going_on[parents]] for parents, cells in results)])
        origins = [parents[going_on[parents]] * len(results) + n for n, (parents, _) in enumerate(results)]
        packed = self._layout.packed(cells)
        met, keys = self._met, _keys(packed)
        new = {key: n for n, key in enumerate(keys) if key not in met}
        numbers = np.fromiter(new.values(), np.intp, len(new))
        goals = np.flatnonzero(self._is_goal(Batch(self._layout, cells[numbers]).rows())) if new else numbers
        met.update(new)
        return packed[numbers], np.concatenate([numbers[:0], *origins])[numbers], goals


def _keys(packed: Packed) -> list[bytes]:
    return packed.view(f"V{packed.shape[1]}").ravel().tolist()  # type: ignore[no-any-return]


def _fits(feature: Feature) -> bool:
    return feature.kind != "function" and feature.attribute in ("", "position", "size")
