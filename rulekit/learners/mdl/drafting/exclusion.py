"""Keeps laws on one attribute from conflicting: where both could fire, the rarer is an exception to the other."""

from collections.abc import Sequence
from itertools import combinations
from math import inf

import numpy as np

from rulekit.learners.mdl.language import (
    ALWAYS,
    NEVER,
    Atom,
    Condition,
    Formula,
    Gate,
    Join,
    Ref,
    Test,
    conjuncts,
    gate,
    ground,
    negated,
    queries,
)
from rulekit.learners.mdl.laws.enacting import Law

OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def rivals(one: Law, other: Law) -> bool:
    """Whether they are outcomes of one draw: where both fired, each was seen to happen in place of the other."""
    if one.case.ledger is not other.case.ledger:
        return False
    both, first, second = one.fires & other.fires, one.case.verdict.right, other.case.verdict.right
    return bool((both & first & ~second).any() and (both & second & ~first).any())


def aligned(laws: Sequence[Law]) -> list[Law]:
    """The laws of one action, with one guard for effects that always came together, so that they share a rule."""

    def serves(one: Law, other: Law) -> bool:
        together = one.case.ledger.examples is other.case.ledger.examples and not one.case.effect.referent
        if not (together and np.array_equal(one.case.happened, other.case.happened)):
            return False
        right = other.case.verdict.right
        return (
            not (one.fires & ~other.fires & ~right).any() and not (other.fires & other.case.happened & ~one.fires).any()
        )

    guides = [
        min((one for one in laws if one is law or serves(one, law)), key=lambda one: one.fires.sum()) for law in laws
    ]
    return [Law(law.case, one.conditions, one.fires & law.case.verdict.applies) for law, one in zip(laws, guides)]


def made_exclusive(laws: Sequence[Law]) -> list[Law]:
    """The laws of one action, such that no two that are not rivals can set one attribute in any state."""
    laws = list(laws)
    for m, n in combinations(range(len(laws)), 2):
        one, other = laws[m], laws[n]
        if one.case.ledger is other.case.ledger and not rivals(one, other) and _may_meet(one, other):
            both = one.fires & other.fires
            claims = [
                (np.count_nonzero(both & law.case.happened), -np.count_nonzero(law.fires)) for law in (one, other)
            ]
            winner, loser = (m, n) if claims[0] > claims[1] else (n, m)
            laws[loser] = _unless(laws[loser], laws[winner])
    return [law for law in laws if (law.fires & law.case.happened).any()]


def _demands(law: Law) -> list[Condition]:
    """All that must hold for the law to fire, a conjunct each."""
    referent = [Condition(Test(law.case.effect.referent), law.case.step)] if law.case.effect.referent else []
    return conjuncts([*law.conditions, *referent])


def _may_meet(one: Law, other: Law) -> bool:
    return _satisfiable([ground(condition) for law in (one, other) for condition in _demands(law)], [])


def _unless(law: Law, exception: Law) -> Law:
    """The law, barred where the exception fires. One conjunct of the exception does, if the data allows."""
    given = [ground(condition) for condition in _demands(law)]
    rest = [c._replace(formula=_given(c, given)) for c in _demands(exception)]
    rest = [condition for condition in rest if condition.formula != ALWAYS]
    trials, fires = law.case.ledger.examples.trials, law.fires & ~exception.fires
    enough = [condition for condition in rest if not (trials.holds(ground(condition)) & fires).any()]
    rest = sorted(enough, key=lambda condition: sum(map(len, queries(condition.formula))))[:1] or rest
    if len({condition[1:] for condition in rest}) == 1:
        barred = rest[0]._replace(formula=negated(gate(True, (condition.formula for condition in rest))))
    else:
        barred = Condition(negated(gate(True, map(ground, rest))))
    conditions = conjuncts([*law.conditions, barred])
    for n, condition in enumerate(conditions):
        others = [ground(other) for other in (*conditions[:n], *conditions[n + 1 :])]
        conditions[n] = condition._replace(formula=_given(condition, others))
    return Law(law.case, tuple(conjuncts(conditions)), fires)


def _given(condition: Condition, facts: Sequence[Formula]) -> Formula:
    """The condition's formula without the tests that the facts settle."""
    if isinstance(formula := condition.formula, Gate):
        return gate(formula.conjunctive, (_given(condition._replace(formula=part), facts) for part in formula.parts))
    if not _satisfiable([ground(condition), *facts], []):
        return NEVER
    return formula if _satisfiable([negated(ground(condition)), *facts], []) else ALWAYS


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
        anything = (held[0]._replace(classes=()),) if isinstance(held[0], Join) else None
        if denied in (held[: len(denied)], anything):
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
