"""An action's rules in the form of an operator: what they all ask of its arguments is in its `requires`."""

from collections.abc import Sequence
from dataclasses import replace

from rulekit.logic.formulas import TRUE, Expr, Var, all_of, conjuncts
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Effect, Outcome, Rule, SetFact, Trigger
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables, rename_apart, substitute
from rulekit.runtime.model import Model


def with_requirements(model: Model, name: str, conditions: Sequence[Expr]) -> Model:
    actions = (
        replace(action, requires=all_of(dict.fromkeys([*conditions, *conjuncts(action.requires)])))
        if action.name == name
        else action
        for action in model.schema.actions
    )
    return replace(model, schema=replace(model.schema, actions=tuple(actions))) if conditions else model


def own_rules(model: Model, action: ActionType) -> list[Rule]:
    """The action's rules as if they were for it alone, in the names of its parameters."""
    names = tuple(parameter.name for parameter in action.parameters)
    found = []
    for rule in model.rules_about[action.name]:
        old = next((trigger.arguments for trigger in rule.triggers if trigger.action == action.name), ())
        own = rename_apart(replace(rule, triggers=()), {*names, *old})
        own = substitute(own, dict(zip(old, map(Var, names))))
        found.append(replace(own, triggers=(Trigger(action.name, names),)))
    return found


def is_plain(rule: Rule) -> bool:
    """Whether it has the same effects whenever its action applies."""
    return rule.context == TRUE and not (rule.variables or rule.stochastic)


def fact_effects(rules: Sequence[Rule]) -> list[SetFact]:
    return [node for rule in rules for node in walk(rule) if isinstance(node, SetFact)]


def as_operator(model: Model, action: ActionType) -> Model:
    """The same model. Rules that the action shares with others are only taken from those if that leaves it just one."""
    rules, names = own_rules(model, action), {parameter.name for parameter in action.parameters}
    shared = [
        part
        for part in (conjuncts(rules[0].context) if rules else ())
        if free_variables(part) <= names and all(part in conjuncts(rule.context) for rule in rules)
    ]
    rules = [replace(r, context=all_of(p for p in conjuncts(r.context) if p not in shared)) for r in rules]
    if plain := [rule for rule in rules if is_plain(rule)]:
        effects = sorted((effect for rule in plain for effect in rule.outcomes[0].effects), key=_place)
        rules = [replace(plain[0], outcomes=(Outcome(tuple(effects)),)), *(r for r in rules if not is_plain(r))]
    alone = all(len(rule.triggers) == 1 for rule in model.rules_about[action.name])
    if action.constants or not (alone or (plain and len(rules) == 1)):
        return model
    everything = [Trigger(other.name) for other in model.schema.actions]
    others = []
    for rule in model.rules:
        triggers = rule.triggers or everything
        if rest := tuple(trigger for trigger in triggers if trigger.action != action.name):
            others.append(replace(rule, triggers=rest))
    return with_requirements(replace(model, rules=(*others, *rules)), action.name, shared)


def _place(effect: Effect) -> tuple[int, str]:
    """Added facts, removed facts, and then the rest."""
    return (not effect.holds, effect.atom.relation) if isinstance(effect, SetFact) else (2, "")
