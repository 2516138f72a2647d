"""Chooses the few effects that account for all the changes that an action made to one slot."""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from itertools import chain, combinations, islice, permutations, product
from math import log
from operator import or_
from typing import NamedTuple

import numpy as np

from rulekit import limits
from rulekit.learners.mdl.conditions.atoms import alike, name_length, role_length
from rulekit.learners.mdl.conditions.features import features
from rulekit.learners.mdl.conditions.guards import EFFORT
from rulekit.learners.mdl.conditions.library import readable
from rulekit.learners.mdl.conditions.search import bits_of
from rulekit.learners.mdl.effects.examples import EXISTENCE, Examples, direction, is_place, weight
from rulekit.learners.mdl.language import (
    STEP,
    Atom,
    Effect,
    Join,
    Many,
    Nearest,
    Numbers,
    Query,
    Ref,
    Role,
    Term,
    Test,
)
from rulekit.learners.mdl.observations.data import Ints, keys_of
from rulekit.learners.mdl.observations.trials import Trials

LAW = 4.0
"""What each effect is expected to add for its guard."""
UNEXPLAINED = 14.0
KNOWN = 0.8
"""The length of an effect that another action has."""
MOST = 16
"""The most effects of one action on one slot."""
REFERENT_BUDGET = 9.5
REFERENTS = 4_000
"""The most queries that are tried for an object to read."""


class Option(NamedTuple):
    effect: Effect
    step: Numbers
    length: float
    explains: int
    """The changes that it gets right, a bit for each."""


class _Form(NamedTuple):
    """An effect that still lacks its constant."""

    effect: Effect
    length: float
    constants: int
    """How many to try."""


def choose_effects(examples: Examples, slot: Ref, heading: Numbers, known: Collection[Effect]) -> list[Option]:
    """The effects that most briefly cover the changes. Ever richer ones are tried until a short cover is whole."""
    changes = examples[examples.changed(slot)]
    if not len(changes.later):
        return []
    if slot == EXISTENCE:
        return [Option(Effect(slot), heading, 1.0, 0)]
    target = _Target(changes, slot, heading, known)
    trials, everything = target.trials, (1 << len(changes.later)) - 1
    stages = (
        _plain(trials, slot),
        chain(_copied(trials, slot), _borrowed(trials, slot, known)),
        _from_referents(changes, trials, slot),
    )
    options: list[Option] = []
    best: list[Option] = []
    for stage, forms in enumerate(stages):
        options += [option for form in forms for option in target.completed(form)]
        shifts = _cover([option for option in options if _is_shift(option.effect)], everything)
        constants = _cover([option for option in options if _is_constant(option.effect)], everything)
        covers = (best, _cover(options, everything), _cover(options, everything, shifts[:1]), shifts, constants)
        best = min(covers, key=lambda cover: _cover_length(cover, everything))
        familiar = stage and len(best) < 4 and all(option.effect in known for option in best)
        short = familiar or (len(best) == 1 and best[0].length <= 4)
        rare = everything & ~_explained([option for option in best if option.explains.bit_count() > 3])
        if examples.trials.strays >= rare.bit_count() > 0 and stage:
            break
        if (short and _explained(best) == everything) or trials.data.effort > EFFORT:
            break
    return best


def _is_constant(effect: Effect) -> bool:
    return effect.value is not None and not effect.value.parts


def _is_shift(effect: Effect) -> bool:
    assert effect.value is not None
    return [part for part in effect.value.parts if part[1].role != STEP] == [(1, effect.target)]


def _plain(trials: Trials, slot: Ref) -> Iterator[_Form]:
    """Effects that read only the slot itself."""
    zero = (0,) * slot.size
    column = trials.data.tables[trials.objects[slot.role][0]].columns[slot.attribute]
    two_valued = slot.size == 1 and column.min() >= 0 and column.max() <= 1
    yield _Form(Effect(slot, Term((), zero)), 0.3 if two_valued else 1.3 if slot.size == 1 else 2.0, MOST)
    if slot.sort == "int":
        yield _Form(Effect(slot, slot.term()), 0.5, 2 * MOST)
    if slot.sort != "symbol":
        yield _Form(Effect(slot, Term(((-1, slot),), zero)), 2.0, 2)
    for index in range(slot.size) if slot.size > 1 else ():
        part = slot.component(index)
        yield _Form(Effect(part, Term((), (0,))), 3.0, 2)
        yield _Form(Effect(part, Term(((-1, part),), (0,))), 3.5, 1)
    if 1 < slot.size <= 3:
        for order, signs in product(permutations(range(slot.size)), product((1, -1), repeat=slot.size)):
            if order != tuple(range(slot.size)):
                yield _Form(Effect(slot, slot._replace(view=tuple(zip(order, signs))).term()), 3.0, 0)


