"""Show a Neural NID network, and train the networks that its paper compares it with."""

from collections.abc import Iterable
from itertools import islice

from rulekit.analysis.plots import draw_network, picture_format
from rulekit.analysis.rollouts import Episode, Predictor, episodes
from rulekit.api.sources import SourceLike, open_source
from rulekit.formats.files import PathLike
from rulekit.learners.neural_nid.learner import NeuralNid, require_torch
from rulekit.runtime.transition import Transition

_ROLLOUT_STEPS = 8


def plot_network(learner: NeuralNid, path: PathLike, truth: Iterable[Transition] | None = None) -> None:
    """Draw the embeddings, the learning curve and a rollout, as a .png, .pdf or .svg file.

    The rollout follows the busiest episode of `truth`, which is by default what the learner observed.
    """
    picture_format(path)
    recorded = episodes(learner.transitions if truth is None else truth, _ROLLOUT_STEPS)
    draw_network(learner.fit(), max(recorded, key=_moves, default=None), path)


def train_baseline(name: str, source: SourceLike, *, seed: int = 0) -> Predictor:
    """Train `mlp`, `cnn-1` or `cnn-3` on a world, on recordings or on transitions. It predicts, but has no rules."""
    require_torch()
    from rulekit.learners.neural_nid.baselines import train_baselines

    opened = open_source(source, seed=seed)
    most = (opened.world.batch_size or NeuralNid.batch_size) if opened.world else None
    return train_baselines(name, list(islice(opened.transitions, most)), seed=seed)[0]


def _moves(episode: Episode) -> int:
    return sum(1 for transition in episode for _ in transition.changed_objects())
