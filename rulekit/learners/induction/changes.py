"""What changed in the data, and the terms that name those parts of the state.

A part is named by the action's arguments and references if they can name all that changes, as in `on(b, target)`.
Otherwise it is named by subjects, which range over all objects.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.dataset import NONE_CODE, Column, Dataset, Ints, Mask
from rulekit.learners.induction.evaluate import equal, known
from rulekit.learners.induction.grammar.attributes import attribute_of
from rulekit.learners.induction.grammar.attributes import objects as reached
from rulekit.learners.induction.grammar.scope import Scope, Term, names_of, price_of
from rulekit.learners.induction.scopes import TIME, Scopes, Setting
from rulekit.learners.induction.strips import strips_effects
from rulekit.logic.dependencies import Feature
from rulekit.logic.formulas import TRUE, Apply, Atom, Expr, Named
from rulekit.logic.types import BOOL, Objects

Pattern = tuple[Term, ...]
"""A term for each object that a part of the state belongs to."""

_SAMPLE = 200
_NEW_OBJECT = -2.0
_COINCIDENTAL_SHARE = 0.55
"""Patterns that name more than this share of a feature's parts may cover its changes by chance."""
_RARE = 3.0
"""An action under which fewer changes are to be expected may just not have had its turn."""


class Changed(NamedTuple):
    """The changes of one feature: the transition of each, and the rows of its objects in the old state."""

    times: Ints
    objects: Ints


class Slot(NamedTuple):
    """A part of the state in each row of a scope. For whether an object exists, the term is the object."""

    feature: Feature | None
    """None for the reward."""
    setting: Setting
    scope: Scope
    term: Term
    old: Column
    new: Column
    rows: Mask
    """Where there is such a part, before and after."""
    earlier: tuple[Pattern, ...] = ()
    """Patterns that take precedence where they name the same objects."""
    pattern: Pattern = ()

    @property
    def changed(self) -> Mask:
        return self.rows & ~same(self.old, self.new)


def same(one: Column, other: Column) -> Mask:
    return equal(one, other) | ~(known(one) | known(other))


def places_of(feature: Feature, data: Dataset) -> tuple[Objects, ...]:
    if feature.kind == "relation":
        return data.schema.relation_named[feature.name].places
    return (
        data.schema.function_named[feature.name].places if feature.kind == "function" else (Objects((feature.name,)),)
    )


def _features(data: Dataset) -> Iterator[Feature]:
    for cls in data.schema.class_named:
        if len(data.own_objects(cls)):
            yield from (
                Feature("attribute", cls, name) for name, a in data.schema.declared(cls).items() if not a.hidden
            )
            yield Feature("objects", cls)
    yield from (Feature("relation", name) for name in data.schema.relation_named)
    yield from (Feature("function", name) for name in data.schema.function_named)


def _values(feature: Feature, states: Ints, objects: Sequence[Ints], data: Dataset) -> tuple[Column, Column, Mask]:
    """A feature's values for objects of some states, before and after the step; and where those objects last."""
    present = np.logical_and.reduce([np.ones(len(states), bool), *(rows >= 0 for rows in objects)])
    later = [data.later[rows] for rows in objects]
    lasting = np.logical_and.reduce([present, *(rows >= 0 for rows in later)])
    if feature.kind == "objects":
        return np.ones(len(states)), lasting.astype(float), present
    if feature.kind == "attribute":
        type = data.schema.attributes(feature.name)[feature.attribute]
        column = data.attribute(feature.attribute, type)
        old, new = column[objects[0]], column[later[0]]
    else:
        places = data.position(feature.name, states, objects), data.position(feature.name, states + 1, later)
        if feature.kind == "relation":
            return (places[0] >= 0).astype(float), (places[1] >= 0).astype(float), lasting
        type = data.schema.function_named[feature.name].type
        old, new = (data.tuples(feature.name).values[place] for place in places)
    if isinstance(type, Objects):
        before, after = (np.fmax(column, NONE_CODE).astype(int) for column in (old, new))
        lasting &= ~((before >= 0) & (data.later[before] < 0) & (after < 0))  # The deletion itself did that.
        new = np.where(after < 0, NONE_CODE, np.where(data.earlier[after] < 0, _NEW_OBJECT, data.earlier[after]))
    return old, new, lasting


