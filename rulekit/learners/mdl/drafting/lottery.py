"""The probabilities of outcomes whose effects each have a guard, and the contexts in which they differ.

An outcome is a set of laws. A law whose guard fails does nothing, so a fish that draws "left" beside a wall stays,
and what was drawn is not always seen. Sets of laws are integers with a bit for each.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.mdl.coding import snapped
from rulekit.learners.mdl.conditions.features import features
from rulekit.learners.mdl.conditions.guards import BUDGETS, FEATURES
from rulekit.learners.mdl.drafting.draws import Tally
from rulekit.learners.mdl.language import Condition, Test, ground
from rulekit.learners.mdl.observations.data import Ints, Mask
from rulekit.learners.mdl.reasoning import denial, satisfiable, tidied

OUTCOME = 1.0
"""The length of an outcome, apart from its probability."""
SPLIT = 4.0
"""The length of one more rule, apart from its test."""
DEPTH = 6
SAMPLE = 20_000
"""The most draws that the search for contexts looks at."""


Outcomes = list[tuple[Fraction, int]]

IDLING: tuple[Callable[[int, int], bool], ...] = (
    lambda enabled, laws: enabled == 0,
    lambda enabled, laws: enabled < laws,
    lambda enabled, laws: True,
)
"""When an even choice has nothing among its options: as a last resort, in place of what is barred, or always."""
OPTIONS = 5
"""The most laws in an even choice, since each set of them needs a rule."""


class Branch(NamedTuple):
    context: tuple[Condition, ...]
    outcomes: Outcomes
    length: float
    """Of the context, the probabilities and the data together."""


class Lottery:
    def __init__(self, tally: Tally) -> None:
        self._tally, laws = tally, tally.enabled.shape[1]
        self._draws = np.flatnonzero(~tally.stray & tally.enabled.any(axis=1))
        weights = 1 << np.arange(2 * laws, dtype=np.int64 if laws < 32 else object)
        patterns, self._pattern = np.unique(np.hstack([tally.happened, tally.enabled]) @ weights, return_inverse=True)
        self._patterns: list[tuple[int, int]] = [divmod(pattern, 1 << laws) for pattern in patterns.tolist()]
        self._known: dict[bytes, tuple[Outcomes, float]] = {}

    def branches(self, guards: Sequence[Sequence[Condition]]) -> list[Branch]:
        """Contexts that exclude one another, each with its odds. Where `guards` gives the laws' own, they may serve."""
        tally, found = self._tally, []
        varied = np.count_nonzero(tally.enabled & ~tally.happened) >= 8
        for context in self._contexts([condition for guard in guards for condition in guard]) if varied else [()]:
            outcomes, length = self._odds(self._draws[tally.trials.all_hold(context)[self._draws]])
            found.append(Branch(context, outcomes, length + SPLIT * len(context)))
        return min([found, *self._even_choices(guards)], key=lambda option: sum(branch.length for branch in option))

    def _seen(self, draws: Ints) -> list[tuple[tuple[int, int], int]]:
        """Each pair of the laws that were enabled and those that happened, with its count."""
        counts = np.bincount(self._pattern[draws], minlength=len(self._patterns))
        return [(pattern, count) for pattern, count in zip(self._patterns, counts.tolist()) if count]

    def _odds(self, draws: Ints) -> tuple[Outcomes, float]:
        if (key := np.bincount(self._pattern[draws]).tobytes()) not in self._known:
            self._known[key] = _best_odds(self._seen(draws)) if len(draws) else ([(Fraction(1), 0)], 0.0)
        return self._known[key]

    def _even_choices(self, guards: Sequence[Sequence[Condition]]) -> Iterator[list[Branch]]:
        """Rules by which all that can happen is equally likely. One idea pays for them all, however many they are."""
        tally, laws, seen = self._tally, len(guards), self._seen(self._draws)
        if not 1 < laws <= OPTIONS or any(happened.bit_count() > 1 for (_, happened), _ in seen):
            return
        if any((tally.trials.all_hold(guard) != enabled).any() for guard, enabled in zip(guards, tally.enabled.T)):
            return
        for idles in IDLING:
            if all(happened or idles(enabled.bit_count(), laws) for (enabled, happened), _ in seen):
                branches = [Branch((), [], 3 * SPLIT)]
                for enabled in sorted(range(1, 1 << laws), key=lambda enabled: -enabled.bit_count()):
                    context = [c for n, own in enumerate(guards) for c in (own if enabled >> n & 1 else [denial(own)])]
                    options = [1 << n for n in range(laws) if enabled >> n & 1] + [0] * idles(enabled.bit_count(), laws)
                    draws = sum(count for (pattern, _), count in seen if pattern == enabled)
                    if satisfiable([*map(ground, context)]):
                        outcomes = [(Fraction(1, len(options)), option) for option in options]
                        branches.append(Branch(tidied(context), outcomes, draws * log(len(options))))
                yield branches

    def _contexts(self, guards: Sequence[Condition]) -> list[tuple[Condition, ...]]:
        """The leaves of a tree that parts the draws wherever different odds describe them more briefly."""
        draws = self._draws[:: len(self._draws) // SAMPLE + 1]
        some = self._tally.trials[draws]
        found = [*islice(features(some, BUDGETS[0], [*self._tally.happened[draws].T]), FEATURES // 10)]
        tests = [*guards, *(Condition(Test(f.query, True, f.length)) for f in found)]
        masks = np.array([*(some.holds(ground(guard)) for guard in guards), *(f.mask for f in found)], ndmin=2)
        prices = np.array([1.0] * len(guards) + [f.length for f in found])

        def length(inside: Mask) -> float:
            return self._odds(draws[inside])[1]

        def grown(inside: Mask, depth: int) -> tuple[float, list[tuple[Condition, ...]]]:
            whole = length(inside)
            if depth == DEPTH or whole < 2 * SPLIT or not tests:
                return whole, [()]
            hopeful = np.argsort(prices - self._gains(masks[:, inside], draws[inside]), kind="stable")[:2].tolist()
            split, n = min(splits(inside, hopeful), default=(np.inf, 0))
            if split > whole + SPLIT:  # A split may lose a little, for what those below it gain.
                return whole, [()]
            (first, yes), (second, no) = (grown(inside & side, depth + 1) for side in (masks[n], ~masks[n]))
            if (split := first + second + prices[n] + SPLIT) >= whole:
                return whole, [()]
            return split, [*((tests[n], *rest) for rest in yes), *((denial([tests[n]]), *rest) for rest in no)]

        def splits(inside: Mask, hopeful: list[int]) -> Iterator[tuple[float, int]]:
            for n in dict.fromkeys([*range(len(guards)), *hopeful]):
                yes, no = inside & masks[n], inside & ~masks[n]
                if yes.any() and no.any():
                    yield length(yes) + length(no) + prices[n] + SPLIT, n

        return grown(np.ones(len(draws), np.bool_), 0)[1]

    def _gains(self, masks: Mask, draws: Ints) -> NDArray[Any]:
        """Roughly what each test gains: what it tells of each law alone, where that law is enabled."""
        columns = np.hstack([self._tally.happened[draws], self._tally.enabled[draws]]).astype(np.float32)
        yes = masks.astype(np.float32) @ columns

        def likelihood(counts: NDArray[Any]) -> NDArray[Any]:
            hits, total = np.split(counts.astype(np.float64), 2, axis=-1)
            parts = sum(part * np.log((part + 1e-9) / (total + 1e-9)) for part in (hits, total - hits))
            return np.asarray(np.sum(parts, axis=-1))

        return np.asarray(likelihood(yes) + likelihood(columns.sum(axis=0) - yes) - likelihood(columns.sum(axis=0)))


def _best_odds(seen: Sequence[tuple[tuple[int, int], int]]) -> tuple[Outcomes, float]:
    """Start with an outcome for each set that was seen to happen, and drop those that others can stand in for."""
    outcomes = sorted({happened for (_, happened), _ in seen}, key=lambda laws: (laws.bit_count(), laws))
    fits = np.array([[outcome & enabled == happened for outcome in outcomes] for (enabled, happened), _ in seen])
    counts, kept = np.array([count for _, count in seen], np.float64), np.ones(len(outcomes), np.bool_)

    def odds(kept: Mask) -> tuple[Outcomes, float]:
        matrix = fits[:, kept].astype(np.float64)
        shares = np.ones(matrix.shape[1])
        for _ in range(50):  # Expectation-maximisation.
            before, shares = shares, shares * ((counts / (matrix @ shares)) @ matrix)
            if np.abs(shares - before).max() < 0.05:
                break
        chances, own = snapped(np.maximum(shares, 1e-3).tolist())
        data = -counts @ np.log(matrix @ np.array(chances, np.float64))
        chosen = [outcome for outcome, keep in zip(outcomes, kept) if keep]
        return [*zip(chances, chosen)], own + OUTCOME * len(chosen) + float(data)

    best = odds(kept)
    for n in range(len(outcomes)):
        fewer = kept & (np.arange(len(outcomes)) != n)
        if fits[:, fewer].any(axis=1).all() and (shorter := odds(fewer))[1] <= best[1]:
            best, kept = shorter, fewer
    return best
