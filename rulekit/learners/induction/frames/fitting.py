"""A decision list for an event. The search sees a varied sample of the cells, and then those that it got wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.dataset import Ints, Mask, keys
from rulekit.learners.induction.frames.cells import HERE, STEP, Cells, shifted
from rulekit.learners.induction.frames.events import Event
from rulekit.learners.induction.frames.grammar import Literals
from rulekit.learners.induction.frames.stage import Stage
from rulekit.learners.induction.outcomes import Candidate, Examples
from rulekit.learners.induction.pool import Pool
from rulekit.learners.induction.search import Search
from rulekit.logic.formulas import TRUE, Expr, all_of
from rulekit.logic.simplify import negate

ERROR = 6.0
"""The length of correcting one cell."""
_POSITIVES, _NEGATIVES, _COUNTEREXAMPLES, _ROUNDS = 500, 800, 150, 6
_SCREENED = 20_000
_HOPELESS = 0.15
"""A list that gets this share of a sample's changes wrong will not be mended by a larger sample."""


class Case(NamedTuple):
    """An entry of a list that has an effect, with what sets it apart from the entries before it."""

    context: Expr
    result: int
    """Its number among the event's."""
    cells: Ints


@dataclass(frozen=True)
class Fit:
    event: Event
    cases: Sequence[Case]
    length: float
    """Of the list alone."""
    right: int
    """The changes that it accounts for."""
    missed: int
    invented: int
    clauses: Sequence["Clause"]

    @property
    def errors(self) -> int:
        return self.missed + self.invented

    @property
    def cost(self) -> float:
        return self.length + ERROR * self.errors


Clause = tuple[tuple[Expr, ...], float]
"""Literals, and their length."""


def fitted(event: Event, stage: Stage, budget: Budget) -> Fit:
    explained, happened = event.explained, event.happened
    sample = np.append(_varied(event.cells, happened, _POSITIVES), _varied(event.cells, event.idle, _NEGATIVES))
    best = None
    for _ in range(_ROUNDS):
        fit, wrong = judged(event, _clauses(event, explained[:, sample], event.cells.select(sample), stage, budget))
        best = min(best or fit, fit, key=lambda fit: fit.cost)
        seen, wrong[sample] = wrong[sample].sum(), False
        if not wrong.any() or seen > max(3, _HOPELESS * happened[sample].sum()) or budget.spent:
            break
        sample = np.append(sample, _varied(event.cells, wrong, _COUNTEREXAMPLES, fill=True))
    assert best
    return best


def _varied(cells: Cells, among: Mask, most: int, fill: bool = False) -> Ints:
    """Some rows, with as many different surroundings as can be."""
    rows = np.flatnonzero(among)
    if len(rows) > _SCREENED:
        rows = np.random.default_rng(0).choice(rows, _SCREENED, replace=False)
    if len(rows) <= most:
        return rows
    rows = rows[np.argsort(keys(rows), kind="stable")]
    some, width = cells.select(rows), cells.grids.layout.width
    steps = some.place(STEP)
    nearest = [cells.grids.codes[some.here + offset] for offset in (0, steps, -steps)]
    around = [cells.grids.codes[some.here + offset] for offset in (2 * steps, 1, -1, width, -width)]
    turns = _turns(keys(*(c.astype(float) for c in (some.actions, *nearest)))) + 4 * _turns(
        keys(*(c.astype(float) for c in (some.actions, *nearest, *around)))
    )
    return rows[np.argsort(turns, kind="stable")[:most]]


def _turns(values: np.ndarray) -> Ints:
    """For each value, how many equal ones come before it."""
    order = np.argsort(values, kind="stable")
    turns = np.empty(len(values), np.int64)
    turns[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return turns


def _clauses(event: Event, explained: Mask, cells: Cells, stage: Stage, budget: Budget) -> list[Clause]:
    prices = [0.0, *(result.price for result in event.results)]
    candidates = [Candidate((), price, frozenset(), row.astype(float)) for price, row in zip(prices, explained)]
    examples = Examples(candidates, np.full(len(cells), 2 * ERROR), np.ones(len(cells), bool))
    if examples.distribution(examples.all).certain:
        return []
    placed = event.reading.verb not in ("end", "reward")
    pool = Pool(len(cells), Literals(cells, stage.prices(event.reading.kinds), stage.subjects, placed))
    search = Search(examples, pool, examples.distribution, (), budget)
    clauses, found, paid = search.run(), [], set[int]()
    for clause in clauses:
        numbers = [literal // 2 for literal in clause]
        length = sum(constants.REUSE if n in paid else pool.literals[n].price for n in numbers)
        found.append((search.conditions(clause), constants.CLAUSE + length))
        paid.update(numbers)
    return found


def judged(event: Event, clauses: Sequence[Clause]) -> tuple[Fit, Mask]:
    """The list on all cells, with each entry's best outcome; and the rows that it gets wrong."""
    explained, cells = event.explained, event.cells
    prices = np.array([0.0, *(result.price for result in event.results)])
    rest, entries, chosen = np.arange(len(cells)), list[tuple[tuple[Expr, ...], int, Ints]](), np.zeros(len(cells), int)
    for literals, _ in (*clauses, ((), 0)):
        taken = cells.select(rest).mask(all_of(literals))
        rows, rest = rest[taken], rest[~taken]
        chosen[rows] = best = int((ERROR * explained[:, rows].sum(axis=1) - prices).argmax())
        entries.append((literals, best, rows))
    cases = []
    for n, (literals, number, rows) in enumerate(entries):
        if number:
            own = all_of(literals)
            # An earlier entry is only mentioned if it has been seen to take rows, or would conflict.
            earlier = [
                all_of(tests)
                for tests, other, lost in entries[:n]
                if other != number and (other or cells.select(lost).mask(own).any())
            ]
            cases.append(Case(all_of([own, *map(negate, earlier)]), number - 1, cells.here[rows]))
    happened, right = event.happened, explained[chosen, np.arange(len(cells))]
    wrong = ~right & (happened | event.idle)
    length = sum(length for _, length in clauses) + prices[[*{number for _, number, _ in entries}]].sum()
    counts = (int(mask.sum()) for mask in (right & happened, wrong & (chosen == 0), wrong & (chosen > 0)))
    return Fit(event, cases, float(length), *counts, clauses), wrong
