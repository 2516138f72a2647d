"""Literals that compare a term with a constant or with another term."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from math import log

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.dataset import Column
from rulekit.learners.induction.evaluate import decoded, distinct
from rulekit.learners.induction.grammar.attributes import at_constant_offset
from rulekit.learners.induction.grammar.scope import Literal, Scope, Term
from rulekit.logic.formulas import NONE, Attr, Compare, Count, Var
from rulekit.logic.types import BOOL, INT, SYMBOL, common_type

COMPARISON = 1.3
ORDER = 0.7
UNLIKE = 1.5
"""Comparing the values of two different attributes."""
CONSTANT = 1.2
"""Besides choosing it among the values that the term has had."""
PLACE = 2.5
"""A constant cell or coordinate. Rules that hold in other levels relate objects instead."""


def with_constants(scope: Scope, focus: Sequence[Term]) -> Iterator[Literal]:
    for term in focus:
        if (
            term.classes
            or term.type == BOOL
            or (term.is_number and at_constant_offset(term))
            or len(seen := [*distinct(scope.column(term))]) < 2
        ):
            continue
        price = COMPARISON + CONSTANT + PLACE * (term.is_vector or term.is_component)
        if not (term.is_vector and term.derived):
            for value, _ in islice(seen, 3 * constants.CUTS if term.type == SYMBOL else constants.CUTS):
                if (constant := decoded(value, term.type, scope.data)) != NONE:
                    choice = log(2 if np.ndim(value) == 0 and value == 0 and term.is_number else len(seen))
                    yield scope.literal(Compare("=", term.expr, constant), price + choice, term)
        if term.is_number:
            values = np.sort([value for value, _ in seen])
            yield from _thresholds(scope, term, values, range(len(values) - 1), price)


def _thresholds(scope: Scope, term: Term, values: Column, cuts: range, price: float) -> Iterator[Literal]:
    """Some cuts between sorted values. A refinement makes the cuts around one finer."""
    stride = -(-len(cuts) // constants.CUTS)
    zero = int(np.searchsorted(values, 0, side="right")) - 1
    for cut in dict.fromkeys([*cuts[::stride], *(cut for cut in (cuts[-1], zero, zero - 1) if cut in cuts)]):
        near = range(max(cuts.start, cut - stride + 1), min(cuts.stop, cut + stride))
        refine = partial(_thresholds, scope, term, values, near, price) if stride > 1 else None
        low, high = (decoded(value, term.type, scope.data) for value in values[cut : cut + 2])
        at_edge = cut in (0, len(values) - 2) or 0 in values[cut : cut + 2]
        upward = values[cut] == 0 or (cut > 0 and cut == len(values) - 2) or not at_edge
        expr = Compare(">", term.expr, low) if upward else Compare("<", term.expr, high)
        yield scope.literal(expr, price + log(2 if at_edge else len(values)) - 0.1, term, refine=refine)


def _is_constant_attribute(term: Term, scope: Scope) -> bool:
    def measure() -> bool:
        values = scope.data.attribute(term.label, term.type)
        return len(np.unique(values[np.isfinite(values)])) == 1

    setting: bool = scope.data.cached(("setting", term.label, term.type), measure)
    return setting


def with_terms(scope: Scope, focus: Sequence[Term]) -> Iterator[Literal]:
    plain = (term for term in scope.terms if term.is_number and isinstance(term.expr, Attr))
    settings = {id(term) for term in plain if _is_constant_attribute(term, scope)}
    for one, other in scope.pairs(focus):
        if not common_type(one.type, other.type) or (one.classes and not scope.overlap(one.classes, other.classes)):
            continue
        if one.classes != other.classes and any(
            set(term.classes) <= scope.unique and term.classes for term in (one, other)
        ):
            continue  # That would only be a roundabout way to name a class.
        if isinstance(other.expr, Count) and one.type != INT:
            continue
        if other.derived and one.names <= other.names and one.label in (other.label, "") and other.label:
            continue  # `x < x + step` is a roundabout way to test the step.
        alike = (
            one.label == other.label or bool(one.classes) or any(isinstance(term.expr, Var) for term in (one, other))
        )
        if not alike and one.is_component and other.is_component:
            continue
        # An attribute that always held one number is likelier to be the bound than that number is.
        setting = one.type == other.type == INT and other.label and any(id(term) in settings for term in (one, other))
        price, order = (COMPARISON - 0.3, 0) if setting else (COMPARISON + UNLIKE * (not alike), ORDER)
        yield scope.literal(Compare("=", one.expr, other.expr), price, one, other)
        if one.is_number:
            yield scope.literal(Compare("<", one.expr, other.expr), price + order, one, other)
            yield scope.literal(Compare(">", one.expr, other.expr), price + order, one, other)
