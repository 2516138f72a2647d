"""The way that a thing keeps going on an axis, until something reverses it."""

from collections.abc import Iterator

import numpy as np

from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.frames.cells import remembered
from rulekit.learners.induction.frames.grids import Kinds
from rulekit.learners.induction.frames.history import HEADING, LEAST, Candidate, History
from rulekit.learners.induction.frames.kinds import noun
from rulekit.learners.induction.frames.memory import Heading
from rulekit.learners.induction.frames.motion import displacements
from rulekit.logic.formulas import Compare, Const

_PERSISTENT = 0.85
"""The share of its moves in which a thing with a heading keeps its way."""


def headings(history: History) -> Iterator[Candidate]:
    """Of each single thing that keeps going, whatever the action, and does not just follow another."""
    # A thing that turns into other kinds, or has a twin that may, can show its way by those.
    plain = (family for family in history.sets.singles if len(history.sets.twins[family]) == 1)
    for family in (family for family in plain if family not in history.sets.followers):
        frames, steps = displacements(family, history.before, history.after)
        for axis, own in enumerate(steps):
            moves = np.zeros(len(history.opening), np.int64)
            moves[frames] = np.where(np.abs(own) == 1, own, 0)
            if _keeps_going(history, moves):
                yield _heading(history, family, axis, moves)


def _keeps_going(history: History, moves: Ints) -> bool:
    pairs, taken = (moves * np.roll(moves, 1))[~history.opening], history.moves.taken
    leanings = np.bincount(taken, moves) / np.maximum(np.bincount(taken), 1) - moves.mean()
    free = np.abs(leanings).max() < 0.5 and min((moves > 0).sum(), (moves < 0).sum()) >= LEAST
    return bool(free and (pairs > 0).sum() > max(_PERSISTENT * (pairs != 0).sum(), len(moves) / 3))


def _heading(history: History, kinds: Kinds, axis: int, moves: Ints) -> Candidate:
    """Where it moves, that is its heading. Where it does not, it bounces: the next heading is the opposite."""
    ways, closing = moves.copy(), np.roll(history.opening, -1)
    for frame in np.flatnonzero((moves == 0) & ~closing)[::-1].tolist():
        ways[frame] = -ways[frame + 1]
    reversals = np.where(closing | (np.roll(ways, -1) == 0), -1, ways != np.roll(ways, -1))
    for frame in np.flatnonzero(ways == 0).tolist():  # The episode ends before it moves again.
        ways[frame] = 1 if history.opening[frame] else moves[frame - 1] or -ways[frame - 1]
    name = history.named(f"{noun(kinds) or 'thing'}_d{'xy'[axis]}")
    heading = Heading(name, 1 if ways[history.opening].sum() >= 0 else -1, kinds, axis, reversals)
    return heading, ways, {Compare(">", remembered(name), Const(0)): HEADING}
