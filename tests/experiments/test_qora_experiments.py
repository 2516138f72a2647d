from dataclasses import replace
from functools import partial
from itertools import islice
from random import Random

import pytest

from rulekit.experiments.base import Run
from rulekit.experiments.catalog import find_experiment
from rulekit.experiments.qora import plans, trials
from rulekit.experiments.runner import run_experiment
from rulekit.learners.qora import Qora
from rulekit.worlds.catalog import make_world
from rulekit.worlds.grid import the

TINY = {"observations": 20, "more": 10, "tests": 3, "transfer_tests": 1, "tasks": 1, "episodes": 1, "batch": 10}


def run(seed=0, **parameters):
    return Run({"method": "qora", "world": "walls", "tests": 200, **parameters}, seed)


@pytest.mark.parametrize("name", ["networks", "walls", "transfer", "alpha", "samples", "time", "planning"])
def test_every_experiment_draws_its_figure(name, tmp_path):
    whole = find_experiment(f"qora-{name}")
    if whole.neural:
        pytest.importorskip("torch")
    one_of_each = {(s["study"], s["method"]): s for s in reversed(whole.quick_settings) if s["method"] != "mdl"}
    tiny = [{key: TINY.get(key, value) for key, value in s.items()} for s in reversed(one_of_each.values())]
    experiment = replace(whole, settings=tiny)
    results = run_experiment(experiment, experiment.runs(seeds=1), tmp_path, jobs=1)
    assert results.figure.read_bytes().startswith(b"\x89PNG")
    assert {row["study"] for row in results.rows} == {setting["study"] for setting in whole.settings}


def test_the_error_of_no_rules_is_the_share_of_steps_that_move():
    steps = list(islice(make_world("walls").transitions(trials.TEST_SEED), 200))
    assert trials.error(Qora(), "walls", 200) == sum(step.state != step.next for step in steps) / 200


def test_a_curve_falls_to_zero_and_rises_in_a_world_with_more_to_learn():
    settings = run(observations=300, tested_on="walls:size=12", transfer_tests=50, then="complex:n=1", more=10)
    rows = list(trials.learning_curve(settings))
    first = [row["error"] for row in rows if "candidates" in row]
    assert first[0] > 0.3 and first[-1] == 0
    assert [row["transfer_error"] for row in rows if "transfer" in row] == [0]
    assert [(row["seen"], row["error"] > 0) for row in rows if "seen_since" in row] == [(300, True), (310, True)]


def test_a_run_that_is_cut_short_is_not_called_settled():
    [cut], [whole] = (trials.sample_complexity(run(observations=most)) for most in (30, 2_000))
    assert not cut["settled"] and cut["error"] > 0
    assert whole["settled"] and whole["error"] == 0 and 30 < whole["last_error"] < 300


def test_plans_are_the_oracles_only_once_the_rules_are_learned():
    [early], [late] = (plans.planning(run(observations=count, tasks=5)) for count in (0, 300))
    assert (early["reached"], late["reached"], late["optimal"]) == (0, 1, 1)


def test_the_shortest_plan_on_a_line_is_the_distance():
    world = make_world("paths:n=1,cells=12")
    start = world.level(Random(0))
    oracle = partial(world.step, rng=Random(0))
    for path in start.group("path"):
        goal = start.updated([the(start, "player").updated(position=path["position"])])
        assert len(plans.shortest_plan(oracle, world.actions(start), start, goal)) == abs(path["position"])


@pytest.mark.parametrize(("method", "weights"), [("npe", 6_944), ("mhdpa", 2_784)])
def test_a_network_has_about_the_papers_size_and_learns_the_same_from_the_same_seed(method, weights):
    pytest.importorskip("torch")
    settings = run(method=method, observations=100, tests=5, batch=2)
    network = trials.new_pupil(settings).network
    assert sum(part.numel() for part in network.parameters()) == pytest.approx(weights, rel=0.01)
    once, again = ([row["error"] for row in trials.learning_curve(settings)] for _ in range(2))
    assert once == again and once[-1] < once[0] * 0.7


def test_npe_sums_g_over_the_other_objects():
    torch = pytest.importorskip("torch")
    from rulekit.experiments.qora.networks import Npe

    torch.manual_seed(0)
    npe, table, action = Npe(4, 5), torch.rand(5, 4), torch.rand(2, 4, 5)
    rows = torch.tensor([[0, 1, 2, 3], [4, 2, 2, 0]])
    x, *others = npe.f(table[rows[1]])
    context = npe.g_out(sum((npe.g_own(x) + npe.g_other(y)).relu() for y in others))
    assert torch.allclose(npe(table, rows, action)[1, 0], npe.h(torch.cat([x, context, action[1, 0]])), atol=1e-5)
