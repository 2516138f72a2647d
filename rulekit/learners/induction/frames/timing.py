"""The hidden attributes that may tell when things happen, and which way: timers, cooldowns and headings.

Each is worked out from the frames and actions of its episode. It is only a candidate: the model gets it if a list is
shorter for asking it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import log

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.cells import HERE, Moves, holds, population, remembered
from rulekit.learners.induction.frames.grids import Grids, Kinds
from rulekit.learners.induction.frames.kinds import KindSets, noun
from rulekit.learners.induction.frames.memory import Cooldown, Heading, Hidden, Memory, Register, Timer
from rulekit.learners.induction.frames.motion import displacements
from rulekit.logic.formulas import Add, Compare, Const, Expr, Operation, all_of, any_of
from rulekit.logic.substitution import fresh
from rulekit.runtime.transition import Transition

LONGEST = 12
"""Of the periods and waits that are tried."""
TIMER, HEADING = 4.0, 2.5
"""The price of asking one."""
_SIGNIFICANT, _DECISIVE = 20.0, 0.25
"""The least nats, and the least share of the doubt about some change, that a period or a cooldown must remove."""
_LEAST = 20
"""The events or moves without which a timer or a heading is not tried."""
_AWAITED = 0.6
_RARE = 0.01
"""If things come in a smaller share of the steps, they come in waves."""
_RAMPS = range(30, 400)
"""The steps after which a wait may get shorter by one, again and again."""
_PERSISTENT = 0.85
"""The share of its moves in which a thing with a heading keeps its way."""

Candidate = tuple[Hidden, Ints, dict[Expr, float]]
"""With its values and tests."""


def memory_for(transitions: Sequence[Transition], before: Grids, after: Grids, moves: Moves, sets: KindSets) -> Memory:
    """Timers and cooldowns are only tried where frames evidently hide something."""
    history = _History(transitions, before, after, moves, sets)
    found = [*history.headings()]
    if found or are_contradictory(transitions):
        found += [*history.timers(), *history.cooldowns()]
    return Memory(
        tuple(attribute for attribute, _, _ in found),
        {attribute.name: values for attribute, values, _ in found},
        {test: price for _, _, tests in found for test, price in tests.items()},
    )


def are_contradictory(transitions: Sequence[Transition]) -> bool:
    """Whether some frame and action had different results."""
    return len({(t.state, t.action) for t in transitions}) < len({*transitions})


class _History:
    def __init__(
        self, transitions: Sequence[Transition], before: Grids, after: Grids, moves: Moves, sets: KindSets
    ) -> None:
        self._before, self._after, self._moves, self._sets = before, after, moves, sets
        self._opening = np.array([True, *(last.terminal or last.next != t.state for last, t in pairwise(transitions))])
        self._rewarded = np.array([bool(transition.reward) for transition in transitions])
        self._names = {*transitions[0].state.grid.attributes} if transitions[0].state.grid else set()
        self._changed = np.flatnonzero(before.codes != after.codes)
        turnover = [self._turnover(frozenset([kind])) for kind in sorted(sets.changing)]
        self._changes = np.array(
            [mask for lost, gained in turnover for mask in (lost > 0, gained > lost)] + [self._rewarded], np.float32
        )

    def _turnover(self, kinds: Kinds) -> tuple[Ints, Ints]:
        """For each frame, how many cells lose these kinds and how many gain them."""
        layout, had, has = self._before.layout, *(g.holds(kinds, self._changed) for g in (self._before, self._after))
        lost, gained = (layout.frame(self._changed[cells]) for cells in (had & ~has, has & ~had))
        return np.bincount(lost, minlength=layout.count), np.bincount(gained, minlength=layout.count)

    def _named(self, name: str) -> str:
        self._names.add(name := fresh(name, self._names))
        return name

    def timers(self) -> Iterator[Candidate]:
        """Of the episode, of rewards, and of the moves and arrivals that come at intervals."""
        yield (clock := self._timer("clock", "", frozenset(), np.zeros_like(self._rewarded)))
        if self._rewarded.any():
            yield self._timer("since_reward", "reward", frozenset(), self._rewarded)
        turnover = {family: self._turnover(family) for family in self._sets.families}
        moved = {own: (lost * gained > 0) & (gained <= 2 * lost + 1) for own, (lost, gained) in turnover.items()}
        came = {own: gained > lost for own, (lost, gained) in turnover.items()}
        free = [family for family in moved if family.isdisjoint(self._moves.steered)]
        if free and self._is_awaited(together := np.any([moved[family] for family in free], axis=0)):
            kinds = frozenset[str]().union(*free)
            # Nothing shows the moves of an empty grid, so the wait starts anew with the first to come.
            moved = {kinds: together | ((self._before.counts(kinds) == 0) & (self._after.counts(kinds) > 0))}
        for verb, events in (("move", moved), ("create", came)):
            for kinds, event in {event.tobytes(): (k, event) for k, event in [*events.items()][::-1]}.values():
                if self._is_awaited(event) and (verb == "move" or event.mean() > _RARE):
                    name = f"since_{noun(kinds) or 'things'}_{'moved' if verb == 'move' else 'came'}"
                    yield (timer := self._timer(name, verb, kinds, event))
                    if verb == "move":
                        timer[2].update(_ramp(timer, clock, event))
                        yield from self._paces(remembered(timer[0].name), kinds, event, came.get(kinds))

    def _is_awaited(self, event: Mask) -> bool:
        """Whether it often happens, but mostly not twice in a row."""
        return bool(event.sum() >= _LEAST and event[np.roll(event, 1)].mean() < _AWAITED)

    def _since(self, event: Mask) -> Ints:
        """For each frame, the first after the latest such step, or else the first of its episode."""
        return np.maximum.accumulate(np.where(self._opening | np.roll(event, 1), np.arange(len(event)), 0))

    def _timer(self, name: str, verb: str, kinds: Kinds, event: Mask) -> Candidate:
        start = self._since(event)
        options = [np.arange(len(event)) - start + np.where(self._opening[start], first, 1) for first in (0, 1)]
        periods = [(n, rest) for n in range(2, LONGEST + 1) for rest in range(n)]
        gains = [_gains(np.array([values % n == rest for n, rest in periods]), self._changes) for values in options]
        first = int(np.argmax([own.max(axis=0).sum() for own in gains]))
        timer, values = remembered(name := self._named(name)), options[first]
        tests: dict[Expr, float] = {Compare(">", timer, Const(n)): TIMER + log(n + 2) for n in range(LONGEST + 1)}
        for place in np.unique(gains[first].argmax(axis=0)).tolist() if not kinds else ():
            n, rest = periods[place]
            if (gains[first][place] > _needed(self._changes)).any():
                tests[_every(timer, n, rest)] = TIMER + log(n)
        for family in self._sets.families if not kinds else ():
            tests |= self._schedule(family, {_every(timer, *period): own for period, own in zip(periods, gains[first])})
        return Timer(name, first, verb, kinds, Const(0)), values, tests

    def _schedule(self, family: Kinds, gains: Mapping[Expr, NDArray[np.float64]]) -> dict[Expr, float]:
        """That it is the turn of the kind in a cell, if the kinds of a family each have a period of their own."""
        turns, needed = {}, _needed(self._changes)
        for kind in sorted(family):
            leaves = 2 * sorted(self._sets.changing).index(kind)
            gain, turns[kind] = max(((own[leaves], test) for test, own in gains.items()), key=lambda pair: pair[0])
            if gain < needed[leaves]:
                return {}
        due = any_of(all_of([test, holds(frozenset([kind]), HERE)]) for kind, test in turns.items())
        return {due: TIMER + len(family)} if len({*turns.values()}) > 1 else {}

    def _paces(self, timer: Expr, kinds: Kinds, moved: Mask, came: Mask | None) -> Iterator[Candidate]:
        """What the wait between moves may depend on: how many there were at the last, and how many waves have come."""
        if came is None or kinds in self._sets.singles:
            return
        counts, start, name = self._before.counts(kinds), self._since(moved), self._named(f"{noun(kinds)}_count")
        crowd = Register(name, int(counts[self._opening].max()), "move", kinds, population(kinds))
        values = np.where(self._opening[start], crowd.first, counts[start - 1])
        few = Compare(">=", timer, remembered(name))
        yield crowd, values, {few: TIMER + log(LONGEST)}
        if 0 < came.mean() < _RARE:
            total: Ints = np.cumsum(came) - came
            waves = remembered(name := self._named("waves"))
            long = (Compare(">", Add(timer, waves), Const(n)) for n in range(LONGEST + 1))
            tests = {
                own: price for test in long for own, price in ((test, 2 * TIMER), (any_of([few, test]), 3 * TIMER))
            }
            yield (
                Register(name, 0, "create", kinds, Add(waves, Const(1))),
                total - total[self._since(came & False)],
                tests,
            )

    def cooldowns(self) -> Iterator[Candidate]:
        """For each action, all but each, and all that have a step: the best, if it is decisive."""
        names, steps = self._moves.names, self._moves.steps
        lengths, firsts = np.array([(n, first) for n in range(1, LONGEST) for first in (0, n, n + 1)]).T
        for actions in dict.fromkeys(
            map(frozenset, [*([name] for name in names), steps, *({*names} - {n} for n in names)])
        ):
            taken = np.array([name in actions for name in names])[self._moves.taken]
            if not taken.any() or taken.all():
                continue
            waits, wait = np.empty((len(taken), len(firsts)), np.int64), firsts
            for frame, (opening, used) in enumerate(zip(self._opening.tolist(), taken.tolist())):
                waits[frame] = wait = firsts if opening else wait
                wait = np.where(wait, wait - 1, lengths * used)
            changes = self._changes[:, taken]
            gains = _gains(waits[taken].T == 0, changes)
            gains[gains < _needed(changes)] = 0
            if gains.any():
                best, name = int(gains.max(axis=1).argmax()), self._named("wait")
                cooldown = Cooldown(name, int(firsts[best]), actions, int(lengths[best]))
                yield cooldown, waits[:, best].copy(), {Compare("=", remembered(name), Const(0)): TIMER}

    def headings(self) -> Iterator[Candidate]:
        """Of each single thing that keeps going, whatever the action, and does not just follow another."""
        # A thing that turns into other kinds, or has a twin that may, can show its way by those.
        plain = (family for family in self._sets.singles if len(self._sets.twins[family]) == 1)
        for family in (family for family in plain if family not in self._sets.followers):
            frames, steps = displacements(family, self._before, self._after)
            for axis, own in enumerate(steps):
                moves = np.zeros(len(self._opening), np.int64)
                moves[frames] = np.where(np.abs(own) == 1, own, 0)
                if self._keeps_going(moves):
                    yield self._heading(family, axis, moves)

    def _keeps_going(self, moves: Ints) -> bool:
        pairs, taken = (moves * np.roll(moves, 1))[~self._opening], self._moves.taken
        leanings = np.bincount(taken, moves) / np.maximum(np.bincount(taken), 1) - moves.mean()
        free = np.abs(leanings).max() < 0.5 and min((moves > 0).sum(), (moves < 0).sum()) >= _LEAST
        return bool(free and (pairs > 0).sum() > max(_PERSISTENT * (pairs != 0).sum(), len(moves) / 3))

    def _heading(self, kinds: Kinds, axis: int, moves: Ints) -> Candidate:
        """Where it moves, that is its heading. Where it does not, it bounces: the next heading is the opposite."""
        ways, closing = moves.copy(), np.roll(self._opening, -1)
        for frame in np.flatnonzero((moves == 0) & ~closing)[::-1].tolist():
            ways[frame] = -ways[frame + 1]
        reversals = np.where(closing | (np.roll(ways, -1) == 0), -1, ways != np.roll(ways, -1))
        for frame in np.flatnonzero(ways == 0).tolist():  # The episode ends before it moves again.
            ways[frame] = 1 if self._opening[frame] else moves[frame - 1] or -ways[frame - 1]
        name = self._named(f"{noun(kinds) or 'thing'}_d{'xy'[axis]}")
        heading = Heading(name, 1 if ways[self._opening].sum() >= 0 else -1, kinds, axis, reversals)
        return heading, ways, {Compare(">", remembered(name), Const(0)): HEADING}


def _every(timer: Expr, period: int, rest: int) -> Expr:
    return Compare("=", Operation("mod", (timer, Const(period))), Const(rest))


def _ramp(timer: Candidate, clock: Candidate, event: Mask) -> dict[Expr, float]:
    """The test of a wait that gets shorter as the episode goes on, if that halves its mistakes."""

    def mistakes(period: int) -> Ints:
        """For each threshold."""
        waits = np.minimum(timer[1] + clock[1] // period, LONGEST + 1)
        early, late = (np.bincount(waits[rows], minlength=LONGEST + 2).cumsum() for rows in (event, ~event))
        return early + late[-1] - late  # type: ignore[no-any-return]

    period = min(_RAMPS, key=lambda period: mistakes(period).min())
    if 2 * mistakes(period).min() >= mistakes(len(event) + 1).min():
        return {}
    shortened = Add(remembered(timer[0].name), Operation("div", (remembered(clock[0].name), Const(period))))
    return {Compare(">", shortened, Const(int(mistakes(period).argmin()))): 2 * TIMER}


def _needed(changes: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each change, the nats that a period or a cooldown must tell of it."""
    return np.maximum(_SIGNIFICANT, _DECISIVE * _gains(changes > 0, changes).diagonal())


def _gains(tests: Mask, changes: NDArray[np.float32]) -> NDArray[np.float64]:
    """How many nats each test tells of each change, over all frames; 0 unless it makes the change likelier."""

    def doubt(happened: NDArray[np.float64], total: NDArray[np.float64] | int) -> NDArray[np.float64]:
        counts = np.array(np.broadcast_arrays(happened, total - happened))
        return -(counts * np.log(np.maximum(counts, 1) / np.maximum(total, 1))).sum(axis=0)  # type: ignore[no-any-return]

    both, passed = (tests.astype(np.float32) @ changes.T).astype(float), tests.sum(axis=1, dtype=float)[:, None]
    happened, total = changes.sum(axis=1, dtype=float), tests.shape[1]
    gains = doubt(happened, total) - doubt(both, passed) - doubt(happened - both, total - passed)
    return np.where(both * total > happened * passed, gains, 0)
