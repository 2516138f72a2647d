"""The agent for worlds that have a score and no goal."""

from collections.abc import Sequence

from rulekit.agents.runs import Surprise
from rulekit.agents.stickiness import Stickiness
from rulekit.planning.options import MAX_STATES
from rulekit.planning.returns import Maximiser
from rulekit.planning.returns.lookahead import PLAYING, Effort
from rulekit.runtime.memory import completed, remembering
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.tracking import Tracker
from rulekit.runtime.transition import Action, Transition


class Player:
    """Acts on one model for the greatest return, and carries its hidden attributes along an episode."""

    def __init__(
        self, model: Model, discount: float | None = None, max_states: int = MAX_STATES, effort: Effort = PLAYING
    ) -> None:
        self.model, self._settings = model, (discount, max_states, effort)
        self._maximiser: Maximiser | None = None
        self._actions: Sequence[Action] = ()
        self._tracker, self._stickiness = Tracker(model), Stickiness(model)
        self.state = State.of(())
        """As observed, with the hidden attributes that the model gives it."""

    def begin(self, observed: State, remembered: State | None = None) -> None:
        """Start an episode, or take one over from a player whose state was `remembered`."""
        schema = self.model.schema
        self._stickiness.begin()
        self.state = remembering(observed, completed(remembered or observed, schema), schema)

    def action(self, offered: Sequence[Action], left: int) -> Action | None:
        """None if the model has no reward, or none of these actions."""
        actions = [action for action in offered if action.name in self.model.schema.action_named]
        if not (actions and self.model.has_rewards):
            return None
        if not self._maximiser or actions != self._actions:
            self._maximiser, self._actions = Maximiser(self.model, actions, self.state, *self._settings), actions
        return self._maximiser.action(self.state, left, self._stickiness.probability)

    def follow(self, seen: Transition) -> None:
        if self.model.schema.omissible:
            self._followed(seen)
        else:
            self.state = seen.next

    def check(self, seen: Transition, number: int) -> Surprise | None:
        """As `follow`, and tells if the model rules the step out."""
        evaluator, before = self.model.evaluator, self.state
        prediction = self._followed(seen)
        ending = evaluator.end_probability(prediction, self.state)
        if prediction.allows(seen.next) and ending != (not seen.terminal):
            return None
        expected = prediction.most_likely()
        step = Transition(before, seen.action, self.state, seen.terminal, seen.reward)
        return Surprise(number, step, expected, prediction.end_probability > 0.5 or evaluator.ended(expected))

    def _followed(self, seen: Transition) -> Prediction:
        """Takes up the next state, and gives what the model expected of the chosen action."""
        expected = self.model.evaluator.predict(self.state, seen.action)
        action, prediction = self._stickiness.taken(self.state, seen.action, expected, seen.next)
        self.state = self._tracker.followed(self.state, action, prediction, seen.next)
        return expected
