"""The experiments of the Neural NID paper. A run trains `members` networks, the paper's seeds, at once."""

from collections.abc import Iterable

from rulekit.experiments.base import Experiment, Row, Run
from rulekit.experiments.neural_nid import figures

_PAPER_STEPS, _BASELINE_STEPS, _QUICK_STEPS = 50_000, 10_000, 500
_MEMBERS = 10


def _compare(run: Run) -> Iterable[Row]:
    from rulekit.experiments.neural_nid.trials import compare

    return compare(run)


def _ablate(run: Run) -> Iterable[Row]:
    from rulekit.experiments.neural_nid.trials import ablate

    return ablate(run)


def _comparison(name: str, summary: str, world: str) -> Experiment:
    steps = {"reliable": None, "paper": _PAPER_STEPS} | dict.fromkeys(("mlp", "cnn-1", "cnn-3"), _BASELINE_STEPS)
    full = [{"world": world, "model": model, "members": _MEMBERS, "steps": n} for model, n in steps.items()]
    quick = [{**setting, "members": 1, "steps": setting["steps"] and _QUICK_STEPS} for setting in full]
    return Experiment(name, summary, full, quick, _compare, figures.comparison, seeds=1, neural=True)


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
        settings=[{"members": _MEMBERS, "steps": _PAPER_STEPS}],
        quick_settings=[{"members": 2, "steps": _QUICK_STEPS}],
        measure=_ablate,
        draw=figures.ablations,
        seeds=1,
        neural=True,
    ),
]
