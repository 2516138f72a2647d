"""What follows from formulas alone, in any state. It knows numbers, and that a longer query implies a shorter."""

from collections.abc import Callable, Sequence
from math import inf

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
)
from rulekit.logic.operators import OPPOSITE

BRANCHING = 6
"""With more disjunctions than this still open, formulas are taken to be satisfiable."""


def satisfiable(formulas: Sequence[Formula], assumed: Sequence[Test] = ()) -> bool:
    """False only if the formulas cannot all hold."""
    if not formulas:
        return True
    first, *rest = sorted(formulas, key=lambda formula: isinstance(formula, Gate) and not formula.conjunctive)
    if isinstance(first, Test):
        return not any(_clash(first, test) for test in assumed) and satisfiable(rest, [*assumed, first])
    if first.conjunctive:
        return satisfiable([*first.parts, *rest], assumed)
    return len(rest) > BRANCHING or any(satisfiable([part, *rest], assumed) for part in first.parts)


def implies(facts: Sequence[Formula], claims: Sequence[Formula]) -> bool:
    """True only if the claims hold wherever the facts do."""
    return not any(satisfiable([negated(claim), *facts]) for claim in claims)


def simplified(
    formula: Formula, facts: Sequence[Formula] = (), meaning: Callable[[Formula], Formula] = lambda formula: formula
) -> Formula:
    """The formula without the tests that the facts, or its other parts, settle."""
    if isinstance(formula, Test):
        if not satisfiable([meaning(formula), *facts]):
            return NEVER
        return formula if satisfiable([negated(meaning(formula)), *facts]) else ALWAYS
    parts = list(formula.parts)
    for n in sorted(range(len(parts)), key=lambda n: isinstance(parts[n], Test)):
        others = meaning(Gate(formula.conjunctive, (*parts[:n], *parts[n + 1 :])))
        parts[n] = simplified(parts[n], [*facts, others if formula.conjunctive else negated(others)], meaning)
    return gate(formula.conjunctive, parts)


def given(condition: Condition, facts: Sequence[Condition]) -> Condition:
    """The condition, as far as the facts leave it open."""
    formula = simplified(
        condition.formula, [*map(ground, facts)], lambda part: ground(condition._replace(formula=part))
    )
    return condition._replace(formula=formula)


def tidied(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """The conjuncts of the conditions, without what the others imply."""
    parts = conjuncts(conditions)
    for n in reversed(range(len(parts))):
        parts[n] = given(parts[n], [*parts[:n], *parts[n + 1 :]])
    return tuple(conjuncts(parts))


def denial(conditions: Sequence[Condition]) -> Condition:
    """That they do not all hold."""
    if len({(condition.step, condition.heading) for condition in conditions}) == 1:
        return conditions[0]._replace(formula=negated(gate(True, (condition.formula for condition in conditions))))
    return Condition(negated(gate(True, map(ground, conditions))))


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
