"""What a SOURCE names: a world, recordings, or transitions."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from rulekit.errors import RulekitError, Span, choices, counted, warn
from rulekit.formats.files import TABLE_KINDS, PathLike, first_words, kind_of, stem_of
from rulekit.formats.logs.reading import LogOptions, Reading
from rulekit.runtime.model import Model
from rulekit.runtime.plain import as_transition
from rulekit.runtime.transition import Transition
from rulekit.worlds.base import World

if TYPE_CHECKING:
    from rulekit.formats.pddl.reading.traces import Trace

SourceLike = World | PathLike | Iterable[Any]
"""A world or its name, a recording or a DataFrame, several of those, or transitions: triples or mappings."""
AUDITED_STEPS = 5_000
"""The steps of a log in which signs of a slip are sought, which takes several times as long as reading them."""


def open_world(world: World | str, grid: float | None = None) -> World:
    """The world of a name such as `doors:size=12` or `gym:Taxi-v4`."""
    from rulekit.worlds.catalog import make_world

    return world if isinstance(world, World) else make_world(world, grid)


def world_named(name: object, grid: float | None = None) -> World | None:
    """The world that is meant, if one is. A file of the same name comes first."""
    if isinstance(name, World):
        return name
    if not isinstance(name, str) or Path(name[:255]).is_file():
        return None
    from rulekit.worlds.catalog import WORLDS, make_world, names_a_world

    if names_a_world(name) and Path(name[:255]).is_dir():
        warn(f"`{name}` is taken for the built-in world; for the folder, write ./{name}")
    if names_a_world(name) or (":" in name[2:] and not Path(name[:255]).is_dir()):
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
    readings: list[Reading] = field(default_factory=list)
    """What was made of each log that has been read."""

    def first(self, steps: int | None, default: int) -> Iterator[Transition]:
        """The first `steps` transitions; without a number, `default` of a world and all of a recording."""
        return islice(self.transitions, default if steps is None and self.world else steps)


def open_source(
    source: SourceLike,
    model: Model | None = None,
    seed: int = 0,
    grid: float | None = None,
    fill: bool = False,
    **layout: Unpack[LogOptions],
) -> Source:
    """`model` gives the types for trajectories and logs, and `grid` the step to which numbers are rounded.

    `fill` infers the unobserved states of trajectories, which is for learning and never for a score.
    """
    asked = Reading.asked(grid, layout)
    items = iter([source] if _is_named(source) else source)  # type: ignore[arg-type]
    first = next(items, None)
    if not _is_named(first):
        from rulekit.formats.frames import frame_transitions, starts_frames

        if grid or asked.roles or asked.rows:
            warn("`grid` and the options about columns are for files and tables, so they change nothing here")
        given = chain([] if first is None else [first], items)
        return Source(
            "model", frame_transitions(zip(repeat(None), given)) if starts_frames(first) else map(as_transition, given)
        )
    names: list[Any] = [first, *items]
    worlds = [world for name in names if (world := world_named(name, grid))]
    if worlds and len(names) > 1:
        raise RulekitError("give one world, or else recordings only")
    parts = [part for name in names if not worlds for part in ([name] if is_data_frame(name) else _files(Path(name)))]
    if (asked.roles or asked.rows) and not any(map(_is_log, parts)):
        raise RulekitError("--column, --ignore, --changes and --events are for tables, and this source is none")
    if worlds:
        return Source(worlds[0].name, worlds[0].transitions(seed), worlds[0])
    from rulekit.analysis.audit import audited

    if not model and (trajectories := list(filter(_is_trajectory, parts))):
        from rulekit.formats.pddl.reading.sorts import signature_by_use

        model = signature_by_use(trajectories)
    readings: list[Reading] = []
    alone = len(parts) == 1 and isinstance(parts[0], Path)
    name = stem_of(parts[0]) if alone else (model and model.domain) or "model"
    most = AUDITED_STEPS if all(map(_is_log, parts)) else None
    return Source(name, audited(_recorded(parts, model, asked, readings, fill), most), None, readings)


def is_data_frame(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def _is_named(data: object) -> bool:
    return isinstance(data, str | os.PathLike | World) or is_data_frame(data)


def _files(path: Path) -> list[Path]:
    """A folder stands for the files in it."""
    files = sorted(p for p in path.glob("[!.]*") if p.is_file()) if path.is_dir() else [path]
    if not files:
        raise RulekitError("this folder has no files", Span(str(path)))
    return files


def _is_trajectory(part: Any) -> bool:
    return isinstance(part, Path) and kind_of(part) not in TABLE_KINDS and first_words(part).startswith("(")


def _is_log(part: Any) -> bool:
    if not isinstance(part, Path) or kind_of(part) in TABLE_KINDS:
        return True
    other_kind = kind_of(part) in (".json", ".jsonl", ".ndjson", ".rules")
    return not (other_kind or first_words(part).startswith(("(", "{", "[", "rulekit ")))


def _recorded(
    parts: list[Any], model: Model | None, asked: Reading, readings: list[Reading], fill: bool
) -> Iterator[Transition]:
    for (is_log, is_trajectory), some in groupby(parts, lambda part: (_is_log(part), _is_trajectory(part))):
        if is_log:
            from rulekit.formats.logs.log import read_logs

            for log in read_logs(some, asked, model):
                readings.append(log.reading)
                yield from _or_warning(log.transitions(), log.file)
        elif is_trajectory:
            yield from _traced([*some], model, fill)
        else:
            for path in some:
                yield from _or_warning(_read(path, asked.grid), str(path))


def _traced(paths: list[Path], model: Model | None, fill: bool) -> Iterator[Transition]:
    from rulekit.formats.pddl import read_trace

    traces = (read_trace(path, model) for path in paths)
    for path, trace in zip(paths, _filled([*traces], paths[0]) if fill else traces):
        yield from _or_warning(trace.transitions(), str(path))


def _filled(traces: list["Trace"], path: Path) -> list["Trace"]:
    if not (missing := sum(trace.unobserved for trace in traces)):
        return traces
    from rulekit.analysis.unobserved import filled

    if whole := filled(traces):
        count = counted(missing - sum(trace.unobserved for trace in whole), "unobserved state")
        warn(f"filled in {count} by the fewest STRIPS effects that explain the others", Span(str(path)))
    return whole or traces


def _read(path: Path, grid: float | None) -> Iterator[Transition]:
    if first_words(path).startswith("rulekit ") or kind_of(path) == ".rules":
        raise RulekitError("this is a model, where a recording or a world is needed", Span(str(path), 1))
    from rulekit.formats.frames import holds_frames, read_frames
    from rulekit.formats.recordings import read_recording

    return read_frames(path) if holds_frames(path) else read_recording(path, grid)


def _or_warning(transitions: Iterator[Transition], file: str) -> Iterator[Transition]:
    if (first := next(transitions, None)) is None:
        warn("this file has no transition", Span(file, 1))
    else:
        yield first
        yield from transitions
