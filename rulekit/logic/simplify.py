"""Rewrites that keep meaning: simplification, and the negation and disjunctive normal forms."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rulekit.logic.formulas import (
    FALSE,
    TRUE,
    Add,
    And,
    Compare,
    Comparison,
    Const,
    Count,
    Exists,
    Expr,
    Forall,
    In,
    Index,
    Neg,
    Not,
    Or,
    Sub,
    Vector,
    all_of,
    any_of,
    conjuncts,
    disjuncts,
)
from rulekit.logic.linear import summands, total
from rulekit.logic.nodes import Node, rewrite
from rulekit.logic.rules import ForEach, Outcome, Theory, When

COMPARISONS: dict[Comparison, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPPOSITE: dict[Comparison, Comparison] = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def negate(condition: Expr) -> Expr:
    """The opposite condition, without a `not` where a short form exists."""
    match condition:
        case Const(value):
            return Const(not value)
        case Not(body):
            return body
        case Compare(op):
            return replace(condition, op=OPPOSITE[op])
    return Not(condition)


def simplify(node: Node) -> Any:
    """A type-checked formula, rule or model with constants folded, and what is redundant left out."""
    return rewrite(node, _simplified)


def _simplified(node: Node) -> Node:
    match node:
        case Add() | Sub() | Neg():
            return total(summands(node))
        case Vector(items) if all(isinstance(item, Const) for item in items):
            return Const(tuple(item.value for item in items))  # type: ignore[union-attr, misc]
        case Index(Vector(items), index):
            return items[index]
        case Index(Const(tuple(components)), index):
            return Const(components[index])
        case Compare(op, Const(left), Const(right)):
            return Const(COMPARISONS[op](left, right))
        case Compare(op, left, right) if left == right:
            return Const(COMPARISONS[op](0, 0))
        case Compare(op, condition, Const(bool(value))) | Compare(op, Const(bool(value)), condition):
            return condition if value == (op == "=") else negate(condition)
        case In(Const() as term, options) if all(isinstance(option, Const) for option in options):
            return Const(term in options)
        case In(term, options):
            distinct = tuple(dict.fromkeys(options))
            if len(distinct) == 1:
                return _simplified(Compare("=", term, distinct[0]))
            return replace(node, options=distinct)
        case Not(body) if isinstance(body, Const | Not | Compare):
            return negate(body)
        case And():
            parts = _essential(conjuncts(node), disjuncts, FALSE)
            return FALSE if parts is None else all_of(parts)
        case Or():
            parts = _essential(disjuncts(node), conjuncts, TRUE)
            return TRUE if parts is None else any_of(parts)
        case Exists(_, Const(False)):
            return FALSE
        case Forall(_, Const(True)):
            return TRUE
        case Count(_, Const(False)):
            return Const(0)
        case When(effect, Const(True)):
            return effect
        case Outcome(effects) | ForEach(_, effects):
            idle = [e for e in effects if _is_idle(e)]
            return replace(node, effects=tuple(e for e in dict.fromkeys(effects) if e not in idle))
        case Theory():
            return replace(node, rules=tuple(rule for rule in node.rules if rule.context != FALSE))
    return node


def _is_idle(effect: Node) -> bool:
    match effect:
        case When(inner, condition):
            return condition == FALSE or _is_idle(inner)
        case ForEach(_, effects):
            return not effects
    return False


def _essential(
    parts: tuple[Expr, ...], inner_parts: Callable[[Expr], tuple[Expr, ...]], decisive: Const
) -> list[Expr] | None:
    """The parts without repeats and without `a or b` beside `a`; None if they decide the whole, as `a, not a` do."""
    distinct = dict.fromkeys(parts)
    if decisive in distinct or any(negate(part) in distinct for part in distinct):
        return None
    return [part for part in distinct if not any(p != part and p in distinct for p in inner_parts(part))]


def nnf(condition: Expr, holds: bool = True) -> Expr:
    """The condition, or its opposite, with `not` only on facts, calls, boolean attributes and `in`."""
    match condition:
        case Not(body):
            return nnf(body, not holds)
        case And(parts) | Or(parts):
            connect = all_of if isinstance(condition, And) == holds else any_of
            return connect(nnf(part, holds) for part in parts)
        case Exists(variables, body) | Forall(variables, body):
            quantify = Exists if isinstance(condition, Exists) == holds else Forall
            return quantify(variables, nnf(body, holds), span=condition.span)
    return condition if holds else negate(condition)
