"""The comparisons that the learner considers, each with its length in nats.

The lengths are the learner's prior. What relates objects to one another is short, since it tends to hold in other
levels too; a number or a place that was merely seen in the data is long.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import log
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.language import HEADING, STEP, Atom, Ref, Role, Term
from rulekit.learners.mdl.observations.data import Ints, Mask
from rulekit.learners.mdl.observations.trials import Trials

SHORTEST = 1.5
"""No comparison is shorter."""
OTHER_NAME = 1.5
"""To compare attributes that have different names."""
UNNAMED = 3.0
"""To give a bound as a number although an attribute has always held it, as the size of a board may."""
FEW = 16
"""Up to so many values of a term are all tried as constants."""


class Anchor(NamedTuple):
    """A value to look for: an attribute, perhaps with an offset."""

    base: Ref
    term: Term
    length: float


def role_length(trials: Trials, role: Role) -> float:
    """To name a variable. An object that never changes is seldom what a rule turns on."""
    if role.kind == "only":
        return 0.5 if trials.data.tables[str(role.which)].touched.any() else 1.5
    return 1.0 if role == HEADING else 0.0


def name_length(one: Ref, other: Ref) -> float:
    return 0.0 if one.attribute == other.attribute else OTHER_NAME if one.attribute and other.attribute else 0.3


def alike(one: Ref, other: Ref) -> bool:
    return one != other and one.sort == other.sort and one.size == other.size


def anchors(trials: Trials, bases: Sequence[Ref], budget: float) -> list[Anchor]:
    """Each attribute as it is, and each that may be a place moved by each offset."""
    found = []
    for base in bases:
        length = role_length(trials, base.role)
        found.append(Anchor(base, base.term(), length + 0.5))
        if base.sort == "int" and base.attribute and not (base.size > 1 and _small(trials, base)):
            found += [Anchor(base, term, length + more) for term, more in _offsets(trials, base)]
    return sorted((anchor for anchor in found if anchor.length <= budget), key=lambda anchor: anchor.length)


def _small(trials: Trials, ref: Ref) -> bool:
    """Whether it may be a direction."""
    classes = trials.classes.get(ref.role, ())
    return all(trials.data.tables[cls].small(ref.attribute) for cls in classes)


def _offsets(trials: Trials, base: Ref) -> Iterator[tuple[Term, float]]:
    start = base.term()
    units = [tuple(sign * (n == axis) for n in range(base.size)) for axis in range(base.size) for sign in (1, -1)]
    ways = [ref for refs in trials.scope.values() for ref in refs if alike(ref, base) and _small(trials, ref)]
    for way in ways:
        if way.attribute != base.attribute and (way.size > 1 or not way.attribute):
            length = 0.3 if way.role in (STEP, base.role) else 0.8 + role_length(trials, way.role)
            for times, more in ((1, 0.0), (2, 1.2), (-1, 1.2), (3, 3.0), (-2, 3.5)):
                yield start.plus(way, times), length + more
            if way.size == 2:
                turned = way._replace(view=((1, 1), (0, -1)))
                yield from ((start.plus(turned, sign), length + 3.5) for sign in (1, -1))
                yield from ((start.plus(way).shifted(unit), length + 4.0) for unit in units)
    yield from ((start.shifted(unit), 1.2 + log(len(units))) for unit in units)
    yield from ((start.shifted(2 * n for n in unit), 3.0 + log(len(units))) for unit in units)
    if base.size == 2:
        yield from ((start.shifted(corner), 4.2) for corner in product((1, -1), repeat=2))


class Atoms:
    """Lists comparisons on some trials. Where values are many, it takes constants from the marked trials."""

    def __init__(self, trials: Trials, marks: Sequence[Mask], budget: float, negations: bool) -> None:
        self._trials = trials
        self._marks = marks
        self._budget = budget
        self._negations = negations
        numbers = (ref for refs in trials.scope.values() for ref in refs if ref.sort == "int" and ref.size == 1)
        fixed = (keys[0] for keys in map(trials.keys, numbers) if len(keys) and keys[0] > 2 and (keys == keys[0]).all())
        self._named = {int(value) - less for value in fixed for less in (0, 1)}

    def about(self, ref: Ref, others: Sequence[Ref], near: Sequence[Anchor]) -> Iterator[tuple[Atom, float]]:
        """The comparisons of an attribute with constants, with these other attributes and with these anchors."""
        own = role_length(self._trials, ref.role)
        found = [*self.with_constants(ref, own)]
        for anchor in near:
            if alike(ref, anchor.base):
                length = own + (2.5 if ref.sort == "bool" else 0.8) + anchor.length + name_length(ref, anchor.base)
                found += self._equalities(ref.term(), anchor.term, length)
        for other in others:
            if alike(ref, other) and ref.sort == "int":
                length = own + role_length(self._trials, other.role) + name_length(ref, other)
                found += self._orders(ref, other, others, length)
            elif (
                ref.sort == other.sort == "int" and min(ref.size, other.size) == 1 and other.role not in (STEP, HEADING)
            ):
                number, vector = (ref, other) if ref.size == 1 else (other, ref)
                found += self._bounds(number, vector, own + role_length(self._trials, other.role) + 3.0)
        return ((atom, length) for atom, length in found if length <= self._budget)

    def with_constants(self, ref: Ref, length: float) -> Iterator[tuple[Atom, float]]:
        if length + SHORTEST > self._budget:
            return
        term, keys = ref.term(), self._trials.keys(ref)
        values, firsts = np.unique(keys, return_index=True)
        place = ref.size > 1 and not _small(self._trials, ref)
        if len(values) == 2 and not place:
            for first in firsts[::-1]:
                yield (
                    Atom("=", term, self._constant(ref, first)),
                    length + (1.5 if ref.sort != "int" else 1.7),
                )
        elif len(values) > 1:
            each = length + log(len(values)) + (4.0 if place else 2.0 if ref.sort == "int" else 1.0)
            if each <= self._budget:
                chosen = firsts if len(values) <= 2 * FEW else firsts[values.searchsorted(self._modes(keys))]
                for first in chosen:
                    yield from self._equalities(term, self._constant(ref, first), each)
            if ref.sort == "int" and ref.size == 1:
                yield from self._thresholds(term, length + 1.8)
        if ref.size > 1:
            yield from self._of_components(ref, length + (3.5 if place else 2.0), place)

    def _of_components(self, ref: Ref, length: float, place: bool) -> Iterator[tuple[Atom, float]]:
        if length > self._budget:
            return
        beside = [other for role in (STEP, ref.role) for other in self._trials.scope.get(role, ())]
        ways = [way for way in beside if place and alike(ref, way) and _small(self._trials, way)]
        for index in range(ref.size):
            term = ref.component(index).term()
            yield from self._thresholds(term, length, equalities=True)
            for way in ways:
                yield from self._thresholds(term.plus(way.component(index)), length + 0.3)

    def _orders(self, ref: Ref, other: Ref, others: Sequence[Ref], length: float) -> Iterator[tuple[Atom, float]]:
        if ref.size == 1:
            yield from self._order(ref.term(), other.term(), length + 2.2)
            yield from self._thresholds(ref.term().plus(other, -1), length + 4.0, equalities=True)
            yield from self._thresholds(ref.term().plus(other), length + 4.5)
            if length + 6.0 <= self._budget and len(others) <= FEW / 2:
                for third in (third for third in others if alike(ref, third) and third != other):
                    yield from self._order(ref.term().plus(other), third.term(), length + 6.0)
        elif ref.attribute == other.attribute and length + 2.8 <= self._budget:
            pairs = [(ref.component(index), other.component(index)) for index in range(ref.size)]
            for one, two in pairs:
                yield from self._order(one.term(), two.term(), length + 2.8)
                yield from self._equalities(one.term(), two.term(), length + 2.8)
                yield from self._thresholds(one.term().plus(two, -1), length + 5.0)
            for (one, two), (three, four) in combinations(pairs[:3], 2):  # Diagonals bound a distance.
                for sign in (1, -1):
                    slant = one.term().plus(two, -1).plus(three, sign).plus(four, -sign)
                    yield from self._order(slant, Term((), (0,)), length + 5.5)
                    yield from self._thresholds(slant, length + 7.0)

    def _bounds(self, number: Ref, vector: Ref, length: float) -> Iterator[tuple[Atom, float]]:
        """A component against a number, such as the width of a board."""
        for index in range(vector.size) if length <= self._budget and vector.size > 1 else ():
            part = vector.component(index).term()
            yield from self._order(part, number.term(), length)
            yield from self._equalities(part, number.term(), length - 0.5)
            for way in self._trials.scope.get(STEP, ()):
                if way.size == vector.size:
                    yield from self._order(part.plus(way.component(index)), number.term(), length + 0.3)
            yield from self._order(part, number.term().shifted((-1,)), length + 1.0)

    def _equalities(self, left: Term, right: Term, length: float) -> Iterator[tuple[Atom, float]]:
        yield Atom("=", left, right), length
        if self._negations:
            yield Atom("!=", left, right), length + 0.1

    def _order(self, left: Term, right: Term, length: float) -> Iterator[tuple[Atom, float]]:
        yield from ((Atom("<", left, right), length), (Atom(">", left, right), length))
        if self._negations:
            yield from ((Atom("<=", left, right), length), (Atom(">=", left, right), length))

    def _thresholds(self, term: Term, length: float, equalities: bool = False) -> Iterator[tuple[Atom, float]]:
        """A cut next to the least or greatest value is short, and so is one at 0."""
        if length > self._budget:
            return
        keys = self._trials.term(term)
        values = np.unique(keys)
        cuts = np.arange(len(values) - 1)
        if len(values) > FEW:
            marked = [keys[mark] for mark in self._marks if mark.any()]
            edges = [values.searchsorted([some.min(), some.max()]) - (1, 0) for some in marked]
            spread = np.linspace(0, len(values) - 2, FEW // 2).astype(np.int64)
            cuts = np.intersect1d(cuts, np.concatenate([spread, values.searchsorted([0, 1]) - 1, *edges]))
        for cut in cuts.tolist():
            low, high = int(values[cut]), int(values[cut + 1])
            plain = cut in (0, len(values) - 2) or low <= 0 <= high
            bound = Term((), (0 if low <= 0 < high else low,))
            own = length + (0.5 if plain else log(len(values))) + UNNAMED * bool({low, high} & self._named)
            yield Atom("<=", term, bound), own
            if self._negations:
                yield Atom(">", term, bound), own
        if equalities and (own := length + log(max(1, len(values))) + 0.2) <= self._budget:
            for value in values.tolist() if len(values) <= FEW else self._modes(keys):
                yield from self._equalities(term, Term((), (value,)), own)

    def _modes(self, keys: Ints) -> list[int]:
        """The commonest few values in each set of marked trials."""
        counted = [np.unique(keys[mark], return_counts=True) for mark in self._marks]
        return sorted(
            {key for values, counts in counted for key in values[np.argsort(-counts, kind="stable")[:4]].tolist()}
        )

    def _constant(self, ref: Ref, trial: int) -> Term:
        return Term((), tuple(self._trials.components(ref)[trial].tolist()))
