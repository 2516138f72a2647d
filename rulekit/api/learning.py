"""Running a learner over a source until its rules are stable."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from rulekit.api.models import ModelLike, load
from rulekit.api.sources import Source, SourceLike, open_source
from rulekit.errors import RulekitError, choices
from rulekit.formats.logs.reading import LogOptions
from rulekit.learners.base import Learner
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition
from rulekit.worlds.base import World

METHOD_OPTIONS = {
    "qora": ("alpha",),
    "mdl": ("signature",),
    "neural-nid": ("preset", "device", "position", "kinds"),
}
QUIET_STRETCH = 1_000
MOST_STEPS = 200_000
"""The cap on observations of a world, for rules that never become stable."""
READING_SHARE = 0.4
"""How much of a time limit goes to reading, for a learner that only then begins."""


def make_learner(method: str, seed: int = 0, **options: Any) -> Learner:
    if method not in METHOD_OPTIONS:
        raise RulekitError(f"there is no method `{method}`{choices(METHOD_OPTIONS)}")
    for name in options:
        if name not in METHOD_OPTIONS[method]:
            owners = [other for other, names in METHOD_OPTIONS.items() if name in names]
            hint = f"; it belongs to {owners[0]}" if owners else choices(METHOD_OPTIONS[method])
            raise RulekitError(f"{method} has no option `{name}`{hint}")
    if method == "qora":
        from rulekit.learners.qora import Qora

        return Qora(**options)
    if method == "mdl":
        from rulekit.learners.mdl import Mdl

        return Mdl(**options)
    from rulekit.learners.neural_nid import NeuralNid

    return NeuralNid(seed=seed, **options)


def _explored(world: World, learner: Learner, steps: int | None, seed: int) -> Iterator[Transition]:
    if world.start(seed).goal() is not None:
        from rulekit.agents.exploring import explore

        return explore(world, learner, seed)
    from rulekit.agents.practising import STEPS, practise

    return islice(practise(world, learner, steps or STEPS, seed), steps or STEPS)


@dataclass
class Training:
    """A learner on its way through a source."""

    method: str
    learner: Learner
    source: Source
    steps: int | None = None
    observations: int = 0
    last_error: int = 0
    """The number of the last observation that the learner did not foresee."""
    last_revision: int = 0
    """The number of the observation after which the conditions of its rules last changed."""
    recent: deque[bool] = field(default_factory=lambda: deque(maxlen=200))
    out_of_time: bool = False
    """Whether the time limit left transitions unused."""
    _began: float = 0.0

    @staticmethod
    def start(
        source: SourceLike,
        method: str | None = None,
        steps: int | None = None,
        seed: int = 0,
        explore: bool | None = None,
        grid: float | None = None,
        signature: ModelLike | None = None,
        **options: Any,
    ) -> "Training":
        if signature is not None:
            options["signature"] = load(signature)
        layout: Any = {name: options.pop(name) for name in LogOptions.__optional_keys__ & options.keys()}
        opened = open_source(source, options.get("signature"), seed, grid, fill=True, **layout)
        world = opened.world
        method = method or (world.method if world and signature is None else "mdl")
        return Training.of(method, make_learner(method, seed, **options), opened, steps, seed, explore)

    @staticmethod
    def of(
        method: str, learner: Learner, source: Source, steps: int | None, seed: int, explore: bool | None
    ) -> "Training":
        world = source.world
        if explore and not world:
            raise RulekitError("only a world can be explored; a recording is as it was played")
        if world and learner.batch_size:
            steps = steps or world.batch_size or learner.batch_size
        elif world and (world.explores if explore is None else explore):
            source = replace(source, transitions=_explored(world, learner, steps, seed))
        return Training(method, learner, source, steps)

    @property
    def recent_error(self) -> float | None:
        return self.recent.count(False) / len(self.recent) if self.recent else None

    @property
    def stable(self) -> bool:
        """No error in the last 1,000 observations nor the last third; under chance, no change of conditions."""
        chancy = self.source.world and self.source.world.stochastic
        quiet = self.observations - (self.last_revision if chancy else self.last_error)
        return not self.learner.patient and quiet >= max(QUIET_STRETCH, self.observations / 3)

    def run(self) -> None:
        """Feed the learner: a recording whole, a world until the rules are stable, or either for `steps`."""
        if self.learner.keeps_data and not self.source.world:
            self.learner.fit(self._counted())
        for transition in self._transitions() if not self.observations else ():
            revision = self.learner.revision
            foreseen = self.learner.update(transition)
            self.observations += 1
            if foreseen is not None:
                self.recent.append(foreseen)
            if not foreseen:
                self.last_error = self.observations
            if self.learner.revision != revision:
                self.last_revision = self.observations
            if self._used(1):
                break
        if not self.observations:
            raise RulekitError("there is no transition to learn from")

    def model(self) -> Model:
        """The rules so far, with a note on how their logs are read."""
        model = self.learner.model()
        return self.source.readings[0].noted_in(model) if self.source.readings else model

    def limit_time(self, seconds: float | None) -> None:
        if seconds is not None:
            if not seconds > 0:
                raise RulekitError("the time limit is a number of seconds above 0")
            self._began = time.monotonic()
            self.learner.deadline = self._began + seconds

    def _used(self, share: float) -> bool:
        """Whether this share of the time limit has passed."""
        deadline = self.learner.deadline
        self.out_of_time = deadline is not None and time.monotonic() - self._began > share * (deadline - self._began)
        return self.out_of_time

    def _counted(self) -> Iterator[Transition]:
        for transition in self._transitions():
            self.observations += 1
            yield transition
            if self._used(READING_SHARE):
                return

    def _transitions(self) -> Iterator[Transition]:
        if self.steps is not None or not self.source.world:
            yield from islice(self.source.transitions, self.steps)
            return
        for transition in islice(self.source.transitions, MOST_STEPS):
            yield transition
            if self.stable:
                return


def learn(
    source: SourceLike,
    method: str | None = None,
    *,
    steps: int | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    **options: Any,
) -> Model:
    """Learn rules from a world, from recordings and logs, from a DataFrame, or from any iterable of transitions.

    `method` is `qora`, `mdl` or `neural-nid`, by default the one that suits the source. `steps` is the most
    transitions to use. After `time_limit` seconds, the result is the best rules so far.
    The other options are those of `rulekit learn`: `explore`, `grid`, `columns`, `ignore`, `changes`, `events`,
    `signature`, `alpha`, `preset`, `device`, `position` and `kinds`.
    """
    training = Training.start(source, method, steps, seed, **options)
    training.limit_time(time_limit)
    training.run()
    return training.model()
