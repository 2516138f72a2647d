"""The tests that contexts are made of: facts, comparisons, definitions, and whether some object passes them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from math import log

from rulekit.learners.induction.coding import counts_length
from rulekit.learners.mdl.relational.masks import Mask, mask_of, owners
from rulekit.learners.mdl.relational.scope import Pattern, Quantity, Scope, Term, Test, needs_of
from rulekit.logic.checking import type_of
from rulekit.logic.formulas import (
    TRUE,
    Call,
    Compare,
    Comparison,
    Const,
    Exists,
    Index,
    Variable,
    all_of,
)
from rulekit.logic.simplify import negate
from rulekit.logic.types import BOOL, INT, Int, Objects

MOST_VALUES = 32
"""The constants that one attribute is compared with."""
MOST_LITERALS = 4
"""In the condition of an effect or of a quantifier."""


def tests(scope: Scope, about: Sequence[Term] = ()) -> list[Test]:
    """Every single test over the terms, or only those that mention one of the terms `about`."""

    def wanted(*terms: Term) -> bool:
        return not about or any(term in about for term in terms)

    found = []
    for pattern, matches in scope.matches(blanks=True, about=about).items():
        blanks = open_variables(scope, pattern)
        expr = Exists(blanks, pattern.atom(blanks)) if blanks else pattern.atom()
        mask = mask_of([row for row, _ in matches])
        found.append(Test(expr, mask, scope.length(pattern.places), needs_of(pattern.places)))
    for quantity in scope.quantities:
        if wanted(quantity.term):
            found += _with_constants(scope, quantity)
    for left, right in combinations(scope.quantities, 2):
        if left.type == right.type and wanted(left.term, right.term):
            operators: list[Comparison] = ["=", "<", ">"] if left.type == INT else ["="]
            terms = [left.term, right.term]
            found += (scope.test(Compare(op, left.expr, right.expr), terms, 1) for op in operators)
    for one, other in combinations(scope.terms, 2):
        if wanted(one, other) and overlap(scope, one.variable, other.variable):
            found.append(scope.test(Compare("=", one.expr, other.expr), [one, other], 0.5))
    found += (scope.test(call, terms, -0.5) for call, terms in _calls(scope) if wanted(*terms))
    return distinct(found)


def open_variables(scope: Scope, pattern: Pattern) -> tuple[Variable, ...]:
    """A new variable for each open place."""
    types = scope.vocabulary.schema.relation_named[pattern.relation].places
    return scope.variables(type for type, term in zip(types, pattern.places) if not term)


def overlap(scope: Scope, one: Variable, other: Variable) -> bool:
    """Whether two variables can name the same object."""
    below = scope.vocabulary.schema.with_subclasses
    return not set(below(one.classes)).isdisjoint(below(other.classes))


def _with_constants(scope: Scope, quantity: Quantity) -> Iterator[Test]:
    expr, type, values, term = quantity
    if type == BOOL:
        yield scope.test(expr, [term])
        return
    counts = Counter(value for value in values if value is not None)
    common = sorted(value for value, _ in counts.most_common(MOST_VALUES))
    for value in common:
        yield scope.test(Compare("=", expr, Const(value)), [term], log(len(counts)))
        if type == INT:
            yield scope.test(Compare("<=", expr, Const(value)), [term], log(len(counts)) + 0.1)
    if isinstance(type, Int) and type.size > 1:
        for n in range(type.size):
            part = [value and value[n] for value in values]
            yield from _with_constants(scope, Quantity(Index(expr, n), INT, part, term))


def _calls(scope: Scope) -> Iterator[tuple[Call, Sequence[Term]]]:
    """The signature's own conditions, over the terms that fit their parameters."""
    below = scope.vocabulary.schema.with_subclasses

    def fits(term: Term, parameter: Variable) -> bool:
        if isinstance(parameter.type, Objects) and term.variable.classes:
            return set(below(term.variable.classes)) <= set(below(parameter.classes))
        return term.variable.type == parameter.type

    for definition in scope.vocabulary.definitions:
        if type_of(definition.body, scope.vocabulary, definition.parameters) == BOOL:
            for terms in product(*([t for t in scope.terms if fits(t, p)] for p in definition.parameters)):
                yield Call(definition.name, tuple(term.expr for term in terms)), terms


def distinct(found: Iterable[Test]) -> list[Test]:
    """The shortest of the tests that hold in the same rows, shortest first."""
    shortest: dict[Mask, Test] = {}
    for test in sorted(found, key=lambda test: test.length):
        shortest.setdefault(test.mask, test)
    return list(shortest.values())


def literals(scope: Scope, found: Iterable[Test]) -> list[Test]:
    """Each test and its opposite."""
    opposites = ((t, t._replace(expr=negate(t.expr), mask=scope.bound(t.needs) & ~t.mask)) for t in found)
    return [literal for pair in opposites for literal in pair]


def both(one: Test, other: Test) -> Test:
    expr = all_of([one.expr, other.expr])
    return Test(expr, one.mask & other.mask, one.length + other.length, one.needs | other.needs)


def separating(start: Test, options: Sequence[Test], keep: Mask, refuse: Mask) -> Test | None:
    """`start` with more literals, which all hold in the rows to keep and together refuse the others."""
    safe = [literal for literal in options if not keep & ~literal.mask]
    for _ in range(MOST_LITERALS if safe else 0):
        if left := start.mask & refuse:
            start = both(start, min(safe, key=lambda literal: (literal.mask & left).bit_count()))
    return None if start.mask & refuse else start


def existentials(scope: Scope, wide: Scope, start: Test, options: Sequence[Test], target: Mask) -> Iterator[Test]:
    """`exists y (start and ...)` with each one literal, and with the further ones that best predict the target."""
    variables = tuple(term.variable for term in wide.terms[len(scope.terms) :])

    def quantified(body: Test) -> Test:
        return Test(Exists(variables, body.expr), owners(body.mask, wide.origin), body.length + 1, body.needs)

    def length(test: Test) -> float:
        sides = (test.mask, scope.everything & ~test.mask)
        return test.length + sum(verdict_length(side, target) for side in sides)

    if start.expr == TRUE:
        yield quantified(start)
    for depth in range(MOST_LITERALS - 1 if options else 0):
        bodies = [both(start, literal) for literal in options]
        refined = [quantified(body) for body in bodies]
        start, best = min(zip(bodies, refined), key=lambda pair: length(pair[1]))
        yield from [best] if depth else refined


def verdict_length(rows: Mask, target: Mask) -> float:
    """The code length of saying, for each of these rows, whether it is in the target."""
    return counts_length([(rows & target).bit_count(), (rows & ~target).bit_count()])
