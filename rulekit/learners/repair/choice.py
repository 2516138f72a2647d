"""Choosing the edit that shortens the description most, by branch and bound over the cases."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rulekit.learners.induction.budget import Budget
from rulekit.learners.repair.hypotheses import Edit, Hypothesis
from rulekit.learners.repair.losses import TIE, eventful, support
from rulekit.logic.topics import Topic

_FIRST = 6
"""An edit must help with one of so many unexplained cases."""
_ROOM = 0.25
"""Of its loss, what a case that the model explains by chance is expected to gain at most."""


class Choice:
    """Among edits for the unexplained cases of one topic. They are judged on all topics that they touch."""

    def __init__(self, hypothesis: Hypothesis, topic: Topic, unexplained: Sequence[int], budget: Budget) -> None:
        self._hypothesis, self._topic, self._budget = hypothesis, topic, budget
        self._first = min(_FIRST, len(unexplained))
        self._least_support = max(1, hypothesis.least_support(topic))
        self._cases = [(topic, n, True) for n in unexplained]
        """The topic and the number of each, and whether it is unexplained; those first that are likeliest to tell."""
        own, kinds = set(unexplained), dict[object, list[tuple[Topic, int, bool]]]()
        for each, cases in hypothesis.cases.items():
            for n, (case, score) in enumerate(zip(cases, hypothesis.scores(each))):
                if not (each == topic and n in own):
                    kinds.setdefault((each, score.wrong, eventful(case.transition)), []).append((each, n, score.wrong))
        self._cases += [case for row in zip_longest(*kinds.values()) for case in row if case]
        self._plans: dict[tuple[Topic, ...], tuple[list[tuple[Topic, int, bool, float]], float]] = {}
        self._prices: dict[object, float] = {}
        self.best: Hypothesis | None = None
        self._gain = 0.0

    def consider(self, edits: Iterable[Edit]) -> None:
        """Always the edit that may still gain most is scored on one more case."""
        waiting = []
        for number, edit in enumerate(sorted(edits, key=lambda edit: edit.price)):
            if self._prices.get(key := tuple(edit.changes.items()), edit.price + 1) > edit.price:
                self._prices[key] = edit.price
                waiting.append((-next(bounds := self._bounds(edit)), number, bounds))
        heapq.heapify(waiting)
        while waiting and -waiting[0][0] > self._gain + TIE and not self._budget.spent:
            _, number, bounds = heapq.heappop(waiting)
            if (bound := next(bounds, None)) is not None:
                heapq.heappush(waiting, (-round(bound, 6), number, bounds))

    def solves(self, share: float) -> bool:
        """Whether the best edit puts this share of the wrong cases right, and makes no other wrong."""
        before = {*map(id, self._hypothesis.wrong(self._topic))}
        if self.best is None or not before:  # Of bad luck, one cannot tell.
            return False
        left = {*map(id, self.best.wrong(self._topic))}
        no_worse = (len(self.best.wrong(topic)) <= len(self._hypothesis.wrong(topic)) for topic in self.best.cases)
        return left <= before and len(left) <= (1 - share) * len(before) and all(no_worse)

    def _bounds(self, edit: Edit) -> Iterator[float]:
        """What the edit can gain at most, after each case. One that gets past the last is the best so far."""
        hypothesis, evidence = self._hypothesis, 0.0
        cases, bound = self._plan(tuple(hypothesis.touched(edit)))
        yield (bound := bound - edit.price)
        if not (edited := hypothesis.tried(edit)):
            return
        for done, (topic, n, unexplained, room) in enumerate(cases, 1):
            times = (case := hypothesis.cases[topic][n]).times
            before, after = hypothesis.scores(topic)[n], case.score(edited.model, topic)
            evidence += times * support(before, after) * unexplained
            if done == self._first and not evidence:
                return
            yield (bound := bound - room + times * (before.loss - after.loss))
        if evidence >= max(edit.support, self._least_support):
            self.best, self._gain = edited, bound

    def _plan(self, topics: tuple[Topic, ...]) -> tuple[list[tuple[Topic, int, bool, float]], float]:
        """The cases of these topics with what each can gain, and the sum of that."""
        if topics not in self._plans:
            cases, scores = self._hypothesis.cases, self._hypothesis.scores
            plan = [
                (topic, n, unexplained, cases[topic][n].times * scores(topic)[n].loss * (1 if unexplained else _ROOM))
                for topic, n, unexplained in self._cases
                if topic in topics
            ]
            self._plans[topics] = plan, sum(room for *_, room in plan)
        return self._plans[topics]
