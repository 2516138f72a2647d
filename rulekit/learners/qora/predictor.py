"""The predictor of one attribute of one class under one action (Algorithms 2 and 6)."""

from collections import Counter
from dataclasses import dataclass, field
from heapq import nsmallest

from rulekit.learners.qora.conditions import Case, Condition
from rulekit.learners.qora.minimise import Cover, minimise
from rulekit.learners.qora.tables import Change, Pool, Table, Tally, contrast, lower_bound
from rulekit.learners.qora.working import WorkingList
from rulekit.runtime.state import Object, State

MOST_PREDICATES = 16
"""In one condition."""
_MOST_HYPOTHESES = 12
_PROMOTED_AT_ONCE = 4
_MOST_CELLS = 300_000
"""Past this many counters the working list starts again, so that ever-new values cannot fill the memory."""
_WINDOW = 256
"""The most observations of a row that count as recent."""
_DRIFT = 25.0
"""The evidence, in nats, that a row's recent observations must give of a changed world."""
_MOST_WATCHED = 64
"""A row with more distinct changes than this is too thinly spread to tell of one."""


@dataclass
class Hypothesis:
    """A condition that may become the best. Its rival is the best hypothesis, on the same observations."""

    condition: Condition
    table: Table = field(default_factory=Table)
    rival: Table = field(default_factory=Table)

    @property
    def lead(self) -> float:
        return round(self.table.fair_score - self.rival.score, 6)

    @property
    def flawless(self) -> bool:
        """Whether it is ahead of the best hypothesis and has never been in doubt."""
        return self.table.score == 1 and self.lead > 0

    def beats_best(self, z: float) -> bool:
        return self.lead > 0 and lower_bound(self.table.fair_score, self.table.total, z) > self.rival.score


