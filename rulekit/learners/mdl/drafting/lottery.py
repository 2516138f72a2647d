"""The probabilities of outcomes whose effects each have a guard, and the contexts in which they differ.

An outcome is a set of laws. A law whose guard fails does nothing, so a fish that draws "left" beside a wall stays,
and what was drawn is not always seen. Sets of laws are integers with a bit for each.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.mdl.coding import snapped
from rulekit.learners.mdl.conditions.features import features
from rulekit.learners.mdl.conditions.guards import BUDGETS, FEATURES
from rulekit.learners.mdl.language import Condition, Test, ground, negated
from rulekit.learners.mdl.observations.store import Ints, Mask
from rulekit.learners.mdl.observations.trials import Trials

OUTCOME = 1.0
"""The length of an outcome, apart from its probability."""
SPLIT = 4.0
"""The length of one more rule, apart from its test."""
DEPTH = 6
SAMPLE = 20_000
"""The most draws that the search for contexts looks at."""


class Odds(NamedTuple):
    outcomes: list[tuple[Fraction, int]]
    length: float
    """Of the probabilities and the data together."""


class Lottery:
    """Draws, each with the laws that could have shown in it and those that did: a row a draw, a column a law."""

    def __init__(self, enabled: Mask, happened: Mask) -> None:
        self._enabled, self._happened = enabled, happened
        weights = 1 << np.arange(2 * enabled.shape[1], dtype=np.int64 if enabled.shape[1] < 32 else object)
        patterns, self._pattern = np.unique(np.hstack([happened, enabled]) @ weights, return_inverse=True)
        self._patterns = [divmod(pattern, 1 << enabled.shape[1]) for pattern in patterns.tolist()]
        self._odds: dict[bytes, Odds] = {}

    def odds(self, draws: Ints | Mask) -> Odds:
        counts = np.bincount(self._pattern[draws], minlength=len(self._patterns))
        if (key := counts.tobytes()) not in self._odds:
            seen = [(pattern, count) for pattern, count in zip(self._patterns, counts.tolist()) if count and pattern[0]]
            self._odds[key] = _best_odds(seen) if seen else Odds([(Fraction(1), 0)], 0.0)
        return self._odds[key]

    def contexts(self, trials: Trials, usable: Mask, guards: Sequence[Condition]) -> list[tuple[Condition, ...]]:
        """Conditions that part the draws wherever different odds describe them more briefly."""
        draws = np.flatnonzero(usable & self._enabled.any(axis=1))
        draws = draws[:: len(draws) // SAMPLE + 1]
        some = trials[draws]
        found = [*islice(features(some, BUDGETS[0], [*self._happened[draws].T]), FEATURES // 10)]
        tests = [*guards, *(Condition(Test(f.query, True, f.length)) for f in found)]
        masks = np.array([*(some.holds(ground(guard)) for guard in guards), *(f.mask for f in found)], ndmin=2)
        prices = np.array([1.0] * len(guards) + [f.length for f in found])

        def grown(inside: Mask, depth: int) -> tuple[float, list[tuple[Condition, ...]]]:
            whole = self.odds(draws[inside]).length
            if depth == DEPTH or whole < 2 * SPLIT or not tests:
                return whole, [()]
            hopeful = np.argsort(prices - self._gains(masks[:, inside], draws[inside]), kind="stable")[:2].tolist()
            length, n = min(splits(inside, hopeful), default=(np.inf, 0))
            if length > whole + SPLIT:  # A split may lose a little, for what those below it gain.
                return whole, [()]
            (first, yes), (second, no) = (grown(inside & side, depth + 1) for side in (masks[n], ~masks[n]))
            if (length := first + second + prices[n] + SPLIT) >= whole:
                return whole, [()]
            opposite = tests[n]._replace(formula=negated(tests[n].formula))
            return length, [*((tests[n], *rest) for rest in yes), *((opposite, *rest) for rest in no)]

        def splits(inside: Mask, hopeful: list[int]) -> Iterator[tuple[float, int]]:
            for n in dict.fromkeys([*range(len(guards)), *hopeful]):
                yes, no = draws[inside & masks[n]], draws[inside & ~masks[n]]
                if len(yes) and len(no):
                    yield self.odds(yes).length + self.odds(no).length + prices[n] + SPLIT, n

        return grown(np.ones(len(draws), np.bool_), 0)[1]

    def _gains(self, masks: Mask, draws: Ints) -> NDArray[Any]:
        """Roughly what each test gains: what it tells of each law alone, where that law is enabled."""
        columns = np.hstack([self._happened[draws], self._enabled[draws]]).astype(np.float32)
        yes = masks.astype(np.float32) @ columns

        def likelihood(counts: NDArray[Any]) -> NDArray[Any]:
            hits, total = np.split(counts.astype(np.float64), 2, axis=-1)
            parts = sum(part * np.log((part + 1e-9) / (total + 1e-9)) for part in (hits, total - hits))
            return np.asarray(np.sum(parts, axis=-1))

        return likelihood(yes) + likelihood(columns.sum(axis=0) - yes) - likelihood(columns.sum(axis=0))


def _best_odds(seen: Sequence[tuple[tuple[int, int], int]]) -> Odds:
    """Start with an outcome for each set that was seen to happen, and drop those that others can stand in for."""
    outcomes = sorted({happened for (_, happened), _ in seen}, key=lambda laws: (laws.bit_count(), laws))
    fits = np.array([[outcome & enabled == happened for outcome in outcomes] for (enabled, happened), _ in seen])
    counts, kept = np.array([count for _, count in seen], np.float64), np.ones(len(outcomes), np.bool_)

    def odds(kept: Mask) -> Odds:
        matrix = fits[:, kept].astype(np.float64)
        shares = np.ones(matrix.shape[1])
        for _ in range(50):  # Expectation-maximisation.
            before, shares = shares, shares * ((counts / (matrix @ shares)) @ matrix)
            if np.abs(shares - before).max() < 0.05:
                break
        chances, own = snapped(np.maximum(shares, 1e-3).tolist())
        data = -counts @ np.log(matrix @ np.array(chances, np.float64))
        chosen = [outcome for outcome, keep in zip(outcomes, kept) if keep]
        return Odds([*zip(chances, chosen)], own + OUTCOME * len(chosen) + float(data))

    best = odds(kept)
    for n in range(len(outcomes)):
        fewer = kept & (np.arange(len(outcomes)) != n)
        if fits[:, fewer].any(axis=1).all() and (shorter := odds(fewer)).length <= best.length:
            best, kept = shorter, fewer
    return best
