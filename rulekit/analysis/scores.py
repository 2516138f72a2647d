"""How well a model predicts transitions."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from rulekit import limits
from rulekit.analysis.emd import emd
from rulekit.errors import RulekitError
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.memory import completed
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction, followed
from rulekit.runtime.transition import Transition

_ROUNDING = 1e-12
_REWARD_ROUNDING = 1e-9
"""Other programs add up rewards as floats."""


@dataclass(frozen=True)
class Scores:
    """How a model fared on some transitions: counts of them, and two measures of its probabilities."""

    transitions: int
    wrong: int
    """The likeliest next state was not the observed one."""
    inexact: int
    """The observed next state had a probability below 1."""
    impossible: int
    """The observed next state had probability 0."""
    log_likelihood: float | None
    """In nats, over all transitions; None if any was impossible."""
    wrong_endings: int
    """The model and the data disagree on whether the episode ended in the observed next state."""
    emd: float | None
    """The mean earth mover's distance from the true distribution, where that is known."""
    wrong_rewards: int = 0
    """A reward was recorded that the model does not allow with the observed next state."""


def predictions(model: Model, transitions: Iterable[Transition]) -> Iterator[tuple[Model, Transition, Prediction]]:
    """Each transition with its prediction, and the model in the spelling of the data.

    Its states have the attributes that the data leaves out: hidden ones are carried along each episode.
    """
    fitter, last, believed = Fitter(model), None, None
    for transition in transitions:
        try:
            fitter.fit(transition.next)
            model = fitter.fit(transition.state, transition.action).priced_for(transition.state)
        except RulekitError as error:
            raise error.at(transition.span) from None
        before, after = fitter.without_blanks(transition.state), fitter.without_blanks(transition.next)
        if before is not transition.state or after is not transition.next:
            transition = replace(transition, state=before, next=after)
        if not model.schema.omissible:
            yield model, transition, model.evaluator.predict(transition.state, transition.action)
            continue
        state = believed if believed and transition.state == last else completed(transition.state, model.schema)
        prediction = model.evaluator.predict(state, transition.action)
        last, believed = None if transition.terminal else transition.next, followed(prediction, transition.next)
        yield model, replace(transition, state=state, next=believed), prediction


def score(model: Model, transitions: Iterable[Transition]) -> Scores:
    count = wrong = inexact = impossible = wrong_endings = wrong_rewards = known = 0
    log_likelihood = distance = 0.0
    for fitted, transition, prediction in predictions(model, transitions):
        log_probability = prediction.log_probability(transition.next)
        count += 1
        if log_probability < -_ROUNDING:
            inexact += 1
            wrong += not prediction.same(prediction.most_likely(), transition.next)
            impossible += log_probability == -math.inf
            log_likelihood += log_probability
        wrong_endings += not ending_agrees(fitted, transition, prediction)
        wrong_rewards += not reward_agrees(transition, prediction)
        if transition.truth is not None:
            known += 1
            distance += emd(prediction, Prediction.of_chances(transition.state, transition.truth))
    likelihood = None if impossible else log_likelihood
    mean_distance = distance / known if known else None
    return Scores(count, wrong, inexact, impossible, likelihood, wrong_endings, mean_distance, wrong_rewards)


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
    tolerance = _REWARD_ROUNDING
    return any(math.isclose(total, transition.reward, rel_tol=tolerance, abs_tol=tolerance) for total in totals)
