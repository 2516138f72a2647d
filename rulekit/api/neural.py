"""Show a Neural NID network."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rulekit.analysis.plots import draw_network, picture_format
from rulekit.analysis.rollouts import Episode, episodes
from rulekit.formats.files import PathLike
from rulekit.runtime.transition import Transition

if TYPE_CHECKING:
    from rulekit.learners.neural_nid import NeuralNid

_ROLLOUT_STEPS = 8


def plot_network(learner: NeuralNid, path: PathLike, truth: Iterable[Transition] | None = None) -> None:
    """Draw the embeddings, the learning curve and a rollout, as a .png, .pdf or .svg file.

    The rollout follows the busiest episode of `truth`, which is by default what the learner observed.
    """
    picture_format(path)
    recorded = episodes(learner.transitions if truth is None else truth, _ROLLOUT_STEPS)
    draw_network(learner.fit(), max(recorded, key=_moves, default=None), path)


def _moves(episode: Episode) -> int:
    return sum(1 for transition in episode for _ in transition.changed_objects())
