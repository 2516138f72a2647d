"""The candidate effects of a slot: the few that together cover its changes most briefly, and their closest rivals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import log

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.changes import Pattern, Slot, same
from rulekit.learners.induction.choices import random_values
from rulekit.learners.induction.dataset import Column
from rulekit.learners.induction.evaluate import TooLarge, distinct, known
from rulekit.learners.induction.grammar.aggregates import aggregates
from rulekit.learners.induction.grammar.distances import distances
from rulekit.learners.induction.grammar.lines import lines
from rulekit.learners.induction.grammar.scope import Link, Names, Term, names_of
from rulekit.learners.induction.outcomes import Candidate
from rulekit.learners.induction.references import referenced_terms
from rulekit.learners.induction.regression import weighted_sums
from rulekit.learners.induction.scopes import Scopes
from rulekit.learners.induction.targets import Target, nothing
from rulekit.learners.induction.terms import EFFECT, Proposal, TermSearch, results
from rulekit.logic.formulas import NONE, Apply, Atom, Attr, Compare, Const, Count, Expr, Index, Not, Var, all_of
from rulekit.logic.normalize import executable
from rulekit.logic.partial import has_value, may_lack_value
from rulekit.logic.rules import Assign, Choose, Delete, Effect, Reward, SetFact, When
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import substitute

_SPELLING = 5.0
"""What a change that no effect explains costs, besides choosing its value."""
_RIVALS, _FEW, _CONDITIONAL = 3, 6, 3
_PROVEN = 8
"""A reference that was unique in fewer states may not be so in others, where its effect would conflict with itself."""
_LUCK = 0.85
_SHORT = (4.5, 16.0, 20.0, 25.0)
"""For each depth of the search for terms: if the cover is shorter than this, no deeper terms are tried."""


def target_of(slot: Slot, scopes: Scopes, budget: Budget) -> Target:
    spelling = _SPELLING + log(1 + len([*distinct(slot.new[slot.changed])]))
    if slot.feature and slot.feature.kind == "objects":
        found = [_candidate(slot, (Delete(slot.term.expr),), EFFECT, slot.new == 0)]
    elif isinstance(slot.term.expr, Atom):
        found = [*_fact_candidates(slot, slot.term.expr)]
    else:
        found = _value_candidates(slot, spelling, scopes, budget) if slot.changed.any() else []
    name = str(slot.feature or "the reward")
    candidates = [nothing(same(slot.old, slot.new)), *found]
    return Target(name, slot.setting, slot.scope, candidates, np.full(len(slot.rows), spelling), slot.rows)


def _candidate(slot: Slot, effects: tuple[Effect, ...], price: float, likelihood: np.ndarray) -> Candidate:
    if any(may_lack_value(term.expr) for term in slot.pattern):
        effects = tuple(When(effect, all_of(has_value(term.expr) for term in slot.pattern)) for effect in effects)
    return Candidate(effects, price, slot.term.names, likelihood.astype(float))


def _fact_candidates(slot: Slot, atom: Atom) -> Iterator[Candidate]:
    add, remove = SetFact(atom, True), SetFact(atom, False)
    changes = slot.new[slot.changed]
    if changes.any():
        yield _candidate(slot, (add,), EFFECT, slot.new == 1)
    if not changes.all():
        yield _candidate(slot, (remove,), EFFECT, slot.new == 0)
    if changes.any() and not changes.all():
        yield _candidate(slot, (When(add, Not(atom)), When(remove, atom)), 3 * EFFECT, slot.new != slot.old)


def _value_candidates(slot: Slot, spelling: float, scopes: Scopes, budget: Budget) -> list[Candidate]:
    found: dict[bytes, Candidate] = {}
    kept: dict[bytes, Candidate] = {}
    length = np.inf
    for candidates, short in zip(_by_depth(slot, scopes), (*_SHORT, 0)):
        shorter = dict(found)
        for candidate in candidates:
            key = candidate.likelihood[slot.rows].tobytes()
            if candidate.likelihood[slot.changed].any() and (key not in found or candidate.price < found[key].price):
                found[key] = candidate
        before, (length, cover) = length, _cover(slot, found, spelling)
        # A few simple effects, each under its condition, may beat one that covers them all. Many will not.
        if _SHORT[-1] < _LUCK * before < length:  # Among so many terms, some fit random changes a little.
            found = {key: c for key, c in found.items() if key in shorter or isinstance(c.effects[0], Choose)}
            length, cover = _cover(slot, found, spelling)
        earlier = kept if len(kept) <= _FEW or length > before / 2 else ()
        kept = {key: found[key] for key in (*cover, *earlier)}
        slot.scope.table.forget()
        if length < short or budget.spent:
            break

    def merit(key: bytes) -> float:
        return float(found[key].likelihood[slot.changed].mean() * spelling * 3 - found[key].price)

    dearest = max((candidate.price for candidate in kept.values()), default=np.inf)
    rivals = sorted(
        (key for key in found if key not in kept and found[key].price < dearest + 2.5), key=merit, reverse=True
    )[:_RIVALS]
    return [found[key] for key in [*kept][: constants.EFFECTS] + rivals]


def _by_depth(slot: Slot, scopes: Scopes) -> Iterator[Iterable[Candidate]]:
    """Ever longer effects."""
    search, scope, terms = TermSearch(slot), slot.scope, slot.scope.terms

    def tried(*proposals: Iterable[Proposal]) -> Iterator[Candidate]:
        for proposal in dict.fromkeys(proposal for some in proposals for proposal in some):
            yield assignment(slot, proposal, scopes)

    def compound(terms: Sequence[Term], deep: bool = False) -> Iterable[Proposal]:
        return search.compound(terms, deep) if search.numeric else ()

    yield tried(search.constants(), search.simple(terms))
    referenced, further = referenced_terms(slot, scopes)
    terms = [*terms, *referenced]
    yield tried(search.simple(referenced), compound(terms))
    later = []
    for production in [lines] if slot.term.is_vector else (aggregates, distances) if search.numeric else ():
        try:
            later += scope.distinct(production(scope, scope.newest))
        except TooLarge:
            continue
    sums = [*weighted_sums(slot, [*terms, *later])] if slot.term.is_number else []
    yield [*tried(search.simple([*later, *further()]), search.simple(sums)), *random_values(slot, scopes)]
    cheapest = sorted((term for term in terms if term.is_number), key=lambda term: term.price)[:8]
    yield (
        tried(compound([*cheapest, *(term._replace(label="") for term in later)]))
        if later and not slot.term.is_vector
        else ()
    )
    yield tried(compound(terms, deep=True)) if not slot.term.is_vector else ()


def assignment(slot: Slot, proposal: Proposal, scopes: Scopes) -> Candidate:
    """Where the term has no value, the effect is made to do nothing."""
    (op, value), target = proposal, slot.term.expr
    effect: Effect = Reward(value.expr, cost=op == "-=")
    if isinstance(target, Attr | Apply | Index):
        effect = Assign(op, target, value.expr)
    names = slot.term.names | value.names
    result, defined = results(slot, proposal), scopes.defined(slot.scope.table, names)
    works = defined & (known(result) | (value.expr == NONE))
    if (~works & defined & slot.rows).any() or any(may_lack_value(term.expr) for term in slot.pattern):
        effect = When(effect, executable(effect))
    likelihood = np.where(works, same(result, slot.new), same(slot.old, slot.new))
    if slot.earlier and slot.feature and slot.feature.kind != "relation":
        effect = When(effect, all_of(negate(_alias(slot.pattern, other, names, scopes)) for other in slot.earlier))
    for link in scopes.needed(value.names - slot.term.names) if slot.feature else ():
        if link.variables and len(np.unique(slot.scope.table.states[defined])) < _PROVEN:
            effect = When(effect, _only_one(link))
    return Candidate((effect,), EFFECT + value.price + 0.1 * (op == ":="), names, likelihood.astype(float))


def _only_one(link: Link) -> Expr:
    others = tuple(replace(variable, name=f"any {variable.name}") for variable in link.variables)
    names = {variable.name: Var(other.name) for variable, other in zip(link.variables, others)}
    return Compare("=", Count(others, substitute(link.condition, names)), Const(1))


def _alias(own: Pattern, other: Pattern, bound: Names, scopes: Scopes) -> Expr:
    """Whether two patterns name the same objects."""
    return scopes.closed(all_of(Compare("=", a.expr, b.expr) for a, b in zip(own, other)), names_of(*other) - bound)


def _cover(slot: Slot, candidates: dict[bytes, Candidate], spelling: float) -> tuple[float, list[bytes]]:
    """A greedy cover of the changes, and its length. Conditions may tell a few effects apart, but not many."""
    if not candidates:
        return spelling * slot.changed.sum(), []
    names, prices = [*candidates], np.array([candidate.price for candidate in candidates.values()])
    with np.errstate(divide="ignore"):
        savings: Column = np.maximum(0, spelling + np.log([c.likelihood[slot.changed] for c in candidates.values()]))
    saved, chosen, shares = np.zeros(savings.shape[1]), list[int](), list[int]()
    while len(chosen) < constants.EFFECTS:
        gains = np.maximum(0, savings - saved)
        if (merits := gains.sum(axis=1) - prices)[best := int(merits.argmax())] <= 0:
            break
        chosen.append(best)
        shares.append((gains[best] > 0).sum())
        saved = np.maximum(saved, savings[best])
    entropy = -sum(share * log(share / sum(shares)) for share in shares) if len(shares) > _CONDITIONAL else 0
    return float(prices[chosen].sum() + entropy + (spelling - saved).sum()), [names[n] for n in chosen]
