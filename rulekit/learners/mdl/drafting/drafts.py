"""Groups laws into rules: laws that go together by chance share a draw, and actions that act alike share a rule."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import permutations
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.coding import snapped
from rulekit.learners.mdl.drafting.draws import Draw, Tally, independent_draws, serves_all_objects, sure
from rulekit.learners.mdl.drafting.exclusion import aligned, loosened, made_exclusive
from rulekit.learners.mdl.drafting.lottery import SPLIT, Branch, Lottery
from rulekit.learners.mdl.language import (
    SUBJECT,
    Atom,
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
from rulekit.learners.mdl.observations.data import Data
from rulekit.learners.mdl.reasoning import implies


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


def draft_rules(data: Data, findings: Findings) -> list[Draft]:
    noisy = sum(int(ledger.strays.sum()) for ledger in findings.ledgers) > 1 or findings.noise > 0
    alike: dict[Hashable, list[Draw]] = {}
    for action in data.moments:
        laws = [law for law in findings.laws if law.case.ledger.examples.action == action]
        for draw in independent_draws(made_exclusive(loosened(aligned(laws))), noisy):
            draw.sort(key=lambda law: repr(_effect(law)))
            alike.setdefault(tuple(map(_gist, draw)), []).append(draw)
    drafts = [draft for draws in alike.values() for draft in _shared_or_apart(draws, noisy)]
    order = list(data.schema.action_named)
    drafts = _absorbed(_merged([_about_its_referent(draft) for draft in drafts]))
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


def _shared_or_apart(draws: Sequence[Draw], noisy: bool) -> list[Draft]:
    """Actions that have the same laws share their rules, unless their odds differ."""
    length, shared = _drafts(draws, noisy)
    if len(draws) > 1 and not all(sure(law, noisy) for draw in draws for law in draw):
        apart = [_drafts([draw], noisy) for draw in draws]
        if sum(own + SPLIT for own, _ in apart) < length:
            return [draft for _, drafts in apart for draft in drafts]
    return shared


def _drafts(draws: Sequence[Draw], noisy: bool) -> tuple[float, list[Draft]]:
    """The rules for one draw that several actions have, and their length."""
    laws, actions = draws[0], tuple(draw[0].case.ledger.examples.action for draw in draws)
    if len(laws) == 1 and all(sure(draw[0], noisy) for draw in draws):
        fired = sum(int(np.count_nonzero(law.fires)) for (law,) in draws)
        right = sum(int(np.count_nonzero(law.fires & law.case.verdict.right)) for (law,) in draws)
        context = _named(laws[0], conjuncts(laws[0].conditions))
        return 0.0, [Draft(actions, _role(laws[0]), context, ((Fraction(1), (Deed(_effect(laws[0])),)),), fired, right)]
    together = sum(map(serves_all_objects, draws)) > len(draws) / 2
    tally = Tally.joined([Tally.of(draw, together) for draw in draws])
    branches = Lottery(tally).branches([law.conditions for law in laws] if len(laws) > 1 and not together else [])
    acting = [branch for branch in branches if any(outcome for _, outcome in branch.outcomes)]
    length = sum(branch.length for branch in branches)
    return length, [_chancy_draft(actions, laws, branch, tally, together) for branch in acting]


def _chancy_draft(actions: tuple[str, ...], laws: Draw, branch: Branch, tally: Tally, together: bool) -> Draft:
    """What all the laws of the branch need goes into the context, and the rest stays with each effect."""

    def beyond(conditions: Iterable[Condition], known: Iterable[Condition]) -> list[Condition]:
        settled = set(map(ground, conjuncts(known)))
        return [condition for condition in conjuncts(conditions) if ground(condition) not in settled]

    used = {n: law for n, law in enumerate(laws) if any(outcome >> n & 1 for _, outcome in branch.outcomes)}
    needs = [beyond(law.conditions, branch.context) for law in used.values()]
    common = [] if together else [c for c in needs[0] if not any(beyond([c], others) for others in needs)]
    context = conjuncts([*common, *branch.context])
    deeds = {n: Deed(_effect(law), _named(law, beyond(law.conditions, context))) for n, law in used.items()}
    ranked = sorted(branch.outcomes, key=lambda pair: (not pair[1], -pair[0]))
    outcomes = tuple((p, tuple(deeds[n] for n in used if outcome >> n & 1)) for p, outcome in ranked)
    fires = tally.trials.all_hold(context)
    if len(used) == 1 and not together and (referent := laws[min(used)].case.effect.referent):
        fires &= tally.trials.all_hold([Condition(Test(referent), laws[min(used)].case.step)])
    counts = int(np.count_nonzero(fires)), int(np.count_nonzero(fires & ~tally.stray))
    return Draft(actions, None if together else _role(laws[0]), _named(laws[0], context), outcomes, *counts)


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
        merged[key] = _joined(merged[key], draft) if key in merged else draft
    return [*merged.values()]


def _absorbed(drafts: Sequence[Draft]) -> list[Draft]:
    """Joins a rule that asks whether there is some object to the rule for that object, as a potion heals and goes."""
    plain = [n for n, d in enumerate(drafts) if not (d.outcomes[1:] or any(e.referent for e, _ in d.outcomes[0][1]))]
    kept = dict(enumerate(drafts))
    for m, n in permutations(plain, 2):
        if m in kept and n in kept and _fires_for_witnesses(kept[m], kept[n]):
            kept[m] = _joined(kept[m], kept.pop(n))
    return [*kept.values()]


def _fires_for_witnesses(host: Draft, guest: Draft) -> bool:
    """Whether the host fires for just the objects that make the guest's context true, in any state."""
    if host.actions != guest.actions or not (host.subject and guest.subject):
        return False
    if (host.subject.kind, guest.subject.kind) != ("subject", "only"):
        return False
    own, asked = ([*map(ground, conjuncts(draft.context))] for draft in (host, guest))
    for test in asked:
        match test:
            case Test((Join(role, (host.subject.which,), Atom(also=()) as key), *atoms), True):
                if all(isinstance(atom, Atom) for atom in atoms):
                    witness = [renamed(Test((atom,)), {role: host.subject}) for atom in (key, *atoms)]
                    rest = [other for other in asked if other != test]
                    if implies(own, [*witness, *rest]) and implies([*witness, *asked], own):
                        return True
    return False


def _joined(first: Draft, second: Draft) -> Draft:
    """The first rule, with the effects and the exceptions of the second too."""
    outcome = Fraction(1), first.outcomes[0][1] + second.outcomes[0][1]
    wrong = max(draft.fired - draft.right for draft in (first, second))
    return first._replace(outcomes=(outcome,), right=max(0, first.fired - wrong))


def with_noise(draft: Draft) -> Iterator[tuple[Fraction, tuple[Deed, ...] | None]]:
    """The outcomes, and None for noise if some firings had none of them."""
    (quiet, noise), _ = snapped([max(1, draft.right), draft.fired - draft.right])
    yield from ((quiet * p, deeds) for p, deeds in draft.outcomes)
    if noise:
        yield noise, None
