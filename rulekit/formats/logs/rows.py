"""A log's rows: when each was written, and the object that it describes."""

import csv
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.formats.files import read_lines
from rulekit.formats.logs.cells import Cell, is_fractional, is_number, parse_cell, quoted
from rulekit.formats.logs.header import column_names, find_header
from rulekit.logic.types import Value
from rulekit.runtime.plain import on_grid
from rulekit.runtime.state import Id, Object

_REMEMBERED = 2**14
_ENDINGS: dict[Cell, bool] = {None: False, False: False, True: True, "no": False, "yes": True}


class Row(NamedTuple):
    episode: Id
    step: int
    action: str
    terminal: bool
    thing: Object
    line: int


class Rows:
    """The rows of a log, read anew each time that they are iterated. Rows that repeat are parsed once.

    With a `grid`, an attribute joins `rounded` when its first fraction is met, so one pass finds them all
    and the next is right.
    """

    def __init__(self, path: Path, grid: float | None) -> None:
        self.path = path
        self.grid = grid
        self.header = find_header(read_lines(path), str(path))
        self.rounded: set[str] = set()
        self._first: dict[str, tuple[Object, int]] = {}

    def __iter__(self) -> Iterator[Row]:
        header = self.header
        timing = [header.roles[role] for role in ("episode", "step", "action", "terminal") if role in header.roles]
        rest = [place for place, name in enumerate(header.names) if name and place not in timing]

        @lru_cache(_REMEMBERED)
        def moment(texts: tuple[str, ...]) -> tuple[Id, int, str, bool]:
            return self._moment(self._parsed(timing, texts))

        @lru_cache(_REMEMBERED)
        def thing(texts: tuple[str, ...]) -> Object:
            return self._like_its_class(self._object(self._parsed(rest, texts)), line)

        timing_of, rest_of = itemgetter(*timing, -1), itemgetter(*rest, -1)
        for count, (line, cells) in enumerate(self._cells()):
            try:
                episode, step, action, terminal = moment(timing_of(cells))
                yield Row(
                    episode,
                    step if "step" in header.roles else count,
                    action,
                    terminal,
                    thing(rest_of(cells)),
                    line,
                )
            except RulekitError as error:
                raise error.at(Span(str(self.path), line)) from None

    def _cells(self) -> Iterator[tuple[int, list[str]]]:
        """Each row of data with its line, padded until it ends in an empty cell past the header's."""
        header, width = self.header, len(self.header.names)
        action = header.roles["action"]
        lines = (text for _, text in islice(read_lines(self.path), header.line, None))
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if not (text := "".join(cells).strip()) or (text[0] == "#" and not any(cells[1:])):
                    continue
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise csv.Error(f"{len(cells)} cells under a header of {width}; a vector needs quotes around it")
                cells += [""] * max(1, width + 1 - len(cells))
                if cells[action].lower() != "action" or column_names(cells[:width]) != header.names:
                    yield header.line + reader.line_num, cells  # Logs that were joined repeat the header.
        except csv.Error as error:
            raise RulekitError(
                f"cannot read this row: {error}", Span(str(self.path), header.line + reader.line_num)
            ) from None

    def _parsed(self, places: list[int], texts: tuple[str, ...]) -> dict[str, Cell]:
        cells = {}
        for place, text in zip(places, texts):
            name = self.header.names[place]
            try:
                cells[name] = parse_cell(text, self.header.separator)
            except RulekitError as error:
                raise RulekitError(f"column `{name}`: {error.message}") from None
        return cells

    def _moment(self, cells: dict[str, Cell]) -> tuple[Id, int, str, bool]:
        step, action, terminal = cells.get("step", 0), cells["action"], cells.get("terminal")
        if type(step) is not int:
            raise RulekitError(f"column `step` needs a whole number, but {_holds(step)}")
        if (ending := _ENDINGS.get(terminal.lower() if isinstance(terminal, str) else terminal)) is None:
            raise RulekitError(f"column `terminal` needs true, false, 1 or 0, but {_holds(terminal)}")
        return _label(cells, "episode", 0), step, "" if action is None else str(action), ending

    def _object(self, cells: dict[str, Cell]) -> Object:
        attributes = {}
        for name, places in self.header.attributes.items():
            columns = {self.header.names[place]: cells[self.header.names[place]] for place in places}
            filled = {column: cell for column, cell in columns.items() if cell is not None}
            if len(places) > 1 and any(map(is_number, filled.values())):
                for column in list(columns)[: max(2, len(filled))]:
                    if not is_number(columns[column]):
                        raise RulekitError(
                            f"column `{column}` needs a number for `{name}`, but {_holds(columns[column])}"
                        )
                attributes[name] = self._value(name, tuple(filled.values()), filled)
            else:
                attributes |= {column: self._value(column, cell, {column: cell}) for column, cell in filled.items()}
        cls = str(_label(cells, "class", "thing" if "id" in cells else "world"))
        return Object(_label(cells, "id", cls if "class" in cells else 0), cls, attributes)

    def _value(self, name: str, value: Any, columns: dict[str, Any]) -> Value:
        if is_fractional(value):
            if self.grid is None:
                column, cell = next((column, cell) for column, cell in columns.items() if is_fractional(cell))
                raise RulekitError(
                    f"column `{column}` {_holds(cell)}, and rules need whole numbers; "
                    "`--grid SIZE` rounds such columns to a grid, as `--grid 0.5` turns 1.5 into 3"
                )
            self.rounded.add(name)
        if isinstance(value, bool | str):
            return value
        numbers = value if isinstance(value, tuple) else (value,)
        if self.grid is not None and name in self.rounded:
            numbers = tuple(on_grid(number, self.grid) for number in numbers)
        if max(map(abs, numbers)) > limits.INTEGER:
            raise RulekitError(f"`{name}` is past the largest integer, {limits.INTEGER:,}")
        whole: Value = numbers if len(numbers) > 1 else numbers[0]
        return whole

    def _like_its_class(self, thing: Object, line: int) -> Object:
        first, first_line = self._first.setdefault(thing.cls, (thing, line))
        if thing.shape != first.shape:
            name = min(name for name, _ in thing.shape ^ first.shape)
            here, there = (_holds(some.attributes.get(name)) for some in (thing, first))
            raise RulekitError(
                f"`{name}` {here} for this {thing.cls}, but {there} for the one on line {first_line}; "
                "the rows of a class need the same kinds of value in the same columns"
            )
        return thing


def _label(cells: dict[str, Cell], column: str, default: Id) -> Id:
    cell = cells.get(column, default)
    if cell is None:
        raise RulekitError(f"column `{column}` is empty")
    return cell if type(cell) is int else str(cell)


def _holds(cell: Cell | Value) -> str:
    if isinstance(cell, tuple):
        cell = f"({', '.join(map(str, cell))})"
    return "is empty" if cell is None else f"holds {quoted(cell)}"
