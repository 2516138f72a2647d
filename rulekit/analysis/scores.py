"""How well a model predicts transitions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import add
from typing import Any, NamedTuple

from rulekit.analysis.emd import emd
from rulekit.errors import RulekitError
from rulekit.runtime.agreement import ending_agrees, reward_agrees
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.memory import completed
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction, followed
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition, remembered

_ROUNDING = 1e-12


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


class SequentialPredictor:
    """Predicts transitions in their order. Hidden attributes are carried along each episode."""

    def __init__(self, model: Model) -> None:
        self._fitter = Fitter(model)
        self._last: State | None = None
        self._believed: State | None = None

    def __call__(self, transition: Transition) -> tuple[Model, Transition, Prediction]:
        """The model in the data's spelling, the transition with the attributes that it left out, and the prediction."""
        fitter = self._fitter
        try:
            fitter.fit(transition.next)
            model = fitter.fit(transition.state, transition.action).priced_for(transition.state)
        except RulekitError as error:
            raise error.at(transition.span) from None
        before, after = fitter.without_blanks(transition.state), fitter.without_blanks(transition.next)
        if before is not transition.state or after is not transition.next:
            transition = replace(transition, state=before, next=after)
        if not model.schema.omissible:
            return model, transition, model.evaluator.predict(before, transition.action)
        state = self._believed if self._believed and before == self._last else completed(before, model.schema)
        prediction = model.evaluator.predict(state, transition.action)
        self._last, self._believed = None if transition.terminal else after, followed(prediction, after)
        return model, replace(transition, state=state, next=self._believed), prediction


class _Verdict(NamedTuple):
    """What one transition adds to the scores."""

    wrong: bool
    inexact: bool
    impossible: bool
    log_likelihood: float
    wrong_ending: bool
    wrong_reward: bool
    known: bool
    distance: float


def score(model: Model, transitions: Iterable[Transition]) -> Scores:
    predictor = SequentialPredictor(model)

    def judge(transition: Transition) -> _Verdict | None:
        verdict = _verdict(*predictor(transition))
        return verdict if any(verdict) else None

    count, totals = 0, list[Any]([0] * len(_Verdict._fields))
    for verdict in map(judge if model.schema.hidden else remembered(judge), transitions):
        count += 1
        if verdict:
            totals = [*map(add, totals, verdict)]
    wrong, inexact, impossible, log_likelihood, wrong_endings, wrong_rewards, known, distance = totals
    likelihood = None if impossible else float(log_likelihood)
    mean_distance = distance / known if known else None
    return Scores(count, wrong, inexact, impossible, likelihood, wrong_endings, mean_distance, wrong_rewards)


def _verdict(model: Model, transition: Transition, prediction: Prediction) -> _Verdict:
    log_probability, truth = prediction.log_probability(transition.next), transition.truth
    inexact = log_probability < -_ROUNDING
    return _Verdict(
        inexact and not prediction.same(prediction.most_likely(), transition.next),
        inexact,
        log_probability == -math.inf,
        log_probability if inexact else 0.0,
        not ending_agrees(model, transition, prediction),
        not reward_agrees(transition, prediction),
        truth is not None,
        0.0 if truth is None else emd(prediction, Prediction.of_chances(transition.state, truth)),
    )