def _copied(trials: Trials, slot: Ref, referent: Query = (), length: float = 0.0) -> Iterator[_Form]:
    """Effects that read other attributes too; with a referent, those that read it."""
    everything = [ref for role, refs in trials.scope.items() if role != STEP for ref in refs]
    last = next((item.role for item in reversed(referent) if isinstance(item, Join)), None)
    refs = [ref for ref in everything if last in (None, ref.role)]
    targets = [slot, *(slot.component(index) for index in range(slot.size) if 1 < slot.size <= 3)]
    for target in targets:
        parts = [ref.component(n) for ref in refs if target.view and ref.size > 1 for n in range(ref.size)]
        sources = [ref for ref in (*refs, *parts) if alike(ref, target)]
        prices = {ref: length + role_length(trials, ref.role) + 1.5 * (target != slot) for ref in sources}
        for ref, price in prices.items():
            numeric = int(slot.sort == "int")
            yield _Form(Effect(target, ref.term(), referent), price + 1.5 + name_length(ref, slot) / 3, 2 * numeric)
            if numeric:
                for times, more in ((1, 2.0), (-1, 2.5), (2, 4.0)):
                    yield _Form(Effect(target, target.term().plus(ref, times), referent), price + more, 1)
        if slot.sort == "int" and target == slot and len(sources) <= MOST:
            for (one, other), sign in product(permutations(sources, 2), (1, -1)):
                price = max(prices[one], prices[other]) + 2.5 + name_length(one, slot) + (sign < 0)
                yield _Form(Effect(target, one.term().plus(other, sign), referent), price, 0)
            for one, other in combinations(sources if slot.size == 1 else (), 2):
                for first, second in product((1, -1), repeat=2):
                    term = target.term().plus(one, first).plus(other, second)
                    yield _Form(Effect(target, term, referent), max(prices[one], prices[other]) + 6.0, 0)


def _borrowed(trials: Trials, slot: Ref, known: Collection[Effect]) -> Iterator[_Form]:
    """Effects with a referent that other actions have on the slot."""
    for effect in known:
        target, value, referent = effect
        here = target == slot or (target.view and not slot.view)
        if here and referent and value and readable(Test((*referent, Atom("=", target.term(), value))), trials):
            yield _Form(effect, KNOWN, 0)


def _from_referents(changes: Examples, trials: Trials, slot: Ref) -> Iterator[_Form]:
    """Effects that read an object which a query picks out: the shortest queries, and any that finds what was needed."""
    sample = np.unique(np.linspace(0, len(trials) - 1, 300).astype(np.int64))
    some, after = trials[sample], keys_of(changes.after(slot), slot.view)[sample]
    yield from _from_the_nearest(some, slot)
    telling = 0
    for n, (query, length, origins, bindings, unasked) in enumerate(_referents(some)):
        new, old = after[origins], bindings.keys(slot)
        values = [bindings.keys(ref) for ref in unasked if alike(ref, slot)]
        needed = any(np.mean(value == wanted) > 0.9 for value in values for wanted in (new, new - old, old - new))
        if n < 4 * MOST or (needed and len(origins) > 2 and (telling := telling + 1) <= MOST):
            yield from _copied(bindings, slot, query, length - 1)


def _referents(trials: Trials) -> Iterator[tuple[Query, float, Ints, Trials, list[Ref]]]:
    """Queries that nearly always pick out one object, the shortest first, each with what is left to read of it."""
    found = sorted(islice(features(trials, REFERENT_BUDGET), REFERENTS), key=lambda feature: feature.length)
    trials.data.effort += len(found)
    seen = set()
    for query, length, mask in found:
        joins = [item for item in query if isinstance(item, Join)]
        plain = joins and all(join.classes for join in joins) and not isinstance(query[-1], Many)
        if plain and (finds := np.count_nonzero(mask)) > 1:
            origins, bindings = trials.matches(query)
            role, _, key = joins[-1]
            cls, rows = bindings.objects[role]
            if len(origins) <= 1.1 * finds and (picked := (cls, origins.tobytes(), rows.tobytes())) not in seen:
                seen.add(picked)
                if unasked := [ref for ref in bindings.scope[role] if not key or ref != key.left.parts[0][1]]:
                    yield query, length, origins, bindings, unasked


def _from_the_nearest(trials: Trials, slot: Ref) -> Iterator[_Form]:
    """Effects that go up to the first object in a row or column, as a slide or a drop does."""
    there = slot._replace(role=Role("bound"))
    classes = [cls for cls, table in trials.data.tables.items() if there in table.refs(there.role)]
    for cls, axis, sign in product(classes if slot.size == 2 else (), (0, 1), (1, -1)):
        line = Atom("=", there.component(1 - axis).term(), slot.component(1 - axis).term())
        ahead = Atom(">" if sign > 0 else "<", there.component(axis).term(), slot.component(axis).term())
        nearest = Nearest(Term(((sign, there.component(axis)),), (0,)))
        yield _Form(Effect(slot, there.term(), (Join(there.role, (cls,), line), ahead, nearest)), 8.0, 1)


