"""The paper's equations, one number at a time, against the three places where rulekit computes them."""

from dataclasses import replace
from itertools import product
from math import exp, log

import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("numba")

import torch
from torch.nn.functional import one_hot

from rulekit.experiments.neural_nid import equations
from rulekit.experiments.neural_nid.descent import Start, descend
from rulekit.experiments.neural_nid.equations import Weights, first_weights
from rulekit.experiments.neural_nid.readings import Reading
from rulekit.experiments.neural_nid.splits import Steps, splits_of
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.settings import PAPER
from rulekit.learners.neural_nid.situations import Examples
from rulekit.learners.neural_nid.training import cross_entropy, entropies

OBJECTS, CELLS, ACTIONS = 3, 5, 2
USUAL = Reading(lambda1=0.03, lambda2=0.2, hidden=5)
READINGS = [
    USUAL,
    replace(USUAL, selector="destination", loss="sum", maps=4, smoothing=0.9),
    replace(USUAL, attention="independent", first_kernels="shifts", K=3),
    replace(USUAL, entropy="pairs", reach=2),
    replace(USUAL, selector="destination", reach=2),
]


def drawn(reading):
    generator = torch.Generator().manual_seed(0)
    weights = first_weights(reading, OBJECTS, CELLS, ACTIONS, generator)
    for bias in (weights.hidden_bias, weights.output_bias):
        bias.normal_(generator=generator)
    return weights, generator


def softmax(scores):
    return np.array([exp(score) for score in scores]) / sum(map(exp, scores))


def transcribed(w, reading, x, a):
    """Section 2.2 and equations 2, 4, 5, 7 and 8."""
    S = reading.reach

    def at(o, p):
        return x[o, p] if 0 <= p < CELLS else 0

    def P(o, p):
        rows = w.Q[o], w.Q[OBJECTS + p]
        attention = softmax(sum(rows)) if reading.attention == "dependent" else sum(map(softmax, rows))
        theta = 1 / (1 + np.exp(-attention @ w.V)) @ w.W
        others = [other for other in range(OBJECTS) if other != o]
        edges = sum(w.M[n + S] * at(other, p + n) for other in others for n in range(-S, S + 1))
        hidden = np.tanh([*theta, *edges, *np.eye(ACTIONS)[a]] @ w.hidden + w.hidden_bias)
        return softmax(hidden @ w.output + w.output_bias)

    def score(o, to):
        return sum(
            P(o, to if reading.selector == "destination" else to - n)[z] * w.kernels[z, n + S] * x[o, to - n]
            for z, n in product(range(reading.maps), range(-S, S + 1))
            if 0 <= to - n < CELLS
        )

    return np.array([softmax([score(o, to) for to in range(CELLS)]) for o in range(OBJECTS)])


@pytest.mark.parametrize("reading", READINGS)
def test_the_prediction_and_the_loss_are_the_papers(reading):
    weights, generator = drawn(reading)
    w = Weights(*(part.numpy() for part in weights))
    x = torch.rand(1, OBJECTS, CELLS, generator=generator).double().softmax(dim=-1)
    e_a, after = torch.tensor([[0.0, 1.0]]), one_hot(torch.tensor([[0, 4, 2]]), CELLS).double()
    predicted = transcribed(w, reading, x[0].numpy(), 1)
    assert equations.predict(weights, reading, x, e_a)[0].numpy() == pytest.approx(predicted)

    error = -sum(log(q if true else 1 - q) for q, true in zip(predicted.flat, after.flatten()))
    pairs = [o + p for o, p in product(w.Q[:OBJECTS], w.Q[OBJECTS:])]
    P = [softmax(row) for row in (w.Q if reading.entropy == "rows" else pairs)]
    first = sum(chance / len(P) * log(chance) for row in P for chance in row)
    second = sum(chance * log(chance) for chance in sum(P) / len(P))
    expected = error / (predicted.size if reading.loss == "mean" else 1) - 0.03 * first - 0.2 * second
    assert equations.loss(weights, reading, x, e_a, after).item() == pytest.approx(expected)


@pytest.mark.parametrize("reading", READINGS)
def test_the_compiled_descent_is_torchs_rmsprop_on_that_loss(reading):
    first, generator = drawn(reading)
    before, actions = torch.randint(CELLS, (20, OBJECTS), generator=generator), torch.arange(20) % ACTIONS
    after = (before + torch.randint(-1, 2, before.shape, generator=generator)).clamp(0, CELLS - 1)
    steps = Steps(before, actions, after)
    other = Start(replace(reading, lambda1=1), Weights(*(-part for part in first)), Steps(after, actions, before))
    _, (found, errors) = descend([other, Start(reading, first, steps)])

    weights, plain = Weights(*(part.requires_grad_() for part in first)), replace(reading, lambda1=0, lambda2=0)
    optimizer = torch.optim.RMSprop(weights, 0.01, alpha=reading.smoothing)
    columns = one_hot(before, CELLS), one_hot(actions, ACTIONS), one_hot(after, CELLS)
    for error, *step in zip(errors, *(column.double()[:, None] for column in columns)):
        assert error == pytest.approx(equations.loss(weights, replace(plain, loss="mean"), *step).item(), rel=1e-3)
        optimizer.zero_grad()
        equations.loss(weights, reading, *step).backward()
        optimizer.step()
    for ours, torchs in zip(found, weights):
        assert torch.allclose(ours.double(), torchs, atol=1e-3)


@pytest.mark.parametrize("attention", ["dependent", "independent"])
def test_the_paper_preset_has_the_same_loss(attention):
    splits, reading = splits_of("incline-agent"), Reading(attention=attention, lambda1=0.03, lambda2=0.2)
    layout, recording = splits.layout, splits.recording(0, 40)
    network = Network(layout, replace(PAPER, attention=attention), torch.Generator().manual_seed(0))
    dense = [*network.hidden.parameters(), *network.output.parameters()]
    parts = [network.Q, network.V, network.W, network.M, *dense, network.kernels]
    weights = Weights(*(part[0].squeeze(0) for part in parts))
    before, actions, after = splits.steps(recording)
    expected = equations.loss(weights, reading, splits.levels(before), one_hot(actions, 4), splits.levels(after))

    examples = Examples.recorded(layout, recording)
    situations, truth = examples.situations.at(examples.members.view(1, -1)), one_hot(examples.steps.view(1, -1), 3)
    found = cross_entropy(network, situations, truth.float()).mean() + entropies(network.Q) @ torch.tensor([0.03, 0.2])
    assert found.item() == pytest.approx(expected.item(), rel=1e-5)
