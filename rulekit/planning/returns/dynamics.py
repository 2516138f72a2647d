"""A model as the look-ahead sees it: each step has one next state, and the mean payoff of all its outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rulekit.planning.frames.changes import Floats
from rulekit.planning.frames.layout import Mask
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_OUTCOMES = 8
"""How many of a step's likeliest outcomes count."""
_WORK_OF_A_STEP, _WORK_OF_AN_OBJECT = 60, 4


class Steps(NamedTuple):
    """Every action in some states, a state after the other."""

    after: list[Any]
    """The key of the likeliest state in which the episode goes on."""
    applies: Mask
    reward: Floats
    survival: Floats
    """How likely the episode is to go on."""
    drift: Floats
    """How much more the weights give to the mean next state than to the likeliest."""
    work: float
    """What it took, in a unit of about a microsecond that is the same on every machine."""


class Dynamics(ABC):
    actions: Sequence[Action]
    feature_count = 0

    def suits(self, state: State) -> bool:
        """Whether it can tell what follows from this state."""
        return True

    @abstractmethod
    def key(self, state: State) -> Hashable: ...

    @abstractmethod
    def steps(self, keys: list[Any], weights: Floats) -> Steps: ...

    def features(self, keys: list[Any]) -> Any:
        """A row of numbers for each state, from which its value can be guessed."""
        return np.zeros((len(keys), 0))


class Evaluated(Dynamics):
    """Any model, a step at a time. Noise counts as an ending."""

    def __init__(self, model: Model, actions: Sequence[Action]) -> None:
        self._evaluator, self.actions = model.evaluator, actions

    def key(self, state: State) -> Hashable:
        return state

    def steps(self, keys: list[State], weights: Floats) -> Steps:
        after, figures, work = [], [], 0
        for state in keys:
            work_each = _WORK_OF_A_STEP + _WORK_OF_AN_OBJECT * sum(map(len, state.groups.values()))
            for action in self.actions:
                prediction = self._evaluator.attempt(state, action)
                results = [*islice(prediction.results(), _OUTCOMES)] if prediction else []
                going_on = [r for r in results if not (r.ends or self._evaluator.ended(r.state))]
                share = sum(r.probability for r in going_on) / (sum(r.probability for r in results) or 1)
                after.append(going_on[0].state if going_on else state)
                figures.append((1, prediction.reward, share * (1 - prediction.noise)) if prediction else (0, 0, 0))
                work += work_each * max(len(results), 1)
        applies, reward, survival = np.array(figures, float).T
        return Steps(after, applies > 0, reward, survival, np.zeros(len(after)), work)
