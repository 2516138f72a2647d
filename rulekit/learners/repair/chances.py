"""A rule's probabilities fitted to the data, with an outcome more or less where the data asks for that."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rulekit.learners.induction.coding import snapped
from rulekit.learners.induction.outcomes import Candidate, Distribution, Examples
from rulekit.learners.repair.bindings import Bindings
from rulekit.learners.repair.effects import explanations, inside
from rulekit.learners.repair.hypotheses import Case, Edit, Hypothesis, Priced
from rulekit.learners.repair.sites import sites
from rulekit.learners.repair.tweaks import retyped_constants
from rulekit.logic.dependencies import rule_arguments, rule_constants
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Choose, Create, Effect, End, Outcome, Reward, Rule
from rulekit.runtime.changes import Changes, ConflictError, difference, read
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.effects import writer
from rulekit.runtime.evaluator import Binding
from rulekit.runtime.joins import Undefined
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

REFIT = 9.0
"""With one nat for each outcome. Luck alone gains that much less than once in 50,000 times."""
_NEW_OUTCOME = 5.0
_LEAST_SHARE, _LEAST_COUNT = 0.04, 4
"""A new outcome that is rarer than this is taken for wrong records."""

_Firing = tuple[Case, State, Binding]
"""A case, the state that the rule's stage reads in it, and a binding there."""


def refitted(rule: Rule, hypothesis: Hypothesis) -> Iterator[Priced]:
    if _countable(rule) and (shares := _fitted(rule, rule.outcomes, _firings(rule, hypothesis), hypothesis.model)):
        yield REFIT + len(shares), _with_shares(rule, rule.outcomes, shares)


def with_outcome_added(rule: Rule, bindings: Bindings) -> Iterator[Priced]:
    hypothesis = bindings.hypothesis
    if not (_countable(rule) and (firings := _firings(rule, hypothesis))):
        return
    alike = [new for old in rule.outcomes for price, new in retyped_constants(old, bindings) if price <= 3]
    for effects in dict.fromkeys([(), *_commonest_changes(rule, bindings), *(outcome.effects for outcome in alike)]):
        new = all(effects != old.effects or old.noise for old in rule.outcomes)
        if new and hypothesis.tried(Edit(0, {hypothesis.end: replace(rule, outcomes=(Outcome(effects),))})):
            outcomes = [*rule.outcomes, Outcome(effects)]
            shares = _fitted(rule, outcomes, firings, hypothesis.model)
            if shares and shares[-1] >= max(_LEAST_COUNT, _LEAST_SHARE * sum(shares)):
                yield REFIT + _NEW_OUTCOME + len(shares) + len(effects), _with_shares(rule, outcomes, shares)


def _countable(rule: Rule) -> bool:
    """Whether its probabilities are numbers, and what a firing writes tells which outcome it drew."""
    return rule.fixed_chances and not any(isinstance(node, Choose | Create | Reward | End) for node in walk(rule))


def _commonest_changes(rule: Rule, bindings: Bindings) -> list[tuple[Effect, ...]]:
    """What happened to the objects of the rule's firings in the unexplained cases."""
    site = next(site for site in sites(rule, bindings.model) if isinstance(site.node, Outcome))
    by_firing: dict[int, dict[object, Effect]] = {}
    for each in explanations(inside(site), bindings):
        for row in np.flatnonzero(each.rows).tolist():
            by_firing.setdefault(row, {}).setdefault(each.subject, each.effect)
    return [effects for effects, _ in Counter(tuple(own.values()) for own in by_firing.values()).most_common(3)]


def _firings(rule: Rule, hypothesis: Hypothesis) -> list[_Firing]:
    evaluator = replace(hypothesis.model, rules=(*hypothesis.model.before(rule.stage), rule)).evaluator
    cases = (case for topic, cases in hypothesis.cases.items() if topic and rule.trigger(topic) for case in cases)
    return [
        (case, hypothesis.at_stage(rule.stage, case.transition).state, firing.binding)
        for case in cases
        for firing in evaluator.firings(case.transition.state, case.transition.action)
        if firing.rule is rule
    ]


def _fitted(rule: Rule, outcomes: Sequence[Outcome], firings: list[_Firing], model: Model) -> list[float]:
    """How often each outcome was drawn."""
    variables = (*rule_constants(rule, model), *rule_arguments(rule, model), *rule.variables)
    compiler, names = Compiler(model), [variable.name for variable in variables]
    writers = {n: writer(outcome.effects, names, compiler) for n, outcome in enumerate(outcomes) if not outcome.noise}
    noise = tuple(n for n in range(len(outcomes)) if n not in writers)
    rows: list[list[bool]] = []
    for (transition, times, _), state, binding in firings:
        with suppress(ConflictError, Undefined):
            written = {n: Changes() for n in writers}
            for n, write in writers.items():
                write(state, dict(binding), written[n])
            old = {slot: read(state, slot) for changes in written.values() for slot in changes.values}
            fits = [
                n for n, c in written.items() if all(read(transition.next, s) == v for s, v in (old | c.values).items())
            ]
            if noise and _more_changed(model, transition):
                fits = []
            rows += [[n in (fits or noise) for n in range(len(outcomes))]] * times * bool(fits or noise)
    if not rows:
        return []
    candidates = [Candidate((), 0, frozenset(), column) for column in np.array(rows, float).T]
    examples = Examples(candidates, np.zeros(len(rows)), np.ones(len(rows), bool))
    return [*examples.shares(examples.all, Distribution(0, dict.fromkeys(range(len(outcomes)), 0))).values()]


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
    rounded, _ = snapped([count for _, count in kept])
    fitted = (
        old if old.probability == p else replace(old, probability=p, spelling="") for (old, _), p in zip(kept, rounded)
    )
    return replace(rule, outcomes=tuple(fitted))
