"""Acting in a world, episode after episode: for a goal, or else for return."""

from collections.abc import Iterator
from dataclasses import replace

from rulekit.agents.goal_episodes import GoalEpisode
from rulekit.agents.model_source import ModelSource
from rulekit.agents.return_episodes import ReturnEpisodes
from rulekit.agents.runs import Attempt
from rulekit.errors import RulekitError
from rulekit.planning.options import Options
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition
from rulekit.worlds.base import World

_LEARNING_STATES = 10_000
"""The most states of one search while learning, since half-learned rules often open an endless space."""


def attempts(
    world: World, source: ModelSource, goal: str | None, episodes: int, max_steps: int, options: Options
) -> Iterator[tuple[Attempt, State, list[Transition]]]:
    """Play the levels of consecutive seeds. The world judges its own goal, and its true state any other.

    With no goal, or with a discount, they are played for return.
    """
    if goal is not None and options.discount:
        raise RulekitError("--discount plays for return, and --goal for a goal; give only one of them")
    if source.learning:
        options = replace(options, max_states=min(options.max_states, _LEARNING_STATES))
    max_steps = min(max_steps, world.step_limit or max_steps)
    for_return = ReturnEpisodes(world, source, max_steps, options)
    for seed in range(options.seed, options.seed + episodes):
        episode = world.start(seed)
        start, text = episode.state, episode.goal() if goal is None else goal
        if text is None or options.discount:
            attempt, steps = for_return.play(episode, seed)
        else:
            play = GoalEpisode(world, episode, source, text, goal is None, max_steps, replace(options, seed=seed))
            attempt, steps = play.attempt()
        yield attempt, start, steps
