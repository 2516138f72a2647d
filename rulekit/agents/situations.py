"""What makes one state like another, in terms that carry from level to level."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import islice, product
from operator import add
from typing import NamedTuple

from rulekit.logic.types import Value
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition

StateFeature = Hashable
Field = tuple[str, str]
"""A class and one of its attributes."""

REMEMBERED_STATES = 2_000

_FEW = 6
"""An attribute with more values than this is a place or a count, not a trait."""
_MOST_OBJECTS = 8
"""How many objects of one class are looked at."""


class Situation(NamedTuple):
    """The features of a state, from the objects that have been seen to change."""

    traits: frozenset[StateFeature]
    """Their values of attributes that have few: a door is open, two coins are left."""
    contacts: frozenset[StateFeature]
    """What lies on or next to them: a locked door is ahead."""
    places: frozenset[StateFeature]
    """Their other values: the agent is at (3, 2)."""

    def features(self, detail: int) -> list[StateFeature]:
        """Single features at detail 0, contacts paired with traits at 1, and places at 2."""
        if detail == 0:
            return [None, *self.traits, *self.contacts]
        return [*product(self.contacts if detail == 1 else self.places, [None, *self.traits])]


class Observer:
    """Learns which attributes change and how many values each has, and describes states by that."""

    def __init__(self) -> None:
        self._changing: dict[Field, None] = {}
        self._deleted_classes: dict[str, None] = {}
        self._values: dict[Field, set[Value]] = defaultdict(set)
        self.situation = lru_cache(REMEMBERED_STATES)(self._situation)

    def see_level(self, state: State) -> None:
        for thing in state.objects:
            self._see_values(thing)

    def see(self, transition: Transition) -> None:
        for before, after in transition.changed_objects():
            if after is None and before.cls not in self._deleted_classes:
                self._deleted_classes[before.cls] = None
                self.situation.cache_clear()
            elif after is not None:
                self._see_values(after)
                for name, value in after.attributes.items():
                    if value != before.attributes.get(name) and (after.cls, name) not in self._changing:
                        self._changing[after.cls, name] = None
                        self.situation.cache_clear()

    def _situation(self, state: State) -> Situation:
        traits, contacts, places = set[StateFeature](), set[StateFeature](), set[StateFeature]()
        for cls in self._deleted_classes:
            (traits if len(state.group(cls)) <= _FEW else places).add((cls, len(state.group(cls))))
        for cls, name in self._changing:
            sharers = [other for other in state.groups if (other, name) in self._values]
            spatial = len(sharers) > 1 and tuple in map(type, self._values[cls, name])
            for thing in islice(state.group(cls), _MOST_OBJECTS):
                (traits if self._few(cls, name) and not spatial else places).add(
                    (cls, name, thing.attributes.get(name))
                )
                if len(sharers) > 1 or not self._few(cls, name):
                    contacts.update(self._contacts(state, thing, name, sharers))
        return Situation(frozenset(traits), frozenset(contacts), frozenset(places))

    def _contacts(self, state: State, thing: Object, name: str, classes: list[str]) -> Iterator[StateFeature]:
        """The objects whose attribute `name` is the same as this one's, or one step from it."""
        nearby = _nearby(thing, name)
        for cls in classes:
            index = state.group(cls).index(((name, None),))
            for value in nearby.keys() & index.keys():
                for other in index[value][:_MOST_OBJECTS]:
                    if other is not thing:
                        looks = (
                            pair for pair in other.attributes.items() if pair[0] != name and self._few(cls, pair[0])
                        )
                        yield thing.cls, name, nearby[value], cls, *looks

    def _see_values(self, thing: Object) -> None:
        for name, value in thing.attributes.items():
            if self._few(thing.cls, name) and value not in self._values[thing.cls, name]:
                self._values[thing.cls, name].add(value)
                self.situation.cache_clear()

    def _few(self, cls: str, name: str) -> bool:
        return len(self._values.get((cls, name), ())) <= _FEW


def roles(state: State, action: Action) -> set[StateFeature]:
    """The facts about an action's arguments, with each argument named by its place."""
    place = {id: number for number, id in enumerate(action.arguments)}
    facts = (fact for fact in state.facts if not place.keys().isdisjoint(fact[1:])) if place else ()
    return {(fact[0], *map(place.get, fact[1:])) for fact in facts}


def _nearby(thing: Object, name: str) -> dict[Value, StateFeature]:
    """The values at and around an attribute's, each with its offset or the attribute that holds that."""
    value = thing.attributes.get(name)
    if isinstance(value, bool) or not isinstance(value, int | tuple):
        return {} if value is None else {value: 0}
    if isinstance(value, int):
        return {value + offset: offset for offset in (-1, 0, 1)}
    nearby: dict[Value, StateFeature] = {value: 0}
    for axis, offset in product(range(len(value)), (-1, 1)):
        nearby[(*value[:axis], value[axis] + offset, *value[axis + 1 :])] = axis, offset
    for other, step in thing.attributes.items():
        if other != name and isinstance(step, tuple) and len(step) == len(value):
            nearby[tuple(map(add, value, step))] = other
    return nearby
