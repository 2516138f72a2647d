"""Frames as plain data: rows of signs with a legend, or arrays."""

import reprlib
from collections.abc import Mapping, Sequence
from itertools import chain, compress, count
from string import ascii_letters, digits
from typing import Any, Self

from rulekit import limits
from rulekit.errors import RulekitError, counted
from rulekit.runtime.frames import frame_of, is_placed
from rulekit.runtime.places import Cell
from rulekit.runtime.state import GRID_ID, Object, State
from rulekit.runtime.values import as_name, as_value

_SPARE_SIGNS = f"#@$*%&+=~^{ascii_letters}{digits}"


class RowError(RulekitError):
    """A mistake in one row of a grid, counted from 0."""

    row = 0

    @classmethod
    def of(cls, row: int, message: str) -> Self:
        error = cls(message)
        error.row = row
        return error


class Legend:
    """The kinds that each sign stands for. A sign of an array is a number, or the number of a channel."""

    def __init__(self, data: Any) -> None:
        if not isinstance(data, Mapping | list | tuple):
            raise RulekitError(f'a legend is such as {{".": [], "#": ["wall"]}}, not {reprlib.repr(data)}')
        entries = data.items() if isinstance(data, Mapping) else enumerate(data)
        self.kinds_of = {str(sign): _kinds(sign, kinds) for sign, kinds in entries}
        self.kinds = [*dict.fromkeys(kind for kinds in self.kinds_of.values() for kind in kinds)]
        _check_kinds(len(self.kinds))
        self._signs_of: dict[str, set[str]] = {kind: set() for kind in self.kinds}
        for sign, kinds in self.kinds_of.items():
            for kind in kinds:
                self._signs_of[kind].add(sign)

    def frame(self, grid: Any) -> State:
        """The frame that rows of signs show, or an array."""
        if not (isinstance(grid, list | tuple) and grid and all(isinstance(row, str) for row in grid)):
            return _array_frame(grid, self)
        size, text = _size(grid), "".join(grid)
        signs = set(text)
        if unknown := signs - self.kinds_of.keys():
            y, x = divmod(first := min(map(text.index, unknown)), size[0])
            raise RowError.of(y, f"the legend lacks the sign {text[first]!r}, in row {y + 1} and column {x + 1}")
        masks = dict.fromkeys(self.kinds, b"")
        for kind, own in self._signs_of.items():
            if not own.isdisjoint(signs):
                masks[kind] = text.translate({ord(sign): sign in own for sign in signs}).encode()
        return frame_of(size, masks)


def as_frame(grid: Any, legend: Legend | None, attributes: Any = None) -> State:
    """`attributes` are what a game shows beside its cells. The grid object holds them."""
    grid = grid.splitlines() if isinstance(grid, str) else grid
    if not legend and isinstance(grid, list | tuple) and any(isinstance(row, str) for row in grid):
        raise RulekitError('rows of signs need a legend such as "legend": {".": [], "#": ["wall"]}')
    frame = legend.frame(grid) if legend else _array_frame(grid, None)
    if not attributes:
        return frame
    if not isinstance(attributes, Mapping) or not {"size", "position"}.isdisjoint(attributes):
        raise RulekitError('the "attributes" of a frame are such as {"lives": 3}, and none is "size" or "position"')
    assert frame.grid
    values = {as_name(name, "an attribute"): as_value(value, f"`{name}`") for name, value in attributes.items()}
    return frame.updated([Object(GRID_ID, frame.grid.cls, {**frame.grid.attributes, **values})])


def plain_frame(frame: State, like: Mapping[str, Any]) -> dict[str, Any]:
    """In the signs or numbers of the plain frame `like`. If those cannot show it, in rows with the signs it needs."""
    assert frame.grid
    width, height = frame.grid["size"]
    cells = [[frozenset[str]()] * width for _ in range(height)]
    for thing in filter(is_placed, frame.objects):
        cells[thing["position"][1]][thing["position"][0]] |= {thing.cls}
    known = Legend(like["legend"]).kinds_of if like.get("legend") is not None else {}
    grid = like.get("grid")
    if grid is not None and not isinstance(grid[0][0], str) and (array := _as_array(cells, grid, known)):
        return {**({"legend": like["legend"]} if known else {}), "grid": array}
    legend = {sign: [*kinds] for sign, kinds in known.items() if len(sign) == 1}
    sign_of = {frozenset(kinds): sign for sign, kinds in reversed(legend.items())}
    for kinds in sorted({cell for row in cells for cell in row} - sign_of.keys(), key=lambda k: (len(k), sorted(k))):
        initial = min(kinds, default=".")[0]
        wishes = chain(initial * (len(kinds) < 2), initial.upper(), _SPARE_SIGNS, map(chr, count(0x4E00)))
        sign_of[kinds] = next(sign for sign in wishes if sign not in legend and len(sign) == 1)
        legend[sign_of[kinds]] = sorted(kinds)
    return {"legend": legend, "grid": ["".join(map(sign_of.__getitem__, row)) for row in cells]}


