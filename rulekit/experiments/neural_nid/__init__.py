"""The experiments of the Neural NID paper."""

from collections.abc import Iterable

from rulekit.experiments.base import Experiment, Row, Run, grid
from rulekit.experiments.neural_nid import figures

_PAPER_STEPS, _ABLATION_STEPS, _BASELINE_STEPS, _QUICK_STEPS = 50_000, 20_000, 10_000, 500


def _compare(run: Run) -> Iterable[Row]:
    from rulekit.experiments.neural_nid.trials import compare

    return compare(run)


def _ablate(run: Run) -> Iterable[Row]:
    from rulekit.experiments.neural_nid.trials import ablate

    return ablate(run)


def _models(world: str, paper_steps: int, baseline_steps: int) -> list[Row]:
    return [
        {"world": world, "model": "reliable"},
        {"world": world, "model": "paper", "steps": paper_steps},
        *grid(world=[world], model=["mlp", "cnn-1", "cnn-3"], steps=[baseline_steps]),
    ]


def _encoders(steps: int) -> list[Row]:
    return [
        *grid(K=[4, 8, 16], attention=["dependent"], steps=[steps]),
        {"K": 4, "attention": "independent", "steps": steps},
    ]


def _comparison(name: str, summary: str, world: str) -> Experiment:
    full, quick = _models(world, _PAPER_STEPS, _BASELINE_STEPS), _models(world, _QUICK_STEPS, _QUICK_STEPS)
    return Experiment(name, summary, full, quick, _compare, figures.comparison, seeds=10, neural=True, ensembles=True)


EXPERIMENTS = [
    _comparison(
        "nid-rollouts",
        "Neural NID, Figures 1b, 1c, 2 and 4: rollout errors and learning curves beside MLP, CNN-1, CNN-3.",
        "incline",
    ),
    _comparison("nid-agent", "Neural NID, appendix C: the same on the plane with agent.", "incline-agent"),
    Experiment(
        "nid-ablations",
        "Neural NID, Figures 1d-f and 8-12: embeddings, silhouette against test error, and the ablations.",
        settings=_encoders(_ABLATION_STEPS),
        quick_settings=_encoders(_QUICK_STEPS),
        measure=_ablate,
        draw=figures.ablations,
        seeds=10,
        neural=True,
        ensembles=True,
    ),
]
