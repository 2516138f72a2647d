"""Which laws are sure, and which are outcomes of one random draw."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from math import sqrt
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.coding import counts_length
from rulekit.learners.mdl.drafting.exclusion import rivals
from rulekit.learners.mdl.laws.enacting import Law
from rulekit.learners.mdl.observations.data import Mask
from rulekit.learners.mdl.observations.trials import Trials
from rulekit.runtime.factors import connected

NOISE = 0.05
"""In data with stray records, a law that fails no more often than this is taken to be sure."""

Draw = Sequence[Law]
"""Laws of one action that depend on one another's luck."""


class Tally(NamedTuple):
    """A row for each time that a draw was made, and a column for each of its laws."""

    trials: Trials
    enabled: Mask
    """Whether the law could have shown."""
    happened: Mask
    stray: Mask
    """For each row, whether something happened that is no outcome."""

    @staticmethod
    def of(laws: Draw, together: bool) -> Tally:
        """Each object makes its own draw, unless they make it `together`."""
        enabled, happened, strays = list[Mask](), list[Mask](), list[Mask]()
        for n, law in enumerate(laws):
            ledger = law.case.ledger
            taken = [happened[m] for m in range(n) if laws[m].case.ledger is ledger]
            enabled.append(law.fires & law.case.verdict.changes & ~(law.case.happened & np.any(taken, axis=0)))
            happened.append(enabled[-1] & law.case.happened)
            strays.append(law.fires & ledger.strays)
        examples = laws[0].case.ledger.examples
        trials = examples.trials
        if together:
            moments = trials.data.moments[examples.action]
            trials = Trials(trials.data, trials.vocabulary, moments, parameters=trials.parameters)
            for n, law in enumerate(laws):
                times = moments.searchsorted(law.case.ledger.examples.trials.moments)
                could, did, odd = (np.bincount(times, m[n], len(moments)) for m in (enabled, happened, strays))
                enabled[n], happened[n], strays[n] = could > 0, did > 0, (odd > 0) | ((did > 0) & (did < could))
            for m, n in combinations(range(len(laws)), 2):
                if rivals(laws[m], laws[n]):  # An outcome with both would conflict.
                    strays.append(happened[m] & happened[n])
        return Tally(trials, np.column_stack(enabled), np.column_stack(happened), np.any(strays, axis=0))

    @staticmethod
    def joined(parts: Sequence[Tally]) -> Tally:
        trials, *masks = zip(*parts)
        return Tally(Trials.joined(trials), *map(np.concatenate, masks))


def sure(law: Law, noisy: bool) -> bool:
    failures = law.fires & ~law.case.verdict.right & ~law.case.ledger.strays
    expected = NOISE * np.count_nonzero(law.fires) * noisy
    return bool(np.count_nonzero(failures) <= expected + 2 * sqrt(expected))


def independent_draws(laws: Sequence[Law], noisy: bool) -> list[list[Law]]:
    """The laws of one action, in groups that are independent of one another."""
    chancy = [not sure(law, noisy) for law in laws]
    links = [
        (m, n)
        for (m, one), (n, other) in combinations(enumerate(laws), 2)
        if rivals(one, other) or (chancy[m] and chancy[n] and _dependent(one, other))
    ]
    groups = connected(range(len(laws)), lambda n: [link for link in links if n in link])
    return [[laws[n] for n in group] for group in groups]


def _dependent(one: Law, other: Law) -> bool:
    together = one.case.ledger.examples is not other.case.ledger.examples
    tally = Tally.of([one, other], together)
    both = tally.enabled.all(axis=1)
    first, second = tally.happened[both & ~tally.stray].T
    apart = sum(counts_length(np.bincount(side, minlength=2).tolist()) for side in (first, second))
    joint = counts_length(np.bincount(2 * first + second, minlength=4).tolist())
    return joint < apart - 2 and bool(tally.stray[both].mean() <= 2 * NOISE)


def serves_all_objects(laws: Draw) -> bool:
    """Whether one draw serves all objects: the laws span classes, or objects agree more than chance would have it."""
    if len({law.case.ledger.examples.cls for law in laws}) > 1:
        return True
    evidence = 0.0
    for law in laws:
        shows = law.fires & law.case.verdict.changes
        times = law.case.ledger.examples.trials.moments[shows]
        sizes, hits = np.bincount(times), np.bincount(times, law.case.happened[shows])
        rate, many = hits.sum() / max(1, len(times)), sizes > 1
        agree = (hits[many] == 0) | (hits[many] == sizes[many])
        by_chance = rate ** sizes[many] + (1 - rate) ** sizes[many]
        evidence += -np.log(by_chance[agree] + 1e-300).sum() - 8 * np.count_nonzero(~agree)
    return evidence > 6
