"""What rulekit must know of an environment beyond the Gymnasium interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from rulekit.runtime.state import State
from rulekit.runtime.transition import Chances

AGENT_ON_GOAL = "exists a: agent (exists g: goal (g.pos = a.pos))"


class Adapter(ABC):
    """Sees one unwrapped environment as objects."""

    actions: Sequence[str] = ()
    """The names of the first actions of its space, if they are known. Any others are then not used."""
    stochastic = False

    def __init__(self, env: Any) -> None:
        self.env = env

    def first_state(self, observation: Any) -> State:
        """The state just after a reset."""
        return self.state(observation)

    @abstractmethod
    def state(self, observation: Any) -> State: ...

    def goal(self, state: State) -> str | None:
        return None

    def chances(self, action: int) -> Chances | None:
        """The true distribution of the state after this action, if the environment states it."""
        return None

    def won(self, state: State, reward: float) -> bool:
        """Whether an episode that ended in this state with this reward was a success."""
        return reward > 0
