"""Weighted sums of many terms, as scores and bills are: too long for the bottom-up search, easy by least squares."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from rulekit.learners.induction.changes import Slot
from rulekit.learners.induction.grammar.scope import Term, names_of, price_of
from rulekit.learners.induction.scopes import ACTION
from rulekit.logic.formulas import Const, Expr
from rulekit.logic.numbers import exact
from rulekit.logic.operators import operation
from rulekit.logic.simplify import simplify
from rulekit.logic.types import INT, NUMBER

WEIGHT = 3.0
_MOST_SUMMANDS = 6
_ROWS = 1_000
_EXACT = 1e-9


def weighted_sums(slot: Slot, terms: Sequence[Term]) -> Iterator[Term]:
    """A sum that gives every change but for a constant of each action, if orthogonal matching pursuit finds one."""
    rows = np.flatnonzero(slot.changed if slot.feature else slot.rows)
    rows = rows[:: 1 + len(rows) // _ROWS]
    terms = [term for term in terms if term.is_number and np.isfinite(slot.scope.column(term)[rows]).all()]
    goal, actions = (slot.new - slot.old)[rows], slot.scope.table.variable(ACTION)[rows]
    if not terms or len(rows) < 5 * _MOST_SUMMANDS or not np.isfinite(goal).all():
        return
    columns = np.column_stack([slot.scope.column(term)[rows] for term in terms])
    basis, chosen = (actions[:, None] == np.unique(actions)).astype(float), list[int]()
    for _ in range(_MOST_SUMMANDS):
        both = np.column_stack([goal, columns])
        residual, *rests = (both - basis @ np.linalg.lstsq(basis, both)[0]).T
        gains = [
            (rest @ residual) ** 2 / (rest @ rest + _EXACT) * (1 - term.price * _EXACT)
            for rest, term in zip(rests, terms)
        ]
        chosen.append(int(np.argmax(gains)))
        basis = np.column_stack([columns[:, chosen[-1]], basis])
        weights = np.linalg.lstsq(basis, goal)[0]
        if np.abs(basis @ weights - goal).max() < 1e-6:
            parts = [
                (round(weight, 6), terms[n])
                for weight, n in zip(weights.tolist(), reversed(chosen))
                if round(weight, 6)
            ]
            if len(parts) > 1:
                yield _sum(sorted(parts, key=lambda part: part[0] < 0))
            return


def _sum(parts: Sequence[tuple[float, Term]]) -> Term:
    def added(total: Expr, part: tuple[float, Term]) -> Expr:
        return operation("+" if part[0] > 0 else "-", total, operation("*", Const(exact(abs(part[0]))), part[1].expr))

    terms, zero = [term for _, term in parts], Const(0)
    whole = all(term.type == INT and weight == int(weight) for weight, term in parts)
    price = price_of(*terms) + WEIGHT * len(parts)
    return Term(simplify(reduce(added, parts, zero)), INT if whole else NUMBER, price, names_of(*terms), derived=True)  # type: ignore[arg-type]
