"""The encoder's output for every kind of object in every cell, and how well its groups are separated."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from rulekit.learners.neural_nid.layout import Cell, Kind
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.situations import Level, Sample
from rulekit.learners.neural_nid.training import one_thread

_MOST_POINTS = 2000


@dataclass(frozen=True)
class Embeddings:
    kinds: list[Kind]
    cells: list[Cell]
    points: NDArray[np.float32]
    behaviours: list[tuple[Cell, ...]]
    """For each action, the step that the object would take if nothing were in its way."""


@torch.no_grad()
@one_thread()
def embed(encoder: Network, selector: Network) -> Embeddings:
    """The points by the untied network, and the behaviours by its tied form."""
    layout, actions = encoder.layout, range(len(encoder.layout.actions))
    rng = Random(0)
    ranges = [range(len(layout.kinds)), *(range(axis.low, axis.high + 1) for axis in layout.axes)]
    many = len(layout.kinds) * encoder.cells > _MOST_POINTS
    drawn = ([*map(rng.choice, ranges)] for _ in range(_MOST_POINTS)) if many else product(*ranges)
    objects = [(kind, tuple(cell)) for kind, *cell in drawn]
    sample = Sample.of(layout, (Level(action, [alone]) for alone in objects for action in actions))
    alone = sample.situations.at(sample.members[:, 0])
    unhindered = alone._replace(allowed=torch.ones_like(alone.allowed))
    steps = selector.chances(unhindered)[0].argmax(dim=1).view(len(objects), -1)
    return Embeddings(
        [layout.kinds[kind] for kind, _ in objects],
        [cell for _, cell in objects],
        encoder.encode(alone.kind[None], alone.cell[None])[0, :: len(actions)].numpy(),
        [tuple(layout.offsets[step] for step in row) for row in steps.tolist()],
    )


def silhouette(points: NDArray[np.float32], labels: Sequence[Hashable]) -> float | None:
    """Rousseeuw's mean silhouette: 1 for tight groups far apart, 0 for mixed ones. None for one group."""
    number = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    if len(number) < 2:
        return None
    member = np.eye(len(number), dtype=bool)[[number[label] for label in labels]]
    exact = torch.tensor(points, dtype=torch.float64)
    sums = torch.cdist(exact, exact, compute_mode="donot_use_mm_for_euclid_dist").numpy() @ member
    sizes = member.sum(axis=0)
    peers = member @ sizes - 1
    own = sums[member] / peers.clip(min=1)
    other = np.where(member, np.inf, sums / sizes).min(axis=1)
    scores = (other - own) / np.maximum(own, other).clip(min=1e-30)
    return float((scores * (peers > 0)).mean())
