from dataclasses import replace

import pytest

pytest.importorskip("torch")

from rulekit.experiments.catalog import find_experiment
from rulekit.experiments.neural_nid import trials
from rulekit.experiments.runner import run_experiment
from rulekit.worlds.incline import Incline


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """The numbers of an experiment at a tiny scale, once its figure has been drawn."""

    def run(name, models=(None,)):
        monkeypatch.setattr(trials, "ROLLOUTS", 3)
        monkeypatch.setattr(Incline, "batch_size", 200)
        whole = find_experiment(name)
        tiny = [{**s, "steps": 5} for s in whole.quick_settings if s.get("model") in models]
        experiment = replace(whole, settings=tiny)
        results = run_experiment(experiment, experiment.runs(seeds=2), tmp_path, jobs=1)
        assert results.figure.read_bytes().startswith(b"\x89PNG")
        return results.rows

    return run


def test_untrained_models_have_errors_that_compound(rows):
    found = rows("nid-rollouts", models=("paper", "cnn-1"))
    for model in ("paper", "cnn-1"):
        errors = [row["test_error"] for row in found if row["model"] == model and "step" in row]
        assert len(errors) == 2 * 8
        assert 0 < errors[0] < errors[7] <= 8
    assert [(row["seed"], row["solved"]) for row in found if "solved" in row] == [(0, False), (1, False)] * 2


def test_the_ablations_cover_the_grid_and_show_every_embedding(rows):
    found = rows("nid-ablations")
    assert len({(row["lambda1"], row["lambda2"]) for row in found if row["lambda1"] and row["lambda2"]}) == 16
    shown = {(row["K"], row["attention"], row["terms"]) for row in found if "x" in row}
    assert len(shown) == 4 + 2 + 1
