"""How well a model predicts transitions."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rulekit.analysis.emd import emd
from rulekit.errors import RulekitError
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.transition import Transition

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
    """`ends when` and the data disagree on whether the observed next state is final."""
    emd: float | None
    """The mean earth mover's distance from the true distribution, where that is known."""


def predictions(model: Model, transitions: Iterable[Transition]) -> Iterator[tuple[Model, Transition, Prediction]]:
    """Each transition with its prediction, and the model in the spelling of the data."""
    fitter = Fitter(model)
    for transition in transitions:
        try:
            fitter.fit(transition.next)
            model = fitter.fit(transition.state, transition.action)
        except RulekitError as error:
            raise error.at(transition.span) from None
        yield model, transition, model.evaluator.predict(transition.state, transition.action)


def score(model: Model, transitions: Iterable[Transition]) -> Scores:
    count = wrong = inexact = impossible = wrong_endings = known = 0
    log_likelihood = distance = 0.0
    for fitted, transition, prediction in predictions(model, transitions):
        probability = prediction.probability(transition.next)
        count += 1
        if probability < 1 - _ROUNDING:
            inexact += 1
            wrong += prediction.most_likely() != transition.next
            impossible += not probability
            log_likelihood += math.log(probability or 1)
        wrong_endings += fitted.evaluator.ended(transition.next) != transition.terminal
        if transition.truth is not None:
            known += 1
            distance += emd(prediction, Prediction.of_chances(transition.state, transition.truth))
    likelihood = None if impossible else log_likelihood
    return Scores(count, wrong, inexact, impossible, likelihood, wrong_endings, distance / known if known else None)
