"""The attributes in a log's columns. All cells of one class in one column are read as one kind of value."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from rulekit import limits
from rulekit.errors import RulekitError, warn
from rulekit.formats.logs.cells import EMPTY, MISSING, Cell, is_fractional, is_number, marks_of, parse_cell, quoted
from rulekit.formats.logs.reading import Reading
from rulekit.formats.logs.steps import combined, first_places
from rulekit.formats.logs.tables import Column, Ints, Table
from rulekit.logic.numbers import exact
from rulekit.logic.schema import Attribute as Declaration
from rulekit.logic.types import SYMBOL, Objects, Value
from rulekit.runtime.plain import on_grid
from rulekit.runtime.state import Id

_COMPONENT = re.compile(r"(.+)[_.-]([xyz]|\d+)")
_STRAY = 0.1
"""Cells of another kind that are rarer than this get a warning, since they may be typing errors."""


class Attribute(NamedTuple):
    codes: Ints
    """For each row of the class, the place of its value."""
    values: list[Any]

    def at(self, rows: Ints) -> list[Any]:
        return [*map(self.values.__getitem__, self.codes[rows].tolist())]


@dataclass(frozen=True)
class CellReader:
    """Reads the rows of one class."""

    table: Table
    rows: Ints
    ids: Mapping[str, Id]
    """The ids of all objects, by their spelling."""
    declared: Mapping[str, Declaration]
    reading: Reading

    def attributes(self, columns: Mapping[str, Column]) -> dict[str, Attribute]:
        """A column that is empty in all these rows is one that the class lacks."""
        cells = {name: self.cells(name, column) for name, column in columns.items()}
        cells = {
            name: own for name, own in cells.items() if name in self.declared or any(v is not None for v in own.values)
        }
        places, origins = {name: n for n, name in enumerate(cells)}, dict(columns)
        for stem, parts in [*self._vectors(cells)]:
            if stem in cells:
                raise RulekitError(f"the header gives `{stem}` twice", self.table.header)
            cells[stem] = self._vector(stem, {columns[part].heading: cells.pop(part) for part in parts})
            places[stem], origins[stem] = min(map(places.__getitem__, parts)), columns[parts[0]]
        return {name: self._exact(name, cells[name], origins[name]) for name in sorted(cells, key=places.__getitem__)}

    def cells(self, name: str, column: Column) -> Attribute:
        codes = column.codes[self.rows]
        used = np.flatnonzero(np.bincount(codes))
        places = np.zeros(len(column.texts), np.intp)
        places[used] = np.arange(len(used))
        own = Attribute(places[codes], [column.texts[code] for code in used.tolist()])
        type = self.declared[name].type if name in self.declared else None
        filled = [text for text in own.values if text.casefold() not in MISSING]
        are_ids = filled and all(text in self.ids for text in filled) and not all(map(str.isdigit, filled))
        if are_ids and (type != SYMBOL or self.declared[name].optional):  # Otherwise `none` is a symbol like any other.
            return own._replace(values=[*map(self.ids.get, own.values)])
        if isinstance(type, Objects):
            return own._replace(values=[self.ids.get(text, text if text in filled else None) for text in own.values])
        if type == SYMBOL or (values := self._parsed(own, column, strictly=type is not None)) is None:
            return own._replace(values=[None if text in EMPTY else text for text in own.values])
        return own._replace(values=values)

    def _parsed(self, own: Attribute, column: Column, strictly: bool) -> list[Cell] | None:
        """None if the texts are labels."""
        marks, values, fault = marks_of(own.values, self.table.separator), list[Cell](), None
        for code, text in enumerate(own.values):
            try:
                values.append(parse_cell(text, marks))
            except RulekitError as error:
                fault = fault or self.table.fault(column, self._row(own, code), error.message)
                values.append(None)
        kinds = [len(v) if isinstance(v, tuple) else "number" if is_number(v) else v and type(v) for v in values]
        kinds = [bool if value is False else kind for value, kind in zip(values, kinds)]
        present = {*kinds} - {None}
        if fault and (strictly or str not in present):
            raise fault
        if len(present) > 1:
            weights = np.bincount(own.codes)
            counts = {kind: int(weights[[k == kind for k in kinds]].sum()) for kind in dict.fromkeys(kinds) if kind}
            usual = max(counts, key=counts.__getitem__)
            odd = next(code for code, kind in enumerate(kinds) if kind not in (None, usual))
            row, example = self._row(own, odd), own.values[kinds.index(usual)]
            problem = f"{quoted(own.values[odd])} is another kind of value than {quoted(example)}"
            if strictly or any(type(kind) is int for kind in present):
                raise self.table.fault(column, row, problem)
            if usual is not str and sum(counts.values()) < (1 + _STRAY) * counts[usual]:
                warn(f"column `{column.heading}`: {problem}, so all are read as text", self.table.span(row))
        digits = [text for text in own.values if text.isdecimal()]
        spelled_twice = len({text.lstrip("0") for text in digits}) < len(digits)
        coded = bool(digits) and all(len(text) > len(str(limits.INTEGER)) - 1 for text in digits)
        coded = coded and any(type(value) is int and value > limits.INTEGER for value in values)
        return None if not strictly and (len(present) > 1 or str in present or spelled_twice or coded) else values

    def _row(self, own: Attribute, code: int) -> int:
        return int(self.rows[np.argmax(own.codes == code)])

    def _vectors(self, cells: Mapping[str, Attribute]) -> Iterator[tuple[str, list[str]]]:
        """`x`, `y` and `z` make `position`; `dir_x` and `dir_y`, or `dir_0` and `dir_1`, make `dir`.

        A vector holds integers, so without a grid, columns with fractions stay apart.
        """
        stems: dict[str, dict[str, str]] = {"position": {axis: axis for axis in "xyz" if axis in cells}}
        for name in cells:
            if component := _COMPONENT.fullmatch(name):
                stems.setdefault(component[1], {}).setdefault(component[2], name)
        for stem, parts in stems.items():
            axes = "xyz" if "x" in parts else map(str, range(len(parts)))
            names = [parts[axis] for axis in takewhile(parts.__contains__, axes)]
            values = [value for name in names for value in cells[name].values if value is not None]
            whole = all(is_number(v) and (self.reading.grid or not is_fractional(v)) for v in values)
            if len(names) > 1 and whole and self.declared.keys().isdisjoint(names):
                yield stem, names

    def _vector(self, name: str, parts: Mapping[str, Attribute]) -> Attribute:
        codes = combined(*(part.codes for part in parts.values()))
        firsts, values = first_places(codes), list[Any]()
        for first, vector in zip(firsts, zip(*(part.at(firsts) for part in parts.values()))):
            if 0 < vector.count(None) < len(vector):
                message = f"column `{[*parts][vector.index(None)]}` needs a number for `{name}`, but is empty"
                raise RulekitError(message, self.table.span(self.rows[first]))
            values.append(None if None in vector else vector)
        return Attribute(codes, values)

    def _exact(self, name: str, own: Attribute, column: Column) -> Attribute:
        grid, values = self.reading.grid, list[Value]()
        if grid and any(map(is_fractional, own.values)):
            self.reading.rounded.add(name)
        for code, cell in enumerate(own.values):
            if cell is None or isinstance(cell, bool | str):
                values.append(cell)
                continue
            numbers = cell if isinstance(cell, tuple) else (cell,)
            if grid and name in self.reading.rounded:
                numbers = tuple(on_grid(number, grid) for number in numbers)
            if max(map(abs, numbers)) > limits.INTEGER:
                problem = f"`{name}` is past the largest integer, {limits.INTEGER:,}; --ignore leaves a column out"
                raise self.table.fault(column, self._row(own, code), problem)
            if len(numbers) > 1 and is_fractional(numbers):
                problem = "a vector holds whole numbers; `--grid SIZE` rounds it, as `--grid 0.5` turns 1.5 into 3"
                raise self.table.fault(column, self._row(own, code), problem)
            values.append(numbers if len(numbers) > 1 else exact(numbers[0]))
        return own._replace(values=values)
