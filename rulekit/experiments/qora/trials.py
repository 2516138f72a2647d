"""How fast a learner's error falls, how many observations it needs, and how long each takes."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from statistics import fmean
from time import process_time
from timeit import timeit
from typing import Protocol

from rulekit.analysis.emd import emd
from rulekit.analysis.rollouts import Predictor
from rulekit.api.learning import make_learner
from rulekit.experiments.base import Row, Run
from rulekit.learners.qora import Qora
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.transition import Transition
from rulekit.worlds.catalog import make_world

NETWORKS = ("npe", "mhdpa")
TEST_SEED = 10**6
_BATCH = 100
_CHECKS_GROW_BY = 1.5
_LEAST_CALM = 500
_WINDOW = 20


class Pupil(Predictor, Protocol):
    """A learner or a network."""

    def update(self, transition: Transition, /) -> bool | None: ...

    def progress(self) -> dict[str, int]: ...


def learning_curve(run: Run) -> Iterator[Row]:
    """The error on fresh levels while learning `world`, and then either kind of transfer, if it is asked for.

    The worlds `tested_on` are only scored. In the world `then`, learning goes on for `more` observations.
    """
    pupil = new_pupil(run)
    for seen, last, distance in _watched(pupil, run["world"], run["observations"], run):
        yield {"seen": seen, "error": distance, "last_error": last, **pupil.progress()}
    for world in run.parameters.get("tested_on", "").split():
        yield {"transfer": world, "transfer_error": error(pupil, world, run["transfer_tests"])}
    if world := run.parameters.get("then"):
        for seen, last, distance in _watched(pupil, world, run["more"], run):
            yield {"seen": run["observations"] + seen, "seen_since": seen, "error": distance, "last_error_since": last}


def sample_complexity(run: Run) -> Iterator[Row]:
    """The last observation that was not foreseen, once as many again have been, or `observations` are spent."""
    pupil, world, last = new_pupil(run), make_world(run["world"]), 0
    for seen, transition in enumerate(islice(world.transitions(run.seed), run["observations"]), 1):
        if not pupil.update(transition):
            last = seen
        if settled := seen >= last + max(last, _LEAST_CALM):
            break
    yield {"last_error": last, "settled": settled, "error": error(pupil, run["world"], run["tests"])}


def run_time(run: Run) -> Iterator[Row]:
    """The CPU time of an observation and of a prediction, in windows. It is the one thing that no seed fixes."""
    pupil, world = new_pupil(run), make_world(run["world"])
    window, stream = max(_WINDOW, run.parameters.get("batch", 1)), world.transitions(run.seed)
    rows, last_error = [], 0
    for seen in range(window, run["observations"] + 1, window):
        steps = list(islice(stream, window))
        foreseen, observe_us = _timed(pupil.update, steps)
        _, predict_us = _timed(lambda step: pupil.predict(step.state, step.action), steps)
        rows.append({"seen": seen, "observe_us": observe_us, "predict_us": predict_us, **pupil.progress()})
        last_error = last_error if all(foreseen) else seen
    actions = len(world.start(run.seed).actions())
    return ({**row, "actions": actions, "converged": row["seen"] > last_error} for row in rows)


def new_pupil(run: Run) -> Pupil:
    if run["method"] in NETWORKS:
        from rulekit.experiments.qora.networks import Baseline

        batch, rate = run.parameters.get("batch", _BATCH), run.parameters.get("rate")
        return Baseline(run["method"], make_world(run["world"]), run.seed, batch, rate)
    return Qora(run["alpha"]) if "alpha" in run.parameters else make_learner(run["method"], run.seed)


def error(predictor: Predictor, world: str, tests: int) -> float:
    """The mean earth mover's distance from the true next states, on transitions that no learner is shown."""
    return fmean(emd(predictor.predict(step.state, step.action), truth) for step, truth in _held_out(world, tests))


@lru_cache(maxsize=4)
def _held_out(world: str, count: int) -> list[tuple[Transition, Prediction]]:
    steps = islice(make_world(world).transitions(TEST_SEED), count)
    return [(step, Prediction.of_chances(step.state, step.truth or ())) for step in steps]


def _watched(pupil: Pupil, world: str, observations: int, run: Run) -> Iterator[tuple[int, int | None, float]]:
    """Teach. At the start and then at ever longer intervals: the observations, the last unforeseen one, the error."""
    stream, seen, last = make_world(world).transitions(run.seed), 0, None
    yield seen, last, error(pupil, world, run["tests"])
    while seen < observations:
        due = min(observations, max(round(seen * _CHECKS_GROW_BY), _BATCH if run["method"] in NETWORKS else 10))
        for number, transition in enumerate(islice(stream, due - seen), seen + 1):
            if pupil.update(transition) is False:
                last = number
        seen = due
        yield seen, last, error(pupil, world, run["tests"])


def _timed(work: Callable[[Transition], object], steps: list[Transition]) -> tuple[list[object], float]:
    """The results, and microseconds a step. `timeit` keeps out the garbage collector, which torch makes slow."""
    results: list[object] = []
    seconds = timeit(lambda: results.extend(map(work, steps)), timer=process_time, number=1)
    return results, seconds / len(steps) * 1e6
