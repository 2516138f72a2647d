"""Simplification: rewrites that keep meaning, and make nothing longer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rulekit.logic.formulas import (
    FALSE,
    TRUE,
    Add,
    And,
    Compare,
    Const,
    Count,
    Exists,
    Expr,
    Forall,
    In,
    Index,
    Neg,
    Not,
    Operation,
    Or,
    Sub,
    Vector,
    all_of,
    any_of,
    conjuncts,
    disjuncts,
)
from rulekit.logic.linear import summands, total
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.operators import COMPARISONS, OPPOSITE, operator_of
from rulekit.logic.partial import as_test, is_total, may_be_undefined, may_lack_value
from rulekit.logic.rules import Choose, Create, Effect, ForEach, Outcome, Reward, Theory, When


def negate(condition: Expr) -> Expr:
    """The opposite condition, without a `not` where a short form exists."""
    match condition:
        case Const(value):
            return Const(not value)
        case Not(body):
            return body
        case Compare(op) if is_total(condition):
            return replace(condition, op=OPPOSITE[op])
    return Not(condition)


def simplify(node: Node) -> Any:
    """A type-checked formula, rule or model with constants folded, and what is redundant left out."""
    return rewrite(node, _simplified)


def _simplified(node: Node) -> Node:
    match node:
        case Add() | Sub() | Neg():
            return total(summands(node))
        case Operation(_, operands) if all(isinstance(o, Const) for o in operands) and not may_be_undefined(node):
            return Const(operator_of(node)(*(o.value for o in operands if isinstance(o, Const))))
        case Operation("*", (Const(1), term) | (term, Const(1))) | Operation("/", (term, Const(1))):
            return term
        case Vector(items) if all(isinstance(item, Const) for item in items):
            return Const(tuple(item.value for item in items))  # type: ignore[union-attr, misc]
        case Index(Vector(items), index) if not may_be_undefined(node):
            return items[index]
        case Index(Const(tuple(components)), index):
            return Const(components[index])
        case Compare(op, Const(left), Const(right)):
            return Const(COMPARISONS[op](left, right))
        case Compare(op, term, Const(None)) | Compare(op, Const(None), term):
            return node if may_lack_value(term) else Const(op == "!=")
        case Compare(op, left, right) if left == right and is_total(node):
            return Const(COMPARISONS[op](0, 0))
        case Compare(op, test, Const(bool(value))) | Compare(op, Const(bool(value)), test) if is_total(node):
            return test if value == (op == "=") else negate(test)
        case In(Const() as term, options) if all(isinstance(option, Const) for option in options):
            return Const(term in options)
        case In(term, options):
            distinct = tuple(dict.fromkeys(options))
            if len(distinct) == 1:
                return _simplified(Compare("=", term, distinct[0]))
            return replace(node, options=distinct)
        case Not(body) if isinstance(body, Const | Not | Compare):
            return as_test(negate(body))
        case And():
            parts = _absorbed(conjuncts(node), disjuncts, FALSE)
            return FALSE if parts is None else as_test(all_of(parts))
        case Or():
            parts = _absorbed(disjuncts(node), conjuncts, TRUE)
            return TRUE if parts is None else as_test(any_of(parts))
        case Exists(_, Const(False)):
            return FALSE
        case Forall(_, Const(True)):
            return TRUE
        case Count(_, Const(False)):
            return Const(0)
        case When(effect, Const(True)):
            return effect
        case Outcome() | ForEach() | Choose() | Create():
            return replace(node, effects=_essential_effects(node.effects))
        case Theory():
            return replace(node, rules=tuple(rule for rule in node.rules if rule.context != FALSE))
    return node


def adds_up(effect: Effect) -> bool:
    """Whether it does more when it happens twice."""
    return any(isinstance(node, Reward | Create | Choose) for node in walk(effect))


def _essential_effects(effects: tuple[Effect, ...]) -> tuple[Effect, ...]:
    first = {effect: n for n, effect in reversed([*enumerate(effects)])}
    return tuple(e for n, e in enumerate(effects) if not _is_idle(e) and (first[e] == n or adds_up(e)))


def _is_idle(effect: Node) -> bool:
    match effect:
        case When(inner, condition):
            return condition == FALSE or _is_idle(inner)
        case ForEach(_, effects):
            return not effects
    return False


def _absorbed(
    parts: tuple[Expr, ...], inner_parts: Callable[[Expr], tuple[Expr, ...]], decisive: Const
) -> list[Expr] | None:
    """The parts without repeats and without `a or b` beside `a`; None if they decide the whole, as `a, not a` do."""
    distinct = dict.fromkeys(parts)
    if decisive in distinct or any(negate(part) in distinct for part in distinct):
        return None
    return [part for part in distinct if not any(p != part and p in distinct for p in inner_parts(part))]
