"""The facts as they were if every action is STRIPS: the effects that contradict the fewest records, replayed.

An effect settles a fact until the next one. Before the first, the records vote, and preconditions outweigh a
narrow vote.
"""

from collections import Counter
from collections.abc import Iterable
from math import comb, log
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.budget import Budget
from rulekit.learners.mdl.traces.records.tracks import Array, Lifted, Tracks

_SWEEPS = 4
_FALLIBLE = 0.1
"""An action may fail if this share of its steps, and three at least, change no fact although they should."""
_DEAREST_RECORD = 5.0
"""In nats. Once some records are known to be wrong, one more is no great surprise."""
_REMOVED = 3.0
"""In nats: what an action removes, it mostly requires."""


class _Effect(NamedTuple):
    atom: Lifted
    holds: bool


def free_length(rows: int, misses: int, removed: bool) -> float:
    """The code length of saying that an atom is no precondition, and in which rows it is missing."""
    return 1 + log(rows + 1) + log(comb(rows, misses)) + _REMOVED * removed


class Replay:
    """Finds the effects and the failed steps by local search. Facts are given as `Tracks.seen` has them."""

    def __init__(self, tracks: Tracks, budget: Budget) -> None:
        self._tracks, self._budget = tracks, budget
        self._cells = {atom: np.array(cells).T for atom, cells in tracks.cells.items()}
        self._worked = np.zeros((len(tracks.kind), len(tracks.runs)), dtype=bool)
        """For each moment and run, whether the action had its effects. At first: whether any fact changed."""
        time, column = np.nonzero((tracks.seen[1:] != tracks.seen[:-1]) & tracks.live[1:])
        self._worked[time, tracks.run[column]] = True
        effects = (_Effect(atom, holds) for atom in self._cells for holds in (False, True))
        self._candidates = [effect for effect in effects if self._shares(effect)[0]]
        self._chosen = {e for e in self._candidates if (shares := self._shares(e))[0] > 1 / 3 and shares[1] > 2 / 3}
        self._unsure = self._fallible_steps()
        self._worked |= ~self._unsure
        for _ in range(_SWEEPS):
            if not self._revise_failures() | self._revise_effects():
                break

    def facts(self) -> Array:
        return self._replay(self._chosen, np.arange(len(self._tracks.facts)))[0]

    def facts_with_preconditions(self) -> Array:
        """The facts, with those made true that an action needs and few records deny."""
        seen = self._tracks.seen
        truth, early, votes = self._replay(self._chosen, np.arange(seen.shape[1]))
        record = min(_DEAREST_RECORD, log((truth.sum() + 2) / ((truth & ~seen).sum() + 1)))
        needed = np.zeros(len(votes), dtype=bool)
        for atom in self._cells:
            time, column = self._taken(atom)
            missed = ~truth[time, column]
            free = free_length(len(time), int(missed.sum()), _Effect(atom, False) in self._chosen)
            if early[time, column][missed].all() and record * -votes[np.unique(column[missed])].sum() < free:
                needed[column[missed]] = True
        return np.asarray(truth | early & needed)

    def _revise_effects(self) -> bool:
        """Take or drop each effect if that pays, the most rewarding first. Tells whether any did."""
        gains = {effect: self._gain(effect) for effect in self._candidates}
        before = self._chosen
        for effect in sorted(gains, key=lambda effect: -gains[effect]):
            if gains[effect] > 0 and self._gain(effect) > 0:
                self._chosen = self._chosen ^ {effect}
        return self._chosen != before

    def _revise_failures(self) -> bool:
        """Count each unsure step as failed or not, whichever contradicts fewer records. Tells whether any changed."""
        run, columns = self._tracks.run, self._columns(effect.atom for effect in self._chosen)

        def wrong_by_run() -> Array:
            return np.bincount(run[columns], self._wrong(self._chosen, columns), len(self._tracks.runs))

        before = self._worked.copy()
        for time in np.flatnonzero(self._unsure.any(axis=1)):
            wrong = wrong_by_run()
            self._worked[time] ^= self._unsure[time]
            self._worked[time] ^= self._unsure[time] & (wrong_by_run() >= wrong)
        return bool((self._worked != before).any())

    def _taken(self, atom: Lifted) -> tuple[Array, Array]:
        """The moments and columns of an atom where its action worked."""
        time, column = self._cells[atom]
        worked = self._worked[time, self._tracks.run[column]]
        return time[worked], column[worked]

    def _columns(self, atoms: Iterable[Lifted]) -> Array:
        return np.unique(np.concatenate([np.zeros(0, dtype=np.intp), *(self._cells[atom][1] for atom in atoms)]))

    def _shares(self, effect: _Effect) -> tuple[float, float]:
        """In what share of its steps the records show an effect's change, and in what share its result."""
        time, column = self._taken(effect.atom)
        before, after = (self._tracks.seen[time + step, column] == effect.holds for step in (0, 1))
        return (after & ~before).sum() / max(1, len(time)), after.sum() / max(1, len(time))

    def _fallible_steps(self) -> Array:
        tracks = self._tracks
        undone = np.zeros_like(self._worked)
        for atom, holds in self._chosen:
            time, column = self._cells[atom]
            undone[time, tracks.run[column]] |= tracks.seen[time + 1, column] != holds
        actions = {(time, n): step.action.name for n, run in enumerate(tracks.runs) for time, step in enumerate(run)}
        failed = Counter(name for place, name in actions.items() if undone[place] and not self._worked[place])
        steps = Counter(actions.values())
        unsure = np.zeros_like(self._worked)
        for place, name in actions.items():
            unsure[place] = failed[name] >= max(3, _FALLIBLE * steps[name])
        return unsure

    def _gain(self, effect: _Effect) -> float:
        """The records that taking or dropping an effect puts right, less its price.

        Two records are no reason for an effect, and a wrong one at the start of a run looks just like one.
        """
        time, columns = self._taken(effect.atom)[0], self._columns([effect.atom])
        price = min(len(time) / 2, 2.5 + np.sum(time == 0) / 8)
        rivals = {other for other in self._chosen if other.atom.relation == effect.atom.relation}
        gain = self._wrong(rivals, columns).sum() - self._wrong(rivals ^ {effect}, columns).sum()
        return float(gain + price if effect in rivals else gain - price)

    def _wrong(self, effects: set[_Effect], columns: Array) -> Array:
        """How many records of each column the effects contradict."""
        return np.asarray((self._replay(effects, columns)[0] != self._tracks.seen[:, columns]).sum(axis=0))

    def _replay(self, effects: set[_Effect], columns: Array) -> tuple[Array, Array, Array]:
        """For some columns: the facts, the moments before any effect, and the margin of the vote on those."""
        self._budget.check_time()
        seen, live = self._tracks.seen[:, columns], self._tracks.live[:, columns]
        written = np.zeros(self._tracks.seen.shape, dtype=np.int8)
        for atom, holds in sorted(effects, key=lambda effect: effect.holds):
            time, column = self._taken(atom)
            written[time + 1, column] = 1 if holds else -1
        marks = written[:, columns]
        latest = np.maximum.accumulate(np.arange(len(marks))[:, None] * (marks != 0))
        early = (latest == 0) & live
        votes = (np.where(seen, 1, -1) * early).sum(axis=0)
        truth = np.where(early, 2 * votes + seen[0] > 0, np.take_along_axis(marks, latest, axis=0) > 0)
        return truth & live, early, votes
