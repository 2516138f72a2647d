"""Training and scoring for the experiments of the Neural NID paper. Importing this module imports torch."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice, product
from random import Random
from statistics import median_high
from typing import Any

from rulekit.analysis.plots import flattened
from rulekit.analysis.rollouts import Predictor, rollout_error
from rulekit.experiments.base import Row, Run
from rulekit.learners.neural_nid import NeuralNid
from rulekit.learners.neural_nid.baselines import train_baselines
from rulekit.learners.neural_nid.embeddings import embed, silhouette
from rulekit.learners.neural_nid.fit import Fit
from rulekit.learners.neural_nid.settings import PAPER, RELIABLE, Restart, Settings
from rulekit.learners.neural_nid.training import Curve
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import World
from rulekit.worlds.catalog import make_world
from rulekit.worlds.incline import Incline

ROLLOUTS = 100
TEST_EPISODES = 2000
_TABLE_1 = PAPER.restarts[0]
_TERMS = {
    _TABLE_1: "both",
    replace(_TABLE_1, lambda1=0.0, lambda2=0.0): "neither",
    replace(_TABLE_1, lambda2=0.0): "lambda1 only",
    replace(_TABLE_1, lambda1=0.0): "lambda2 only",
}
"""Table 1 with each choice of its entropy terms."""
_WEIGHTS = (5e-8, 5e-7, 5e-6, 5e-5)
_PLANE = Incline()
_OTHER_SEED = 10**6


def compare(run: Run) -> Iterator[Row]:
    """One kind of model on one world: rollout errors, learning curves, and who is exact on the test split."""
    world = make_world(run["world"])
    splits = [sampled(world, split, ROLLOUTS) for split in ("train", "test")]
    whole = cache(partial(whole_test_split, world))
    for seed, (predictor, curve) in enumerate(_predictors(run, world)):
        train, test = (rollout_error(predictor, truths) for truths in splits)
        solved = test.exact == 1 and rollout_error(predictor, whole()).exact == 1
        yield {"seed": seed, "solved": solved, "train_exact": train.exact, "test_exact": test.exact}
        for step, (train_error, test_error) in enumerate(zip(train.compound, test.compound), 1):
            yield {"seed": seed, "step": step, "train_error": train_error, "test_error": test_error}
        for step, loss in curve:
            yield {"seed": seed, "training_step": step, "cross_entropy": loss}


def ablate(run: Run) -> Iterator[Row]:
    """One encoder under several entropy weights: test errors, silhouettes and typical embeddings."""
    truths, variants = sampled(_PLANE, "test", ROLLOUTS), _variants(run)
    settings = replace(PAPER, properties=run["K"], attention=run["attention"])
    fits = _ensemble(run, _PLANE, settings, variants)
    for index, variant in enumerate(variants):
        label = {"lambda1": variant.lambda1, "lambda2": variant.lambda2, "terms": _TERMS.get(variant)}
        own = fits[index * run.seeds : (index + 1) * run.seeds]
        scores = [true_silhouette(fit) for fit in own]
        for seed, (fit, score) in enumerate(zip(own, scores)):
            error = rollout_error(fit, truths)
            final = {"cross_entropy": fit.curve[-1][1], "final_error": error.compound[-1], "test_exact": error.exact}
            yield {"seed": seed, **label, "silhouette": score, **final}
            yield from ({"seed": seed, **label, "step": n, "test_error": e} for n, e in enumerate(error.compound, 1))
        if variant in _TERMS:
            typical = scores.index(median_high(scores))
            yield from ({"seed": typical, **label, **point} for point in _points(own[typical]))


def _variants(run: Run) -> list[Restart]:
    """The whole grid of entropy weights for Table 1's encoder, and a part of it for the others."""
    grid = [replace(_TABLE_1, lambda1=first, lambda2=second) for first, second in product(_WEIGHTS, repeat=2)]
    if run["attention"] != PAPER.attention:
        return [_TABLE_1]
    if run["K"] != PAPER.properties:
        return [variant for variant in grid if variant.lambda1 == _TABLE_1.lambda1]
    return list(dict.fromkeys([*grid, *_TERMS]))


def _points(fit: Fit) -> Iterator[Row]:
    found = embed(fit.network)
    for kind, (cell,), (x, y) in zip(found.kinds, found.cells, flattened(found.points)):
        yield {"color": str(kind), "position": cell, "downhill": _PLANE.downhill(cell), "x": x, "y": y}


def true_silhouette(fit: Fit) -> float:
    """By the paper's three categories: does not roll, rolls left, rolls right. No learner knows these."""
    found = embed(fit.network)
    rolls = [str(kind) in _PLANE.rollers for kind in found.kinds]
    return silhouette(found.points, [r * _PLANE.downhill(cell) for r, (cell,) in zip(rolls, found.cells)]) or 0


def sampled(world: Any, split: str, count: int, seed: int = _OTHER_SEED) -> list[Transition]:
    """The steps of so many episodes of one split, which no training has seen."""
    return [*islice(replace(world, split=split).transitions(seed), count * world.steps)]


def whole_test_split(world: World) -> list[Transition]:
    """Each step that follows from a test start of the plain plane; of other worlds, seeded episodes."""
    if type(world) is not Incline:
        return sampled(world, "test", TEST_EPISODES, _OTHER_SEED + 1)
    action, rng = Action("step"), Random(0)
    successors: dict[State, State] = {}
    for state in replace(world, split="test").layouts():
        while state not in successors:
            successors[state] = world.step(state, action, rng)
            state = successors[state]
    return [Transition(before, action, after) for before, after in successors.items()]


def _predictors(run: Run, world: World) -> Iterator[tuple[Predictor, Curve]]:
    """One for each seed. The reliable preset is an ensemble already, so its seeds take turns."""
    if run["model"] == "reliable":
        learners = (_taught(world, seed, RELIABLE) for seed in range(run.seeds))
        return ((learner.model(), learner.fit().curve) for learner in learners)
    if run["model"] == "paper":
        return ((fit, fit.curve) for fit in _ensemble(run, world, PAPER, [_TABLE_1]))
    schedule = replace(PAPER.schedule, steps=run["steps"])
    baselines = train_baselines(run["model"], _training_data(world, run.seed), run.seeds, run.seed, schedule)
    return ((baseline, baseline.curve) for baseline in baselines)


def _ensemble(run: Run, world: World, settings: Settings, variants: list[Restart]) -> list[Fit]:
    """For each variant in turn, a network for each seed. They share a recording, but no weights or batches."""
    restarts = tuple(variant for variant in variants for _ in range(run.seeds))
    schedule = replace(settings.schedule, steps=run["steps"])
    return _taught(world, run.seed, replace(settings, schedule=schedule, restarts=restarts)).restarts()


def _taught(world: World, seed: int, settings: Settings) -> NeuralNid:
    learner = NeuralNid(seed, settings)
    for transition in _training_data(world, seed):
        learner.update(transition)
    return learner


def _training_data(world: World, seed: int) -> list[Transition]:
    return [*islice(world.transitions(seed), world.batch_size)]
