"""Groups laws into rules: laws that go together by chance share a draw, and actions that act alike share a rule."""

from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from math import sqrt
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.coding import counts_length, snapped
from rulekit.learners.mdl.drafting.exclusion import aligned, made_exclusive, rivals
from rulekit.learners.mdl.drafting.lottery import Lottery
from rulekit.learners.mdl.language import (
    SUBJECT,
    Condition,
    Effect,
    Formula,
    Gate,
    Join,
    Many,
    Nearest,
    Role,
    Term,
    Test,
    conjuncts,
    free_roles,
    gate,
    ground,
    ground_term,
    map_query,
    refs,
    rename_term,
    renamed,
)
from rulekit.learners.mdl.laws.enacting import Findings, Law
from rulekit.learners.mdl.observations.store import Data, Mask
from rulekit.learners.mdl.observations.trials import Trials
from rulekit.runtime.prediction import connected

NOISE = 0.05
"""In data with stray records, a law that fails no more often than this is taken to be sure."""


class Deed(NamedTuple):
    """An effect, and what must hold for it beyond the context of its rule."""

    effect: Effect
    when: tuple[Condition, ...] = ()


class Draft(NamedTuple):
    """A rule, before it has names. Its variables all say their class: `Role("subject", "box")`."""

    actions: tuple[str, ...]
    subject: Role | None
    """What draws its own outcome; None for one draw in all."""
    context: tuple[Condition, ...]
    outcomes: tuple[tuple[Fraction, tuple[Deed, ...]], ...]
    fired: int
    right: int
    """The other firings were noise."""


class _Tally(NamedTuple):
    """A row for each draw, and a column for each law."""

    trials: Trials
    enabled: Mask
    happened: Mask
    stray: Mask


def draft_rules(data: Data, findings: Findings) -> list[Draft]:
    noisy = sum(np.count_nonzero(ledger.strays) for ledger in findings.ledgers) > 1
    alike: dict[Hashable, list[list[Law]]] = {}
    for action in data.moments:
        laws = made_exclusive(aligned([law for law in findings.laws if law.case.ledger.examples.action == action]))
        for draw in _draws(laws, noisy):
            alike.setdefault(tuple(map(_gist, draw)), []).append(draw)
    drafts = []
    for draws in alike.values():
        length, found = _drafts(draws, noisy)
        if len(draws) > 1 and not all(_sure(law, noisy) for draw in draws for law in draw):
            apart = [_drafts([draw], noisy) for draw in draws]
            if sum(own + 4 for own, _ in apart) < length:
                found = [draft for _, some in apart for draft in some]
        drafts += found
    order = list(data.schema.action_named)
    drafts = _merged([_about_its_referent(draft) for draft in drafts])
    return sorted(drafts, key=lambda draft: (len(draft.actions) == len(order), order.index(draft.actions[0])))


def _gist(law: Law) -> Hashable:
    """What a law says, apart from its action."""
    demands = frozenset(ground(condition) for condition in conjuncts(law.conditions))
    return _effect(law), demands, law.case.ledger.examples.trials.parameters if _argued(law) else ()


def _argued(law: Law) -> bool:
    value, referent = law.case.effect[1:]
    read = [*(ref for _, ref in (value.parts if value else ())), *refs(referent)]
    roles = [*(ref.role for ref in read), *(role for c in law.conditions for role in free_roles(c.formula))]
    return any(role.kind == "argument" for role in roles)


def _failures(law: Law) -> Mask:
    return law.fires & ~law.case.verdict.right & ~law.case.ledger.strays


def _sure(law: Law, noisy: bool) -> bool:
    expected = NOISE * np.count_nonzero(law.fires) * noisy
    return bool(np.count_nonzero(_failures(law)) <= expected + 2 * sqrt(expected))


def _draws(laws: Sequence[Law], noisy: bool) -> list[list[Law]]:
    """The laws of one action, in groups that are independent of one another."""
    links = [
        (m, n)
        for (m, one), (n, other) in combinations(enumerate(laws), 2)
        if rivals(one, other) or (not _sure(one, noisy) and not _sure(other, noisy) and _dependent(one, other))
    ]
    groups = connected(range(len(laws)), lambda n: [link for link in links if n in link])
    return [sorted((laws[n] for n in group), key=lambda law: repr(_effect(law))) for group in groups]


