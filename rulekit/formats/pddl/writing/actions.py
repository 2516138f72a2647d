"""An action with its rules, as an `:action` section."""

from collections.abc import Callable, Container
from dataclasses import replace

from rulekit.errors import errors_at
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Row, Tree, typed
from rulekit.formats.pddl.names import Slot, legal_part
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.conditions import lowered
from rulekit.formats.pddl.writing.context import Context
from rulekit.formats.pddl.writing.costs import with_summed_costs
from rulekit.formats.pddl.writing.derived import derive, reads_values
from rulekit.formats.pddl.writing.effects import rule_effects
from rulekit.formats.pddl.writing.ranges import Sum
from rulekit.formats.pddl.writing.trees import NEVER, conjunction, existential
from rulekit.logic.dependencies import writes
from rulekit.logic.formulas import TRUE, Atom, Attr, Call, Compare, Exists, Expr, Var, Variable, all_of, conjuncts
from rulekit.logic.layout import show_block
from rulekit.logic.nodes import Node, map_children, walk
from rulekit.logic.normalize import with_parameters
from rulekit.logic.rules import Create, ForEach, Rule
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import expand, fresh_copies, rename_apart, substitute
from rulekit.logic.types import NUMBER

_ENDED = "rk-ended"


def ending_test(context: Context) -> list[Tree]:
    """The part of every precondition that stops a plan in a final state."""
    if not (endings := context.model.endings):
        return []
    ended = expand(context.model.final_condition, context.model, context.conditions)
    with errors_at(endings[0].span):
        if context.encoding.numeric:  # ENHSP answers wrongly when a numeric `exists` is negated.
            return [("or", lowered(ended, Clause(context, {}), holds=False), (reserved.ENDLESS,))]
        if context.derives:
            derive(context, _ENDED, (), ended, "\n".join(map(show_block, endings)), lowered)
        tree = (_ENDED,) if context.derives else lowered(ended, Clause(context, {}))
    return [("imply", tree, (reserved.ENDLESS,))]


def range_tests(context: Context) -> list[Tree]:
    """The part of every PPDDL precondition, and of the goal, that keeps attributes off the ends of the tables."""
    written = {(feature.name, feature.attribute) for feature in writes(context.model, context.model)}
    written |= {(pool.cls, name) for pool in context.pools for name in context.schema.attributes(pool.cls)}
    tests: list[Tree] = []
    for slot, word in context.spelling.slots.items():
        features = [(cls, slot.name) for cls in context.schema.with_subclasses([slot.cls])] or [(slot.name, "")]
        if context.encoding.probabilistic and slot.is_number and not written.isdisjoint(features):
            owners = places_of(slot, context)
            held = ("and", (word, *(name for name, _ in owners), "?v"), (reserved.OUTSIDE, "?v"))
            tests.append(("not", existential([*owners, ("?v", reserved.INT)], held)))
    return tests


def places_of(slot: Slot, context: Context) -> list[tuple[str, str]]:
    """Variables for the objects that a slot is of."""
    return [(f"?o{n}" if slot.places[1:] else "?o", context.type(place)) for n, place in enumerate(slot.places, 1)]


