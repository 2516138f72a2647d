"""Columns that no rule should be about: free text, serial numbers, dates, and who did the work."""

import re
from collections.abc import Container

import numpy as np

from rulekit.formats.logs.cells import MISSING
from rulekit.formats.logs.roles import FREE_TEXT, REMARKS
from rulekit.formats.logs.steps import Steps, combined
from rulekit.formats.logs.tables import Column, Ints, Mask
from rulekit.formats.logs.times import holds_times

SERIAL, STAFF = "serial numbers", "who did it"
STAFF_HEADINGS = ("org_resource", "org_group", "org_role", "resource", "user", "employee", "operator", "clerk")

_NUMBERING = re.compile(r"(.*_)?(id|no\.?|nr\.?|number|serial|ref|reference|uuid|ticket|row|line|index|seq)")
_MANY = 20
"""Fewer values may all differ by chance."""
_SAMPLE_ROWS = 20_000


class Clutter:
    """Judges columns by the first steps of a log."""

    def __init__(self, steps: Steps, objects: Ints, ids: Container[str], actions: Ints) -> None:
        """`objects` tells which rows are about the same one, and `actions` which name the same action."""
        self._rows = np.argsort(steps.of_row, kind="stable")[:_SAMPLE_ROWS]
        self._steps, self._ids, self._actions = steps.of_row[self._rows], ids, actions[self._rows]
        self._objects = combined(steps.episodes[self._steps], objects[self._rows])

    def reason(self, name: str, column: Column) -> str | None:
        """Why the column is left out, if it is."""
        if holds_times(column):
            return "dates or times"
        codes = column.codes[self._rows]
        texts = {code: column.texts[code] for code in np.unique(codes).tolist()}
        texts = {code: text for code, text in texts.items() if text.casefold() not in MISSING}
        filled = np.isin(codes, [*texts])
        if not texts:
            return FREE_TEXT if REMARKS.fullmatch(name) else None
        numeric = all(re.fullmatch(r"[-+\d.,eE()\[\] $€£¥]+", text) for text in texts.values())
        if not numeric and all(text in self._ids for text in texts.values()):
            return None
        if name in STAFF_HEADINGS and not numeric and self._changes_often(codes):
            return STAFF
        wordy = not numeric and 2 * sum(" " in text for text in texts.values()) >= len(texts)
        if REMARKS.fullmatch(name) and not numeric and (wordy or filled.mean() < 0.5):
            return FREE_TEXT
        if wordy and self._is_remark(codes, filled):
            return FREE_TEXT
        if len(texts) >= _MANY and self._is_serial(name, codes, filled, texts if numeric else None):
            return FREE_TEXT if wordy else SERIAL
        return None

    def _changes_often(self, codes: Ints) -> bool:
        """Whether it often differs between an object's steps, whichever common action is taken."""
        order = np.argsort(self._objects, kind="stable")
        same = np.diff(self._objects[order]) == 0
        actions, changed = self._actions[order][:-1][same], (np.diff(codes[order]) != 0)[same]
        common = (counts := np.bincount(actions)) >= _MANY
        return bool(common.any() and (np.bincount(actions, changed)[common] > 0.2 * counts[common]).all())

    def _is_remark(self, codes: Ints, filled: Mask) -> bool:
        """Most of its texts are written once; or it is seldom filled, never for long, and whatever was done."""
        counts = np.bincount(combined(codes[filled])[np.unique(combined(codes, self._steps)[filled], True)[1]])
        if len(counts) >= _MANY and (counts == 1).mean() > 0.5:
            return True
        order = np.argsort(self._objects, kind="stable")
        stays = (np.diff(self._objects[order]) == 0) & (np.diff(codes[order]) == 0) & filled[order][1:]
        shares = np.bincount(self._actions, filled) / np.bincount(self._actions).clip(1)
        after = np.bincount(self._actions[order][:-1], filled[order][1:], len(shares)) / np.bincount(
            self._actions
        ).clip(1)
        common = np.bincount(self._actions) >= _MANY
        unprompted = common.any() and max(shares[common].max(), after[common].max()) < 0.3
        return bool(unprompted and stays.sum() < 0.2 * filled.sum())

    def _is_serial(self, name: str, codes: Ints, filled: Mask, numbers: dict[int, str] | None) -> bool:
        """Each row, step or object has a value of its own. Numbers must also be called so, or just count the rows."""
        codes, count = codes[filled], len(np.unique(codes[filled]))
        units = (np.arange(len(filled)), self._steps, self._objects)
        own = [count == len(np.unique(unit[filled])) == combined(unit[filled], codes).max() + 1 for unit in units]
        if numbers is None or _NUMBERING.fullmatch(name):
            return any(own)
        if not (own[0] and filled.all() and all(text.isdecimal() and len(text) < 19 for text in numbers.values())):
            return False
        rises = np.diff([int(numbers[code]) for code in codes[np.argsort(self._rows)].tolist()])
        return bool((rises == 1).all() and (np.ptp(self._actions[:-1]) or np.ptp(self._objects)))
