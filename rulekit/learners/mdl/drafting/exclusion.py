"""Keeps laws on one attribute from conflicting: where both could fire, the rarer is an exception to the other."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rulekit.learners.mdl.language import (
    Condition,
    Test,
    conjuncts,
    ground,
    queries,
)
from rulekit.learners.mdl.laws.enacting import Law
from rulekit.learners.mdl.reasoning import denial, given, satisfiable, tidied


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
    return satisfiable([ground(condition) for law in (one, other) for condition in _demands(law)])


def _unless(law: Law, exception: Law) -> Law:
    """The law, barred where the exception fires. One conjunct of the exception does, if the data allows."""
    rest = conjuncts(given(condition, _demands(law)) for condition in _demands(exception))
    trials, fires = law.case.ledger.examples.trials, law.fires & ~exception.fires
    enough = [condition for condition in rest if not (trials.holds(ground(condition)) & fires).any()]
    rest = sorted(enough, key=lambda condition: sum(map(len, queries(condition.formula))))[:1] or rest
    return Law(law.case, tidied([*law.conditions, denial(rest)]), fires)
