"""What can matter to a goal, and which parts of a goal no rule can make true."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from fractions import Fraction

from rulekit.errors import RulekitError
from rulekit.logic.dependencies import (
    Feature,
    Scope,
    actions_of,
    created_classes,
    deleted_classes,
    reads,
    rule_arguments,
    writes,
)
from rulekit.logic.formulas import TRUE, And, Exists, Expr, Forall, Named, Or, Variable, all_of, any_of
from rulekit.logic.nodes import Node, walk
from rulekit.logic.normalize import executable
from rulekit.logic.partial import may_lack_value
from rulekit.logic.rules import Choose, Effect, ForEach, Outcome, Reward, Rule, Theory, When
from rulekit.planning.costs import Signs
from rulekit.runtime.model import Model
from rulekit.runtime.state import State


def relevant_part(model: Model, goal: Expr, signs: Signs, on_frames: bool = False) -> Model:
    """The model without the effects and actions that cannot bear on the goal, a cost, an ending or noise.

    An action stays if it changes something needed or may gain. With it stays all that it earns or risks.
    On frames, where objects go bears on which there are.
    """
    writers: dict[Feature, list[Rule]] = {}
    for rule in model.rules:
        for feature in writes(rule, model):
            writers.setdefault(feature, []).append(rule)
    binding = [rule for rule in model.rules if _does_something(_narrowed(rule, set(), model))]
    named = (model.schema.object_named[part.name] for part in walk(goal) if isinstance(part, Named))
    waiting = reads(goal, model).union(*(reads(ending, model) for ending in model.endings))
    waiting |= {Feature("objects", thing.cls) for thing in named}
    gaining = [rule for rule in binding if signs.may_gain(rule)]
    needed: set[Feature] = set()
    useful: set[str] = set()
    while waiting or gaining:
        if on_frames:
            waiting |= {Feature("attribute", f.name, "position") for f in waiting if f.kind == "objects"} - needed
        needed |= waiting
        found: list[Node] = []
        rules = [*gaining, *(rule for feature in waiting for rule in writers.get(feature, ()))]
        for rule in {id(rule): rule for rule in rules}.values():
            found.append(_narrowed(rule, needed, model))
            for action in actions_of(rule, model):
                if action.name not in useful:
                    useful.add(action.name)
                    found.append(action)
                    found += [_narrowed(other, needed, model) for other in binding if other.trigger(action.name)]
        waiting = {feature for node in found for feature in reads(node, model)}
        waiting = waiting.union(*(parts_of(cls, model) for node in found for cls in created_classes(node))) - needed
        gaining = []
    actions = tuple(action for action in model.schema.actions if action.name in useful)
    kept = _rules_about(useful, [_narrowed(rule, needed, model) for rule in model.rules])
    return replace(model, schema=replace(model.schema, actions=actions), rules=tuple(kept))


def parts_of(cls: str, theory: Theory) -> set[Feature]:
    """Which objects of a class exist, and all their attributes."""
    return {Feature("objects", cls), *(Feature("attribute", cls, name) for name in theory.schema.attributes(cls))}


def _narrowed(rule: Rule, needed: Set[Feature], theory: Theory) -> Rule:
    """The rule with only the effects that matter. Outcomes that become alike are one."""
    scope = _within({}, (*rule_arguments(rule, theory), *rule.variables))
    outcomes = [replace(o, effects=_effects(o.effects, needed, theory, scope)) for o in rule.possible]
    chances: dict[tuple[tuple[Effect, ...], bool], Fraction] = {}
    for outcome in outcomes:
        kept = outcome.effects, outcome.noise
        chances[kept] = chances.get(kept, Fraction(0)) + outcome.probability
    if not rule.fixed_chances and (len(chances) > 1 or any(may_lack_value(o.chance) for o in outcomes)):
        return replace(rule, outcomes=tuple(outcomes))
    total = sum(chances.values())
    return replace(rule, outcomes=tuple(Outcome(effects, p / total, noise) for (effects, noise), p in chances.items()))


def _effects(effects: Sequence[Effect], needed: Set[Feature], theory: Theory, scope: Scope) -> tuple[Effect, ...]:
    """Those that write something needed, earn something, or may make their action inapplicable."""

    def matters(effect: Effect) -> bool:
        earns = any(isinstance(part, Reward) for part in walk(effect))
        return earns or bool(writes(effect, theory, scope) & needed) or _may_be_undefined(effect)

    def narrowed(effect: Effect) -> Effect:
        match effect:
            case When(inner):
                return replace(effect, effect=narrowed(inner))
            case ForEach(variables, inside) | Choose(variables, _, inside):
                return replace(effect, effects=_effects(inside, needed, theory, _within(scope, variables)))
        return effect

    return tuple(narrowed(effect) for effect in effects if matters(effect))


def _may_be_undefined(effect: Effect) -> bool:
    try:
        return executable(effect) != TRUE
    except RulekitError:  # It chooses from a range that cannot be written out.
        return True


def _does_something(rule: Rule) -> bool:
    return any(outcome.effects or outcome.noise or outcome.term for outcome in rule.outcomes)


def _rules_about(actions: Set[str], rules: list[Rule]) -> Iterator[Rule]:
    for rule in rules:
        triggers = tuple(trigger for trigger in rule.triggers if trigger.action in actions)
        if (triggers if rule.triggers else actions) and _does_something(rule):
            yield replace(rule, triggers=triggers)


def changeable(theory: Theory) -> set[Feature]:
    """All that the rules may change. Deleting an object also removes its facts and values."""
    schema, written = theory.schema, writes(theory, theory)
    deleted = deleted_classes(theory).keys()
    places = {Feature("relation", relation.name): relation.places for relation in schema.relations}
    places |= {Feature("function", function.name): function.places for function in schema.functions}
    for feature, types in places.items():
        if not deleted.isdisjoint(schema.with_subclasses(cls for type in types for cls in type.classes)):
            written.add(feature)
    return written.union(*(parts_of(cls, theory) for cls in created_classes(theory)))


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
            if any(reads(variable.among, theory, scope) & changing for variable in variables if variable.among):
                return TRUE
            kept = tuple(variable if variable.among else lasting(variable) for variable in variables)
            if kept == variables or (isinstance(condition, Forall) and all(v.classes or v.among for v in kept)):
                return type(condition)(kept, optimistic(body, changing, theory, _within(scope or {}, kept)))
    return TRUE


def _within(scope: Scope, variables: Sequence[Variable]) -> Scope:
    return {**scope, **{variable.name: variable for variable in variables}}


def changing_part(state: State, changing: Set[Feature]) -> State:
    classes = {feature.name for feature in changing if feature.kind in ("attribute", "objects")}
    return State(
        {cls: group for cls, group in state.groups.items() if cls in classes},
        {name: table for name, table in state.tables.items() if Feature("relation", name) in changing},
        {name: values for name, values in state.functions.items() if Feature("function", name) in changing},
    )
