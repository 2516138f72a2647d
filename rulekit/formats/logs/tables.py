"""Any table as columns of text: CSV, TSV, a workbook, Parquet or a DataFrame."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit import limits
from rulekit.errors import RulekitError, Span, require_extra, warn
from rulekit.formats.files import PARQUET_KINDS, WORKBOOK_KINDS, PathLike, decoded, kind_of, read_bytes

Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Rating = Callable[[Sequence[str]], int]
"""How much a row looks like the header that is sought."""

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 100
_TITLE_CHARACTERS = 2**20


@dataclass(frozen=True)
class Column:
    """Each distinct text once, without spaces around it, so that it is parsed once."""

    heading: str
    codes: Ints
    """The number of each row's text."""
    texts: list[str]

    @staticmethod
    def of(heading: str, codes: Ints, texts: list[str]) -> "Column":
        stripped = [text.strip() for text in texts]
        if stripped != texts or texts.count("") > 1:
            merged, distinct = pd.factorize(np.array(stripped, object))
            codes, stripped = merged[codes], distinct.tolist()
        return Column(heading.strip(), codes, stripped)

    def __getitem__(self, row: int | np.integer) -> str:
        return self.texts[int(self.codes[row])]

    def holds(self, *texts: str) -> Mask:
        found = np.zeros(len(self.texts), bool)
        found[[self.texts.index(text) for text in texts if text in self.texts]] = True
        return found[self.codes]

    def used(self) -> list[int]:
        """The codes that some row has."""
        return np.flatnonzero(np.bincount(self.codes)).tolist()

    def take(self, rows: Ints | Mask) -> "Column":
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True)
class Table:
    header: Span
    columns: list[Column]
    lines: Ints
    """Each row's line in a text, its row in a sheet, or else its number."""
    separator: str = ""
    files: Column | None = None
    """The file of each row, if they are from several."""

    def __len__(self) -> int:
        return len(self.lines)

    def span(self, row: int | np.integer) -> Span:
        return Span(self.files[row] if self.files else self.header.file, int(self.lines[row]))

    def fault(self, column: Column, row: int | np.integer, problem: str) -> RulekitError:
        return RulekitError(f"column `{column.heading}`: {problem}", self.span(row))

    def take(self, rows: Ints | Mask) -> "Table":
        return replace(self, columns=[column.take(rows) for column in self.columns], lines=self.lines[rows])


def stacked(tables: Sequence[Table]) -> Table:
    """One table with the rows of these, which have the same columns."""

    def stack(parts: Sequence[Column]) -> Column:
        merged, distinct = pd.factorize(np.array([text for part in parts for text in part.texts], object))
        starts = np.cumsum([0, *(len(part.texts) for part in parts)])
        codes = np.concatenate([merged[start + part.codes] for start, part in zip(starts, parts)])
        return Column(parts[0].heading, codes, distinct.tolist())

    if len(tables) == 1:
        return tables[0]
    files = Column("", np.repeat(np.arange(len(tables)), [*map(len, tables)]), [t.header.file for t in tables])
    columns = [*map(stack, zip(*(table.columns for table in tables)))]
    return replace(tables[0], columns=columns, lines=np.concatenate([table.lines for table in tables]), files=files)


