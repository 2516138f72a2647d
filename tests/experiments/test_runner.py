import csv
import os
import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import typer
from matplotlib.figure import Figure
from typer.testing import CliRunner

from rulekit.cli.bench import bench
from rulekit.errors import RulekitError, RulekitWarning
from rulekit.experiments import catalog
from rulekit.experiments.base import Experiment, grid
from rulekit.experiments.figures import curves, panels
from rulekit.experiments.runner import run_experiment


def dice(refuse=lambda run: False):
    def measure(run):
        if refuse(run):
            raise KeyboardInterrupt
        rng = Random(run.seed)
        return [{"throw": n, "eyes": np.float32(rng.randint(1, run["sides"]))} for n in range(3)]

    def draw(figure, rows):
        curves(panels(figure, "Dice")[0], rows, "throw", "eyes", by="sides")

    return Experiment("dice", "Throws.", grid(sides=[6, 20]), grid(sides=[6]), measure, draw, seeds=2)


def run(experiment, folder, jobs=1, **options):
    return run_experiment(experiment, experiment.runs(), folder, jobs, **options)


def where():
    return replace(dice(), measure=lambda run: [{"process": os.getpid()}])


def test_the_table_has_every_row_with_its_parameters_and_seed(tmp_path):
    results = run(dice(), tmp_path)
    lines = results.table.read_text().splitlines()
    assert lines[:2] == ["sides,seed,throw,eyes", f"6,0,0,{Random(0).randint(1, 6)}.0"]
    assert len(lines) == 1 + 2 * 2 * 3
    assert results.figure.read_bytes().startswith(b"\x89PNG")


def test_the_files_do_not_depend_on_the_number_of_workers(tmp_path):
    one, two = run(dice(), tmp_path / "one"), run(dice(), tmp_path / "two", jobs=2)
    assert one.table.read_bytes() == two.table.read_bytes()
    assert one.figure.read_bytes() == two.figure.read_bytes()


def test_a_worker_that_dies_is_a_plain_error(tmp_path):
    with pytest.raises(RulekitError, match="a worker died"):
        run(replace(dice(), measure=lambda run: os._exit(1)), tmp_path, jobs=2)


def test_a_dask_cluster_does_the_work_and_gives_the_same_numbers(tmp_path):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster:
        there = run(dice(), tmp_path / "there", jobs=-1, scheduler=cluster.scheduler_address)
        workers = run(where(), tmp_path / "where", scheduler=cluster.scheduler_address)
        assert {row["process"] for row in workers.rows} == {cluster.workers[0].pid}
    assert there.rows == run(dice(), tmp_path / "here").rows


def test_an_ensemble_is_one_run_for_all_seeds(tmp_path):
    experiment = replace(dice(), ensembles=True, measure=lambda run: [{"seed": n} for n in range(run.seeds)])
    assert len(experiment.runs()) == 2
    assert [row["seed"] for row in run(experiment, tmp_path).rows] == [0, 1, 0, 1]
    with pytest.warns(RulekitWarning, match="bak"):
        assert run(replace(experiment, seeds=3), tmp_path).reused == 0


def test_the_full_scale_is_the_usual_one_unless_it_is_stated():
    assert dice().runs(full=True) == dice().runs()
    larger = replace(dice(), full_settings=grid(sides=[100]), full_seeds=3)
    assert [(run["sides"], run.seed) for run in larger.runs(full=True)] == [(100, 0), (100, 1), (100, 2)]
    assert len(larger.runs(seeds=1, full=True)) == 1


def test_a_bad_scheduler_address_is_a_plain_error(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(RulekitError, match="no Dask scheduler"):
        run(dice(), tmp_path, scheduler="nonsense://127.0.0.1")


def test_an_interrupted_run_resumes(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(dice(refuse=lambda run: run["sides"] == 20), tmp_path)
    resumed = run(dice(refuse=lambda run: run["sides"] == 6), tmp_path)
    assert resumed.reused == 2
    assert resumed.rows == run(dice(), tmp_path / "whole").rows


def test_runs_of_other_parameters_are_not_reused(tmp_path):
    run(dice(), tmp_path)
    with pytest.warns(RulekitWarning, match="bak"):
        results = run(replace(dice(), settings=grid(sides=[6, 8])), tmp_path)
    assert results.reused == 2
    assert {row["sides"] for row in results.rows} == {6, 8}


@pytest.mark.parametrize("text", ["", '[{"sides": ', "[3]"])
def test_a_damaged_run_is_named(tmp_path, text):
    file = next(run(dice(), tmp_path).kept.iterdir())
    file.write_text(text)
    with pytest.raises(RulekitError, match=file.name):
        run(dice(), tmp_path)


def test_a_folder_that_cannot_be_written_is_refused_before_any_run(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RulekitError, match="cannot write"):
        run(dice(refuse=lambda run: pytest.fail("measured")), tmp_path / "file")


def test_cells_stay_text(tmp_path):
    experiment = replace(dice(), measure=lambda run: [{"rule": "=1+1", "note": 'a, "b"\nc', "gain": -1}])
    with run(experiment, tmp_path).table.open(newline="") as file:
        assert list(csv.reader(file))[1][2:] == ["'=1+1", 'a, "b"\nc', "-1"]


def test_a_curve_is_the_mean_over_seeds():
    rows = [{"x": x, "y": x + seed, "method": "a"} for x in (2, 1) for seed in (0, 2)]
    [axes] = panels(Figure(), "title")
    curves(axes, [*rows, {"x": 1, "y": None, "method": "a"}], "x", "y", by="method")
    assert axes.lines[0].get_xydata().tolist() == [[1, 2], [2, 3]]


def test_the_command_lists_runs_and_suggests(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "experiments", lambda: {"dice": dice()})
    app = typer.Typer()
    app.command()(bench)
    invoke = CliRunner().invoke
    assert "Throws." in invoke(app, []).output
    assert invoke(app, ["dice", "--quick", "--seeds", "3", "--jobs", "1", "-o", str(tmp_path)]).exit_code == 0
    assert len((tmp_path / "dice.csv").read_text().splitlines()) == 1 + 3 * 3
    assert "not both" in str(invoke(app, ["dice", "--jobs", "1", "--scheduler", "127.0.0.1:8786"]).exception)
    assert "not both" in str(invoke(app, ["dice", "--quick", "--full"]).exception)
    assert "did you mean `dice`" in str(invoke(app, ["dize"]).exception)


def test_listing_imports_nothing_heavy():
    code = "import sys; from rulekit.cli.bench import bench; bench(); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "matplotlib", "distributed"} & set(words.split())
