"""Training and scoring for the experiments of the Neural NID paper. Importing this module imports torch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, product
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from rulekit.analysis.plots import principal_components
from rulekit.analysis.rollouts import rollout_error
from rulekit.experiments.base import Row, Run
from rulekit.experiments.neural_nid.descent import BLOCK, Start, descend
from rulekit.experiments.neural_nid.equations import Weights, encode, first_weights, predict
from rulekit.experiments.neural_nid.readings import Reading
from rulekit.experiments.neural_nid.settings import ENTROPY_GRID
from rulekit.experiments.neural_nid.splits import Forecast, Splits, Steps, splits_of
from rulekit.formats.rules import parse_model
from rulekit.learners.neural_nid import NeuralNid
from rulekit.learners.neural_nid.baselines import train_baselines
from rulekit.learners.neural_nid.embeddings import silhouette
from rulekit.learners.neural_nid.settings import PAPER
from rulekit.learners.neural_nid.training import CURVE_POINTS, Curve, seeded
from rulekit.worlds.incline import InclineValley


class Trained(NamedTuple):
    """The paper's network under one reading."""

    reading: Reading
    weights: Weights[Tensor]
    actions: int
    curve: Curve

    def forecast(self, levels: Tensor, actions: Tensor) -> Tensor:
        return predict(self.weights, self.reading, levels, one_hot(actions, self.actions))


def train(splits: Splits, networks: Sequence[tuple[Reading, int]]) -> Iterator[Trained]:
    """One for each reading and seed. The seed decides the recording, the first weights and the order of the steps."""
    objects, actions = len(splits.layout.kinds), len(splits.layout.actions)

    def start(reading: Reading, seed: int) -> Start:
        generator, recording = seeded(seed), splits.training(seed, reading.transitions)
        drawn = torch.randint(len(recording.actions), (reading.steps,), generator=generator)
        first = first_weights(reading, objects, splits.world.length, actions, generator)
        return Start(reading, first, Steps(*(column.char()[drawn] for column in recording)))

    for place in range(0, len(networks), BLOCK):
        starts = [start(*network) for network in networks[place : place + BLOCK]]
        for (reading, _, _), (weights, errors) in zip(starts, descend(starts)):
            bins = np.array_split(errors, min(CURVE_POINTS, len(errors)))
            curve = [(end, float(part.mean())) for end, part in zip(accumulate(map(len, bins)), bins)]
            yield Trained(reading, weights, actions, curve)


def compare(run: Run) -> Iterator[Row]:
    """One kind of model on one world: rollout errors, learning curves, and who is exact on the test split."""
    splits = splits_of(run["world"])
    if run["model"] == "reliable":
        for seed in range(run.seeds):
            yield from ({"seed": seed, **row} for row in _distilled(splits, seed))
        return
    for seed, (forecast, curve) in enumerate(_networks(run, splits)):
        rows = [*_scored(splits, forecast), *_learning(curve)]
        if isinstance(splits.world, InclineValley):
            rows.append(freed_balls(splits, forecast))
        yield from ({"seed": seed, **row} for row in rows)


