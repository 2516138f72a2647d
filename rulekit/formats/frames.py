"""Recordings of frames: a legend, and then a frame a line with the action taken in it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from rulekit.errors import RulekitError, Span, counted, warn
from rulekit.formats.files import PathLike, read_lines
from rulekit.formats.recordings import check_keys
from rulekit.runtime.frames import check_sizes
from rulekit.runtime.legends import Legend, as_frame
from rulekit.runtime.plain import as_action, as_reward
from rulekit.runtime.transition import Transition

_SHAPE = 'a line is {"legend": {...}} or {"grid": [...], "action": ...}, in lower case'


class _Line(msgspec.Struct):
    legend: Any = None
    grid: Any = None
    attributes: Any = None
    action: Any = None
    next: Any = None
    terminal: Any = None
    reward: Any = None
    episode: Any = None


def starts_frames(line: object) -> bool:
    """Whether this is the first line of a recording of frames."""
    keys = {str(key).lower() for key in line} if isinstance(line, Mapping) else set()
    return "state" not in keys and not keys.isdisjoint(("legend", "grid"))


def holds_frames(path: PathLike) -> bool:
    first = next((text for _, text in read_lines(path) if not text.isspace()), "")
    with suppress(msgspec.DecodeError, RecursionError):
        return starts_frames(msgspec.json.decode(first, type=dict[str, msgspec.Raw]))
    return False


def read_frames(path: PathLike) -> Iterator[Transition]:
    texts = ((Span(str(path), number), text) for number, text in read_lines(path) if not text.isspace())
    return frame_transitions((span, _decoded(text, span)) for span, text in texts)


def frame_transitions(lines: Iterable[tuple[Span | None, Any]]) -> Iterator[Transition]:
    """A frame without a `next` leads to the following one of the same `episode`. A legend holds until the next."""
    legend, episode, known = None, None, set[str]()
    unfinished: dict[str, Transition] = {}
    idle: Span | None = None
    gaps: list[Span] = []
    for span, data in lines:
        try:
            line = _checked(data)
            if not known.issuperset(data):
                check_keys(data.keys() - known, {*_Line.__struct_fields__} - data.keys(), span)
                known.update(data)
            legend = legend if line.legend is None else Legend(line.legend)
            if line.grid is None:
                continue
            state = as_frame(line.grid, legend, line.attributes)
            if earlier := unfinished.pop(str(line.episode), None):
                check_sizes(earlier.state, state)
                yield replace(earlier, next=state, terminal=line.terminal and line.next is None)
            gaps += [idle] if idle and episode == line.episode else []
            episode, idle = line.episode, None
            if line.next is not None:
                check_sizes(state, after := as_frame(line.next, legend, line.attributes))
                yield Transition(state, as_action(line.action), after, line.terminal, as_reward(line.reward), span=span)
            elif not line.terminal and line.action in (None, ""):
                idle = None if episode is None else span
            elif not line.terminal:
                action, reward = as_action(line.action), as_reward(line.reward)
                unfinished[str(episode)] = Transition(state, action, state, reward=reward, span=span)
        except RulekitError as error:
            raise error.at(span) from None
    if gaps:
        warn(f"this frame has no action, but its episode goes on; {counted(len(gaps), 'step')} left out", gaps[0])


def _decoded(text: str, span: Span) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RulekitError(f"a recording has one JSON object on each line: {error}", span) from None


def _checked(data: Any) -> _Line:
    try:
        line = msgspec.convert(data, _Line)
        terminal = getattr(line.terminal, "tolist", lambda: line.terminal)()
        line.terminal = bool(msgspec.convert(terminal, bool | None, strict=False))
    except msgspec.ValidationError as error:
        raise RulekitError(f"{_SHAPE}: {error}") from None
    if line.legend is None and line.grid is None:
        raise RulekitError(_SHAPE)
    if line.next is not None and line.action is None:
        raise RulekitError('a transition needs an "action"')
    return line
