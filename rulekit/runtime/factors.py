"""From the independent draws of one step to factors, each of which has its own part of the state."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.numbers import Exact
from rulekit.logic.schema import Schema
from rulekit.runtime.changes import Changes, Presence, Slot, Writes, apply, cleared, is_reference, objects_in, read
from rulekit.runtime.fresh import canonical, signatures
from rulekit.runtime.state import Id, Object, State

Item = TypeVar("Item")
Choice = TypeVar("Choice", bound=Sequence[Any])
"""An alternative in either form: it starts with its probability and its writes."""

Draw = Sequence[tuple[float, Changes | None]]
"""The outcomes of one firing of a rule. None is noise."""
Definite = list[tuple[float, Changes]]
"""A draw, given that it is not noise."""
Factor = Sequence[tuple[float, Writes]]
"""Alternatives, likeliest first, that differ from each other and share no slot with another factor."""


class Alternative(NamedTuple):
    """An alternative of a factor, told apart from others by its reward and its ending too."""

    probability: float
    writes: Writes
    reward: Exact | float = 0
    ends: bool = False


def deleted(writes: Writes) -> set[Id]:
    return {slot.id for slot, value in writes.items() if value is False and type(slot) is Presence}


def settled(state: State, writes: Writes, schema: Schema | None) -> State:
    """The state after writes that are certain."""
    if schema and (schema.references or schema.reference_functions) and (gone := deleted(writes)):
        writes = cleared(state, writes, gone, schema)
    return apply(state, writes)


class Factoring:
    """Joins the draws that depend on one another. `schema` is given if there are references or new objects."""

    def __init__(self, before: State, certain: Changes, draws: Sequence[Definite], schema: Schema | None) -> None:
        self._before, self._certain, self._draws, self._schema = before, certain, draws, schema
        self.base = settled(before, certain.values, schema)
        self._gone = deleted(certain.values)
        written = [changes.values for draw in draws for _, changes in draw]
        self._at_risk = {s.id for writes in written for s in writes if type(s) is Presence and writes[s] is False}
        self.deletable = self._gone | self._at_risk
        """The objects that may be deleted."""

    def factors(self) -> list[list[Alternative]]:
        groups = connected(self._draws, self._touched) if len(self._draws) > 1 else [[*self._draws]]
        return [self._factor(group) for group in groups]

    def _touched(self, draw: Definite) -> list[Hashable]:
        """The slots of a draw, the objects on whose deletion it depends, and the kinds of object that it creates."""
        slots = [slot for _, changes in draw for slot in changes.values]
        if not (self._at_risk or self._schema):
            return [*slots]
        ids: list[Any] = [id for slot in slots for id in objects_in(slot)] if self._at_risk else []
        kinds: list[Hashable] = []
        if schema := self._schema:
            for _, changes in draw:
                for slot, value in changes.values.items():
                    if is_reference(slot, schema):
                        ids += [value, read(self.base, slot)]
                    elif isinstance(value, Object):
                        ids += [value[name] for name in schema.references.get(value.cls, ())]
                if _creates(changes.values):
                    kinds += signatures(apply(self._before, changes.values), self._before, schema, self.deletable)
        return [*slots, *kinds, *(id for id in ids if id in self._at_risk)]

    def _factor(self, draws: list[Definite]) -> list[Alternative]:
        """The joint alternatives of draws, as writes to `base`."""
        joint, certain = draws[0], self._certain
        for draw in draws[1:]:
            if len(joint) * len(draw) > limits.JOINT_OUTCOMES:
                message = f"rules that touch the same things have over {limits.JOINT_OUTCOMES:,} joint outcomes"
                raise RulekitError(message)
            pairs = [(p * q, Changes().absorb(first).absorb(second)) for p, first in joint for q, second in draw]
            joint = pooled(pairs, lambda c: (self._key(c.values, self._before), c.reward, c.ends))
        alternatives: list[tuple[float, tuple[Writes, Exact, bool]]] = []
        for p, changes in joint:
            for slot in [slot for slot in changes.values if slot in certain.values] if certain.values else ():
                changes.write(slot, certain.values[slot], certain.origins[slot])
            writes: Writes = changes.values
            gone = deleted(writes) | self._gone if self.deletable else self._gone
            if gone and self._schema:
                writes = cleared(self.base, writes, gone, self._schema)
            alternatives.append((p, (effective_writes(writes, self.base, gone), changes.reward, changes.ends)))
        first: dict[Hashable, Writes] = {}
        for n, (p, (writes, reward, ends)) in enumerate(alternatives if self._schema else ()):
            alternatives[n] = p, (first.setdefault(self._key(writes, self.base), writes), reward, ends)
        distinct = pooled(alternatives, lambda result: (frozenset(result[0].items()), result[1], result[2]))
        return sorted([Alternative(p, *result) for p, result in distinct], key=lambda a: -a.probability)

    def _key(self, writes: Writes, state: State) -> Hashable:
        """The same for writes that differ only in the ids of new objects."""
        if not (self._schema and _creates(writes)):
            return frozenset(writes.items())
        new = {slot.id for slot, value in writes.items() if isinstance(slot, Presence) and value}
        written = frozenset(slot for slot in writes if new.isdisjoint(objects_in(slot)))
        return written, canonical(apply(state, writes), state, self._schema)


def _creates(writes: Writes) -> bool:
    return any(isinstance(value, Object) for value in writes.values())


def effective_writes(writes: Writes, base: State, gone: Collection[Id]) -> dict[Slot, Any]:
    """The writes that show: they change `base`, and not for an object that is deleted."""
    return {
        slot: value
        for slot, value in writes.items()
        if value != read(base, slot) and (not gone or type(slot) is Presence or _spared(slot, gone))
    }


def _spared(slot: Slot, gone: Collection[Id]) -> bool:
    return not any(id in gone for id in objects_in(slot))


def pooled(pairs: Iterable[tuple[float, Item]], key: Callable[[Item], Hashable]) -> list[tuple[float, Item]]:
    """The first item with each key, and the probability of them all."""
    pool: dict[Hashable, tuple[float, Item]] = {}
    for p, item in pairs:
        before, item = pool.get(same := key(item), (0.0, item))
        pool[same] = before + p, item
    return [*pool.values()]


def connected(items: Sequence[Item], keys: Callable[[Item], Iterable[Hashable]]) -> list[list[Item]]:
    """The items in the smallest groups that share no key with one another."""
    leader = [*range(len(items))]

    def find(n: int) -> int:
        while leader[n] != n:
            leader[n] = leader[leader[n]]
            n = leader[n]
        return n

    first_with: dict[Hashable, int] = {}
    for n, item in enumerate(items):
        for key in keys(item):
            leader[find(n)] = find(first_with.setdefault(key, n))
    groups: dict[int, list[Item]] = {}
    for n, item in enumerate(items):
        groups.setdefault(find(n), []).append(item)
    return [*groups.values()]
