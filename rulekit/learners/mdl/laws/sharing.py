"""Finds guards for a family of effects: one for all, or one for each set of them that act alike."""

from collections.abc import Hashable, Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.conditions.guards import Guard, find_guard, judged
from rulekit.learners.mdl.conditions.library import Known, Library, parts_of, readable
from rulekit.learners.mdl.conditions.search import data_length
from rulekit.learners.mdl.effects.cases import Case
from rulekit.learners.mdl.language import NEVER, Formula, Gate, Numbers, flattened, gate, tests_in
from rulekit.learners.mdl.observations.data import Mask
from rulekit.learners.mdl.observations.trials import Trials

RARE = 0.02
"""An effect that follows its guard less often than this is taken for noise."""
LONG = 16.0
"""A guard longer than this may be several in one. So may a far shorter one, if its actions are not directions."""
MANY = 30
"""So many errors are chance or noise, and not a cause that has yet to show."""


class Memo(NamedTuple):
    """The guard that a search found, and how many errors may go by before the next search."""

    formula: Formula
    misses: float = 0
    failures: float = 0
    limited: bool = False
    company: Hashable = None
    """The other effects that there were then, since they decide which trials tell."""

    @staticmethod
    def of(guard: Guard, misses: int, failures: int, last: "Memo | None", company: Hashable = None) -> "Memo":
        """It waits longer once a second search has confirmed a guard with many errors."""
        slack = 2.0 if last and last.formula == guard.formula and guard.errors > MANY else 1.2
        return Memo(guard.formula, misses * slack, failures * slack, guard.limited, company)


Memos = dict[Hashable, Memo]


class Group(NamedTuple):
    """Cases that are to share a guard, with all their telling trials."""

    cases: Sequence[Case]
    trials: Trials
    positive: Mask
    directions: Sequence[tuple[Numbers, Numbers]]
    bounds: Sequence[int]

    @staticmethod
    def of(cases: Sequence[Case], family: Sequence[Case]) -> "Group":
        stepping = any(any(case.step) for case in family)
        turning = any(any(case.heading) and case.heading != case.step for case in family)
        ways = [(case.step if stepping else (), case.heading if turning else ()) for case in cases]
        telling = [case.telling for case in cases]
        trials = [case.ledger.examples.towards(*way)[mask] for case, way, mask in zip(cases, ways, telling)]
        positive = np.concatenate([case.happened[mask] for case, mask in zip(cases, telling)])
        return Group(cases, Trials.joined(trials), positive, ways, np.cumsum([*map(len, trials)])[:-1].tolist())

    @property
    def actions(self) -> list[str]:
        return [case.ledger.examples.action for case in self.cases]

    def judge(self, formula: Formula, known: Known) -> Guard:
        return judged(formula, self.trials, self.positive, known)

    def shares(self, guard: Guard) -> list[tuple[int, int, int, int]]:
        """For each case, the arguments of `data_length`."""
        parts = (np.split(mask, self.bounds) for mask in (guard.fires, self.positive))
        return [(int((f & p).sum()), int(f.sum()), int(p.sum()), len(p)) for f, p in zip(*parts)]


Guarded = list[tuple[Group, Guard]]


def total_length(guarded: Guarded) -> float:
    return sum(guard.length for _, guard in guarded)


def plausible(hits: int, fires: int) -> bool:
    """Whether an effect follows its guard too often to be noise."""
    return hits > 0 and (4 * hits >= fires or hits - 1.5 * sqrt(hits) >= RARE * fires)


def remembered(family: Sequence[Case], library: Library, memos: Memos) -> Guarded | None:
    """The guards that the cases had, if they still do as well. A new case tries the first of them."""
    found = [memos.get(case.key) for case in family]
    if not (first := next(filter(None, found), None)):
        return None
    sharing: dict[Formula, list[tuple[Case, Memo]]] = {}
    for case, memo in zip(family, found):
        if memo and memo.company != case.ledger.company:
            return None
        sharing.setdefault((memo or first).formula, []).append((case, memo or Memo(first.formula)))
    kept: Guarded = []
    actions = [case.ledger.examples.action for case in family]
    lent: Known = {}
    for formula, members in sharing.items():
        group, allowed = Group.of([case for case, _ in members], family), [memo for _, memo in members]
        known = {**library.known(group.trials, actions), **lent}
        borrowed = [test.query for test in tests_in(formula) if isinstance(test.query, Gate)]
        if not readable(formula, group.trials) or not all(guard in known for guard in borrowed):
            return None
        guard, lent = group.judge(formula, known), {**lent, **parts_of(formula)}
        if guard.misses > sum(m.misses for m in allowed) or guard.failures > sum(m.failures for m in allowed):
            return None
        kept.append((group, guard._replace(limited=any(memo.limited for memo in allowed))))
    return kept


