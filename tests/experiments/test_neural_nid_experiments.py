from dataclasses import replace
from math import log

import pytest

pytest.importorskip("torch")
pytest.importorskip("numba")

import torch

from rulekit.analysis.rollouts import rollout_error
from rulekit.experiments.catalog import find_experiment
from rulekit.experiments.neural_nid import trials
from rulekit.experiments.neural_nid.readings import Reading
from rulekit.experiments.neural_nid.splits import splits_of
from rulekit.experiments.runner import run_experiment
from rulekit.learners.neural_nid.baselines import SCHEDULE, train_baselines


@pytest.fixture
def rows(tmp_path):
    """The numbers of an experiment at a tiny scale, once its figure has been drawn."""

    def run(name, keep=lambda setting: True, seeds=2):
        whole = find_experiment(name)
        experiment = replace(whole, settings=[{**s, "steps": 5} for s in whole.quick_settings if keep(s)])
        results = run_experiment(experiment, experiment.runs(seeds=seeds), tmp_path, jobs=1)
        assert results.figure.read_bytes().startswith(b"\x89PNG")
        return results.rows

    return run


def test_untrained_models_have_errors_that_compound(rows):
    found = rows("nid-rollouts", lambda setting: setting["model"] in ("paper", "cnn-1"))
    for model in ("paper", "cnn-1"):
        errors = [row["test_error"] for row in found if row["model"] == model and "step" in row]
        assert len(errors) == 2 * 8
        assert 0 < errors[0] < errors[7] <= 8
    assert [(row["seed"], row["solved"]) for row in found if "solved" in row] == [(0, False), (1, False)] * 2


def test_the_ablations_cover_the_grid_and_show_every_embedding(rows):
    studies = rows("nid-ablations", lambda setting: setting.get("first_kernels") != "shifts", seeds=1)
    assert len({(row["lambda1"], row["lambda2"]) for row in studies if row["study"] == "grid"}) == 16
    assert len({row["terms"] for row in studies if "x" in row}) == 4


def test_each_reading_gives_another_network(rows):
    found = rows(
        "nid-readings", lambda setting: not setting.keys() & {"transitions", "entropy", "loss", "world"}, seeds=1
    )
    errors = {row["reading"]: row["final_cross_entropy"] for row in found if "solved" in row}
    assert len(set(errors.values())) == len([name for name in errors if not name.startswith("steps")]) > 5


def test_a_network_does_not_depend_on_those_trained_beside_it():
    splits, reading = splits_of("incline"), Reading(steps=200)
    [alone], [_, beside] = (trials.train(splits, [(reading, seed) for seed in seeds]) for seeds in ([1], [0, 1]))
    assert all(map(torch.equal, alone.weights, beside.weights))


def test_scores_on_tensors_are_those_on_states():
    splits = splits_of("incline-valley")
    [baseline] = train_baselines("cnn-3", splits.recording(0, 400), schedule=replace(SCHEDULE, steps=50))
    found, expected = splits.scores(baseline.forecast, "test"), rollout_error(baseline, splits.samples["test"])
    assert found.compound == pytest.approx(expected.compound) and found.exact == expected.exact


def test_the_cross_entropy_of_an_even_guess_adds_up():
    found = splits_of("incline").scores(lambda levels, _: torch.full_like(levels, 1 / 12), "train")
    each = -(log(1 / 12) + 11 * log(11 / 12)) / 12
    assert found.cross_entropy == pytest.approx([each * step for step in range(1, 9)], rel=1e-5)


def test_freed_balls_are_those_that_the_ridges_rule_would_hold_back(monkeypatch):
    splits = splits_of("incline-valley")
    found = trials.freed_balls(splits, lambda levels, _: levels)
    steps = splits.whole_test
    monkeypatch.setattr(type(splits.world), "carried_things_block", True)
    pairs = (zip(step.next.objects, splits.world.step(step.state, step.action, None).objects) for step in steps)
    held = sum(one != other for things in pairs for one, other in things)
    assert found == {"freed_balls": held, "freed_chance": 0, "freed_right": 0}
