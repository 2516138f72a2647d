"""The experiments of the Neural NID paper."""

from collections.abc import Iterable

from rulekit.errors import require_extra
from rulekit.experiments.base import Experiment, Row, Run
from rulekit.experiments.neural_nid import figures, settings
from rulekit.experiments.neural_nid.readings import Reading

_BASELINE_STEPS, _QUICK_STEPS = 10_000, 500


def _compare(run: Run) -> Iterable[Row]:
    require_extra("neural", "numba", purpose="training the paper's networks")
    from rulekit.experiments.neural_nid.trials import compare

    return compare(run)


def _ablate(run: Run) -> Iterable[Row]:
    require_extra("neural", "numba", purpose="training the paper's networks")
    from rulekit.experiments.neural_nid.trials import ablate

    return ablate(run)


def _quick(runs: Iterable[Row]) -> list[Row]:
    return [run if run.get("model") == "reliable" else {**run, "steps": _QUICK_STEPS} for run in runs]


def _comparison(name: str, summary: str, world: str) -> Experiment:
    usual = settings.models(world, _BASELINE_STEPS)
    return Experiment(
        name,
        summary,
        usual,
        _quick(usual),
        _compare,
        figures.comparison,
        seeds=10,
        neural=True,
        ensembles=True,
        full_settings=settings.models(world, Reading.steps),
    )


EXPERIMENTS = [
    _comparison(
        "nid-rollouts",
        "Neural NID, Figures 1b, 1c, 2 and 4: rollout errors and learning curves beside MLP, CNN-1, CNN-3.",
        "incline",
    ),
    _comparison("nid-agent", "Neural NID, appendix C: the same on the plane with agent.", "incline-agent"),
    _comparison("nid-valley", "Neural NID, Figures 5-7: the same in the valley, with freed balls.", "incline-valley"),
    Experiment(
        "nid-ablations",
        "Neural NID, Figures 1d-f and 8-12: embeddings, silhouette against test error, and the ablations.",
        settings=[*settings.ablations(whole_grid=False)],
        quick_settings=_quick(settings.ablations(whole_grid=False)),
        measure=_ablate,
        draw=figures.ablations,
        seeds=10,
        neural=True,
        ensembles=True,
        full_settings=[*settings.ablations(whole_grid=True)],
    ),
    Experiment(
        "nid-readings",
        "Neural NID: the errors under each choice that the paper leaves open.",
        settings=[*settings.readings()],
        quick_settings=_quick(settings.readings()),
        measure=_ablate,
        draw=figures.readings,
        seeds=32,
        neural=True,
        ensembles=True,
    ),
]
