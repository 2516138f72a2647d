"""An agent for worlds that have a score and no goal."""

from collections.abc import Sequence
from random import Random

from rulekit.agents.runs import Surprise
from rulekit.planning.options import MAX_STATES
from rulekit.planning.returns import Maximiser
from rulekit.planning.returns.lookahead import PLAYING, Effort
from rulekit.runtime.memory import completed, remembering
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.tracking import Tracker
from rulekit.runtime.transition import Action, Transition

_LONGEST_WHIM = 100
_REWARDS_TO_KNOW = 10
"""Until so many steps have paid, whims are long."""


class Player:
    """Acts on one model for the greatest return, and carries its hidden attributes along an episode."""

    def __init__(
        self, model: Model, discount: float | None = None, max_states: int = MAX_STATES, effort: Effort = PLAYING
    ) -> None:
        self.model, self._settings = model, (discount, max_states, effort)
        self._maximiser: Maximiser | None = None
        self._actions: Sequence[Action] = ()
        self._tracker = Tracker(model)
        self.state = State.of(())
        """As observed, with the hidden attributes that the model gives it."""

    def begin(self, observed: State, remembered: State | None = None) -> None:
        """Start an episode, or take one over from a player whose state was `remembered`."""
        schema = self.model.schema
        self.state = remembering(observed, completed(remembered or observed, schema), schema)

    def action(self, offered: Sequence[Action], left: int) -> Action | None:
        """None if the model has no reward, or none of these actions."""
        actions = [action for action in offered if action.name in self.model.schema.action_named]
        if not (actions and self.model.has_rewards):
            return None
        if not self._maximiser or actions != self._actions:
            self._maximiser, self._actions = Maximiser(self.model, actions, self.state, *self._settings), actions
        return self._maximiser.action(self.state, left)

    def follow(self, seen: Transition) -> None:
        if self.model.schema.omissible:
            prediction = self.model.evaluator.predict(self.state, seen.action)
            self.state = self._tracker.followed(self.state, seen.action, prediction, seen.next)
        else:
            self.state = seen.next

    def check(self, seen: Transition, number: int) -> Surprise | None:
        """As `follow`, and tells if the model rules the step out."""
        evaluator, before = self.model.evaluator, self.state
        prediction = evaluator.predict(before, seen.action)
        self.state = self._tracker.followed(before, seen.action, prediction, seen.next)
        ending = 1.0 if evaluator.ended(self.state) else prediction.end_probability
        if prediction.allows(seen.next) and ending != (not seen.terminal):
            return None
        expected = prediction.most_likely()
        step = Transition(before, seen.action, self.state, seen.terminal, seen.reward)
        return Surprise(number, step, expected, prediction.end_probability > 0.5 or evaluator.ended(expected))


class Whims:
    """Random actions, each kept up for a random time, since a sparse reward may lie at the end of a long way."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._action: Action | None = None
        self._left = self._rewards = 0

    def action(self, offered: Sequence[Action], chance: float) -> Action | None:
        """The whim that lasts, or with this chance a new one."""
        if self._left > 0 and self._action in offered:
            self._left -= 1
            return self._action
        return self.begin(offered) if self._rng.random() < chance else None

    def begin(self, offered: Sequence[Action]) -> Action:
        tail = 1.0 if self._rewards >= _REWARDS_TO_KNOW else 1 / 3
        self._action = self._rng.choice(offered)
        self._left = min(int(self._rng.paretovariate(tail)), _LONGEST_WHIM) - 1
        return self._action

    def see(self, seen: Transition) -> None:
        self._rewards += bool(seen.reward)
        if seen.terminal:
            self._left = 0
