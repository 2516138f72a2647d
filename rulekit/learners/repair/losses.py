"""What a transition costs a model, in nats. Edits are priced in the same unit."""

from math import log
from typing import Any, NamedTuple

from rulekit.logic.dependencies import Feature
from rulekit.runtime.changes import Component, ConflictError, FactSlot, Slot, apply, difference, read
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

STRAY = 6.0
"""To say that a transition is an exception to the rules,"""
SLOT = 3.0
"""and then to correct one component or fact."""

Topic = str | None
"""A part of a model that can be judged by itself: the name of an action, or `ENDINGS`."""
ENDINGS: Topic = None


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


def closest(prediction: Prediction, observed: State) -> tuple[float, State]:
    """The possible next state that agrees best with the observed one, and its probability."""
    chance, chosen = 1 - prediction.noise, dict[Slot, Any]()
    for factor in prediction.factors:
        unchanged = {slot: read(prediction.base, slot) for _, writes in factor for slot in writes}
        errors = [sum(v != read(observed, slot) for slot, v in {**unchanged, **writes}.items()) for _, writes in factor]
        probability, writes = factor[errors.index(min(errors))]
        chance *= probability
        chosen |= writes
    return chance, apply(prediction.base, chosen)


def eventful(transition: Transition) -> bool:
    return transition.terminal or transition.next != transition.state


def wrong_slots(expected: State, observed: State) -> list[Slot]:
    return [*difference(expected, observed) | difference(observed, expected)]


def feature_of(slot: Slot) -> Feature:
    if isinstance(slot, FactSlot):
        return Feature("relation", slot.relation)
    if isinstance(slot, Component):
        return Feature("attribute", slot.cls, slot.attribute)
    return Feature("objects", slot.cls)
