"""The least fixed point of recursive definitions, worked out only as far as the questions asked need."""

from collections.abc import Sequence
from typing import Any

from rulekit.runtime.joins import Code
from rulekit.runtime.state import State

Question = tuple[Any, ...]
"""A definition's name and then its arguments."""


class FixedPoint:
    """Answers for one group of definitions that call one another, in the state last asked about.

    A new question is false until its body shows otherwise, and whoever relied on that is then asked again.
    """

    def __init__(self) -> None:
        self._bodies: dict[str, tuple[Sequence[str], Code]] = {}
        self._state: State | None = None
        self._answers: dict[Question, bool] = {}
        self._waiting: list[Question] = []
        self._askers: dict[Question, dict[Question, None]] = {}
        self._current: Question | None = None

    def define(self, name: str, parameters: Sequence[str], body: Code) -> None:
        self._bodies[name] = parameters, body

    def holds(self, state: State, question: Question) -> bool:
        if state is not self._state:
            self._state, self._answers = state, {}
        answer = self._answers.get(question)
        if answer is None:
            self._answers[question] = False
            self._waiting.append(question)
            if self._current is None:
                self._solve(state)
                return self._answers[question]
        if not answer and self._current is not None:
            self._askers.setdefault(question, {})[self._current] = None
        return bool(answer)

    def _solve(self, state: State) -> None:
        try:
            while self._waiting:
                self._current = question = self._waiting.pop()
                parameters, body = self._bodies[question[0]]
                if not self._answers[question] and body(state, dict(zip(parameters, question[1:]))):
                    self._answers[question] = True
                    self._waiting += self._askers.pop(question, ())
        except BaseException:
            self._state, self._waiting = None, []
            raise
        finally:
            self._current, self._askers = None, {}
