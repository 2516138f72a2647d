"""What a transition costs a model, in nats. Edits are priced in the same unit."""

from contextlib import suppress
from math import isclose, log
from typing import NamedTuple

from rulekit.logic.topics import ENDINGS, Topic
from rulekit.runtime.changes import ConflictError, Slot, difference, wrong_slots
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import closest
from rulekit.runtime.transition import Transition

EXCEPTION = 6.0
"""To say that a transition is an exception to the rules,"""
SLOT = 3.0
"""and then to correct one component or fact, the reward or the ending."""
REMOVAL = 7.0
"""To drop a rule."""
TIE = 1e-6


class Score(NamedTuple):
    loss: float
    wrong: bool = False
    """Whether the model rules the transition out."""
    errors: frozenset[Slot] = frozenset()
    """Where the closest state that it allows differs from the observed one."""


def scored(model: Model, topic: Topic, transition: Transition, tells_endings: bool) -> Score:
    """Unless the data `tells_endings`, a transition that is not marked terminal may yet have ended its episode."""
    if topic is ENDINGS:
        wrong = model.evaluator.ended(transition.next) != transition.terminal and not _ends_by_effect(model, transition)
        return Score(wrong * (EXCEPTION + SLOT), wrong)
    try:
        prediction = model.evaluator.predict(transition.state, transition.action)
    except ConflictError:
        return Score(EXCEPTION + SLOT * (2 + len(difference(transition.state, transition.next))), True)
    chance, expected = closest(prediction, transition.next)
    told = model.has_rewards and transition.reward is not None and not prediction.payoff.factors
    wrong_reward = told and not isclose(prediction.reward, transition.reward or 0, abs_tol=TIE)
    same = prediction.same(expected, transition.next)
    wrong_end = tells_endings and prediction.end_probability == 1 and not transition.terminal
    if chance and same and not (wrong_reward or wrong_end):
        return Score(-log(chance))
    errors = frozenset(() if same else wrong_slots(expected, transition.next))
    corrections = SLOT * (len(errors) + wrong_reward + wrong_end)
    if prediction.noise:
        return Score(corrections - log(prediction.noise))
    return Score(corrections + EXCEPTION - log(chance or 1e-300), True, errors)


def _ends_by_effect(model: Model, transition: Transition) -> bool:
    """Whether the episode ended, and an `end` of a rule may be why."""
    with suppress(ConflictError):
        return transition.terminal and model.evaluator.predict(transition.state, transition.action).end_probability > 0
    return False


def support(before: Score, after: Score) -> float:
    """How much a transition speaks for an edit: fully if it is put right, and half if it only comes closer."""
    return 0.0 if after.loss > before.loss - TIE else 0.5 if after.wrong else 1.0


def eventful(transition: Transition) -> bool:
    return transition.terminal or transition.next != transition.state
