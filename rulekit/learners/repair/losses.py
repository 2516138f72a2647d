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


def eventful(transition: Transition) -> bool:
    return transition.terminal or transition.next != transition.state
