"""Training and scoring for the experiments of the Neural NID paper. Importing this module imports torch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from random import Random
from statistics import median_high
from typing import Any

from rulekit.analysis.plots import flattened
from rulekit.analysis.rollouts import Predictor, rollout_error
from rulekit.experiments.base import Row, Run
from rulekit.learners.neural_nid import NeuralNid
from rulekit.learners.neural_nid.baselines import train_baselines
from rulekit.learners.neural_nid.embeddings import embed, silhouette
from rulekit.learners.neural_nid.fit import Curve, Fit
from rulekit.learners.neural_nid.settings import PAPER, Restart, Settings
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import World
from rulekit.worlds.catalog import make_world
from rulekit.worlds.incline import Incline

ROLLOUTS = 100
TEST_EPISODES = 2000
_TABLE_1 = PAPER.restarts[0]
_WEIGHTS = (5e-8, 5e-7, 5e-6, 5e-5)
_VARIANTS = [
    ("entropy", "Table 1", _TABLE_1),
    ("entropy", "no entropy terms", replace(_TABLE_1, lambda1=0, lambda2=0)),
    ("entropy", "lambda1 only", replace(_TABLE_1, lambda2=0)),
    ("entropy", "lambda2 only", replace(_TABLE_1, lambda1=0)),
    *(("rank", f"K = {rank}", replace(_TABLE_1, properties=rank)) for rank in (8, 16)),
    ("attention", "sample-independent", replace(_TABLE_1, independent=True)),
    *(("grid", f"{a:g}, {b:g}", replace(_TABLE_1, lambda1=a, lambda2=b)) for a in _WEIGHTS for b in _WEIGHTS),
]
"""A study, a name, and Table 1 with one thing changed."""
_PLANE = Incline()
_OTHER_SEED = 10**6


def compare(run: Run) -> Iterator[Row]:
    """One kind of model on one world: rollout errors, learning curves, and who is exact on the test split."""
    world = make_world(run["world"])
    splits = {split: sampled(world, split, ROLLOUTS, run.seed) for split in ("train", "test")}
    whole = cache(partial(whole_test_split, world))
    for member, (predictor, curve) in enumerate(_predictors(run, world)):
        errors = {split: rollout_error(predictor, truths) for split, truths in splits.items()}
        solved = errors["test"].exact == 1 and rollout_error(predictor, whole()).exact == 1
        yield {"member": member, "solved": solved, **{f"{s}_exact": e.exact for s, e in errors.items()}}
        for step, (train, test) in enumerate(zip(errors["train"].compound, errors["test"].compound), 1):
            yield {"member": member, "step": step, "train_error": train, "test_error": test}
        for step, loss in curve:
            yield {"member": member, "training_step": step, "cross_entropy": loss}


def ablate(run: Run) -> Iterator[Row]:
    """Every variant's test errors and silhouettes, and for the entropy terms a typical embedding."""
    truths = sampled(_PLANE, "test", ROLLOUTS, run.seed)
    trained = _paper_networks(run, [restart for _, _, restart in _VARIANTS], _PLANE)
    for (study, variant, restart), fits in zip(_VARIANTS, trained):
        label = {"study": study, "variant": variant, "lambda1": restart.lambda1, "lambda2": restart.lambda2}
        scores = [true_silhouette(fit) for fit in fits]
        for member, (fit, score) in enumerate(zip(fits, scores)):
            error, own = rollout_error(fit, truths), {**label, "member": member}
            final = {"final_error": error.compound[-1], "test_exact": error.exact}
            yield {**own, "silhouette": score, "cross_entropy": fit.curve[-1][1], **final}
            yield from ({**own, "step": step, "test_error": e} for step, e in enumerate(error.compound, 1))
        if study == "entropy":
            typical = scores.index(median_high(scores))
            shown = embed(fits[typical].network)
            for kind, (cell,), (x, y) in zip(shown.kinds, shown.cells, flattened(shown.points)):
                place = {"color": str(kind), "position": cell, "downhill": _PLANE.downhill(cell)}
                yield {**label, "member": typical, **place, "x": x, "y": y}


def true_silhouette(fit: Fit) -> float:
    """By the paper's three categories: does not roll, rolls left, rolls right. No learner knows these."""
    found = embed(fit.network)
    rolls = [str(kind) in _PLANE.rollers for kind in found.kinds]
    return silhouette(found.points, [r * _PLANE.downhill(cell) for r, (cell,) in zip(rolls, found.cells)]) or 0


def sampled(world: Any, split: str, count: int, seed: int) -> list[Transition]:
    """The steps of so many fresh episodes of one split."""
    return [*islice(replace(world, split=split).transitions(_OTHER_SEED + seed), count * world.steps)]


def whole_test_split(world: World) -> list[Transition]:
    """Each step that follows from a test start of the plain plane; of other worlds, seeded episodes."""
    if type(world) is not Incline:
        return sampled(world, "test", TEST_EPISODES, seed=-1)
    action, rng = Action("step"), Random(0)
    successors: dict[State, State] = {}
    for state in replace(world, split="test").layouts():
        while state not in successors:
            successors[state] = world.step(state, action, rng)
            state = successors[state]
    return [Transition(before, action, after) for before, after in successors.items()]


def _predictors(run: Run, world: World) -> Iterator[tuple[Predictor, Curve]]:
    if run["model"] == "reliable":
        for seed in range(run.seed * run["members"], (run.seed + 1) * run["members"]):
            learner = _taught(world, seed, "reliable")
            yield learner.model(), learner.fit().curve
    elif run["model"] == "paper":
        yield from ((fit, fit.curve) for fit in _paper_networks(run, [_TABLE_1], world)[0])
    else:
        schedule = replace(PAPER.schedule, steps=run["steps"])
        trained = train_baselines(run["model"], _training_data(world, run.seed), run["members"], run.seed, schedule)
        yield from ((baseline, baseline.curve) for baseline in trained)


def _paper_networks(run: Run, variants: Sequence[Restart], world: World) -> list[list[Fit]]:
    """Several networks for each variant, all trained as one ensemble."""
    count = run["members"]
    settings = replace(
        PAPER,
        schedule=replace(PAPER.schedule, steps=run["steps"]),
        restarts=tuple(variant for variant in variants for _ in range(count)),
        most_properties=max(variant.properties for variant in variants),
    )
    fits = _taught(world, run.seed, settings).restarts()
    return [fits[first : first + count] for first in range(0, len(fits), count)]


def _taught(world: World, seed: int, preset: str | Settings) -> NeuralNid:
    learner = NeuralNid(seed, preset)
    for transition in _training_data(world, seed):
        learner.update(transition)
    return learner


def _training_data(world: World, seed: int) -> list[Transition]:
    return [*islice(world.transitions(seed), world.batch_size)]
