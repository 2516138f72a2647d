"""The learner: it keeps what it sees, and has the engine fit rules to it when those that it has are surprised."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

from rulekit.errors import RulekitError
from rulekit.learners.base import Learner
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.vocabulary import with_references
from rulekit.learners.mdl.declarations import with_missing_declarations
from rulekit.learners.mdl.evidence import Evidence
from rulekit.learners.mdl.fitting import Fit, fitted
from rulekit.learners.mdl.traces.inference import inferred
from rulekit.learners.mdl.traces.signature import Signature
from rulekit.logic.schema import Schema
from rulekit.runtime.model import Model
from rulekit.runtime.plain import as_transition
from rulekit.runtime.prediction import NOISE_DENSITY, Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition

KEPT = 100_000
"""Past so many transitions, one that exact rules foresaw is counted but not kept."""
PAUSE = 24
"""`update` lets at least so many transitions pass between two fits,"""
GROWTH = 0.4
"""and this share of the data after a surprise;"""
GROWTH_UNDER_CHANCE = 4.0
"""or this, without one or where chance rules,"""
CHANCE_RULES = 0.25
"""which is when inexact rules have missed this share of the transitions since the last fit."""
DRIFT = 0.1
"""Probabilities are worked out anew when the data has grown by this share."""


class Mdl(Learner):
    """Chooses the rules that describe its observations most briefly: minimum description length.

    A `signature` declares names, and its definitions become conditions that cost little to use.
    """

    keeps_data = True

    def __init__(self, signature: Model | None = None) -> None:
        super().__init__()
        self._signature = signature and Signature(signature)
        self._transitions: list[Transition] = []
        self._fit = Fit(Evidence(Model(Schema())))
        self._schema = self._watcher.schema()
        self._seen = self._fitted = self._missed = 0
        self._surprised = signature is not None
        self._budget, self._online = Budget(), False
        self._shown: Model | None = None

    def fit(self, transitions: Iterable[Any]) -> Self:
        for transition in map(as_transition, transitions):
            self._admit(transition)
            self._watcher.see(transition)
            self._keep(transition)
        self._current()
        return self

    def _keep(self, transition: Transition) -> None:
        self._transitions.append(transition)
        self._seen += 1
        self._surprised = True

    def update(self, transition: Transition) -> bool | None:
        self._admit(transition)
        self._online = True
        return super().update(transition)

    def _admit(self, transition: Transition) -> None:
        if self._signature:
            self._signature.admit(transition)

    def _learn(self, transition: Transition) -> bool | None:
        if self.patient:
            self._keep(transition)
            return None
        foreseen, possible = self._check(transition)
        self._surprised |= not possible or self._watcher.schema() is not self._schema
        if self._surprised or not (self._exact and len(self._transitions) >= KEPT):
            self._transitions.append(transition)
        self._seen += 1
        if not self._surprised:
            self._fit.evidence.see(transition)
            self._shown = None
        self._missed += not foreseen
        random = not self._exact and self._missed > CHANCE_RULES * (self._seen - self._fitted)
        pause = max(PAUSE, self._fitted * (GROWTH if self._surprised and not random else GROWTH_UNDER_CHANCE))
        if (self._surprised or not self._exact) and self._seen >= self._fitted + pause:
            self._refit()
        return foreseen

    @property
    def _exact(self) -> bool:
        return not (self._fit.evidence.model.stochastic or self._fit.evidence.wrong)

    def _check(self, transition: Transition) -> tuple[bool, bool]:
        """Whether the rules so far gave the likeliest result, and whether they allowed it at all."""
        evaluator, after = self._fit.evidence.model.evaluator, transition.next
        try:
            prediction = evaluator.predict(transition.state, transition.action)
            ending = evaluator.end_probability(prediction, after)
        except (RulekitError, KeyError, TypeError):  # The state is of a kind that the rules did not allow for.
            return False, False
        paid = transition.reward is None or not self._exact or prediction.reward == transition.reward
        if not paid or ending == (not transition.terminal):
            return False, False
        if prediction.same(prediction.most_likely(), after):
            return (ending > 0.5) == transition.terminal, True
        return False, prediction.probability(after) > prediction.noise * NOISE_DENSITY

    def _predict(self, state: State, action: Action) -> Prediction:
        return self._current().evidence.model.evaluator.predict(state, action)

    def model(self) -> Model:
        fit = self._current()
        if self._signature and self._seen:
            self._signature.warn_of_missing_facts(self._watcher.schema())
        self._shown = self._shown or fit.evidence.annotated()
        return self._shown

    def progress(self) -> dict[str, int]:
        return {"rules": len(self._fit.evidence.model.rules)}

    def activity(self) -> str:
        return self._budget.status and f"explaining {self._budget.status}"

    def remarks(self) -> list[str]:
        fit = self._current()
        return [*fit.remarks, *fit.evidence.remarks()]

    def _current(self) -> Fit:
        # Steps that were foreseen still sharpen probabilities, and show what actions avoid.
        drifting = not self._exact or bool(self._schema.relations)
        due = self._surprised or (drifting and self._seen > self._fitted * (1 + DRIFT))
        if due and not (self._fitted and Budget(self.deadline).spent):
            self._refit()
        return self._fit

    def _refit(self) -> None:
        """A fit that is cut short only replaces no rules at all."""
        seen, self._budget = self._watcher.schema(), Budget(self.deadline)
        fit = fitted(self._vocabulary(seen, self._transitions), self._transitions, self._budget, not self._online)
        if not (self._budget.spent and self._fit.evidence.model.rules):
            self.revision += _conditions(fit.evidence.model) != _conditions(self._fit.evidence.model)
            self._fit, self._shown = fit, None
        self._schema, self._fitted, self._missed = seen, self._seen, 0
        self._surprised, self._budget.status = False, ""
        if self._budget.interrupted:
            raise KeyboardInterrupt

    def _vocabulary(self, seen: Schema, transitions: Sequence[Transition]) -> Model:
        if not self._signature:
            return Model(with_references(inferred(seen, transitions), transitions))
        declared = self._signature.schema_for(seen)
        return replace(
            self._signature.model,
            schema=with_references(with_missing_declarations(declared, seen), transitions, declared),
        )


def _conditions(model: Model) -> object:
    """All that a model's rules say but for their probabilities."""
    rules = {(r.triggers, r.variables, r.context, frozenset(o.effects for o in r.outcomes)) for r in model.rules}
    return model.schema.actions, model.definitions, rules, model.endings
