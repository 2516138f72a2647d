"""Wrongly recorded facts, found by following each fact through time.

A fact is a hidden Markov chain. Its chance of changing depends on the action and on which of its objects are
the action's arguments, and each state may record it wrongly. Expectation maximisation fits those chances. The
corrections are taken only if they make the data shorter, so clean data stays as it is.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.mdl.coding import counts_length
from rulekit.runtime.state import Fact, State
from rulekit.runtime.transition import Transition

Array = NDArray[Any]

_LONGEST = 64
"""The steps that are followed at once; a longer episode is taken in pieces."""
_ROUNDS = 12
_MOST_ADDED = 0.1
"""The chance that a false fact is recorded. A higher one would let true facts pass for mistakes."""
_MISSED = 0.015
"""The share of wrong records that cleaning leaves or makes."""


@dataclass(frozen=True)
class Misrecording:
    corrected: int
    """The number of wrong records."""
    dropped: float
    """The share of true facts that are missing."""
    slips: float
    """The wrong records that cleaning is likely to have left, for each transition."""

    def miss_length(self, age: int) -> float:
        """How surprising it is that a fact is still missing after cleaning, so many steps into an episode."""
        return -log(self.dropped) * (1.5 if age else 1)


def episodes(transitions: Sequence[Transition]) -> list[list[Transition]]:
    """The runs of transitions in which each starts where the one before ended."""
    runs: list[list[Transition]] = []
    for transition in transitions:
        if runs and len(runs[-1]) < _LONGEST and runs[-1][-1].next == transition.state:
            runs[-1].append(transition)
        else:
            runs.append([transition])
    return runs


def cleaned(runs: list[list[Transition]]) -> tuple[list[list[Transition]], Misrecording | None]:
    tracks = _Tracks(runs)
    truth = (tracks.beliefs() > 0.5) & tracks.live
    wrong = truth != tracks.seen
    if not wrong.any() or tracks.length(truth) >= tracks.length(tracks.seen):
        return runs, None
    edits: dict[tuple[int, int], dict[bool, list[Fact]]] = defaultdict(lambda: {True: [], False: []})
    for time, track in np.argwhere(wrong).tolist():
        run, fact = tracks.facts[track]
        edits[run, time][bool(truth[time, track])].append(fact)

    def corrected(state: State, edit: dict[bool, list[Fact]]) -> State:
        add = [fact for fact in edit[True] if all(map(state.find, fact[1:]))]
        return state.updated(add=add, remove=edit[False])

    result = []
    for n, run in enumerate(runs):
        states = [corrected(state, edits[n, time]) for time, state in enumerate(_states(run))]
        result.append([replace(step, state=a, next=b) for step, (a, b) in zip(run, pairwise(states))])
    count, dropped = int(wrong.sum()), (int((wrong & truth).sum()) + 1) / (int(truth.sum()) + 2)
    return result, Misrecording(count, dropped, _MISSED * count / sum(map(len, runs)))


def _states(run: Sequence[Transition]) -> list[State]:
    return [run[0].state, *(step.next for step in run)]


class _Tracks:
    """A row for each moment, and a column for each fact that is ever recorded in a run."""

    def __init__(self, runs: Sequence[Sequence[Transition]]) -> None:
        self.facts: list[tuple[int, Fact]] = []
        self._kinds: dict[tuple[Hashable, ...], int] = {(None,): 0}
        longest = max(map(len, runs))
        parts = zip(*(self._follow(n, run, longest) for n, run in enumerate(runs)))
        self.seen, self.live, self.kind = (np.hstack(part) for part in parts)
        """Whether the fact is recorded; whether its run lasts that long; and how each step bears on it."""
        self.relation = np.unique([str(fact[0]) for _, fact in self.facts], return_inverse=True)[1]

    def _follow(self, number: int, run: Sequence[Transition], longest: int) -> tuple[Array, Array, Array]:
        columns: dict[Fact, int] = {}
        recorded = [[columns.setdefault(fact, len(columns)) for fact in state.facts] for state in _states(run)]
        self.facts += ((number, fact) for fact in columns)
        seen, live = np.zeros((2, longest + 1, len(columns)), dtype=bool)
        live[: len(recorded)] = True
        for time, present in enumerate(recorded):
            seen[time, present] = True
        by_relation, by_object = defaultdict(list), defaultdict(list)
        for fact, column in columns.items():
            by_relation[fact[0], *(None for _ in fact[1:])].append(column)
            for id in fact[1:]:
                by_object[id].append(fact)
        kind = np.zeros((longest, len(columns)), dtype=np.intp)
        for time, step in enumerate(run):
            name, arguments = step.action
            places = {id: tuple(n for n, other in enumerate(arguments) if other == id) for id in arguments}
            for blank, members in by_relation.items():
                kind[time, members] = self._kinds.setdefault((name, *blank), len(self._kinds))
            for fact in (fact for id in places for fact in by_object.get(id, ())):
                key = (name, fact[0], *(places.get(id) for id in fact[1:]))
                kind[time, columns[fact]] = self._kinds.setdefault(key, len(self._kinds))
        return seen, live, kind

    def beliefs(self) -> Array:
        """The probability that each fact was true at each moment."""
        seen, live, kind, relation = self.seen, self.live, self.kind, self.relation
        relations = relation.max(initial=0) + 1
        first, added, dropped = np.full(relations, 0.5), np.full(relations, 0.03), 0.03
        # An action seldom changes a fact about other objects than its arguments, so that takes more evidence.
        inertia = np.array([30 if None in key else 0.7 for key in self._kinds])
        rise, fall = np.array([0.1 / (1 + inertia)] * 2)
        for _ in range(_ROUNDS):
            rise[0] = fall[0] = 0
            odds = np.where(seen, (1 - dropped) / added[relation], dropped / (1 - added[relation]))
            true, rises, falls = _smoothed(first[relation], np.where(live, odds, 1), rise[kind], fall[kind])
            rise = _decided(_rate(kind, rises, 1 - true[:-1], prior=(0.001, inertia)))
            fall = _decided(_rate(kind, falls, true[:-1], prior=(0.001, inertia)))
            first = _rate(relation, true[0], np.ones(len(relation)), prior=(1, 2))
            added = _rate(relation, ((1 - true) * seen).sum(0), ((1 - true) * live).sum(0), prior=(0.1, 10))
            added = np.minimum(added, _MOST_ADDED)
            dropped = ((true * (live & ~seen)).sum() + 0.1) / ((true * live).sum() + 10)
        return true

    def length(self, truth: Array) -> float:
        """The code length of the data, if these were the facts."""
        relations = np.broadcast_to(self.relation, truth.shape)
        steps = self.live[1:]
        return (
            _length(self.relation, truth[0])
            + _length((2 * self.kind + truth[:-1])[steps], truth[1:][steps])
            + _length(np.where(truth, 0, 1 + relations)[self.live], self.seen[self.live])
        )


def _smoothed(first: Array, odds: Array, rise: Array, fall: Array) -> tuple[Array, Array, Array]:
    """Forward and backward: the probabilities that each fact is true, becomes true, and becomes false."""
    true, expected = np.empty_like(odds), np.empty_like(odds)
    for time in range(len(odds)):
        before = true[time - 1] * (1 - fall[time - 1]) + (1 - true[time - 1]) * rise[time - 1] if time else first
        expected[time] = before = np.clip(before, 1e-12, 1 - 1e-12)
        true[time] = before * odds[time] / (before * odds[time] + 1 - before)
    rises, falls = np.empty_like(rise), np.empty_like(fall)
    for time in reversed(range(len(rise))):
        rises[time] = (1 - true[time]) * rise[time] * true[time + 1] / expected[time + 1]
        falls[time] = true[time] * fall[time] * (1 - true[time + 1]) / (1 - expected[time + 1])
        true[time] = np.clip(true[time + 1] - rises[time] + falls[time], 0, 1)
    return true, rises, falls


def _rate(groups: Array, events: Array, chances: Array, prior: tuple[float, float | Array]) -> Array:
    """For each group, its events as a share of its chances, with `prior` added to each."""
    happened, possible = (np.bincount(groups.ravel(), weights.ravel()) for weights in (events, chances))
    return (happened + prior[0]) / (possible + prior[1])


def _decided(chance: Array) -> Array:
    """Nearer to 0 or 1. A fact that lasts for one step and is missing was likelier dropped than never added."""
    return np.clip(chance**2 / (chance**2 + (1 - chance) ** 2), 1e-7, 1 - 1e-5)


def _length(groups: Array, outcomes: Array) -> float:
    """The code length of yes-or-no outcomes, with a probability of its own for each group."""
    yes, total = np.bincount(groups, outcomes).tolist(), np.bincount(groups).tolist()
    return sum(counts_length([count, every - count]) for count, every in zip(yes, total))
