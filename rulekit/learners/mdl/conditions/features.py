"""Lists the queries that fit a budget: comparisons, and joins of up to two more objects with comparisons on them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.coding import integer_length
from rulekit.learners.mdl.conditions.atoms import FEW, SHORTEST, Anchor, Atoms, alike, anchors, name_length, role_length
from rulekit.learners.mdl.language import (
    HEADING,
    STEP,
    SUBJECT,
    Atom,
    Join,
    Many,
    Query,
    Ref,
    Role,
    Term,
    Use,
    identity,
    ref_to,
)
from rulekit.learners.mdl.observations.data import Ints, Mask
from rulekit.learners.mdl.observations.trials import Trials
from rulekit.logic.formulas import Variable
from rulekit.logic.types import Int, Objects

TEST = 1.0
"""To say that a test follows, and whether it must hold."""
JOIN = (1.5, 4.0)
"""To bind one more object, and a second one after it."""
ANY_CLASS = 0.9
AROUND = 3.1
"""To look in all the neighbouring cells."""
LINE = 3.5
"""To look along a row or column."""
COUNT = 2.0
BINDINGS = 50_000
"""A join with more results than this is not refined."""


class Feature(NamedTuple):
    query: Query
    length: float
    mask: Mask


def features(trials: Trials, budget: float, marks: Sequence[Mask] = ()) -> Iterator[Feature]:
    """The queries of at most this length. The marked trials are those that they should tell apart."""
    refs = [ref for role, refs in trials.scope.items() if role not in (STEP, HEADING) for ref in refs]
    ways = [ref for role in (STEP, HEADING) for ref in trials.scope.get(role, ())]
    near = anchors(trials, refs, budget - TEST - 0.8)
    atoms = Atoms(trials, marks, budget - TEST, negations=False)
    for n, ref in enumerate(refs):
        # To ask where a single object is, join its class: that also holds in a level with more of them.
        rivals = [] if ref.role.kind == "only" and ref.size > 1 else [*near, *anchors(trials, ways, budget)]
        for atom, length in atoms.about(ref, refs[n + 1 :], rivals):
            yield Feature((atom,), TEST + length, trials.meets(atom))
    for one, other in combinations([role for role in trials.classes if role.kind != "only"], 2):
        if set(trials.classes[one]) & set(trials.classes[other]):
            atom = Atom("=", identity(one).term(), identity(other).term())
            yield Feature((atom,), TEST + 0.5, trials.meets(atom))
    for use, length in _uses(trials, None):
        yield Feature((use,), TEST + length, trials.meets(use))
    yield from _Quantifier(trials, budget, marks).joins((), TEST, np.arange(len(trials)), trials, near)


class _Quantifier:
    def __init__(self, trials: Trials, budget: float, marks: Sequence[Mask]) -> None:
        self._size = len(trials)
        self._data = trials.data
        self._budget = budget
        self._marks = marks

    def joins(
        self, query: Query, length: float, origins: Ints, bindings: Trials, near: Sequence[Anchor]
    ) -> Iterator[Feature]:
        """The query with one more join, bare and refined. Its own bindings extend the trials `origins`."""
        depth = sum(isinstance(item, Join) for item in query)
        role, seen = Role("bound", depth), set()
        options = sorted(self._options(role, bindings, near, self._budget - length - JOIN[depth]), key=lambda o: o[1])
        for items, extra in options:
            total, join = length + JOIN[depth] + extra, items[0]
            assert isinstance(join, Join)
            if len(items) == 1:
                found = bindings.meets(join)
                if not found.any():
                    continue
                yield self._feature((*query, join), total, origins[found])
                if not join.classes or not self._refinable(join, total):
                    continue
            if self._reach(bindings, join) > BINDINGS:
                continue
            which, inner = bindings.matches(items)
            if len(items) > 1:
                yield self._feature(query + items, total, origins[which])
            cls, rows = inner.objects[role]
            everywhere = cls in self._data.single and len(which) == len(bindings)
            if len(which) and not everywhere and (key := (cls, which.tobytes(), rows.tobytes())) not in seen:
                seen.add(key)
                yield from self._refinements(query + items, join, total, origins[which], inner)

    def _reach(self, bindings: Trials, join: Join) -> int:
        """How many results the join may have. A whole vector is taken to pick out few objects."""
        if join.key and join.key.left.parts[0][1].size > 1:
            return len(bindings)
        return int(self._data.tables[join.classes[0]].counts[bindings.moments].sum()) // (4 if join.key else 1)

    def _refinable(self, join: Join, length: float) -> bool:
        """Whether there is more to ask of the object than its key says."""
        exact = join.key and not join.key.also and not join.key.left.parts[0][1].view
        return len(self._data.tables[join.classes[0]].types) > bool(exact) and length + SHORTEST <= self._budget

    def _options(
        self, role: Role, bindings: Trials, near: Sequence[Anchor], budget: float
    ) -> Iterator[tuple[Query, float]]:
        tables = self._data.tables
        subject = bindings.classes.get(SUBJECT, ())
        classes = [cls for cls in tables if not (cls in subject and cls in self._data.single)]
        for anchor in (anchor for anchor in near if anchor.length <= budget):
            base, still = anchor.base, anchor.term == anchor.base.term()
            own = bindings.classes.get(base.role, ())
            for cls in (cls for cls in classes if not (cls in own and cls in self._data.single)):
                for key, length in _keys(tables[cls].refs(role), anchor):
                    twin = still and cls in own and key.left.parts[0][1].attribute == base.attribute and not key.also
                    if length <= budget:
                        yield (Join(role, (cls,), key), *(apart(role, base.role) if twin else ())), length
            types = [table.types[base.attribute] for table in tables.values() if base.attribute in table.types]
            if not still and len(types) > 2 and len(set(types)) == 1 and anchor.length + ANY_CLASS <= budget:
                key = Atom("=", base._replace(role=role).term(), anchor.term)
                yield (Join(role, (), key),), anchor.length + ANY_CLASS
        if role.which == 0:
            yield from self._unanchored(role, bindings, classes, budget)

    def _unanchored(
        self, role: Role, bindings: Trials, classes: Sequence[str], budget: float
    ) -> Iterator[tuple[Query, float]]:
        """Joins that need no anchor: with all of a small class, by a constant, or by an offset from the data."""
        for cls in classes:
            table, subject = self._data.tables[cls], cls in bindings.classes.get(SUBJECT, ())
            if cls not in self._data.single and table.counts.mean() <= FEW:
                yield (Join(role, (cls,)),), 0.3
                yield from [((Join(role, (cls,)), *apart(role, SUBJECT)), 2.0)] * (subject and budget >= 2)
            elif cls not in self._data.single:
                yield (Join(role, (cls,)),), 0.3 + 4 * (len(table.types) == 1)
                for ref in (ref for ref in table.refs(role) if ref.size == 1):
                    if len(values := np.unique(table.columns[ref.attribute][:BINDINGS])) <= FEW:
                        for value in values.tolist():
                            yield (Join(role, (cls,), Atom("=", ref.term(), Term((), (value,)))),), 2.0
            for base, ref in product(bindings.scope.get(SUBJECT, ()), table.refs(role)):
                if budget >= 6 and ref.sort == "int" and alike(ref, base) and ref.attribute == base.attribute:
                    for offset in self._common_offsets(bindings, cls, ref, base):
                        key = Atom("=", ref.term(), base.term().shifted(offset))
                        length = 2.0 + sum(map(integer_length, offset))
                        yield from [((Join(role, (cls,), key),), length)] * (length <= budget)

    def _common_offsets(self, bindings: Trials, cls: str, ref: Ref, base: Ref) -> Iterator[tuple[int, ...]]:
        """Offsets at which nearly every one of some marked trials has an object."""
        for mark in self._marks:
            if len(some := bindings[np.flatnonzero(mark)[:FEW]]) > 2:
                _, pairs = some.extended(Join(ref.role, (cls,)))
                gaps = Counter(map(tuple, pairs.numbers(ref.term().plus(base, -1))[:BINDINGS].tolist()))
                yield from (gap for gap, count in gaps.most_common(4) if any(gap) and count >= 0.7 * len(some))

    def _refinements(
        self, query: Query, join: Join, length: float, origins: Ints, bindings: Trials
    ) -> Iterator[Feature]:
        """The query with one or two comparisons on its last variable, or with a join from that variable."""
        budget, role = self._budget - length, join.role
        keyed = join.key.left.parts[0][1] if join.key else None
        own = [ref for ref in bindings.scope[role] if ref != keyed]
        outer = [ref for other, refs in bindings.scope.items() if other != role for ref in refs]
        near = anchors(bindings, outer, min(budget - 0.8, 2.0))
        atoms = Atoms(bindings, [mark[origins] for mark in self._marks], budget, negations=True)
        found = []
        yield from self._counts(query, length, origins)
        for n, ref in enumerate(own):
            # Where an object is has a join of its own, and is seldom what matters about one found otherwise.
            aside = 3.0 * (ref.size > 1 and not self._data.tables[join.classes[0]].small(ref.attribute))
            for atom, extra in atoms.about(ref, [*outer, *own[n + 1 :]], near) if aside + SHORTEST <= budget else ():
                if extra + aside <= budget and 0 < np.count_nonzero(mask := bindings.meets(atom)) < len(mask):
                    found.append((extra + aside, ref, atom, mask))
                    yield self._feature((*query, atom), length + extra + aside, origins[mask])
                    yield from self._counts((*query, atom), length + extra + aside, origins[mask])
        for use, extra in _uses(bindings, role):
            yield self._feature((*query, use), length + extra, origins[bindings.meets(use)])
        found.sort(key=lambda option: option[0])
        for (first, ref, atom, mask), (second, other, next_atom, next_mask) in combinations(found[: 2 * FEW], 2):
            if (ref != other or "=" not in (atom.op, next_atom.op)) and first + second <= budget:
                yield self._feature((*query, atom, next_atom), length + first + second, origins[mask & next_mask])
        if role.which == 0 and budget >= JOIN[1]:
            # An object that lies in a direction of its own, such as a belt, leads on from its place.
            onward = [a for a in anchors(bindings, bindings.scope[role], budget - JOIN[1]) if _leads_on(a, keyed)]
            yield from self.joins(query, length, origins, bindings, onward)

    def _counts(self, query: Query, length: float, where: Ints) -> Iterator[Feature]:
        """The query with a least number of bindings."""
        if length + COUNT <= self._budget and not any(isinstance(item, Join) for item in query[1:]):
            counts = np.bincount(where, minlength=self._size)
            for least in range(2, min(int(counts.max(initial=0)), FEW // 2) + 1):
                yield Feature((*query, Many(least)), length + COUNT, counts >= least)

    def _feature(self, query: Query, length: float, where: Ints) -> Feature:
        mask = np.zeros(self._size, np.bool_)
        mask[where] = True
        return Feature(query, length, mask)


def _keys(refs: Sequence[Ref], anchor: Anchor) -> Iterator[tuple[Atom, float]]:
    """Ways to find an object with these attributes: at the anchor, around it, or in its row or column."""
    base, term, length = anchor
    for ref in refs:
        if alike(ref, base) and ref.sort != "bool":
            yield Atom("=", ref.term(), term), length + name_length(ref, base)
        if term != base.term() or base.size == 1:
            continue
        if alike(ref, base) and ref.attribute == base.attribute:
            for cells in _neighbours(term) if ref.size == 2 else ():
                yield Atom("=", ref.term(), cells[0], cells[1:]), length + AROUND
            yield from ((Atom("=", ref.term().component(n), term.component(n)), length + LINE) for n in range(ref.size))
        elif ref.sort == "int" and all(other.size == 1 for other in refs):  # It may stand for a whole row.
            yield from ((Atom("=", ref.term(), term.component(n)), length + LINE) for n in range(base.size))


def _neighbours(cell: Term) -> Iterator[tuple[Term, ...]]:
    """The four cells that share a side with it, and the eight that share a corner."""
    for reach in (1, 2):
        yield tuple(cell.shifted(way) for way in product((-1, 0, 1), repeat=2) if 0 < sum(map(abs, way)) <= reach)


def _leads_on(anchor: Anchor, keyed: Ref | None) -> bool:
    """Whether the anchor says more than the key that its variable was found by."""
    return anchor.base != keyed or any(ref.role == anchor.base.role for _, ref in anchor.term.parts[1:])


def apart(one: Role, other: Role) -> Query:
    return (Atom("!=", identity(one).term(), identity(other).term()),)


def _uses(trials: Trials, needed: Role | None) -> Iterator[tuple[Use, float]]:
    """Calls of a person's definitions; inside a join, those that mention its variable."""
    for definition in trials.vocabulary.conditions.values():
        for chosen in product(*(_arguments(trials, parameter) for parameter in definition.parameters)):
            terms = tuple(term for term, _ in chosen)
            if needed is None or any(ref.role == needed for term in terms for _, ref in term.parts):
                yield Use(definition.name, terms), 0.5 + sum(length for _, length in chosen)


def _arguments(trials: Trials, parameter: Variable) -> list[tuple[Term, float]]:
    if isinstance(parameter.type, Objects):
        allowed = set(trials.data.schema.with_subclasses(parameter.classes))
        roles = [role for role, classes in trials.classes.items() if allowed.issuperset(classes)]
        return [(identity(role).term(), role_length(trials, role)) for role in roles]
    wanted = ref_to(Role("parameter"), "", parameter.type)
    refs = [ref for refs in trials.scope.values() for ref in refs if alike(ref, wanted)]
    found = [(ref.term(), role_length(trials, ref.role) + (ref.role != STEP) * 0.5) for ref in refs]
    if isinstance(parameter.type, Int):
        found += [(Term(((2, ref),), (0,) * ref.size), 1.2) for ref in refs if ref.role == STEP]
        units = [
            tuple(sign * (n == axis) for n in range(wanted.size)) for axis in range(wanted.size) for sign in (1, -1)
        ]
        found += [(Term((), unit), 2.0) for unit in units]
    return found
