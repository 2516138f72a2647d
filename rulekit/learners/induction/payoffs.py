"""Rewards and endings."""

from dataclasses import replace

import numpy as np

from rulekit.learners.induction.changes import Slot
from rulekit.learners.induction.dataset import Column, Dataset, Ints, Mask
from rulekit.learners.induction.effects import target_of
from rulekit.learners.induction.evaluate import Table, known
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.grammar.scope import Scope, Term
from rulekit.learners.induction.outcomes import Candidate
from rulekit.learners.induction.scopes import TIME, Setting
from rulekit.learners.induction.targets import Entry, Fit, Target, nothing
from rulekit.logic.formulas import Const, Expr
from rulekit.logic.numbers import exact
from rulekit.logic.rules import End, Reward
from rulekit.logic.types import NUMBER

_FINAL = 4.0
"""How much likelier it is beforehand that an ending is a matter of the state, which a planner can aim for."""
_OBVIOUS = 10.0
"""Beside so short a rule with `end`, no long search for a condition on states can pay."""
_FEW, _HOPELESS = 5, 0.1
"""Where so many terms leave this share of the rewards, conditions would only list the values seen."""


def reward_fits(fitting: Fitting, rewards: Column) -> list[Fit]:
    """One for all actions, or one for each if that is shorter: a term is hard to find among others' rewards."""
    steps = zip(fitting.scopes.data.transitions, np.nan_to_num(rewards))
    actions = sorted({transition.action.name for transition, paid in steps if paid})
    if not actions:
        return []
    joint, parts = _reward_fit(frozenset(actions), rewards, fitting), list[Fit]()
    if len(actions) == 1 or joint.length < _OBVIOUS:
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


def endings(fitting: Fitting) -> tuple[list[Expr], list[Fit]]:
    """A condition on final states if one tells them all, unless a rule with `end` is much shorter."""
    scopes, data = fitting.scopes, fitting.scopes.data
    terminal = np.array([transition.terminal for transition in data.transitions])
    if not terminal.any():
        return [], []
    # The agent acted in every state that starts a transition, so none of those is final.
    states = np.concatenate([data.before + 1, np.setdiff1d(data.before, data.before[~terminal] + 1)])
    is_final = np.arange(len(states)) < len(terminal)
    is_final[is_final] = terminal
    if closing := _closing_actions(data):
        others = np.flatnonzero(~np.isin(np.arange(len(states)), scopes.times(closing)))
        condition, by_state = _final_states(states[others], is_final[others], False, fitting)
        if by_state.certain:
            scope = scopes[setting := Setting((), closing)]
            return [condition], [fitting.fit(_target(setting, scope, np.ones(len(scope.table), bool)))]
    actions = frozenset(transition.action.name for transition in data.transitions if transition.terminal)
    scope = scopes[setting := Setting((), actions)]
    steps = _target(setting, scope, terminal[scope.table.variable(TIME).astype(int)])
    by_step = fitting.fit(steps, thorough=False)
    obvious = by_step.certain and by_step.length < _OBVIOUS
    condition, by_state = _final_states(states, is_final, not obvious, fitting)
    if by_state.certain and by_state.length < 4 * _FINAL:
        return [condition], []
    by_step = by_step if obvious else fitting.fit(steps)
    if by_state.certain and not (by_step.certain and by_step.length + _FINAL < by_state.length):
        return [condition], []
    return [], [by_step]


def _closing_actions(data: Dataset) -> frozenset[str]:
    """Those that always end the episode, even where they change nothing. No state can tell that."""
    idle = {t.action.name for t in data.transitions if t.terminal and t.next == t.state}
    return frozenset(idle - {t.action.name for t in data.transitions if not t.terminal})


def _final_states(states: Ints, is_final: Mask, thorough: bool, fitting: Fitting) -> tuple[Expr, Fit]:
    scope = fitting.scopes.over(Table(fitting.scopes.data, states), [])
    fit = fitting.fit(_target(Setting((), frozenset()), scope, is_final), thorough=thorough)
    return fit.context([n for n, entry in enumerate(fit.entries) if not entry.idle]), fit


def _target(setting: Setting, scope: Scope, ends: Mask) -> Target:
    candidates = [nothing(~ends), Candidate((End(),), 1.0, frozenset(), ends.astype(float))]
    return Target("the endings", setting, scope, candidates, np.full(len(ends), 50.0), np.ones(len(ends), bool))
