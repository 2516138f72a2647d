"""What the laws so far have paid for, and may lend to the next at little cost."""

from collections.abc import Mapping

from rulekit.learners.mdl.language import (
    HEADING,
    STEP,
    SUBJECT,
    Formula,
    Gate,
    Query,
    Role,
    Test,
    flattened,
    queries,
    refs,
    renamed,
    tests_in,
)
from rulekit.learners.mdl.observations.trials import Trials

REUSE = 1.5
"""The length of a guard that another law has paid for."""

Known = Mapping[Query | Gate, Test]


class Library:
    def __init__(self) -> None:
        self._guards: dict[tuple[str, Formula], None] = {}

    def copy(self) -> "Library":
        twin = Library()
        twin._guards = dict(self._guards)
        return twin

    def add(self, cls: str, guard: Formula) -> None:
        self._guards[cls, flattened(guard)] = None

    def known(self, trials: Trials) -> Known:
        """The guards and their queries, as said of this subject or of the single object that they were found for."""
        known: dict[Query | Gate, Test] = {}
        (subject,) = trials.classes[SUBJECT]
        for cls, guard in self._guards:
            swaps = [{SUBJECT: Role("only", cls), Role("only", subject): SUBJECT}] * (cls != subject) + [{}]
            swaps += [{**swaps[0], STEP: HEADING}] * (HEADING in trials.scope)
            for swap in swaps:
                for query, test in parts_of(renamed(guard, swap) if swap else guard).items():
                    if query not in known and readable(test, trials):
                        known[query] = test
        return known


def parts_of(guard: Formula) -> Known:
    flat = flattened(guard)
    whole = [Test(flat, True, REUSE)] if isinstance(flat, Gate) and flat.parts else []
    return {test.query: Test(test.query, True, test.length) for test in (*whole, *tests_in(flat))}


def formula_length(formula: Formula, known: Known) -> float:
    if isinstance(formula, Gate):
        return sum(formula_length(part, known) for part in formula.parts)
    if isinstance(formula.query, Gate):
        return REUSE if formula.query in known else formula_length(formula.query, known)
    return min(formula.length, REUSE + formula.length / 4) if formula.query in known else formula.length


def readable(formula: Formula, trials: Trials) -> bool:
    """Whether the trials have all that the formula reads."""
    return all(
        ref.role.kind == "bound"
        or (ref.sort == "object" and ref.role in trials.classes)
        or any(
            (ref.attribute, ref.sort) == (own.attribute, own.sort)
            and (max(ref.view)[0] < own.size > 1 if ref.view else ref.size == own.size)
            for own in trials.scope.get(ref.role, ())
        )
        for query in queries(formula)
        for ref in refs(query)
    )
