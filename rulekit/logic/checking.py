"""The check of a whole theory: its declarations, its definitions and its rules."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from rulekit import limits
from rulekit.errors import RulekitError, counted, suggest
from rulekit.logic.dependencies import (
    constants_of,
    definition_groups,
    deleted_classes,
    recursive_definitions,
    references_to,
    rule_arguments,
    rule_constants,
)
from rulekit.logic.effect_typer import checked_effects
from rulekit.logic.formulas import And, Call, Const, Exists, Expr, Forall, Not, Or, Var, Variable
from rulekit.logic.implied import with_explicit_classes
from rulekit.logic.nodes import Node, children
from rulekit.logic.numbers import exact
from rulekit.logic.partial import may_lack_value
from rulekit.logic.printer import show_type
from rulekit.logic.rules import Definition, Outcome, Rule, T, Theory, remainder
from rulekit.logic.schema import ActionType, Attribute, NamedObject, Schema
from rulekit.logic.sizes import refuse_oversized
from rulekit.logic.typer import Result, Typer, Types, refuse_repeats
from rulekit.logic.types import BOOL, NUMBER, Objects, Type

PROBABILITY_SLACK = Fraction(11, 1000)
"""How far from 1 the probabilities of a rule may sum, as rounded decimals do."""


def checked(theory: T) -> T:
    """The theory with every name and every `object` resolved, or an error at its first mistake."""
    _check_declarations(theory)
    theory = _typed(_with_constant_values(with_explicit_classes(theory, theory)), deleted=())
    check_chance_comes_last(theory)
    deleted = deleted_classes(theory)
    for _, cls, name in (f for f in references_to(deleted, theory) if f.kind == "attribute"):
        if not (attribute := theory.schema.declared(cls)[name]).optional:
            message = f"a rule may delete what `{name}` refers to, which makes it `none`: end its type with `?`"
            raise RulekitError(message, attribute.span)
    if any(named.cls in deleted for named in theory.schema.objects):
        theory = _typed(theory, deleted)
    refuse_oversized([*theory.schema.actions, *theory.rules, *theory.endings], theory)
    return theory


def check_chance_comes_last(theory: Theory) -> None:
    """A stage that read what chance has drawn would tie the factors of a prediction together."""
    for action, rules in theory.rules_about.items() if theory.staged else ():
        last = max(theory.stages_of(action), default=1)
        for rule in (rule for rule in rules if rule.stage < last and rule.stochastic):
            message = f"only the last stage of an action may draw by chance: this rule is at stage {rule.stage}"
            raise RulekitError(f"{message}, and `{action}` goes on to stage {last}", rule.span)


def _with_constant_values(theory: T) -> T:
    def folded(action: ActionType) -> ActionType:
        refuse_repeats("variable", [*action.parameters, *action.constants])
        constants = [replace(c, value=Typer(theory, {}).infer(c.value, {})[0]) for c in action.constants]
        for constant in constants:
            if not isinstance(constant.value, Const) or constant.value.value is None:
                raise RulekitError(f"`{constant.name}` must be a plain value, such as 2 or (0, -1)", constant.span)
        return replace(action, constants=tuple(constants))

    return replace(theory, schema=replace(theory.schema, actions=tuple(map(folded, theory.schema.actions))))


def _typed(theory: T, deleted: Container[str]) -> T:
    typer, definitions = _with_definitions(theory, deleted)
    actions = (
        replace(a, requires=typer.condition(a.requires, typer.with_variables([*a.parameters, *constants_of(a)], {})))
        for a in theory.schema.actions
    )
    return replace(
        theory,
        schema=replace(theory.schema, actions=tuple(actions)),
        definitions=tuple(definitions[definition.name] for definition in theory.definitions),
        rules=tuple(checked_rule(rule, theory, typer) for rule in theory.rules),
        endings=tuple(replace(end, condition=typer.condition(end.condition, {})) for end in theory.endings),
    )


def checked_condition(
    condition: Expr,
    theory: Theory,
    variables: Sequence[Variable] = (),
    objects: Mapping[str, str] | None = None,
) -> Expr:
    """A goal or another condition, checked against a checked theory. It may name `objects`: ids with their classes."""
    if objects:
        schema = theory.schema
        named = (NamedObject(id, cls) for id, cls in objects.items() if cls in schema.class_named)
        theory = replace(theory, schema=replace(schema, objects=(*schema.objects, *named)))
    typer = typer_of(theory)
    condition = typer.condition(with_explicit_classes(condition, theory), typer.with_variables(variables, {}))
    refuse_oversized([condition], theory)
    return condition


def typer_of(theory: Theory) -> Typer:
    """A typer for many questions about one checked theory."""
    return _with_definitions(theory, deleted_classes(theory) if theory.schema.objects else ())[0]


def type_of(expr: Expr, theory: Theory, variables: Sequence[Variable] = ()) -> Type:
    return typer_of(theory).infer(expr, {variable.name: variable.type for variable in variables})[1]


def _check_declarations(theory: Theory) -> None:
    schema, typer = theory.schema, Typer(theory, {})
    refuse_repeats("class", schema.classes)
    refuse_repeats("object", schema.objects)
    refuse_repeats("action", schema.actions)
    refuse_repeats("name", [*schema.relations, *schema.functions, *theory.definitions])
    for cls in schema.classes:
        typer.check_type(Objects(cls.parents), cls)
    for cls in schema.classes:
        _check_ancestry(cls.name, schema)
        for attribute in cls.attributes:
            _check_attribute(attribute, typer)
    for relation in schema.relations:
        for place in relation.places:
            typer.check_type(place, relation)
    for function in schema.functions:
        for type in (*function.places, function.type):
            typer.check_type(type, function)
    for named in schema.objects:
        typer.check_type(Objects((named.cls,)), named)


def _check_attribute(attribute: Attribute, typer: Typer) -> None:
    typer.check_type(attribute.type, attribute)
    if attribute.default is not None:
        if not attribute.hidden:
            raise RulekitError("only a hidden attribute has a default; others come from the data", attribute.span)
        typer.expect(Const(attribute.default, span=attribute.span), attribute.type, {})
    elif attribute.hidden and not attribute.optional:
        raise RulekitError(f"give the hidden `{attribute.name}` the value that it starts at, after `=`", attribute.span)


def _check_ancestry(name: str, schema: Schema) -> None:
    ancestors = [schema.class_named[ancestor] for ancestor in schema.lineage(name)]
    if len(ancestors) > limits.NESTING:
        raise RulekitError(f"this class is nested over {limits.NESTING} deep", ancestors[0].span)
    for ancestor in ancestors:
        if name in ancestor.parents:
            raise RulekitError(f"the class `{name}` extends itself", ancestor.span)
    refuse_repeats("attribute", [attribute for cls in reversed(ancestors) for attribute in cls.attributes])


def _with_definitions(theory: Theory, deleted: Container[str]) -> tuple[Typer, dict[str, Definition]]:
    recursive = recursive_definitions(theory)
    results = dict.fromkeys(recursive, Result(BOOL))
    typer, definitions = Typer(theory, results, deleted), {}
    for group in definition_groups(theory):
        for definition in group:
            scope = typer.with_variables(definition.parameters, {})
            body, type = typer.infer(definition.body, scope)
            results[definition.name] = Result(type, may_lack_value(body))
            definitions[definition.name] = replace(definition, body=body)
            if definition.name in recursive:
                _check_recursion(definitions[definition.name], type, group)
    return typer, definitions


def _check_recursion(definition: Definition, result: Type, group: tuple[Definition, ...]) -> None:
    if result != BOOL:
        raise RulekitError(f"`{definition.name}` is recursive, so it must be a condition", definition.span)
    members = {member.name: member for member in group}

    def visit(node: Node, positive: bool | None, values: set[Var]) -> None:
        if isinstance(node, Call) and node.definition in members:
            if not positive:
                raise RulekitError(f"`{definition.name}` depends on its own negation", node.span)
            for argument, parameter in zip(node.arguments, members[node.definition].parameters):
                if not parameter.classes and argument not in values:
                    message = f"`{definition.name}` is recursive, so it can only pass on a value as it got it"
                    raise RulekitError(message, argument.span)
        if isinstance(node, Not):
            positive = None if positive is None else not positive
        elif not isinstance(node, And | Or | Exists | Forall):
            positive = None  # Inside a comparison or a count, more truth may mean less.
        for child in children(node):
            visit(child, positive, values - {Var(variable.name) for variable in getattr(node, "variables", ())})

    visit(definition.body, True, {Var(parameter.name) for parameter in definition.parameters if not parameter.classes})


def checked_rule(rule: Rule, theory: Theory, typer: Typer) -> Rule:
    _check_triggers(rule, theory.schema)
    if not 1 <= rule.stage <= limits.STAGES:
        raise RulekitError(f"stages go from 1 to {limits.STAGES}, and this is {rule.stage}", rule.span)
    arguments = rule_arguments(rule, theory)
    refuse_repeats("variable", [*arguments, *rule.variables])
    scope = typer.with_objects(rule.variables, typer.with_variables([*rule_constants(rule, theory), *arguments], {}))
    rule = replace(rule, outcomes=_with_chances(rule, scope, typer))
    total = sum((outcome.probability for outcome in rule.outcomes), Fraction())
    if rule.fixed_chances and abs(total - 1) > PROBABILITY_SLACK:
        place = rule.outcomes[0].span if rule.outcomes else rule.span
        raise RulekitError(f"the probabilities of this rule sum to {float(total):g}, not to 1", place)
    context = typer.condition(rule.context, scope)
    outcomes = (replace(outcome, effects=checked_effects(outcome.effects, scope, typer)) for outcome in rule.outcomes)
    return replace(rule, context=context, outcomes=tuple(outcomes))


def _with_chances(rule: Rule, scope: Types, typer: Typer) -> tuple[Outcome, ...]:
    """The outcomes with their probabilities checked, and `else` worked out."""
    outcomes: list[Outcome] = []
    for outcome in rule.outcomes:
        if outcome.spelling == "else":
            if outcome is not rule.outcomes[-1]:
                raise RulekitError("`else` takes the rest, so it comes last", outcome.span)
            rest = 1 - sum((other.probability for other in outcomes), Fraction())
            fixed = not any(other.term for other in outcomes)
            chance = Const(exact(max(rest, Fraction()))) if fixed else remainder(outcomes)
        elif outcome.term:
            chance = typer.expect(outcome.term, NUMBER, scope)
        else:
            outcomes.append(outcome)
            continue
        match chance:
            case Const(int() | Fraction() as value) if not 0 <= value <= 1:
                raise RulekitError(f"a probability lies between 0 and 1, and this is {value}", outcome.span)
            case Const(int() | Fraction() as value):
                outcomes.append(replace(outcome, probability=Fraction(value.numerator, value.denominator), term=None))
            case _:
                outcomes.append(replace(outcome, probability=Fraction(1), term=chance))
    return tuple(outcomes)


def _check_triggers(rule: Rule, schema: Schema) -> None:
    first: Types | None = None
    seen = set()
    for trigger in rule.triggers:
        name = trigger.action
        if name not in schema.action_named:
            raise RulekitError(f"there is no action `{name}`{suggest(name, schema.action_named)}", trigger.span)
        if name in seen:
            raise RulekitError(f"this rule names `{name}` twice", trigger.span)
        seen.add(name)
        parameters = schema.action_named[name].parameters
        if len(trigger.arguments) not in (0, len(parameters)):
            message = f"`{name}` takes {counted(len(parameters), 'argument')}, not {len(trigger.arguments)}"
            raise RulekitError(message, trigger.span)
        types = {a: Objects() if p.classes else p.type for a, p in zip(trigger.arguments, parameters)}
        if len(types) < len(trigger.arguments):
            raise RulekitError("give each argument a name of its own, and compare them after `if`", trigger.span)
        if first is not None and types != first:
            wanted = ", ".join(f"{argument}: {show_type(type)}" for argument, type in first.items())
            message = f"the actions of one rule must name the same arguments, here ({wanted})"
            raise RulekitError(message, trigger.span)
        first = types
