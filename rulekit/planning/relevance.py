"""What can matter to a goal, and what a goal asks in vain."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from fractions import Fraction

from rulekit.logic.dependencies import Feature, Scope, reads, rule_arguments, writes
from rulekit.logic.formulas import TRUE, And, Exists, Expr, Forall, Named, Or, Variable, all_of, any_of
from rulekit.logic.nodes import Node, walk
from rulekit.logic.rules import Effect, ForEach, Outcome, Rule, Theory, When
from rulekit.runtime.model import Model


def relevant_part(model: Model, goal: Expr) -> Model:
    """The model without the effects and actions that cannot bear on the goal, on an ending or on noise."""
    writers: dict[Feature, list[Rule]] = {}
    for rule in model.rules:
        for feature in writes(rule, model):
            writers.setdefault(feature, []).append(rule)
    noisy = [rule for rule in model.rules if any(outcome.noise for outcome in rule.outcomes)]
    named = (model.schema.object_named[part.name] for part in walk(goal) if isinstance(part, Named))
    waiting = reads(goal, model).union(*(reads(ending, model) for ending in model.endings))
    waiting |= {Feature("objects", thing.cls) for thing in named}
    needed: set[Feature] = set()
    useful: set[str] = set()
    while waiting:
        needed |= waiting
        found: list[Node] = []
        for rule in {id(rule): rule for feature in waiting for rule in writers.get(feature, ())}.values():
            found.append(_narrowed(rule, needed, model))
            for name in {trigger.action for trigger in rule.triggers} or model.schema.action_named:
                if name not in useful:
                    useful.add(name)
                    found.append(model.schema.action_named[name])
                    found += [_narrowed(risk, needed, model) for risk in noisy if risk.trigger(name)]
        waiting = {feature for node in found for feature in reads(node, model)} - needed
    actions = tuple(action for action in model.schema.actions if action.name in useful)
    rules = _rules_about(useful, [_narrowed(rule, needed, model) for rule in model.rules])
    return replace(model, schema=replace(model.schema, actions=actions), rules=tuple(rules))


def _narrowed(rule: Rule, needed: Set[Feature], theory: Theory) -> Rule:
    """The rule with only the effects that write something needed. Outcomes that become alike are one."""
    scope = _within({}, (*rule_arguments(rule, theory), *rule.variables))
    chances: dict[tuple[tuple[Effect, ...], bool], Fraction] = {}
    for chance, outcome in rule.chances:
        kept = _effects(outcome.effects, needed, theory, scope), outcome.noise
        chances[kept] = chances.get(kept, Fraction(0)) + chance
    outcomes = (Outcome(effects, chance, noise) for (effects, noise), chance in chances.items())
    return replace(rule, outcomes=tuple(outcomes))


def _effects(effects: Sequence[Effect], needed: Set[Feature], theory: Theory, scope: Scope) -> tuple[Effect, ...]:
    def narrowed(effect: Effect) -> Effect:
        match effect:
            case When(inner):
                return replace(effect, effect=narrowed(inner))
            case ForEach(variables, inside):
                return replace(effect, effects=_effects(inside, needed, theory, _within(scope, variables)))
        return effect

    return tuple(narrowed(effect) for effect in effects if writes(effect, theory, scope) & needed)


def _rules_about(actions: Set[str], rules: list[Rule]) -> Iterator[Rule]:
    for rule in rules:
        triggers = tuple(trigger for trigger in rule.triggers if trigger.action in actions)
        if (triggers if rule.triggers else actions) and any(o.effects or o.noise for o in rule.outcomes):
            yield replace(rule, triggers=triggers)


def changeable(theory: Theory) -> set[Feature]:
    """All that the rules may change. Deleting an object also removes its facts."""
    schema, written = theory.schema, writes(theory, theory)
    for relation in schema.relations:
        classes = schema.with_subclasses(cls for place in relation.places for cls in place.classes)
        if any(Feature("objects", cls) in written for cls in classes):
            written.add(Feature("relation", relation.name))
    return written


def optimistic(condition: Expr, changing: Set[Feature], theory: Theory, scope: Scope | None = None) -> Expr:
    """What a condition in negation normal form still demands if all that is `changing` favours it."""

    def lasting(variable: Variable) -> Variable:
        fixed = (cls for cls in variable.classes if not reads(Variable.of(variable.name, cls), theory) & changing)
        return Variable.of(variable.name, *fixed)

    if not reads(condition, theory, scope) & changing:
        return condition
    match condition:
        case And(parts) | Or(parts):
            connect = all_of if isinstance(condition, And) else any_of
            return connect(optimistic(part, changing, theory, scope) for part in parts)
        case Exists(variables, body) | Forall(variables, body):
            kept = tuple(map(lasting, variables))
            if kept == variables or (isinstance(condition, Forall) and all(v.classes for v in kept)):
                return type(condition)(kept, optimistic(body, changing, theory, _within(scope or {}, kept)))
    return TRUE


def _within(scope: Scope, variables: Sequence[Variable]) -> Scope:
    return {**scope, **{variable.name: variable for variable in variables}}
