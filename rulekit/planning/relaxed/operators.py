"""Rules taken apart into operators: one for each action, outcome and condition under which effects happen."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from rulekit.errors import RulekitError
from rulekit.logic.formulas import TRUE, Attr, Compare, Const, Exists, Expr, Named, Var, Variable, all_of
from rulekit.logic.nodes import Node, rewrite
from rulekit.logic.normalize import nnf, options_of, unnested
from rulekit.logic.rules import Assign, Choose, Delete, Effect, ForEach, Rule, SetFact, Theory, When
from rulekit.logic.schema import ActionType
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand, rename_apart, substitute
from rulekit.logic.unrolling import unrolled

IDENTITY = "`identity"
"""An attribute that every version of an object has in common. No model can have one of this name."""

_MOST_OPTIONS = 64
_FAILURE_COST = 20
"""How many more steps a relaxed plan takes to avoid what is sure to end in noise."""


class Operator(NamedTuple):
    action: str
    parameters: tuple[str, ...]
    variables: tuple[Variable, ...]
    """The parameters, and all others that the condition and the effects use."""
    condition: Expr
    effects: tuple[Effect, ...]
    cost: float
    """The expected number of tries, and more for the risk of noise in each."""


def operators(theory: Theory, changing_classes: Container[str]) -> Iterator[Operator]:
    for action in theory.schema.actions:
        for rule in theory.rules_about[action.name]:
            yield from _operators(action, rule, theory, changing_classes)


def _operators(action: ActionType, rule: Rule, theory: Theory, changing: Container[str]) -> Iterator[Operator]:
    trigger = rule.trigger(action.name)
    names = (trigger and trigger.arguments) or tuple(f"`{parameter.name}" for parameter in action.parameters)
    parameters = tuple(Variable(name, parameter.type) for name, parameter in zip(names, action.parameters))
    requires = substitute(action.requires, {p.name: Var(name) for name, p in zip(names, action.parameters)})
    if rule.stage > theory.stages_of(action.name)[0]:
        requires = TRUE  # It holds of the first state, and a later stage reads another.
    rule = rename_apart(unrolled(rule), set(names))
    even = Fraction(1, len(rule.possible))
    chances = rule.chances if rule.fixed_chances else [(even, outcome) for outcome in rule.possible]
    risk = sum(chance for chance, outcome in chances if outcome.noise)
    for chance, outcome in chances:
        groups: dict[tuple[tuple[Variable, ...], Expr], list[Effect]] = {}
        for variables, condition, effect in unnested([rewrite(effect, _any_choice) for effect in outcome.effects]):
            if isinstance(effect, Assign | SetFact | Delete):
                groups.setdefault((variables, condition), []).append(effect)
        for (variables, condition), effects in groups.items():
            whole = When(ForEach((), tuple(effects)), all_of([requires, rule.context, condition]))
            named, identities, whole = _without_names(expand(whole, theory), theory, changing)
            variables = (*parameters, *rule.variables, *variables, *named)
            condition = _normal(all_of([*identities, whole.condition]), variables)
            cost = float((1 + risk * _FAILURE_COST) / chance)
            yield Operator(action.name, names, variables, condition, whole.effect.effects, cost)


def _any_choice(node: Node) -> Node:
    """Every option of a `choose` can be had. A variable over values stays if they cannot be written out."""
    if not isinstance(node, Choose):
        return node
    options = [When(ForEach((), node.effects), node.condition)]
    variables = [*node.variables]
    for variable in node.variables:
        with suppress(RulekitError):
            if variable.among and len(values := options_of(variable)) * len(options) <= _MOST_OPTIONS:
                options = [substitute(option, {variable.name: value}) for option in options for value in values]
                variables.remove(variable)
    return ForEach(tuple(variables), tuple(options))


def prepared(condition: Expr, theory: Theory, changing_classes: Container[str]) -> Expr:
    """A goal or an ending in the form that operators have their conditions in."""
    named, identities, condition = _without_names(expand(condition, theory), theory, changing_classes)
    return _normal(Exists(named, all_of([*identities, condition])) if named else condition, ())


def _normal(condition: Expr, variables: Sequence[Variable]) -> Expr:
    return rename_apart(nnf(simplify(unrolled(condition))), {variable.name for variable in variables})


def _without_names(
    node: Node, theory: Theory, changing: Container[str]
) -> tuple[tuple[Variable, ...], list[Expr], Any]:
    """A name stands for only one version of an object, so a variable over all of them takes its place."""
    variables: dict[str, Variable] = {}

    def change(part: Node) -> Node:
        match part:
            case Attr(Named(name)) if (cls := theory.schema.object_named[name].cls) in changing:
                return replace(part, owner=Var(variables.setdefault(name, Variable.of(f"``{name}", cls)).name))
        return part

    node = rewrite(node, change)
    tests: list[Expr] = [Compare("=", Attr(Var(v.name), IDENTITY), Const(name)) for name, v in variables.items()]
    return tuple(variables.values()), tests, node
