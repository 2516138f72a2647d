"""What became of the objects of one class under one action, and which way each action tends."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulekit.learners.mdl.language import HEADING, STEP, SUBJECT, Effect, Join, Nearest, Numbers, Query, Ref, identity
from rulekit.learners.mdl.observations.data import Data, Ints, Mask, key_of, keys_of
from rulekit.learners.mdl.observations.trials import Trials
from rulekit.learners.mdl.observations.vocabulary import Vocabulary

EXISTENCE = identity(SUBJECT)
"""The slot that a deletion changes. Every other slot is an attribute of the subject, or a component of one."""
TRUSTED = 10
"""A query that has picked one object out of several in so many states is taken to do so always."""


class Verdict(NamedTuple):
    """How an effect would have done in each example."""

    applies: Mask
    """Whether the object is still there, and so is any that the effect reads."""
    right: Mask
    """Whether the effect gives the value that was observed."""
    changes: Mask
    """Whether it gives a new value."""
    ambiguous: bool = False
    """Whether it may find several objects to read that disagree. Then it applies only where there is one."""


@dataclass(frozen=True, eq=False)
class Examples:
    """One example is an object at a moment when the action was taken."""

    action: str
    cls: str
    trials: Trials
    later: Ints
    """The object's row in the next state, or -1."""

    @staticmethod
    def of(data: Data, vocabulary: Vocabulary, cls: str, action: str) -> Examples:
        table, moments = data.tables[cls], data.moments[action]
        which, rows = table.everyone(moments)
        parameters = tuple(parameter.type for parameter in data.schema.action_named[action].parameters)
        trials = Trials(data, vocabulary, moments[which], {SUBJECT: (cls, rows)}, {}, parameters)
        ids, later = table.columns[""][:, 0], rows.copy()
        touched = np.flatnonzero(table.touched[trials.moments // 2])
        now, then = trials.moments[touched], trials.moments[touched] + 1
        guess = rows[touched] - table.start[now] + table.start[then]  # Objects mostly keep their order.
        kept = (guess < table.stop[then]) & (ids.take(guess, mode="clip") == ids[rows[touched]])
        later[touched] = np.where(kept, guess, -1)
        if len(lost := touched[~kept]):
            found, rows_then = table.find(EXISTENCE, trials.moments[lost] + 1, ids[rows[lost]].astype(np.int64))
            later[lost[found]] = rows_then
        return Examples(action, cls, trials, later)

    def __getitem__(self, which: Ints | Mask) -> Examples:
        return Examples(self.action, self.cls, self.trials[which], self.later[which])

    @cached_property
    def alive(self) -> Mask:
        return self.later >= 0

    def after(self, slot: Ref) -> Ints:
        """The whole attribute in the next state."""
        return self.trials.data.tables[self.cls].columns[slot.attribute][self.later].astype(np.int64)

    def changed(self, slot: Ref) -> Mask:
        if slot == EXISTENCE:
            return ~self.alive
        changed: Mask = self.alive & (keys_of(self.after(slot), slot.view) != self.trials.keys(slot))
        return changed

    def towards(self, step: Numbers, heading: Numbers) -> Trials:
        return self.trials.towards({STEP: step, HEADING: heading})

    def verdict(self, slot: Ref, effect: Effect, step: Numbers) -> Verdict:
        if effect.value is None:
            return Verdict(np.ones_like(self.alive), ~self.alive, np.ones_like(self.alive))
        origins, bindings = self.towards(step, ()).matches(effect.referent)
        found = np.bincount(origins, minlength=len(self.later))
        shifts = (bindings.term(effect.value) - bindings.keys(effect.target)) * weight(slot, effect.target)
        shift = np.zeros(len(found), np.int64)
        shift[origins] = shifts
        ambiguous = bool((shift[origins] != shifts).any()) or not _unique(effect.referent, bindings)
        applies = (found == 1 if ambiguous else found > 0) & self.alive
        right = applies & (self.trials.keys(slot) + shift == keys_of(self.after(slot), slot.view))
        return Verdict(applies, right, shift != 0, ambiguous)


def _unique(referent: Query, bindings: Trials) -> bool:
    """Whether to trust that the query finds one object at most: it often has, or nothing else could have been found."""

    def singles_out(join: Join) -> bool:
        key = join.key.left.parts[0][1] if join.key and not join.key.also else None
        return bindings.data.tables[join.classes[0]].distinct([key.attribute] if key and not key.view else []) == 1

    joins, tables = [item for item in referent if isinstance(item, Join)], bindings.data.tables
    if any(isinstance(item, Nearest) for item in referent) or all(map(singles_out, joins)):
        return True
    crowded = np.any([tables[join.classes[0]].counts[bindings.moments] > 1 for join in joins], axis=0)
    return len(np.unique(bindings.moments[crowded])) >= TRUSTED


def weight(slot: Ref, target: Ref) -> int:
    """How much the key of a slot moves when that of the target, all of it or one component, moves by 1."""
    return 1 if target == slot else key_of(tuple(int(n == target.view[0][0]) for n in range(slot.size)))


def direction(vector: Iterable[int]) -> tuple[Numbers, int]:
    """The shortest vector that points the same way, and how many times it goes into this one."""
    numbers = tuple(vector)
    times = int(np.gcd.reduce(numbers)) if len(numbers) > 1 else abs(numbers[0])
    return tuple(number // (times or 1) for number in numbers), times


def is_place(data: Data, slot: Ref) -> bool:
    """A vector may be a place; so may a number that several classes have, if no class has a vector."""
    refs = [ref for table in data.tables.values() for ref in table.refs(SUBJECT)]
    return slot.sort == "int" and (slot.size > 1 or (refs.count(slot) > 1 and all(ref.size == 1 for ref in refs)))


def headings(data: Data, changing: Sequence[tuple[Ref, Sequence[Examples]]]) -> dict[str, Numbers]:
    """The direction in which each action moves things, as against the other actions; zero if it has none.

    It lets a law that is about no movement, such as that of a coin which is picked up, speak of the cell ahead.
    """
    clearest: dict[str, tuple[float, Numbers]] = {}
    for slot, groups in (pair for pair in changing if is_place(data, pair[0])):
        moves = [np.sign(e.after(slot) - e.trials.components(slot))[e.changed(slot)] for e in groups]
        usual = sum(move.sum(axis=0) for move in moves) / sum(len(e.later) for e in groups)
        for examples, move in zip(groups, moves):
            drift = move.sum(axis=0) - usual * len(examples.later)
            if len(move) and (most := np.abs(drift).max()) >= len(move) / 4:
                option = most / np.sqrt(len(move)), tuple(np.rint(drift / most * 0.8).astype(int).tolist())
                clearest[examples.action] = max(option, clearest.get(examples.action, option))
    size = len(max(clearest.values())[1]) if clearest else 0
    found = {action: way for action, (_, way) in clearest.items() if len(way) == size}
    return {action: found.get(action, (0,) * size) for action in data.moments}
