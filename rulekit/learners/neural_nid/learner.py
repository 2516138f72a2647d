"""The learner: collect transitions, train an ensemble, tie and choose a restart, and distil it.

The modules that need torch are imported late, so that the class can be named without it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from rulekit.errors import RulekitError, choices, require_extra, warn
from rulekit.learners.base import Learner
from rulekit.learners.neural_nid.layout import find_layout
from rulekit.learners.neural_nid.settings import PRESETS, Settings
from rulekit.runtime.model import Model
from rulekit.runtime.plain import ActionLike, StateLike
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.transition import Transition

if TYPE_CHECKING:
    from rulekit.learners.neural_nid.ensemble import Ensemble
    from rulekit.learners.neural_nid.fit import Fit


def require_torch() -> None:
    require_extra("neural", "torch", "safetensors", purpose="neural-nid")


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
        require_torch()
        from rulekit.learners.neural_nid.ensemble import usable_device

        if isinstance(preset, str) and preset not in PRESETS:
            raise RulekitError(f"there is no preset `{preset}`{choices(PRESETS)}")
        self._settings = PRESETS[preset] if isinstance(preset, str) else preset
        self._seed, self._device = seed, usable_device(device)
        self._position, self._kinds = position, [kinds] if isinstance(kinds, str) else kinds
        self.transitions: list[Transition] = []
        """All that it has observed."""
        self._ensemble: Ensemble | None = None
        self._fit: Fit | None = None

    def _learn(self, transition: Transition) -> None:
        if self._fit and not self.transitions:
            raise RulekitError("a loaded network cannot go on learning: its file does not hold the recording")
        self.transitions.append(transition)
        self._ensemble = self._fit = None

    def _trained(self) -> Ensemble:
        """After an interruption, the next call makes do with the training so far."""
        from rulekit.learners.neural_nid.ensemble import Ensemble

        if self._ensemble is None:
            schema = self._watcher.schema()
            layout = find_layout(schema, self.transitions, self._position, self._kinds)
            if any(transition.terminal for transition in self.transitions):
                warn("neural-nid does not learn when episodes end; --method mdl does")
            self._ensemble = Ensemble(schema, layout, self.transitions, self._settings, self._seed, self._device)
            self._ensemble.training.run(self.deadline)
        return self._ensemble

    @overload
    def fit(self) -> Fit: ...

    @overload
    def fit(self, transitions: Iterable[Any]) -> Self: ...

    def fit(self, transitions: Iterable[Any] | None = None) -> Fit | Self:
        """Learn from transitions, as every learner does. Without any, it gives the trained network."""
        if transitions is not None:
            return super().fit(transitions)
        if self._fit is None:
            self._fit = self._trained().best()
            self.revision += 1
        return self._fit

    def restarts(self) -> list[Fit]:
        """Every member of the ensemble as training left it, untied."""
        return [self._trained().member(index) for index in range(len(self._settings.restarts))]

    def predict(self, state: StateLike, action: ActionLike) -> Prediction:
        return super().predict(state, action) if self._blank else self.fit().predict(state, action)

    def model(self) -> Model:
        return Model(self._watcher.schema()) if self._blank else self.fit().distilled.model

    def progress(self) -> dict[str, int]:
        curve = self._ensemble.training.curve if self._ensemble else []
        return {"step": curve[-1][0]} if curve else {}

    def remarks(self) -> list[str]:
        from rulekit.learners.neural_nid.summary import summarise

        return [] if self._blank else list(summarise(self.fit()))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the trained network as a safetensors file."""
        from rulekit.learners.neural_nid.storage import save

        save(self.fit(), Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> NeuralNid:
        """A learner that predicts, and gives rules, as the saved one did."""
        require_torch()
        from rulekit.learners.neural_nid.storage import load

        fit = load(Path(path))
        learner = cls(fit.seed, fit.network.settings)
        learner._fit = fit
        return learner

    @property
    def _blank(self) -> bool:
        return not (self._fit or self.transitions)
