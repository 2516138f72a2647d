"""Choosing among the readings of the frames, and the stage of each."""

import os, sys, time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.frames.cells import FIRED
from rulekit.learners.induction.frames.events import Reading, event_of, landing, readings
from rulekit.learners.induction.frames.fitting import ERROR, Fit, fitted, judged
from rulekit.learners.induction.frames.grids import Kinds
from rulekit.learners.induction.frames.stage import Stage
from rulekit.logic.formulas import Exists, Expr
from rulekit.logic.nodes import walk

MOST_STAGES = 5
STAGE = 6.0
"""What a later stage must save."""
_SHORT = 22.0
_WELL_SUPPORTED = 2.0
"""The changes for each nat of a list that make it no coincidence."""
_NEARLY = 0.03


def say(*a):
    if os.environ.get("V"):
        print(f"{time.process_time():6.1f}", *a, file=sys.stderr, flush=True)


def show(fit):
    from rulekit.logic.printer import show_expr
    r = fit.event.reading
    return f"{r.verb} {'|'.join(sorted(r.kinds))} {show_expr(r.way) if r.way else ''} len {fit.length:.0f} right {fit.right} missed {fit.missed} invented {fit.invented}"


class Adopted(NamedTuple):
    reading: Reading
    stage: int
    name: str
    """Of the definition that tells where it fires."""
    actions: frozenset[str]
    cases: Sequence[tuple[Expr, Expr | None]]
    """Each context with the value of its result."""


class StageSearch:
    def __init__(self, stage: Stage, budget: Budget) -> None:
        self.stage, self._number, self._budget = stage, 1, budget
        self.adopted: list[Adopted] = []

    def run(self) -> None:
        while len(self.stage.unexplained) and not self._budget.spent:
            self._settle()
            if not self.stage.subjects or self._number == MOST_STAGES:
                return
            self.stage, self._number = self.stage.next, self._number + 1
            say("== stage", self._number, len(self.stage.unexplained))

    def _fit(self, reading: Reading, stage: Stage) -> Fit | None:
        self._budget.status = f"{reading.verb} {', '.join(sorted(reading.kinds))}"
        event = event_of(reading, stage)
        fit = event and fitted(event, stage, self._budget)
        fit and say("   ", "later" * (stage is not self.stage), show(fit))
        return fit if fit and fit.length < ERROR * (fit.right - fit.invented) else None

    def _settle(self) -> None:
        """Adopt the lists that belong to this stage: the surest first, since each helps to explain the others."""
        fits: dict[Reading, tuple[int, int, Fit | None]] = {}
        deferred: set[Reading] = set()
        while not self._budget.spent:
            version = len(self.adopted)
            pending = {r: n for r, n in sorted(readings(self.stage), key=lambda p: -p[1]) if n and r not in deferred}

            def known() -> list[Fit]:
                return [fits[r][2] for r in pending if r in fits and fits[r][1] == pending[r] and fits[r][2]]

            best = None
            for fresh in (False, True):
                for reading, support in pending.items():
                    if reading not in fits or fits[reading][1] != support or (fresh and fits[reading][0] != version):
                        fit = self._fit(reading, self.stage)
                        fits[reading] = version, support, fit
                        if fit and _obvious(fit):
                            best = fit
                            break
                best = best or max((fit for fit in known() if not fit.errors), key=_merit, default=None)
                if best:
                    break
            best = best or max((fit for fit in known() if fit.errors < _NEARLY * fit.right), key=_merit, default=None)
            forced = not best and not self.stage.subjects
            best = best or max(known(), key=_merit, default=None)
            if not best:
                return
            reading = best.event.reading
            if fits[reading][0] != version:
                fits[reading] = version, pending[reading], self._fit(reading, self.stage)
                if not (best := fits[reading][2]):
                    continue
            if self.stage.subjects and self._number < MOST_STAGES and self._belongs_later(best):
                say("defer", show(best))
                deferred.add(reading)
            else:
                self._adopt(self._widened(best, [*pending]))

    def _belongs_later(self, fit: Fit) -> bool:
        if fit.cost < _SHORT * 0.7 and fit.right > fit.length:
            return False
        later = self._fit(fit.event.reading, self.stage.next)
        if later and later.cost + STAGE < fit.cost:
            return True
        return fit.errors > _NEARLY * fit.right and not (later and fit.cost < later.cost / 2) and fit.right < _WELL_SUPPORTED * fit.length

    def _widened(self, fit: Fit, pending: Sequence[Reading]) -> Fit:
        """For other kinds too, where one list does for both."""
        for other in pending:
            own = fit.event.reading
            if (other.verb, other.way) != (own.verb, own.way) or own.verb == "create" or other.kinds & own.kinds:
                continue
            if not (alone := event_of(other, self.stage)) or not (event := event_of(own._replace(kinds=own.kinds | other.kinds), self.stage)):
                continue
            count = int(alone.happened.sum())
            wider, _ = judged(event, fit.clauses)
            if wider.errors > fit.errors:
                if wider.errors - fit.errors > count / 2 and not _alike(fit, own.kinds, other.kinds):
                    continue
                wider = fitted(event, self.stage, self._budget)
                apart = self._fit(other, self.stage)
                if wider.cost > fit.cost + (apart.cost if apart else ERROR * count) or wider.errors > fit.errors:
                    continue
            fit = wider
        return fit

    def _adopt(self, fit: Fit) -> None:
        say("ADOPT", show(fit))
        stage, reading, name = self.stage, fit.event.reading, f"{FIRED}{len(self.adopted)}"
        cases = [(case.context, fit.event.results[case.result].value) for case in fit.cases]
        for case, (context, value) in zip(fit.cases, cases):
            if os.environ.get("V"):
                from rulekit.logic.printer import show_expr
                say("        ", len(case.cells), show_expr(context).replace("`", "").replace("occupant.position = ", "").replace("exists occupant: ", "").replace("the ", ""), "=>", value and show_expr(value))
            if reading.verb == "create":
                stage.create(min(reading.kinds), case.cells)
            else:
                places = landing(stage.cells(case.cells), value) if value else 0 * case.cells
                stage.move(reading.kinds, case.cells, places)
            stage.named.update(frozenset(node.variables[0].classes) for node in walk(context) if isinstance(node, Exists))
        stage.named.add(reading.kinds)
        subjects = frozenset() if reading.verb == "create" else reading.kinds
        stage.mark(name, subjects, np.concatenate([case.cells for case in fit.cases]))
        self.adopted.append(Adopted(reading, self._number, name, fit.event.actions, cases))


def _alike(fit, one, other) -> bool:
    return False


def _obvious(fit: Fit) -> bool:
    return not fit.errors and fit.length < _SHORT and fit.right > _WELL_SUPPORTED * fit.length


def _merit(fit: Fit) -> float:
    return (1 + (fit.event.reading.verb == "move")) * fit.right / (fit.cost + _SHORT)
