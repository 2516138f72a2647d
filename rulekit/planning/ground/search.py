"""A* that expands the most promising states in batches. A state is opened again if a cheaper way to it turns up."""

from collections import defaultdict
from itertools import count

import numpy as np

from rulekit.planning.budget import Budget
from rulekit.planning.ground.grounding import Task
from rulekit.planning.ground.hmax import DEAD_END, HMax
from rulekit.planning.ground.successors import Ints, States, Successors, Weights
from rulekit.runtime.transition import Action

_RECORD = np.dtype([("spent", np.int64), ("bound", np.int64), ("parent", np.int32), ("operator", np.int32)])
_LEAST_BATCH, _MOST_CHILDREN = 64, 50_000
_SHARE = 8
"""A batch is at most this share of the states met, so that few are expanded that A* proper would leave."""
_MOST_BITS = 2**26
"""Of the signals of the states that a program runs on at once."""


def a_star(task: Task, budget: Budget) -> list[Action] | None:
    """A cheapest plan and, of those, a shortest."""
    weights = Weights(task)
    successors = Successors(task, weights)
    budget.check_time()
    met = _Visited(successors.width, HMax(task, weights), budget)
    waiting = met.reach(successors.packed([task.start]), *np.zeros((3, 1), np.int64))
    best, goal, branching = DEAD_END, None, 1.0
    while True:
        spent, bound = met.records["spent"][waiting], met.records["bound"][waiting]
        if len(goals := waiting[bound == 0]):
            goal = int(goals[np.argmin(met.records["spent"][goals])])
            best = int(met.records["spent"][goal])
        total = spent + bound
        waiting, total = waiting[total < best], total[total < best]
        if not len(waiting):
            return None if goal is None else [task.operators[number].action for number in met.path(goal)]
        size = min(met.size // _SHARE, int(_MOST_CHILDREN / branching), _MOST_BITS // successors.program.size)
        chosen = _lowest(total, max(size, _LEAST_BATCH))
        batch, waiting = waiting[chosen], waiting[~chosen]
        children, parents, operators, steps = successors.of(met.states[batch])
        branching = max(len(children) / len(batch), 1)
        spent = met.records["spent"][batch][parents] + steps
        opened = met.reach(children, batch[parents], operators, spent, best)
        waiting = np.concatenate([waiting[~np.isin(waiting, opened, kind="table")], opened])


def _lowest(values: Ints, size: int) -> Ints:
    """A mask of the lowest values. Of equal ones it takes the latest, which tend to be nearest to the goal."""
    if len(values) <= size:
        return np.ones(len(values), bool)
    edge = np.partition(values, size - 1)[size - 1]
    mask = values < edge
    mask[np.flatnonzero(values == edge)[mask.sum() - size :]] = True
    return mask  # type: ignore[no-any-return]


class _Visited:
    """The states met so far, by number, each with the cheapest known way to it and its bound."""

    def __init__(self, width: int, heuristic: HMax, budget: Budget) -> None:
        self._heuristic, self._budget = heuristic, budget
        self._numbers: dict[bytes, int] = defaultdict(count().__next__)
        self.size = 0
        self.states: States = np.zeros((0, width), np.uint8)
        self.records = np.zeros(0, _RECORD)

    def reach(self, states: States, parents: Ints, operators: Ints, spent: Ints, best: int = DEAD_END) -> Ints:
        """The numbers of those states to which this is the cheapest way so far. Ways as dear as `best` are left out."""
        self._budget.check_time()
        order = np.argsort(spent, kind="stable")[: np.count_nonzero(spent < best)]
        keys = states[order].view(f"V{states.shape[1]}").ravel().tolist()
        numbers, first = np.unique(np.fromiter(map(self._numbers.__getitem__, keys), np.int64), return_index=True)
        first = order[first]
        self._add(states[first[numbers >= self.size]])
        cheaper = spent[first] < self.records["spent"][numbers]
        numbers, first = numbers[cheaper], first[cheaper]
        # What a parent is known to need bounds its child too, which keeps the order where the heuristic is given up.
        bound, before = self.records["bound"][numbers], self.records[parents[first]]
        inherited = before["bound"] - (spent[first] - before["spent"])
        self.records["bound"][numbers] = np.where((bound > 0) & (numbers > 0), np.maximum(bound, inherited), bound)
        for name, values in (("spent", spent), ("parent", parents), ("operator", operators)):
            self.records[name][numbers] = values[first]
        return numbers

    def _add(self, states: States) -> None:
        if self.size + len(states) > len(self.records):
            room = self.size + len(states)
            self.states = np.concatenate([self.states, np.zeros((room, states.shape[1]), np.uint8)])
            self.records = np.concatenate([self.records, np.zeros(room, _RECORD)])
        most = max(_MOST_BITS // self._heuristic.size, _LEAST_BATCH)
        for start in range(0, len(states), most):
            bounds = self._heuristic.of(part := states[start : start + most])
            self._budget.count_states(int(np.count_nonzero(bounds)))
            new = slice(self.size, self.size + len(part))
            self.states[new], self.records["bound"][new], self.records["spent"][new] = part, bounds, DEAD_END
            self.size += len(part)

    def path(self, number: int) -> list[int]:
        operators = []
        while number:
            operators.append(int(self.records["operator"][number]))
            number = int(self.records["parent"][number])
        return operators[::-1]
