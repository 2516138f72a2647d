"""The value in one cell, however a spreadsheet or a library spelled it."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError

Number = int | Decimal
"""A `Decimal` is never whole."""
Cell = bool | str | Number | tuple[Number, ...] | None

EMPTY = ("", "#N/A", "<NA>")
MISSING = frozenset(["", "nan", "na", "n/a", "#n/a", "<na>", "null", "nat", "none", "-"])
"""In lower case: what means empty among numbers, but may be a label among texts."""

_TRUTHS = {"true": True, "false": False}
_CURRENCY = re.compile(r"^([+-]?)[$€£¥] ?| ?[$€£¥]$")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,4})?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", re.ASCII)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_ACCOUNTING = re.compile(r"\(\d[\d.,]*(?<![.,])\)")
_NUMPY = re.compile(r"np\.\w+\(([^()]*)\)")  # How NumPy prints the numbers in a tuple.
_SPREADSHEET_ERROR = re.compile(r"#(REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|#+)")
_FLOAT_DIGITS, _TRUSTED_DIGITS = 15, 12


class Marks(NamedTuple):
    """What `1,200` and `1.200` mean, as far as that is known."""

    decimal: str
    thousands: str


_POINT = Marks(".", "")


def parse_cell(text: str, marks: Marks = _POINT) -> Cell:
    """Text that is no other value stays as it is."""
    if text.isdigit() and text.isascii() and len(text) < 30:
        return int(text)
    if (word := text.casefold()) in MISSING:
        return None
    if word in _TRUTHS:
        return _TRUTHS[word]
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise RulekitError(f"{quoted(text)} is a spreadsheet's error, not a value")
    if _ACCOUNTING.fullmatch(text) and "," not in text:
        raise RulekitError(f"{quoted(text)} may be negative or not; write it without brackets")
    if text[0] + text[-1] in ("()", "[]"):
        parts = [_number(part, _POINT) for part in re.findall(r"[^\s,;]+", _NUMPY.sub(r"\1", text[1:-1]))]
        if not (numbers := tuple(part for part in parts if part is not None)):
            return text
        if not len(numbers) == len(parts) <= limits.VECTOR_SIZE:
            raise RulekitError(f"{quoted(text)} is no vector of 1 to {limits.VECTOR_SIZE:,} numbers")
        return numbers if len(numbers) > 1 else numbers[0]
    number = _number(text, marks)
    return text if number is None else number


def marks_of(texts: Iterable[str], separator: str) -> Marks:
    """Those that the other numbers of a column show."""
    marks = set()
    for text in (_plain(text) for text in texts if "," in text or "." in text):
        if not _AMBIGUOUS.fullmatch(text):
            if grouped := _GROUPED.fullmatch(text):
                marks.add(grouped[3][0] if grouped[3] else {",": ".", ".": ","}[grouped[1]])
            elif _NUMBER.fullmatch(text):
                marks.add("," if "," in text else ".")
    if len(marks) == 1:
        return Marks(".", ",") if "." in marks else Marks(",", ".")
    return Marks("", "") if separator == ";" else _POINT


def _plain(text: str) -> str:
    return _CURRENCY.sub(r"\1", unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-"))


def _number(text: str, marks: Marks) -> Number | None:
    text = _plain(text)
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        if ambiguous[1] not in marks:
            raise RulekitError(f"in `{text}`, `{ambiguous[1]}` may mark thousands or decimals; save numbers without it")
        text = text.replace(marks.thousands, "")
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    if abs(number) >= 10**30:
        raise RulekitError(f"the number {quoted(text)} is too large")
    if len(number.as_tuple().digits) > _FLOAT_DIGITS and number != int(number):
        number = Decimal(f"{number:.{_TRUSTED_DIGITS}g}")  # 0.1 + 0.2, as a program that counts in binary wrote it.
    return int(number) if number == int(number) else number


def parse_label(text: str) -> int | str:
    """An integer only in its plain spelling, so that `01` is not `1`. pandas adds `.0` in a column with gaps."""
    if text[-1:].isdigit() and re.fullmatch(r"(0|-?[1-9]\d{0,9})(\.0)?", text, re.ASCII):
        number = int(text.removesuffix(".0"))
        return number if abs(number) <= limits.INTEGER else text
    return text


def is_number(cell: Cell) -> bool:
    return type(cell) in (int, Decimal)


def is_fractional(cell: Cell) -> bool:
    return isinstance(cell, Decimal) or (isinstance(cell, tuple) and any(map(is_fractional, cell)))


def quoted(text: object) -> str:
    shown = str(text)
    return f"`{shown[:40]}...`" if len(shown) > 40 else f"`{shown}`" if shown else "an empty cell"
