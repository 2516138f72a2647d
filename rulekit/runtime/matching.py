"""Comparing predicted states with observed ones, which show no hidden attribute and give new objects other ids."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from rulekit import limits
from rulekit.logic.schema import Schema
from rulekit.runtime.changes import Component, Presence, Slot, Writes, apply, is_reference, objects_in, read
from rulekit.runtime.factors import Choice, Factor, pooled
from rulekit.runtime.fresh import canonical, canonical_order, signatures, with_ids
from rulekit.runtime.memory import completed, observable
from rulekit.runtime.state import Id, Object, State


@dataclass(frozen=True, slots=True)
class Matcher:
    """For the states that may follow `before`."""

    before: State
    schema: Schema
    deletable: Collection[Id] = ()
    """The objects that the step may delete."""
    settled: bool = True
    """False if chance may still change an object that an earlier stage made, so that counting kinds shows nothing."""

    def same(self, one: State, other: State) -> bool:
        return one == other or self._normal(one) == self._normal(other)

    def matches(self, base: State, factors: Sequence[Factor], observed: State) -> Iterator[tuple[list[float], State]]:
        """The possible states that look like the observed one, with each factor's probability. They have its ids."""
        observed, wanted = self._seen(observed), self._normal(observed)
        choices = product(*[pooled(self.agreeing(factor, base, observed), self._visible) for factor in factors])
        for chosen in islice(choices, limits.JOINT_OUTCOMES):
            state = apply(base, {slot: value for _, writes in chosen for slot, value in writes.items()})
            if self._normal(state) == wanted:
                ours, theirs = (canonical_order(s, self.before, self.schema) for s in (self._seen(state), observed))
                yield (
                    [p for p, _ in chosen],
                    with_ids(state, {a.id: b.id for a, b in zip(ours, theirs)}, self.schema),
                )

    def _seen(self, state: State) -> State:
        return observable(completed(state, self.schema), self.schema)

    def _normal(self, state: State) -> State:
        return canonical(self._seen(state), self.before, self.schema)

    def agreeing(self, factor: Sequence[Choice], base: State, observed: State) -> list[Choice]:
        """The alternatives that the observation does not rule out."""
        slots = {slot for choice in factor for slot in choice[1] if self._compared(slot, observed)}
        seen = {slot: self._masked(slot, read(observed, slot)) for slot in slots}
        made = [self._made(choice[1], base) if self.settled else Counter() for choice in factor]
        wanted = Counter[Hashable]()
        if kinds := {kind for counts in made for kind in counts}:
            extra = self._kinds(observed) - self._kinds(base)
            wanted = Counter({kind: count for kind, count in extra.items() if kind in kinds})
        return [
            choice
            for choice, counts in zip(factor, made)
            if counts == wanted and all(self._masked(s, choice[1].get(s, read(base, s))) == seen[s] for s in slots)
        ]

    def _visible(self, writes: Writes) -> Hashable:
        return frozenset(pair for pair in writes.items() if not self._hidden(pair[0]))

    def _compared(self, slot: Slot, observed: State) -> bool:
        """Whether the slot is in plain sight, and belongs to objects that keep their ids."""
        ids = objects_in(slot)
        lasting = isinstance(slot, Presence) or all(map(observed.find, ids))
        return lasting and all(map(self.before.find, ids)) and not self._hidden(slot)

    def _hidden(self, slot: Slot) -> bool:
        return isinstance(slot, Component) and slot.attribute in self.schema.hidden.get(slot.cls, ())

    def _masked(self, slot: Slot, value: Any) -> Any:
        return ... if value is not None and is_reference(slot, self.schema) and not self.before.find(value) else value

    def _made(self, writes: Writes, base: State) -> Counter[Hashable]:
        if not any(isinstance(value, Object) for value in writes.values()):
            return Counter()
        return self._kinds(apply(base, writes)) - self._kinds(base)

    def _kinds(self, state: State) -> Counter[Hashable]:
        return Counter(signatures(self._seen(state), self.before, self.schema, self.deletable))
