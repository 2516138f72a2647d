"""Ids, names and values from plain data, checked."""

import json
import math
import re
import reprlib
from decimal import Decimal
from fractions import Fraction
from typing import Any

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.numbers import Exact, exact
from rulekit.logic.types import Value


def as_id(data: Any) -> int | str:
    id = data if isinstance(data, str) else as_value(data, "an id")
    if isinstance(id, bool) or not isinstance(id, int | str):
        raise RulekitError(f"an id is an integer or a string, not {reprlib.repr(data)}")
    return id


def as_name(data: Any, what: str) -> str:
    if not (isinstance(data, str) and data and data.isprintable()):
        raise RulekitError(f"the name of {what} must be printable text, not {reprlib.repr(data)}")
    return data


def as_value(data: Any, what: str) -> Value:
    """An attribute's value. A list of one integer is that integer, and a whole float is an integer."""
    if hasattr(data, "tolist"):  # NumPy's numbers and arrays
        data = data.tolist()
    if data is None or isinstance(data, bool | str):
        return data
    parts = data if isinstance(data, list | tuple) else [data]
    if not 1 <= len(parts) <= limits.VECTOR_SIZE:
        raise RulekitError(f"{what} has {len(parts):,} components; a vector has 1 to {limits.VECTOR_SIZE:,}")
    vector: list[Any] = [n if type(n) is int and abs(n) <= limits.INTEGER else as_number(n, what) for n in parts]
    if len(vector) == 1:
        return vector[0]  # type: ignore[no-any-return]
    for n in vector:
        if type(n) is not int:
            raise RulekitError(f"{what} holds {n}, not a whole number; --grid SIZE rounds to steps of that size")
    return tuple(vector)


def value_from_text(text: str, what: str) -> Value:
    """A value as rulekit prints it, or as JSON. Any other text raises `ValueError`."""
    if re.fullmatch(r"-?\d+/[1-9]\d*", text):
        return as_number(Fraction(text), what)
    return as_value(json.loads(text.replace("(", "[").replace(")", "]")), what)


def as_number(data: Any, what: str) -> Exact:
    data = data.tolist() if hasattr(data, "tolist") else data
    if isinstance(data, bool) or not isinstance(data, int | float | Fraction | Decimal):
        raise RulekitError(
            f"{what} holds {reprlib.repr(data)}; a value is a number, a list of integers, a boolean, text or null"
        )
    if isinstance(data, float | Decimal) and not math.isfinite(data):
        raise RulekitError(f"{what} is {data}, which is not a number")
    if not -limits.INTEGER <= data <= limits.INTEGER:
        raise RulekitError(f"{what} is too large; integers go up to {limits.INTEGER:,}")
    return exact(data)
