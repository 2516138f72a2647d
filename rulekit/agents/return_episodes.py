"""The episodes of `run` that are played for return."""

from collections.abc import Sequence
from random import Random

from rulekit.agents.model_source import ModelSource
from rulekit.agents.player import Player
from rulekit.agents.random_actions import RandomActions
from rulekit.agents.runs import TIMED_OUT, Attempt, Played, Surprise, total_reward
from rulekit.errors import RulekitError
from rulekit.logic.schema import Schema
from rulekit.planning.options import Options
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import Episode, World

_REFIT_GROWTH = 2
"""The rules that are being learned are taken up when the steps have grown by this factor."""
_FIRST_REFIT = 100
_EPSILON = 0.02


class ReturnEpisodes:
    def __init__(self, world: World, source: ModelSource, max_steps: int, options: Options) -> None:
        self._world, self._source, self._max_steps, self._options = world, source, max_steps, options
        self._player = Player(Model(Schema()))
        self._random = RandomActions(Random(f"exploring {options.seed}"))
        self._steps, self._next_refit = 0, 0

    def play(self, episode: Episode, seed: int) -> Played:
        steps, surprises, learning = list[Transition](), list[Surprise](), self._source.learning
        if not learning:
            self._refresh_model(episode)
        self._player.begin(episode.state)
        while not episode.over and len(steps) < self._max_steps:
            if learning and self._steps >= self._next_refit:
                self._next_refit = max(_REFIT_GROWTH * self._steps, _FIRST_REFIT)
                self._refresh_model(episode)
            steps.append(seen := episode.step(self._action(episode.actions(), self._max_steps - len(steps))))
            surprise = self._player.check(seen, len(steps))
            surprises += [surprise] if surprise else []
            self._random.see(seen)
            self._source.observe(seen, surprise is not None)
            self._steps += 1
        ended = bool(steps) and steps[-1].terminal
        stop = "the episode ended" if ended else TIMED_OUT if episode.over else "--max-steps cut the episode short"
        failure = None if episode.succeeded else stop
        return Attempt(seed, len(steps), tuple(surprises), failure, total_reward(steps), not ended, True), steps

    def _refresh_model(self, episode: Episode) -> None:
        if (model := self._source.model(episode, keep_chances=True)) is not self._player.model:
            remembered = self._player.state
            self._player = Player(model, self._options.discount, self._options.max_states)
            self._player.begin(episode.state, remembered)

    def _action(self, offered: Sequence[Action], left: int) -> Action:
        player, random, name = self._player, self._random, self._world.name
        if self._source.learning:
            return random.action(offered, _EPSILON) or player.action(offered, left) or random.begin(offered)
        if not player.model.has_rewards:
            cause = "--discount is given" if self._options.discount else f"{name} has no goal of its own"
            raise RulekitError(f"{cause}, and the model has no reward to play for; give a goal with --goal")
        if (action := player.action(offered, left)) is None:
            raise RulekitError(f"the model has none of the actions of {name}: {', '.join(map(str, offered))}")
        return action