def changes_of(feature: Feature, data: Dataset) -> Changed:
    if feature.kind in ("attribute", "objects"):
        objects = data.own_objects(feature.name)[:, None]
        states = data.state_of[objects[:, 0]]
    else:
        found = data.tuples(feature.name)
        earlier = data.earlier[found.arguments]
        added = (earlier >= 0).all(axis=1) & (data.time_of[found.states - 1] >= 0)
        added &= data.position(feature.name, found.states - 1, [*earlier.T]) < 0
        states, objects = np.append(found.states, found.states[added] - 1), np.vstack([found.arguments, earlier[added]])
    old, new, lasting = _values(feature, states, [*objects.T], data)
    changed = lasting & (data.time_of[states] >= 0) & ~same(old, new)
    return Changed(data.time_of[states[changed]], objects[changed])


class Cover(NamedTuple):
    """Patterns for the changes of one feature under one action, and the transitions of the changes that they miss."""

    patterns: list[Pattern]
    missed: Ints
    results: tuple[bool, ...] = ()
    """If the action always adds or removes the facts of its patterns: which of the two, for each."""
    named: tuple[Ints, ...] = ()
    """The transitions of the changes that each pattern names, if it was chosen for those."""
    coincidental: bool = False
    """Whether the patterns name so many parts that they could hardly miss."""


