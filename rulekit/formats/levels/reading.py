"""A level's file, sorted into rows of the drawing, entries of the legend and a goal."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, pairwise
from math import prod
from typing import Any

from rulekit import limits
from rulekit.errors import RulekitError, Span, counted, errors_at, warn
from rulekit.formats.files import PathLike, read_lines, stem_of
from rulekit.formats.levels.legend import Entry, Kind, read_entry
from rulekit.formats.rules import parse_condition
from rulekit.logic.formulas import Const, Expr, Variable
from rulekit.logic.printer import show_type
from rulekit.logic.rules import Theory
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import substitute
from rulekit.logic.types import INT, Objects, type_of_value
from rulekit.runtime.frames import declared_grid, frame_of, in_cell, is_placed
from rulekit.runtime.plain import distinct_ids
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Task

Cell = tuple[int, int]

_FLOOR = " .·_-"
_COMMENT = re.compile(r"\s*(;|//|(legend|level|map)\s*:?\s*$)", re.IGNORECASE)
_ENTRY = re.compile(r"\s*(\S)\s*[=:]\s*(?=[^\W\d]\w|`)|\s*(\S)\s+=\s+")
_KEYWORD = re.compile(r"\s*(goal|also)(\s*[:=]\s*|\s+)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3}")


@dataclass
class _Parts:
    legend: dict[str, Entry] = field(default_factory=dict)
    elsewhere: list[Kind] = field(default_factory=list)
    goal: Span | None = None
    goal_text: str = ""
    others: list[Span] = field(default_factory=list)
    """The rows of the drawing, and any titles around them."""


def read_level(path: PathLike, model: Theory) -> Task:
    """The task in a file like this one. The top left cell is (0, 0), and `X` stands for its cell in the goal.

    #######
    #@ # X#
    #     #
    #######
    # = wall
    @ = player color=0
    X = mark
    goal: exists p: player (p.position = X)
    """
    parts = _sorted(path, model.schema)
    rows = _drawing(parts, path)
    drawn = Counter(character for row in rows for character in row.text)
    if sum(drawn[c] * (len(entry.kinds) + entry.mark) for c, entry in parts.legend.items()) > limits.DRAWN_OBJECTS:
        raise RulekitError(f"this level has over {limits.DRAWN_OBJECTS:,} objects", rows[0])
    cells = [*_cells(rows, parts.legend)]
    placed = [(kind, cell) for cell, _, entry in cells for kind in entry.kinds]
    placed += [(kind, (0, 0)) for kind in parts.elsewhere]
    taken = {kind.id for kind, _ in placed}
    numbers = (number for number in count() if number not in taken)
    objects = [kind.at(cell, next(numbers)) for kind, cell in placed]
    with errors_at(Span(str(path), cells[0][1].line if cells else 1)):
        distinct_ids(objects)
    state = _frame(rows, objects, parts, model.schema) if declared_grid(model.schema) else State.of(objects)
    for kind in [*(kind for entry in parts.legend.values() for kind in entry.kinds), *parts.elsewhere]:
        _check_references(kind, state, model.schema)
    flat = any(kind.types.get(kind.position or "") == INT for kind, _ in placed)
    if flat and (lower := [span for (_, y), span, _ in cells if y]):
        raise RulekitError("positions are single numbers in this model, so a level is one row", lower[0])
    return Task(state, _goal(parts, _marks(cells, flat), model, state), stem_of(path))


def _frame(rows: list[Span], objects: list[Object], parts: _Parts, schema: Schema) -> State:
    """For a model of frames. Only where spaces are floor may a row stop short."""
    texts, _, spaced = _trimmed(rows)
    texts = [text[:: 1 + spaced] for text in texts]
    for row, text in zip(rows, texts) if " " not in "".join(texts) else ():
        if len(text) != len(texts[0]):
            raise RulekitError(f"this row has {counted(len(text), 'cell')}, but the first has {len(texts[0]):,}", row)
    size = max(map(len, texts)), len(texts)
    if prod(size) > limits.FRAME_CELLS:
        raise RulekitError(f"this grid has {prod(size):,} cells, and a frame has 1 to {limits.FRAME_CELLS:,}", rows[0])
    for kind in parts.elsewhere:
        if kind.cls != declared_grid(schema):
            raise RulekitError("a frame has only what is in its cells, and the grid's own attributes", kind.span)
    empty = frame_of(size, {kind.cls: b"" for entry in parts.legend.values() for kind in entry.kinds})
    assert empty.grid
    grid = empty.grid.updated(**{name: value for kind in parts.elsewhere for name, value in kind.attributes.items()})
    return State.of([*filter(None, (in_cell(thing, size) for thing in filter(is_placed, objects))), grid])


def _check_references(kind: Kind, state: State, schema: Schema) -> None:
    for name, type in kind.types.items():
        id: Any = kind.attributes.get(name)
        classes = schema.with_subclasses(type.classes) if isinstance(type, Objects) and id is not None else ()
        if classes and not any(id in state.group(cls).by_id for cls in classes):
            message = f"the level has no {show_type(type)} `{id}` for `{name}` to refer to; give one `id={id}`"
            raise RulekitError(message, kind.span)


def _sorted(path: PathLike, schema: Schema) -> _Parts:
    parts = _Parts()
    for number, line in read_lines(path, limits.MODEL_BYTES):
        line = line.rstrip()
        span = Span(str(path), number, 1, len(line), line)
        if parts.goal and _continues(parts, span):
            parts.goal_text += f"\n{line}"
        elif entry := _ENTRY.match(line):
            character = entry[1] or entry[2]
            if character in parts.legend:
                raise RulekitError(f"`{character}` is in the legend twice", span)
            parts.legend[character] = read_entry(replace(span, column=entry.end() + 1), schema, placed=True)
        elif keyword := _KEYWORD.match(line + " "):
            rest = replace(span, column=keyword.end() + 1)
            if keyword[1].lower() == "also":
                parts.elsewhere += read_entry(rest, schema, placed=False).kinds
            elif parts.goal:
                raise RulekitError("a level has one goal; join the two with `and`", span)
            else:
                parts.goal, parts.goal_text = rest, line[keyword.end() :]
        elif line and not _COMMENT.match(line):
            parts.others.append(span)
    return parts


def _continues(parts: _Parts, line: Span) -> bool:
    """A goal goes on while it is empty or has a bracket open, and across an `and` or an `or`."""
    text = parts.goal_text
    adjoins = parts.goal is not None and line.line == parts.goal.line + text.count("\n") + 1
    unfinished = text.count("(") > text.count(")") or re.search(r"(^|\band|\bor)\s*$", text)
    return adjoins and bool(line.text and (unfinished or re.match(r"\s*(and|or)\b", line.text)))


def _drawing(parts: _Parts, path: PathLike) -> list[Span]:
    """The rows of the grid. Words above or below it are a title or a remark."""

    def is_prose(line: Span) -> bool:
        letters = line.text.replace(" ", "")
        foreign = [c for c in letters if c not in parts.legend and c not in _FLOOR]
        return bool(_WORD.search(line.text)) and len(set(foreign)) > 1 and 2 * len(foreign) >= len(letters)

    if not parts.legend:
        message = "this is not a task: JSON, a PDDL problem, or a drawing with a legend of lines like `# = wall`"
        raise RulekitError(message, Span(str(path), 1))
    rows = [*parts.others]
    for end in (0, -1):
        while rows and is_prose(rows[end]):
            if not (title := rows.pop(end)).text.lstrip().startswith("#"):
                warn("this line is taken as a comment; start it with `;` if it is one", title)
    if not rows:
        raise RulekitError("this level has a legend, but no drawing", Span(str(path), 1))
    for row, below in pairwise(rows):
        if below.line != row.line + 1:
            message = f"the drawing breaks off after line {row.line}; draw an empty row with dots"
            raise RulekitError(f"{message}, and start a comment with `;`", below)
    return rows


def _trimmed(rows: list[Span]) -> tuple[list[str], int, bool]:
    """The rows without their indent, that indent, and whether they have a space after every cell."""
    indent = min(len(row.text) - len(row.text.lstrip()) for row in rows)
    texts = [row.text[indent:] for row in rows]
    spaced = max(map(len, texts)) > 3 and all(" " not in t[::2].lstrip() and t[1::2].isspace() for t in texts)
    return texts, indent, spaced


def _cells(rows: list[Span], legend: dict[str, Entry]) -> Iterator[tuple[Cell, Span, Entry]]:
    """Each cell that is not bare floor."""
    texts, indent, spaced = _trimmed(rows)
    for y, (row, text) in enumerate(zip(rows, texts)):
        for x, character in enumerate(text[:: 1 + spaced]):
            if character in legend or character not in _FLOOR:
                span = Span(row.file, row.line, indent + x * (1 + spaced) + 1, 1, row.text)
                if character.isspace():
                    raise RulekitError("a tab or an unusual space has no one width; use spaces or dots", span)
                if character not in legend:
                    raise RulekitError(f"`{character}` is not in the legend; add `{character} = CLASS`", span)
                if legend[character] != Entry():
                    yield (x, y), span, legend[character]


def _marks(cells: list[tuple[Cell, Span, Entry]], flat: bool) -> dict[str, Const]:
    marks: dict[str, Const] = {}
    for cell, span, entry in cells:
        if entry.mark:
            if (character := span.text[span.column - 1]) in marks:
                raise RulekitError(f"the mark `{character}` names one cell, and this is its second", span)
            marks[character] = Const(cell[0] if flat else cell)
    return marks


def _goal(parts: _Parts, marks: dict[str, Const], model: Theory, state: State) -> Expr | None:
    if not parts.goal:
        return None
    variables = [Variable(name, type_of_value(cell.value)) for name, cell in marks.items()]
    goal: Expr = substitute(parse_condition(parts.goal_text, model, variables, parts.goal, state), marks)
    return goal
