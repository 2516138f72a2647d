"""Evaluates terms and formulas on many situations at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.mdl.language import (
    Atom,
    Condition,
    Formula,
    Gate,
    Item,
    Join,
    Many,
    Nearest,
    Query,
    Ref,
    Role,
    Term,
    Use,
    ground,
    identity,
    ref_to,
)
from rulekit.learners.mdl.observations.data import Data, Ints, Mask, key_of, keys_of
from rulekit.learners.mdl.observations.vocabulary import Vocabulary
from rulekit.logic.operators import COMPARISONS
from rulekit.logic.types import Objects, Type


@dataclass(frozen=True, eq=False)
class Trials:
    """Situations: each is a moment, with an object or a direction for each variable."""

    data: Data
    vocabulary: Vocabulary
    moments: Ints
    objects: Mapping[Role, tuple[str, Ints]] = field(default_factory=dict)
    """The class and the rows of each variable's objects."""
    directions: Mapping[Role, Ints] = field(default_factory=dict)
    parameters: tuple[Type, ...] = ()
    """Those of the actions, if all have the same."""

    def __len__(self) -> int:
        return len(self.moments)

    def __getitem__(self, which: Ints | Mask) -> Trials:
        objects = {role: (cls, rows[which]) for role, (cls, rows) in self.objects.items()}
        directions = {role: values[which] for role, values in self.directions.items()}
        return Trials(self.data, self.vocabulary, self.moments[which], objects, directions, self.parameters)

    @staticmethod
    def joined(parts: Sequence[Trials]) -> Trials:
        """Trials about the same variables, end to end."""
        first = parts[0]
        if len(parts) == 1:
            return first
        objects = {
            role: (cls, np.concatenate([part.objects[role][1] for part in parts]))
            for role, (cls, _) in first.objects.items()
        }
        directions = {role: np.vstack([part.directions[role] for part in parts]) for role in first.directions}
        parameters = first.parameters if all(part.parameters == first.parameters for part in parts) else ()
        moments = np.concatenate([part.moments for part in parts])
        return Trials(first.data, first.vocabulary, moments, objects, directions, parameters)

    def towards(self, directions: Mapping[Role, Sequence[int]]) -> Trials:
        """The trials, all with these directions. An empty direction is none."""
        values = {role: np.broadcast_to(way, (len(self), len(way))) for role, way in directions.items() if way}
        return replace(self, directions=values)

    @cached_property
    def classes(self) -> dict[Role, tuple[str, ...]]:
        """The variables that stand for objects, and the classes that these may have."""
        found: dict[Role, tuple[str, ...]] = {role: (cls,) for role, (cls, _) in self.objects.items()}
        taken = {cls for role, (cls, _) in self.objects.items() if role.kind == "subject"}
        for place, type in enumerate(self.parameters):
            if isinstance(type, Objects):
                possible = self.data.schema.with_subclasses(type.classes or self.data.tables)
                found[Role("argument", place)] = tuple(cls for cls in possible if cls in self.data.tables)
        return found | {Role("only", cls): (cls,) for cls in self.data.single if cls not in taken}

    @cached_property
    def scope(self) -> dict[Role, list[Ref]]:
        """All that can be read of each variable, but for the identity of objects."""
        found = {}
        for role, classes in self.classes.items():
            each = [self.data.tables[cls].refs(role) for cls in classes] or [[]]
            found[role] = [ref for ref in each[0] if all(ref in refs for refs in each)]
        for place, type in enumerate(self.parameters):
            if not isinstance(type, Objects):
                found[Role("argument", place)] = [ref_to(Role("argument", place), "", type)]
        return found | {role: [Ref(role, "", "int", way.shape[1])] for role, way in self.directions.items()}

    @cached_property
    def strays(self) -> float:
        """How many exceptions stray records may account for."""
        return self.data.noise and 1 + 1.5 * self.data.noise * len(np.unique(self.moments))

    @cached_property
    def _keys(self) -> dict[Ref, Ints]:
        return {}

    @cached_property
    def _matches(self) -> dict[Query, tuple[Ints, Trials]]:
        return {}

    def components(self, ref: Ref) -> NDArray[Any]:
        """The whole attribute: a row for each trial."""
        role, tables = ref.role, self.data.tables
        if role in self.directions:
            return self.directions[role]
        if role in self.objects:
            cls, rows = self.objects[role]
            return tables[cls].columns[ref.attribute].take(rows, axis=0)
        if role.kind == "only":
            table = tables[str(role.which)]
            return np.asarray(table.columns[ref.attribute].take(table.start[self.moments], axis=0, mode="clip"))
        return self._of_argument(ref) if ref.attribute else self._argument(ref)

    def _argument(self, ref: Ref) -> NDArray[Any]:
        taken, which = np.unique(self.data.action[self.moments // 2], return_inverse=True)
        values = [self.data.actions[n].arguments[int(ref.role.which)] for n in taken]
        numbers = [self.data.codes.numbers(value, ref.sort) for value in values]
        rows = np.array(numbers, np.int64, ndmin=2) if numbers else np.zeros((0, ref.size), np.int64)
        return rows.take(which, axis=0)

    def _of_argument(self, ref: Ref) -> NDArray[Any]:
        tables = [self.data.tables[cls] for cls in self.classes[ref.role]]
        values = np.zeros((len(self), tables[0].columns[ref.attribute].shape[1]), np.int64)
        for table in tables:
            which, rows = table.find(identity(ref.role), self.moments, self.keys(identity(ref.role)))
            values[which] = table.columns[ref.attribute][rows]
        return values

    def keys(self, ref: Ref) -> Ints:
        if ref not in self._keys:
            self._keys[ref] = keys_of(self.components(ref), ref.view)
        return self._keys[ref]

    def term(self, term: Term) -> Ints:
        """The key of the term's value, which for a single number is that number."""
        parts = [self.keys(ref) if times == 1 else times * self.keys(ref) for times, ref in term.parts]
        if any(term.constant) or not parts:
            parts.append(np.full(len(self), key_of(term.constant)))
        return reduce(np.add, parts)

    def numbers(self, term: Term) -> Ints:
        """The term's value: a row for each trial."""
        total = np.tile(term.constant, (len(self), 1))
        for times, ref in term.parts:
            values = self.components(ref)
            total += times * (np.column_stack([sign * values[:, n] for n, sign in ref.view]) if ref.view else values)
        return total

    def meets(self, item: Item) -> Mask:
        """Where the condition holds, or the join finds an object."""
        match item:
            case Atom(op, left, right, also):
                values = self.term(left)
                return _any([np.asarray(COMPARISONS[op](values, self.term(other))) for other in (right, *also)])
            case Use(name, arguments):
                values_of = [(term.parts[0][1].sort if term.parts else "int", self.numbers(term)) for term in arguments]
                return self.vocabulary.holds(name, self.data, self.moments, values_of)
        assert isinstance(item, Join)
        tables = [self.data.tables[cls] for cls in item.classes or self.data.tables]
        if item.key is None:
            return _any([table.counts[self.moments] > 0 for table in tables])
        ref, keys = item.key.left.parts[0][1], [self.term(term) for term in (item.key.right, *item.key.also)]
        return _any([t.has(ref, self.moments, key) for t in tables if ref.attribute in t.columns for key in keys])

    def matches(self, query: Query) -> tuple[Ints, Trials]:
        """Every binding that meets the query, as the trial that it extends and as a trial of its own."""
        if not query:
            return np.arange(len(self)), self
        if query not in self._matches:
            origins, before = self.matches(query[:-1])
            if isinstance(query[-1], Nearest):
                distances, least = before.term(query[-1].distance), np.full(len(self), np.iinfo(np.int64).max)
                np.minimum.at(least, origins, distances)
                which = np.flatnonzero(distances == least[origins])
                after = before[which]
            else:
                which, after = before.extended(query[-1])
            self._matches[query] = origins[which], after
        return self._matches[query]

    def extended(self, item: Item) -> tuple[Ints, Trials]:
        """As `matches`, for one item."""
        if not isinstance(item, Join):
            which = np.flatnonzero(self.meets(item))
            return which, self[which]
        (cls,) = item.classes
        table = self.data.tables[cls]
        if item.key is None:
            which, rows = table.everyone(self.moments)
        else:
            ref, terms = item.key.left.parts[0][1], (item.key.right, *item.key.also)
            which, rows = map(np.concatenate, zip(*(table.find(ref, self.moments, self.term(t)) for t in terms)))
        chosen = self[which]
        return which, replace(chosen, objects={**chosen.objects, item.role: (cls, rows)})

    def all_hold(self, conditions: Iterable[Condition]) -> Mask:
        return self.holds(Gate(True, tuple(map(ground, conditions))))

    def holds(self, formula: Formula) -> Mask:
        if isinstance(formula, Gate):
            start = np.full(len(self), formula.conjunctive)
            return reduce(
                np.logical_and if formula.conjunctive else np.logical_or,
                map(self.holds, formula.parts),
                start,
            )
        if isinstance(formula.query, Gate):
            return np.equal(self.holds(formula.query), formula.holds)
        origins, bindings = self.matches(formula.query[:-1])
        if isinstance(last := formula.query[-1], Many | Nearest):
            enough = np.bincount(origins, minlength=len(self)) >= (last.least if isinstance(last, Many) else 1)
            return np.equal(enough, formula.holds)
        found = np.full(len(self), not formula.holds)
        found[origins[bindings.meets(formula.query[-1])]] = formula.holds
        return found


def _any(masks: Sequence[Mask]) -> Mask:
    return reduce(np.logical_or, masks)
