"""Scoring a model on a source, and recording a world."""

from collections.abc import Iterator
from typing import Unpack

from rulekit.analysis.scores import Scores, score
from rulekit.api.models import ModelLike, load
from rulekit.api.sources import SourceLike, open_source, open_world
from rulekit.errors import RulekitError
from rulekit.formats.files import TABLE_KINDS, PathLike, kind_of
from rulekit.formats.logs.reading import LogOptions
from rulekit.runtime.transition import Transition
from rulekit.worlds.base import World

WORLD_STEPS = 3_000
"""How many transitions of a world are scored or recorded by default."""


def evaluate(
    model: ModelLike,
    source: SourceLike,
    *,
    steps: int | None = None,
    seed: int = 1,
    grid: float | None = None,
    **layout: Unpack[LogOptions],
) -> Scores:
    """Score a model on recordings, or on fresh play in a world: the default seed is not the one of `learn`."""
    model = load(model)
    scores = score(model, open_source(source, model, seed, grid, **layout).first(steps, WORLD_STEPS))
    if not scores.transitions:
        raise RulekitError("there is no transition to score")
    return scores


def transitions(
    source: SourceLike,
    *,
    steps: int | None = None,
    seed: int = 0,
    grid: float | None = None,
    **layout: Unpack[LogOptions],
) -> Iterator[Transition]:
    """The transitions of recordings, or of random play in a world: 3,000 of those unless `steps` says more."""
    return open_source(source, None, seed, grid, **layout).first(steps, WORLD_STEPS)


def record(
    world: World | str, path: PathLike, *, steps: int = WORLD_STEPS, seed: int = 0, grid: float | None = None
) -> None:
    """Write random play in a world as JSON Lines, compressed if the name ends in .gz or .xz."""
    from rulekit.formats.recordings import write_recording

    if kind_of(path) in (*TABLE_KINDS, ".rules", ".pddl"):
        raise RulekitError(f"a recording is JSON Lines, so name it .jsonl, not {kind_of(path)}")
    write_recording(path, transitions(open_world(world, grid), steps=steps, seed=seed))
