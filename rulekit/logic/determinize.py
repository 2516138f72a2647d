"""A deterministic stand-in for a stochastic theory, for planners that know no chance."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import prod
from typing import Literal

from rulekit.errors import RulekitError
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Choose, Effect, Outcome, Rule, T, Trigger
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import fresh

_MOST_VARIANTS = 1_000


def determinize(theory: T, how: Literal["likeliest", "all"]) -> T:
    """The theory with one outcome for each rule. Noise is failure, so it is never that outcome.

    `likeliest` keeps each rule's likeliest outcome. `all` lets the planner choose: an action with random rules
    becomes `move_1`, `move_2`, ..., one for each combination of their outcomes. All the bindings of a rule then
    draw the same outcome.
    """
    if how == "likeliest":
        return replace(theory, rules=tuple(_certain(rule, _likeliest(rule)) for rule in theory.rules))
    taken = set(theory.schema.action_named)
    variants: dict[str, list[ActionType]] = {}
    drawn: list[Rule] = []
    for action in theory.schema.actions:
        random = [rule for rule in theory.rules_about[action.name] if rule.stochastic]
        if (count := prod(len(_outcomes(rule)) for rule in random)) > _MOST_VARIANTS:
            message = f"the rules of `{action.name}` have {count:,} joint outcomes: determinize by `likeliest`"
            raise RulekitError(message, random[0].span)
        for number, outcomes in enumerate(product(*map(_outcomes, random)), 1):
            taken.add(name := fresh(f"{action.name}_{number}", taken) if count > 1 else action.name)
            variants.setdefault(action.name, []).append(replace(action, name=name))
            for rule, outcome in zip(random, outcomes):
                trigger = rule.trigger(action.name) or Trigger(name)
                drawn.append(replace(_certain(rule, outcome), triggers=(replace(trigger, action=name),)))
    sure = (
        replace(rule, triggers=tuple(replace(t, action=v.name) for t in rule.triggers for v in variants[t.action]))
        for rule in theory.rules
        if not rule.stochastic
    )
    actions = tuple(variant for found in variants.values() for variant in found)
    return replace(theory, schema=replace(theory.schema, actions=actions), rules=(*sure, *drawn))


def _outcomes(rule: Rule) -> list[Outcome]:
    """The outcomes but noise. Those with the same effects are one."""
    distinct: dict[frozenset[tuple[Effect, int]], Outcome] = {}
    for node in walk(rule):
        if isinstance(node, Choose):
            raise RulekitError("`choose` has no one outcome to keep; rulekit's own planner copes with it", node.span)
    for probability, outcome in rule.chances:
        if not outcome.noise:
            key = frozenset(Counter(outcome.effects).items())
            first = distinct.get(key, replace(outcome, probability=Fraction(0)))
            distinct[key] = replace(first, probability=first.probability + probability)
    return [*distinct.values()] or [Outcome()]


def _likeliest(rule: Rule) -> Outcome:
    return max(_outcomes(rule), key=lambda outcome: outcome.probability)


def _certain(rule: Rule, outcome: Outcome) -> Rule:
    return replace(rule, outcomes=(replace(outcome, probability=Fraction(1), spelling=""),))
