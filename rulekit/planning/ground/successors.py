"""All the successors of many states at once."""

from collections.abc import Iterable, Sequence
from math import lcm

import numpy as np
from numpy.typing import NDArray

from rulekit.logic.numbers import Exact
from rulekit.planning.ground.circuit import Program, Signal, set_bits, sliced
from rulekit.planning.ground.grounding import Task
from rulekit.planning.ground.joins import NotGround

States = NDArray[np.uint8]
"""A row for each state, with a bit for each fact."""
Ints = NDArray[np.int64]

_MOST_BYTES = 100 * 2**20
"""Of the masks that all operators add, or delete."""
_STEPS = 2**20
"""More than any plan has."""
_MOST_WEIGHT = 2**43
"""Of an operator, so that a path's weight fits 64 bits."""


class Weights:
    """Integers that order paths by cost, and then by steps. Where all steps cost the same, each weighs 1."""

    def __init__(self, task: Task) -> None:
        costs = {change.cost for operator in task.operators for change in operator.changes}
        conditional = any(change.cost for operator in task.operators for change in operator.changes[1:])
        uniform = len({operator.changes[0].cost for operator in task.operators}) < 2 and not conditional
        self._scale = 0 if uniform else _STEPS * lcm(*(cost.denominator for cost in costs))
        if max((self.of(sum(c.cost for c in op.changes)) for op in task.operators), default=0) > _MOST_WEIGHT:
            raise NotGround
        self.least = [self.of(operator.changes[0].cost) + 1 for operator in task.operators]
        """Of each operator, without the costs that have conditions."""

    def of(self, cost: Exact) -> int:
        return int(cost * self._scale)


class Successors:
    def __init__(self, task: Task, weights: Weights) -> None:
        circuit, operators = task.circuit, task.operators
        self._bit = {fact: number for number, fact in enumerate(task.facts)}
        self.width = 8 * (len(task.facts) // 64 + 1)
        """The bytes of a state."""
        if len(operators) * self.width > _MOST_BYTES:
            raise NotGround
        sure = [operator.changes[0].literals for operator in operators]
        self._adds = self.packed([[literal for literal in literals if not literal & 1] for literals in sure])
        self._keeps = ~self.packed([[literal ^ 1 for literal in literals if literal & 1] for literals in sure])
        self._weights = np.array(weights.least, np.int64)
        # A conditional change is taken apart: one entry for each literal, and one for its cost.
        entries = [
            (circuit.all_of([operator.precondition, condition]), number, *entry)
            for number, operator in enumerate(operators)
            for condition, literals, cost in operator.changes[1:]
            for entry in [*((self._bit[s & ~1], s & 1, 0) for s in literals), *[(0, 2, weights.of(cost))] * bool(cost)]
        ]
        self._entries = np.array([entry[1:] for entry in entries], np.int64).reshape(-1, 4).T
        outputs = [task.final, *(operator.precondition for operator in operators), *(entry[0] for entry in entries)]
        self.program = Program(circuit, task.facts, outputs)

    def packed(self, sets: Sequence[Iterable[Signal]]) -> States:
        states = np.zeros((len(sets), self.width), np.uint8)
        pairs = [(row, self._bit[fact]) for row, facts in enumerate(sets) for fact in facts if fact in self._bit]
        _set(states, *np.array(pairs, np.intp).reshape(-1, 2).T)
        return states

    def of(self, states: States) -> tuple[States, Ints, Ints, Ints]:
        """The successors, and for each the number of its parent, that of its operator, and its weight."""
        outputs = self.program.run(self.program.loaded(sliced(states, len(self._bit))))
        applying, changing = np.split(outputs[1:] & ~outputs[0], [len(self._weights)])
        operators, parents = set_bits(applying, len(states))
        children, weights = states[parents] & self._keeps[operators], self._weights[operators]
        adds = self._adds[operators]
        if len(changing):
            entries, owners = set_bits(changing, len(states))
            operator, bit, kind, weight = self._entries[:, entries]
            child = np.searchsorted(operators * len(states) + parents, operator * len(states) + owners)
            deletes = np.zeros_like(children)
            _set(adds, child[kind == 0], bit[kind == 0])
            _set(deletes, child[kind == 1], bit[kind == 1])
            np.add.at(weights, child, weight)
            children &= ~deletes
        return children | adds, parents, operators, weights


def _set(states: States, rows: Ints, bits: Ints) -> None:
    np.bitwise_or.at(states.reshape(-1), rows * states.shape[1] + (bits >> 3), (1 << (bits & 7)).astype(np.uint8))
