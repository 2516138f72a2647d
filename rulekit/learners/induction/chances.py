"""Probabilities that are terms: an attribute, a function, or a straight line in a count or a share."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import log

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.dataset import Column
from rulekit.learners.induction.evaluate import known
from rulekit.learners.induction.grammar.aggregates import counts
from rulekit.learners.induction.grammar.scope import Scope, Term
from rulekit.learners.induction.outcomes import Bits, Distribution, Examples, Words
from rulekit.logic.formulas import Add, Const, Expr, Sub
from rulekit.logic.numbers import exact
from rulekit.logic.operators import operation
from rulekit.logic.types import NUMBER

SHARE = 2.0
FEWEST = 30
"""Fewer examples cannot tell a term from a constant."""
MOST_COUNTS, _TRIED = 8, 4
MOST_LEVELS = 24
"""A term with more values is rounded to so many."""
_MARGIN = 0.005
"""A line is kept so far from 0 and 1."""


def predictors(scope: Scope, examples: Examples, regions: Sequence[Bits]) -> list[Term]:
    """The terms that a probability may be, and the counts that it most seems to grow with in some of these regions."""
    idle = examples.candidates[0].likelihood
    trials = [
        (rows, (own > idle)[rows] - (own > idle)[rows].mean())
        for region in (examples.mask(examples.all), *map(examples.mask, regions))
        for own in (candidate.likelihood for candidate in examples.candidates[1:_TRIED])
        if len(rows := np.flatnonzero(region & (own != idle))) >= FEWEST
    ]

    def merit(term: Term) -> float:
        column, best = np.nan_to_num(scope.column(term)), 0.0
        for rows, happened in trials:
            if (spread := column[rows].var() * happened.var()) > 0:
                best = max(best, (column[rows] @ happened) ** 2 / (2 * len(rows) * spread))
        return best - term.price

    def shares() -> Iterator[Term]:
        for part, whole in counts(scope):
            yield part
            if part != whole:
                more = Add(Const(1), whole.expr)
                for top in (part.expr, Add(Const(1), part.expr)):
                    yield part._replace(expr=operation("/", top, more), type=NUMBER, price=part.price + SHARE)

    plain = [term for term in scope.terms if term.is_number and not term.derived and not term.is_component]
    return [*plain, *sorted(scope.distinct(shares()), key=merit, reverse=True)[:MOST_COUNTS]] if trials else []


class Chances:
    """Fits the probability of one of two outcomes to each of some terms at once, from counts for their values."""

    def __init__(self, examples: Examples, scope: Scope, terms: list[Term]) -> None:
        self._examples, self._scope, self._terms = examples, scope, terms
        self._fitted: dict[Bits, Distribution] = {}

    @cached_property
    def _levels(self) -> tuple[Words, Column, np.ndarray]:
        """For each value of each term: the examples that have it, the value, and the number of the term."""
        sets, values, owners = [], [], []
        for n, term in enumerate(self._terms):
            column = self._scope.column(term)
            distinct, inverse = np.unique(column, return_inverse=True)
            levels = np.where(known(column), inverse * min(1, MOST_LEVELS / len(distinct)), -1).astype(int)
            masks = levels == np.unique(levels)[:, None]
            sets.append(self._examples.packed(masks))
            values += [column[mask].mean() for mask in masks]
            owners += [n] * len(masks)
        self._scope.table.forget()
        return np.vstack(sets), np.array(values), np.array(owners)

    def distribution(self, bits: Bits) -> Distribution:
        constant = self._examples.distribution(bits)
        if len(constant.weights) != 2 or None in constant.weights or bits.bit_count() < FEWEST or not self._terms:
            return constant
        if bits not in self._fitted:
            self._fitted[bits] = min(constant, *self._with_terms(bits, constant), key=lambda found: found.length)
        return self._fitted[bits]

    def _with_terms(self, bits: Bits, constant: Distribution) -> Iterator[Distribution]:
        (sets, values, owners), examples = self._levels, self._examples
        first, second = sorted((number or 0 for number in constant.weights), reverse=True)
        found = examples.counts_within(sets, bits)
        one, other = examples.likelihoods[:, first], examples.likelihoods[:, second]
        used = found.any(axis=1)
        found, values, owners = found[used], values[used], owners[used]
        yes, no = found @ (one > other), found @ (other > one)

        def total(column: np.ndarray) -> Column:
            return np.bincount(owners, column, len(self._terms)).astype(float)

        def lengths(chances: Column) -> Column:
            chances = np.clip(chances, 1e-6, 1 - 1e-6)[:, None]
            mixed = np.maximum(chances * one + (1 - chances) * other, 1e-300)
            return np.add(np.nan_to_num(total(-(found * np.log(mixed)).sum(axis=1)), nan=np.inf), fixed)

        fixed: Column = np.array([term.price for term in self._terms]) + constants.CHANCE
        fixed += examples.candidates[first].price + examples.candidates[second].price
        weights: dict[int | None, float] = {first: constant.weights[first], second: constant.weights[second]}
        is_chance = total((values < 0) | (values > 1)) == 0
        is_chance &= np.array([term.type == NUMBER and not term.derived for term in self._terms])
        for flipped in (False, True):
            scores = np.where(is_chance, lengths(1 - values if flipped else values), np.inf)
            term = self._terms[n := scores.argmin()]
            yield Distribution(scores[n], weights, (Sub(Const(1), term.expr) if flipped else term.expr, term.names))
        with np.errstate(invalid="ignore", divide="ignore"):
            size = total(yes + no)
            mean, rate = total((yes + no) * values) / size, total(yes) / size
            slope = total(yes * (values - mean[owners])) / total((yes + no) * (values - mean[owners]) ** 2)
            start = rate - slope * mean
            scores = lengths(np.clip(start[owners] + slope[owners] * values, _MARGIN, 1 - _MARGIN))
        if np.isfinite(scores[n := scores.argmin()]):
            term = self._terms[n]
            yield Distribution(
                scores[n] + log(size[n]) + SHARE, weights, (_line(start[n], slope[n], term.expr), term.names)
            )


def _line(start: float, slope: float, term: Expr) -> Expr:
    change = operation("*", Const(exact(float(f"{abs(slope):.2g}"))), term)
    line = (Add if slope > 0 else Sub)(Const(exact(round(float(start), 2))), change)
    return operation("max", Const(exact(_MARGIN)), operation("min", line, Const(exact(1 - _MARGIN))))
