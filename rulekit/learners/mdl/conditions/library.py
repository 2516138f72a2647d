"""What the laws so far have paid for, and may lend to the next at little cost."""

from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

from rulekit.learners.mdl.conditions.features import apart
from rulekit.learners.mdl.language import (
    HEADING,
    STEP,
    SUBJECT,
    Formula,
    Gate,
    Join,
    Query,
    Ref,
    Role,
    Test,
    Use,
    flattened,
    free_roles,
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
        self._guards: dict[tuple[str, Formula], frozenset[str]] = {}
        """Each guard, with the class that it is about, and the actions that have it."""

    def copy(self) -> "Library":
        twin = Library()
        twin._guards = dict(self._guards)
        return twin

    def add(self, cls: str, guard: Formula, actions: Iterable[str]) -> None:
        key = cls, flattened(guard)
        self._guards[key] = self._guards.get(key, frozenset()).union(actions)

    def known(self, trials: Trials, actions: Collection[str]) -> Known:
        """The guards' queries, as said of this subject or of the single object that they were found for.

        A guard is also lent whole, to a law of the same action or for another direction.
        """
        known: dict[Query | Gate, Test] = {}
        (subject,) = trials.classes[SUBJECT]
        for (cls, guard), owners in self._guards.items():
            swaps = [{SUBJECT: Role("only", cls), Role("only", subject): SUBJECT}] * (cls != subject) + [{}]
            swaps += [{**swaps[0], STEP: HEADING}] * (HEADING in trials.scope)
            related = STEP in free_roles(guard) or not owners.isdisjoint(actions)
            for swap in swaps:
                meets_itself = not swap and subject in trials.data.single and subject in _joined(guard)
                for query, test in parts_of(renamed(guard, swap) if swap else guard).items():
                    lent = not isinstance(query, Gate) or (related and not meets_itself)
                    if lent and query not in known and readable(test, trials) and not _mismatched(test, subject):
                        known[query] = test
        return known


def _joined(guard: Formula) -> set[str]:
    return {cls for query in queries(guard) for item in query if isinstance(item, Join) for cls in item.classes}


def _mismatched(test: Test, subject: str) -> bool:
    """Whether it tells the subject apart from an object of another class, which needs no saying."""
    return any(
        isinstance(join, Join) and subject not in join.classes and atom in apart(join.role, SUBJECT)
        for query in queries(test)
        for join, atom in pairwise(query)
    )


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
    """Whether the trials have all that the formula reads, and objects of the right classes for what it calls."""
    read = (ref for query in queries(formula) for ref in refs(query) if ref.role.kind != "bound")
    uses = (item for query in queries(formula) for item in query if isinstance(item, Use))
    return all(_has(trials, ref) for ref in read) and all(_suits(trials, use) for use in uses)


def _has(trials: Trials, ref: Ref) -> bool:
    if ref.sort == "object":
        return ref.role in trials.classes
    same = (own for own in trials.scope.get(ref.role, ()) if (own.attribute, own.sort) == (ref.attribute, ref.sort))
    return any(max(ref.view)[0] < own.size > 1 if ref.view else ref.size == own.size for own in same)


def _suits(trials: Trials, use: Use) -> bool:
    return all(
        set(trials.classes.get(ref.role, ())) <= set(trials.data.schema.with_subclasses(parameter.classes))
        for parameter, term in zip(trials.vocabulary.conditions[use.name].parameters, use.arguments)
        for _, ref in term.parts
        if parameter.classes
    )
