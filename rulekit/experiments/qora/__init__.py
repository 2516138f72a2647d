"""The experiments of the QORA paper, with `mdl` beside `qora` wherever it applies."""

from collections.abc import Iterable

from rulekit.experiments.base import Experiment, Row
from rulekit.experiments.qora import figures, plans, settings
from rulekit.experiments.qora.trials import learning_curve, run_time, sample_complexity

_QUICK = {"observations": 1_000, "more": 300, "tests": 50, "transfer_tests": 50, "tasks": 10, "episodes": 3}
"""The most of each that a quick run takes."""


def _scales(runs: Iterable[Row]) -> tuple[list[Row], list[Row]]:
    """The settings, and those of `--quick`."""
    full = list(runs)
    return full, [{**run, **{key: min(run[key], most) for key, most in _QUICK.items() if key in run}} for run in full]


EXPERIMENTS = [
    Experiment(
        "qora-networks",
        "QORA, Figures 1a and 1b: the NPE and MHDPA networks on walls.",
        *_scales(settings.networks()),
        learning_curve,
        figures.networks,
        seeds=1,
        neural=True,
    ),
    Experiment(
        "qora-walls",
        "QORA, Figures 1c and 1d: walls by the steps a level, and transfer to 128x128.",
        *_scales(settings.walls()),
        learning_curve,
        figures.walls,
    ),
    Experiment(
        "qora-transfer",
        "QORA, Figure 2: continual learning on doors, more fish, pre-training on lights, complex(4).",
        *_scales(settings.transfer()),
        learning_curve,
        figures.transfer,
        seeds=3,
    ),
    Experiment(
        "qora-alpha",
        "QORA, Figure 3: the error and the candidates as alpha varies.",
        *_scales(settings.alpha()),
        learning_curve,
        figures.alpha,
        seeds=3,
    ),
    Experiment(
        "qora-samples",
        "QORA, Figure 4: observations to the last error as worlds grow.",
        *_scales(settings.samples()),
        sample_complexity,
        figures.samples,
        seeds=3,
    ),
    Experiment(
        "qora-time",
        "QORA, Figures 5 and 6: the time of an observation, also beside NPE.",
        *_scales(settings.times()),
        run_time,
        figures.times,
        seeds=3,
        neural=True,
    ),
    Experiment(
        "qora-planning",
        "QORA, section 4.6: plans under learned rules beside an oracle's.",
        *_scales(settings.planning()),
        plans.planning,
        figures.planning,
        seeds=3,
    ),
]