def _as_array(cells: list[list[frozenset[str]]], like: Any, known: Mapping[str, tuple[str, ...]]) -> list[Any] | None:
    held = {cell for row in cells for cell in row}
    if hasattr(like[0][0], "__len__"):
        channels = [{*known.get(str(n), [f"kind{n}"])} for n in range(len(like[0][0]))]
        values: dict[frozenset[str], Any] = {
            cell: [int(own <= cell and bool(own)) for own in channels] for cell in held
        }
        values = {cell: on for cell, on in values.items() if cell == set().union(*compress(channels, on))}
    else:
        named = {kind.removeprefix("kind").replace("_", "-"): (kind,) for cell in held for kind in cell}
        signs = ({"0": ()} | (dict(known) or named)).items()
        values = {frozenset(kinds): int(sign) for sign, kinds in signs if sign.removeprefix("-").isdecimal()}
    return [[values[cell] for cell in row] for row in cells] if held <= values.keys() else None


def _array_frame(grid: Any, legend: Legend | None) -> State:
    """Height x width of integers, or with a last axis of boolean channels. Without a legend, 3 is `kind3`.

    The integer 0 is an empty cell unless the legend says otherwise.
    """
    import numpy

    if isinstance(grid, list | tuple) and all(isinstance(row, list | tuple) for row in grid):
        _size(grid)
    try:
        array = numpy.asarray(grid)
    except ValueError:
        array = numpy.asarray(None)
    if array.ndim not in (2, 3) or array.dtype.kind not in ("biufU" if legend and array.ndim == 2 else "biuf"):
        raise RulekitError("a grid is a list of rows of signs, or an array: height x width, or x channels as well")
    size = _size(array)
    if array.ndim == 3:
        _check_kinds(array.shape[2])
        if ((array != 0) & (array != 1)).any():
            raise RulekitError("the channels of a frame hold only 0 and 1; give other numbers as height x width")
        layers = {str(n): array[:, :, n] != 0 for n in range(array.shape[2])}
    else:
        values = numpy.unique(array).tolist()
        if any(isinstance(value, float) and not value.is_integer() for value in values):
            raise RulekitError("the cells of a frame hold whole numbers")
        _check_kinds(len(values) - (0 in values))
        shown = [value for value in values if value != 0 or (legend and "0" in legend.kinds_of)]
        layers = {value if isinstance(value, str) else str(int(value)): array == value for value in shown}
    legend = legend or Legend({sign: f"kind{sign}".replace("-", "_") for sign in layers})
    masks = dict.fromkeys(legend.kinds, numpy.zeros(array.shape[:2], bool))
    for sign, layer in layers.items():
        if sign not in legend.kinds_of:
            raise RulekitError(f"the legend lacks the {'channel' if array.ndim == 3 else 'sign'} {sign}")
        for kind in legend.kinds_of[sign]:
            masks[kind] = masks[kind] | layer
    return frame_of(size, {kind: mask.tobytes() for kind, mask in masks.items()})


def _kinds(sign: object, data: Any) -> tuple[str, ...]:
    kinds = [data] if isinstance(data, str) else [] if data is None else data
    if not isinstance(kinds, list | tuple) or not all(isinstance(k, str) and k and k.isprintable() for k in kinds):
        raise RulekitError(f'the sign {sign!r} stands for a list of names such as ["wall"], not {reprlib.repr(data)}')
    return tuple(dict.fromkeys(kinds))


def _check_kinds(kinds: int) -> None:
    if kinds > limits.FRAME_KINDS:
        raise RulekitError(f"these are {kinds:,} kinds, and a frame may have {limits.FRAME_KINDS}")


def _size(rows: Sequence[Sequence[Any]] | Any) -> Cell:
    width = len(rows[0]) if len(rows) else 0
    for y, row in enumerate(rows):
        if len(row) != width:
            raise RowError.of(y, f"row {y + 1} of this grid has {counted(len(row), 'cell')}, but row 1 has {width:,}")
    if not 0 < width * len(rows) <= limits.FRAME_CELLS:
        raise RulekitError(f"this grid has {width * len(rows):,} cells, and a frame has 1 to {limits.FRAME_CELLS:,}")
    return width, len(rows)
