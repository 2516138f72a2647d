"""Ground conditions as a circuit, which runs on 64 states in each machine word."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from rulekit.planning.budget import Budget

Signal = int
"""Twice the number of a node, and 1 more for its negation. So `signal ^ 1` is the opposite."""
Bits = NDArray[np.uint64]
"""A row for each signal, with a bit for each state."""

TRUE, FALSE = 0, 1
ONES = ~np.uint64(0)


class Circuit:
    """A node is a fact, an `and` of signals, or a call of a recursive definition."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.inputs: list[tuple[Signal, ...]] = [()]
        self.calls: dict[int, int] = {}
        """For each call, the stratum of its definition. Its one input is the body."""
        self._gates: dict[frozenset[Signal], Signal] = {}

    def node(self, inputs: tuple[Signal, ...] = ()) -> Signal:
        self.budget.check_time()
        self.inputs.append(inputs)
        return 2 * len(self.inputs) - 2

    def all_of(self, signals: Iterable[Signal]) -> Signal:
        inputs = frozenset(signals) - {TRUE}
        if FALSE in inputs:
            return FALSE
        if len(inputs) < 2:
            return next(iter(inputs), TRUE)
        if inputs not in self._gates:
            self._gates[inputs] = self.node(tuple(inputs))
        return self._gates[inputs]

    def any_of(self, signals: Iterable[Signal]) -> Signal:
        return self.all_of([signal ^ 1 for signal in signals]) ^ 1

    def below(self, signals: Iterable[Signal], seen: set[Signal]) -> list[Signal]:
        """These signals and all that they depend on, but for those `seen`, which they join."""
        found, waiting = [], [*signals]
        while waiting:
            if (signal := waiting.pop()) not in seen:
                self.budget.check_time()
                seen.add(signal)
                found.append(signal)
                inputs = self.inputs[signal >> 1]
                waiting += [other ^ 1 for other in inputs] if signal & 1 else inputs
        return found


class Program:
    """Computes some signals from the facts. A signal and its opposite have rows of their own, and may both be set.

    That makes it serve the relaxed task too, in which a fact that was ever true, or false, stays so.
    """

    def __init__(self, circuit: Circuit, facts: Sequence[Signal], outputs: Sequence[Signal]) -> None:
        needed = set[Signal]()
        circuit.below(outputs, needed)
        while missing := [s ^ 1 for s in needed if s & 1 and s >> 1 in circuit.calls and s ^ 1 not in needed]:
            circuit.below(missing, needed)
        calls = sorted((circuit.calls[s >> 1], s) for s in needed if s >> 1 in circuit.calls and not s & 1)
        levels, shapes = [0] * len(circuit.inputs), dict[Signal, tuple[int, int, int]]()
        for signal in circuit.budget.timed(sorted(needed)):
            if (inputs := circuit.inputs[node := signal >> 1]) and node not in circuit.calls:
                levels[node] = 1 + max([levels[other >> 1] for other in inputs])
                shapes[signal] = levels[node], signal & 1, _padded(len(inputs))
        gates = sorted(shapes, key=shapes.__getitem__)
        leaves = [*facts, *(s ^ 1 for s in facts), TRUE, FALSE, *(s + sign for sign in (0, 1) for _, s in calls)]
        row = {signal: n for n, signal in enumerate([*leaves, *gates])}
        self.size, self.literals = len(row), 2 * len(facts)
        self.outputs = np.array([row[signal] for signal in outputs], np.intp)
        self._negated_calls = slice(len(leaves) - len(calls), len(leaves))
        self._strata = [
            np.array([(row[s], row[s ^ 1], row[circuit.inputs[s >> 1][0]]) for _, s in stratum], np.intp).T
            for _, stratum in groupby(calls, key=lambda call: call[0])
        ]
        self._steps = []
        for (_, negated, width), group in groupby(gates, key=shapes.__getitem__):
            signals = [*group]
            inputs_of = (circuit.inputs[signal >> 1] for signal in circuit.budget.timed(signals))
            table = [[row[s ^ negated] for s in (inputs * 2)[:width]] for inputs in inputs_of]
            rows = slice(row[signals[0]], row[signals[-1]] + 1)
            self._steps.append((np.bitwise_or if negated else np.bitwise_and, np.array(table, np.intp).T.copy(), rows))
        self._inputs = sum(inputs.size for _, inputs, _ in self._steps)
        self.work = 0
        """The words that its gates have read."""

    def loaded(self, facts: Bits) -> Bits:
        """Rows for all the signals, with the facts and then their opposites at the top."""
        bits = np.zeros((self.size, facts.shape[1]), np.uint64)
        bits[: len(facts)], bits[len(facts) : self.literals] = facts, ~facts
        bits[self.literals] = bits[self._negated_calls] = ONES
        return bits

    def run(self, bits: Bits, relaxed: bool = False) -> Bits:
        """The outputs. In the relaxed task, a recursive definition may always be false."""
        self._sweep(bits)
        for calls, opposites, bodies in self._strata:
            while not np.array_equal(bits[calls], bits[bodies]):
                bits[calls] = bits[bodies]
                self._sweep(bits)
            if not relaxed:
                bits[opposites] = ~bits[calls]
                self._sweep(bits)
        return bits.take(self.outputs, axis=0)

    def _sweep(self, bits: Bits) -> None:
        self.work += self._inputs * bits.shape[1]
        for connective, inputs, rows in self._steps:
            connective.reduce(bits.take(inputs, axis=0), axis=0, out=bits[rows])


def _padded(width: int) -> int:
    """Wide gates repeat some inputs, so that there are few widths."""
    step = 1 << max(width.bit_length() - 3, 0)
    return -(-width // step) * step


def sliced(states: NDArray[np.uint8], facts: int) -> Bits:
    """From a row of bits for each state to one for each fact. The last word is filled with empty states."""
    columns = np.zeros((states.shape[1], -(-len(states) // 64) * 64), np.uint8)
    columns[:, : len(states)] = states.T
    rows = np.stack([np.packbits(columns & (1 << bit), axis=1, bitorder="little") for bit in range(8)], axis=1)
    return rows.reshape(8 * len(columns), -1).view(np.uint64)[:facts]


def set_bits(bits: Bits, states: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the state of each bit that is set, in that order."""
    words = np.flatnonzero(bits)
    places = np.flatnonzero(np.unpackbits(bits.ravel()[words].view(np.uint8), bitorder="little").view(bool))
    rows, numbers = np.divmod(words[places >> 6] * 64 + (places & 63), 64 * bits.shape[1])
    return rows[numbers < states], numbers[numbers < states]
