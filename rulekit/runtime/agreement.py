"""Whether a prediction allows the ending and the reward that were observed."""

import math

from rulekit import limits
from rulekit.logic.numbers import Exact
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.transition import Transition

_REWARD_ROUNDING = 1e-9
"""Other programs add up rewards as floats."""


def ending_agrees(model: Model, transition: Transition, prediction: Prediction) -> bool:
    """Whether the model allows the episode to end, or to go on, as it did."""
    if model.evaluator.ended(transition.next) or prediction.payoff.ends:
        return transition.terminal
    factors = prediction.payoffs_given(transition.next)
    if transition.terminal:
        return any(alternative.ends for factor in factors for alternative in factor)
    return all(any(not alternative.ends for alternative in factor) for factor in factors)


def reward_agrees(transition: Transition, prediction: Prediction) -> bool:
    """Whether the model allows the recorded reward, if there is one."""
    if transition.reward is None:
        return True
    totals = {float(prediction.payoff.reward)}
    for factor in prediction.payoffs_given(transition.next):
        totals = {round(total + alternative.reward, 12) for total in totals for alternative in factor}
        if len(totals) > limits.JOINT_OUTCOMES:
            return True
    return any(is_same_reward(total, transition.reward) for total in totals)


def is_same_reward(one: float, other: Exact) -> bool:
    return math.isclose(one, other, rel_tol=_REWARD_ROUNDING, abs_tol=_REWARD_ROUNDING)
