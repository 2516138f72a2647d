"""What a model expects of a step, which may be an error, and whether two models expect the same."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from rulekit.errors import RulekitError
from rulekit.logic.nodes import walk
from rulekit.logic.numbers import Exact
from rulekit.logic.rules import Create
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.evaluator import ChanceError
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

TOLERANCE = 1e-6
"""Probabilities this close are the same, as 1/3 is 0.333333 in a format without fractions."""
_COMPARED_OUTCOMES = 300
_COMPARED_PAYOFFS = 2_000
_RANDOM_CREATIONS = 4
"""The most in a step that `trial` evaluates, since their joint outcomes grow exponentially."""

Failure = ConflictError | ChanceError
Forecast = Prediction | Failure


def forecast(model: Model, state: State, action: Action) -> Forecast:
    try:
        return model.evaluator.predict(state, action)
    except (ConflictError, ChanceError) as error:
        return error


def trial(model: Model, state: State, action: Action) -> Forecast | None:
    """The forecast for a made-up state; None if it is past a limit, or would be slow."""
    with suppress(RulekitError):
        firings = model.evaluator.firings(state, action) if model.creates else ()
        random = (rule for rule, _ in firings if rule.stochastic)
        if sum(isinstance(node, Create) for rule in random for node in walk(rule)) <= _RANDOM_CREATIONS:
            return forecast(model, state, action)
    return None


def failure(model: Model, state: State, action: Action) -> Failure | None:
    return expected if isinstance(expected := trial(model, state, action), Failure) else None


def agree(left: Forecast, right: Forecast) -> bool:
    """Whether both give each state, reward and ending the same probability, or both fail."""
    if isinstance(left, Failure) or isinstance(right, Failure):
        return isinstance(left, Failure) and isinstance(right, Failure)
    for one, other in ((left, right), (right, left)):
        for p, state in islice(one.outcomes(), _COMPARED_OUTCOMES):
            if abs(p - (other.noise if state is None else other.probability(state))) >= TOLERANCE:
                return False
            if state is not None and one is left and p >= TOLERANCE:
                ours, theirs = payoffs(one, state), payoffs(other, state)
                if ours and theirs and any(p * abs(ours[key] - theirs[key]) >= TOLERANCE for key in ours | theirs):
                    return False
    return True


def payoffs(prediction: Prediction, after: State) -> defaultdict[tuple[Exact | float, bool], float]:
    """The probability of each reward and ending, given the next state; nothing if they are too many."""
    joint = defaultdict[tuple[Exact | float, bool], float](float, {prediction.payoff[:2]: 1.0})
    for factor in prediction.payoffs_given(after):
        earlier, joint, total = joint, defaultdict(float), sum(each.probability for each in factor)
        if len(earlier) * len(factor) > _COMPARED_PAYOFFS:
            break
        for (reward, ends), p in earlier.items():
            for each in factor:
                joint[reward + each.reward, ends or each.ends] += p * each.probability / total
    return joint
