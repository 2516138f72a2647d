"""The parts of Neural NID, each against the paper's equations or a plain restatement."""

from dataclasses import replace
from itertools import islice
from math import log

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from torch.nn.functional import binary_cross_entropy, conv1d, one_hot

import rulekit
from rulekit.analysis.rollouts import rollout_error
from rulekit.errors import RulekitError
from rulekit.learners.neural_nid.baselines import train_baselines
from rulekit.learners.neural_nid.embeddings import silhouette
from rulekit.learners.neural_nid.layout import find_layout
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.settings import PAPER, RELIABLE, Restart, Schedule
from rulekit.learners.neural_nid.situations import Examples
from rulekit.learners.neural_nid.training import Training, cross_entropy, entropies
from rulekit.runtime.inference import SchemaWatcher
from rulekit.worlds.incline import Incline

RECORDING = list(islice(Incline().transitions(), 800))


def built(settings):
    watcher = SchemaWatcher()
    watcher.see(RECORDING[0])
    layout = find_layout(watcher.schema(), RECORDING, None, None)
    return Network(layout, settings, torch.Generator().manual_seed(0)), Examples.recorded(layout, RECORDING)


def test_the_paper_preset_computes_equations_2_and_4_over_all_cells():
    network, examples = built(PAPER)
    situations = examples.situations.at(None)
    cells = situations.cell[0, :, 0]
    maps = conv1d(one_hot(cells, 12).float()[:, None], network.kernels[0].flip(1)[:, None], padding=1)
    predicted = (network.select(situations)[0, :, :, None] * maps).sum(dim=1).softmax(dim=1)
    steps = examples.counts().argmax(dim=1)
    expected = binary_cross_entropy(predicted, one_hot(cells + steps - 1, 12).float(), reduction="none")
    found = cross_entropy(network, situations, one_hot(steps, 3).float()[None])
    assert torch.allclose(found[0], expected.mean(dim=1), atol=1e-5)


@pytest.mark.parametrize("kind", ["dependent", "independent"])
def test_the_encoder_computes_equations_7_and_8(kind):
    network, _ = built(replace(PAPER, attention=kind))
    Q, V, W = network.Q[0], network.V[0], network.W[0]
    both = torch.cat([torch.eye(4)[2], torch.eye(12)[7]])
    attention = both @ Q.softmax(dim=1) if kind == "independent" else (both @ Q).softmax(dim=0)
    found = network.encode(torch.tensor([[2]]), torch.tensor([[[7]]]))
    assert torch.allclose(found[0, 0], torch.sigmoid(attention @ V) @ W, atol=1e-6)


def test_the_entropy_terms():
    undecided, decided = torch.zeros(4, 4), 50 * torch.eye(4)
    found = entropies(torch.stack([undecided, decided, decided[[0, 0, 1, 1]]]))
    assert torch.allclose(found, torch.tensor([[log(4), log(4)], [0, log(4)], [0, log(2)]]), atol=1e-5)


def test_each_entropy_weight_lowers_its_own_term():
    restarts = (Restart(4), Restart(4, lambda1=1), Restart(4, lambda2=1))
    network, examples = built(replace(PAPER, restarts=restarts, schedule=replace(PAPER.schedule, steps=150)))
    Training(network, examples, torch.Generator()).run()
    plain, first, second = entropies(network.Q).tolist()
    assert first[0] < plain[0] / 2
    assert second[1] < plain[1] / 2


def test_a_restart_computes_alone_what_it_does_in_the_ensemble():
    ensemble, examples = built(RELIABLE)
    together = ensemble.chances(examples.situations)
    for index in (0, 15):
        assert torch.allclose(ensemble.member(index).chances(examples.situations)[0], together[index], atol=1e-6)


def test_silhouette_by_hand():
    points = np.array([[0], [1], [4], [9]], dtype=np.float32)
    assert silhouette(points, "aabc") == pytest.approx((3 / 4 + 2 / 3 + 0 + 0) / 4)
    assert silhouette(points, "aaaa") is None


@pytest.mark.parametrize(("name", "least"), [("mlp", 0.9), ("cnn-1", 0.05), ("cnn-3", 0.8)])
def test_baselines_fit_their_training_data_and_do_not_transfer(name, least):
    [baseline] = train_baselines(name, RECORDING, schedule=Schedule(400, 32, "adam", 0.02))
    assert rollout_error(baseline, RECORDING[:240]).exact >= least
    assert rollout_error(baseline, islice(Incline(split="test").transitions(), 240)).exact < 0.6


def test_baselines_refuse_objects_that_they_cannot_tell_apart():
    with pytest.raises(RulekitError, match="one object of each kind"):
        rulekit.train_baseline("mlp", "belts")
