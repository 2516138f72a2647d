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


def loosened(laws: Sequence[Law]) -> list[Law]:
    """The laws of one action, where rivals lose the conditions that only ask for them to make a difference.

    A die that shows 3 may roll a 3.
    """

    def loose(law: Law) -> Law:
        trials, verdict, kept = law.case.ledger.examples.trials, law.case.verdict, conjuncts(law.conditions)
        for condition in conjuncts(law.conditions):
            rest = [other for other in kept if other != condition]
            gained = trials.all_hold(rest) & verdict.applies & ~law.fires
            if gained.any() and not (gained & verdict.changes).any() and not verdict.ambiguous:
                kept, law = rest, Law(law.case, tuple(rest), law.fires | gained)
        return law

    return [loose(law) if any(rivals(law, other) for other in laws) else law for law in laws]


def made_exclusive(laws: Sequence[Law]) -> list[Law]:
    """The laws of one action, such that no two that are not rivals can set one attribute in any state."""
    laws = list(laws)
    waiting = [(m, n) for m, n in combinations(range(len(laws)), 2) if laws[m].case.ledger is laws[n].case.ledger]
    while pair := next(((m, n) for m, n in waiting if not rivals(laws[m], laws[n])), None):  # Rivalries may end.
        waiting.remove(pair)
        if _may_meet(*(laws[n] for n in pair)):
            both = laws[pair[0]].fires & laws[pair[1]].fires
            loser, winner = sorted(pair, key=lambda n: ((both & laws[n].case.happened).sum(), -laws[n].fires.sum()))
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
