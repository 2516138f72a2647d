"""The experiments of the QORA paper, with `mdl` beside `qora` wherever it applies."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from rulekit.experiments.base import Experiment, Row, Run
from rulekit.experiments.qora import figures, plans, settings
from rulekit.experiments.qora.trials import NETWORKS, learning_curve, run_time, sample_complexity

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_QUICK = {"observations": 1_000, "more": 300, "tests": 50, "transfer_tests": 50, "tasks": 10, "episodes": 3}
"""The most of each that a quick run takes."""
_FULL = {"networks": 2_000_000, "fish": 150_000, "complex": 500_000}
"""The paper's observations, for the studies that usually take fewer."""
_FULL_SEEDS = 100


def _experiment(
    name: str,
    summary: str,
    runs: Iterable[Row],
    measure: Callable[[Run], Iterable[Row]],
    draw: Callable[[Figure, list[Row]], None],
    seeds: int = 3,
) -> Experiment:
    usual = list(runs)
    quick = [{**run, **{key: min(run[key], most) for key, most in _QUICK.items() if key in run}} for run in usual]
    full = [
        {**run, "observations": _FULL[run["study"]]} if run["study"] in _FULL and run["method"] != "mdl" else run
        for run in usual
    ]
    networks = [run["method"] in NETWORKS for run in usual]
    return Experiment(
        name,
        summary,
        usual,
        quick,
        measure,
        draw,
        seeds,
        neural=any(networks),
        full_settings=full,
        full_seeds=seeds if all(networks) else _FULL_SEEDS,
    )


EXPERIMENTS = [
    _experiment(
        "qora-networks",
        "QORA, Figures 1a and 1b: the NPE and MHDPA networks on walls.",
        settings.networks(),
        learning_curve,
        figures.networks,
        seeds=1,
    ),
    _experiment(
        "qora-walls",
        "QORA, Figures 1c and 1d: walls by the steps a level, and transfer to 128x128.",
        settings.walls(),
        learning_curve,
        figures.walls,
        seeds=5,
    ),
    _experiment(
        "qora-transfer",
        "QORA, Figure 2: continual learning on doors, more fish, pre-training on lights, complex(4).",
        settings.transfer(),
        learning_curve,
        figures.transfer,
    ),
    _experiment(
        "qora-alpha",
        "QORA, Figure 3: the error and the candidates as alpha varies.",
        settings.alpha(),
        learning_curve,
        figures.alpha,
    ),
    _experiment(
        "qora-samples",
        "QORA, Figure 4: observations to the last error as worlds grow.",
        settings.samples(),
        sample_complexity,
        figures.samples,
    ),
    _experiment(
        "qora-time",
        "QORA, Figures 5 and 6: the time of an observation, also beside NPE.",
        settings.times(),
        run_time,
        figures.times,
    ),
    _experiment(
        "qora-planning",
        "QORA, section 4.6: plans under learned rules beside an oracle's.",
        settings.planning(),
        plans.planning,
        figures.planning,
    ),
]
