"""What each step of a log earned, from its columns `reward` and `cost`."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.formats.logs.cells import MISSING, is_number, marks_of, parse_cell, quoted
from rulekit.formats.logs.roles import Roles
from rulekit.formats.logs.steps import Steps, combined, first_places
from rulekit.formats.logs.tables import Column, Ints, Mask
from rulekit.logic.numbers import exact

_SLIPS = 0.1
"""If the rows disagree on the amount in more than this share of the steps, the column is an attribute."""


def filled(column: Column) -> Mask:
    return np.array([text.casefold() not in MISSING for text in column.texts])[column.codes]


class Rewards:
    def __init__(self, roles: Roles, steps: Steps) -> None:
        self._roles, self._table, self._steps = roles, roles.table, steps

    def is_payment(self, column: Column) -> bool:
        """Whether it has one number for a step. Objects that each have a cost of their own have an attribute."""
        texts = (column.texts[code] for code in column.used())
        wordy = all(text.isalpha() or text.casefold() in MISSING for text in texts)
        rows, others = self._paying_rows(column)
        return not wordy and len(np.unique(self._steps.of_row[others])) <= _SLIPS * int((rows >= 0).sum())

    def of_steps(self) -> tuple[Ints, list[Any]]:
        """The distinct rewards, less costs, and the place of each step's among them. Empty cells, at 0, are 0."""
        paid, rewards = np.zeros(len(self._steps), np.intp), list[Any]([None])
        parts = [(sign, c) for role, sign in (("reward", 1), ("cost", -1)) if (c := self._roles.get(role))]
        if parts:
            amounts = [self._amounts(column, sign) for sign, column in parts]
            numbers = combined(*(np.append(0, codes) for codes, _ in amounts))
            firsts, paid = first_places(numbers)[1:] - 1, numbers[1:]
            rewards = [0, *(exact(sum(values[codes[step]] for codes, values in amounts)) for step in firsts)]
        return paid, rewards

    def _paying_rows(self, column: Column) -> tuple[Ints, Ints]:
        """The row that gives each step its amount, or -1; and the rows that give another, however it is spelled."""
        rows, others = self._steps.shared(column, filled(column))
        marks = marks_of(column.texts, self._table.separator)

        def value(text: str) -> object:
            with suppress(RulekitError):
                return parse_cell(text, marks)
            return text

        if len(others):
            amounts = pd.factorize(np.fromiter(map(value, column.texts), object))[0][column.codes]
            others = others[amounts[others] != amounts[rows[self._steps.of_row[others]]]]
        return rows, others

    def _amounts(self, column: Column, sign: int) -> tuple[Ints, dict[int, Any]]:
        rows, others = self._paying_rows(column)
        if len(others):
            first = rows[self._steps.of_row[others[0]]]
            earlier = f"{quoted(column[first])} on line {self._table.lines[first]}"
            raise self._table.fault(column, others[0], f"this step has {quoted(column[others[0]])} here, but {earlier}")
        codes = np.where(rows < 0, 0, column.codes[rows] + 1)
        marks, values = marks_of(column.texts, self._table.separator), dict[int, Any]({0: 0})
        for code, step in zip(*np.unique(codes, return_index=True)):
            try:
                amount: Any = parse_cell(column.texts[code - 1], marks) if code else 0
                if not is_number(amount) or abs(amount) > limits.INTEGER:
                    raise RulekitError(f"{quoted(column.texts[code - 1])} is no number up to {limits.INTEGER:,}")
            except RulekitError as error:
                raise self._table.fault(column, rows[step], error.message) from None
            values[code] = sign * amount
        return codes, values
