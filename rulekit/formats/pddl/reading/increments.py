"""PDDL's increments add up, and rulekit's do not. This turns them into assignments that never overlap."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from rulekit.errors import RulekitError
from rulekit.formats.pddl.reading.effects import Change, Draw, multiplied
from rulekit.logic.formulas import (
    FALSE,
    Add,
    Compare,
    Const,
    Exists,
    Expr,
    Index,
    Named,
    Not,
    Sum,
    Var,
    Variable,
    all_of,
    conjuncts,
)
from rulekit.logic.nodes import Node, walk
from rulekit.logic.rules import Assign
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import substitute
from rulekit.logic.tidying import Tidier
from rulekit.logic.types import Objects

_MOST_CASES = 64


@dataclass(frozen=True)
class _Increment:
    """Adds to a function under a condition, for each binding of the variables among its arguments."""

    step: Assign
    each: tuple[Variable, ...]
    condition: Expr


def drawn_together(effects: Sequence[Change | Draw]) -> Sequence[Change | Draw]:
    """Increments can only add up within an outcome, so a draw takes in all else that adds to the same function."""
    functions = [set(map(_function, _increments(effect))) for effect in effects]
    counts = Counter(function for own in functions for function in own)
    draws = [(effect, own) for effect, own in zip(effects, functions) if isinstance(effect, Draw)]
    shared = {function for _, own in draws for function in own if counts[function] > 1}
    for draw, _ in draws:
        for step in _increments(draw) if draw.variables else ():
            if _function(step) in shared or not {Var(v.name) for v in draw.variables} <= {*step.field.owners}:
                message = "a draw under `forall` may only increment a function of its own object, and nothing else may"
                raise RulekitError(message, step.span)
    if not (joint := [effect for effect, own in zip(effects, functions) if own & shared]):
        return effects
    others = (effect for effect, own in zip(effects, functions) if not own & shared)
    return [*others, Draw(tuple(multiplied(Fraction(1), joint, joint[0].span)), span=joint[0].span)]


def _increments(effect: Node) -> list[Assign]:
    return [node for node in walk(effect) if isinstance(node, Assign) and node.op == "+="]


def _function(step: Assign) -> tuple[bool, str, int]:
    return *step.field.key, step.target.index if isinstance(step.target, Index) else 0


def as_assignments(changes: list[Change], tidier: Tidier, given: Expr) -> list[Change]:
    """The changes with `:=` in place of `+=`, in states where `given` holds."""
    result: list[Change] = []
    cases: dict[tuple[bool, str, int], list[_Increment]] = {}
    for change in changes:
        if not (isinstance(step := change.effect, Assign) and step.op == "+="):
            result.append(change)
            continue
        function = _function(step)
        each = tuple(v for v in change.variables if Var(v.name) in step.field.owners)
        if others := tuple(v for v in change.variables if v not in each):
            total = replace(step, value=Sum(others, step.value, change.condition))
            new = _Increment(total, each, Exists(others, change.condition))
        else:
            new = _Increment(step, each, change.condition)
        cases[function] = _added(cases.get(function, []), new, tidier, given)
    for case in (case for group in cases.values() for case in group):
        assignment = replace(case.step, op=":=", value=case.step.result)
        result.append(
            Change(assignment, case.each, tidier.within(case.each).condition(case.condition), span=case.step.span)
        )
    return result


def _added(cases: list[_Increment], new: _Increment, tidier: Tidier, given: Expr) -> list[_Increment]:
    """Cases that exclude one another, with one more increment among them."""
    result, alone = [], new
    for old in cases:
        also, amount = _applied(new, old, tidier)
        if _is_impossible(all_of([given, old.condition, also])):
            result.append(old)
            continue
        total = replace(old.step, value=Add(old.step.value, amount))
        result.append(replace(old, step=total, condition=all_of([old.condition, also])))
        result.append(replace(old, condition=all_of([old.condition, Not(also)])))
        alone = replace(alone, condition=all_of([alone.condition, Not(_applied(old, new, tidier)[0])]))
    result = [case for case in (*result, alone) if not _is_impossible(case.condition)]
    if len(result) > _MOST_CASES:
        raise RulekitError(f"the increments of this action can overlap in over {_MOST_CASES} ways", new.step.span)
    return result


def _applied(increment: _Increment, other: _Increment, tidier: Tidier) -> tuple[Expr, Expr]:
    """When the increment adds to the value that the other adds to, and how much."""
    there: dict[str, Expr] = {}
    same: list[Expr] = []
    for own, wanted in zip(increment.step.field.owners, other.step.field.owners):
        kinds = tidier.within(increment.each).type_of(own), tidier.within(other.each).type_of(wanted)
        ours, theirs = (set(tidier.schema.with_subclasses(k.classes)) for k in kinds if isinstance(k, Objects))
        if ours.isdisjoint(theirs):
            return FALSE, Const(0)
        if not isinstance(own, Var) or own.name in there or all(own.name != v.name for v in increment.each):
            same.append(Compare("=", *sorted((substitute(own, there), wanted), key=repr)))
        elif theirs <= ours:
            there[own.name] = wanted
        else:
            message = "increments of one function over a type and over its parent type are not supported"
            raise RulekitError(message, increment.step.span)
    return all_of([*same, substitute(increment.condition, there)]), substitute(increment.step.value, there)


def _is_impossible(condition: Expr) -> bool:
    parts = conjuncts(simplify(condition))
    values: dict[Expr, Expr] = {}
    for part in parts:
        match part:
            case Compare("=", Named(), Named()):
                return True
            case Compare("=", left, Const() as value) if values.setdefault(left, value) != value:
                return True
            case Compare("=", left, right) if Compare("!=", right, left) in parts:
                return True
    return FALSE in parts
