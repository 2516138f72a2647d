"""Gives each family of effects its guards, and keeps as laws those that pay for themselves."""

from collections.abc import Hashable, Iterator, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.coding import CONCENTRATION, counts_length
from rulekit.learners.mdl.conditions.guards import Guard, find_guard, judged
from rulekit.learners.mdl.conditions.library import Library, readable
from rulekit.learners.mdl.effects.cases import Case, Ledger, as_settings, families, list_cases
from rulekit.learners.mdl.language import NEVER, Condition, Many, Test, flattened
from rulekit.learners.mdl.laws.sharing import (
    Group,
    Guarded,
    Memo,
    Memos,
    plausible,
    remembered,
    searched,
    total_length,
)
from rulekit.learners.mdl.observations.data import Data, Mask
from rulekit.learners.mdl.observations.trials import Trials
from rulekit.learners.mdl.observations.vocabulary import Vocabulary
from rulekit.learners.mdl.reasoning import simplified


class Law(NamedTuple):
    """An effect of an action can happen only where all these conditions hold."""

    case: Case
    conditions: tuple[Condition, ...]
    fires: Mask


class Findings(NamedTuple):
    laws: list[Law]
    ledgers: list[Ledger]
    ending: Guard | None
    noise: float
    """The share of the transitions that look like stray records, if they are more than a few."""


class Lawgiver:
    """One pass over the data. A guard in `memos` is searched for again only if new data goes against it."""

    def __init__(self, data: Data, vocabulary: Vocabulary, memos: Memos) -> None:
        self._data, self._vocabulary, self._memos = data, vocabulary, memos
        self._library = Library()
        self._doubted = np.zeros(data.size, np.bool_)
        """The transitions that look like stray records."""

    def findings(self) -> Findings:
        ledgers, cases = list_cases(self._data, self._vocabulary)
        found = []
        for family in families(cases):
            for group, guard in self._guards(family) if self._promising(family) else ():
                found.append((group, guard, [*self._enact(group, guard)]))
            for case in family:
                case.ledger.claims -= case.happened
                unexplained = case.happened & case.ledger.strays & (case.ledger.claims == 0)
                self._doubted[case.transitions(unexplained)] = True
            if self._noise and not self._data.noise:  # The guards so far may have been fitted to stray records.
                self._data.noise = self._noise
                self._memos.clear()
                return Lawgiver(self._data, self._vocabulary, self._memos).findings()
        laws = []
        for group, guard, enacted in found:  # The first were judged before it was known how common strays are.
            paying = self._paying(group, guard)
            laws += [law for law in enacted if law.case.key in paying]
        for ledger in ledgers:
            ledger.explained = ~ledger.changed
        for law in laws:
            law.case.ledger.explained |= law.fires & law.case.verdict.right
        return Findings(laws, ledgers, self._ending(), self._noise)

    @property
    def _noise(self) -> float:
        doubted, size = int(self._doubted.sum()), self._data.size
        return doubted / size if doubted > max(3, size / 250) else 0.0

    @property
    def _strays(self) -> float:
        return max(int(self._doubted.sum()), self._data.noise * self._data.size)

    @property
    def _noisy(self) -> bool:
        return self._strays > 10 or self._data.noise > 0

    @property
    def _stray_length(self) -> float:
        """What one more stray record costs: the more there are, the less."""
        return log(self._data.size / (self._strays + CONCENTRATION)) + 2

    def _promising(self, family: Sequence[Case]) -> bool:
        """Whether a guard could pay. Changes that come only in doubted records are not worth a search."""
        times = np.concatenate([case.transitions(case.happened & case.ledger.strays) for case in family])
        if not self._noisy:
            return len(times) > 0
        return bool(np.count_nonzero(~self._doubted[times]) > len(times) / 4 and len(times) * self._stray_length > 14)

    def _guards(self, family: Sequence[Case]) -> Guarded:
        """What toggles may be simpler said as two laws: one that switches it on, and one that switches it off."""
        settings = as_settings(family)
        kept = [remembered(setting, self._library, self._memos) for setting in settings]
        if kept and all(kept):
            return [pair for guarded in kept for pair in guarded or ()]
        if old := remembered(family, self._library, self._memos):
            return old
        best = searched(family, self._library, self._memos, self._noisy)
        if settings and any(guard.own_length > 8 or (guard.errors and not self._noisy) for _, guard in best):
            library, two = self._library.copy(), []
            for setting in settings:
                for group, guard in searched(setting, library, self._memos, self._noisy):
                    library.add(group.cases[0].ledger.examples.cls, guard.formula, group.actions)
                    two.append((group, guard))
            best, worse = sorted((best, two), key=total_length)
            for case in (case for group, _ in worse for case in group.cases):
                del self._memos[case.key]
        return best

    def _paying(self, group: Group, guard: Guard) -> set[Hashable]:
        """The cases that are shorter to state as laws than as stray records."""
        gains = {
            case.key: hits * self._stray_length - counts_length((hits, fires - hits))
            for case, (hits, fires, _, _) in zip(group.cases, group.shares(guard))
            if plausible(hits, fires)
        }
        effect = min(case.length for case in group.cases) if self._strays > 3 else 0
        worthwhile = sum(gain for gain in gains.values() if gain > 0) > guard.own_length + effect
        return {key for key, gain in gains.items() if gain > 0 and worthwhile}

    def _enact(self, group: Group, guard: Guard) -> Iterator[Law]:
        paying = self._paying(group, guard)
        for case, directions in zip(group.cases, group.directions):
            ledger = case.ledger
            ledger.limited |= guard.limited
            if case.key in paying:
                fires = ledger.examples.towards(*directions).holds(guard.formula) & case.verdict.applies
                ledger.explained |= fires & case.verdict.right
                self._library.add(ledger.examples.cls, guard.formula, [ledger.examples.action])
                if 12 * guard.failures < guard.hits:
                    self._doubted[case.transitions(fires & ~case.verdict.right)] = True
                conditions = [Condition(simplified(flattened(guard.formula)), *directions)]
                if case.verdict.ambiguous:
                    conditions.append(Condition(Test((*case.effect.referent, Many(2)), False), case.step))
                yield Law(case, tuple(conditions), fires)

    def _ending(self) -> Guard | None:
        if not (terminal := self._data.terminal).any():
            return None
        trials = Trials(self._data, self._vocabulary, 2 * np.arange(self._data.size) + 1)
        memo = self._memos.get("ending")
        memo = memo if memo and readable(memo.formula, trials) else Memo(NEVER)
        guard = judged(memo.formula, trials, terminal, {})
        if guard.misses > memo.misses or guard.failures > memo.failures:
            guard = find_guard(trials, terminal, {}, [memo.formula])
            self._memos["ending"] = Memo.of(guard, guard.misses, guard.failures, memo)
        return guard if guard.hits > guard.failures else judged(NEVER, trials, terminal, {})
