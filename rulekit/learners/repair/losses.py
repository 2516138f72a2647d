"""What a transition costs a model, in nats. Edits are priced in the same unit."""

from math import log
from typing import NamedTuple

from rulekit.logic.topics import ENDINGS, Topic
from rulekit.runtime.changes import ConflictError, difference, wrong_slots
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import closest
from rulekit.runtime.transition import Transition

STRAY = 6.0
"""To say that a transition is an exception to the rules,"""
SLOT = 3.0
"""and then to correct one component or fact."""
TIE = 1e-6


class Mark(NamedTuple):
    loss: float
    wrong: bool = False
    """Whether the model rules the transition out."""


def mark(model: Model, topic: Topic, transition: Transition) -> Mark:
    if topic is ENDINGS:
        wrong = model.evaluator.ended(transition.next) != transition.terminal
        return Mark(wrong * (STRAY + SLOT), wrong)
    try:
        prediction = model.evaluator.predict(transition.state, transition.action)
    except ConflictError:
        return Mark(STRAY + SLOT * (2 + len(difference(transition.state, transition.next))), True)
    chance, expected = closest(prediction, transition.next)
    if chance and expected == transition.next:
        return Mark(-log(chance))
    corrections = SLOT * len(wrong_slots(expected, transition.next))
    if prediction.noise:
        return Mark(corrections - log(prediction.noise))
    return Mark(corrections + STRAY - log(chance or 1e-300), True)


def support(before: Mark, after: Mark) -> float:
    """How much a transition speaks for an edit: fully if it is put right, and half if it only comes closer."""
    return 0.0 if after.loss > before.loss - TIE else 0.5 if after.wrong else 1.0


def mends_a_part(old: Model, new: Model, transition: Transition) -> bool:
    """Whether the new model is right about something that the old one is wrong about. A conflict leaves that open."""
    try:
        predictions = [model.evaluator.predict(transition.state, transition.action) for model in (old, new)]
    except ConflictError:
        return True
    before, after = ({*wrong_slots(closest(each, transition.next)[1], transition.next)} for each in predictions)
    return bool(before - after or predictions[1].noise)


def eventful(transition: Transition) -> bool:
    return transition.terminal or transition.next != transition.state
