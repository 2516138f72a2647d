"""The h-max heuristic, for many states at once: when the goal first holds if nothing true ever becomes false."""

from collections import defaultdict

import numpy as np

from rulekit.planning.ground.circuit import Bits, Program, Signal, set_bits, sliced
from rulekit.planning.ground.grounding import Task
from rulekit.planning.ground.successors import Ints, States, Weights

DEAD_END = 2**62

_LONGEST = 8
"""The most ticks that a typical operator takes. Weights are rounded down to whole ticks, which keeps the bound."""
_TRIAL, _MOST_WORK = 30_000_000, 3_000
"""After the trial's work, the relaxation is given up if it takes more than this for each state, in words read.

It then costs as much as some twenty further states, and seldom saves that many."""


class HMax:
    def __init__(self, task: Task, weights: Weights) -> None:
        circuit, least = task.circuit, weights.least
        paid = sorted(weight for weight in least if weight > 1) or [1]
        self._tick = max(paid[0] - 1, (paid[len(paid) // 2] - 1) // _LONGEST, 1)
        self._floor = min(least, default=1)
        achievers: dict[int, dict[Signal, list[Signal]]] = defaultdict(lambda: defaultdict(list))
        needed = set[Signal]()
        for operator, weight in zip(circuit.budget.timed(task.operators), least):
            delay = min(weight // self._tick, 2 * _LONGEST)
            for condition, literals, _ in operator.changes:
                happens = circuit.all_of([operator.precondition, condition])
                circuit.below([happens], needed)
                for literal in literals:
                    achievers[delay][literal].append(happens)
        circuit.below([task.goal], needed)
        row = {literal: n for n, literal in enumerate([*task.facts, *(fact ^ 1 for fact in task.facts)])}
        outputs, self._arrivals = [task.goal], []
        for delay, ways in sorted(achievers.items()):
            literals = [literal for literal in ways if literal in needed]
            rows = np.array([row[literal] for literal in literals], np.intp)
            self._arrivals.append((delay, rows, slice(len(outputs), len(outputs) + len(rows))))
            outputs += [circuit.any_of(ways[literal]) for literal in literals]
        self._program = Program(circuit, task.facts, outputs)
        self._goal = Program(circuit, task.facts, [task.goal])
        self._facts, self._estimated = len(task.facts), 0

    @property
    def size(self) -> int:
        """The signals that it computes for each state."""
        return self._program.size if self._pays else self._goal.size

    @property
    def _pays(self) -> bool:
        return self._program.work <= max(_TRIAL, _MOST_WORK * self._estimated)

    def of(self, states: States) -> Ints:
        """0 exactly where the goal holds."""
        facts, bounds = sliced(states, self._facts), np.full(len(states), self._floor)
        if self._pays:
            bounds = np.maximum(bounds, self._relaxed(facts, len(states)))
            self._estimated += 64 * facts.shape[1]
        bounds[set_bits(self._goal.run(self._goal.loaded(facts)), len(states))[1]] = 0
        return bounds

    def _relaxed(self, facts: Bits, states: int) -> Ints:
        bits, bounds = self._program.loaded(facts), np.full(states, DEAD_END)
        literals, now = bits[: self._program.literals], 0
        unsolved = np.packbits(np.arange(64 * facts.shape[1]) < states, bitorder="little").view(np.uint64)
        coming: dict[int, Bits] = defaultdict(lambda: np.zeros_like(literals))
        while True:
            outputs = self._program.run(bits, relaxed=True)
            if (solved := outputs[:1] & unsolved).any():
                bounds[set_bits(solved, states)[1]] = now * self._tick
                unsolved &= ~solved[0]
            for delay, rows, ways in self._arrivals:
                coming[now + delay][rows] |= outputs[ways]
            while coming and not (coming[now := min(coming)] & ~literals & unsolved).any():
                del coming[now]
            if not coming:
                return bounds
            literals |= coming.pop(now)