def _dependent(one: Law, other: Law) -> bool:
    together = one.case.ledger.examples is not other.case.ledger.examples
    tally = _tally([one, other], together)
    both = tally.enabled.all(axis=1)
    first, second = tally.happened[both & ~tally.stray].T
    apart = sum(counts_length(np.bincount(side, minlength=2).tolist()) for side in (first, second))
    joint = counts_length(np.bincount(2 * first + second, minlength=4).tolist())
    return joint < apart - 2 and bool(tally.stray[both].mean() <= 2 * NOISE)


def _as_one(laws: Sequence[Law]) -> bool:
    """Whether one draw serves all objects: the laws span classes, or objects agree more than chance would have it."""
    if len({law.case.ledger.examples.cls for law in laws}) > 1:
        return True
    evidence = 0.0
    for law in laws:
        shows = law.fires & law.case.verdict.changes
        times = law.case.ledger.examples.trials.moments[shows]
        sizes, hits = np.bincount(times), np.bincount(times, law.case.happened[shows])
        rate, many = hits.sum() / max(1, len(times)), sizes > 1
        agree = (hits[many] == 0) | (hits[many] == sizes[many])
        by_chance = rate ** sizes[many] + (1 - rate) ** sizes[many]
        evidence += -np.log(by_chance[agree] + 1e-300).sum() - 8 * np.count_nonzero(~agree)
    return evidence > 6


def _tally(laws: Sequence[Law], together: bool) -> _Tally:
    enabled, happened, strays = [], [], []
    for n, law in enumerate(laws):
        ledger = law.case.ledger
        taken = [happened[m] for m in range(n) if laws[m].case.ledger is ledger]
        enabled.append(law.fires & law.case.verdict.changes & ~(law.case.happened & np.any(taken, axis=0)))
        happened.append(enabled[-1] & law.case.happened)
        strays.append(law.fires & ledger.strays)
    examples = laws[0].case.ledger.examples
    trials = examples.trials
    if together:
        moments = trials.data.moments[examples.action]
        trials = Trials(trials.data, trials.vocabulary, moments, parameters=trials.parameters)
        for n, law in enumerate(laws):
            times = moments.searchsorted(law.case.ledger.examples.trials.moments)
            could, did, odd = (np.bincount(times, m[n], len(moments)) for m in (enabled, happened, strays))
            enabled[n], happened[n], strays[n] = could > 0, did > 0, (odd > 0) | ((did > 0) & (did < could))
    return _Tally(trials, np.column_stack(enabled), np.column_stack(happened), np.any(strays, axis=0))


def _drafts(draws: Sequence[Sequence[Law]], noisy: bool) -> tuple[float, list[Draft]]:
    """The rules for one draw that several actions have, and their length."""
    laws, actions = draws[0], tuple(draw[0].case.ledger.examples.action for draw in draws)
    if len(laws) == 1 and all(_sure(draw[0], noisy) for draw in draws):
        fired = sum(int(np.count_nonzero(law.fires)) for (law,) in draws)
        right = sum(int(np.count_nonzero(law.fires & law.case.verdict.right)) for (law,) in draws)
        context = _named(laws[0], conjuncts(laws[0].conditions))
        return 0.0, [Draft(actions, _role(laws[0]), context, ((Fraction(1), (Deed(_effect(laws[0])),)),), fired, right)]
    together = sum(map(_as_one, draws)) > len(draws) / 2
    tallies = [_tally(draw, together) for draw in draws]
    trials = Trials.joined([tally.trials for tally in tallies])
    enabled, happened, stray = (np.concatenate([tally[n] for tally in tallies]) for n in (1, 2, 3))
    lottery, contexts = Lottery(enabled, happened), [tuple[Condition, ...]()]
    if np.count_nonzero(enabled & ~happened) >= 8:
        guards = [c for law in laws for c in law.conditions if not together and len(laws) > 1]
        contexts = lottery.contexts(trials, ~stray, guards)
    length, drafts = 0.0, []
    for context in contexts:
        inside = np.all([trials.holds(ground(condition)) for condition in context] or [np.ones_like(stray)], axis=0)
        odds = lottery.odds(inside & ~stray)
        length += odds.length + 4 * len(context)
        if used := {n: law for n, law in enumerate(laws) if any(outcome >> n & 1 for _, outcome in odds.outcomes)}:
            given = {ground(condition) for condition in conjuncts(context)}
            own = {n: [c for c in conjuncts(law.conditions) if ground(c) not in given] for n, law in used.items()}
            lists = [] if together else [*own.values()]
            common = [c for c in next(iter(lists), []) if all(ground(c) in map(ground, others) for others in lists)]
            for condition in common:
                inside &= trials.holds(ground(condition))
            if len(used) == 1 and not together:
                inside &= np.concatenate([draw[next(iter(used))].fires for draw in draws])
            deeds = {
                n: Deed(_effect(law), _named(law, [c for c in own[n] if ground(c) not in map(ground, common)]))
                for n, law in used.items()
            }
            ranked = sorted(odds.outcomes, key=lambda pair: (not pair[1], -pair[0]))
            outcomes = tuple((p, tuple(deeds[n] for n in used if outcome >> n & 1)) for p, outcome in ranked)
            counts = int(np.count_nonzero(inside)), int(np.count_nonzero(inside & ~stray))
            whole = _named(laws[0], [*common, *conjuncts(context)])
            drafts.append(Draft(actions, None if together else _role(laws[0]), whole, outcomes, *counts))
    return length, drafts


