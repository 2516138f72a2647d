"""Choosing among the readings of the frames, and the stage of each."""

from collections.abc import Iterable, Mapping
from math import inf
from typing import NamedTuple

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.frames.blocking import with_blockers
from rulekit.learners.induction.frames.cells import FIRED
from rulekit.learners.induction.frames.events import event_of, readings
from rulekit.learners.induction.frames.fitting import ERROR, OBVIOUS, SHORT, Fit, fitted, judged, pruned
from rulekit.learners.induction.frames.stage import FrameRule, Reading, Stage
from rulekit.logic.dependencies import calls
from rulekit.logic.formulas import all_of

MOST_STAGES = 5
STAGE = 6.0
"""What a later stage must save."""
_SUPPORTED, _WELL_SUPPORTED = 2.0, 10.0
"""The changes for each nat that make a short list no coincidence, and any list."""
_NEARLY = 0.03
_SEARCHES = 300
"""Where there is chance, something is always left to explain. A thorough search counts as three."""
_LONG = 4 * SHORT
_NOTICEABLE = 0.003
"""Where there is chance, the differences for each frame below which a reading is left out."""


class _Tried(NamedTuple):
    rules: int
    """How many the stage had then."""
    support: int
    fit: Fit | None


def staged(stage: Stage, budget: Budget) -> list[Stage]:
    """The stages from this one on, with their rules. The last has none: it starts where the others end."""
    stages, allowance = [stage], _SEARCHES if stage.noisy else inf
    try:
        while len(stage.unexplained) and stage.number <= MOST_STAGES and not budget.spent:
            (search := StageSearch(stage, budget, allowance)).run()
            allowance = search.allowance
            if not stage.rules and not (stage.noisy and stage.number == 1):
                break
            stages.append(stage := stage.next)
    except KeyboardInterrupt:
        budget.interrupted = True
    return stages + [stage.next] * bool(stage.rules)


