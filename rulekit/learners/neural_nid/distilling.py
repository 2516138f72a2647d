"""From a network to rules: it labels random levels, and a search in its own vocabulary describes the labels.

The recording supplies levels to ask about, and the evidence in comments. Its outcomes decide no rule.
"""

from dataclasses import dataclass
from fractions import Fraction
from itertools import compress
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from rulekit.learners.neural_nid.covering import Box, Search, inside, without_repeats
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.phrasing import Draft, Odds, phrase
from rulekit.learners.neural_nid.situations import Examples, Sample, Situations
from rulekit.learners.neural_nid.vocabulary import ACTION, Vocabulary
from rulekit.logic.schema import Schema
from rulekit.runtime.model import Model

RANDOM_LEVELS = 3000
FRESH_LEVELS = 1000
_ALIKE = 0.12
"""Distributions that differ by less than this in every chance share a rule."""
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Distilled:
    """The rules, and counts of the levels in which every object's likeliest step is the same."""

    model: Model
    faithful: int
    """Of `FRESH_LEVELS` random ones: by the rules and by the network."""
    network_right: int
    """Of the recorded ones: by the network and in the recording."""
    rules_right: int


def distil(network: Network, examples: Examples, schema: Schema, seed: int) -> Distilled:
    layout, vocabulary, rng = network.layout, Vocabulary(network), Random(seed)
    probes = examples.scrambled(layout, RANDOM_LEVELS, rng)
    asked = Situations(*map(torch.cat, zip(examples.situations, probes.situations)))
    table, chances = vocabulary.table(asked), network.chances(asked)[0].numpy()
    classes = _classes(vocabulary, asked)
    counts = examples.counts().numpy()
    odds, labels = _labels(chances, counts.sum(axis=1), examples.random)

    drafts = []
    for cls in layout.traits:
        # Each distinct row once. Recorded situations come first, so they are the ones kept.
        own = np.flatnonzero(classes == cls)
        rows = own[np.unique(table[own], axis=0, return_index=True)[1]]
        search = Search(table[rows], vocabulary.tests(cls), firm=rows < len(examples))
        ever_near = asked.nearby[own].sum(dim=(0, 1)).tolist()
        company = frozenset(kind.cls for kind in compress(layout.kinds, ever_near))
        for box, outcomes in _describe(search, labels[rows], odds, vocabulary):
            seen = counts[(inside(table, box) & (classes == cls))[: len(examples)]].sum(axis=0)
            drafts.append(Draft(cls, box, outcomes, int(seen.sum()), int(seen[[*outcomes]].sum()), company))

    def by_network(sample: Sample) -> torch.Tensor:
        return network.chances(sample.situations)[0].argmax(dim=1)[sample.members]

    def by_rules(sample: Sample) -> torch.Tensor:
        return _likeliest_steps(drafts, vocabulary, sample.situations)[sample.members]

    fresh = examples.scrambled(layout, FRESH_LEVELS, rng)
    return Distilled(
        phrase(drafts, vocabulary, schema),
        faithful=fresh.levels_right(by_rules(fresh) == by_network(fresh)),
        network_right=examples.levels_right(by_network(examples) == examples.steps),
        rules_right=examples.levels_right(by_rules(examples) == examples.steps),
    )


def _describe(
    search: Search, labels: NDArray[np.int64], odds: list[Odds], vocabulary: Vocabulary
) -> list[tuple[Box, Odds]]:
    """Boxes for each label that moves an object. Two overlap only if both take one step for certain."""
    layout = vocabulary.layout
    found: list[tuple[Box, Odds]] = []
    for label, outcomes in enumerate(odds):
        steps = [layout.offsets[offset] for offset in outcomes]
        if any(map(any, steps)):
            avoid = [box for box, _ in found]
            boxes = search.cover(labels == label, vocabulary.room_for(steps), avoid, apart=len(steps) > 1)
            found += [(box, outcomes) for box in without_repeats(boxes, ACTION, range(len(layout.actions)))]
    return found


def _classes(vocabulary: Vocabulary, situations: Situations) -> NDArray[np.str_]:
    return np.array([vocabulary.layout.kinds[kind].cls for kind in situations.kind.tolist()])


def _labels(
    chances: NDArray[np.float32], recorded: NDArray[np.float32], random: bool
) -> tuple[list[Odds], NDArray[np.int64]]:
    """The few distributions that the network predicts, and which of them it predicts for each situation.

    `recorded` tells how often each of the first situations came up.
    """
    if not random:
        return [{offset: Fraction(1)} for offset in range(chances.shape[1])], chances.argmax(axis=1)
    known, centres = chances[: len(recorded)], []
    waiting = recorded.copy()
    while waiting.any():
        centre = known[waiting.argmax()]
        for _ in range(2):  # The first mean moves the centre into the thick of its neighbours.
            near = (abs(known - centre).max(axis=1) < _ALIKE) & (waiting > 0)
            centre = np.average(known[near], axis=0, weights=waiting[near]) if near.any() else centre
        centres.append(centre)
        waiting[waiting.argmax()] = 0
        waiting[near] = 0
    distances = np.array([abs(chances - centre).sum(axis=1) for centre in centres])
    return [_rounded(centre) for centre in centres], distances.argmin(axis=0)


def _rounded(chances: NDArray[np.float32]) -> Odds:
    """In hundredths that sum to 1, the likeliest first."""
    kept = [int(offset) for offset in np.argsort(-chances, kind="stable") if chances[offset] >= _NEGLIGIBLE]
    rest = {offset: Fraction(round(100 * chances[offset] / chances[kept].sum()), 100) for offset in kept[1:]}
    return {int(chances.argmax()): 1 - sum(rest.values(), Fraction()), **rest}


def _likeliest_steps(drafts: list[Draft], vocabulary: Vocabulary, situations: Situations) -> torch.Tensor:
    table, classes = vocabulary.table(situations), _classes(vocabulary, situations)
    steps = np.full(len(table), vocabulary.layout.here)
    for draft in drafts:
        steps[inside(table, draft.box) & (classes == draft.cls)] = next(iter(draft.odds))
    return torch.from_numpy(steps)
