"""The choice of a way to maximise return."""

from collections.abc import Sequence
from contextlib import suppress

from rulekit.planning.frames import NotArrays
from rulekit.planning.options import MAX_STATES
from rulekit.planning.policies import TooLarge
from rulekit.planning.returns.dynamics import Dynamics, Evaluated
from rulekit.planning.returns.frames import OnFrames
from rulekit.planning.returns.lookahead import DISCOUNT, PLAYING, Effort, LookAhead
from rulekit.planning.returns.values import ValueIteration
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_STATES_TO_AN_OUTCOME = 5
_ON_FRAMES = 50
"""A frame counts as so many states, since it costs more and the look-ahead is quick there."""


class Maximiser:
    """Always has an action. It keeps what it has worked out from one step and episode to the next."""

    def __init__(
        self,
        model: Model,
        actions: Sequence[Action],
        start: State,
        discount: float | None = None,
        max_states: int = MAX_STATES,
        effort: Effort = PLAYING,
    ) -> None:
        """The model declares the actions. Without a discount, value iteration has none and the look-ahead its own."""
        self._model, self._actions, self._effort = model, actions, effort
        self._discount = discount or DISCOUNT
        outcomes = max_states // _STATES_TO_AN_OUTCOME // (_ON_FRAMES if start.is_frame else 1)
        self._way: ValueIteration | LookAhead = ValueIteration(model, actions, discount or 1, outcomes)
        self._dynamics: Dynamics = Evaluated(model, actions)
        if start.is_frame and model.schema.hidden:  # Timers multiply the frames past any listing.
            self._look_ahead(start, on_frames=True)

    @property
    def exact(self) -> bool:
        return isinstance(self._way, ValueIteration)

    def action(self, state: State, left: int, stickiness: float = 0.0) -> Action:
        """The best with `left` steps to go, in a state that has its hidden attributes.

        `stickiness` is the chance that the world repeats the last action instead. Only the look-ahead allows for it.
        """
        while True:
            try:
                if not self._dynamics.suits(state):  # A new level, or the world changes what no rule does.
                    self._look_ahead(state, state.is_frame, fixed=False)
                if isinstance(self._way, ValueIteration):
                    return self._way.action(state, left)
                return self._way.action(state, left, stickiness)
            except TooLarge:
                self._look_ahead(state, state.is_frame)
            except NotArrays:
                self._look_ahead(state, on_frames=False)

    def _look_ahead(self, state: State, on_frames: bool, fixed: bool = True) -> None:
        self._dynamics = Evaluated(self._model, self._actions)
        if on_frames:
            with suppress(NotArrays):
                self._dynamics = OnFrames(self._model, self._actions, state, fixed)
        self._way = LookAhead(self._dynamics, self._discount, self._effort)
