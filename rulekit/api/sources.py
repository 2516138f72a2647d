"""What a SOURCE names: a world, recordings, or transitions."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rulekit.errors import RulekitError, Span, choices, warn
from rulekit.formats.files import TABLE_KINDS, PathLike, first_words, kind_of, stem_of
from rulekit.runtime.model import Model
from rulekit.runtime.plain import as_transition
from rulekit.runtime.transition import Transition
from rulekit.worlds.base import World
from rulekit.worlds.catalog import WORLDS, make_world, names_a_world

SourceLike = World | PathLike | Iterable[Any]
"""A world or its name, a recording, several recordings, or transitions: `(state, action, next)` or mappings."""


def open_world(world: World | str, grid: float | None = None) -> World:
    """The world of a name such as `doors:size=12` or `gym:Taxi-v4`."""
    return world if isinstance(world, World) else make_world(world, grid)


def world_named(name: object, grid: float | None = None) -> World | None:
    """The world that is meant, if one is. A file of the same name comes first."""
    if isinstance(name, World):
        return name
    if not isinstance(name, str) or Path(name[:255]).is_file():
        return None
    if names_a_world(name) or ":" in name[2:]:
        return make_world(name, grid)
    if name.isidentifier() and not Path(name[:255]).exists():
        raise RulekitError(f"there is no file or world `{name}`{choices([*WORLDS, 'gym:ENV_ID'])}")
    return None


@dataclass(frozen=True)
class Source:
    """Transitions, read as they are needed. Those of a world never end."""

    name: str
    transitions: Iterator[Transition]
    world: World | None = None

    def first(self, steps: int | None, default: int) -> Iterator[Transition]:
        """The first `steps` transitions; without a number, `default` of a world and all of a recording."""
        return islice(self.transitions, default if steps is None and self.world else steps)


def open_source(source: SourceLike, model: Model | None = None, seed: int = 0, grid: float | None = None) -> Source:
    """`model` gives the types for PDDL trajectories, and `grid` the step to which other numbers are rounded."""
    items = iter([source] if isinstance(source, str | os.PathLike | World) else source)
    first = next(items, None)
    if not isinstance(first, str | os.PathLike | World):
        given = chain([] if first is None else [first], items)
        return Source("model", map(as_transition, given))
    names: list[Any] = [first, *items]
    worlds = [world for name in names if (world := world_named(name, grid))]
    if worlds and len(names) > 1:
        raise RulekitError("give one world, or else recordings only")
    if worlds:
        return Source(worlds[0].name, worlds[0].transitions(seed), worlds[0])
    from rulekit.analysis.audit import audited

    paths = [path for name in names for path in _files(Path(name))]
    if not model and (trajectories := list(filter(_is_trajectory, paths))):
        from rulekit.formats.pddl.reading.sorts import signature_by_use

        model = signature_by_use(trajectories)
    recorded = chain.from_iterable(_read(path, model, grid) for path in paths)
    name = stem_of(paths[0]) if len(paths) == 1 else (model and model.domain) or "model"
    return Source(name, audited(recorded))


def _files(path: Path) -> list[Path]:
    """A folder stands for the files in it."""
    files = sorted(p for p in path.glob("[!.]*") if p.is_file()) if path.is_dir() else [path]
    if not files:
        raise RulekitError("this folder has no files", Span(str(path)))
    return files


def _is_trajectory(path: Path) -> bool:
    return kind_of(path) not in TABLE_KINDS and first_words(path).startswith("(")


def _read(path: Path, model: Model | None, grid: float | None) -> Iterator[Transition]:
    start, kind = first_words(path), kind_of(path)
    if start.startswith("rulekit ") or kind == ".rules":
        raise RulekitError("this is a model, where a recording or a world is needed", Span(str(path), 1))
    if _is_trajectory(path):
        from rulekit.formats.pddl import read_trajectory

        transitions = read_trajectory(path, model)
    elif kind in (".json", ".jsonl", ".ndjson") or (kind not in TABLE_KINDS and start.startswith(("{", "["))):
        from rulekit.formats.frames import holds_frames, read_frames
        from rulekit.formats.recordings import read_recording

        transitions = read_frames(path) if holds_frames(path) else read_recording(path, grid)
    else:
        from rulekit.formats.logs import read_log

        transitions = read_log(path, grid)
    if (first := next(transitions, None)) is None:
        warn("this file has no transition", Span(str(path), 1))
    else:
        yield first
        yield from transitions
