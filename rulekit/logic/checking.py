"""The check of a whole theory: its declarations, its definitions and its rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from rulekit import limits
from rulekit.errors import RulekitError, counted, suggest
from rulekit.logic.dependencies import definition_groups, recursive_definitions, rule_arguments
from rulekit.logic.formulas import And, Call, Exists, Expr, Forall, Not, Or, Variable
from rulekit.logic.implied import T, with_explicit_classes
from rulekit.logic.nodes import Node, children
from rulekit.logic.printer import show_type
from rulekit.logic.rules import Definition, Rule, Theory
from rulekit.logic.schema import NamedObject, Schema
from rulekit.logic.sizes import refuse_oversized
from rulekit.logic.typer import Typer, Types, refuse_repeats
from rulekit.logic.types import BOOL, Objects, Type

_PROBABILITY_SLACK = Fraction(11, 1000)


def checked(theory: T) -> T:
    """The theory with every name and every `object` resolved, or an error at its first mistake."""
    _check_declarations(theory)
    theory = with_explicit_classes(theory, theory)
    typer, definitions = _with_definitions(theory)
    actions = (
        replace(action, requires=typer.condition(action.requires, typer.with_variables(action.parameters, {})))
        for action in theory.schema.actions
    )
    theory = replace(
        theory,
        schema=replace(theory.schema, actions=tuple(actions)),
        definitions=tuple(definitions[definition.name] for definition in theory.definitions),
        rules=tuple(_checked_rule(rule, theory, typer) for rule in theory.rules),
        endings=tuple(replace(end, condition=typer.condition(end.condition, {})) for end in theory.endings),
    )
    refuse_oversized([*theory.schema.actions, *theory.rules, *theory.endings], theory)
    return theory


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
    typer, _ = _with_definitions(theory)
    condition = typer.condition(with_explicit_classes(condition, theory), typer.with_variables(variables, {}))
    refuse_oversized([condition], theory)
    return condition


def typer_of(theory: Theory) -> Typer:
    """A typer for many questions about one checked theory."""
    return _with_definitions(theory)[0]


def type_of(expr: Expr, theory: Theory, variables: Sequence[Variable] = ()) -> Type:
    return typer_of(theory).infer(expr, {variable.name: variable.type for variable in variables})[1]


def _check_declarations(theory: Theory) -> None:
    schema, typer = theory.schema, Typer(theory, {})
    refuse_repeats("class", schema.classes)
    refuse_repeats("object", schema.objects)
    refuse_repeats("action", schema.actions)
    refuse_repeats("name", [*schema.relations, *theory.definitions])
    for cls in schema.classes:
        typer.check_type(Objects((cls.parent,) if cls.parent else ()), cls)
    for cls in schema.classes:
        _check_ancestry(cls.name, schema)
        for attribute in cls.attributes:
            typer.check_type(attribute.type, attribute)
    for relation in schema.relations:
        for place in relation.places:
            typer.check_type(place, relation)
    for named in schema.objects:
        typer.check_type(Objects((named.cls,)), named)


def _check_ancestry(name: str, schema: Schema) -> None:
    ancestors = [schema.class_named[ancestor] for ancestor in schema.lineage(name)]
    if len(ancestors) > limits.NESTING:
        raise RulekitError(f"this class is nested over {limits.NESTING} deep", ancestors[0].span)
    if ancestors[-1].parent is not None:
        raise RulekitError(f"the class `{ancestors[-1].parent}` extends itself", ancestors[-1].span)
    refuse_repeats("attribute", [attribute for cls in reversed(ancestors) for attribute in cls.attributes])


def _with_definitions(theory: Theory) -> tuple[Typer, dict[str, Definition]]:
    recursive = recursive_definitions(theory)
    results: dict[str, Type] = dict.fromkeys(recursive, BOOL)
    typer, definitions = Typer(theory, results), {}
    for group in definition_groups(theory):
        for definition in group:
            scope = typer.with_variables(definition.parameters, {})
            body, results[definition.name] = typer.infer(definition.body, scope)
            definitions[definition.name] = replace(definition, body=body)
            if definition.name in recursive:
                _check_recursion(definitions[definition.name], results[definition.name], group)
    return typer, definitions


def _check_recursion(definition: Definition, result: Type, group: tuple[Definition, ...]) -> None:
    if result != BOOL or not all(isinstance(parameter.type, Objects) for parameter in definition.parameters):
        message = f"`{definition.name}` is recursive, so it must be a condition whose parameters are objects"
        raise RulekitError(message, definition.span)
    names = {member.name for member in group}

    def visit(node: Node, positive: bool | None) -> None:
        if isinstance(node, Call) and node.definition in names and not positive:
            raise RulekitError(f"`{definition.name}` depends on its own negation", node.span)
        if isinstance(node, Not):
            positive = None if positive is None else not positive
        elif not isinstance(node, And | Or | Exists | Forall):
            positive = None  # Inside a comparison or a count, more truth may mean less.
        for child in children(node):
            visit(child, positive)

    visit(definition.body, True)


def _checked_rule(rule: Rule, theory: Theory, typer: Typer) -> Rule:
    _check_triggers(rule, theory.schema)
    arguments = rule_arguments(rule, theory)
    refuse_repeats("variable", [*arguments, *rule.variables])
    scope = typer.with_objects(rule.variables, typer.with_variables(arguments, {}))
    total = sum((outcome.probability for outcome in rule.outcomes), Fraction())
    if abs(total - 1) > _PROBABILITY_SLACK:
        place = rule.outcomes[0].span if rule.outcomes else rule.span
        raise RulekitError(f"the probabilities of this rule sum to {float(total):g}, not to 1", place)
    context = typer.condition(rule.context, scope)
    outcomes = (replace(o, effects=tuple(typer.effect(e, scope) for e in o.effects)) for o in rule.outcomes)
    return replace(rule, context=context, outcomes=tuple(outcomes))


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
