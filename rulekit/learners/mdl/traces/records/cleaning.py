"""Wrongly recorded facts. Corrections are taken only if they make the data shorter, so clean data stays as it is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.budget import Budget, OutOfTime
from rulekit.learners.mdl.traces.records.replay import Replay
from rulekit.learners.mdl.traces.records.smoothing import smoothed
from rulekit.learners.mdl.traces.records.tracks import Array, Tracks, runs_of
from rulekit.learners.mdl.traces.steps import Steps, batches, by_action
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_PROBE = 300
"""If so many transitions are neither STRIPS nor wrongly recorded, the others are believed too."""
_SUSPECT = 16.0
"""In nats: believing a record that alone keeps an atom from being a precondition."""
_MOST_SUSPECTS, _RARE = 2, 0.05
"""Such records are suspect only if an atom has so few, in number and as a share of its steps."""
_UNSURE = 0.03
"""A fact is unsure if it is wrong with this probability even after correction."""
_PLAIN = 6.0
"""In nats: how much likelier STRIPS with wrong records is, beforehand, than rules with exceptions."""
_SAVING = 1.0
"""In nats: what smoothing must save for each correction. It saves a little on any chance that has a memory."""
_FEW = 5
"""So few wrong records may fall anywhere."""
_MOST_WRONG = 0.25
"""As a share of the true facts, and of the records that follow a wrong one."""
_SHORTEST = 3
"""The mean steps of a run, below which smoothing cannot tell a wrong record from a change."""


class Misrecording(NamedTuple):
    steps: list[Transition]
    """The transitions as they should have been recorded, where that is clear."""
    corrected: int
    """The number of wrong records."""
    dropped: float
    """The share of true facts that are missing."""
    approximate: bool
    """Whether wrong records are likely to be left. A replay leaves none that matter."""


def misrecording(vocabulary: Model, transitions: Sequence[Transition], budget: Budget) -> Misrecording | None:
    """The shortest account of the records, if some are wrong by it."""
    probe = transitions[:_PROBE]
    irregular = len(probe) < len(transitions) and _suspicion(vocabulary, probe, budget) is None
    if irregular and not _shortest(vocabulary, probe, 0, budget):
        return None
    suspicion = _suspicion(vocabulary, transitions, budget)
    return None if suspicion == 0 else _shortest(vocabulary, transitions, suspicion or 0, budget)


def _suspicion(vocabulary: Model, transitions: Sequence[Transition], budget: Budget) -> float | None:
    """What it costs to believe records that STRIPS explains; None if it does not.

    Where a run opens with a wrong record and an effect hides it, no other state can contradict it.
    """
    opening, suspects = {id(run[0]) for run in runs_of(transitions)}, 0
    for name, own in by_action(transitions).items():
        for batch in (batch for batch in batches(own) if not budget.spent):
            steps = Steps(vocabulary, vocabulary.schema.action_named[name], batch)
            if (effects := steps.effects()) is None:
                return None
            later = np.array([id(step) not in opening for step in batch])
            misses = [~steps.atoms[atom] for atom in effects if atom in steps.atoms]
            counts = (int(missed.sum()) for missed in misses if not missed[later].any())
            suspects += sum(count for count in counts if count <= min(_MOST_SUSPECTS, len(batch) * _RARE))
    return _SUSPECT * suspects


def _shortest(
    vocabulary: Model, transitions: Sequence[Transition], suspicion: float, budget: Budget
) -> Misrecording | None:
    try:
        tracks = Tracks(runs_of(transitions), [*vocabulary.schema.object_named], budget)
        if not tracks.facts:
            return None
        replay = Replay(tracks, budget)
        believed, replayed = tracks.length(tracks.seen) + suspicion, tracks.length(facts := replay.facts())
        replayed -= _PLAIN if (facts != tracks.seen).any() else 0
        replayed = replayed if _is_accidental(tracks, facts, spares_static=True) else believed
        if len(transitions) >= _SHORTEST * len(tracks.runs):
            truth = (beliefs := smoothed(tracks, budget)) > 0.5
            margin = _PLAIN + _SAVING * (truth != tracks.seen).sum()
            # A fact that is true for one state may be an event. Smoothing needs a true fact that was left out too.
            plausible = (truth & ~tracks.seen).any() and _is_accidental(tracks, truth)
            if plausible and tracks.length(truth) < min(believed - margin, replayed):
                return _account(tracks, beliefs, approximate=True)
        return _account(tracks, replay.facts_with_preconditions(), approximate=False) if replayed < believed else None
    except OutOfTime:
        return None


def _is_accidental(tracks: Tracks, truth: Array, spares_static: bool = False) -> bool:
    """Whether the wrong records are few, do not last, and strike all relations. Events of the world differ in that."""

    def by_relation(cells: Array) -> Array:
        return np.bincount(tracks.relation, cells.sum(axis=0))

    cells = truth != tracks.seen
    wrong, true, dropped = map(by_relation, (cells, truth, cells & truth))
    frequent = wrong.sum() > _MOST_WRONG * true.sum() + _FEW or (dropped > _MOST_WRONG * true + _FEW).any()
    lasting = (cells[1:] & cells[:-1]).sum() > _MOST_WRONG * wrong.sum() + 1
    confined = np.count_nonzero(wrong) == 1 and wrong.sum() > _FEW
    if spares_static:
        true *= by_relation((tracks.seen[1:] != tracks.seen[:-1]) & tracks.live[1:]) > 0
    sparing = wrong.sum() * true[wrong == 0].sum() > 2 * _FEW * true.sum()
    return not (frequent or lasting or confined or sparing)


def _account(tracks: Tracks, beliefs: Array, approximate: bool) -> Misrecording | None:
    truth = beliefs > 0.5
    wrong = truth != tracks.seen
    count, dropped = int(wrong.sum()), (int((wrong & truth).sum()) + 1) / (int(truth.sum()) + 2)
    steps = _surest(tracks.corrected(truth), tracks.count_by_step((beliefs > _UNSURE) & (beliefs < 1 - _UNSURE)))
    return Misrecording(steps, count, dropped, approximate) if count else None


def _surest(steps: list[Transition], unsure: list[int]) -> list[Transition]:
    """The steps with no unsure fact, or with so few that a third of each action's steps remain."""
    counts = defaultdict(list)
    for step, count in zip(steps, unsure):
        counts[step.action.name].append(count)
    most = {action: sorted(found)[len(found) // 3] for action, found in counts.items()}
    return [step for step, count in zip(steps, unsure) if count <= most[step.action.name]]
