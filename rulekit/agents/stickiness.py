"""Sticky actions: an arcade game may ignore the chosen action, and repeat the one before it."""

from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.tracking import wrong_cells
from rulekit.runtime.transition import Action

_CONVINCING = 0.03
"""Where fewer changes of action seem to be ignored, that is put down to mistakes of the model."""


class Stickiness:
    """Tells from frames which action took effect, and how often that was not the chosen one."""

    def __init__(self, model: Model) -> None:
        self._evaluator = model.evaluator
        self._last: Action | None = None
        self._changes = self._ignored = 0

    @property
    def probability(self) -> float:
        share = self._ignored / (self._changes + 1)
        return share if share > _CONVINCING else 0.0

    def begin(self) -> None:
        self._last = None

    def taken(self, state: State, chosen: Action, prediction: Prediction, observed: State) -> tuple[Action, Prediction]:
        """The chosen action with its prediction, or the last one if that gets fewer cells wrong."""
        last, self._last = self._last, chosen
        if state.is_frame and last and last != chosen:
            self._changes += 1
            kinds = state.groups.keys() | observed.groups.keys()
            if wrong := sum(wrong_cells(kinds, observed, prediction)):
                rival = self._evaluator.predict(state, last)
                if sum(wrong_cells(kinds, observed, rival)) < wrong:
                    self._ignored += 1
                    if self.probability:
                        self._last = last
                        return last, rival
        return chosen, prediction
