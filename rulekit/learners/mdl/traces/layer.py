"""Before the engine, wrong records are corrected and failures set aside. After it, actions get their `requires`.

Preconditions leave out only steps in which nothing happened, so a world in which things happen whatever the action
does is left to the engine as it is.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from rulekit.errors import counted
from rulekit.learners.induction.budget import Budget
from rulekit.learners.mdl.traces.avoidance import avoided
from rulekit.learners.mdl.traces.operators import as_operator, fact_effects, is_plain, own_rules, with_requirements
from rulekit.learners.mdl.traces.preconditions import held, is_vacuous, without_mirror_images
from rulekit.learners.mdl.traces.records.cleaning import Misrecording, misrecording
from rulekit.learners.mdl.traces.steps import by_action
from rulekit.logic.checking import checked
from rulekit.logic.formulas import FALSE, Atom, all_of
from rulekit.logic.nodes import commented
from rulekit.logic.printer import show
from rulekit.logic.schema import ActionType
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import free_variables
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_STATES = 1_000
"""The sample of states in which an atom is checked for being always true."""


class Traces:
    def __init__(self, vocabulary: Model, transitions: Sequence[Transition], budget: Budget) -> None:
        self._vocabulary, self._budget = vocabulary, budget
        self.transitions = self.admitted = transitions
        """All of them, as they should have been recorded; and those that meet the preconditions."""
        self._misrecording: Misrecording | None = None
        self._steps: dict[str, list[Transition]] = {}
        self._held: dict[str, list[Atom]] = {}
        """For each action that takes objects or changes facts."""
        try:
            if vocabulary.schema.relations:
                self._prepare()
        except KeyboardInterrupt:
            budget.interrupted = True

    def _prepare(self) -> None:
        deadline = self._budget.deadline
        half = Budget(deadline and (deadline + time.monotonic()) / 2)
        self._misrecording = misrecording(self._vocabulary, self.transitions, half)
        self.transitions = self.admitted = self._misrecording.steps if self._misrecording else self.transitions
        self._steps, guarded = by_action(self.transitions), self._vocabulary
        for name, steps in self._steps.items():
            action = self._vocabulary.schema.action_named[name]
            if any(p.classes for p in action.parameters) or any(s.state.tables != s.next.tables for s in steps):
                self._held[name] = self._always(action, [*filter(_is_eventful, steps)] or steps)
                guarded = with_requirements(guarded, name, self._held[name])
        if any(self._held.values()):
            applicable = guarded.evaluator.applicable
            self.admitted = [t for t in self.transitions if self._budget.spent or applicable(t.state, t.action)]

    def _always(self, action: ActionType, steps: Sequence[Transition]) -> list[Atom]:
        dropped = self._misrecording.dropped if self._misrecording and self._misrecording.approximate else 0
        return held(self._vocabulary, action, steps, dropped, self._budget)

    def completed(self, model: Model) -> tuple[Model, list[str]]:
        """The engine's model of the admitted transitions with all preconditions, and remarks on those."""
        try:
            return self._completed(model) if self._steps else (model, [])
        except KeyboardInterrupt:
            self._budget.interrupted = True  # Which leaves out all that takes time.
            return self._completed(model)

    def _completed(self, model: Model) -> tuple[Model, list[str]]:
        remarks = []
        if self._misrecording:
            records = counted(self._misrecording.corrected, "record")
            remarks.append(f"{records} of facts seemed wrong, and the rules are learned from corrections.")
        for action in model.schema.actions:
            if action.name in self._held:
                model = as_operator(model, action) if _is_own(model, action.name) else model
                model = with_requirements(model, action.name, self._preconditions(model, action))
            elif action.name not in self._steps:
                never = commented(replace(action, requires=FALSE), "never seen")
                model = _with_action(model, never)
                remarks.append(f"`{action.name}` was never seen, so it requires `false` and no plan takes it.")
        model = checked(model)
        operators = (name for name in self._held if _is_own(model, name) and not self._budget.spent)
        worked = {name: [*filter(_is_eventful, self._steps[name])] for name in operators}
        for name, conditions in avoided(model, worked, self.transitions, self._budget).items():
            action = model.schema.action_named[name]
            model = _with_action(model, replace(action, requires=all_of([action.requires, *map(negate, conditions)])))
            for condition in map(show, conditions):
                remarks.append(f"`{name}` was never taken where `{condition}` held, so it requires the opposite.")
        return checked(model), remarks

    def _preconditions(self, model: Model, action: ActionType) -> list[Atom]:
        atoms, steps, rules = self._held[action.name], self._steps[action.name], own_rules(model, action)
        if not atoms or self._budget.spent:
            return atoms
        idle = [step for step in steps if not _is_eventful(step)]
        failed = bool(idle) and not (all(map(is_plain, rules)) and all(_needless(model, step) for step in idle))
        if idle and not failed:
            atoms = self._always(action, steps)
        sample = Random(0).sample(self.transitions, min(_STATES, len(self.transitions)))
        states = [step.state for step in (*idle[:_STATES], *sample)]
        # Only traces without failures say nothing against a precondition that is always true.
        trusted = [atom for atom in atoms if free_variables(atom) and not failed and _is_own(model, action.name)]
        atoms = [atom for atom in atoms if atom in trusted or not is_vacuous(atom, action, model, states)]
        removed = [effect.atom for effect in fact_effects(rules) if not effect.holds]
        return without_mirror_images(atoms, removed, [step.state for step in steps], bool(self._misrecording))


def _is_eventful(step: Transition) -> bool:
    return step.terminal or bool(step.reward) or step.state != step.next


def _needless(model: Model, step: Transition) -> bool:
    """Whether the action applied, and its effects held already."""
    prediction = model.evaluator.attempt(step.state, step.action)
    return prediction is not None and prediction.most_likely() == step.state


def _is_own(model: Model, name: str) -> bool:
    """Whether all chance under an action is about its arguments, so that nothing happens of itself."""
    chancy = (rule for rule in model.rules_about[name] if rule.stochastic)
    return all(len(rule.triggers) == 1 and free_variables(replace(rule, triggers=())) for rule in chancy)


def _with_action(model: Model, action: ActionType) -> Model:
    actions = tuple(action if other.name == action.name else other for other in model.schema.actions)
    return replace(model, schema=replace(model.schema, actions=actions))
