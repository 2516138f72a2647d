"""Gives each family of effects a guard, and keeps as laws those that pay for themselves."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.cases import Case, Ledger, families, list_cases
from rulekit.learners.mdl.coding import CONCENTRATION, counts_length
from rulekit.learners.mdl.guards import Guard, Library, find_guard, judged, tests_in
from rulekit.learners.mdl.language import (
    HEADING,
    NEVER,
    STEP,
    SUBJECT,
    Condition,
    Formula,
    Gate,
    Numbers,
    Query,
    Role,
    Test,
    flattened,
    gate,
    queries,
    refs,
    renamed,
)
from rulekit.learners.mdl.search import REUSE, data_length
from rulekit.learners.mdl.store import Data, Mask
from rulekit.learners.mdl.trials import Trials
from rulekit.learners.mdl.vocabulary import Vocabulary

RARE = 0.02
"""An effect that follows its guard less often than this is taken for noise."""


class Law(NamedTuple):
    """An effect of an action can happen only where all these conditions hold."""

    case: Case
    conditions: tuple[Condition, ...]
    fires: Mask


class Findings(NamedTuple):
    laws: list[Law]
    ledgers: list[Ledger]
    ending: Guard | None


class Memo(NamedTuple):
    """The guard that a search gave a case, and how many errors may go by before the next search."""

    formula: Formula
    misses: float
    failures: float
    limited: bool


Memos = dict[Hashable, Memo]


@dataclass(frozen=True)
class _Group:
    """Cases that are to share a guard, with all their telling trials."""

    cases: Sequence[Case]
    trials: Trials
    positive: Mask
    directions: Sequence[tuple[Numbers, Numbers]]
    bounds: Sequence[int]

    def shares(self, guard: Guard) -> list[tuple[int, int, int, int]]:
        """For each case, the arguments of `data_length`."""
        parts = (np.split(mask, self.bounds) for mask in (guard.fires, self.positive))
        count = np.count_nonzero
        return [(int(count(f & p)), int(count(f)), int(count(p)), len(p)) for f, p in zip(*parts)]


def _group(cases: Sequence[Case], family: Sequence[Case]) -> _Group:
    stepping = any(any(case.step) for case in family)
    turning = any(any(case.heading) and case.heading != case.step for case in family)
    directions = [(case.step if stepping else (), case.heading if turning else ()) for case in cases]
    telling = [case.telling for case in cases]
    trials = [case.ledger.examples.towards(*way)[mask] for case, way, mask in zip(cases, directions, telling)]
    positive = np.concatenate([case.happened[mask] for case, mask in zip(cases, telling)])
    return _Group(
        cases, Trials.joined(trials), positive, directions, np.cumsum([*map(len, trials)])[:-1].tolist()
    )


class Lawgiver:
    """One pass over the data. A guard from `memos` is searched for again only if new data goes against it."""

    def __init__(self, data: Data, vocabulary: Vocabulary, memos: Memos) -> None:
        self._data, self._vocabulary, self._memos = data, vocabulary, memos
        self._paid: dict[tuple[str, Formula], None] = {}
        self._doubted = np.zeros(data.size, np.bool_)
        """The transitions that look like stray records."""

    def findings(self) -> Findings:
        ledgers, cases = list_cases(self._data, self._vocabulary)
        found = []
        for family in families(cases):
            for group, guard in self._guards(family) if self._promising(family) else ():
                found.append((group, guard, self._enact(group, guard)))
            for case in family:
                case.ledger.claims -= case.happened
                self._doubted[
                    case.transitions(case.happened & case.ledger.strays & (case.ledger.claims == 0))
                ] = True
        # The early families were judged before it was known how common stray records are.
        laws = [
            law
            for group, guard, enacted in found
            for law in enacted
            if law.case.key in self._paying(group, guard)
        ]
        for ledger in ledgers:
            ledger.explained = ~ledger.changed
        for law in laws:
            law.case.ledger.explained |= law.fires & law.case.verdict.right
        return Findings(laws, ledgers, self._ending())

    @property
    def _stray_length(self) -> float:
        return log(self._data.size / (np.count_nonzero(self._doubted) + CONCENTRATION)) + 2

    def _promising(self, family: Sequence[Case]) -> bool:
        """Whether a guard could pay. Changes that come only in records already in doubt are not worth a search."""
        times = np.concatenate([case.transitions(case.happened & case.ledger.strays) for case in family])
        fresh = np.count_nonzero(~self._doubted[times])
        noisy = np.count_nonzero(self._doubted) > 10
        return bool(
            len(times) and (not noisy or (fresh > len(times) / 4 and len(times) * self._stray_length > 14))
        )

    def _guards(self, family: Sequence[Case]) -> list[tuple[_Group, Guard]]:
        if (kept := self._remembered(family)) is not None:
            return kept
        whole = _group(family, family)
        library = self._library(whole.trials)
        memos = {case.key: self._memos[case.key].formula for case in family if case.key in self._memos}
        memos = {key: formula for key, formula in memos.items() if _readable(formula, whole.trials)}
        earlier = [*dict.fromkeys(memos.values())]
        found = [(whole, shared := self._search(whole, library, earlier[:4]))]
        if len(family) > 1 and self._may_differ(whole, shared):
            apart = []
            for case in family:
                group = _group([case], family)
                guard = self._search(group, library, [shared.formula, memos.get(case.key, NEVER)])
                apart.append((group, guard))
                library = {**library, **_shelved(guard.formula)}
            if sum(guard.length for _, guard in apart) < shared.length:
                found = apart
        for group, guard in found:
            for case, (hits, fires, positives, _) in zip(group.cases, group.shares(guard)):
                self._remember(case.key, guard, positives - hits, fires - hits)
        return found

    def _search(self, group: _Group, library: Library, starts: Sequence[Formula]) -> Guard:
        trials, positive = group.trials, group.positive
        guard = find_guard(trials, positive, library, starts, rounds=1)
        if np.count_nonzero(self._doubted) <= 10 or _plausible(guard.hits, guard.hits + guard.failures):
            guard = find_guard(trials, positive, library, [guard.formula, *starts], first=1)
        if guard.misses >= 10:  # Elsewhere the effect may be possible too, though less likely.
            more = find_guard(trials[~guard.fires], positive[~guard.fires], library, rounds=1)
            if more.hits * self._stray_length > 2 * more.own_length and _plausible(
                more.hits, more.hits + more.failures
            ):
                return judged(gate(False, (guard.formula, more.formula)), trials, positive, library)
        return guard

    def _may_differ(self, whole: _Group, shared: Guard) -> bool:
        """Whether a guard for each case might be shorter: this one is long, or errs seldom or unevenly."""
        if shared.own_length > 16 or not shared.errors:
            return shared.own_length > 16
        uneven = (
            sum(data_length(*share) for share in whole.shares(shared))
            < shared.length - shared.own_length - 10
        )
        return uneven or (shared.errors <= 30 and np.count_nonzero(self._doubted) <= 10)

    def _remembered(self, family: Sequence[Case]) -> list[tuple[_Group, Guard]] | None:
        """The guards that the cases had, if they still do as well. A new case tries the first."""
        memos = [self._memos.get(case.key) for case in family]
        if (first := next((memo for memo in memos if memo), None)) is None:
            return None
        sharing: dict[Formula, list[tuple[Case, Memo]]] = {}
        for case, memo in zip(family, memos):
            sharing.setdefault((memo or first).formula, []).append(
                (case, memo or Memo(first.formula, 0, 0, False))
            )
        kept = []
        for formula, members in sharing.items():
            group = _group([case for case, _ in members], family)
            if not _readable(formula, group.trials):
                return None
            guard = judged(formula, group.trials, group.positive, self._library(group.trials))
            if guard.misses > sum(m.misses for _, m in members) or guard.failures > sum(
                m.failures for _, m in members
            ):
                return None
            kept.append((group, guard._replace(limited=any(memo.limited for _, memo in members))))
        return kept

    def _remember(self, key: Hashable, guard: Guard, misses: int, failures: int) -> None:
        """Many errors under a guard that a second search has confirmed are chance or noise: wait longer."""
        confirmed = key in self._memos and self._memos[key].formula == guard.formula and guard.errors > 30
        slack = 2.0 if confirmed else 1.2
        self._memos[key] = Memo(guard.formula, misses * slack, failures * slack, guard.limited)

    def _paying(self, group: _Group, guard: Guard) -> set[Hashable]:
        """The cases that are shorter to state as laws than as stray records."""
        gains = {
            case.key: hits * self._stray_length - counts_length((hits, fires - hits))
            for case, (hits, fires, _, _) in zip(group.cases, group.shares(guard))
            if _plausible(hits, fires)
        }
        paying: set[Hashable] = {key for key, gain in gains.items() if gain > 0}
        own = guard.own_length + (min(case.length for case in group.cases) if self._doubted.sum() > 3 else 0)
        return paying if sum(gain for gain in gains.values() if gain > 0) > own else set()

    def _enact(self, group: _Group, guard: Guard) -> list[Law]:
        laws, paying = [], self._paying(group, guard)
        for case, directions in zip(group.cases, group.directions):
            case.ledger.limited |= guard.limited
            if case.key in paying:
                fires = case.ledger.examples.towards(*directions).holds(guard.formula) & case.verdict.applies
                laws.append(Law(case, (Condition(flattened(guard.formula), *directions),), fires))
                case.ledger.explained |= fires & case.verdict.right
                self._paid[case.ledger.examples.cls, flattened(guard.formula)] = None
                if guard.failures * 12 < guard.hits:
                    self._doubted[case.transitions(fires & ~case.verdict.right)] = True
        return laws

    def _library(self, trials: Trials) -> Library:
        """The guards so far, as said of this subject or of the single object that they were learned for."""
        library: dict[Query | Gate, Test] = {}
        (subject,) = trials.classes.get(SUBJECT, ("",))
        for cls, formula in self._paid:
            swaps = (
                [{}] if cls == subject else [{SUBJECT: Role("only", cls), Role("only", subject): SUBJECT}, {}]
            )
            swaps += [{**swaps[0], STEP: HEADING}] if HEADING in trials.scope else []
            for swap in swaps:
                for query, test in _shelved(renamed(formula, swap) if swap else formula).items():
                    if _readable(test, trials):
                        library.setdefault(query, test)
        return library

    def _ending(self) -> Guard | None:
        if not (terminal := self._data.terminal).any():
            return None
        trials = Trials(self._data, self._vocabulary, 2 * np.arange(self._data.size) + 1)
        memo = self._memos.get("ending")
        starts = [memo.formula] if memo and _readable(memo.formula, trials) else []
        guard = judged(starts[0], trials, terminal, {}) if starts else None
        if not (guard and memo and guard.misses <= memo.misses and guard.failures <= memo.failures):
            guard = find_guard(trials, terminal, {}, starts)
            self._remember("ending", guard, guard.misses, guard.failures)
        return guard if guard.hits > guard.failures else judged(NEVER, trials, terminal, {})


def _plausible(hits: int, fires: int) -> bool:
    """Whether the effect follows its guard too often to be noise."""
    return hits > 0 and (4 * hits >= fires or hits - 1.5 * sqrt(hits) >= RARE * fires)


def _shelved(formula: Formula) -> dict[Query | Gate, Test]:
    """A guard and each of its queries, for other laws to use."""
    flat = flattened(formula)
    whole = [Test(flat, True, REUSE)] if isinstance(flat, Gate) and flat.parts else []
    return {test.query: Test(test.query, True, test.length) for test in (*whole, *tests_in(flat))}


def _readable(formula: Formula, trials: Trials) -> bool:
    """Whether the trials have all that the formula reads."""
    return all(
        ref.role.kind == "bound"
        or (ref.sort == "object" and ref.role in trials.classes)
        or any(
            (ref.attribute, ref.sort) == (own.attribute, own.sort)
            and (max(index for index, _ in ref.view) < own.size if ref.view else ref.size == own.size)
            for own in trials.scope.get(ref.role, ())
        )
        for query in queries(formula)
        for ref in refs(query)
    )