class StageSearch:
    """Adopts the lists that belong to one stage: the surest first, since each helps to explain the others."""

    def __init__(self, stage: Stage, budget: Budget, allowance: float) -> None:
        self._stage, self._budget, self.allowance = stage, budget, allowance
        self._agent_alone = stage.noisy and stage.number == 1 and bool(stage.agent)
        """In a world that moves by itself, the agent goes first."""
        self._tried: dict[tuple[Reading, int, bool], _Tried] = {}
        self._deferred: dict[Reading, Fit] = {}
        self._preview: Stage | None = None
        """The next stage with the lists that were deferred to it, if they are nearly exact there."""

    def run(self) -> None:
        stage = self._stage
        while not self._budget.spent and (fit := self._best(pending := self._pending())):
            if stage.rules and stage.number < MOST_STAGES and not self._budget.spent and self._belongs_later(fit):
                self._defer(fit)
            else:
                self._adopt(with_blockers(pruned(self._widened(fit, pending)), stage))
                # What this rule changes may be what a list that was exact here would have read later.
                self._deferred = {r: own for r, own in self._deferred.items() if own.errors or own.cost < SHORT}

    def _pending(self) -> dict[Reading, int]:
        """The readings with their support, the best supported first. What deferred lists explain is no support."""
        later = dict(readings(self._preview)) if self._preview else {}
        supports = {r: min(n, later.get(r, n)) for r, n in readings(self._stage) if r not in self._deferred}
        if self._agent_alone:
            supports = {r: n for r, n in supports.items() if r.way and r.kinds == self._stage.agent}
        least = _NOTICEABLE * self._stage.start.layout.count if self._stage.noisy else 0
        return {reading: n for reading, n in sorted(supports.items(), key=lambda pair: -pair[1]) if n > least}

    def _adopt(self, rule: FrameRule) -> None:
        self._stage.adopt(rule)
        self._preview = None

    def _defer(self, fit: Fit) -> None:
        self._deferred[reading := fit.event.reading] = fit
        then = self._fit(reading, self._stage.next)
        if then and then.errors < _NEARLY * then.right and then.right > _WELL_SUPPORTED * then.length:
            self._preview = self._preview or self._stage.followed()
            self._preview.adopt(then.rule)
        if (not then or then.errors > _NEARLY * then.right or then.length > SHORT) and (part := _about_marks(fit)):
            self._adopt(part.rule)

    def _fit(self, reading: Reading, stage: Stage, support: int | None = None, thorough: bool = True) -> Fit | None:
        """The list, if it pays. One from before the latest rules will do if the reading had the same `support`."""
        tried, rules = self._tried.get(key := (reading, stage.number, thorough)), len(self._stage.rules)
        if not tried or not (tried.rules == rules or tried.support == support):
            self._budget.status = " or ".join(sorted(reading.kinds))
            hopeful = not (thorough and stage.noisy) or self._fit(reading, stage, support, False)
            event = event_of(reading, stage) if hopeful and self.allowance > 0 and not self._budget.spent else None
            self.allowance -= bool(event) * (3 if thorough else 1)
            fit = event and fitted(event, stage, self._budget, thorough)
            tried = self._tried[key] = _Tried(rules, support or 0, fit if fit and fit.pays else None)
        self._tried[key] = tried._replace(support=support or tried.support)
        return tried.fit

    def _obvious(self, pending: Mapping[Reading, int]) -> Fit | None:
        """An obvious move, if a quick search finds one. That spares the slow search of the readings that it settles."""
        stage, nearly = self._stage, list[Fit]()
        for reading, support in (pair for pair in pending.items() if pair[0].verb in ("move", "become")):
            fit = self._fit(reading, stage, support if stage.noisy else None, thorough=False)
            if fit and _obvious(fit) and (fit := self._fit(reading, stage, thorough=False)) and _obvious(fit):
                return self._bettered(fit)
            nearly += [fit] if fit and stage.noisy and _nearly_obvious(fit) else []
        fit = _worthiest(nearly)
        fit = fit and self._fit(fit.event.reading, stage, thorough=False)
        return fit and self._bettered(fit)

    def _bettered(self, fit: Fit) -> Fit:
        better = self._fit(fit.event.reading, self._stage) if fit.cost > OBVIOUS else None
        return better if better and better.cost < fit.cost else fit

    def _best(self, pending: Mapping[Reading, int]) -> Fit | None:
        if obvious := self._obvious(pending):
            return obvious
        fits: dict[Reading, Fit | None] = {}
        for fresh in (False, True):
            exact = _worthiest(fit for fit in fits.values() if fit and not fit.errors)
            for reading, support in pending.items():
                if fresh and not fits[reading] and any(fits.values()):
                    continue
                if not exact or support >= pending[exact.event.reading]:
                    fit = fits[reading] = self._fit(reading, self._stage, None if fresh else support)
                    if fit and _obvious(fit) and (fit := self._fit(reading, self._stage)) and _obvious(fit):
                        return fit
        found = [fit for fit in fits.values() if fit]
        exact = _worthiest(fit for fit in found if not fit.errors)
        best = exact or _worthiest(fit for fit in found if fit.errors < _NEARLY * fit.right) or _worthiest(found)
        return best and (self._fit(best.event.reading, self._stage) or self._best(pending))

    def _belongs_later(self, fit: Fit) -> bool:
        by_action = fit.event.reading.verb == "create" and len(fit.event.actions) < len(self._stage.moves.names)
        if self._agent_alone or (self._stage.noisy and by_action):  # What an action makes may be hit at once.
            return False
        reading, later = fit.event.reading, self._stage.next
        for move, support in readings(later) if reading.verb in ("delete", "create") else ():
            if move.verb == "move" and move.kinds & reading.kinds and support > fit.right:
                instead = self._fit(move, later)
                if instead and instead.errors < instead.right / 4 and 2 * instead.right > fit.right:
                    return True
        if self._preview and fit.length > _LONG and reading.verb != "move":  # It may well follow from what is deferred.
            return True
        if fit.cost < SHORT * 0.7 and fit.right > fit.length:
            return False
        if later.noisy and (quick := self._fit(reading, later, thorough=False)) and quick.cost > 1.5 * fit.cost:
            return False
        then = self._fit(reading, later)
        if then and then.cost + max(STAGE, fit.length / 5) < fit.cost:
            return True
        doubtful = fit.errors > _NEARLY * fit.right and fit.right < _SUPPORTED * fit.length
        return doubtful and not (then and fit.cost < then.cost / 2)

    def _widened(self, fit: Fit, pending: Iterable[Reading]) -> Fit:
        """For other kinds too, where one list does for both."""
        for other in pending:
            own = fit.event.reading
            if other._replace(kinds=own.kinds) != own or own.verb not in ("move", "delete") or other.kinds & own.kinds:
                continue
            alone, event = (event_of(r, self._stage) for r in (other, own._replace(kinds=own.kinds | other.kinds)))
            if not (alone and event):
                continue
            count, wider = int(alone.happened.sum()), judged(event, fit.clauses)
            if wider.errors - fit.errors > count / 2:
                continue
            if wider.errors > fit.errors:
                wider, apart = fitted(event, self._stage, self._budget), self._fit(other, self._stage)
                if wider.errors > fit.errors or wider.cost > fit.cost + (apart.cost if apart else ERROR * count):
                    continue
            fit = wider
        return fit


def _obvious(fit: Fit) -> bool:
    # What becomes of things that move cannot be seen before their moves are known.
    if fit.event.reading.verb == "become" and fit.clauses and fit.unseen > _NEARLY * fit.right:
        return False
    return not fit.errors and fit.right > fit.length * (_SUPPORTED if fit.length < SHORT else _WELL_SUPPORTED)


def _nearly_obvious(fit: Fit) -> bool:
    return fit.errors < _NEARLY * fit.right and fit.right > _WELL_SUPPORTED * fit.length


def _about_marks(fit: Fit) -> Fit | None:
    """An entry that is right alone and asks what a rule of this stage does, which no later stage could ask."""
    asking = (c for c in fit.clauses if any(name.startswith(FIRED) for name in calls(all_of(c.literals))))
    parts = (judged(fit.event, [clause]) for clause in asking)
    return _worthiest(part for part in parts if not part.invented and part.right > _WELL_SUPPORTED * part.length)


def _worthiest(fits: Iterable[Fit]) -> Fit | None:
    def worth(fit: Fit) -> float:
        return (1 + (fit.event.reading.verb == "move")) * fit.right / (fit.cost + SHORT)

    return max(fits, key=worth, default=None)
