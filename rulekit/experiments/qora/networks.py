"""The two object-based networks of the QORA paper's appendix C. Importing this module imports torch.

The paper gives their structure, their training and their sizes (6,944 and 2,784 weights), but not the width
of each layer. The widths here come within 1% of those sizes.
"""

from collections import defaultdict
from itertools import count, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import World

_LEARNING_RATES = {"npe": 0.01, "mhdpa": 0.005}
_MOMENTUM = 0.9
_AXES = 2


class Npe(nn.Module):
    """The Neural Physics Engine without its neighbourhood mask: h(f(x), the sum of g(f(x), f(y)), action)."""

    def __init__(self, features: int, actions: int) -> None:
        super().__init__()
        self.f = _perceptron(features, 16, 16)
        # g's first layer is split by argument and its last comes after the sum, so a pair costs one addition.
        self.g_own, self.g_other, self.g_out = nn.Linear(16, 32), nn.Linear(16, 32, bias=False), nn.Linear(32, 16)
        self.h = _perceptron(16 + 16 + actions, 64, 32, 16, _AXES)

    def forward(self, table: Tensor, rows: Tensor, action: Tensor) -> Tensor:
        """The levels of a batch share most objects, so each pair of distinct ones is computed once."""
        encoded = self.f(table)
        own, other = self.g_own(encoded), self.g_other(encoded)
        counts = torch.zeros(len(rows), len(table)).scatter_add_(1, rows, torch.ones(rows.shape))
        sums = (counts @ (other[:, None] + own).relu_().flatten(1)).view(-1, own.shape[1])
        places = rows + len(table) * torch.arange(len(rows))[:, None]
        pairs = embedding(places, sums) - embedding(rows, (own + other).relu())
        positions: Tensor = self.h(torch.cat([embedding(rows, encoded), self.g_out(pairs), action], -1))
        return positions


class Mhdpa(nn.Module):
    """One layer of dot-product attention with five heads, and then h(x, what x attends to, action)."""

    def __init__(self, features: int, actions: int) -> None:
        super().__init__()
        self.widen = nn.Linear(features, 20)  # Five heads cannot share an object's four numbers.
        self.attention = nn.MultiheadAttention(20, num_heads=5, batch_first=True)
        self.h = _perceptron(features + 20 + actions, 32, _AXES)

    def forward(self, table: Tensor, rows: Tensor, action: Tensor) -> Tensor:
        wide = self.widen(objects := table[rows])
        attended, _ = self.attention(wide, wide, wide, need_weights=False)
        positions: Tensor = self.h(torch.cat([objects, attended, action], -1))
        return positions


class Baseline:
    """Trains a network online, without replay, to give each object's next position in a grid world."""

    def __init__(self, name: str, world: World, seed: int, batch: int, rate: float | None = None) -> None:
        level = world.start(seed)
        self._classes, self._actions = list(level.state.groups), list(level.actions())
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self.network = (Npe if name == "npe" else Mhdpa)(len(self._classes) + _AXES, len(self._actions))
        self._optimiser = torch.optim.SGD(self.network.parameters(), rate or _LEARNING_RATES[name], momentum=_MOMENTUM)
        self._batch = batch
        self._waiting: list[Transition] = []

    def update(self, transition: Transition) -> None:
        self._waiting.append(transition)
        if len(self._waiting) == self._batch:
            steps, self._waiting = self._waiting, []
            guessed = self._positions([step.state for step in steps], [step.action for step in steps])
            table, rows = self._encoded([step.next for step in steps])
            self._optimiser.zero_grad()
            torch.autograd.backward(nn.functional.l1_loss(guessed, table[rows, -_AXES:]))
            self._optimiser.step()

    def predict(self, state: State, action: Action) -> Prediction:
        """Every object in the cell nearest to the network's output."""
        with torch.no_grad():
            cells = self._positions([state], [action])[0].round().int().tolist()
        return Prediction(State.of(thing.updated(position=tuple(cell)) for thing, cell in zip(state.objects, cells)))

    def progress(self) -> dict[str, int]:
        return {}

    def _positions(self, states: list[State], actions: list[Action]) -> Tensor:
        table, rows = self._encoded(states)
        taken = torch.eye(len(self._actions))[[self._actions.index(action) for action in actions]]
        positions: Tensor = self.network(table, rows, taken[:, None].expand(*rows.shape, -1))
        return positions

    def _encoded(self, states: list[State]) -> tuple[Tensor, Tensor]:
        """A table of the distinct objects (the class, one-hot, and the position), and the rows that each state has."""
        numbers: dict[tuple[str, Any], int] = defaultdict(count().__next__)
        rows = [numbers[thing.cls, thing.attributes["position"]] for state in states for thing in state.objects]
        table = [[*(cls == each for each in self._classes), *position] for cls, position in numbers]
        return torch.tensor(table).float(), torch.from_numpy(np.array(rows)).view(len(states), -1)


def _perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for ins, outs in pairwise(widths) for layer in (nn.Linear(ins, outs), nn.ReLU())]
    return nn.Sequential(*layers[:-1])
