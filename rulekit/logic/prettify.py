"""Learned rules as a person would write them. Every step keeps their meaning."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from rulekit.logic import formulas as f
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import constants_of, scoped
from rulekit.logic.formulas import (
    FALSE,
    NONE,
    TRUE,
    And,
    Exists,
    Expr,
    Not,
    Or,
    Var,
    all_of,
    any_of,
    conjuncts,
    disjuncts,
    exists,
)
from rulekit.logic.naming import with_definitions, with_short_names
from rulekit.logic.nodes import Node, map_children, rewrite
from rulekit.logic.operators import COMPARISONS, MIRRORED
from rulekit.logic.rules import Assign, ForEach, Outcome, Reward, Rule, T, Theory, When
from rulekit.logic.simplify import negate, simplify
from rulekit.logic.substitution import free_variables, rename_apart, substitute
from rulekit.logic.types import Objects
from rulekit.logic.unions import over_classes, with_unions


def prettified(theory: T, keep: int = 0) -> T:
    """A checked theory, tidied. Its first `keep` definitions stay as they are."""
    hoisted = (_hoisted(rename_apart(simplify(r), {a for t in r.triggers for a in t.arguments})) for r in theory.rules)
    theory = with_short_names(replace(theory, rules=tuple(hoisted)), keep)
    rules = [_tidy_rule(rule, theory) for rule in theory.rules]
    rules = [rule for rule in rules if rule.context != FALSE]
    endings = tuple(replace(ending, condition=tidy(ending.condition, theory)) for ending in theory.endings)
    theory = with_short_names(replace(theory, rules=tuple(rules), endings=endings), keep)
    theory = replace(theory, rules=tuple(_for_all_actions(rule, theory) for rule in _merged(theory.rules)))
    return checked(with_short_names(with_definitions(theory), keep))


def tidy(condition: Expr, theory: Theory) -> Expr:
    def step(node: Any) -> Any:
        match node:
            case Not(Or(parts)):
                return all_of(map(negate, parts))
            case Not(And(parts)) if not any(isinstance(negate(part), Not) for part in parts):
                return any_of(map(negate, parts))
            case Not(Exists(variables, Not(Exists() as inner))):
                return f.Forall(variables, inner)
            case Exists(variables, Exists(more, body)) if _names(variables).isdisjoint(v.name for v in more):
                return Exists(variables + more, body)
            case f.Variable(_, Objects(classes)) if len(classes) > 2:
                return over_classes(node, classes)
            case And():
                return all_of(with_unions(_in_context(conjuncts(node), True), theory.schema, conjunction=True))
            case Or():
                return any_of(with_unions(_in_context(disjuncts(node), False), theory.schema, conjunction=False))
        return node

    while (tidier := simplify(rewrite(condition, step))) != condition:
        condition = tidier
    return tidier  # type: ignore[no-any-return]


def _names(variables: Sequence[f.Variable]) -> set[str]:
    """Their own, and those that their options mention."""
    return {name for variable in variables for name in (variable.name, *free_variables(variable))}


def _in_context(parts: Sequence[Expr], holds: bool) -> list[Expr]:
    """Each part of an `and`, given that the others hold; or of an `or`, given that they do not."""
    result = [*dict.fromkeys(parts)]
    for n, part in enumerate(result):
        others = result[:n] + result[n + 1 :]
        facts = {**{negate(other): not holds for other in others}, **dict.fromkeys(others, holds)}
        result[n] = _assuming(part, facts)
    return result


def _assuming(condition: Expr, facts: dict[Expr, bool]) -> Expr:
    if condition in facts:
        return TRUE if facts[condition] else FALSE
    for fact in (fact for fact, holds in facts.items() if holds):
        if len(answers := _answers(condition, fact)) == 1:
            return f.Const(answers.pop())
    return (
        map_children(condition, lambda part: _assuming(part, facts))
        if isinstance(condition, And | Or | Not)
        else condition
    )


def _answers(test: Expr, fact: Expr) -> set[bool]:
    """What a comparison may come to, given one of the same terms, or of the same term with another constant."""
    match test, fact:
        case f.Compare(op, term, f.Const(one)), f.Compare(known, same, f.Const(other)) if term == same:
            if type(one) is type(other) is int:
                values: list[Any] = [Fraction(2 * value + half, 2) for value in (one, other) for half in (-1, 0, 1)]
            else:
                values = [other] * (known == "=" and op in ("=", "!=") and None not in (one, other))
            return {COMPARISONS[op](value, one) for value in values if COMPARISONS[known](value, other)}
        case f.Compare(op), f.Compare(known) if {*test.operands} == {*fact.operands} and NONE not in test.operands:
            op = op if test.operands == fact.operands else MIRRORED[op]
            return {COMPARISONS[op](order, 0) for order in (-1, 0, 1) if COMPARISONS[known](order, 0)}
    return set()


def _tidy_rule(rule: Rule, theory: Theory) -> Rule:
    def step(node: Node) -> Any:
        match node:
            case When(_, condition):
                given = dict.fromkeys(conjuncts(rule.context), True)
                return replace(node, condition=tidy(_assuming(condition, given), theory))
            case Assign("+=" | "-=", _, f.Const(int(value))) if value < 0:
                return replace(node, op="-=" if node.op == "+=" else "+=", value=f.Const(-value))
            case Reward(f.Const(int(value))) if value < 0:
                return replace(node, amount=f.Const(-value), cost=not node.cost)
            case Assign("+=" | "-=", _, f.Neg(inner)):
                return replace(node, op="-=" if node.op == "+=" else "+=", value=inner)
        return node

    rule = _without_pinned(rule, theory)
    rule = replace(rule, context=tidy(rule.context, theory))
    tidied: Rule = simplify(rewrite(_without_aliases(rule, theory), step))
    return tidied


def _without_pinned(rule: Rule, theory: Theory) -> Rule:
    """`exists y: T (y = x and ...)` is about `x`, if that is a T."""
    scopes = {id(node): scope for node, scope in scoped(rule, theory) if isinstance(node, Exists)}

    def visit(node: Any) -> Any:
        tests = conjuncts(node.body) if id(node) in scopes and all(v.classes for v in node.variables) else ()
        for test in (test for test in tests if isinstance(test, f.Compare) and test.op == "="):
            for own, other in (test.operands, test.operands[::-1]):
                variable = next((v for v in node.variables if Var(v.name) == own), None)
                known = {**scopes[id(node)], **{v.name: v for v in node.variables if v is not variable}}
                if (
                    variable
                    and isinstance(other, Var)
                    and other.name in known
                    and known[other.name].type == variable.type
                ):
                    rest = tuple(v for v in node.variables if v is not variable)
                    body = substitute(visit(node.body), {variable.name: other})
                    return exists(rest, body)
        return map_children(node, visit)

    return visit(rule)  # type: ignore[no-any-return]


def _hoisted(rule: Rule) -> Rule:
    """What the rule's only effect is wrapped in goes into its head."""
    match [effect for outcome in rule.outcomes for effect in outcome.effects]:
        case [When(inner, condition)] if not any(outcome.noise for outcome in rule.outcomes):
            return _hoisted(replace(_with_effect(rule, (inner,)), context=all_of([rule.context, condition])))
        case [ForEach(variables, effects)] if not rule.stochastic:
            head = replace(rule, variables=rule.variables + tuple(v for v in variables if not v.among))
            values = tuple(v for v in variables if v.among)
            return _with_effect(head, (ForEach(values, effects),)) if values else _hoisted(_with_effect(head, effects))
    return rule


