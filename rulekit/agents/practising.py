"""Exploration of a world that has no goal: play for return with the rules so far, in a few rounds.

The first round has no rules, and plays at random. In each later one, some episodes are played as well as the rules
allow, which shows the late phases of a game, and others with random actions between, which show how it is lost.
"""

from collections.abc import Iterator
from itertools import cycle, islice
from random import Random

from rulekit.agents.exploring import LEVEL_STEPS, Explorer
from rulekit.agents.player import Player
from rulekit.agents.random_actions import RandomActions
from rulekit.learners.base import Learner
from rulekit.logic.schema import Schema
from rulekit.planning.options import MAX_STATES, MAX_STEPS
from rulekit.planning.returns.lookahead import EXPLORING
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition
from rulekit.worlds.base import Episode, World

STEPS = 20_000
"""Unless the user says otherwise."""
_ROUNDS = (0.1, 0.25, 0.45, 0.7)
"""The shares of the steps after which the rules are taken up anew, if the learner has not changed them by itself."""
_EPSILONS = (0.0, 0.03, 0.003, 0.1)
"""The chance that a random action begins at a step, for successive episodes."""
_IDLE_STEPS, _IDLE_EPSILON = 150, 0.3
"""After so many steps without a reward the rules seem to lead nowhere, and epsilon rises."""


def practise(world: World, learner: Learner, steps: int, seed: int) -> Iterator[Transition]:
    """The consumer gives each transition to `learner` before asking for the next.

    Where states have objects, the explorer of goal-directed worlds plays until a step pays, and then every other
    episode of the first round.
    """
    rng = Random(seed)
    practice, explorer = _Practice(learner, steps, rng), Explorer(learner, rng)
    longest = min(MAX_STEPS, world.step_limit or MAX_STEPS)
    for turn in cycle((False, True)):
        episode = world.start(rng.getrandbits(31))
        learner.patient |= episode.state.is_frame
        playing = episode.state.is_frame or (practice.paid and (turn or practice.steps > _ROUNDS[0] * steps))
        for seen in practice.play(episode, longest) if playing else islice(explorer.play(episode), LEVEL_STEPS):
            practice.paid |= bool(seen.reward)
            practice.steps += 1
            yield seen


class _Practice:
    def __init__(self, learner: Learner, steps: int, rng: Random) -> None:
        self._learner, self._random, self._epsilons = learner, RandomActions(rng), cycle(_EPSILONS)
        self._rounds = [share * steps for share in _ROUNDS]
        self._player, self._revision = Player(Model(Schema())), learner.revision
        self.steps, self.paid = 0, False

    def play(self, episode: Episode, longest: int) -> Iterator[Transition]:
        """An episode is left when its round ends, since new rules could not know its hidden attributes."""
        if self._round_is_over() or self._learner.revision != self._revision:
            self._rounds = [end for end in self._rounds if end > self.steps]
            self._player = Player(self._learner.model(), None, MAX_STATES // 10, EXPLORING)
            self._revision = self._learner.revision
            self._learner.patient |= self._player.model.stochastic and len(self._rounds) < len(_ROUNDS)
        player, random, epsilon, idle = self._player, self._random, next(self._epsilons), 0
        player.begin(episode.state)
        for left in range(longest, 0, -1):
            offered = episode.actions()
            action = random.action(offered, _IDLE_EPSILON if idle > _IDLE_STEPS else epsilon)
            seen = episode.step(action or player.action(offered, left) or random.begin(offered))
            player.follow(seen)
            random.see(seen)
            idle = 0 if seen.reward else idle + 1
            yield seen
            if episode.over or self._round_is_over():
                return

    def _round_is_over(self) -> bool:
        return bool(self._rounds) and self.steps >= self._rounds[0]