class Changes:
    def __init__(self, scopes: Scopes) -> None:
        self._scopes, self._data = scopes, scopes.data
        found = {feature: changes_of(feature, self._data) for feature in _features(self._data)}
        self.changed = {feature: changed for feature, changed in found.items() if len(changed.times)}

    @cached_property
    def covers(self) -> dict[str, dict[Feature, Cover]]:
        covers: dict[str, dict[Feature, Cover]] = defaultdict(dict)
        for feature, changed in self.changed.items():
            for action in self._data.schema.action_named:
                if (own := self._scopes.actions[changed.times] == self._data.code(action)).any():
                    covers[action][feature] = self._cover(
                        feature, Changed(changed.times[own], changed.objects[own]), action
                    )
        return covers

    def _cover(self, feature: Feature, changed: Changed, action: str) -> Cover:
        scope = self._scopes[Setting((), frozenset([action]))]
        rows = np.minimum(np.searchsorted(scope.table.variable(TIME), changed.times), len(scope.table) - 1)
        if feature.kind == "relation" and (cover := self._strips_cover(feature, changed, scope, rows)):
            return cover
        naming = [
            {
                term: scope.table.rows(term.expr)[rows] == objects
                for term in scope.terms
                if self._may_name(term, feature, place)
            }
            for place, objects in zip(places_of(feature, self._data), changed.objects.T)
        ]
        left, patterns, times = scope.table.variable(TIME)[rows] == changed.times, [], []
        least = max(1, len(rows) // 50)
        while left.any():
            sample = np.flatnonzero(left)[:: 1 + int(left.sum()) // _SAMPLE]
            counts = Counter(way for n in sample for way in product(*([t for t in p if p[t][n]] for p in naming)))
            best = max(counts, key=lambda way: (counts[way], -price_of(*way), len({*way})), default=None)
            named = np.logical_and.reduce([left, *(place[term] for place, term in zip(naming, best or ()))])
            if best is None or named.sum() < (1 if self._plain(best) else least):
                break
            patterns.append(best)
            times.append(changed.times[named])
            left &= ~named
        several = sum(not self._plain(pattern) for pattern in patterns) > 1
        coincidental = several and self._named_share(feature, patterns, scope) > _COINCIDENTAL_SHARE
        return Cover(patterns, changed.times[left], named=tuple(times), coincidental=coincidental)

    def _named_share(self, feature: Feature, patterns: Sequence[Pattern], scope: Scope) -> float:
        """The share of a feature's parts that patterns name. In a small level, they may name all by coincidence."""
        named = sum(self._scopes.defined(scope.table, names_of(*pattern)).sum() for pattern in patterns)
        sizes = [self._data.population(place.classes)[scope.table.states] for place in places_of(feature, self._data)]
        return float(named / np.prod(sizes, axis=0).sum())

    def _strips_cover(self, feature: Feature, changed: Changed, scope: Scope, rows: Ints) -> Cover | None:
        """Effects that hold in every step or, failing that, in every step that changed anything."""
        times, links = scope.table.variable(TIME), self._scopes.links
        given = [term for term in scope.variables if term.classes and not any(links[n].variables for n in term.names)]
        given += (term for term in reached(scope, ()) if isinstance(term.expr, Named))
        terms, sampled = {term: scope.table.rows(term.expr) for term in given}, times[rows] == changed.times
        eventful = np.isin(times, np.concatenate([other.times for other in self.changed.values()]))
        for steps in (np.ones(len(times), bool), eventful):
            if found := strips_effects(
                feature.name, scope.table, terms, rows[sampled], changed.objects[sampled], steps
            ):
                return Cover([*found], changed.times[:0], (*found.values(),) if steps.all() else ())
        return None

    def _plain(self, pattern: Pattern) -> bool:
        """Whether it has only arguments and named or unique objects."""
        return not any(link.variables and link.condition != TRUE for link in self._scopes.needed(names_of(*pattern)))

    def _may_name(self, term: Term, feature: Feature, place: Objects) -> bool:
        schema = self._data.schema
        classes = schema.with_subclasses(term.classes)
        readable = feature.kind != "attribute" or all(feature.attribute in schema.attributes(cls) for cls in classes)
        return readable and not {*classes}.isdisjoint(schema.with_subclasses(place.classes))

    def slots(self, excused: Sequence[str] = ()) -> list[Slot]:
        """The parts of the state that change. What patterns miss under an `excused` action is left out."""
        users: dict[tuple[Feature, Pattern | None, tuple[Pattern, ...], tuple[bool, ...]], set[str]] = defaultdict(set)
        open_ended = {
            feature
            for action, covers in self.covers.items()
            for feature, cover in covers.items()
            if (len(cover.missed) or cover.coincidental) and action not in excused
        }
        for action, covers in self.covers.items():
            for feature, cover in covers.items():
                by_reference = feature in open_ended and not all(map(self._plain, cover.patterns))
                if (len(cover.missed) or cover.coincidental or by_reference) and action not in excused:
                    users[feature, None, (), ()].add(action)
                else:
                    for n, pattern in enumerate(cover.patterns):
                        users[feature, pattern, tuple(cover.patterns[:n]), cover.results[n : n + 1]].add(action)
        found = []
        for (feature, own, earlier, result), actions in users.items():
            alone = not result and all(key[0] != feature or key[1] == own for key in users)
            if alone and all(link.variables for link in self._scopes.needed(names_of(*own or ()))):
                actions |= undersampled_actions(actions, self.changed[feature].times, self._scopes)
            found.append(self.slot(feature, frozenset(actions), own, earlier))
        return sorted(found, key=lambda slot: (len(slot.setting.subjects), -slot.changed.sum()))

    def slot(
        self, feature: Feature, actions: frozenset[str], pattern: Pattern | None, earlier: tuple[Pattern, ...] = ()
    ) -> Slot:
        data = self._data
        setting = Setting(places_of(feature, data) if pattern is None else (), actions)
        scope = self._scopes[setting]
        pattern = tuple(map(Term.of, setting.variables)) if pattern is None else pattern
        self._scopes.bind(scope, names_of(*pattern, *(term for other in earlier for term in other)))
        objects = [scope.table.rows(term.expr) for term in pattern]
        old, new, rows = _values(feature, scope.table.states, objects, data)
        if feature.kind in ("attribute", "objects"):
            rows &= np.isin(objects[0], data.own_objects(feature.name))
        for other in earlier:
            rows &= ~np.logical_and.reduce([scope.table.rows(term.expr) == own for term, own in zip(other, objects)])
        return Slot(feature, setting, scope, self._term(feature, pattern), old, new, rows, earlier, pattern)

    def _term(self, feature: Feature, pattern: Pattern) -> Term:
        schema, arguments = self._data.schema, tuple(term.expr for term in pattern)
        if feature.kind == "objects":
            return pattern[0]
        if feature.kind == "attribute":
            return attribute_of(pattern[0], schema.declared(feature.name)[feature.attribute])
        type = BOOL if feature.kind == "relation" else schema.function_named[feature.name].type
        expr: Expr = Apply(feature.name, arguments, type=type, optional=True)
        expr = Atom(feature.name, arguments) if feature.kind == "relation" else expr
        return Term(expr, type, 0, names_of(*pattern), feature.name)


def undersampled_actions(actions: set[str], times: Ints, scopes: Scopes) -> set[str]:
    """Other actions like these, under which something as rare as the changes at `times` may yet happen."""
    everything = set(scopes.data.schema.action_named)
    kin = (
        set(scopes.steps)
        if actions <= scopes.steps.keys()
        else everything
        if 2 * len(actions) > len(everything)
        else set()
    )
    rate = len(np.unique(times)) / len(scopes.times(actions))
    return {action for action in kin - actions if 0 < rate * len(scopes.times([action])) < _RARE}
