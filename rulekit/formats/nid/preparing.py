"""Each action's rules in the shape that NID needs: about its arguments, or about one object at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rulekit.errors import RulekitError
from rulekit.formats.nid.components import by_component
from rulekit.logic.checking import type_of, typer_of
from rulekit.logic.formulas import Exists, Var, Variable, all_of, conjuncts
from rulekit.logic.layout import show_block
from rulekit.logic.nodes import N, Node, rewrite, walk
from rulekit.logic.rules import Assign, Definition, ForEach, Rule, Theory, Trigger, When
from rulekit.logic.schema import ActionType
from rulekit.logic.simplify import nnf, simplify
from rulekit.logic.substitution import expand, free_variables, rename_apart, substitute
from rulekit.logic.types import BOOL

_SUBJECT = "it"


class Preparer:
    def __init__(self, theory: Theory, native: bool) -> None:
        """The rules of a `native` theory already have NID's meaning."""
        self._native = native
        self._theory = theory
        self._typer = typer_of(theory)
        self._kept = {
            definition.name
            for definition in theory.definitions
            if all(parameter.classes for parameter in definition.parameters)
            and type_of(definition.body, theory, definition.parameters) == BOOL
        }
        """The definitions that become derived symbols. The others take or give values, and are written out."""

    def definitions(self) -> dict[str, Definition]:
        kept = (definition for definition in self._theory.definitions if definition.name in self._kept)
        return {d.name: self._plain(expand(d, self._theory, self._kept), d.parameters) for d in kept}

    def per_object(self, action: ActionType) -> bool:
        """Whether the action has no arguments, and changes the attributes of whichever objects there are."""
        rules = [rule for rule in self._theory.rules if rule.trigger(action.name)]
        return not action.parameters and any(isinstance(node, Assign) for rule in rules for node in walk(rule))

    def rules(self, action: ActionType) -> dict[tuple[Variable, ...], list[Rule]]:
        """The action's rules by their NID arguments, with only their deictic references as variables."""
        for parameter in action.parameters:
            if not parameter.classes:
                raise RulekitError("the arguments of a NID action are objects", parameter.span)
        groups: dict[tuple[Variable, ...], list[Rule]] = {}
        for source in self._theory.rules:
            if trigger := source.trigger(action.name):
                for rule in _lifted(self._merged(source, trigger, action)):
                    for arguments, prepared in self._by_arguments(rule, action):
                        prepared = prepared if self._native else _hidden(prepared)
                        groups.setdefault(arguments, []).append(self._plain(prepared, arguments))
        return groups

    def _merged(self, rule: Rule, trigger: Trigger, action: ActionType) -> Rule:
        """The rule with the action's names for the arguments and its `requires`, under its text as a comment."""
        names = [parameter.name for parameter in action.parameters]
        renamed = substitute(rule, {own: Var(name) for own, name in zip(trigger.arguments, names)})
        renamed = rename_apart(expand(renamed, self._theory, self._kept), {*names, _SUBJECT})
        context = all_of([expand(action.requires, self._theory, self._kept), renamed.context])
        text = tuple(f" {line}" for line in show_block(rule).splitlines())
        return replace(renamed, context=context, above=text, beside=())  # type: ignore[no-any-return]

    def _by_arguments(self, rule: Rule, action: ActionType) -> Iterator[tuple[tuple[Variable, ...], Rule]]:
        if not self.per_object(action):
            yield action.parameters, rule
            return
        affected = [name for node in walk(rule) if isinstance(node, Assign) for name in free_variables(node.target)]
        subject = next((v for v in rule.variables if v.name in affected[:1]), next(iter(rule.variables), None))
        if subject is None:
            raise RulekitError("NID draws for one object at a time here, and this rule draws once for all", rule.span)
        others = tuple(variable for variable in rule.variables if variable is not subject)
        about_subject = substitute(replace(rule, variables=others), {subject.name: Var(_SUBJECT)})
        for cls in self._theory.schema.with_subclasses(subject.classes):
            yield (Variable.of(_SUBJECT, cls),), about_subject

    def _plain(self, statement: N, arguments: tuple[Variable, ...]) -> N:
        """Without vectors, and with `not` only on single tests."""

        def normal(node: Node) -> Any:
            match node:
                case Rule():
                    return replace(node, context=nnf(node.context))
                case Definition():
                    return replace(node, body=nnf(node.body))
                case When():
                    return replace(node, condition=nnf(node.condition))
            return node

        scope = {argument.name: argument.type for argument in arguments}
        return rewrite(simplify(by_component(simplify(statement), scope, self._typer)), normal)  # type: ignore[no-any-return]


def _lifted(rule: Rule) -> Iterator[Rule]:
    """A certain rule's `forall` effects as rules of their own."""
    outcome = rule.outcomes[0]
    if len(rule.outcomes) > 1 or rule.variables or not any(isinstance(e, ForEach) for e in outcome.effects):
        yield rule
        return
    if rest := tuple(effect for effect in outcome.effects if not isinstance(effect, ForEach)):
        yield replace(rule, outcomes=(replace(outcome, effects=rest),))
    for effect in outcome.effects:
        if isinstance(effect, ForEach):
            yield replace(rule, variables=effect.variables, outcomes=(replace(outcome, effects=effect.effects),))


def _hidden(rule: Rule) -> Rule:
    """A certain rule with the variables that no effect uses under `exists`, where they need not be unique."""
    used = {name for outcome in rule.outcomes for name in free_variables(outcome)}
    idle = tuple(variable for variable in rule.variables if variable.name not in used)
    if rule.stochastic or not idle:
        return rule
    names = {variable.name for variable in idle}
    parts = conjuncts(rule.context)
    inner = Exists(idle, all_of(part for part in parts if names & free_variables(part)))
    context = all_of([*(part for part in parts if not names & free_variables(part)), inner])
    return replace(rule, variables=tuple(v for v in rule.variables if v not in idle), context=context)
