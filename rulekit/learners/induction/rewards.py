"""What steps earn."""

from dataclasses import replace

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.changes import Slot
from rulekit.learners.induction.dataset import Column
from rulekit.learners.induction.effects import target_of
from rulekit.learners.induction.evaluate import known
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.grammar.scope import Term
from rulekit.learners.induction.outcomes import Candidate
from rulekit.learners.induction.scopes import TIME, Setting
from rulekit.learners.induction.targets import Entry, Fit, Target
from rulekit.logic.formulas import Const
from rulekit.logic.numbers import exact
from rulekit.logic.rules import Reward
from rulekit.logic.types import NUMBER

_FEW, _HOPELESS = 5, 0.1
"""Where so many terms leave this share of the rewards, conditions would only list the values seen."""


def reward_fits(fitting: Fitting, rewards: Column) -> list[Fit]:
    """One for all actions, or one for each if that is shorter: a term is hard to find among others' rewards."""
    steps = zip(fitting.scopes.data.transitions, np.nan_to_num(rewards))
    actions = sorted({transition.action.name for transition, paid in steps if paid})
    if not actions:
        return []
    joint, parts = _reward_fit(frozenset(actions), rewards, fitting), list[Fit]()
    if len(actions) == 1 or joint.length < constants.OBVIOUS:
        return [joint]
    for action in actions:
        parts.append(_reward_fit(frozenset([action]), rewards, fitting))
        if sum(part.length for part in parts) > joint.length or fitting.budget.spent:
            return [joint]
    return parts


def _reward_fit(actions: frozenset[str], rewards: Column, fitting: Fitting) -> Fit:
    """A reward that no term explains is learned as its mean."""
    scopes = fitting.scopes
    scope = scopes[setting := Setting((), actions)]
    earned = np.round(rewards[scope.table.variable(TIME).astype(int)], 9)
    slot = Slot(None, setting, scope, Term(Const(0), NUMBER, 0, frozenset()), 0 * earned, earned, known(earned))
    target = target_of(slot, scopes, fitting.budget)
    if _unexplained(target) > _HOPELESS:
        target = replace(target, candidates=target.candidates[:1])
    fit = fitting.fit(target, search=len(target.candidates) > 1)
    candidates = [*target.candidates]

    def averaged(entry: Entry) -> Entry:
        if None not in entry.distribution.weights and (entry.distribution.certain or _recur(earned[entry.rows])):
            return entry
        mean = float(f"{earned[entry.rows].mean():.3g}")
        candidates.append(Candidate((Reward(Const(exact(abs(mean))), mean < 0),), 0, frozenset(), 0 * earned))
        return entry._replace(distribution=entry.distribution._replace(weights={len(candidates) - 1: 1.0}))

    entries = [*map(averaged, fit.entries)]
    return replace(fit, target=replace(target, candidates=candidates), entries=entries)


def _recur(rewards: Column) -> bool:
    """Whether the same few amounts come again and again, so that they are the outcomes of a draw."""
    paid = rewards[rewards != 0]
    return len(np.unique(paid)) <= max(1, len(paid) / 2)


def _unexplained(target: Target) -> float:
    """The share of the rewards that a few candidates leave."""
    left = target.rows & (target.candidates[0].likelihood == 0)
    for _ in range(_FEW):
        left &= min((c.likelihood == 0 for c in target.candidates), key=lambda missed: (left & missed).sum())
    return float(left.sum() / target.rows.sum())
