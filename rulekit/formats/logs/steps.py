"""From a log's rows to its transitions."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, pairwise
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError, Span, warn
from rulekit.formats.files import PathLike
from rulekit.formats.logs.cells import parse_cell
from rulekit.formats.logs.rows import Row, Rows
from rulekit.runtime.plain import as_action
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Action, Transition

_MOMENT = attrgetter("episode", "step")


class _Frame(NamedTuple):
    """The rows of one step."""

    episode: Id
    step: int
    action: str
    terminal: bool
    state: State
    span: Span


def read_log(path: PathLike, grid: float | None = None) -> Iterator[Transition]:
    """The transitions of a log. Attributes that have fractions are counted in steps of `grid`."""
    if grid is not None and not 0 < grid < math.inf:
        raise RulekitError(f"`--grid` must be a size above 0, not {grid}")
    log = Rows(Path(path), grid)
    rows: Iterable[Row] = log
    if (stride := _stride(log)) is None:
        rows = _sorted(log)
        stride = _stride(rows)
    if grid is not None and not log.rounded:
        warn(
            "`--grid` changed nothing: it rounds the columns that have fractions, and none has",
            Span(str(path)),
        )
    yield from _transitions(_frames(rows, log), stride, "episode" in log.header.roles)


def _transitions(frames: Iterable[_Frame], stride: float | None, has_episodes: bool) -> Iterator[Transition]:
    """Join each step to the next. In a log without episodes, a step without an action marks an end."""
    strays: list[Span] = []
    for episode in map(itemgetter(1), groupby(frames, attrgetter("episode"))):
        before = first = next(episode)
        for after in episode:
            if before.action and not before.terminal and after.step - before.step == stride:
                yield Transition(before.state, _action(before), after.state, after.terminal, span=before.span)
            elif not before.terminal and (before.action or has_episodes):
                strays.append(before.span)
            before = after
        if before is first and not first.terminal:
            strays.append(first.span)
    if strays:
        warn(
            f"left out this step, which has no action or no next step ({len(strays):,} such in all)",
            strays[0],
        )


def _stride(rows: Iterable[Row]) -> float | None:
    """The least rise of `step` within an episode, or None if the rows are out of order. It reads them all."""
    seen: set[Id] = set()
    stride, ordered = math.inf, True
    for episode, its_rows in groupby(rows, attrgetter("episode")):
        steps = (step for step, _ in groupby(row.step for row in its_rows))
        stride = min(stride, min((later - earlier for earlier, later in pairwise(steps)), default=stride))
        ordered &= episode not in seen
        seen.add(episode)
    return stride if ordered and stride > 0 else None


def _sorted(log: Rows) -> list[Row]:
    rows = list(islice(log, limits.UNSORTED_LOG_ROWS + 1))
    if len(rows) > limits.UNSORTED_LOG_ROWS:
        message = f"a log of over {limits.UNSORTED_LOG_ROWS:,} rows must be sorted by episode and step"
        raise RulekitError(message, Span(str(log.path), rows[-1].line))
    rows.sort(key=lambda row: (_rank(row.episode), row.step))
    return rows


def _frames(rows: Iterable[Row], log: Rows) -> Iterator[_Frame]:
    file = str(log.path)
    for (episode, step), its_rows in groupby(rows, _MOMENT):
        by_id: dict[Id, Row] = {}
        acting: Row | None = None
        for row in its_rows:
            if (other := by_id.setdefault(row.thing.id, row)) is not row:
                missing = " or ".join(f"`{role}`" for role in ("episode", "id") if role not in log.header.roles)
                hint = f"; does the log need a column {missing}?" if missing else ""
                message = f"step {step} has a row for object {row.thing.id} on line {other.line} already{hint}"
                raise RulekitError(message, Span(file, row.line))
            if row.action and acting is None:
                acting = row
            elif row.action and acting and acting.action != row.action:
                earlier = f"`{acting.action}` on line {acting.line}"
                message = f"step {step} has the action `{row.action}` here, but {earlier}"
                raise RulekitError(message, Span(file, row.line))
        state = State.of(by_id[id].thing for id in sorted(by_id, key=_rank))
        terminal = any(row.terminal for row in by_id.values())
        yield _Frame(episode, step, acting.action if acting else "", terminal, state, Span(file, (acting or row).line))


def _action(frame: _Frame) -> Action:
    """`put a b` or `put(a, b)`. An argument is an id or a value, such as `[1, 0]`."""
    call = re.fullmatch(r"([^\s(]+)\((.*)\)", frame.action)
    words = re.findall(r"\[[^][]*\]|\([^()]*\)|[^\s,]+", " ".join(call.groups()) if call else frame.action)
    try:
        return as_action([*words[:1], *(parse_cell(word, ",") for word in words[1:])])
    except RulekitError as error:
        raise error.at(frame.span) from None


def _rank(label: Id) -> tuple[bool, Id]:
    return isinstance(label, str), label
