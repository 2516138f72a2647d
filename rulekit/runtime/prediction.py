"""The distribution of the next state, kept as a product of small independent factors."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from random import Random
from typing import Any, TypeVar

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.runtime.changes import Changes, FactSlot, Presence, Slot, Writes, apply, difference, read
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Chances

Item = TypeVar("Item")

NOISE_DENSITY = 1e-9
"""The probability that noise gives to any one state."""

Draw = Sequence[tuple[float, Changes | None]]
"""The outcomes of one firing of a rule. None is noise."""
Factor = Sequence[tuple[float, Writes]]
"""Alternatives, likeliest first, that differ from each other and share no slot with another factor."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """Unless noise strikes, the next state is `base` with one alternative of each factor written to it."""

    base: State
    factors: Sequence[Factor] = ()
    noise: float = 0.0
    """The probability that anything may happen."""

    @property
    def certain(self) -> bool:
        return not self.factors and not self.noise

    def most_likely(self) -> State:
        """The likeliest state. Noise is no one state, so it does not compete."""
        return self._state(factor[0][1] for factor in self.factors) if self.factors else self.base

    def sample(self, rng: Random | None = None) -> State | None:
        """A random next state; None if noise was drawn."""
        rng = rng or Random()
        if self.noise and rng.random() < self.noise:
            return None
        return self._state(rng.choices(factor, [p for p, _ in factor])[0][1] for factor in self.factors)

    def probability(self, state: State) -> float:
        """How likely `state` is, of which noise gives every state a tiny share."""
        chosen = [self._agreeing(factor, state) for factor in self.factors]
        possible = self._state(writes for _, writes in chosen) == state
        return possible * (1 - self.noise) * prod(p for p, _ in chosen) + self.noise * NOISE_DENSITY

    def outcomes(self) -> Iterator[tuple[float, State | None]]:
        """The next states, likeliest first, and None for noise. Only those that are asked for are built."""
        noise = [(self.noise, None)] if self.noise else []
        return heapq.merge(self._ranked() if self.noise < 1 else (), noise, key=lambda outcome: -outcome[0])

    def _ranked(self) -> Iterator[tuple[float, State | None]]:
        def entry(picks: tuple[int, ...], last: int) -> tuple[float, tuple[int, ...], int]:
            return -prod(factor[pick][0] for factor, pick in zip(self.factors, picks)), picks, last

        # Each choice is reached once: by worsening its picks from left to right.
        frontier = [entry((0,) * len(self.factors), 0)]
        while frontier:
            minus, picks, last = heapq.heappop(frontier)
            yield -minus * (1 - self.noise), self._state(f[pick][1] for f, pick in zip(self.factors, picks))
            for n in range(last, len(picks)):
                if picks[n] + 1 < len(self.factors[n]):
                    heapq.heappush(frontier, entry((*picks[:n], picks[n] + 1, *picks[n + 1 :]), n))

    def _state(self, parts: Iterable[Writes]) -> State:
        return apply(self.base, {slot: value for writes in parts for slot, value in writes.items()})

    def _agreeing(self, factor: Factor, state: State) -> tuple[float, Writes]:
        """The one alternative that could have led to `state`."""
        slots = {slot for _, writes in factor for slot in writes}
        gone = {slot.id for slot in slots if isinstance(slot, Presence) and not read(state, slot)}
        seen = _news({slot: read(state, slot) for slot in slots}, self.base, gone)
        return next(((p, writes) for p, writes in factor if writes == seen), (0.0, {}))

    @staticmethod
    def of_draws(state: State, certain: Changes, draws: Sequence[Draw]) -> Prediction:
        """What follows from changes that are certain and from independent draws."""
        if not draws:
            return Prediction(apply(state, certain.values))
        quiet, random = 1.0, []
        for draw in draws:
            definite = [(p, changes) for p, changes in draw if changes is not None]
            total = sum(p for p, _ in definite) if len(definite) < len(draw) else 1.0
            quiet *= total
            if len(definite) == 1:
                certain.absorb(definite[0][1])
            elif definite:
                random.append([(p / total, changes) for p, changes in definite])
        base = apply(state, certain.values)
        doomed = {s.id for draw in random for _, c in draw for s in c.values if isinstance(s, Presence)}

        def touched(draw: list[tuple[float, Changes]]) -> list[Hashable]:
            slots = [slot for _, changes in draw for slot in changes.values]
            return [*slots, *(id for slot in slots for id in _objects_in(slot) if id in doomed)]

        factors = [_factor(group, certain, base) for group in connected(random, touched)]
        settled = {slot: value for factor in factors if len(factor) == 1 for slot, value in factor[0][1].items()}
        return Prediction(apply(base, settled), [factor for factor in factors if len(factor) > 1], 1 - quiet)

    @staticmethod
    def of_chances(state: State, chances: Chances) -> Prediction:
        """The distribution that a world or a learner states as independent parts."""

        def changes_to(after: State) -> Changes:
            changes = Changes()
            for slot, value in difference(state, after).items():
                changes.write(slot, value, None)
            return changes

        draws = [[(p, changes_to(after)) for p, after in part if p] for part in chances]
        return Prediction.of_draws(state, Changes(), draws)


def closest(prediction: Prediction, observed: State) -> tuple[float, State]:
    """The possible next state that agrees best with the observed one, and its probability."""
    chance, chosen = 1 - prediction.noise, dict[Slot, Any]()
    for factor in prediction.factors:
        unchanged = {slot: read(prediction.base, slot) for _, writes in factor for slot in writes}
        errors = [sum(v != read(observed, slot) for slot, v in {**unchanged, **writes}.items()) for _, writes in factor]
        probability, writes = factor[errors.index(min(errors))]
        chance *= probability
        chosen |= writes
    return chance, apply(prediction.base, chosen)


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


def _factor(draws: list[list[tuple[float, Changes]]], certain: Changes, base: State) -> Factor:
    """The joint alternatives of draws that touch the same slots, as writes to `base`."""
    joint = draws[0]
    for draw in draws[1:]:
        if len(joint) * len(draw) > limits.JOINT_OUTCOMES:
            raise RulekitError(f"rules that touch the same things have over {limits.JOINT_OUTCOMES:,} joint outcomes")
        pairs = [(p * q, Changes().absorb(first).absorb(second)) for p, first in joint for q, second in draw]
        joint = _pooled(pairs, lambda changes: frozenset(changes.values.items()))
    alternatives = []
    for p, changes in joint:
        for slot in [slot for slot in changes.values if slot in certain.values]:
            changes.write(slot, certain.values[slot], certain.origins[slot])
        gone = {slot.id for slot in changes.values if isinstance(slot, Presence)}
        alternatives.append((p, _news(changes.values, base, gone)))
    return sorted(_pooled(alternatives, lambda writes: frozenset(writes.items())), key=lambda pair: -pair[0])


def _pooled(pairs: list[tuple[float, Item]], key: Callable[[Item], Hashable]) -> list[tuple[float, Item]]:
    pool: dict[Hashable, tuple[float, Item]] = {}
    for p, item in pairs:
        before, item = pool.get(same := key(item), (0.0, item))
        pool[same] = before + p, item
    return [*pool.values()]


def _news(writes: Writes, base: State, gone: set[Id]) -> dict[Slot, Any]:
    """The writes that show: they change `base`, and not for an object that is deleted."""
    return {
        slot: value
        for slot, value in writes.items()
        if value != read(base, slot)
        and (isinstance(slot, Presence) or all(id not in gone and base.find(id) for id in _objects_in(slot)))
    }


def _objects_in(slot: Slot) -> tuple[Id, ...]:
    return slot.row if isinstance(slot, FactSlot) else (slot.id,)
