"""Rewards for where a random change arrives: the goal square of a slippery lake, or a hand of more than 21.

Such a reward is a condition on the new value. It goes into each outcome, beside the effect that gives that value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulekit.learners.induction.changes import Slot
from rulekit.learners.induction.dataset import Column, Mask
from rulekit.learners.induction.evaluate import known
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.scopes import TIME
from rulekit.learners.induction.targets import Fit, Target, yes_or_no
from rulekit.logic.formulas import Const, Expr, Var
from rulekit.logic.nodes import walk
from rulekit.logic.numbers import exact
from rulekit.logic.operators import operation
from rulekit.logic.rules import Assign, Choose, Effect, Reward, When
from rulekit.logic.substitution import free_variables, substitute
from rulekit.logic.types import NUMBER, Int

_NEW = "the new value"
_MOST_BONUSES = 3


def with_arrivals(fits: Sequence[Fit], slots: Sequence[Slot], fitting: Fitting) -> tuple[list[Fit], Column]:
    """The fits with these rewards in their outcomes, and for each transition the reward that is left to explain."""
    data, result = fitting.scopes.data, [*fits]
    rewards = np.round(data.encoded((transition.reward for transition in data.transitions), NUMBER), 9)
    for slot in (slot for slot in slots if isinstance(slot.term.type, Int)):
        own = [n for n, fit in enumerate(fits) if _assigned(fit) == {slot.term.expr} and fit.target.scope is slot.scope]
        if any(fits[n].random_rows().any() for n in own) and not slot.setting.subjects:
            times = slot.scope.table.variable(TIME).astype(int)
            for bonus, condition, won in _bonuses(slot, rewards[times], fitting):
                for n in own:
                    result[n] = _with_reward(result[n], When(Reward(Const(exact(abs(bonus))), bonus < 0), condition))
                rewards[times[won]] = np.round(rewards[times[won]] - bonus, 9)
    return result, rewards


def _assigned(fit: Fit) -> set[Expr]:
    effects = (effect for candidate in fit.target.candidates for effect in candidate.effects)
    return {node.target for effect in effects for node in walk(effect) if isinstance(node, Assign)}


def _bonuses(slot: Slot, earned: Column, fitting: Fitting) -> Iterator[tuple[float, Expr, Mask]]:
    """What a step pays beyond the usual, the condition for that, and where it holds."""
    data, scope = fitting.scopes.data, slot.scope
    ended = np.array([data.transitions[int(time)].terminal for time in scope.table.variable(TIME)])
    (amounts, counts), usual = np.unique(earned, return_counts=True), np.unique(earned[~ended])
    if not (len(usual) == 1 < len(amounts) <= _MOST_BONUSES + 1 and known(earned).all() and known(slot.new).all()):
        return
    if (counts == 1).sum() > 1:  # Amounts that never come again depend on something else, such as the time.
        return
    new = slot.term._replace(expr=Var(_NEW), price=0.2, names=frozenset([_NEW]))
    table = scope.table.select(np.arange(len(earned)), {_NEW: slot.new})
    inner = replace(scope, table=table, variables=(*scope.variables, new))
    for amount in amounts[amounts != usual[0]]:
        if slot.changed[won := earned == amount].all():
            candidates = yes_or_no(won)
            target = Target("the reward", slot.setting, inner, candidates, np.full(len(won), 50.0), slot.rows)
            fit = fitting.fit(target, thorough=False)
            condition = fit.condition()
            if fit.certain and _NEW in free_variables(condition):
                yield round(float(amount - usual[0]), 9), condition, won


def _with_reward(fit: Fit, reward: Effect) -> Fit:
    def extended(effects: Sequence[Effect]) -> tuple[Effect, ...]:
        return tuple(part for effect in effects for part in beside(effect))

    def beside(effect: Effect) -> list[Effect]:
        match effect:
            case Assign(op, target, value):
                return [effect, substitute(reward, {_NEW: value if op == ":=" else operation(op[0], target, value)})]
            case When(inner, condition):
                return [When(part, condition) for part in beside(inner)]
            case Choose(effects=effects):
                return [replace(effect, effects=extended(effects))]
        return [effect]

    candidates = [candidate._replace(effects=extended(candidate.effects)) for candidate in fit.target.candidates]
    return replace(fit, target=replace(fit.target, candidates=candidates))
