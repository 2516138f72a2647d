"""Choosing among edits: all are tried on a few transitions, and only the best on many."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from rulekit.learners.repair.drafts import Draft, Edit
from rulekit.learners.repair.losses import TIE, Mark, eventful, mark, mends_a_part, support
from rulekit.logic.topics import Topic
from rulekit.runtime.transition import Transition

_WITNESSES = 6
_FIRST_SAMPLE, _GROWTH = 6, 4
_MOST_KEPT, _LEAST_KEPT = 48, 8


class _Stratum(NamedTuple):
    """Cases that are alike, by their numbers: the troubled ones, or others in which something changed, or the rest."""

    topic: Topic
    numbers: list[int]
    troubled: bool


class Runner:
    """An edit, and how it fares on each case that it was tried on."""

    def __init__(self, edit: Edit, draft: Draft) -> None:
        self.edit = edit
        self.draft = draft.edited(edit)
        self._before = draft
        self._marks: dict[tuple[Topic, int], Mark] = {}
        self.topics = draft.touched(edit)

    def _mark(self, topic: Topic, number: int) -> Mark:
        if (topic, number) not in self._marks:
            self._marks[topic, number] = mark(self.draft.model, topic, self.draft.cases[topic][number].transition)
        return self._marks[topic, number]

    def change(self, topic: Topic, number: int) -> float:
        before, after = self._before.marks(topic)[number], self._mark(topic, number)
        return self.draft.cases[topic][number].times * (after.loss - before.loss)

    def support(self, topic: Topic, number: int) -> float:
        before, after = self._before.marks(topic)[number], self._mark(topic, number)
        return self.draft.cases[topic][number].times * support(before, after)

    def estimate(self, strata: Iterable[_Stratum], size: int) -> float:
        """The change of the loss on all their cases, from the first `size` of each."""
        return sum(
            sum(self.change(topic, n) for n in numbers[:size]) * max(1, len(numbers) / size)
            for topic, numbers, _ in strata
            if topic in self.topics
        )


class Race:
    """Edits for the cases of one topic that a draft has trouble with. They are judged on all topics."""

    def __init__(self, draft: Draft, topic: Topic, troubled: Sequence[int]) -> None:
        self._draft, self._topic, self._troubled = draft, topic, troubled
        self._least_support = max(1, draft.least_support(topic))
        self._strata: list[_Stratum] = []
        for each, cases in draft.cases.items():
            bad = set(troubled) if each == topic else {n for n, marked in enumerate(draft.marks(each)) if marked.wrong}
            kinds: dict[tuple[bool, bool], list[int]] = {}
            for n, (transition, _) in enumerate(cases):
                kinds.setdefault((n in bad, n in bad or eventful(transition)), []).append(n)
            self._strata += [_Stratum(each, numbers, is_bad) for (is_bad, _), numbers in kinds.items()]
        self._own = [stratum for stratum in self._strata if stratum.topic == topic]
        self._tried: dict[object, float] = {}
        self.best: Runner | None = None
        self._gain = 0.0

    @property
    def witnesses(self) -> list[Transition]:
        return [self._draft.cases[self._topic][n].transition for n in self._troubled[: 5 * _WITNESSES]]

    def solves(self, share: float) -> bool:
        """Whether the best edit puts this share of the wrong cases right, and makes no other wrong."""
        before = {*map(id, self._draft.wrong(self._topic))}
        if self.best is None or not before:  # Of bad luck, one cannot tell.
            return False
        after = self.best.draft
        left = {*map(id, after.wrong(self._topic))}
        no_worse = (len(after.wrong(topic)) <= len(self._draft.wrong(topic)) for topic in self.best.topics)
        return left <= before and len(left) <= (1 - share) * len(before) and all(no_worse)

    def matters(self, extreme: Edit) -> bool:
        """Whether a milder form of this edit could help: it puts right a part of enough of the troubled cases."""
        runner, topic, helped = Runner(extreme, self._draft), self._topic, 0
        for n in self._troubled:
            transition, times = self._draft.cases[topic][n]
            if topic and self._draft.marks(topic)[n].wrong:
                helped += times * mends_a_part(self._draft.model, runner.draft.model, transition)
            else:
                helped += times * (abs(runner.change(topic, n)) > TIE)
            if helped >= self._least_support:
                return True
        return False

    def run(self, edits: Iterable[Edit]) -> list[Runner]:
        """Keeps the `best`. Returns all that help a troubled case, whatever they break."""
        helpful = [runner for edit in sorted(edits, key=lambda e: e.price) if (runner := self._screened(edit))]
        few = len(self._troubled) <= _WITNESSES  # Then it is cheaper to ask for support before the race than after.
        runners = [runner for runner in helpful if not few or self._supported(runner)]
        for heat in count():
            size = _FIRST_SAMPLE * _GROWTH**heat
            losses = {runner: runner.estimate(self._strata if heat else self._own, size) for runner in runners}
            runners.sort(key=lambda runner: losses[runner] + runner.edit.price)
            if not runners or (heat and all(len(stratum.numbers) <= size for stratum in self._strata)):
                break
            least, kept = min(losses.values()), max(_LEAST_KEPT, _MOST_KEPT >> heat)
            runners = [r for rank, r in enumerate(runners) if rank < kept or losses[r] <= least + TIE]
            del runners[2 * kept :]
        winner = next(filter(self._supported, runners), None)
        if winner and (gain := -losses[winner] - winner.edit.price) > self._gain + TIE:
            self.best, self._gain = winner, gain
        return helpful

    def most_helpful_first(self, runners: Iterable[Runner]) -> list[Edit]:
        ranks = [stratum for stratum in self._own if stratum.troubled], self._own
        return [r.edit for r in sorted(runners, key=lambda r: [r.estimate(each, _FIRST_SAMPLE) for each in ranks])]

    def _screened(self, edit: Edit) -> Runner | None:
        """An edit enters the race if it helps with one of the first few troubled cases."""
        key = tuple(edit.changes.items())
        if self._tried.get(key, edit.price + 1) <= edit.price:
            return None
        self._tried[key] = edit.price
        runner = Runner(edit, self._draft)
        return runner if any(runner.change(self._topic, n) < -TIE for n in self._troubled[:_WITNESSES]) else None

    def _supported(self, runner: Runner) -> bool:
        troubled = ((s.topic, n) for s in self._strata if s.troubled and s.topic in runner.topics for n in s.numbers)
        return sum(runner.support(*case) for case in troubled) >= max(runner.edit.support, self._least_support)
