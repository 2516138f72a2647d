"""Counters that may tell when things happen: timers, what their waits depend on, and cooldowns."""

from collections.abc import Iterator, Mapping
from math import log

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.cells import HERE, holds, population, remembered
from rulekit.learners.induction.frames.grids import Kinds
from rulekit.learners.induction.frames.history import (
    LEAST,
    LONGEST,
    TIMER,
    Candidate,
    History,
    information,
    information_needed,
)
from rulekit.learners.induction.frames.kinds import noun
from rulekit.learners.induction.frames.memory import Cooldown, Register, Timer
from rulekit.logic.formulas import Add, Compare, Const, Expr, Operation, all_of, any_of

_AWAITED = 0.6
_RARE = 0.01
"""If things come in a smaller share of the steps, they come in waves."""
_RAMPS = range(30, 400)
"""The steps after which a wait may get shorter by one, again and again."""


def timers(history: History) -> Iterator[Candidate]:
    """Of the episode, of rewards, and of the moves and arrivals that come at intervals."""
    yield (clock := _timer(history, "clock", "", frozenset(), np.zeros_like(history.rewarded)))
    if history.rewarded.any():
        yield _timer(history, "since_reward", "reward", frozenset(), history.rewarded)
    turnover = {family: history.turnover(family) for family in history.sets.families}
    moved = {own: (lost * gained > 0) & (gained <= 2 * lost + 1) for own, (lost, gained) in turnover.items()}
    came = {own: gained > lost for own, (lost, gained) in turnover.items()}
    free = [family for family in moved if family.isdisjoint(history.moves.steered)]
    if free and _is_awaited(together := np.any([moved[family] for family in free], axis=0)):
        kinds = frozenset[str]().union(*free)
        # Nothing shows the moves of an empty grid, so the wait starts anew with the first to come.
        moved = {kinds: together | ((history.before.counts(kinds) == 0) & (history.after.counts(kinds) > 0))}
    for verb, events in (("move", moved), ("create", came)):
        for kinds, event in {event.tobytes(): (k, event) for k, event in [*events.items()][::-1]}.values():
            if _is_awaited(event) and (verb == "move" or event.mean() > _RARE):
                name = f"since_{noun(kinds) or 'things'}_{'moved' if verb == 'move' else 'came'}"
                yield (timer := _timer(history, name, verb, kinds, event))
                if verb == "move":
                    timer[2].update(_ramp(timer, clock, event))
                    yield from _paces(history, remembered(timer[0].name), kinds, event, came.get(kinds))


def _is_awaited(event: Mask) -> bool:
    """Whether it often happens, but mostly not twice in a row."""
    return bool(event.sum() >= LEAST and event[np.roll(event, 1)].mean() < _AWAITED)


def _timer(history: History, name: str, verb: str, kinds: Kinds, event: Mask) -> Candidate:
    start = history.since(event)
    options = [np.arange(len(event)) - start + np.where(history.opening[start], first, 1) for first in (0, 1)]
    periods = [(n, rest) for n in range(2, LONGEST + 1) for rest in range(n)]
    gains = [information(np.array([values % n == rest for n, rest in periods]), history.changes) for values in options]
    first = int(np.argmax([own.max(axis=0).sum() for own in gains]))
    timer, values = remembered(name := history.named(name)), options[first]
    tests: dict[Expr, float] = {Compare(">", timer, Const(n)): TIMER + log(n + 2) for n in range(LONGEST + 1)}
    for place in np.unique(gains[first].argmax(axis=0)).tolist() if not kinds else ():
        n, rest = periods[place]
        if (gains[first][place] > information_needed(history.changes)).any():
            tests[_every(timer, n, rest)] = TIMER + log(n)
    for family in history.sets.families if not kinds else ():
        tests |= _schedule(history, family, {_every(timer, *period): own for period, own in zip(periods, gains[first])})
    return Timer(name, first, verb, kinds, Const(0)), values, tests


def _schedule(history: History, family: Kinds, gains: Mapping[Expr, NDArray[np.float64]]) -> dict[Expr, float]:
    """That it is the turn of the kind in a cell, if the kinds of a family each have a period of their own."""
    turns, needed = {}, information_needed(history.changes)
    for kind in sorted(family):
        leaves = 2 * sorted(history.sets.changing).index(kind)
        gain, turns[kind] = max(((own[leaves], test) for test, own in gains.items()), key=lambda pair: pair[0])
        if gain < needed[leaves]:
            return {}
    due = any_of(all_of([test, holds(frozenset([kind]), HERE)]) for kind, test in turns.items())
    return {due: TIMER + len(family)} if len({*turns.values()}) > 1 else {}


def _paces(history: History, timer: Expr, kinds: Kinds, moved: Mask, came: Mask | None) -> Iterator[Candidate]:
    """What the wait between moves may depend on: how many there were at the last, and how many waves have come."""
    if came is None or kinds in history.sets.singles:
        return
    counts, start, name = history.before.counts(kinds), history.since(moved), history.named(f"{noun(kinds)}_count")
    crowd = Register(name, int(counts[history.opening].max()), "move", kinds, population(kinds))
    values = np.where(history.opening[start], crowd.first, counts[start - 1])
    few = Compare(">=", timer, remembered(name))
    yield crowd, values, {few: TIMER + log(LONGEST)}
    if 0 < came.mean() < _RARE:
        total: Ints = np.cumsum(came) - came
        waves = remembered(name := history.named("waves"))
        long = (Compare(">", Add(timer, waves), Const(n)) for n in range(LONGEST + 1))
        tests = {own: price for test in long for own, price in ((test, 2 * TIMER), (any_of([few, test]), 3 * TIMER))}
        yield (
            Register(name, 0, "create", kinds, Add(waves, Const(1))),
            total - total[history.since(came & False)],
            tests,
        )


def cooldowns(history: History) -> Iterator[Candidate]:
    """For each action, all but each, and all that have a step: the best, if it is decisive."""
    names, steps = history.moves.names, history.moves.steps
    lengths, firsts = np.array([(n, first) for n in range(1, LONGEST) for first in (0, n, n + 1)]).T
    for actions in dict.fromkeys(
        map(frozenset, [*([name] for name in names), steps, *({*names} - {n} for n in names)])
    ):
        taken = np.array([name in actions for name in names])[history.moves.taken]
        if not taken.any() or taken.all():
            continue
        waits, wait = np.empty((len(taken), len(firsts)), np.int64), firsts
        for frame, (opening, used) in enumerate(zip(history.opening.tolist(), taken.tolist())):
            waits[frame] = wait = firsts if opening else wait
            wait = np.where(wait, wait - 1, lengths * used)
        changes = history.changes[:, taken]
        gains = information(waits[taken].T == 0, changes)
        gains[gains < information_needed(changes)] = 0
        if gains.any():
            best, name = int(gains.max(axis=1).argmax()), history.named("wait")
            cooldown = Cooldown(name, int(firsts[best]), actions, int(lengths[best]))
            yield cooldown, waits[:, best].copy(), {Compare("=", remembered(name), Const(0)): TIMER}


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