def _with_effect(rule: Rule, effects: tuple[Any, ...]) -> Rule:
    return replace(rule, outcomes=tuple(replace(o, effects=effects) if o.effects else o for o in rule.outcomes))


def _without_aliases(rule: Rule, theory: Theory) -> Rule:
    """`for x: block if x = b` is about `b`."""
    types = {variable.name: variable.type for variable in rule.variables}
    for trigger in rule.triggers[:1]:
        types |= {
            name: p.type for name, p in zip(trigger.arguments, theory.schema.action_named[trigger.action].parameters)
        }
    for test in conjuncts(rule.context):
        if isinstance(test, f.Compare) and test.op == "=":
            for own, other in (test.operands, test.operands[::-1]):
                variable = next((v for v in rule.variables if Var(v.name) == own), None)
                if variable and isinstance(other, Var) and types.get(other.name) == variable.type:
                    rest = replace(rule, variables=tuple(v for v in rule.variables if v is not variable))
                    renamed = map_children(rest, partial(substitute, values={variable.name: other}))
                    return _without_aliases(simplify(renamed), theory)
    return rule


def _merged(rules: Sequence[Rule]) -> list[Rule]:
    """Certain rules with one head and one context are one rule; so are rules that differ only in their actions."""
    by_head: dict[object, Rule] = {}
    for n, rule in enumerate(rules):
        firings = rule.triggers, rule.stage, frozenset(rule.variables), frozenset(conjuncts(rule.context))
        head = n if rule.stochastic else firings
        if first := by_head.get(head):
            rule = replace(first, outcomes=(Outcome(first.outcomes[0].effects + rule.outcomes[0].effects),))
        by_head[head] = rule
    by_body: dict[object, Rule] = {}
    for n, rule in enumerate(by_head.values()):
        body: object = (rule.triggers[:1] and rule.triggers[0].arguments, replace(rule, triggers=()))
        if first := by_body.get(body):
            if (
                first.triggers
                and rule.triggers
                and not {t.action for t in first.triggers} & {t.action for t in rule.triggers}
            ):
                rule = replace(first, triggers=first.triggers + rule.triggers)
            else:
                body = n
        by_body[body] = rule
    return [*by_body.values()]


def _for_all_actions(rule: Rule, theory: Theory) -> Rule:
    actions = theory.schema.actions
    everything = len(rule.triggers) == len(actions) > 2 and not any(trigger.arguments for trigger in rule.triggers)
    constants = {constant.name for constant in constants_of(*actions)}
    return replace(rule, triggers=()) if everything and not free_variables(rule) & constants else rule
