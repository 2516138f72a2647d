"""Finds the guard of an effect: searches a window of the trials, among ever longer queries while that may pay."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.conditions.features import features
from rulekit.learners.mdl.conditions.library import REUSE, Known, formula_length
from rulekit.learners.mdl.conditions.search import PATIENCE, Search, data_length
from rulekit.learners.mdl.language import ALWAYS, NEVER, Formula, Gate, Test, flattened, negated, tests_in
from rulekit.learners.mdl.observations.data import Ints, Mask
from rulekit.learners.mdl.observations.trials import Trials

BUDGETS = (6.0, 10.0, 13.0)
"""The longest query of each round, in nats."""
FEATURES = 12_000
"""The most queries in one search."""
SEARCH = 300
"""The effort of a search, apart from its queries."""
EFFORT = 150_000
"""Once a fit has made this effort it tries only short queries, and after twice this, none."""
WINDOW = 1_500
"""A search starts on so many positive trials and so many negative ones. Trials that it gets wrong then join."""


class Guard(NamedTuple):
    formula: Formula
    fires: Mask
    hits: int
    misses: int
    """Positive trials in which the formula does not hold."""
    failures: int
    """Negative trials in which it does."""
    own_length: float
    length: float
    """Of the formula and the data together."""
    limited: bool = False
    """Whether a search met a limit."""

    @property
    def errors(self) -> int:
        return self.misses + self.failures


def judged(formula: Formula, trials: Trials, positive: Mask, known: Known) -> Guard:
    fires = trials.holds(formula)
    hits, fired, positives = (int(np.count_nonzero(mask)) for mask in (fires & positive, fires, positive))
    own = formula_length(formula, known)
    length = own * _caution(trials) + data_length(hits, fired, positives, len(trials))
    return Guard(formula, fires, hits, positives - hits, fired - hits, own, length)


def find_guard(
    trials: Trials,
    positive: Mask,
    known: Known,
    starts: Sequence[Formula] = (),
    rounds: range = range(len(BUDGETS)),
) -> Guard:
    """The formula that most briefly tells the positive trials from the rest."""
    whole = [test for test in known.values() if isinstance(test.query, Gate)]
    ready = dict.fromkeys((ALWAYS, NEVER, *whole, *map(negated, whole), *starts))
    best = min((judged(formula, trials, positive, known) for formula in ready), key=lambda guard: guard.length)
    window, limited = np.union1d(_some(positive, WINDOW), _some(~positive, WINDOW)), False
    for round in rounds:
        if not _may_improve(best, round, trials):
            break
        if trials.data.effort > (EFFORT if round else 2 * EFFORT):
            return best._replace(limited=True)
        for _ in range(5):
            window = np.union1d(window, _some(best.fires != positive, WINDOW // 10))
            seeds = [*dict.fromkeys(map(flattened, (best.formula, *starts)))]
            wrong = (best.fires != positive)[window]
            formula, cut = _search(trials[window], positive[window], wrong, known, seeds, BUDGETS[round])
            found, limited = judged(formula, trials, positive, known), limited or cut
            best = min(best, found, key=lambda guard: guard.length)
            if not found.errors or (found.fires != positive)[window].any():
                break
            window = np.union1d(window, _some(found.fires != positive, WINDOW // 10))
    return best._replace(limited=limited)


def _caution(trials: Trials) -> float:
    """What a nat of a formula counts for. Among thousands of queries, some fit a few stray records by luck."""
    return 2.0 if trials.data.noise else 1.0


def _may_improve(guard: Guard, round: int, trials: Trials) -> bool:
    """Whether the queries that a round adds, which are longer than those before, are likely to pay."""
    size, positives = len(trials), guard.hits + guard.misses
    errors = data_length(guard.hits, guard.hits + guard.failures, positives, size)
    errors -= data_length(positives, positives, positives, size)
    if round == 0:
        return errors + guard.own_length > REUSE + 0.01
    if round == 1:
        return errors + guard.own_length > BUDGETS[0] + 3
    return (errors > 2 * BUDGETS[1] and guard.errors > trials.strays) or guard.own_length > 2 * BUDGETS[2]


def _search(
    trials: Trials, positive: Mask, wrong: Mask, known: Known, starts: Sequence[Formula], budget: float
) -> tuple[Formula, bool]:
    tests = {test.query: Test(test.query, True, test.length) for start in starts for test in tests_in(start)}
    given = [(test, trials.holds(test)) for test in {**tests, **known}.values()]
    found = features(trials, budget, [positive, ~positive, wrong & positive, wrong & ~positive])
    tried = [*islice(found, FEATURES)]
    search = Search(positive, tried, given, known, _caution(trials))
    formula = search.best(starts)
    trials.data.effort += SEARCH + len(tried) + int(search.effort)
    return formula, search.effort >= PATIENCE or next(found, None) is not None


def _some(mask: Mask, most: int) -> Ints:
    """Up to so many of the trials in the mask, evenly spread."""
    places = np.flatnonzero(mask)
    return places if len(places) <= most else places[np.linspace(0, len(places) - 1, most).astype(np.int64)]
