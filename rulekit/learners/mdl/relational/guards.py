"""Conditional and universal effects: `e when c`, and `forall y (e when c)`."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from rulekit.learners.mdl.relational.effects import Candidate, Evidence, objects_in
from rulekit.learners.mdl.relational.features import literals, separating, tests
from rulekit.learners.mdl.relational.masks import Mask, mask_of, members, owners
from rulekit.learners.mdl.relational.scope import Test
from rulekit.logic.formulas import TRUE
from rulekit.logic.rules import Effect, ForEach, When
from rulekit.logic.types import Objects
from rulekit.runtime.changes import FactSlot, feature_of

_MOST_ROWS = 30_000
"""The pairs of a state and an object from which a universal effect is guessed. All states then judge it."""
_FEWEST = 3
"""The changes that an effect must explain for a condition to be sought."""


def conditional(evidence: Evidence, plain: Sequence[Candidate], found: Sequence[Test]) -> Iterator[Candidate]:
    """Effects that are sometimes wrong, under conditions that leave out just those rows."""
    scope = evidence.scope
    options = literals(scope, [test for test in found if test.expr != TRUE])
    for candidate in plain:
        if evidence.rows(candidate.wrong | candidate.kept) & evidence.changed:
            for guard in _guards(evidence, candidate, options, [evidence.changed, scope.everything]):
                length, needs = candidate.length + guard.length, candidate.needs | guard.needs
                yield evidence.weigh(When(candidate.effect, guard.expr), length, needs)


def universal(evidence: Evidence) -> Iterator[Candidate]:
    """Effects on every object of a type that meets a condition, for changes to objects that no term names."""
    scope = evidence.scope
    for type in _unnamed_types(evidence):
        variables = scope.variables([type])
        wide = scope.widened(variables, scope.objects(type)[:_MOST_ROWS])
        each = Evidence(wide, [evidence.following[row] for row in wide.origin])
        options = literals(wide, tests(wide, about=wide.terms[-1:]))
        for candidate in each.candidates(about=wide.terms[-1]):
            acted = members(owners(each.explained([candidate]), wide.origin))
            stages = [mask_of(np.flatnonzero(np.isin(wide.origin, acted))), each.changed, wide.everything]
            for guard in _guards(each, candidate, options, stages):
                body: Effect = candidate.effect if guard.expr == TRUE else When(candidate.effect, guard.expr)
                length, needs = candidate.length + 2 * guard.length + 2, candidate.needs | guard.needs
                yield evidence.weigh(ForEach(variables, (body,)), length, needs)


def _guards(evidence: Evidence, candidate: Candidate, options: Sequence[Test], stages: Sequence[Mask]) -> list[Test]:
    """Conditions under which an effect keeps all that it explains and is never wrong, in ever more rows.

    Chance or a failed action may be why it is wrong in a later stage, so each stage gives a condition of its own.
    """
    keep, refuse = evidence.explained([candidate]), evidence.rows(candidate.wrong | candidate.kept)
    guards: list[Test] = []
    guard: Test | None = Test(TRUE, evidence.scope.bound(candidate.needs), 0)
    for stage in stages if keep.bit_count() >= _FEWEST else ():
        guard = guard and separating(guard, options, keep, refuse & stage)
        if guard and guard not in guards:
            guards.append(guard)
    return guards


def _unnamed_types(evidence: Evidence) -> list[Objects]:
    relations = evidence.scope.vocabulary.schema.relation_named
    counts = Counter(
        relations[slot.relation].places[place] if isinstance(slot, FactSlot) else Objects((feature_of(slot).name,))
        for changes, names in zip(evidence.differences, evidence.scope.names)
        for slot in changes
        for place, id in enumerate(objects_in(slot))
        if id not in names
    )
    return sorted((type for type, count in counts.items() if count >= _FEWEST), key=lambda type: type.classes)
