"""Temporally extended epsilon-greedy exploration: a sparse reward may lie at the end of a long way."""

from collections.abc import Sequence
from random import Random

from rulekit.runtime.transition import Action, Transition

_MOST_REPEATS = 100
_REWARDS_TO_KNOW = 10
"""Until so many steps have given a reward, durations have a heavier tail."""
_PATIENCE = 1_000
"""After so many steps without a reward it goes over to single steps, or back. Some rewards need quick changes."""


class RandomActions:
    """Each is repeated for a random number of steps."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._action: Action | None = None
        self._left = self._rewards = self._unrewarded = 0
        self._repeating = True

    def action(self, offered: Sequence[Action], epsilon: float) -> Action | None:
        """The one that is being repeated or, with this probability, a new one."""
        if self._left > 0 and self._action in offered:
            self._left -= 1
            return self._action
        return self.begin(offered) if self._rng.random() < epsilon else None

    def begin(self, offered: Sequence[Action]) -> Action:
        tail = 1.0 if self._rewards >= _REWARDS_TO_KNOW else 1 / 3
        self._action = self._rng.choice(offered)
        self._left = min(int(self._rng.paretovariate(tail)), _MOST_REPEATS) - 1 if self._repeating else 0
        return self._action

    def see(self, seen: Transition) -> None:
        self._rewards += bool(seen.reward)
        self._unrewarded = 0 if seen.reward else self._unrewarded + 1
        if self._unrewarded == _PATIENCE:
            self._repeating, self._unrewarded = not self._repeating, 0
        if seen.terminal:
            self._left = 0
