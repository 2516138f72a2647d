"""The normal forms of type-checked conditions, effects and theories. Each keeps their meaning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import actions_of, rule_constants
from rulekit.logic.formulas import TRUE, And, Exists, Expr, Forall, Not, Or, Variable, all_of, any_of
from rulekit.logic.nodes import N, children
from rulekit.logic.partial import defined, has_value, may_be_none, operands
from rulekit.logic.rules import Assign, Choose, Create, Delete, Effect, ForEach, Reward, Rule, SetFact, T, Trigger, When
from rulekit.logic.schema import ActionType
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import free_variables, substitute


def nnf(condition: Expr, holds: bool = True) -> Expr:
    """The condition, or its opposite, with `not` only on tests that have no opposite of their own.

    Those are facts, calls, boolean attributes, `in`, and comparisons of terms that may be undefined.
    """
    match condition:
        case Not(body):
            return nnf(body, not holds)
        case And(parts) | Or(parts):
            connect = all_of if isinstance(condition, And) == holds else any_of
            return connect(nnf(part, holds) for part in parts)
        case Exists(variables, body) | Forall(variables, body):
            quantify = Exists if isinstance(condition, Exists) == holds else Forall
            return quantify(variables, nnf(body, holds), span=condition.span)
    return condition if holds else negate(condition)


class Guarded(NamedTuple):
    """An effect that happens for each binding of the variables under which the condition holds."""

    variables: tuple[Variable, ...]
    condition: Expr
    effect: Effect


def unnested(effects: Sequence[Effect]) -> Iterator[Guarded]:
    """Each effect that is no `forall` and no `when`, with those around it. No variable may hide another."""
    for effect in effects:
        match effect:
            case When(inner, guard):
                yield from (part._replace(condition=all_of([guard, part.condition])) for part in unnested([inner]))
            case ForEach(variables, inside):
                yield from (part._replace(variables=variables + part.variables) for part in unnested(inside))
            case _:
                yield Guarded((), TRUE, effect)


def executable(effect: Effect) -> Expr:
    """The condition under which an effect reads nothing undefined. Where it does, the action does not apply."""
    match effect:
        case Assign(op, target, value):
            whole = op == ":=" and target is effect.field
            needs = arguments_valued(effect.field) if whole else defined(target)
            return all_of([needs, defined(value) if effect.field.optional else valued(value)])
        case SetFact(atom):
            return arguments_valued(atom)
        case Delete(term) | Reward(term):
            return valued(term)
        case When(inner, condition):
            return wherever((), condition, executable(inner))
        case ForEach(variables, effects):
            return wherever(variables, TRUE, all_of(map(executable, effects)))
        case Choose(variables):
            options = (term for v in variables if v.among for term in children(v.among) if isinstance(term, Expr))
            return all_of([*map(valued, options), _for_every_option(effect)])
        case Create(_, values, _, effects):
            given = (defined(v.value) if v.optional else valued(v.value) for v in values)
            return all_of([*given, *map(executable, effects)])
    return TRUE


def _for_every_option(choice: Choose) -> Expr:
    objects = tuple(variable for variable in choice.variables if not variable.among)
    needed = wherever(objects, choice.condition, all_of(map(executable, choice.effects)))
    for variable in choice.variables:
        if variable.among and needed != TRUE:
            needed = all_of(substitute(needed, {variable.name: option}) for option in options_of(variable))
    return needed


def options_of(variable: Variable) -> Sequence[Expr]:
    """The terms among which a `choose` picks a value. Two of them may be equal, and then count once."""
    match variable.among:
        case f.Options(items):
            return items
        case f.Range(f.Const(int(low)), f.Const(int(high))) if high - low < limits.NORMAL_FORM_CLAUSES:
            return [f.Const(value) for value in range(low, high + 1)]
    message = f"this needs a range of at most {limits.NORMAL_FORM_CLAUSES:,} values between constants"
    raise RulekitError(message, variable.span)


def valued(term: Expr) -> Expr:
    """That a term is neither undefined nor `none`."""
    return all_of([defined(term), has_value(term) if may_be_none(term) else TRUE])


def arguments_valued(expr: Expr) -> Expr:
    return all_of(map(valued, operands(expr)))


def wherever(variables: tuple[Variable, ...], condition: Expr, needed: Expr) -> Expr:
    """That `needed` holds for each binding under which the condition does."""
    if needed == TRUE:
        return TRUE
    body = needed if condition == TRUE else any_of([negate(condition), needed])
    return Forall(variables, body) if variables else body


def for_action(rule: Rule, action: ActionType) -> Rule:
    """The rule as it is for one of its actions, whose constants are written in."""
    trigger = rule.trigger(action.name) or Trigger(action.name)
    constants = {name: value for name, value in action.constant_named.items() if name not in trigger.arguments}
    specific: Rule = substitute(replace(rule, triggers=(trigger,)), constants)
    return specific


def with_parameters(node: N, rule: Rule, action: ActionType) -> N:
    """A rule or a part of it, with the action's names for the arguments in place of the rule's."""
    names = trigger.arguments if (trigger := rule.trigger(action.name)) else ()
    renamed: N = substitute(node, {name: f.Var(parameter.name) for name, parameter in zip(names, action.parameters)})
    return renamed


def without_constants(theory: T) -> T:
    """The theory without `with`: a rule that uses a constant of its actions becomes one rule for each of them."""
    if not any(action.constants for action in theory.schema.actions):
        return theory
    rules: list[Rule] = []
    for rule in theory.rules:
        used = free_variables(rule) & {constant.name for constant in rule_constants(rule, theory)}
        rules += [for_action(rule, action) for action in actions_of(rule, theory)] if used else [rule]
    actions = (
        replace(action, requires=substitute(action.requires, action.constant_named), constants=())
        for action in theory.schema.actions
    )
    return replace(theory, schema=replace(theory.schema, actions=tuple(actions)), rules=tuple(rules))
