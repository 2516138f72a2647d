"""Choosing among edits: all are tried on a few transitions, and only the best on many."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from rulekit.learners.repair.drafts import Draft, Edit
from rulekit.learners.repair.losses import eventful, mark
from rulekit.logic.topics import Topic
from rulekit.runtime.transition import Transition

_WITNESSES = 6
_FIRST_SAMPLE, _GROWTH = 6, 4
_MOST_KEPT, _LEAST_KEPT = 48, 8
_TIE = 1e-6


class _Stratum(NamedTuple):
    """Cases that are alike, by their numbers: the troubled ones, or others in which something changed, or the rest."""

    topic: Topic
    numbers: list[int]
    troubled: bool


class Runner:
    """An edit, and by how much it changes the loss on each case that it was tried on."""

    def __init__(self, edit: Edit, draft: Draft) -> None:
        self.edit = edit
        self.draft = draft.edited(edit)
        self._before = draft
        self._changes: dict[tuple[Topic, int], float] = {}
        self.topics = draft.touched(edit)

    def change(self, topic: Topic, number: int) -> float:
        if (topic, number) not in self._changes:
            transition, times = self.draft.cases[topic][number]
            loss = mark(self.draft.model, topic, transition).loss
            self._changes[topic, number] = times * (loss - self._before.marks(topic)[number].loss)
        return self._changes[topic, number]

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
        self._strata: list[_Stratum] = []
        for each, cases in draft.cases.items():
            bad = set(troubled) if each == topic else {n for n, marked in enumerate(draft.marks(each)) if marked.wrong}
            kinds: dict[tuple[bool, bool], list[int]] = {}
            for n, (transition, _) in enumerate(cases):
                kinds.setdefault((n in bad, n in bad or eventful(transition)), []).append(n)
            self._strata += [_Stratum(each, numbers, is_bad) for (is_bad, _), numbers in kinds.items()]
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

    def matters(self, edit: Edit) -> bool:
        runner = Runner(edit, self._draft)
        return any(abs(runner.change(self._topic, n)) > _TIE for n in self._troubled[:_WITNESSES])

    def run(self, edits: Iterable[Edit]) -> list[Edit]:
        """Keeps the `best`. Returns those that help the troubled cases, most helpful first, whatever they break."""
        runners = [runner for edit in sorted(edits, key=lambda e: e.price) if (runner := self._screened(edit))]
        own = [stratum for stratum in self._strata if stratum.topic == self._topic]
        troubled = [stratum for stratum in own if stratum.troubled]
        helpful = sorted(runners, key=lambda r: (r.estimate(troubled, _FIRST_SAMPLE), r.estimate(own, _FIRST_SAMPLE)))
        for heat in count():
            size = _FIRST_SAMPLE * _GROWTH**heat
            losses = {runner: runner.estimate(self._strata if heat else own, size) for runner in runners}
            runners.sort(key=lambda runner: losses[runner] + runner.edit.price)
            if not runners or (heat and all(len(stratum.numbers) <= size for stratum in self._strata)):
                break
            least, kept = min(losses.values()), max(_LEAST_KEPT, _MOST_KEPT >> heat)
            runners = [r for rank, r in enumerate(runners) if rank < kept or losses[r] <= least + _TIE]
            del runners[2 * kept :]
        winner = next(filter(self._supported, runners), None)
        if winner and (gain := -losses[winner] - winner.edit.price) > self._gain + _TIE:
            self.best, self._gain = winner, gain
        return [runner.edit for runner in helpful]

    def _screened(self, edit: Edit) -> Runner | None:
        """An edit enters the race if it helps with one of the first few troubled cases."""
        key = tuple(edit.changes.items())
        if self._tried.get(key, edit.price + 1) <= edit.price:
            return None
        self._tried[key] = edit.price
        runner = Runner(edit, self._draft)
        return runner if any(runner.change(self._topic, n) < -_TIE for n in self._troubled[:_WITNESSES]) else None

    def _supported(self, runner: Runner) -> bool:
        troubled = ((s.topic, n) for s in self._strata if s.troubled and s.topic in runner.topics for n in s.numbers)
        cases = self._draft.cases
        return sum(cases[t][n].times for t, n in troubled if runner.change(t, n) < -_TIE) >= runner.edit.support