def searched(family: Sequence[Case], library: Library, memos: Memos, noisy: bool) -> Guarded:
    """New guards for the cases, which `memos` then holds."""
    whole = Group.of(family, family)
    known = library.known(whole.trials, whole.actions)
    earlier = {case.key: memo.formula for case in family if (memo := memos.get(case.key))}
    earlier = {key: formula for key, formula in earlier.items() if readable(formula, whole.trials)}
    shared = _search(whole, known, [*dict.fromkeys(earlier.values())][:4], noisy)
    best = [(whole, shared)]
    if len(family) > 1 and _may_differ(whole, shared, noisy):
        own, lent = [], known
        for case in family:
            own.append(_search(Group.of([case], family), lent, [shared.formula, earlier.get(case.key, NEVER)], noisy))
            lent = {**lent, **parts_of(own[-1].formula)}
        best = min(best, _regrouped(whole, own, known), key=total_length)
    for group, guard in best:
        for case, (hits, fires, positives, _) in zip(group.cases, group.shares(guard)):
            memos[case.key] = Memo.of(guard, positives - hits, fires - hits, memos.get(case.key), case.ledger.company)
    return best


def _search(group: Group, known: Known, starts: Sequence[Formula], noisy: bool) -> Guard:
    trials, positive = group.trials, group.positive
    guard = find_guard(trials, positive, known, starts, rounds=range(1))
    if noisy and not plausible(guard.hits, guard.hits + guard.failures):
        return guard
    guard = find_guard(trials, positive, known, [guard.formula, *starts], rounds=range(1, 3))
    if guard.misses >= 10:  # Elsewhere the effect may be possible too, though less likely.
        more = find_guard(trials[~guard.fires], positive[~guard.fires], known, rounds=range(1))
        if 2 * more.hits > more.own_length and plausible(more.hits, more.hits + more.failures):
            return group.judge(gate(False, (guard.formula, more.formula)), known)
    return guard


def _may_differ(whole: Group, shared: Guard, noisy: bool) -> bool:
    """Whether guards of their own might be shorter: the shared one is long, or errs seldom or unevenly."""
    directions_only = len(set(whole.directions)) == len(whole.cases)
    long = shared.own_length > (LONG if directions_only else LONG / 3)
    if long or not shared.errors:
        return long
    apart = sum(data_length(*share) for share in whole.shares(shared))
    return apart < shared.length - shared.own_length - 10 or (shared.errors <= MANY and not noisy)


def _regrouped(whole: Group, own: Sequence[Guard], known: Known) -> Guarded:
    """The fewest of the cases' own guards that serve them all about as well, each with the cases that it serves."""
    formulas = [*dict.fromkeys(flattened(guard.formula, known) for guard in own)]
    guards = [whole.judge(formula, known) for formula in formulas]
    lengths = np.array([[data_length(*share) for share in whole.shares(guard)] for guard in guards])
    kept = [*range(len(guards))]
    for n in sorted(
        kept, key=lambda n: (np.count_nonzero(lengths[n] < lengths.min(axis=0) + 1), -guards[n].own_length)
    ):
        rest = [other for other in kept if other != n]
        if rest and lengths[rest].min(axis=0).sum() < lengths[kept].min(axis=0).sum() + guards[n].own_length:
            kept = rest
    choices, found = lengths[kept].argmin(axis=0), []
    for place, n in enumerate(kept):
        if cases := [case for case, choice in zip(whole.cases, choices) if choice == place]:
            group = Group.of(cases, whole.cases)
            found.append((group, group.judge(formulas[n], known)._replace(limited=any(g.limited for g in own))))
            known = {**known, **parts_of(formulas[n])}
    return found
