"""The runs of each Neural NID experiment. A parameter that a run does not name is that of `Reading`."""

from collections.abc import Iterator
from typing import Any

from rulekit.experiments.base import Row, grid
from rulekit.experiments.neural_nid.readings import Reading

_WEIGHTS = (5e-8, 5e-7, 5e-6, 5e-5)
ENTROPY_GRID = grid(lambda1=_WEIGHTS, lambda2=_WEIGHTS)
_SIZES = {"shifts": (4, 8, 16), "random": (4, 9, 14)}
"""Appendix G's values of K for "fixed" and for random first weights. It does not say what the fixed ones are."""
_TERMS: dict[str, Row] = {
    "both": {},
    "neither": {"lambda1": 0, "lambda2": 0},
    "lambda1 only": {"lambda2": 0},
    "lambda2 only": {"lambda1": 0},
}
_OTHER_CHOICES: dict[str, tuple[Any, ...]] = {
    "selector": ("destination",),
    "entropy": ("pairs",),
    "loss": ("sum",),
    "hidden": (8, 64),
    "maps": (8,),
    "first_kernels": ("shifts",),
    "first_Q": (0.1,),
    "first_VW": (0.3,),
    "smoothing": (0.9,),
    "reach": (2,),
    "transitions": (200, 12_800),
    "steps": (10_000, 200_000),
    "world": ("incline:blockers=fixed",),
}
_HELPFUL: Row = {"loss": "sum", "maps": 8, "entropy": "pairs", "hidden": 8}
"""The choices that lower the training error, besides kernels that start as shifts."""


def models(world: str, baseline_steps: int) -> list[Row]:
    return [
        {"world": world, "model": "reliable"},
        {"world": world, "model": "paper", "steps": Reading.steps},
        *grid(world=[world], model=["mlp", "cnn-1", "cnn-3"], steps=[baseline_steps]),
    ]


def ablations(whole_grid: bool) -> Iterator[Row]:
    """Table 1 with one thing changed, at three `times` the seeds; and appendix G's grid, or its part with K = 4."""
    yield from ({"study": "terms", "terms": terms, **weights, "times": 3} for terms, weights in _TERMS.items())
    yield from grid(study=["K"], K=(8, 16), times=[3])
    yield {"study": "attention", "attention": "independent", "times": 3}
    for kernels, sizes in _SIZES.items():
        yield from grid(study=["grid"], first_kernels=[kernels], K=sizes if whole_grid else [Reading.K])


def readings() -> Iterator[Row]:
    """The `paper` preset's reading, and each open choice made otherwise. Then shifts with the other helpful ones."""
    yield {"reading": "paper"}
    for choice, values in _OTHER_CHOICES.items():
        yield from ({"reading": f"{choice} = {value}", choice: value} for value in values)
    for choice, value in _HELPFUL.items():
        yield {"reading": f"shifts, {choice} = {value}", "first_kernels": "shifts", choice: value}
    yield {"reading": "shifts, all four", "first_kernels": "shifts", **_HELPFUL}
