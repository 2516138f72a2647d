"""Recordings of frames in JSON Lines: a legend, and then a frame a line with the action taken in it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from rulekit.errors import RulekitError, Span
from rulekit.formats.files import PathLike, read_lines
from rulekit.runtime.frames import check_sizes
from rulekit.runtime.legends import Legend, as_frame
from rulekit.runtime.plain import as_action, as_reward
from rulekit.runtime.transition import Transition


class _Line(msgspec.Struct):
    legend: Any = None
    grid: Any = None
    attributes: Any = None
    action: Any = None
    terminal: bool | None = None
    reward: Any = None
    episode: Any = None


def holds_frames(path: PathLike) -> bool:
    first = next((text for _, text in read_lines(path) if not text.isspace()), "")
    with suppress(msgspec.DecodeError, RecursionError):
        keys = {key.lower() for key in msgspec.json.decode(first, type=dict[str, msgspec.Raw])}
        return "state" not in keys and not keys.isdisjoint(("legend", "grid"))
    return False


def read_frames(path: PathLike) -> Iterator[Transition]:
    """A frame leads to the following one of the same `episode`. A legend holds until the next."""
    legend, episode = None, None
    unfinished: Transition | None = None
    for span, line in _lines(path):
        try:
            legend = legend if line.legend is None else Legend(line.legend)
            if line.grid is None:
                continue
            state = as_frame(line.grid, legend, line.attributes)
            if unfinished and episode == line.episode:
                check_sizes(unfinished.state, state)
                yield replace(unfinished, next=state, terminal=bool(line.terminal))
            unfinished, episode = None, line.episode
            if not line.terminal and line.action not in (None, ""):
                unfinished = Transition(state, as_action(line.action), state, reward=as_reward(line.reward), span=span)
        except RulekitError as error:
            raise error.at(span) from None


def _lines(path: PathLike) -> Iterator[tuple[Span, _Line]]:
    decoder = msgspec.json.Decoder(_Line, strict=False)
    shape = 'a line is {"legend": {...}} or {"grid": [...], "action": ...}, in lower case'
    lines = ((Span(str(path), number), text) for number, text in read_lines(path) if not text.isspace())
    for span, text in lines:
        try:
            line = decoder.decode(text)
        except msgspec.ValidationError as error:
            raise RulekitError(f"{shape}: {error}", span) from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise RulekitError(f"a recording has one JSON object on each line: {error}", span) from None
        if line.legend is None and line.grid is None:
            raise RulekitError(shape, span)
        yield span, line
