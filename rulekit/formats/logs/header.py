"""A log's header: where it is, what separates its cells, and which columns make which attribute."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

from rulekit.errors import RulekitError, Span

ROLES = ("episode", "step", "action", "terminal", "id", "class")
"""The columns that are no attributes."""

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 100
_UNNAMED = re.compile(r"(unnamed:_[\d.]+)?")  # An index, as pandas writes it and as it reads it back.
_COMPONENT = re.compile(r"(.+)[_.-]([xyz]|\d+)")


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]
    roles: dict[str, int]
    """The place of each of `ROLES` that the log has."""
    attributes: dict[str, list[int]]
    """The place of each attribute, or the places of its components."""


def find_header(lines: Iterable[tuple[int, str]], file: str) -> Header:
    """The first row that has a column `action` among others. Whatever stands above it is a title."""
    for number, line in islice(lines, _MOST_TITLE_LINES):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                names = column_names(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
                if "action" in names and sum(map(bool, names)) > 1:
                    return _header(names, separator, Span(file, number))
    raise RulekitError(
        "found no header with a column `action`; a log starts like `episode,step,action,id,class,x,y`",
        Span(file, 1),
    )


def column_names(cells: Iterable[str]) -> list[str]:
    """In lower case, with `_` for spaces. An unnamed column is an index, and gets no name."""
    names = ("_".join(cell.strip().lstrip("#").lower().split()) for cell in cells)
    return ["" if _UNNAMED.fullmatch(name) else name for name in names]


def _header(names: list[str], separator: str, span: Span) -> Header:
    places = {name: place for place, name in enumerate(names) if name}
    roles = {role: places.pop(role) for role in ROLES if role in places}
    attributes = _attributes(places)
    for name, count in (Counter(filter(None, names)) | Counter(name for name, _ in attributes)).items():
        if count > 1:
            raise RulekitError(f"the header gives `{name}` twice", span)
    if "step" not in roles and ("id" in roles or "class" in roles):
        raise RulekitError("a log of several objects needs a column `step`, to tell which rows make a state", span)
    if not attributes:
        raise RulekitError("the header has no column for an attribute, such as `x` or `color`", span)
    return Header(span.line, separator, names, roles, dict(attributes))


def _attributes(places: dict[str, int]) -> list[tuple[str, list[int]]]:
    """`x`, `y` and `z` make `position`; `dir_x` and `dir_y`, or `dir_0` and `dir_1`, make `dir`."""
    stems: dict[str, dict[str, int]] = {"position": {axis: places[axis] for axis in "xyz" if axis in places}}
    for name, place in places.items():
        if component := _COMPONENT.fullmatch(name):
            stems.setdefault(component[1], {}).setdefault(component[2], place)
    vectors = []
    for stem, parts in stems.items():
        axes = "xyz" if "x" in parts else map(str, range(len(parts)))
        if len(columns := [parts[axis] for axis in takewhile(parts.__contains__, axes)]) > 1:
            vectors.append((stem, columns))
    taken = {place for _, columns in vectors for place in columns}
    singles = [(name, [place]) for name, place in places.items() if place not in taken]
    return sorted(vectors + singles, key=lambda attribute: min(attribute[1]))