class _Target:
    """The changes that effects should explain."""

    def __init__(self, changes: Examples, slot: Ref, heading: Numbers, known: Collection[Effect]) -> None:
        self._slot, self._heading, self._known = slot, heading, known
        self.trials, self._after = changes.trials.towards({STEP: heading}), changes.after(slot)
        shifts = keys_of(self._after, slot.view) - self.trials.keys(slot)
        values, counts = np.unique(shifts, return_counts=True)
        self._unusual = shifts != values[counts.argmax()]

    def completed(self, form: _Form) -> Iterator[Option]:
        """The form with each of the constants that it most often needs, in all changes or in the unusual ones."""
        slot, trials, (target, value, referent) = self._slot, self.trials, form.effect
        assert value is not None
        trials.data.effort += 2
        origins, bindings = trials.matches(referent)
        after = self._after[origins]
        gaps = keys_of(after, target.view) - bindings.term(value)
        usable = np.bincount(origins, minlength=len(trials))[origins] == 1
        if target != slot:  # The other components must stay.
            moved = (keys_of(after, target.view) - bindings.keys(target)) * weight(slot, target)
            usable &= bindings.keys(slot) + moved == keys_of(after)
        places = np.flatnonzero(usable if form.constants else usable & (gaps == 0))
        if not len(places):
            return
        values, firsts, counts = np.unique(gaps[places], return_index=True, return_counts=True)
        common = np.argsort(-counts, kind="stable")[: form.constants].tolist()
        if form.constants and len(rest := gaps[places[self._unusual[origins[places]]]]):
            common.append(int(np.bincount(values.searchsorted(rest)).argmax()))
        for n in dict.fromkeys([*common, *np.flatnonzero(values == 0).tolist()]):
            if counts[n] > 1 or not values[n] or form.constants > 2 or form.length <= 2:
                first = places[firsts[n] : firsts[n] + 1]
                observed = after[first[0], [index for index, _ in target.view] or slice(None)]
                constant = tuple((observed - bindings[first].numbers(value)[0]).tolist())
                explains = np.zeros(len(trials), np.bool_)
                explains[origins[usable & (gaps == values[n])]] = True
                if max(map(abs, constant)) <= limits.INTEGER:
                    yield self._option(form, constant, bits_of(explains))

    def _option(self, form: _Form, constant: Numbers, explains: int) -> Option:
        target, value, referent = form.effect
        assert value is not None
        effect, step = _with_step(Effect(target, value.shifted(constant), referent), self.trials, self._heading)
        spelled = sum(0.7 + 1.4 * log(1 + abs(number)) for number in constant if number)
        length = form.length + (spelled if target.sort == "int" else 0.7)
        return Option(effect, step, min(length, KNOWN) if effect in self._known else length, explains)


def _with_step(effect: Effect, trials: Trials, heading: Numbers) -> tuple[Effect, Numbers]:
    """The effect with its offset as a multiple of `STEP`, so that it is the same in all directions."""
    target, value, referent = effect
    assert value is not None
    step, times = direction(value.constant)
    offset = times and value.parts and value.parts[0][0] == 1 and is_place(trials.data, target)
    if offset and (not referent or step == heading):
        stepping = Term(value.parts, (0,) * target.size).plus(Ref(STEP, "", "int", target.size), times)
        return Effect(target, stepping, referent), step
    return effect, heading


def _cover(options: Sequence[Option], everything: int, start: Sequence[Option] = ()) -> list[Option]:
    """Take the option that gains most until none does, and then drop those that the later ones made needless."""
    chosen, left = list(start), everything & ~_explained(start)
    while left and len(chosen) < MOST and (options := [option for option in options if option.explains & left]):
        gains = [UNEXPLAINED * (option.explains & left).bit_count() - option.length - LAW for option in options]
        if max(gains) <= 0:
            break
        chosen.append(options[gains.index(max(gains))])
        left &= ~chosen[-1].explains
    for option in sorted(chosen, key=lambda option: -option.length):
        rest = [other for other in chosen if other is not option]
        chosen = min(chosen, rest, key=lambda cover: _cover_length(cover, everything))
    return chosen


def _explained(options: Sequence[Option]) -> int:
    return reduce(or_, (option.explains for option in options), 0)


def _cover_length(cover: Sequence[Option], everything: int) -> float:
    left = everything & ~_explained(cover)
    effects = {option.effect: option.length + LAW for option in cover}  # In another direction, it is one more step.
    return sum(effects.values()) + LAW * (len(cover) - len(effects)) + UNEXPLAINED * left.bit_count()
