"""NID's rule of coverage, spelled out as ordinary conditions.

A NID rule covers an action when its deictic variables have exactly one binding, distinct from the arguments. It
applies when it is the only rule that covers; otherwise the default rule does.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.formats.nid.cases import satisfiable
from rulekit.logic.formulas import TRUE, Call, Compare, Const, Count, Expr, Not, Or, Var, Variable, all_of, conjuncts
from rulekit.logic.nodes import commented, walk
from rulekit.logic.rules import Definition, Outcome, Rule, Theory, Trigger, When
from rulekit.logic.simplify import negate, simplify
from rulekit.logic.substitution import free_variables

PREFIX = "covers_"


def spelled_out(
    name: str,
    trigger: Trigger,
    arguments: tuple[Variable, ...],
    rules: Sequence[Rule],
    default: tuple[Outcome, ...],
) -> tuple[list[Definition], list[Rule]]:
    """Ordinary rules for the NID rules of one action, whose `variables` are their deictic references."""
    names = tuple(Var(argument.name) for argument in arguments)
    covers = [Call(f"{PREFIX}{name}_{n}", names) for n in range(1, len(rules) + 1)]
    bodies = [all_of([rule.context, *_distinct(rule.variables, arguments)]) for rule in rules]
    rivals = [[Not(covers[n]) for n in others] for others in _rivals(rules)]
    spelled = [
        replace(rule, context=all_of([body, own if rule.variables else TRUE, *others]))
        for rule, body, own, others in zip(rules, bodies, covers, rivals)
    ]
    if any(outcome.probability and (outcome.effects or outcome.noise) for outcome in default):
        uncovered = all_of(Not(all_of([own, *others])) for own, others in zip(covers, rivals))
        spelled.append(commented(Rule((trigger,), (), uncovered, default), "The default: no one rule covers."))
    used = {node.definition for rule in spelled for node in walk(rule) if isinstance(node, Call)}
    definitions = [
        Definition(
            call.definition,
            arguments,
            Compare("=", Count(rule.variables, body), Const(1)) if rule.variables else body,
            span=rule.span,
        )
        for call, rule, body in zip(covers, rules, bodies)
        if call.definition in used
    ]
    return definitions, spelled


def with_nid_meaning(theory: Theory) -> tuple[Theory, tuple[Outcome, ...]] | None:
    """The NID rules and the default outcomes of which the theory is the spelled-out form, if it is one."""
    if not any(definition.name.startswith(PREFIX) for definition in theory.definitions):
        return None
    stripped: list[Rule] = []
    defaults = set()
    for action in theory.schema.actions:
        own = theory.rules_about[action.name]
        plain = [replace(rule, context=_unspelled(rule, action.parameters)) for rule in own]
        is_default = plain and not plain[-1].variables and plain[-1].context == TRUE and plain[-1].stochastic
        default = plain.pop().outcomes if is_default else (Outcome(),)
        trigger = Trigger(action.name, tuple(parameter.name for parameter in action.parameters))
        definitions, rules = spelled_out(action.name, trigger, action.parameters, plain, default)
        known = [simplify(theory.definition_named.get(definition.name, TRUE)) for definition in definitions]
        if action.requires != TRUE or [*map(simplify, definitions + rules)] != [*known, *map(simplify, own)]:
            return None
        if any(isinstance(node, When | Or) for rule in plain if rule.variables for node in walk(rule)):
            return None  # Split into cases, such a rule would have a unique binding more often.
        stripped += plain
        defaults.add(default)
    kept = tuple(definition for definition in theory.definitions if not definition.name.startswith(PREFIX))
    return (replace(theory, definitions=kept, rules=tuple(stripped)), defaults.pop()) if len(defaults) == 1 else None


def _unspelled(rule: Rule, arguments: Sequence[Variable]) -> Expr:
    def about_coverage(part: Expr) -> bool:
        return any(isinstance(node, Call) and node.definition.startswith(PREFIX) for node in walk(part))

    context = all_of(part for part in conjuncts(rule.context) if not about_coverage(part))
    return without_distinctness(context, rule.variables, arguments)


def _rivals(rules: Sequence[Rule]) -> list[list[int]]:
    """For each rule, the others whose contexts do not plainly contradict its own about the arguments."""
    if len(rules) > limits.NID_RULES:
        raise RulekitError(f"this action has over {limits.NID_RULES:,} rules", rules[-1].span)
    tests = [_about_arguments(rule) for rule in rules]
    asserted, denied = [set(own) for own in tests], [set(map(negate, own)) for own in tests]
    rivals: list[list[int]] = [[] for _ in rules]
    pairs = 0
    for one, other in combinations(range(len(rules)), 2):
        if asserted[one].isdisjoint(denied[other]) and satisfiable(tests[one] + tests[other]):
            rivals[one].append(other)
            rivals[other].append(one)
            if (pairs := pairs + 1) > limits.NORMAL_FORM_CLAUSES:
                message = f"over {limits.NORMAL_FORM_CLAUSES:,} pairs of this action's rules may cover together"
                raise RulekitError(message, rules[other].span)
    return rivals


def _about_arguments(rule: Rule) -> list[Expr]:
    deictic = {variable.name for variable in rule.variables}
    return [part for part in conjuncts(rule.context) if deictic.isdisjoint(free_variables(part))]


def _distinct(deictic: Sequence[Variable], arguments: Sequence[Variable]) -> list[Expr]:
    return [
        Compare("!=", Var(variable.name), Var(argument.name))
        for variable in deictic
        for argument in arguments
        if set(variable.classes) & set(argument.classes)
    ]


def without_distinctness(context: Expr, deictic: Sequence[Variable], arguments: Sequence[Variable]) -> Expr:
    """The context without the tests that NID makes by itself."""
    pairs = [{Var(variable.name), Var(argument.name)} for variable in deictic for argument in arguments]
    return all_of(
        part
        for part in conjuncts(context)
        if not (isinstance(part, Compare) and part.op == "!=" and {part.left, part.right} in pairs)
    )
