"""An action's rules in the form of an operator: what they all ask of its arguments is in its `requires`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulekit.logic.formulas import TRUE, Expr, Var, all_of, conjuncts
from rulekit.logic.naming import with_short_names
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
        found.append(_named(replace(own, triggers=(Trigger(action.name, names),)), model))
    return found


def _named(rule: Rule, model: Model) -> Rule:
    return with_short_names(Model(model.schema, rules=(rule,))).rules[0]


def is_plain(rule: Rule) -> bool:
    """Whether it has the same effects whenever its action applies."""
    return rule.context == TRUE and not (rule.variables or rule.stochastic)


def fact_effects(rules: Sequence[Rule]) -> list[SetFact]:
    return [node for rule in rules for node in walk(rule) if isinstance(node, SetFact)]


def as_operator(model: Model, action: ActionType) -> Model:
    """The same model, with one rule for each context of the action's certain effects.

    It only leaves a rule that it shares with other actions if that is merged with another, or is all that it does.
    """
    if action.constants or not (originals := model.rules_about[action.name]):
        return model
    groups: dict[object, list[tuple[Rule, Rule]]] = defaultdict(list)
    for n, (original, rule) in enumerate(zip(originals, own_rules(model, action))):
        groups[n if rule.stochastic else (rule.variables, frozenset(conjuncts(rule.context)))].append((original, rule))
    taken = [
        group
        for group in groups.values()
        if len(group) > 1 or len(group[0][0].triggers) == 1 or (len(groups) == 1 and not group[0][1].variables)
    ]
    rules = sorted((_merged([rule for _, rule in group]) for group in taken), key=lambda rule: not is_plain(rule))
    names = {parameter.name for parameter in action.parameters}
    shared = [
        part
        for part in (conjuncts(rules[0].context) if len(taken) == len(groups) else ())
        if free_variables(part) <= names and all(part in conjuncts(rule.context) for rule in rules)
    ]
    rules = [replace(r, context=all_of(p for p in conjuncts(r.context) if p not in shared)) for r in rules]
    others = _without(action, [original for group in taken for original, _ in group], model)
    shared = [_named(Rule(rules[0].triggers, (), part, ()), model).context for part in shared]
    return with_requirements(replace(model, rules=(*others, *rules)), action.name, shared)


def _merged(rules: Sequence[Rule]) -> Rule:
    if rules[0].stochastic:
        return rules[0]
    effects = sorted((effect for rule in rules for effect in rule.outcomes[0].effects), key=_place)
    return replace(rules[0], outcomes=(Outcome(tuple(effects)),))


def _without(action: ActionType, rules: Sequence[Rule], model: Model) -> Iterator[Rule]:
    """The model's rules, of which these no longer serve this action."""
    for rule in model.rules:
        triggers = rule.triggers or [Trigger(other.name) for other in model.schema.actions]
        if rule not in rules:
            yield rule
        elif rest := tuple(trigger for trigger in triggers if trigger.action != action.name):
            yield replace(rule, triggers=rest)


def _place(effect: Effect) -> tuple[int, str]:
    """Added facts, removed facts, and then the rest."""
    return (not effect.holds, effect.atom.relation) if isinstance(effect, SetFact) else (2, "")
