"""The dynamics of frames, many at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulekit.planning.frames import Batch, Stepper
from rulekit.planning.frames.batches import Rows
from rulekit.planning.frames.changes import Floats
from rulekit.planning.returns.dynamics import Dynamics, Steps
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_SAMPLES = 7
"""Of each step in which chance has a say. It is prime, so that every stride visits all of them."""
_WORK_OF_A_RULE, _CELLS_AS_MUCH = 80, 15_000
"""Running a rule takes this much work, and as much again for each so many cells in the batch."""


class OnFrames(Dynamics):
    """A key is a packed frame. It raises `NotArrays` where the model needs more."""

    def __init__(self, model: Model, actions: Sequence[Action], start: State, fixed: bool = True) -> None:
        self._stepper, self.actions = Stepper(model, start, fixed=fixed), actions
        self._numbers = np.array([self._stepper.actions.index(action) for action in actions])
        self._layout, self._rules = self._stepper.layout, len(model.rules) + len(model.endings)
        self._rng = np.random.default_rng(0)
        self.feature_count = self.features([self.key(start)]).shape[1]

    def suits(self, state: State) -> bool:
        """Whether it has the size of the start, and the same cells of the kinds that no rule changes."""
        if not state.grid or state.grid["size"] != (self._layout.width, self._layout.height):
            return False
        batch = self._stepper.batch(state)
        return np.array_equal(self._batch(batch.keys()).cells, batch.cells)

    def key(self, state: State) -> bytes:
        return self._stepper.batch(state).keys()[0]

    def features(self, keys: list[bytes]) -> Any:
        """Which of the changing kinds each cell holds."""
        return self._features(_packed(keys))

    def steps(self, keys: list[bytes], weights: Floats) -> Steps:
        state, action = np.divmod(np.arange(len(keys) * len(self.actions)), len(self.actions))
        before, action, stepper = self._batch(keys).take(state), self._numbers[action], self._stepper
        likeliest = stepper.step(before, action)
        after, reward, drift = likeliest.after.keys(), likeliest.reward, np.zeros(len(state))
        survival = np.where(likeliest.ends | stepper.final(likeliest.after), 0.0, likeliest.survival)
        work = self._work(len(state))
        if len(drew := np.flatnonzero(likeliest.drew)):
            again = drew.repeat(_SAMPLES)
            sampled = stepper.step(before.take(again), action[again], self._dice)
            alive = ~(sampled.ends | stepper.final(sampled.after)).reshape(-1, _SAMPLES)
            packed = sampled.after.packed()
            for n in np.flatnonzero(survival[drew] == 0):
                after[drew[n]] = packed[n * _SAMPLES + alive[n].argmax()].tobytes()
            reward[drew], survival[drew] = sampled.reward.reshape(-1, _SAMPLES).mean(axis=1), alive.mean(axis=1)
            worth = (self._features(packed) @ weights).reshape(-1, _SAMPLES)
            usual = self.features([after[n] for n in drew]) @ weights
            drift[drew] = ((worth - usual[:, None]) * alive).mean(axis=1)
            work += self._work(len(again))
        return Steps(after, likeliest.applies, reward, survival, drift, work)

    def _dice(self, rows: Rows) -> Floats:
        """Latin hypercube sampling: a firing gets evenly spaced numbers in the samples of a step.

        They depend on its objects and not on its frame, so rival steps are compared under the same luck.
        """
        mixed = np.full(len(rows), self._rng.integers(2**63), np.uint64)
        for part in (part for parts in rows.columns.values() for part in parts):
            mixed = (mixed ^ mixed >> 29 ^ part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        shift, stride = np.divmod((mixed >> 11).astype(np.intp), _SAMPLES - 1)
        return (shift % 2**20 / 2**20 + (stride + 1) * rows.frame % _SAMPLES / _SAMPLES) % 1  # type: ignore[no-any-return]

    def _work(self, frames: int) -> float:
        cells: int = frames * self._layout.outside
        return _WORK_OF_A_RULE * self._rules * (1 + cells / _CELLS_AS_MUCH)

    def _batch(self, keys: list[bytes]) -> Batch:
        return Batch(self._layout, *self._layout.unpacked(_packed(keys)))

    def _features(self, packed: Any) -> Any:
        memory = 4 * sum(map(len, self._layout.counters.values()))
        return np.unpackbits(packed[:, : packed.shape[1] - memory], axis=1).astype(float)


def _packed(keys: list[bytes]) -> Any:
    return np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)
