"""When episodes end: a condition on final states, or a rule with `end`."""

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.dataset import Dataset, Ints, Mask
from rulekit.learners.induction.evaluate import Table
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.grammar.scope import Scope
from rulekit.learners.induction.scopes import TIME, Setting
from rulekit.learners.induction.targets import Fit, Target, yes_or_no
from rulekit.logic.formulas import Expr
from rulekit.logic.rules import End

_FINAL = 4.0
"""How much likelier it is beforehand that an ending is a matter of the state, which a planner can aim for."""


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
    obvious = by_step.certain and by_step.length < constants.OBVIOUS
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
    return fit.condition(), fit


def _target(setting: Setting, scope: Scope, ends: Mask) -> Target:
    candidates = yes_or_no(ends, End())
    return Target("the endings", setting, scope, candidates, np.full(len(ends), 50.0), np.ones(len(ends), bool))
