"""A rule's probabilities fitted to the data, with an outcome more or less where the data asks for that."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import sqrt

from rulekit.learners.repair.drafts import Case, Draft
from rulekit.learners.repair.tweaks import retyped_constants
from rulekit.learners.repair.words import Priced, Words
from rulekit.logic.dependencies import rule_arguments
from rulekit.logic.formulas import Atom, Attr, Const, Var
from rulekit.logic.rules import Assign, Delete, Effect, Outcome, Rule, SetFact
from rulekit.runtime.changes import Changes, Component, ConflictError, FactSlot, ValueSlot, difference, read
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.effects import writer
from rulekit.runtime.evaluator import Binding
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object
from rulekit.runtime.transition import Transition

REFIT = 9.0
"""With one nat for each outcome. Luck alone gains that much less than once in 50,000 times."""
_NEW_OUTCOME = 5.0
_LEAST_SHARE, _LEAST_COUNT = 0.04, 4
"""A new outcome that is rarer than this is taken for stray records."""
_ROUNDS = 30

_Firing = tuple[Case, Binding]


def refitted(rule: Rule, draft: Draft) -> Iterator[Priced]:
    if shares := _fitted(rule, rule.outcomes, _firings(rule, draft), draft.model):
        yield REFIT + len(shares), _with_shares(rule, rule.outcomes, shares)


def with_outcome_added(rule: Rule, draft: Draft, words: Words) -> Iterator[Priced]:
    firings = _firings(rule, draft)
    wrong = {id(case) for topic in draft.cases if topic and rule.trigger(topic) for case in draft.wrong(topic)}
    seen = Counter(_lifted(case.transition, binding) for case, binding in firings if id(case) in wrong)
    alike = [new for old in rule.outcomes for price, new in retyped_constants(old, words) if price <= 3]
    proposals = [(), *(effects for effects, _ in seen.most_common(3)), *(outcome.effects for outcome in alike)]
    for effects in dict.fromkeys(proposals) if seen else ():
        if all(effects != old.effects or old.noise for old in rule.outcomes):
            outcomes = [*rule.outcomes, Outcome(effects)]
            shares = _fitted(rule, outcomes, firings, draft.model)
            if shares and shares[-1] >= max(_LEAST_COUNT, _LEAST_SHARE * sum(shares)):
                yield REFIT + _NEW_OUTCOME + len(shares) + len(effects), _with_shares(rule, outcomes, shares)


def _firings(rule: Rule, draft: Draft) -> list[_Firing]:
    evaluator = replace(draft.model, rules=(rule,)).evaluator
    cases = (case for topic, cases in draft.cases.items() if topic and rule.trigger(topic) for case in cases)
    return [
        (case, firing.binding)
        for case in cases
        for firing in evaluator.firings(case.transition.state, case.transition.action)
    ]


def _fitted(rule: Rule, outcomes: Sequence[Outcome], firings: list[_Firing], model: Model) -> list[float]:
    """How often each outcome was drawn. Where several look the same, expectation-maximisation shares it out."""
    compiler, names = Compiler(model), [v.name for v in (*rule_arguments(rule, model), *rule.variables)]
    writers = {n: writer(outcome.effects, names, compiler) for n, outcome in enumerate(outcomes) if not outcome.noise}
    noise = tuple(n for n in range(len(outcomes)) if n not in writers)
    tally: Counter[tuple[int, ...]] = Counter()
    for (transition, times), binding in firings:
        with suppress(ConflictError):
            written = {n: Changes() for n in writers}
            for n, write in writers.items():
                write(transition.state, dict(binding), written[n])
            old = {slot: read(transition.state, slot) for changes in written.values() for slot in changes.values}
            fits = [
                n for n, c in written.items() if all(read(transition.next, s) == v for s, v in (old | c.values).items())
            ]
            if noise and _more_changed(model, transition):
                fits = []
            tally[tuple(fits) or noise] += times
    del tally[()]
    shares = [1.0] * len(outcomes)
    for _ in range(_ROUNDS):
        totals = {fits: count / sum(shares[n] for n in fits) for fits, count in tally.items()}
        shares = [share * sum(total for fits, total in totals.items() if n in fits) for n, share in enumerate(shares)]
    return shares if tally else []


def _more_changed(model: Model, transition: Transition) -> bool:
    """Whether noise must have struck, though the slots that the rule writes may look as in one of its outcomes."""
    try:
        prediction = model.evaluator.predict(transition.state, transition.action)
    except ConflictError:
        return False
    known = {*difference(transition.state, prediction.base), *(s for f in prediction.factors for _, w in f for s in w)}
    return not known.issuperset(difference(transition.state, transition.next))


def _with_shares(rule: Rule, outcomes: Sequence[Outcome], counts: list[float]) -> Rule:
    """The roundest probabilities that the counts support. An outcome that was never drawn is left out."""
    kept = [(outcome, count) for outcome, count in zip(outcomes, counts) if count >= 0.5]
    total = sum(count for _, count in kept)
    shares = [count / total for _, count in kept]
    for steps in (2, 4, 3, 10, 20, 100, 1000, 10**6):
        rounded = [Fraction(max(1, round(share * steps)), steps) for share in shares]
        rounded[shares.index(max(shares))] += 1 - sum(rounded)
        if all(p > 0 and abs(p - share) <= sqrt(share * (1 - share) / total) for p, share in zip(rounded, shares)):
            break
    fitted = (
        old if old.probability == p else replace(old, probability=p, spelling="") for (old, _), p in zip(kept, rounded)
    )
    return replace(rule, outcomes=tuple(fitted))


def _lifted(transition: Transition, binding: Binding) -> tuple[Effect, ...]:
    """What happened to the objects of a firing, in the rule's words."""
    names = {value.id: Var(name) for name, value in binding.items() if isinstance(value, Object)}
    effects: list[Effect] = []
    for slot, value in difference(transition.state, transition.next).items():
        if isinstance(slot, FactSlot):
            if all(id in names for id in slot.row):
                effects.append(SetFact(Atom(slot.relation, tuple(names[id] for id in slot.row)), value))
        elif not isinstance(slot, ValueSlot) and slot.id in names:
            effects.append(
                _change(slot, names[slot.id], transition) if isinstance(slot, Component) else Delete(names[slot.id])
            )
    return tuple(dict.fromkeys(effects))


def _change(slot: Component, owner: Var, transition: Transition) -> Assign:
    old, new = (read(state, slot._replace(part=None)) for state in (transition.state, transition.next))
    if isinstance(new, bool | str):
        return Assign(":=", Attr(owner, slot.attribute), Const(new))
    step = tuple(b - a for a, b in zip(old, new)) if isinstance(new, tuple) else new - old
    return Assign("+=", Attr(owner, slot.attribute), Const(step))
