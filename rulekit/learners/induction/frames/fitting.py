"""A decision list for an event. The search sees a varied sample of the cells, and then those that it got wrong."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.coding import snapped
from rulekit.learners.induction.dataset import Ints, Mask, keys
from rulekit.learners.induction.frames.cells import STEP, Cells
from rulekit.learners.induction.frames.events import Event
from rulekit.learners.induction.frames.grammar import Literals
from rulekit.learners.induction.frames.stage import Case, FrameRule, Stage
from rulekit.learners.induction.outcomes import Bits, Candidate, Distribution, Examples
from rulekit.learners.induction.pool import Pool
from rulekit.learners.induction.search import Search
from rulekit.logic.formulas import TRUE, Const, Expr, all_of
from rulekit.logic.numbers import exact
from rulekit.logic.simplify import negate

ERROR = 6.0
"""The length of correcting one cell."""
_MISSED, _INVENTED = 2.0, 4.0
"""What the search adds to the entropy of an error. A change that a list misses is left to the rules after it."""
_NOISY = 0.25
"""The share of these lengths that counts where errors may be chance."""
_POSITIVES, _NEGATIVES, _COUNTEREXAMPLES, _ROUNDS = 500, 800, 150, 6
_SCREENED = 20_000
_OF_A_FRAME = 2
_UNLIKELY = 0.003
_LUCK, _MOSTLY_UNSEEN = 3.0, 3.0
SHORT = 22.0
"""No other rule is likely to make a list of this length much shorter."""
OBVIOUS = 11.0
"""Beside so short a list, no rarer literal can pay."""
_HOPELESS = 0.15
"""A list that gets this share of a sample's changes wrong will not be made exact by a larger sample."""


class Clause(NamedTuple):
    literals: tuple[Expr, ...]
    length: float


@dataclass(frozen=True)
class Fit:
    event: Event
    clauses: Sequence[Clause]
    rule: FrameRule
    length: float
    """Of the list alone."""
    right: int
    """The changes that it accounts for."""
    missed: int
    invented: int
    unseen: int
    """The changes that it makes where the frames show nothing either way."""

    @property
    def errors(self) -> int:
        return self.missed + self.invented

    @property
    def cost(self) -> float:
        return self.length + ERROR * self.errors

    @property
    def pays(self) -> bool:
        """By more than luck would make a guess at chance pay."""
        sure = self.right - self.invented - _LUCK * sqrt(self.invented)
        worth = ERROR * (_NOISY if self.event.cells.moves.noisy else 1)
        return self.length < worth * sure and self.unseen < _MOSTLY_UNSEEN * self.right


