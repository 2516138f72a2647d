"""The facts as they were if actions may do more than STRIPS can say.

A fact is a hidden Markov chain. Its chance of changing depends on the action and on which of its objects are
the action's arguments, and each state may record it wrongly. Expectation maximisation fits those chances.
"""

import numpy as np

from rulekit.learners.induction.budget import Budget
from rulekit.learners.mdl.traces.records.tracks import Array, Tracks

_ROUNDS = 12
_MOST_ADDED = 0.1
"""The chance that a false fact is recorded. A higher one would let true facts pass for mistakes."""


def smoothed(tracks: Tracks, budget: Budget) -> Array:
    """The probability that each fact was true at each moment."""
    seen, live, kind, relation = tracks.seen, tracks.live, tracks.kind, tracks.relation
    relations = relation.max(initial=0) + 1
    first, added, dropped = np.full(relations, 0.5), np.full(relations, 0.03), 0.03
    rise, fall = np.full((2, len(tracks.kinds)), 0.1)
    for _ in range(_ROUNDS):
        budget.check_time()
        rise[0] = fall[0] = 0
        odds = np.where(seen, (1 - dropped) / added[relation], dropped / (1 - added[relation]))
        true, rises, falls = _forward_backward(first[relation], np.where(live, odds, 1), rise[kind], fall[kind])
        rise = _rate(kind, rises, 1 - true[:-1], prior=(0.001, 1))
        fall = _rate(kind, falls, true[:-1], prior=(0.001, 1))
        first = _rate(relation, true[0], np.ones(len(relation)), prior=(1, 2))
        added = _rate(relation, ((1 - true) * seen).sum(0), ((1 - true) * live).sum(0), prior=(0.1, 10))
        added = np.minimum(added, _MOST_ADDED)
        dropped = ((true * (live & ~seen)).sum() + 0.1) / ((true * live).sum() + 10)
    return np.asarray(true * live)


def _forward_backward(first: Array, odds: Array, rise: Array, fall: Array) -> tuple[Array, Array, Array]:
    """The probabilities that each fact is true, becomes true, and becomes false."""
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


def _rate(groups: Array, events: Array, chances: Array, prior: tuple[float, float]) -> Array:
    """For each group, its events as a share of its chances, with `prior` added to each."""
    happened, possible = (np.bincount(groups.ravel(), weights.ravel()) for weights in (events, chances))
    return np.asarray((happened + prior[0]) / (possible + prior[1]))
