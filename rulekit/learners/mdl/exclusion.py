"""Keeps laws on one attribute from conflicting: where both could fire, the rarer is an exception to the other."""

from collections.abc import Sequence
from itertools import combinations
from math import inf

import numpy as np

from rulekit.learners.mdl.language import (
    Atom,
    Condition,
    Formula,
    Gate,
    Ref,
    Test,
    gate,
    ground,
    members,
    negated,
)
from rulekit.learners.mdl.laws import Law

OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def rivals(one: Law, other: Law) -> bool:
    """Whether they are outcomes of one draw: where both fired, each was seen to happen in place of the other."""
    if one.case.ledger is not other.case.ledger:
        return False
    both, first, second = one.fires & other.fires, one.case.verdict.right, other.case.verdict.right
    return bool((both & first & ~second).any() and (both & second & ~first).any())


def made_exclusive(laws: Sequence[Law]) -> list[Law]:
    """The laws of one action, such that no two that are not rivals can set one attribute in any state."""
    laws = list(laws)
    for m, n in combinations(range(len(laws)), 2):
        one, other = laws[m], laws[n]
        if one.case.ledger is other.case.ledger and not rivals(one, other) and _may_meet(one, other):
            both = one.fires & other.fires
            claims = [
                (np.count_nonzero(both & law.case.happened), -np.count_nonzero(law.fires))
                for law in (one, other)
            ]
            winner, loser = (m, n) if claims[0] > claims[1] else (n, m)
            laws[loser] = _unless(laws[loser], laws[winner])
    return [law for law in laws if (law.fires & law.case.happened).any()]


def _demands(law: Law) -> list[Condition]:
    """All that must hold for the law to fire, a conjunct each."""
    referent = [Condition(Test(law.case.effect.referent), law.case.step)] if law.case.effect.referent else []
    return [c._replace(formula=part) for c in (*law.conditions, *referent) for part in members(c.formula)]


def _may_meet(one: Law, other: Law) -> bool:
    return _satisfiable([ground(condition) for law in (one, other) for condition in _demands(law)], [])


def _unless(law: Law, exception: Law) -> Law:
    shared = {ground(condition) for condition in _demands(law)}
    rest = [condition for condition in _demands(exception) if ground(condition) not in shared]
    if len({condition[1:] for condition in rest}) == 1:
        barred = rest[0]._replace(formula=negated(gate(True, (condition.formula for condition in rest))))
    else:
        barred = Condition(negated(gate(True, map(ground, rest))))
    return Law(law.case, (*law.conditions, barred), law.fires & ~exception.fires)


def _satisfiable(formulas: Sequence[Formula], assumed: Sequence[Test]) -> bool:
    """False only if the formulas cannot all hold. It knows numbers, and that a longer query implies a shorter."""
    if not formulas:
        return True
    first, *rest = sorted(formulas, key=lambda formula: isinstance(formula, Gate) and not formula.conjunctive)
    if isinstance(first, Test):
        return not any(_clash(first, test) for test in assumed) and _satisfiable(rest, [*assumed, first])
    if first.conjunctive:
        return _satisfiable([*first.parts, *rest], assumed)
    return len(rest) > 12 or any(_satisfiable([part, *rest], assumed) for part in first.parts)


def _clash(one: Test, other: Test) -> bool:
    assert not isinstance(one.query, Gate) and not isinstance(other.query, Gate)
    if one.holds != other.holds:
        held, denied = (one.query, other.query) if one.holds else (other.query, one.query)
        if held[: len(denied)] == denied:
            return True
    match one.query, other.query:
        case (Atom() as first,), (Atom() as second,):
            (sum1, op1, value1), (sum2, op2, value2) = _solved(first, one.holds), _solved(second, other.holds)
            if sum1 != sum2:
                return False
            if "!=" in (op1, op2) or len(value1) > 1:
                return "=" in (op1, op2) and (op1 == op2) != (value1 == value2)
            (low1, high1), (low2, high2) = _interval(op1, value1[0]), _interval(op2, value2[0])
            return max(low1, low2) > min(high1, high2)
    return False


def _solved(atom: Atom, holds: bool) -> tuple[list[tuple[Ref, int]], str, tuple[int, ...]]:
    """The comparison as `sum op constant`, in one form however it was written."""
    parts = [*((ref, n) for n, ref in atom.left.parts), *((ref, -n) for n, ref in atom.right.parts)]
    parts.sort(key=lambda part: repr(part[0]))
    sign = 1 if not parts or parts[0][1] > 0 else -1
    op = atom.op if holds else OPPOSITE[atom.op]
    constant = tuple(sign * (right - left) for left, right in zip(atom.left.constant, atom.right.constant))
    return (
        [(ref, sign * n) for ref, n in parts],
        op if sign > 0 else op.translate(str.maketrans("<>", "><")),
        constant,
    )


def _interval(op: str, value: int) -> tuple[float, float]:
    return (-inf if "<" in op else value + (op == ">"), inf if ">" in op else value - (op == "<"))
