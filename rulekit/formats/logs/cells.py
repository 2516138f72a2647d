"""The value in one cell, however a spreadsheet or a library spelled it."""

import re
import unicodedata
from decimal import Decimal

from rulekit import limits
from rulekit.errors import RulekitError

Number = int | Decimal
"""A `Decimal` is never whole."""
Cell = bool | str | Number | tuple[Number, ...] | None

_EMPTY = {"", "nan", "na", "n/a", "#n/a", "<na>", "null"}
_TRUTHS = {"true": True, "false": False}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,4})?", re.ASCII | re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_ACCOUNTING = re.compile(r"\(\d[\d.]*\)")
_NUMPY = re.compile(r"np\.\w+\(([^()]*)\)")  # How NumPy prints the numbers in a tuple.


def parse_cell(text: str, separator: str) -> Cell:
    text = text.strip()
    if (word := text.casefold()) in _EMPTY:
        return None
    if word in _TRUTHS:
        return _TRUTHS[word]
    if _ACCOUNTING.fullmatch(text):
        raise RulekitError(f"{quoted(text)} may be negative or not; write it without brackets")
    if text[0] + text[-1] in ("()", "[]"):
        parts = [_number(part) for part in re.findall(r"[^\s,;]+", _NUMPY.sub(r"\1", text[1:-1]))]
        numbers = tuple(part for part in parts if part is not None)
        if not 0 < len(numbers) == len(parts) <= limits.VECTOR_SIZE:
            raise RulekitError(f"{quoted(text)} is no vector of 1 to {limits.VECTOR_SIZE:,} numbers")
        return numbers if len(numbers) > 1 else numbers[0]
    if (grouped := _THOUSANDS.fullmatch(text)) and (grouped[1] == "," or separator == ";"):
        raise RulekitError(f"in `{text}`, `{grouped[1]}` may mark thousands or decimals; save numbers without it")
    number = _number(text)
    return text if number is None else number


def _number(text: str) -> Number | None:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    if abs(number) >= 10**30:
        raise RulekitError(f"the number {quoted(text)} is too large")
    return int(number) if number == int(number) else number


def is_number(cell: Cell) -> bool:
    return type(cell) in (int, Decimal)


def is_fractional(cell: Cell) -> bool:
    return isinstance(cell, Decimal) or (isinstance(cell, tuple) and any(map(is_fractional, cell)))


def quoted(text: object) -> str:
    shown = str(text)
    return f"`{shown[:40]}...`" if len(shown) > 40 else f"`{shown}`"
