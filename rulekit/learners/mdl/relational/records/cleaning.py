"""Wrongly recorded facts. Corrections are taken only if they make the data shorter, so clean data stays as it is."""

from collections import defaultdict
from typing import NamedTuple

from rulekit.learners.mdl.relational.records.replay import Replay
from rulekit.learners.mdl.relational.records.smoothing import smoothed
from rulekit.learners.mdl.relational.records.tracks import Array, Tracks
from rulekit.runtime.transition import Transition

_MISSED = 0.015
"""The share of wrong records that smoothing leaves or makes."""
_UNSURE = 0.03
"""A fact is unsure if it is wrong with this probability even after correction."""
_PLAIN = 6.0
"""In nats: how much likelier STRIPS with wrong records is, beforehand, than rules with exceptions."""
_SHORTEST = 3
"""The mean steps of a run, below which smoothing cannot tell a wrong record from a change."""


class Misrecording(NamedTuple):
    steps: list[Transition]
    """The transitions as they should have been recorded, where that is clear."""
    corrected: int
    """The number of wrong records."""
    dropped: float
    """The share of true facts that are missing."""
    slips: float
    """The wrong records that are likely to be left, for each transition. A replay leaves none that matter."""


def misrecording(tracks: Tracks, suspicion: float) -> Misrecording | None:
    """The shortest account of the records, if some are wrong by it. Believing them all costs `suspicion` more."""
    if not tracks.facts:
        return None
    replay, steps = Replay(tracks), sum(map(len, tracks.runs))
    believed, replayed = tracks.length(tracks.seen) + suspicion, tracks.length(facts := replay.facts())
    replayed -= _PLAIN if (facts != tracks.seen).any() else 0
    if steps >= _SHORTEST * len(tracks.runs):
        beliefs = smoothed(tracks)
        if tracks.length(beliefs > 0.5) < min(believed, replayed):
            return _account(tracks, beliefs, _MISSED / steps)
    return _account(tracks, replay.facts_with_preconditions(), 0) if replayed < believed else None


def _account(tracks: Tracks, beliefs: Array, missed: float) -> Misrecording | None:
    truth = beliefs > 0.5
    wrong = truth != tracks.seen
    count, dropped = int(wrong.sum()), (int((wrong & truth).sum()) + 1) / (int(truth.sum()) + 2)
    steps = _surest(tracks.corrected(truth), tracks.count_by_step((beliefs > _UNSURE) & (beliefs < 1 - _UNSURE)))
    return Misrecording(steps, count, dropped, missed * count) if count else None


def _surest(steps: list[Transition], unsure: list[int]) -> list[Transition]:
    """The steps with no unsure fact, or with so few that a third of each action's steps remain."""
    counts = defaultdict(list)
    for step, count in zip(steps, unsure):
        counts[step.action.name].append(count)
    most = {action: sorted(found)[len(found) // 3] for action, found in counts.items()}
    return [step for step, count in zip(steps, unsure) if count <= most[step.action.name]]