def _role(law: Law) -> Role:
    examples = law.case.ledger.examples
    return Role("only" if examples.cls in examples.trials.data.single else "subject", examples.cls)


def _named(law: Law, conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    return tuple(c._replace(formula=renamed(c.formula, {SUBJECT: _role(law)})) for c in conditions)


def _effect(law: Law) -> Effect:
    """The law's effect in its own direction, on a variable that says its class."""

    def fixed(term: Term) -> Term:
        return rename_term(ground_term(term, law.case.step, ()), {SUBJECT: _role(law)})

    target, value, referent = law.case.effect
    return Effect(target._replace(role=_role(law)), value and fixed(value), map_query(referent, fixed))


def _about_its_referent(draft: Draft) -> Draft:
    """A rule on a single object that reads one other, restated as a rule for that other, as a coin's score is."""
    (_, (deed, *more)), *others = draft.outcomes
    target, value, referent = deed.effect
    joins = [item for item in referent if isinstance(item, Join)]
    if more or others or value is None or len(joins) != 1 or target.role.kind != "only":
        return draft
    join, items = joins[0], [item.key if isinstance(item, Join) else item for item in referent]
    if isinstance(referent[-1], Nearest) or join.classes[0] == target.role.which:
        return draft
    subject = Role("subject", join.classes[0])
    names = {join.role: subject}

    def shortened(formula: Formula, way: Condition) -> Formula:
        """A query that starts by finding the referent need not find it again."""
        if isinstance(formula, Gate):
            return gate(formula.conjunctive, (shortened(part, way) for part in formula.parts))
        query, plain = formula.query, ground(way._replace(formula=formula))
        assert isinstance(query, tuple) and isinstance(plain, Test) and isinstance(plain.query, tuple)
        if plain.query[: len(referent)] != referent or isinstance(query[-1], Many):
            return formula
        return renamed(Test(rest, formula.holds), names) if (rest := query[len(referent) :]) else Gate(formula.holds)

    found = [Condition(renamed(Test((item,)), names)) for item in items if item]
    context = conjuncts([*found, *(c._replace(formula=shortened(c.formula, c)) for c in draft.context)])
    outcome = Fraction(1), (Deed(Effect(target, rename_term(value, names))),)
    return draft._replace(subject=subject, context=tuple(context), outcomes=(outcome,))


def _merged(drafts: Sequence[Draft]) -> list[Draft]:
    """Joins the rules without chance that have the same actions and context."""
    merged: dict[Hashable, Draft] = {}
    for n, draft in enumerate(drafts):
        (_, deeds), *others = draft.outcomes
        many = draft.subject if draft.subject and draft.subject.kind == "subject" else None
        referents = frozenset(deed.effect.referent for deed in deeds)
        key = n if others else (draft.actions, many, frozenset(map(ground, draft.context)), referents)
        if first := merged.get(key):
            outcome = Fraction(1), first.outcomes[0][1] + deeds
            draft = first._replace(outcomes=(outcome,), right=min(first.right, draft.right))
        merged[key] = draft
    return [*merged.values()]


def with_noise(draft: Draft) -> Iterator[tuple[Fraction, tuple[Deed, ...] | None]]:
    """The outcomes, and None for noise if some firings had none of them."""
    (quiet, noise), _ = snapped([max(1, draft.right), draft.fired - draft.right])
    yield from ((quiet * p, deeds) for p, deeds in draft.outcomes)
    if noise:
        yield noise, None
