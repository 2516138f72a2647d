"""The paper's baselines, which map a whole level x[kind, cell] to the next: an MLP, CNN-1 and CNN-3."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, one_hot, pad

from rulekit.errors import RulekitError, choices
from rulekit.learners.neural_nid.layout import Layout, find_layout, plus
from rulekit.learners.neural_nid.network import Dense
from rulekit.learners.neural_nid.settings import PAPER, Schedule
from rulekit.learners.neural_nid.training import Curve, Descent, seeded
from rulekit.runtime.inference import SchemaWatcher
from rulekit.runtime.plain import ActionLike, StateLike, as_action, as_state
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

BASELINES = {"mlp": (64,), "cnn-1": (), "cnn-3": (16, 16)}
"""The widths of each one's hidden layers."""
SCHEDULE = replace(PAPER.schedule, steps=10_000)


class _Levels(nn.Module):
    """An ensemble of one architecture. Actions are further channels, constant over the cells."""

    def __init__(self, name: str, layout: Layout, members: int, generator: torch.Generator) -> None:
        super().__init__()
        self.layout, self._convolves = layout, name != "mlp"
        cells = product(*(range(axis.low, axis.high + 1) for axis in layout.axes))
        self.index = {cell: index for index, cell in enumerate(cells)}
        windows = [[self.index.get(plus(cell, offset), -1) for offset in layout.offsets] for cell in self.index]
        self._windows = torch.tensor(windows)
        kinds, actions = len(layout.kinds), len(layout.actions)
        size, window = (1, len(layout.offsets)) if self._convolves else (len(self.index), 1)
        widths = [size * (kinds + actions), *BASELINES[name], size * kinds]
        self.layers = nn.ModuleList(Dense(members, window * a, b, generator) for a, b in pairwise(widths))

    def forward(self, level: Tensor, action: Tensor) -> Tensor:
        """[member, batch, cell, kind] to the same, with a softmax over the cells."""
        acting = one_hot(action, len(self.layout.actions))[:, :, None].expand(*level.shape[:3], -1)
        signal = torch.cat([level, acting], dim=-1)
        for depth, layer in enumerate(self.layers):
            signal = torch.tanh(signal) if depth else signal
            if self._convolves:
                windows = pad(signal, (0, 0, 0, 1))[:, :, self._windows]  # Cell -1 is the padding.
                signal = layer(windows.flatten(3).flatten(1, 2)).unflatten(1, level.shape[1:3])
            else:
                signal = layer(signal.flatten(2))
        return torch.softmax(signal.view(level.shape), dim=2)

    def picture(self, state: State) -> Tensor:
        """x[cell, kind]."""
        level = torch.zeros(len(self.index), len(self.layout.kinds))
        for thing, kind in self.layout.placed(state):
            if level[:, kind].any() or self.layout.cell_of(thing) not in self.index:
                raise RulekitError("a baseline needs at most one object of each kind, on the grid of its training")
            level[self.index[self.layout.cell_of(thing)], kind] = 1
        return level


class _Training(Descent):
    def __init__(
        self,
        network: _Levels,
        schedule: Schedule,
        members: int,
        steps: Sequence[Transition],
        rng: torch.Generator,
    ) -> None:
        super().__init__(network, schedule)
        self._network, self._shape, self._generator = network, (members, schedule.batch), rng
        self._before = torch.stack([network.picture(step.state) for step in steps])
        self._after = torch.stack([network.picture(step.next) for step in steps])
        self._actions = torch.tensor([network.layout.actions.index(step.action.name) for step in steps])

    def losses(self) -> tuple[Tensor, float]:
        drawn = torch.randint(len(self._actions), self._shape, generator=self._generator)
        truth = self._after[drawn]
        errors = binary_cross_entropy(self._network(self._before[drawn], self._actions[drawn]), truth, reduction="none")
        return (errors * truth.sum(dim=2, keepdim=True)).mean(dim=(1, 2, 3)), 0.0


@dataclass(frozen=True)
class Baseline:
    """One trained member of an ensemble of baselines. It is a predictor, and has no rules."""

    curve: Curve
    _network: _Levels
    _member: int
    _members: int

    @torch.no_grad()
    def forecast(self, levels: Tensor, actions: Tensor) -> Tensor:
        """The next x[batch, kind, cell], from levels that may hold any probabilities."""
        shared = levels.mT.expand(self._members, -1, -1, -1), actions.expand(self._members, -1)
        following: Tensor = self._network(*shared)
        return following[self._member].mT

    def predict(self, state: StateLike, action: ActionLike) -> Prediction:
        network, layout = self._network, self._network.layout
        state, name = as_state(state), as_action(action).name
        if name not in layout.actions:
            return Prediction.of_chances(state, [])
        [chances] = self.forecast(network.picture(state).T[None], torch.tensor([layout.actions.index(name)])).double()
        by_kind = (chances / chances.sum(dim=1, keepdim=True)).tolist()
        parts = [
            [(p, state.updated([layout.moved(thing, cell)])) for p, cell in zip(by_kind[kind], network.index) if p]
            for thing, kind in layout.placed(state)
        ]
        return Prediction.of_chances(state, parts)


def train_baselines(
    name: str,
    transitions: Sequence[Transition],
    count: int = 1,
    seed: int = 0,
    schedule: Schedule = SCHEDULE,
) -> list[Baseline]:
    """Several baselines of one architecture, from different first weights, trained as one ensemble."""
    if name not in BASELINES:
        raise RulekitError(f"there is no baseline `{name}`{choices(BASELINES)}")
    watcher, generator = SchemaWatcher(), seeded(seed)
    for transition in transitions:
        watcher.see(transition)
    network = _Levels(name, find_layout(watcher.schema(), transitions, None, None), count, generator)
    training = _Training(network, schedule, count, transitions, generator)
    training.run()
    return [Baseline(training.curve_of(member), network, member, count) for member in range(count)]
