"""A beam search in the model, which chooses one action at a time under a budget of work.

Each layer of the beam keeps the distinct states that have earned most. Values are then backed up through all the steps
between layers, with a slight chance of taking the wrong action, so that the agent keeps a margin from what ends the
episode. While the model is right, a real step only adds one layer to the graph. While it is wrong, the budget allows
only shallow searches, and a linear guess of values, fitted to the deeper ones, stands in for the rest.
"""

from dataclasses import dataclass

import numpy as np

from rulekit.planning.frames.changes import Floats
from rulekit.planning.frames.layout import Ints
from rulekit.planning.returns.dynamics import Dynamics
from rulekit.planning.returns.graph import Graph, jitter
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_LEAST_DEPTH = 2
"""What is searched whatever the budget says."""
_SAVED_STEPS = 60
"""The work of so many steps can be saved up, for a new search after a surprise."""
_MOST_NODES = 100_000
_WORK_OF_A_LAYER = 120
_SLIP = 0.03
"""The chance of a random action that values allow for."""
_LIFE = 10
"""Where steps can gain, an ending forgoes so many times the best step's reward."""
_SLIGHT = 1e-3
"""Of the largest reward: what an ending costs where nothing else tells, so that the agent stays to find out."""
_RATE = 0.2
"""How far one search moves the guess."""
_FIT_DEPTH = 8
DISCOUNT = 0.97


@dataclass(frozen=True)
class Effort:
    depth: int
    width: int
    work: float
    """For each real step, in the unit of `Steps.work`."""


PLAYING = Effort(depth=45, width=48, work=14_000)
EXPLORING = Effort(depth=36, width=24, work=3_000)


class LookAhead:
    def __init__(self, dynamics: Dynamics, discount: float, effort: Effort) -> None:
        self._dynamics, self._discount, self._effort = dynamics, discount, effort
        self._graph = Graph(dynamics)
        self._credit = _SAVED_STEPS * effort.work
        self._weights = np.zeros(dynamics.feature_count)
        self._ordinary = self._ending = 0.0
        self._turn = 0

    def action(self, state: State, left: int, stickiness: float = 0.0) -> Action:
        """The best with `left` steps to go, in a world that may repeat the last action in place of the chosen one."""
        if len(self._graph.keys) > _MOST_NODES:
            self._graph = Graph(self._dynamics)
        self._credit = min(self._credit + self._effort.work, _SAVED_STEPS * self._effort.work)
        self._turn += 1
        layers, leaves = self._beam(np.array(self._graph.numbers([self._dynamics.key(state)])), left)
        (worth,) = self._backed_up(layers, leaves, len(layers) < left, stickiness)
        best = np.flatnonzero(worth >= worth.max() - 1e-9)
        return self._dynamics.actions[int(best[int(jitter(np.array(self._turn**2)) * len(best))])]

    def _beam(self, layer: Ints, left: int) -> tuple[list[Ints], Ints]:
        """The layers of expanded nodes, and the nodes after the last.

        A few new nodes in a layer wait to be expanded with others, since a batch costs more than its size.
        """
        graph, layers, waiting, earned = self._graph, list[Ints](), list[Ints](), np.zeros(1)
        reserve = (
            0.0 if self._credit >= _SAVED_STEPS * self._effort.work / 2 else self._credit - self._effort.work * 0.7
        )
        for depth in range(min(self._effort.depth, left)):
            if not (known := graph.expanded[layer]).all():
                urgent = depth < _LEAST_DEPTH
                if urgent or (known.mean() < 0.5 and self._credit > reserve):
                    self._expand([*waiting, layer[~known]])
                    waiting = []
                elif known.any():
                    waiting.append(layer[~known])
                    layer, earned = layer[known], earned[known]
                else:
                    break
            layers.append(layer)
            self._credit -= _WORK_OF_A_LAYER
            layer, earned = self._next(layer, earned, self._discount**depth)
            if not len(layer):
                break
        if waiting and self._credit > 0:
            self._expand(waiting)
        return layers, layer

    def _expand(self, parts: list[Ints]) -> None:
        graph = self._graph
        self._credit -= graph.expand(np.unique(np.concatenate(parts)), self._weights)
        # A state that is not searched is worth 0, so rewards count from what an ordinary step costs.
        best = graph.best_reward
        self._ordinary = best if -np.inf < best < 0 else 0.0
        life = _LIFE * best if best > 0 else self._ordinary / max(1 - self._discount, 1 - DISCOUNT)
        self._ending = -(life or _SLIGHT * (graph.largest_reward or 1))

    def _payoffs(self, layer: Ints) -> Floats:
        return self._graph.reward[layer] - self._ordinary + (1 - self._graph.survival[layer]) * self._ending

    def _next(self, layer: Ints, earned: Floats, weight: float) -> tuple[Ints, Floats]:
        """The best distinct children, and what each has earned at most."""
        graph = self._graph
        going_on = graph.survival[layer] > 0
        children, earned = graph.child[layer][going_on], (earned[:, None] + weight * self._payoffs(layer))[going_on]
        order = np.argsort(-(earned + graph.doomed[children] * min(self._ending, 0) + 1e-9 * jitter(children)))
        firsts = np.unique(children[order], return_index=True)[1]
        kept = order[np.sort(firsts)[: self._effort.width]]
        return children[kept], earned[kept]

    def _backed_up(self, layers: list[Ints], leaves: Ints, guessing: bool, stickiness: float) -> Floats:
        """The worth of each action at the root. A node that the beam left out is as bad as the worst that lives."""
        graph, value = self._graph, np.zeros(len(self._graph.keys))
        later, values, fitted = leaves, np.zeros(len(leaves)), []
        regret, actions = np.zeros((len(graph.keys), graph.child.shape[1])), np.arange(graph.child.shape[1])
        if guessing and len(leaves) and len(self._weights):
            values = self._dynamics.features(graph.keys_of(leaves)) @ self._weights
            values = values - values.mean()
        for layer in reversed(layers):
            children, survival = graph.child[layer], graph.survival[layer]
            living = values[~graph.doomed[later]]
            value[children] = np.where(graph.doomed[children], self._ending, living.min() if len(living) else 0)
            value[later] = values
            onward = value[children] - stickiness * regret[children, actions] if stickiness else value[children]
            worth = self._payoffs(layer) + self._discount * survival * onward
            best = worth.max(axis=1)
            best[best == -np.inf] = self._ending
            taken = np.where(worth > -np.inf, worth, best[:, None])
            regret[layer], slipped = best[:, None] - taken, taken.mean(axis=1)
            graph.doomed[layer] = (graph.doomed[children] | (survival == 0)).all(axis=1)
            later, values = layer, (1 - _SLIP) * best + _SLIP * slipped
            fitted.append((later, values))
        if len(self._weights) and len(layers) > _FIT_DEPTH:
            self._fit(*fitted[_FIT_DEPTH // 2 + self._turn % (len(layers) - _FIT_DEPTH // 2)])
        return worth

    def _fit(self, layer: Ints, values: Floats) -> None:
        """A step of normalised least squares. Only differences within a layer count, since its states are rivals."""
        living = ~self._graph.doomed[layer]
        if living.sum() > 1:
            features = self._dynamics.features(self._graph.keys_of(layer[living]))
            features -= features.mean(axis=0)
            errors = values[living] - values[living].mean() - features @ self._weights
            self._weights += (
                _RATE * (errors @ features) / ((features**2).sum(axis=0) + 1) / max((features**2).sum(axis=1).mean(), 1)
            )
