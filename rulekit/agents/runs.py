"""What came of acting in a world."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rulekit.drawing.words import describe_changes
from rulekit.errors import counted
from rulekit.logic.numbers import plain_number
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

_FEW_STEPS, _LEISURELY, _BRISK = 100, 250, 70
"""The milliseconds for which a step is shown, in a short episode and in a long one."""
TIMED_OUT = "the world's time limit cut the episode short"


@dataclass(frozen=True)
class Surprise:
    """A step on which the world did what the model rules out."""

    step: int
    """Counted from 1."""
    transition: Transition
    expected: State
    """The model's likeliest next state."""
    expected_end: bool

    @property
    def predicted(self) -> str:
        return self._told(self.expected, self.expected_end)

    @property
    def observed(self) -> str:
        return self._told(self.transition.next, self.transition.terminal)

    def _told(self, after: State, ended: bool) -> str:
        changes = describe_changes(self.transition.state, after)
        return "; ".join(changes + ["the episode ends"] * ended) or "nothing changes"


@dataclass(frozen=True)
class Attempt:
    """One episode."""

    seed: int
    """The level is the one that a task of this world and seed has."""
    steps: int
    surprises: tuple[Surprise, ...]
    failure: str | None = None
    """Why the episode was not solved; None if it was."""
    reward: float | None = None
    """The return: all that the world paid. None if it has no rewards."""
    truncated: bool = False
    """Whether a time limit, the world's or `max_steps`, stopped it before any ending."""
    for_return: bool = False
    """Whether it was played for its return, and not for a goal."""

    @property
    def solved(self) -> bool:
        return self.failure is None


Played = tuple[Attempt, list[Transition]]
"""An episode, and its steps as they were observed."""


def total_reward(steps: Iterable[Transition]) -> float | None:
    paid = [step.reward for step in steps if step.reward is not None]
    return plain_number(sum(paid)) if paid else None


def animation(start: State, steps: Sequence[Transition]) -> bytes:
    """An episode as a GIF, with the return so far."""
    from rulekit.drawing.gif import gif

    captions, earned = ["start"], 0.0
    for number, step in enumerate(steps, 1):
        earned += step.reward or 0
        captions.append(f"step {number:,}: {step.action}" + f", return {earned:,.6g}" * (step.reward is not None))
    return gif([start, *(step.next for step in steps)], captions, _BRISK if len(steps) > _FEW_STEPS else _LEISURELY)


@dataclass(frozen=True, repr=False)
class Run:
    attempts: tuple[Attempt, ...]
    model: Model
    """The rules that were acted on last: those given, or those learned."""

    @property
    def episodes(self) -> int:
        return len(self.attempts)

    @property
    def solved(self) -> int:
        return sum(attempt.solved for attempt in self.attempts)

    @property
    def steps(self) -> int:
        return sum(attempt.steps for attempt in self.attempts)

    @property
    def mean_return(self) -> float:
        """A world without rewards pays 1 for success."""
        return sum(a.solved if a.reward is None else a.reward for a in self.attempts) / (self.episodes or 1)

    def __str__(self) -> str:
        surprises = counted(sum(len(attempt.surprises) for attempt in self.attempts), "surprise")
        episodes, steps = counted(self.episodes, "episode"), counted(self.steps, "step")
        if any(attempt.for_return for attempt in self.attempts):
            cut = sum(attempt.truncated for attempt in self.attempts)
            limited = f" A time limit stopped {cut:,}." if cut else ""
            return f"Mean return {self.mean_return:,.6g} over {episodes} of {steps} in all, with {surprises}.{limited}"
        paid = f" Mean return {self.mean_return:,.6g}." if any(a.reward is not None for a in self.attempts) else ""
        return f"Solved {self.solved:,} of {episodes} in {steps}, with {surprises}.{paid}"

    def __repr__(self) -> str:
        return f"<Run: {self}>"