def ablate(run: Run) -> Iterator[Row]:
    """One reading or, in the study `grid`, each pair of entropy weights: errors, silhouettes and typical embeddings."""
    splits = splits_of(run.parameters.get("world", "incline"))
    world, kinds = splits.world, splits.layout.kinds
    objects = list(product(map(str, kinds), range(world.length)))
    categories = [(color in world.rollers) * world.downhill(cell) for color, cell in objects]
    variants = ENTROPY_GRID if run.parameters.get("study") == "grid" else [{}]
    labels = [{"seed": seed, **each} for each in variants for seed in range(run.seeds * run.parameters.get("times", 1))]
    networks = train(splits, [(Reading.of({**run.parameters, **label}), label["seed"]) for label in labels])
    embeddings = []
    for label, network in zip(labels, networks):
        points = encode(network.weights, network.reading, len(kinds)).flatten(0, 1).numpy()
        embeddings.append((score := silhouette(points, categories) or 0, label["seed"], points))
        summary, *steps = _scored(splits, network.forecast)
        last = {"final_error": steps[-1]["test_error"], "final_cross_entropy": steps[-1]["test_cross_entropy"]}
        yield {**label, **summary, **last, "silhouette": score, "cross_entropy": network.curve[-1][1]}
        yield from ({**label, **step} for step in steps)
    if "terms" in run.parameters:
        _, seed, points = sorted(embeddings)[len(embeddings) // 2]
        for (color, cell), (x, y) in zip(objects, principal_components(points)):
            yield {"seed": seed, "color": color, "position": cell, "downhill": world.downhill(cell), "x": x, "y": y}


def freed_balls(splits: Splits, forecast: Forecast) -> Row:
    """Figure 6: the test steps in which a ball rolls into a cell from which the agent carries a thing off."""
    before, actions, after = splits.whole_steps
    agent = [kind.cls for kind in splits.layout.kinds].index("agent")
    grabbing = torch.tensor([name.startswith("grab") for name in splits.layout.actions])[actions]
    with_agent = before == before[:, agent, None]
    carrying = grabbing & (with_agent.sum(dim=1) > 1)
    step, ball = (carrying[:, None] & ~with_agent & (after == before[:, agent, None])).nonzero(as_tuple=True)
    chances, true = forecast(splits.levels(before[step]), actions[step])[range(len(step)), ball], after[step, ball]
    return {
        "freed_balls": len(step),
        "freed_chance": chances[range(len(step)), true].mean().item(),
        "freed_right": (chances.argmax(dim=1) == true).double().mean().item(),
    }


def _networks(run: Run, splits: Splits) -> Iterator[tuple[Forecast, Curve]]:
    """One for each seed. The baselines train as one ensemble, on one recording."""
    if run["model"] == "paper":
        networks = train(splits, [(Reading.of(run.parameters), seed) for seed in range(run.seeds)])
        return ((network.forecast, network.curve) for network in networks)
    schedule = replace(PAPER.schedule, steps=run["steps"])
    baselines = train_baselines(run["model"], splits.recording(0), run.seeds, run.seed, schedule)
    return ((baseline.forecast, baseline.curve) for baseline in baselines)


def _scored(splits: Splits, forecast: Forecast) -> Iterator[Row]:
    seen, unseen = splits.scores(forecast, "train"), splits.scores(forecast, "test")
    solved = unseen.exact == 1 and splits.solves(forecast)
    yield {"solved": solved, "train_exact": seen.exact, "test_exact": unseen.exact}
    yield from _by_step(
        train_error=seen.compound,
        test_error=unseen.compound,
        train_cross_entropy=seen.cross_entropy,
        test_cross_entropy=unseen.cross_entropy,
    )


def _distilled(splits: Splits, seed: int) -> Iterator[Row]:
    """The reliable preset, scored by its rules as they are printed. Its fidelity is on the test split."""
    learner = NeuralNid(seed).fit(splits.recording(seed))
    rules = parse_model(str(learner.model()))
    seen, unseen = (rollout_error(rules, splits.samples[split]) for split in ("train", "test"))
    solved = unseen.exact == 1 and rollout_error(rules, splits.whole_test).exact == 1
    fresh = {(step.state, step.action) for step in splits.samples["test"]}
    fidelity = fmean(rules.predict(*step).most_likely() == learner.predict(*step).most_likely() for step in fresh)
    yield {"solved": solved, "train_exact": seen.exact, "test_exact": unseen.exact, "fidelity": fidelity}
    yield from _by_step(train_error=seen.compound, test_error=unseen.compound)
    yield from _learning(learner.fit().curve)


def _by_step(**columns: list[float]) -> Iterator[Row]:
    return ({"step": step, **dict(zip(columns, values))} for step, values in enumerate(zip(*columns.values()), 1))


def _learning(curve: Curve) -> Iterator[Row]:
    return ({"training_step": step, "cross_entropy": loss} for step, loss in curve)
