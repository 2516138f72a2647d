"""Rules split into cases that exclude one another, since NID has neither `or` nor `when`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import prod

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.formulas import FALSE, TRUE, And, Compare, Const, Expr, In, Not, Or, all_of, any_of
from rulekit.logic.operators import COMPARISONS
from rulekit.logic.rules import Outcome, Rule, When, when
from rulekit.logic.simplify import negate
from rulekit.logic.types import Value


def exclusive_cases(rules: Sequence[Rule], keep_idle: bool = False) -> list[Rule]:
    """Rules with the same variables, as rules with conjunctions of literals of which at most one holds.

    Contexts and `when` conditions must be in negation normal form. Rules that fire together become one, under
    the comments of all. A case in which nothing happens is left out, unless `keep_idle`.
    """
    cases = []
    for count, (literals, firing) in enumerate(_split([], list(rules))):
        if max(count, prod(len(rule.outcomes) for rule in firing)) > limits.NORMAL_FORM_CLAUSES:
            raise _too_many(rules[0])
        outcomes = _joint(firing)
        if (firing and keep_idle) or any(outcome.effects or outcome.noise for outcome in outcomes):
            above = tuple(line for rule in firing for line in rule.above)
            cases.append(replace(firing[0], context=all_of(literals), outcomes=outcomes, above=above))
    return cases


def _split(literals: list[Expr], rules: list[Rule]) -> Iterator[tuple[list[Expr], list[Rule]]]:
    """A decision tree, which asks about one literal at a time until no condition is left open."""
    rules = [rule for rule in rules if rule.context != FALSE]
    conditions = [rule.context for rule in rules]
    conditions += [e.condition for rule in rules for o in rule.outcomes for e in o.effects if isinstance(e, When)]
    question = next((condition for condition in conditions if condition != TRUE), None)
    if question is None:
        yield literals, rules
        return
    if len(literals) > limits.NESTING:
        raise _too_many(rules[0])
    while isinstance(question, And | Or):
        question = question.parts[0]
    answers = [answer for answer in (question, negate(question)) if satisfiable([*literals, answer])]
    for answer in answers:
        known = [*literals, answer] if len(answers) > 1 else literals
        yield from _split(known, [_assuming(answer, rule) for rule in rules])


def _too_many(rule: Rule) -> RulekitError:
    return RulekitError("as NID, this action needs too many exclusive rules; export it as PPDDL", rule.span)


def _assuming(literal: Expr, rule: Rule) -> Rule:
    opposite = negate(literal)

    def decided(condition: Expr) -> Expr:
        if isinstance(condition, And | Or):
            parts = [decided(part) for part in condition.parts]
            decisive, connect = (FALSE, all_of) if isinstance(condition, And) else (TRUE, any_of)
            return decisive if decisive in parts else connect(parts)
        return TRUE if condition == literal else FALSE if condition == opposite else condition

    def narrowed(outcome: Outcome) -> Outcome:
        guarded = [(e.effect, decided(e.condition)) if isinstance(e, When) else (e, TRUE) for e in outcome.effects]
        return replace(outcome, effects=tuple(when(e, c) for e, c in guarded if c != FALSE))

    return replace(rule, context=decided(rule.context), outcomes=tuple(map(narrowed, rule.outcomes)))


def _joint(rules: list[Rule]) -> tuple[Outcome, ...]:
    pooled: dict[Outcome, Outcome] = {}
    for drawn in product(*(rule.chances for rule in rules)):
        noise = any(outcome.noise for _, outcome in drawn)
        effects = () if noise else tuple(dict.fromkeys(e for _, outcome in drawn for e in outcome.effects))
        key = Outcome(effects, noise=noise)
        earlier = pooled[key].probability if key in pooled else Fraction()
        pooled[key] = replace(key, probability=earlier + prod(p for p, _ in drawn))
    return tuple(pooled.values())


def satisfiable(literals: Sequence[Expr]) -> bool:
    """False if one literal is another's opposite, or comparisons with constants leave a term no value."""
    if any(negate(literal) in literals for literal in literals):
        return False
    tests: defaultdict[Expr, list[Expr]] = defaultdict(list)
    constants: defaultdict[Expr, list[Value]] = defaultdict(list)
    for literal in literals:
        match literal:
            case Compare(_, term, Const(value)):
                values = [value]
            case In(term, options) | Not(In(term, options)) if all(isinstance(o, Const) for o in options):
                values = [option.value for option in options if isinstance(option, Const)]
            case _:
                continue
        tests[term].append(literal)
        constants[term] += values
    return all(
        any(all(_holds(test, value) for test in tests[term]) for value in _around(constants[term])) for term in tests
    )


def _around(constants: list[Value]) -> list[object]:
    """A value of each kind that comparisons with these constants can tell apart."""
    numbers = [constant + step for constant in constants if type(constant) is int for step in (-1, 0, 1)]
    return [*numbers] or [*constants, False, True, None]


def _holds(test: Expr, value: object) -> bool:
    match test:
        case Compare(op, _, Const(constant)):
            return COMPARISONS[op](value, constant)
        case In(_, options):
            return any(isinstance(option, Const) and option.value == value for option in options)
    return not _holds(negate(test), value)
