"""A target is one thing to predict, with the outcomes that may explain it. A fit is its decision list."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.dataset import Column, Mask
from rulekit.learners.induction.grammar.scope import Literal, Scope
from rulekit.learners.induction.outcomes import Candidate, Distribution
from rulekit.learners.induction.scopes import Setting
from rulekit.logic.formulas import FALSE, TRUE, Expr, all_of, any_of
from rulekit.logic.rules import Choose, Effect
from rulekit.logic.simplify import negate


@dataclass(frozen=True)
class Target:
    name: str
    setting: Setting
    scope: Scope
    candidates: Sequence[Candidate]
    """The first is `nothing`."""
    noise: Column
    """The length of spelling out what happened in each row."""
    rows: Mask
    """The rows that count."""
    paid: float = 0.0
    """The length of what its candidates share."""
    is_noise: bool = False
    """Whether it is about changes that no rule tells."""


def nothing(unchanged: Mask) -> Candidate:
    return Candidate((), 0.0, frozenset(), unchanged.astype(float))


def yes_or_no(happened: Mask, *effects: Effect) -> list[Candidate]:
    """The candidates of a target that only asks when something happens."""
    return [nothing(~happened), Candidate(effects, 1.0, frozenset(), happened.astype(float))]


class Entry(NamedTuple):
    """A line of a decision list. The last one has no literals."""

    literals: tuple[Expr, ...]
    distribution: Distribution
    """Its weights are the expected counts of the outcomes."""
    rows: Mask
    taken_over: bool = False
    """Whether another fit gives its effects."""

    @property
    def idle(self) -> bool:
        return [*self.distribution.weights] == [0]


@dataclass(frozen=True)
class Fit:
    target: Target
    entries: Sequence[Entry]
    length: float
    actions: frozenset[str]
    """Those for which it stands. Under others, a joint fit has taken over."""
    literals: tuple[Literal, ...] = ()
    """Those of its entries, as their pool has them."""

    @property
    def certain(self) -> bool:
        return all(entry.distribution.certain for entry in self.entries)

    @property
    def random_entries(self) -> list[Entry]:
        return [entry for entry in self.entries if len(entry.distribution.weights) > 1]

    def random_rows(self) -> Mask:
        rows = np.zeros(len(self.target.rows), bool)
        for entry in self.entries:
            effects = (effect for n in entry.distribution.weights if n for effect in self.target.candidates[n].effects)
            if not entry.distribution.certain or any(isinstance(effect, Choose) for effect in effects):
                rows |= entry.rows
        return rows

    def context(self, chosen: Collection[int]) -> Expr:
        """The condition under which one of these entries applies.

        An idle entry is only mentioned if the data has shown that it takes rows from one of them.
        """
        table = self.target.scope.table
        formula: Expr = FALSE
        for n in reversed(range(len(self.entries))):
            entry = self.entries[n]
            clause = all_of(entry.literals)
            if n in chosen:
                formula = TRUE if clause == TRUE else any_of([clause, formula])
            elif formula != FALSE and (not entry.idle or entry.taken_over or (entry.rows & table.mask(formula)).any()):
                formula = all_of([negate(clause), formula])
        return formula

    def condition(self) -> Expr:
        """That anything may happen."""
        return self.context([n for n, entry in enumerate(self.entries) if not entry.idle])

    def labels(self) -> tuple[np.ndarray, Mask]:
        """For each row, the likeliest outcome to have happened, -1 for noise; and whether the row rules out any."""
        labels, clear = np.zeros(len(self.target.rows), int), np.ones(len(self.target.rows), bool)
        for entry in self.entries:
            numbers = [number for number in entry.distribution.weights if number is not None]
            odds = [entry.distribution.weights[n] * self.target.candidates[n].likelihood[entry.rows] for n in numbers]
            table = np.array([np.zeros(entry.rows.sum()), *odds])
            labels[entry.rows] = np.array([-1, *numbers])[table.argmax(axis=0)]
            clear[entry.rows] = (table > 0).sum(axis=0) < max(2, len(numbers))
        return labels, clear & self.target.rows
