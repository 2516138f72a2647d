"""The least fixed point of recursive definitions in many frames at once, as far as the questions asked need."""

from dataclasses import dataclass, field
from itertools import islice
from math import prod

import numpy as np

from rulekit.logic.rules import Definition
from rulekit.logic.types import size_of
from rulekit.planning.budget import Budget
from rulekit.planning.frames.batches import Batch, Rows, Test
from rulekit.planning.frames.layout import MOST_KINDS, Ints, Layout, Mask, NotArrays


@dataclass
class _Answers:
    questions: Ints = field(default_factory=lambda: np.zeros(0, np.intp))
    """In rising order. Each is a frame and arguments, as one number."""
    holds: Mask = field(default_factory=lambda: np.zeros(0, bool))


class FixedPoint:
    """For one group of definitions that call one another.

    A new question is false until its body shows otherwise. A frame's false ones are asked again while it has news.
    """

    def __init__(self, layout: Layout, budget: Budget) -> None:
        self._budget = budget
        self._margin = layout.width + layout.height
        """How far below 0 a component of an argument may be, and above it."""
        self._bodies: dict[str, tuple[dict[str, int], Test]] = {}
        self._news: Mask | None = None

    def define(self, definition: Definition, body: Test) -> None:
        sizes = {p.name: 3 if p.classes else size_of(p.type) for p in definition.parameters}
        self._bodies[definition.name] = sizes, body

    def holds(self, name: str, batch: Batch, frames: Ints, parts: list[Ints]) -> Mask:
        try:
            asked = np.ravel_multi_index([frames, *(part + self._margin for part in parts)], self._shape(name, batch))
        except ValueError:
            raise NotArrays from None
        known, outermost = batch.answers.setdefault(name, _Answers()), self._news is None
        news = np.zeros(len(batch.cells), bool) if self._news is None else self._news
        places = np.searchsorted(known.questions, asked)
        if (unknown := np.append(known.questions, -1)[places] != asked).any():
            new = np.sort(asked[unknown])
            new = new[np.diff(new, prepend=-1) != 0]
            before = np.searchsorted(known.questions, new)
            known.questions, known.holds = (
                np.insert(known.questions, before, new),
                np.insert(known.holds, before, False),
            )
            news[frames[unknown]] = True
            if outermost:
                self._solve(batch, news)
            places = np.searchsorted(known.questions, asked)
        return known.holds[places]  # type: ignore[no-any-return]

    def _solve(self, batch: Batch, news: Mask) -> None:
        try:
            while news.any():
                self._budget.check_time()
                self._news = np.zeros_like(news)
                for name in self._bodies.keys() & batch.answers.keys():
                    self._ask_again(name, batch, news, self._news)
                news = self._news
        finally:
            self._news = None

    def _ask_again(self, name: str, batch: Batch, frames: Mask, news: Mask) -> None:
        known, (sizes, body), shape = batch.answers[name], self._bodies[name], self._shape(name, batch)
        questions = known.questions[frames[known.questions // prod(shape[1:])] & ~known.holds]
        if len(questions):
            frame, *parts = np.unravel_index(questions, shape)
            values = (part - self._margin for part in parts)
            met = body(Rows(batch, frame, {p: tuple(islice(values, size)) for p, size in sizes.items()}))
            known.holds[np.searchsorted(known.questions, questions[met])] = news[frame[met]] = True

    def _shape(self, name: str, batch: Batch) -> tuple[int, ...]:
        return len(batch.cells), *[2 * self._margin + MOST_KINDS] * sum(self._bodies[name][0].values())
