"""Draws that are not independent: one for many objects, one object out of many, and outcomes with several effects."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import log

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.dataset import Column, Index, Ints, Mask
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.grammar.scope import Scope
from rulekit.learners.induction.outcomes import Candidate
from rulekit.learners.induction.scopes import TIME, Setting
from rulekit.learners.induction.targets import Fit, Target, nothing
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Choose, Effect, ForEach, SetFact, When
from rulekit.runtime.factors import connected

_MOST_OUTCOMES = 24
_SLIPS = 0.02
"""The share of transitions that may contradict a shared draw."""


def with_joint_draws(fits: Sequence[Fit], noise: Sequence[Fit], fitting: Fitting) -> list[Fit]:
    """`noise` has a fit for each action in which, now and then, anything may happen."""
    whole = [fit for fit in fits if not fit.target.setting.subjects]
    result = [*whole, *noise]
    for fit in fits:
        result += _by_transition(fit, whole, fitting) if fit.target.setting.subjects else []
    return _joined(result, noise, fitting)


def _by_transition(fit: Fit, others: Sequence[Fit], fitting: Fitting) -> Iterator[Fit]:
    """The fit, with a fit of its own for each entry whose objects do not draw on their own."""
    entries, (labels, clear) = [*fit.entries], fit.labels()
    for n, entry in enumerate(fit.entries):
        weights = entry.distribution.weights
        if len(weights) < 2 or None in weights or entry.distribution.term:
            continue
        rows = entry.rows & clear
        times = fit.target.scope.table.variable(TIME)[rows].astype(int)
        counts = np.array([np.bincount(times, labels[rows] == number) for number in weights]).reshape(len(weights), -1)
        counts, shares = counts[:, counts.any(axis=0)], np.array([*weights.values()]) / sum(weights.values())
        sizes = counts.sum(axis=0)
        shared = _evidence(counts.max(axis=0) == sizes, (shares[:, None] ** sizes).sum(axis=0))
        single = -np.inf
        if len(weights) == 2 and 0 in weights:
            p = shares[place := 1 - [*weights].index(0)]
            single = _evidence(counts[place] == 1, sizes * p * (1 - p) ** (sizes - 1))
        if max(shared, single) > constants.EVIDENCE or (shared > -1 and any(not other.certain for other in others)):
            lifted = fitting.fit(_lifted(fit, n, single > shared, fitting))
            if max(shared, single) > constants.EVIDENCE or any(_dependent(lifted, other) for other in others):
                entries[n] = entry._replace(distribution=entry.distribution._replace(weights={0: 0.0}), taken_over=True)
                yield lifted
    yield replace(fit, entries=entries)


def _evidence(happened: Mask, by_chance: Column) -> float:
    """How much likelier it is that something happens every time than that it does by chance."""
    if not len(happened) or (~happened).mean() > _SLIPS:
        return -np.inf
    return float(-np.log(np.maximum(by_chance[happened], 1e-300)).sum() - 5 * (~happened).sum())


def _lifted(fit: Fit, n: int, single: bool, fitting: Fitting) -> Target:
    target, entry, scopes = fit.target, fit.entries[n], fitting.scopes
    setting, context = Setting((), target.setting.actions), fit.context([n])
    scope, subjects = scopes[setting], target.setting.variables
    owners = np.searchsorted(scope.table.variable(TIME), target.scope.table.variable(TIME)[entry.rows])
    size = len(scope.table)

    def everywhere(likelihood: Column) -> Mask:
        return np.bincount(owners, likelihood[entry.rows] == 0, size) == 0  # type: ignore[no-any-return]

    idle = target.candidates[0].likelihood
    candidates = [nothing(everywhere(idle))]
    for candidate in (target.candidates[number] for number in entry.distribution.weights if number):
        if any(isinstance(node, Choose) for effect in candidate.effects for node in walk(effect)):
            continue
        closed = tuple(scopes.closed_effect(effect, candidate.names) for effect in candidate.effects)
        effect: Effect = ForEach(subjects, tuple(When(part, context) for part in closed))
        likelihood = everywhere(candidate.likelihood).astype(float)
        if single:
            changes, options = np.bincount(owners, idle[entry.rows] == 0, size), np.bincount(owners, minlength=size)
            fitting_alone = (candidate.likelihood[entry.rows] > 0) & (changes[owners] == (idle[entry.rows] == 0))
            likelihood = np.where(options > 0, np.bincount(owners, fitting_alone, size) / np.maximum(options, 1), 1)
            effect = Choose(subjects, context, closed)
        candidates.append(Candidate((effect,), candidate.price, frozenset(), likelihood))
    sampled = np.isin(scope.table.variable(TIME), target.scope.table.variable(TIME))
    return Target(target.name, setting, scope, candidates, np.full(size, target.noise.mean() * 2), sampled)


def _alignment(scope: Scope, target: Target) -> Ints:
    """For each row of a scope with the same subjects, that of the target; -1 where it has none."""
    names = [TIME, *(variable.name for variable in target.setting.variables)]
    return Index(*map(target.scope.table.variable, names)).first(*map(scope.table.variable, names))


def _dependent(one: Fit, other: Fit) -> bool:
    """A test of independence between the outcomes of two fits, within each pair of their entries."""
    if one.certain or other.certain or one.target.setting.subjects != other.target.setting.subjects:
        return False
    rows = _alignment(one.target.scope, other.target)
    (ours, clear), (theirs, also_clear) = one.labels(), other.labels()
    usable, evidence = clear & (rows >= 0) & also_clear[rows], 0.0
    for a, b in ((a, b) for a in one.random_entries for b in other.random_entries):
        if (cell := usable & a.rows & b.rows[rows]).any():
            pairs = Counter(zip(ours[cell].tolist(), theirs[rows[cell]].tolist()))
            left, right, total = Counter(ours[cell].tolist()), Counter(theirs[rows[cell]].tolist()), pairs.total()
            gain = sum(count * log(count * total / left[x] / right[y]) for (x, y), count in pairs.items())
            penalty = (len(left) - 1) * (len(right) - 1) * log(total) / 2
            if gain > total / 20 or not (a.distribution.term or b.distribution.term):
                evidence += max(0, gain - penalty - total / 100)
    return evidence > constants.EVIDENCE / 3


def _joined(fits: Sequence[Fit], noise: Sequence[Fit], fitting: Fitting) -> list[Fit]:
    linked = [
        pair
        for pair in combinations(range(len(fits)), 2)
        if fits[pair[0]].actions & fits[pair[1]].actions and _dependent(*(fits[n] for n in pair))
    ]
    groups: dict[tuple[int, ...], set[str]] = defaultdict(set)
    for action in fitting.scopes.data.schema.action_named:
        active = [n for n, fit in enumerate(fits) if action in fit.actions]
        noisy = any(action in fit.actions for fit in noise)

        def ties(n: int, active: list[int] = active, noisy: bool = noisy) -> list[object]:
            own = [pair for pair in linked if n in pair and {*pair} <= {*active}]
            return [*own, *["noise"] * (noisy and not fits[n].target.setting.subjects)]

        for tied in connected(active, ties):
            if len(tied) > 1:
                groups[tuple(tied)].add(action)
    remaining, joint = [*fits], []
    for group, actions in groups.items():
        members = [fits[n] for n in group]
        joint.append(fitting.fit(_together(members, frozenset(actions), fitting)))
        for n in group:
            remaining[n] = replace(remaining[n], actions=remaining[n].actions - actions)
    return [*(fit for fit in remaining if fit.actions), *joint]


def _plainest(fit: Fit) -> Ints:
    """As the labels of a fit, but a fact is just added, removed or left as it is: other effects may tell which."""
    labels, candidates = fit.labels()[0], fit.target.candidates
    plain = [n for n, own in enumerate(candidates) if [*map(type, own.effects)] == [SetFact]]
    for number in [*plain, 0] if plain else ():
        labels[candidates[number].likelihood == 1] = number
    return labels


def _together(members: Sequence[Fit], actions: frozenset[str], fitting: Fitting) -> Target:
    """A target whose candidates are the combinations of outcomes that were seen together."""
    setting = Setting(members[0].target.setting.subjects, actions)
    scope = fitting.scopes[setting]
    aligned = [_alignment(scope, member.target) for member in members]
    rows = np.logical_and.reduce([own >= 0 for own in aligned])
    counted = [member.target.rows[own] for member, own in zip(members, aligned)]
    idle = np.array([member.target.candidates[0].likelihood[own] > 0 for member, own in zip(members, aligned)]).T
    plainest = np.array([_plainest(member)[own] for member, own in zip(members, aligned)]).T
    seen = Counter(map(tuple, np.vstack([plainest[rows], np.where(idle, 0, plainest)[rows]]).tolist()))
    combinations_seen = [(0,) * len(members), *(way for way, _ in seen.most_common() if any(way) and -1 not in way)]
    candidates, noisy = [], any(member.target.is_noise for member in members)
    for way in combinations_seen[: _MOST_OUTCOMES + 1]:
        parts = [member.target.candidates[number] for member, number in zip(members, way)]
        likelihood = np.prod(
            [np.where(ok, part.likelihood[own], 1) for part, own, ok in zip(parts, aligned, counted)], axis=0
        )
        if noisy:  # Steps that lack an outcome's references would only thin the noise out.
            for part, member, own in zip(parts, members, aligned):
                likelihood = likelihood * fitting.scopes.defined(member.target.scope.table, part.names)[own]
        effects = tuple(fitting.scopes.closed_effect(effect, part.names) for part in parts for effect in part.effects)
        candidates.append(Candidate(effects, sum(part.price for part in parts), frozenset(), likelihood))
    noise = (
        sum(member.target.noise[own] * ~still for member, own, still in zip(members, aligned, idle.T)) + constants.NOISE
    )
    name = " and ".join(dict.fromkeys(member.target.name for member in members))
    return Target(name, setting, scope, candidates, np.asarray(noise), rows)
