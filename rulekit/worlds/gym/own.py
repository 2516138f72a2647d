"""Any other environment as objects: through its author's function, or else as a frame or a table of variables."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from rulekit.errors import RulekitError
from rulekit.logic.substitution import fresh
from rulekit.logic.types import Value
from rulekit.runtime.legends import Legend, as_frame
from rulekit.runtime.plain import StateLike, as_state, on_grid
from rulekit.runtime.state import Object, State
from rulekit.runtime.values import as_name, as_number, as_value
from rulekit.worlds.gym.adapter import Adapter

Objects = Callable[[Any], StateLike]
"""From an observation to a state, in any form that a recording may have."""

_ADVICE = (
    "to say what objects they show, give `GymWorld` a function `objects`, or the environment a method of that name"
)


class Own(Adapter):
    def __init__(self, env: Any, objects: Objects) -> None:
        super().__init__(env)
        self._objects = objects

    def state(self, observation: Any) -> State:
        return as_state(self._objects(observation))


def observed(observation: Any, legend: Legend | None, grid: float | None) -> State:
    """An array of two or three axes is a frame. All other parts are attributes of its grid, or else of one object."""
    frames, attributes = [], dict[str, Value]()
    for name, part in _parts(observation, ""):
        if part.dtype.kind not in "biufU":
            raise RulekitError(f"its observations are not made of numbers; {_ADVICE}")
        if part.ndim > 1 and not (grid and part.dtype.kind == "f"):
            frames.append(part)
            continue
        for label, value in _values(name or "value", part, grid):
            attributes[fresh(label, {"id", "class", *attributes})] = value
    if not frames:
        return State.of([Object(0, "world", attributes)])
    if len(frames) > 1:
        raise RulekitError(f"its observations hold {len(frames)} grids, and a frame is one; {_ADVICE}")
    try:
        frame = as_frame(frames[0], legend)
    except RulekitError as error:
        raise RulekitError(f"{error}; if its observations are no frames, {_ADVICE}") from None
    if not attributes:
        return frame
    assert frame.grid
    beside = {fresh(name, {"size", "position"}): value for name, value in attributes.items()}
    return frame.updated([frame.grid.updated(**beside)])


def _parts(observation: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The arrays within nested tuples and dicts, each named by the way to it."""
    if isinstance(observation, Mapping):
        for key, part in observation.items():
            yield from _parts(part, as_name(f"{name}_{key}" if name else str(key), "a part of an observation"))
    elif isinstance(observation, tuple) and not (name and _is_vector(observation)):
        for place, part in enumerate(observation):
            yield from _parts(part, f"{name or 'value'}_{place}")
    else:
        yield name, np.asarray(observation)


def _is_vector(parts: tuple[Any, ...]) -> bool:
    return all(isinstance(part, int | np.integer) for part in parts)


def _values(name: str, part: Any, grid: float | None) -> Iterator[tuple[str, Value]]:
    """Whole numbers stay a vector. Decimals are separate quantities, counted in steps of the grid."""
    if part.dtype.kind not in "fU" or (part.dtype.kind == "U" and part.size == 1):
        flags = part.dtype.kind == "b" and part.ndim
        yield name, as_value(part.astype(int) if flags else part.item() if part.size == 1 else part, f"`{name}`")
        return
    for place, number in enumerate(part.flat):
        label = f"{name}_{place}" if part.size > 1 else name
        if part.dtype.kind == "U":
            yield label, str(number)
        elif type(whole := as_number(number, f"`{label}`")) is int and not grid:
            yield label, whole
        elif grid:
            yield label, on_grid(Decimal(str(number)), grid)
        else:
            raise RulekitError(
                f"its observations hold decimals; --grid SIZE rounds them to steps of that size, or {_ADVICE}"
            )
