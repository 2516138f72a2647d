"""The learner: it keeps what it sees, and fits rules to all of it when those that it has are surprised."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.learners.base import Learner, with_evidence
from rulekit.learners.mdl.declarations import completed
from rulekit.learners.mdl.drafting.drafts import draft_rules
from rulekit.learners.mdl.laws.enacting import Findings, Lawgiver
from rulekit.learners.mdl.laws.sharing import Memos
from rulekit.learners.mdl.observations.data import Data
from rulekit.learners.mdl.observations.store import Store
from rulekit.learners.mdl.observations.vocabulary import Vocabulary
from rulekit.learners.mdl.remarks import shortfalls
from rulekit.learners.mdl.writing.rules import write_model
from rulekit.logic.schema import Schema
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.model import Model
from rulekit.runtime.plain import ActionLike, StateLike, as_action, as_state
from rulekit.runtime.prediction import NOISE_DENSITY, Prediction
from rulekit.runtime.transition import Transition

KEPT = 100_000
"""Past so many transitions, one that rules without exceptions foresaw is counted but not kept."""
PAUSE = 24
"""`update` lets at least so many transitions pass between two fits,"""
GROWTH = 0.25
"""and this share of the data; twice that while the rules have chance or exceptions."""
EFFORT_PER_STEP = 20
"""After a laborious fit it waits a transition for each so many candidates, until the data is four times as large."""
DRIFT = 0.02
"""Probabilities are worked out anew when the draws that they rest on have grown by this share."""


class _Check(NamedTuple):
    """How a model fared on a transition."""

    foreseen: bool
    possible: bool
    certain: bool


@dataclass
class _Fit:
    """Rules, and how they have fared since they were fitted to `size` transitions."""

    model: Model
    size: int = 0
    evidence: dict[int, list[int]] = field(default_factory=dict)
    """For each rule, by its `id`: how often it fired, and how often it was right."""
    draws: int = 0
    """The firings of rules with chance, among the fitted transitions."""
    flawless: bool = False
    source: tuple[Data, Findings] | None = None
    surprised: bool = False
    new_draws: int = 0
    shown: Model | None = None
    """The model with its evidence, until that changes."""

    @cached_property
    def pause(self) -> float:
        """How many transitions `update` lets pass before the next fit."""
        toil = min(self.source[0].effort / EFFORT_PER_STEP, 3 * self.size) if self.source else 0
        return max(PAUSE, self.size * GROWTH * (1 if self.flawless else 2), toil)


class Mdl(Learner):
    """Chooses the rules that describe its observations most briefly: minimum description length.

    A `signature` declares names, and its definitions become conditions that cost little to use.
    """

    def __init__(self, signature: Model | None = None) -> None:
        super().__init__()
        self._signature = signature
        self._vocabulary = Vocabulary(signature or Model(Schema()))
        self._store = Store()
        self._memos: Memos = {}
        self._seen = 0
        self._schema = self._watcher.schema()
        self._fit = _Fit(Model(self._schema), surprised=signature is not None)
        self._relational: Learner | None = None
        if signature and signature.schema.relations:
            self._hand_over()

    def update(self, transition: Transition) -> bool | None:
        if not self._relational and (transition.state.tables or transition.next.tables):
            self._hand_over()
        if not self._relational:
            return super().update(transition)
        foreseen = self._relational.update(transition)
        self.revision = self._relational.revision
        return foreseen

    def _learn(self, transition: Transition) -> bool:
        fit, check = self._fit, self._check(transition)
        fit.surprised |= not check.possible or self._watcher.schema() is not self._schema
        if fit.surprised or not (fit.flawless and len(self._store) >= KEPT):
            try:
                self._store.add(transition)
            except OverflowError:
                raise RulekitError(f"an attribute is beyond ±{limits.INTEGER:,}", transition.span) from None
        self._seen += 1
        fit.new_draws += not check.certain
        self._count(transition)
        if (fit.surprised or fit.new_draws) and self._seen >= fit.size + fit.pause:
            self._refit()
        return check.foreseen

    def predict(self, state: StateLike, action: ActionLike) -> Prediction:
        if self._relational:
            return self._relational.predict(state, action)
        return self._current().model.evaluator.predict(as_state(state), as_action(action))

    def model(self) -> Model:
        if self._relational:
            return self._relational.model()
        fit = self._current()
        if fit.shown is None:
            rules = tuple(with_evidence(rule, *fit.evidence[id(rule)]) for rule in fit.model.rules)
            fit.shown = replace(fit.model, rules=rules)
        return fit.shown

    def progress(self) -> dict[str, int]:
        return self._relational.progress() if self._relational else {"rules": len(self._fit.model.rules)}

    def remarks(self) -> list[str]:
        if self._relational:
            return self._relational.remarks()
        source = self._current().source
        return shortfalls(*source) if source else []

    def _check(self, transition: Transition) -> _Check:
        evaluator, state, after = self._fit.model.evaluator, transition.state, transition.next
        try:
            prediction = evaluator.predict(state, transition.action)
        except ConflictError:  # The state has two objects where all before had one.
            return _Check(False, False, False)
        if evaluator.ended(after) != transition.terminal:
            return _Check(False, False, prediction.certain)
        if (likeliest := prediction.most_likely()) == after:
            return _Check(True, True, prediction.certain)
        after = after.updated(delete=[thing for thing in after.objects if not state.find(thing.id)])
        chance = prediction.probability(after) - prediction.noise * NOISE_DENSITY
        return _Check(likeliest == after, chance > 0, prediction.certain)

    def _count(self, transition: Transition) -> None:
        """Keeps the evidence up to date without a fit. After a surprise, the next fit counts it all."""
        if not (fit := self._fit).surprised:
            for rule, _ in fit.model.evaluator.firings(transition.state, transition.action):
                fit.evidence[id(rule)][0] += 1
                fit.evidence[id(rule)][1] += 1
                fit.shown = None

    def _current(self) -> _Fit:
        if self._fit.surprised or self._fit.new_draws > DRIFT * self._fit.draws:
            self._refit()
        return self._fit

    def _refit(self) -> None:
        """Nothing changes until the new rules are complete, so an interruption loses only this fit."""
        seen, signature = self._watcher.schema(), self._signature
        before, found = self._fit.source or (None, None)
        data = Data(self._store, completed(signature.schema, seen) if signature else seen, found.noise if found else 0)
        if before and before.bundles != data.bundles:
            self._memos.clear()
        findings = Lawgiver(data, self._vocabulary, self._memos).findings()
        drafts = draft_rules(data, findings)
        given, domain = (signature.definitions, signature.domain) if signature else ((), None)
        model = write_model(data, drafts, findings.ending and findings.ending.formula, given, domain)
        evidence = {id(rule): [draft.fired, draft.right] for rule, draft in zip(model.rules, drafts)}
        draws = sum(draft.fired for rule, draft in zip(model.rules, drafts) if rule.stochastic)
        flawless = not model.stochastic and not any(ledger.strays.any() for ledger in findings.ledgers)
        self.revision += _conditions(model) != _conditions(self._fit.model)
        self._fit, self._schema = _Fit(model, self._seen, evidence, draws, flawless, (data, findings)), seen

    def _hand_over(self) -> None:
        """Facts need the relational learner. It gets the transitions so far, which had none."""
        from rulekit.learners.mdl.relational import Relational

        relational = Relational(self._signature)
        for transition in Data(self._store, self._watcher.schema()).transitions():
            relational.update(transition)
        self._relational = relational


def _conditions(model: Model) -> object:
    """All that a model's rules say but for their probabilities."""
    rules = {(r.triggers, r.variables, r.context, frozenset(o.effects for o in r.outcomes)) for r in model.rules}
    return model.definitions, rules, model.endings
