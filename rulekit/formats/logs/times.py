"""Time stamps, as numbers that put them in order."""

import re
import warnings
from itertools import islice

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from rulekit.formats.logs.cells import MISSING, quoted
from rulekit.formats.logs.tables import Column, Ints, Table

_TIME = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d{4}|(?<=/)\d\d)|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}"
    r"|[a-z]{3,9} \d\d?, \d{4}|\d\d?:\d\d(:\d\d)?)([ T,.].*)?",
    re.IGNORECASE,
)
_LOOKED_AT = 50


def holds_times(column: Column) -> bool:
    texts = (text for text in column.texts if text.casefold() not in MISSING and text != column.heading)
    sample = [*islice(texts, _LOOKED_AT)]
    return bool(sample) and all(map(_TIME.fullmatch, sample))


def time_ranks(table: Table, column: Column, episodes: Ints) -> Ints:
    """Numbers in the order of the rows' times. Where 01/02 could be either day, the order of the rows must tell."""
    used = np.flatnonzero(np.bincount(column.codes))
    texts = pd.Series(np.fromiter(column.texts, object, len(column.texts))[used], dtype=object)
    readings, fewest = [], np.ones(len(used), bool)
    for times in _readings(texts):
        if not (bad := times.isna().to_numpy()).any():
            ranks = np.zeros(len(column.texts), np.intp)
            ranks[used] = times.array.asi8 if times.dtype.kind == "M" else pd.factorize(times, sort=True)[0]
            readings.append(ranks[column.codes])
        fewest = bad if bad.sum() < fewest.sum() else fewest
    if not readings:
        row = np.flatnonzero(np.isin(column.codes, used[fewest]))[0]
        raise table.fault(column, row, f"{quoted(column[row])} is no time stamp like the others")
    if len(readings) > 1:
        orders = [np.lexsort((ranks, episodes)) for ranks in readings]
        if len(differing := np.flatnonzero(orders[0] != orders[1])):
            written = np.argsort(episodes, kind="stable")
            readings = [ranks for ranks, order in zip(readings, orders) if (order == written).all()]
            if not readings:
                row = orders[0][differing[0]]
                problem = f"in {quoted(column[row])}, the day or the month may come first; write dates as 2026-12-31"
                raise table.fault(column, row, problem)
    return readings[0]


def _readings(texts: pd.Series) -> list[pd.Series]:
    """Numbers, ISO dates, or else one reading with the day first and one with the month first."""
    if re.fullmatch(r"-?\d*[.,]?\d+", texts[0]):
        return [pd.to_numeric(texts.str.replace(",", "."), errors="coerce")]
    if (iso := pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True, cache=False)).notna().all():
        return [iso]
    with warnings.catch_warnings(action="ignore"):
        orders = (False,) if re.match(r"\d{4}", texts[0]) else (True, False)
        forms = dict.fromkeys(guess_datetime_format(texts[0], dayfirst=dayfirst) for dayfirst in orders)
        found = [pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in forms if form]
        if not any(times.notna().all() for times in found) and _TIME.fullmatch(texts[0]):
            dated = texts.where(texts.str.fullmatch(_TIME))
            found = [pd.to_datetime(dated, format="mixed", dayfirst=d, errors="coerce", utc=True) for d in orders]
    return found or [iso]
