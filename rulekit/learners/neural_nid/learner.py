"""The learner: collect transitions, train an ensemble, tie and choose a restart, and distil it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import torch

from rulekit.errors import RulekitError, choices, warn
from rulekit.learners.base import Learner
from rulekit.learners.neural_nid import storage
from rulekit.learners.neural_nid.fit import Fit
from rulekit.learners.neural_nid.layout import find_layout
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.settings import PRESETS, Settings
from rulekit.learners.neural_nid.situations import Examples
from rulekit.learners.neural_nid.summary import summarise
from rulekit.learners.neural_nid.training import Training, one_thread
from rulekit.learners.neural_nid.tying import choose, refit
from rulekit.runtime.model import Model
from rulekit.runtime.plain import ActionLike, StateLike
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.transition import Transition


class NeuralNid(Learner):
    """Learns which objects are alike from how they move on a grid.

    It trains on all that it has observed when it is next asked anything. `predict` is the network's own
    answer, and `model` gives the rules distilled from it. `position` names the attribute that moves and
    `kinds` those that tell objects apart; without them, the data decides.
    """

    batch_size = 2000

    def __init__(
        self,
        seed: int = 0,
        preset: str | Settings = "reliable",
        device: str = "cpu",
        position: str | None = None,
        kinds: Sequence[str] | None = None,
    ) -> None:
        super().__init__()
        if isinstance(preset, str) and preset not in PRESETS:
            raise RulekitError(f"there is no preset `{preset}`{choices(PRESETS)}")
        self._settings = PRESETS[preset] if isinstance(preset, str) else preset
        self._seed, self._device = seed, _usable(device)
        self._position, self._kinds = position, [kinds] if isinstance(kinds, str) else kinds
        self.transitions: list[Transition] = []
        """All that it has observed."""
        self._training: Training | None = None
        self._fit: Fit | None = None

    def _learn(self, transition: Transition) -> None:
        if self._fit and not self.transitions:
            raise RulekitError("a loaded network cannot go on learning: its file does not hold the recording")
        self.transitions.append(transition)
        self._training = self._fit = None

    def fit(self) -> Fit:
        """The trained network. After an interruption, the next call makes do with the training so far."""
        if self._fit is None:
            with one_thread():
                self._fit = self._conclude(self._training or self._train())
            self.revision += 1
        return self._fit

    def _train(self) -> Training:
        layout = find_layout(self._watcher.schema(), self.transitions, self._position, self._kinds)
        if any(transition.terminal for transition in self.transitions):
            warn("neural-nid does not learn when episodes end; --method mdl does")
        ensemble = Network(layout, self._settings, self._generator()).to(self._device)
        self._training = Training(ensemble, Examples.recorded(layout, self.transitions), self._generator())
        self._training.run()
        return self._training

    def _conclude(self, training: Training) -> Fit:
        best, network, rivals = choose(training.ensemble, training.examples)
        if self._settings.ties and training.examples.random:
            refit(network, training.examples, self._generator())
        return replace(self._restart(training, best), network=network, rivals=rivals)

    def restarts(self) -> list[Fit]:
        """Every member of the ensemble as training left it, untied."""
        with one_thread():
            training = self._training or self._train()
        return [self._restart(training, index) for index in range(len(self._settings.restarts))]

    def _restart(self, training: Training, index: int) -> Fit:
        member, curve = (
            training.ensemble.member(index),
            [(step, errors[index]) for step, errors in training.curve],
        )
        return Fit(member, member, training.examples, self._watcher.schema(), curve, self._seed)

    def _generator(self) -> torch.Generator:
        return torch.Generator().manual_seed(self._seed % 2**63)

    def predict(self, state: StateLike, action: ActionLike) -> Prediction:
        return super().predict(state, action) if self._blank else self.fit().predict(state, action)

    def model(self) -> Model:
        return Model(self._watcher.schema()) if self._blank else self.fit().distilled.model

    def progress(self) -> dict[str, int]:
        return {"step": self._training.curve[-1][0]} if self._training and self._training.curve else {}

    def remarks(self) -> list[str]:
        with one_thread():
            return [] if self._blank else list(summarise(self.fit()))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the trained network as a safetensors file."""
        storage.save(self.fit(), Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> NeuralNid:
        """A learner that predicts, and gives rules, as the saved one did."""
        fit = storage.load(Path(path))
        learner = cls(fit.seed, fit.network.settings)
        learner._fit = fit
        return learner

    @property
    def _blank(self) -> bool:
        return not (self._fit or self.transitions)


def _usable(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).tolist()
    except (
        RuntimeError,
        AssertionError,
        ImportError,
    ) as error:  # Torch's back ends differ in what they raise.
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise RulekitError(f"torch cannot use the device `{name}`: {reason}") from None
    return device
