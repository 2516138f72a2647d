"""Whether a cell lies on the board: in the box that holds every value of its attribute."""

from collections.abc import Iterator, Sequence

import numpy as np

from rulekit.learners.induction.grammar.scope import Literal, Scope, Term
from rulekit.logic.formulas import Const, Index, all_of
from rulekit.logic.operators import operation
from rulekit.logic.types import Int

BOUNDS = 5.0


def bounds(scope: Scope, focus: Sequence[Term]) -> Iterator[Literal]:
    for cell in focus:
        if isinstance(cell.type, Int) and cell.is_vector and cell.derived and (box := _box(scope, cell)):
            tests = (
                operation(op, Index(cell.expr, n), Const(int(bound[n])))
                for n in range(cell.type.size)
                for op, bound in zip((">=", "<="), box)
            )
            yield scope.literal(all_of(tests), BOUNDS, cell)


def _box(scope: Scope, cell: Term) -> tuple[np.ndarray, ...]:
    def measure() -> tuple[np.ndarray, ...]:
        declared = any(
            scope.data.schema.attributes(cls).get(cell.label) == cell.type for cls in scope.data.schema.class_named
        )
        values = scope.data.attribute(cell.label, cell.type) if declared else np.zeros(0)
        return (np.nanmin(values, axis=0), np.nanmax(values, axis=0)) if np.isfinite(values).any() else ()

    box: tuple[np.ndarray, ...] = scope.data.cached(("box", cell.label, cell.type), measure)
    return box
