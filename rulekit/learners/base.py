"""The small protocol behind every learner."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

from rulekit.errors import counted
from rulekit.learners.restricting import Restriction
from rulekit.logic.nodes import commented
from rulekit.logic.rules import Rule
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.inference import SchemaWatcher
from rulekit.runtime.model import Model
from rulekit.runtime.plain import ActionLike, StateLike, as_action, as_state, as_transition
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition


class Learner(ABC):
    """Watches transitions, and can predict or state its rules at any time."""

    batch_size: ClassVar[int | None] = None
    """For a learner that cannot judge itself online: how many transitions to draw from a world."""

    keeps_data: ClassVar[bool] = False
    """Whether it fits all its transitions at once. Others get no decimals, functions, new objects or frames."""

    def __init__(self) -> None:
        self._watcher = SchemaWatcher()
        self._restricted = Restriction()
        self.revision = 0
        """Goes up whenever the conditions of the rules change, but not when only probabilities do."""
        self.patient = False
        """Whether a learner that keeps its data may leave all work until its rules are asked for."""
        self.deadline: float | None = None
        """By `time.monotonic`: when long work is to end with the best rules so far."""

    def fit(self, transitions: Iterable[Any]) -> Self:
        """Learn from many transitions, each a `Transition`, `(state, action, next)` or like a line of a recording."""
        for transition in transitions:
            self.update(as_transition(transition))
        return self

    def observe(
        self,
        state: StateLike,
        action: ActionLike,
        next_state: StateLike,
        terminal: bool = False,
        reward: float | None = None,
    ) -> None:
        """Learn from one step. States and actions may be plain data, as in a recording."""
        self.update(
            as_transition(
                {"state": state, "action": action, "next": next_state, "terminal": terminal, "reward": reward}
            )
        )

    def update(self, transition: Transition) -> bool | None:
        """Learn from one transition, and tell whether it was foreseen; None if the learner cannot say."""
        transition = transition if self.keeps_data else self._restricted(transition)
        self._watcher.see(transition)
        return self._learn(transition)

    def predict(self, state: StateLike, action: ActionLike) -> Prediction:
        """The distribution of the next state. An action that was never seen changes nothing."""
        state = as_state(state)
        try:
            return self._predict(state, as_action(action))
        except (KeyError, TypeError):
            Fitter(self.model()).fit(state)  # It names the attribute that is missing or of another type.
            raise

    def _predict(self, state: State, action: Action) -> Prediction:
        return self.model().evaluator.predict(state, action)

    @abstractmethod
    def _learn(self, transition: Transition) -> bool | None:
        """As `update`, for a transition that agrees with `self._watcher.schema()`."""

    @abstractmethod
    def model(self) -> Model:
        """The rules so far."""

    def progress(self) -> dict[str, int]:
        """Counts to show while learning, such as the number of candidates."""
        return {}

    def activity(self) -> str:
        """What it is working on, if that takes long."""
        return ""

    def remarks(self) -> list[str]:
        """What a user should know of the model, a sentence each: where it falls short, and why."""
        return []


def with_evidence(rule: Rule, fired: int, right: int) -> Rule:
    """The rule under a comment that says how often it fired, and how often an outcome of it followed."""
    return commented(rule, f"fired {counted(fired, 'time')}, right {right:,}")


def without_evidence(rule: Rule) -> Rule:
    """The rule with all its comments but that of `with_evidence`."""
    return replace(
        rule, above=tuple(c for c in rule.above if not re.fullmatch(r" fired [\d,]+ times?, right [\d,]+", c))
    )
