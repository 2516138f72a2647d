"""The states that a look-ahead has met, and the steps between them. It lasts from one real step to the next."""

from collections.abc import Hashable

import numpy as np

from rulekit.planning.frames.changes import Floats
from rulekit.planning.frames.layout import Ints
from rulekit.planning.returns.dynamics import Dynamics

_FIRST_ROOM = 1_024
_GOLDEN = 0.6180339887498949


class Graph:
    """Each array has a row for each node. Those of steps have a column for each action."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._dynamics = dynamics
        self.keys: list[Hashable] = []
        self._numbers: dict[Hashable, int] = {}
        self.expanded = np.zeros(_FIRST_ROOM, bool)
        self.doomed = np.zeros(_FIRST_ROOM, bool)
        """Whether every way on from it is known to end the episode."""
        self.child = np.zeros((_FIRST_ROOM, len(dynamics.actions)), np.intp)
        self.reward = np.zeros(self.child.shape)
        """With the drift; minus infinity where the action does not apply."""
        self.survival = np.zeros(self.child.shape)
        self.best_reward, self.largest_reward = -np.inf, 0.0
        """Of the steps that may go on; and of all, without its sign."""

    def numbers(self, keys: list[Hashable]) -> list[int]:
        known = self._numbers
        for key in keys:
            if key not in known:
                known[key] = len(self.keys)
                self.keys.append(key)
        while len(self.keys) > len(self.expanded):
            for name in ("expanded", "doomed", "child", "reward", "survival"):
                setattr(self, name, np.concatenate([old := getattr(self, name), np.zeros_like(old)]))
        return [known[key] for key in keys]

    def keys_of(self, nodes: Ints) -> list[Hashable]:
        return [self.keys[node] for node in nodes.tolist()]

    def expand(self, nodes: Ints, weights: Floats) -> float:
        """Gives the work that it took."""
        steps, shape = self._dynamics.steps(self.keys_of(nodes), weights), (len(nodes), -1)
        children = np.reshape(self.numbers(steps.after), shape)
        self.expanded[nodes], self.child[nodes] = True, children
        self.reward[nodes] = np.where(steps.applies, steps.reward + steps.drift, -np.inf).reshape(shape)
        self.survival[nodes] = (survival := steps.survival * steps.applies).reshape(shape)
        self.best_reward = steps.reward.max(initial=self.best_reward, where=survival > 0)
        self.largest_reward = abs(steps.reward).max(initial=self.largest_reward, where=steps.applies)
        return steps.work


def jitter(nodes: Ints) -> Floats:
    """A number from 0 to 1 that stays with each node, to break ties."""
    return (nodes * _GOLDEN % 1).astype(np.float64, copy=False)