def action_section(action: ActionType, context: Context) -> Callable[[list[Tree]], Tree]:
    """The section, given the tests that all actions share. Those are only known once all are written."""
    name = context.spelling.actions[action.name]
    outer = Clause(context, {parameter.name: parameter for parameter in action.parameters}, legal_part(name))
    written = context.model.rules_about[action.name]
    rules = [_prepared(rule, action, context) for rule in written]
    parameters = [pair for parameter in action.parameters for pair in context.words(parameter)]
    if any(parameter.type == NUMBER for parameter in action.parameters):
        raise context.refusal("an argument that is a `number`", span=action.span)

    precondition = [test for parameter in action.parameters for test in outer.alive(parameter)]
    with errors_at(action.span):
        requires = expand(action.requires, context.model, context.conditions)
        precondition.append(lowered(_with_classes(requires, action, context), outer))
    if len(rules) == 1 and not rules[0].variables and _is_relational(rules[0], outer):
        # Where its only rule does not fire, the action does nothing. A precondition says so in plain STRIPS.
        with errors_at(rules[0].span):
            precondition.append(lowered(rules[0].context, outer))
        rules = [replace(rules[0], context=TRUE)]

    effects: list[Tree] = []
    for rule, original in zip(with_summed_costs(rules), written):
        with errors_at(original.span):
            effects += [Comment(show_block(original)), *rule_effects(rule, outer)]
    for word, kind in parameters:
        if kind == reserved.INT:
            context.ranges.terms[Sum(0, ((1, None),))] = None
            if context.encoding.probabilistic:
                precondition.append(("not", (reserved.OUTSIDE, word)))
            elif not context.encoding.numeric:
                effects.append((reserved.REACHED, word))
    if all(isinstance(effect, Comment) for effect in effects) and context.encoding.needs_effect:
        effects.append(("not", NEVER))
    needed = conjunction(precondition)
    return lambda common: (
        ":action",
        name,
        Row((":parameters", typed(parameters))),
        Row((":precondition", ("and", *(needed[1:] if needed[0] == "and" else [needed]), *common))),
        Row((":effect", ("and", *effects))),
    )


def _is_relational(rule: Rule, outer: Clause) -> bool:
    return not reads_values(replace(rule, triggers=()), outer)


def _prepared(written: Rule, action: ActionType, context: Context) -> Rule:
    """The rule in terms of the action's parameters, with no variable that hides another."""
    rule: Rule = with_parameters(expand(written, context.model, context.conditions), written, action)
    names = {parameter.name for parameter in action.parameters}
    if _hides(rule, names):
        rule = rename_apart(rule, names)
    if any(isinstance(node, Attr | Call | Create) for node in walk(rule)):
        aliases, same = _aliases(rule, action, context)
        rule = map_children(rule, lambda child: substitute(child, {old: Var(new.name) for old, new in aliases.items()}))
        rule = replace(rule, variables=(*aliases.values(), *rule.variables), context=all_of([*same, rule.context]))
    return rule


def _hides(rule: Rule, parameters: set[str]) -> bool:
    """Whether a variable of the rule or its effects, which all end in one `forall`, shares its name."""
    outer = parameters | {variable.name for variable in rule.variables}
    loops = [node for node in walk(rule) if isinstance(node, ForEach | Create)]
    nested = any(isinstance(node, ForEach | Create) and node is not loop for loop in loops for node in walk(loop))
    looped = {variable.name for loop in loops for variable in loop.variables}
    return nested or len(outer) < len(parameters) + len(rule.variables) or not looped.isdisjoint(outer)


def _with_classes(requires: Expr, action: ActionType, context: Context) -> Expr:
    """The requirement, with a test of the class of each parameter that neither a type nor a needed fact settles."""
    places = [
        (argument, context.below(place))
        for atom in conjuncts(requires)
        if isinstance(atom, Atom)
        for argument, place in zip(atom.arguments, context.schema.relation_named[atom.relation].places)
    ]
    settled = {
        parameter.name
        for parameter in action.parameters
        for argument, classes in places
        if argument == Var(parameter.name) and classes <= set(context.schema.with_subclasses(parameter.classes))
    }
    aliases, same = _aliases(requires, action, context, settled)
    body = all_of([*same, substitute(requires, {old: Var(new.name) for old, new in aliases.items()})])
    return Exists(tuple(aliases.values()), body) if aliases else requires


def _aliases(
    node: Node, action: ActionType, context: Context, settled: Container[str] = ()
) -> tuple[dict[str, Variable], list[Expr]]:
    """For each parameter of several classes, a variable that equals it and can be split by class."""
    taken = {part.name for part in (*walk(node), *action.parameters) if isinstance(part, Variable)}
    mixed = [p for p in action.parameters if len(context.schema.topmost(p.classes)) > 1 and p.name not in settled]
    aliases = {parameter.name: copy for parameter, copy in zip(mixed, fresh_copies(mixed, taken))}
    return aliases, [Compare("=", Var(new.name), Var(old)) for old, new in aliases.items()]