def fitted(event: Event, stage: Stage, budget: Budget, thorough: bool = True) -> Fit:
    """Unless `thorough`, only the commonest literals are tried, and only for as long as they promise an exact list."""
    explained, happened, fits = event.explained, event.happened, list[Fit]()
    sample = np.append(_varied(event.cells, happened, _POSITIVES), _varied(event.cells, event.idle, _NEGATIVES))
    frames = event.cells.grids.layout.frame(event.cells.here)
    while len(fits) < (_ROUNDS // 2 if stage.noisy else _ROUNDS):
        clauses = _clauses(event, explained[:, sample], event.cells.select(sample), stage, budget, thorough)
        regions = _regions(event, clauses)
        fits.append(judged(event, clauses, regions))
        believed = _outcomes(event, regions, sample)[regions]
        wrong = ~_explains(event, believed) & (happened | event.idle)
        hopeless = wrong[sample].sum() > max(3, _HOPELESS * happened[sample].sum())
        if stage.noisy:
            # The sample holds too few idle cells, so it can make a list seem right that is mostly wrong.
            misled = (wrong & (believed > 0)).sum() > happened.sum()
            finished = hopeless and not misled and (len(fits) > 1 or not thorough)
            wrong[np.isin(frames, frames[sample[wrong[sample]]])] = False
            hopeless |= misled
        else:
            finished = hopeless and len(fits) > 1
            finished |= not thorough and (wrong[sample].any() or fits[-1].length > SHORT)
            wrong[sample] = False
        wrong &= (believed > 0) | (not hopeless)
        if finished or not wrong.any() or budget.spent:
            break
        sample = np.append(sample, _varied(event.cells, wrong, _COUNTEREXAMPLES * (1 + 3 * hopeless)))
    return min(fits, key=lambda fit: fit.cost)


def pruned(fit: Fit) -> Fit:
    """Where there is chance: without the clauses and literals that only paid on the sample."""

    def cost(fit: Fit) -> float:
        return fit.length + _NOISY * ERROR * fit.errors

    while fit.event.cells.moves.noisy:
        shorter = (judged(fit.event, clauses) for clauses in _shortened(fit.clauses))
        if not (better := next((own for own in shorter if cost(own) < cost(fit)), None)):
            break
        fit = better
    return fit


def _shortened(clauses: Sequence[Clause]) -> Iterator[list[Clause]]:
    yield from ([*clauses[:n], *clauses[n + 1 :]] for n in range(len(clauses)))
    for n, (literals, length) in enumerate(clauses):
        for k in reversed(range(len(literals))) if len(literals) > 1 else ():
            rest = Clause(literals[:k] + literals[k + 1 :], length - (length - constants.CLAUSE) / len(literals))
            yield [*clauses[:n], rest, *clauses[n + 1 :]]


def chances(event: Event, stage: Stage, budget: Budget) -> FrameRule:
    """For a rare event: the cases in which it happens at all often, each with its probability."""
    idle = np.flatnonzero(event.idle)
    sample = np.append(_varied(event.cells, event.happened, _POSITIVES), idle[:: 1 + len(idle) // (5 * _NEGATIVES)])
    clauses = _clauses(event, event.explained[:, sample], event.cells.select(sample), stage, budget, thorough=False)
    regions, tests, cases = _regions(event, clauses), [*(all_of(own.literals) for own in clauses), TRUE], []
    for n, test in enumerate(tests):
        happened, spared = (int(rows[regions == n].sum()) for rows in (event.happened, event.idle))
        if happened > _UNLIKELY * spared:
            chance = snapped([happened, spared])[0][0]
            cases.append(Case(all_of([test, *map(negate, tests[:n])]), Const(exact(chance))))
    return FrameRule(event.reading, event.actions, cases)


def _varied(cells: Cells, among: Mask, most: int) -> Ints:
    """Some rows, with as many different surroundings as can be."""
    rows = np.flatnonzero(among)
    if len(rows) > _SCREENED:
        rows = np.random.default_rng(0).choice(rows, _SCREENED, replace=False)
    if cells.moves.noisy or len(rows) > most:
        rows = _few_of_each_frame(cells, rows[np.argsort(keys(rows), kind="stable")])
    if len(rows) <= most:
        return rows
    some, width = cells.select(rows), cells.grids.layout.width
    steps = some.place(STEP)
    nearest = [cells.grids.codes[some.here + offset] for offset in (0, steps, -steps)]
    around = [cells.grids.codes[some.here + offset] for offset in (2 * steps, 1, -1, width, -width)]
    turns = _turns(keys(*(c.astype(float) for c in (some.actions, *nearest)))) + 4 * _turns(
        keys(*(c.astype(float) for c in (some.actions, *nearest, *around)))
    )
    return rows[np.argsort(turns, kind="stable")[:most]]


def _few_of_each_frame(cells: Cells, rows: Ints) -> Ints:
    """Chance strikes whole frames, so where there is any, the rows of one frame are little more evidence than one."""
    return rows[_turns(cells.grids.layout.frame(cells.here[rows])) < _OF_A_FRAME] if cells.moves.noisy else rows


def _turns(values: np.ndarray) -> Ints:
    """For each value, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    turns = np.empty(len(values), np.int64)
    turns[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return turns


def _clauses(event: Event, explained: Mask, cells: Cells, stage: Stage, budget: Budget, thorough: bool) -> list[Clause]:
    prices = [0.0, *(result.price for result in event.results)]
    candidates = [Candidate((), price, frozenset(), row.astype(float)) for price, row in zip(prices, explained)]
    examples = Examples(candidates, np.full(len(cells), 2 * ERROR), np.ones(len(cells), bool))
    if (distribution := _one_outcome(examples, stage.noisy))(examples.all).certain:
        return []
    literals = Literals(cells, stage, event.reading)
    pool = Pool(len(cells), literals)
    search = Search(examples, pool, distribution, (), budget)
    clauses, found, paid = search.run(refine=False), [], set[int]()
    if thorough and search.length(clauses) > OBVIOUS and not budget.spent:
        pool.add(literals.rarer())
        clauses = search.run()
    for clause in clauses:
        numbers = [literal // 2 for literal in clause]
        length = sum(constants.REUSE if n in paid else pool.literals[n].price for n in numbers)
        found.append(Clause(search.conditions(clause), constants.CLAUSE + length))
        paid.update(numbers)
    return found


def _one_outcome(examples: Examples, noisy: bool) -> Callable[[Bits], Distribution]:
    """Lengths for lists that leave nothing to chance: an entry has one outcome, and the rest are errors."""
    refuted = examples.likelihoods[:, :-1] == 0
    prices = np.array([candidate.price for candidate in examples.candidates])
    penalties, weight = np.where(prices > 0, _INVENTED, _MISSED) * (_NOISY if noisy else 1), 1 / (1 + noisy)

    def distribution(bits: Bits) -> Distribution:
        errors, size = examples.counts(bits) @ refuted.astype(int), bits.bit_count()
        lengths = prices + penalties * errors + constants.CHANCE * (errors > 0)
        if not (wrong := int(errors[best := int(lengths.argmin())])):
            return Distribution(lengths[best], {best: 1.0})
        share = min(wrong / size, 0.5)
        entropy = -size * (share * log(share) + (1 - share) * log(1 - share))
        return Distribution(lengths[best] + weight * entropy, {best: 1 - share, None: share})

    return distribution


def _regions(event: Event, clauses: Sequence[Clause]) -> Ints:
    """For each cell, the number of the first clause that holds there."""
    regions = np.full(len(event.cells), len(clauses))
    for n in reversed(range(len(clauses))):
        regions[event.mask(all_of(clauses[n].literals))] = n
    return regions


def _outcomes(event: Event, regions: Ints, rows: Ints | slice = slice(None)) -> Ints:
    """The best outcome of each region, by these rows."""
    prices = np.array([0.0, *(result.price for result in event.results)])
    counts = [np.bincount(regions[rows][row[rows]], minlength=constants.CLAUSES + 1) for row in event.explained]
    return (ERROR * np.array(counts) - prices[:, None]).argmax(axis=0)  # type: ignore[no-any-return]


def _explains(event: Event, outcomes: Ints) -> Mask:
    """For each cell, whether its outcome is what happened there."""
    return np.logical_or.reduce([row & (outcomes == n) for n, row in enumerate(event.explained)])  # type: ignore[no-any-return]


def judged(event: Event, clauses: Sequence[Clause], regions: Ints | None = None) -> Fit:
    """The list on all cells, with each entry's best outcome."""
    regions = _regions(event, clauses) if regions is None else regions
    tests = [all_of(clause.literals) for clause in (*clauses, Clause((), 0))]
    outcomes, cases = _outcomes(event, regions)[: len(tests)], []
    for n in np.flatnonzero(outcomes).tolist():
        # An earlier entry is only mentioned if it has been seen to take rows, or would conflict.
        earlier = [
            negate(tests[k])
            for k in np.flatnonzero(outcomes[:n] != outcomes[n]).tolist()
            if outcomes[k] or (event.mask(tests[n]) & (regions == k)).any()
        ]
        cases.append(Case(all_of([tests[n], *earlier]), event.results[outcomes[n] - 1].value))
    chosen, happened = outcomes[regions], event.happened
    right = _explains(event, chosen)
    wrong = ~right & (happened | event.idle)
    length = sum(clause.length for clause in clauses) + sum(event.results[n - 1].price for n in {*outcomes} - {0})
    masks = right & happened, wrong & (chosen == 0), wrong & (chosen > 0), ~right & ~wrong & (chosen > 0)
    counts = (len(_few_of_each_frame(event.cells, np.flatnonzero(mask))) for mask in masks)
    return Fit(event, clauses, FrameRule(event.reading, event.actions, cases), length, *counts)
