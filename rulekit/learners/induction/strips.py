"""Changes of facts as STRIPS has them: effects on arguments and named objects, without conditions.

One object may fill two argument places. Then several atoms name one fact, and adding it wins over removing it.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.evaluate import Table

T = TypeVar("T")


def namings(rows: Ints, objects: Ints, terms: Mapping[T, Ints]) -> Iterator[tuple[tuple[T, ...], Ints]]:
    """Each tuple of terms that names some of these tuples of objects, with the numbers of those.

    `terms` has the objects of each term in the rows of a table, and each tuple belongs to one of the `rows`.
    """

    def extended(start: tuple[T, ...], named: Ints) -> Iterator[tuple[tuple[T, ...], Ints]]:
        if len(named) and len(start) == objects.shape[1]:
            yield start, named
        elif len(named):
            for term, own in terms.items():
                yield from extended((*start, term), named[own[rows[named]] == objects[named, len(start)]])

    return extended((), np.arange(len(rows)))


def strips_effects(
    relation: str, table: Table, terms: Mapping[T, Ints], rows: Ints, objects: Ints, steps: Mask
) -> dict[tuple[T, ...], bool] | None:
    """The fewest atoms to add, and then to remove, that make all these changes and are never wrong in some `steps`."""
    data = table.data
    added = data.position(relation, table.states[rows], [*objects.T]) < 0
    naming = dict(namings(rows, objects, terms))
    effects: dict[tuple[T, ...], bool] = {}

    def before(atom: Sequence[T]) -> Mask:
        return data.position(relation, table.states, [terms[term] for term in atom]) >= 0

    def never_wrong(atom: Sequence[T], holds: bool) -> bool:
        later = [data.later[terms[term]] for term in atom]
        right = (data.position(relation, table.states + 1, later) >= 0) == holds
        for own in later:
            right |= own < 0
        for other in (other for other, adds in effects.items() if adds and not holds):
            right |= np.logical_and.reduce([terms[a] == terms[b] for a, b in zip(atom, other)])
        return bool(right[steps].all())

    for holds in (True, False):
        left = added == holds
        options = [atom for atom, named in naming.items() if left[named].any() and never_wrong(atom, holds)]
        options.sort(key=lambda atom: (int((before(atom) == holds).sum()), -len({*atom})))
        while left.any():
            best = max(options, key=lambda atom: left[naming[atom]].sum(), default=None)
            if best is None or not left[naming[best]].any():
                return None
            effects[best], left[naming[best]] = holds, False
    return effects