def read_table(source: PathLike | pd.DataFrame, rating: Rating) -> Table:
    """The rows under the header, but for those that are empty, are comments, or repeat the header."""
    if isinstance(source, pd.DataFrame):
        table = _of_frame(source, "DataFrame")
    elif kind_of(source) in PARQUET_KINDS:
        require_extra("tables", "pyarrow", purpose="reading Parquet")
        from pyarrow.parquet import read_metadata

        data = read_bytes(source, limits.TABLE_BYTES)
        with _library_errors(source, "Parquet"):
            shape = read_metadata(io.BytesIO(data))
            _check_cells(shape.num_rows, shape.num_columns, Span(str(source)))
            table = _of_frame(pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable"), str(source))
    elif kind_of(source) in WORKBOOK_KINDS:
        table = _of_workbook(source, rating)
    else:
        table = _of_text(decoded(read_bytes(source, limits.TABLE_BYTES), source), str(source), rating)
    return _without_filler(table)


def _check_cells(rows: int, columns: int, span: Span) -> None:
    if rows * columns > limits.TABLE_CELLS:
        size = f"{rows:,} rows and {columns:,} columns"
        raise RulekitError(f"this table reaches {size}, which is over the limit of {limits.TABLE_CELLS:,} cells", span)


def _of_text(text: str, file: str, rating: Rating) -> Table:
    lines = [*islice(io.StringIO(text[:_TITLE_CHARACTERS], newline=""), _MOST_TITLE_ROWS)] or [""]
    rows = {(n, mark): _split(line, mark) for n, line in enumerate(lines) for mark in _SEPARATORS}
    above, separator = max(rows, key=lambda key: _rank(rows[key], rating))
    headings, header = rows[above, separator], Span(file, above + 1)
    if not any(headings):
        return Table(header, [], np.arange(0))
    frame = _cells(text[sum(map(len, lines[:above])) :], separator, len(headings), header)
    heights, columns = np.ones(len(frame), int), []
    for heading, (_, cells) in zip([*headings, *[""] * frame.shape[1]], frame.items()):
        codes, distinct = pd.factorize(cells)
        if "\n" in "".join(texts := distinct.to_numpy().tolist()):
            heights += np.array([text.count("\n") for text in texts])[codes]
        columns.append(Column.of(heading, codes[1:], texts))
    table = Table(header, columns, header.line + np.cumsum(heights)[:-1], separator)
    for column in columns[len(headings) :]:
        if len(rows_past := np.flatnonzero(~column.holds(""))):
            message = f"this row has more cells than the header's {len(headings)}"
            hint = f"a vector needs quotes around it, as does any text with `{separator}`"
            raise RulekitError(f"{message}; {hint}", table.span(rows_past[0]))
    return replace(table, columns=columns[: len(headings)])


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _rank(cells: Sequence[str], rating: Rating) -> tuple[bool, int, int]:
    """The header is the first row that ranks highest. Whatever stands above it is a title."""
    filled = sum(bool(cell.strip()) for cell in cells)
    rated = rating(cells)
    return filled > 1, rated, 0 if rated else filled


def _cells(text: str, separator: str, width: int, header: Span) -> pd.DataFrame:
    """At least `width` columns. The header is the first row.

    A row of letters is put above it: pandas reads text far sooner where it finds that type than where it is told.
    """
    data, height = text.encode(), max(text.count("\n"), text.count("\r"))
    while width <= limits.TABLE_COLUMNS:
        _check_cells(height, width, header)
        try:
            return pd.read_csv(
                io.BytesIO(f"{separator.join('x' * width)}\n".encode() + data),
                sep=separator,
                header=None,
                low_memory=False,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=b' "' in data,
            ).iloc[1:]
        except pd.errors.ParserError as error:
            if longer := re.search(r"saw (\d+)", str(error)):
                width = max(int(longer[1]), width + width // 4)
                continue
            start = re.search(r"starting at row (\d+)", str(error))
            problem = "a quotation mark is never closed" if start else str(error).strip()
            line = header.line + (int(start[1]) - 1 if start else 0)
            raise RulekitError(f"cannot read this row: {problem}", replace(header, line=line)) from None
    raise RulekitError(f"a table has at most {limits.TABLE_COLUMNS:,} columns", header)


def _of_workbook(path: PathLike, rating: Rating) -> Table:
    """The sheet with the best header, and of several such the first."""
    if kind_of(path) in (".xls", ".ods"):
        raise RulekitError("save this workbook as .xlsx or as CSV", Span(str(path)))
    require_extra("tables", "openpyxl", purpose="reading a workbook")
    import openpyxl

    data = io.BytesIO(read_bytes(path, limits.TABLE_BYTES))
    with _library_errors(path, "a workbook"), warnings.catch_warnings(action="ignore"):
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > limits.TABLE_BYTES:
            raise RulekitError(f"the file is over the limit of {limits.TABLE_BYTES // 2**20:,} MB", Span(str(path)))
        sheets = openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        tops = {}
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs write wrong ones, which would cut rows off.
            for n, row in enumerate(islice(sheet.values, _MOST_TITLE_ROWS)):
                tops[sheet, n] = [*map(_text, row)]
        if not tops:
            return Table(Span(str(path), 1), [], np.arange(0))
        sheet, above = max(tops, key=lambda key: _rank(tops[key], rating))
        rows, width = [], 0
        for row in islice(sheet.values, above, None):
            rows.append(row)
            _check_cells(len(rows), width := max(width, len(row)), Span(str(path), above + len(rows)))
        frame = pd.DataFrame(rows, dtype=object)
    for (other, _), headings in tops.items():
        if other is not sheet and headings == tops[sheet, above]:
            warn(f"only the sheet `{sheet.title}` is read; `{other.title}` has the same header", Span(str(path)))
    columns = [_column(_text(cells.iloc[0]), cells.iloc[1:]) for _, cells in frame.items()]
    return Table(Span(str(path), above + 1), columns, above + 1 + np.arange(1, len(frame)))


@contextmanager
def _library_errors(path: PathLike, kind: str) -> Iterator[None]:
    try:
        yield
    except (RulekitError, MemoryError):
        raise
    except Exception as error:  # The libraries raise a dozen kinds for a damaged file.
        raise RulekitError(f"cannot read this as {kind}: {error}".splitlines()[0], Span(str(path))) from None


def _of_frame(frame: pd.DataFrame, name: str) -> Table:
    """A named index is a column. Rows count from 1."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = [_column(_text(heading), cells) for heading, cells in frame.items()]
    return Table(Span(name), columns, 1 + np.arange(len(frame)))


def _column(heading: str, cells: pd.Series) -> Column:
    if cells.dtype == object:  # Which may hold lists, or 1 beside True.
        cells = pd.Series([*map(_text, cells)], dtype=object)
    codes, distinct = pd.factorize(cells)
    values: Iterable[Any] = distinct.astype(str).tolist() if cells.dtype.kind == "M" else distinct.to_numpy()
    return Column.of(heading, codes % (len(distinct) + 1), [*map(_text, values), ""])


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_text, value))}]"
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        text = str(value).removesuffix(".0")
        return text + "0" * (text[-4:-3] == "." and text[-3:].isdigit())  # 1.2500 cannot be taken for thousands.
    return str(value)


def _without_filler(table: Table) -> Table:
    if not table.columns:
        return table
    first, *rest = table.columns
    notes = np.array([text[:1] in ("", "#") for text in first.texts], bool)
    empty = np.flatnonzero(notes[first.codes])
    repeated = np.flatnonzero(first.holds(first.heading, f"\ufeff{first.heading}"))
    for column in rest:
        empty = empty[column.take(empty).holds("")] if len(empty) else empty
        repeated = repeated[column.take(repeated).holds(column.heading)] if len(repeated) else repeated
    if not len(empty) + len(repeated):
        return table
    return table.take(np.delete(np.arange(len(table)), np.concatenate([empty, repeated])))