class Predictor:
    """Predicts with the table of its best condition, and looks for a better one.

    One condition beats another when the lower end of its score's confidence interval is above the other's
    score on the same observations.
    """

    def __init__(self, z: float, unchanged: int = 0) -> None:
        """`z` is the width of the intervals; `unchanged` counts the observations before the first change."""
        self._z = z
        self._age = 0
        self._promoted = 0
        self._pools: dict[Case, Pool] | None = None
        self._covers: list[Cover] | None = None
        self.revision = 0
        self._lead(Condition(), Table(), [])
        if unchanged:
            self.table.observe(frozenset(), None, unchanged)

    def observe(self, state: State, target: Object, change: Change) -> bool:
        """Algorithm 2. Tells whether the change was predicted with certainty."""
        case = self.best.evaluate(state, target)
        expected = self.table.rows.get(case) or self._pool_of(case).tally
        certain = len(expected) == 1 and change in expected
        self.revision += change not in expected
        self._age += 1

        # 1. Update the best hypothesis and the others.
        self.table.observe(case, change)
        self._pools = self._covers = None
        if self._drifted(case, change):
            self._forget(case, change)
        for hypothesis in self._hypotheses:
            hypothesis.table.observe(hypothesis.condition.evaluate(state, target), change)
            hypothesis.rival.observe(case, change)

        # 2. Check whether there is a new best hypothesis, and combine it with the others.
        if winners := [h for h in self._hypotheses if h.beats_best(self._z)]:
            winner = min(winners, key=lambda h: (-h.lead, h.condition.rank()))
            others = [h.condition for h in self._hypotheses]
            self._lead(winner.condition, winner.table, others + [winner.condition + c for c in others])
        elif self._age >= self._review_at:
            self._prune()

        # 3. Boosting: the working list gets only what no hypothesis can predict.
        elif len(self.table.rows[case]) > 1 and not any(h.flawless for h in self._hypotheses):
            # 4 and 5. Count the predicates that are true, and promote the candidates that beat the baseline.
            self._working.observe(state, target, case, change)
            if self._working.baseline.total >= self._promote_at:
                self._promote()
        return certain

    def predict(self, state: State, target: Object) -> Pool:
        """Algorithm 6. For a value of the condition that was never seen, the rules decide."""
        return self._pool_of(self.best.evaluate(state, target))

    def covers(self) -> list[Cover]:
        """The table as short formulas that exclude one another: one for each pool with any change."""
        if self._covers is None:
            self._covers = minimise(self.best, self.table)
        return self._covers

    def candidates(self) -> int:
        """The number of conditions that are being scored, and of those that were promoted so far."""
        return len(self._working.predicates()) + self._promoted

    def _pool_of(self, case: Case) -> Pool:
        if case not in self.table.rows:
            return next((cover.pool for cover in self.covers() if cover.holds(case)), Pool([], Counter([None])))
        if self._pools is None:
            self._pools = {member: pool for pool in self.table.pools() for member in pool.cases}
        return self._pools[case]

    def _lead(self, best: Condition, table: Table, hypotheses: list[Condition]) -> None:
        """Make a condition the best. The other counts were conditional on the last best, and start again."""
        self.best, self.table = best, table
        self.revision += 1
        self._pools = self._covers = None
        self._recent: dict[Case, Tally] = {}
        self._review_at = 2 * self._age + _WINDOW
        self._working, self._promote_at = WorkingList(best), 1
        self._hypotheses: list[Hypothesis] = []
        for condition in hypotheses:
            self._admit(condition)

    def _admit(self, condition: Condition) -> None:
        """Add a hypothesis, with empty tables, unless it says nothing new. The oldest makes room."""
        known = condition <= self.best or any(condition == h.condition for h in self._hypotheses)
        if not known and len(condition.predicates) <= MOST_PREDICATES:
            self._hypotheses = [*self._hypotheses, Hypothesis(condition)][-_MOST_HYPOTHESES:]
            self._promoted += 1

    def _promote(self) -> None:
        """Scoring visits every counter, so its pauses grow with the number of observations."""
        baseline = self._working.baseline

        def beats_baseline(score: float) -> bool:
            return lower_bound(score, baseline.total, self._z) > baseline.score

        if beats_baseline(1.0):
            self._promote_at = baseline.total + 4 + baseline.total // 8
            scores = self._working.scores()
            enough = {score for score in set(scores.values()) if beats_baseline(score)}
            good = [predicate for predicate, score in scores.items() if score in enough]
            for predicate in nsmallest(_PROMOTED_AT_ONCE, good, key=lambda p: (-scores[p], p.rank())):
                self._admit(self.best + Condition((predicate,)))
        if self._working.cells() > _MOST_CELLS:
            self._working, self._promote_at = WorkingList(self.best), 1

    def _prune(self) -> None:
        """Once the best condition has stood for as long as it took to find, drop what it has not needed."""
        self._review_at = 2 * self._age
        self._hypotheses = [h for h in self._hypotheses if h.table.total < _WINDOW or h.lead > 0]
        for predicate in reversed(self.best.predicates):
            shorter = self.best.without(predicate)
            merged = [{shorter.project(case) for case in pool.cases} for pool in self.table.pools()]
            if sum(map(len, merged)) == len(set().union(*merged)):
                self._lead(shorter, self.table.regrouped(shorter), [h.condition for h in self._hypotheses])

    def _drifted(self, case: Case, change: Change) -> bool:
        """Whether the latest observations of a row contradict its earlier ones."""
        row = self.table.rows[case]
        if not 1 < len(row) <= _MOST_WATCHED:
            return False
        recent = self._recent.get(case)
        if recent is None or recent.total() >= min(_WINDOW, row.total() // 2):
            recent = self._recent[case] = Counter()
        recent[change] += 1
        suspect = recent[change] * row.total() > 1.25 * row[change] * recent.total()
        return suspect and contrast(row - recent, recent) > _DRIFT + len(row)

    def _forget(self, case: Case, change: Change) -> None:
        """The world has changed: start the contradicted row again, from this observation."""
        table = self.table.regrouped(self.best, leaving=case)
        table.observe(case, change)
        self._lead(self.best, table, [h.condition for h in self._hypotheses])
