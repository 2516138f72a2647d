"""What came of acting in a world."""

from dataclasses import dataclass

from rulekit.drawing.words import describe_changes
from rulekit.errors import counted
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition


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

    @property
    def solved(self) -> bool:
        return self.failure is None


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

    def __str__(self) -> str:
        surprises = counted(sum(len(attempt.surprises) for attempt in self.attempts), "surprise")
        episodes, steps = counted(self.episodes, "episode"), counted(self.steps, "step")
        return f"Solved {self.solved:,} of {episodes} in {steps}, with {surprises}."

    def __repr__(self) -> str:
        return f"<Run: {self}>"
