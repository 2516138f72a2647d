"""Rewards and endings, which are about a whole frame. Its first cell stands for it."""

from collections.abc import Sequence

import numpy as np

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.dataset import Mask
from rulekit.learners.induction.frames.cells import Moves
from rulekit.learners.induction.frames.events import EFFECT, Result, observed
from rulekit.learners.induction.frames.fitting import Fit, fitted
from rulekit.learners.induction.frames.grids import Layout
from rulekit.learners.induction.frames.stage import FrameRule, Reading, Stage
from rulekit.logic.formulas import Const, Expr, any_of
from rulekit.logic.numbers import exact
from rulekit.runtime.transition import Transition

_PLAIN = 16.0
"""An exact condition of this length is taken as it is."""
_FINAL = 4.0
"""How much likelier it is beforehand that an ending is a matter of the frame, which a planner can aim for."""
_AMOUNTS = 8
"""More amounts than this depend on something that is not seen, and are learned as their mean."""

Payoff = tuple[Stage, FrameRule]


def endings(
    transitions: Sequence[Transition], stages: Sequence[Stage], budget: Budget
) -> tuple[list[Expr], list[Payoff]]:
    """A condition on final frames, unless a rule with `end` is much shorter."""
    terminal = np.array([transition.terminal for transition in transitions])
    if not terminal.any() or budget.spent:
        return [], []
    # The agent acted in every frame that starts a transition, so none of those is final.
    final = {t.next: t.terminal for t in transitions} | {t.state: False for t in transitions}
    grids = Layout.of([*final]).grids([*final])
    frames = Stage(grids, grids, Moves([""], np.zeros(len(final), np.int64), {}), stages[0].sets, stages[-1])
    by_frame = _ending(frames, np.array([*final.values()]), budget)
    if not (by_frame and by_frame.cost < _PLAIN):
        options = [(stage, fit) for stage in stages[:-1] or stages if (fit := _ending(stage, terminal, budget))]
        stage, by_step = min(options, key=lambda option: option[1].cost)
        if not by_frame or by_step.cost + _FINAL < by_frame.cost:
            return [], [(stage, by_step.rule)]
    return [any_of(case.context for case in by_frame.rule.cases)], []


def _ending(stage: Stage, ends: Mask, budget: Budget) -> Fit | None:
    return _fit(Reading("end"), stage, ~ends, [Result(None, EFFECT, ends)], budget)


def rewards(transitions: Sequence[Transition], stages: Sequence[Stage], budget: Budget) -> list[Payoff]:
    """The list of the stage in which it is shortest."""
    earned = np.array([float(transition.reward or 0) for transition in transitions])
    amounts = {amount: earned == amount for amount in np.unique(earned[earned != 0]).tolist()}
    if len(amounts) > _AMOUNTS:
        amounts = {float(f"{earned[rows].mean():.3g}"): rows for rows in (earned < 0, earned > 0) if rows.any()}
    results = [Result(Const(exact(amount)), EFFECT, rows) for amount, rows in amounts.items()]
    options: list[tuple[Stage, Fit]] = []
    for stage in stages if results else ():
        if not any(fit.cost < _PLAIN for _, fit in options) and not budget.spent:
            options += [(stage, fit) for fit in [_fit(Reading("reward"), stage, earned == 0, results, budget)] if fit]
    return [(stage, fit.rule) for stage, fit in sorted(options, key=lambda option: option[1].cost)[:1]]


def _fit(reading: Reading, stage: Stage, idle: Mask, results: Sequence[Result], budget: Budget) -> Fit | None:
    budget.status = f"the {reading.verb}"
    event = observed(reading, stage.cells(stage.start.layout.starts), idle, results)
    return fitted(event, stage, budget) if event else None
