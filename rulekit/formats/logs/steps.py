"""Which rows make a step, and in which order the steps were taken."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rulekit.errors import RulekitError
from rulekit.formats.logs.cells import parse_cell, parse_label, quoted
from rulekit.formats.logs.roles import Roles
from rulekit.formats.logs.tables import Column, Ints, Mask, Table
from rulekit.formats.logs.times import holds_times, time_ranks


@dataclass(frozen=True)
class Steps:
    of_row: Ints
    """The number of each row's step. Steps are numbered by episode, and within it by time."""
    episodes: Ints
    """The number of each step's episode."""
    numbers: Ints | None
    """What the column `step` says of each."""

    def __len__(self) -> int:
        return len(self.episodes)

    @cached_property
    def first(self) -> Mask:
        """Whether each step starts its episode."""
        return differs(self.episodes)

    @cached_property
    def last(self) -> Mask:
        return np.roll(self.first, -1)

    @cached_property
    def starts(self) -> Ints:
        """The step with which each one's episode starts."""
        return np.maximum.accumulate(np.arange(len(self)) * self.first)

    @cached_property
    def rows(self) -> Ints:
        """The first row of each step."""
        return self.first_rows(np.ones(len(self.of_row), bool))

    def first_rows(self, among: Mask) -> Ints:
        """The first of these rows in each step, or -1."""
        rows, found = np.flatnonzero(among)[::-1], np.full(len(self), -1)
        found[self.of_row[rows]] = rows
        return found

    def shared(self, column: Column, filled: Mask) -> tuple[Ints, Ints]:
        """The row that gives each step its value, or -1; and the rows that give another."""
        rows = self.first_rows(filled)
        return rows, np.flatnonzero(filled & (column.codes != column.codes[rows][self.of_row]))

    def followed(self) -> Mask:
        """Whether the next step is the one that came next, with no gap between their numbers."""
        followed = ~self.last
        if self.numbers is not None and followed.any():
            rises = np.roll(self.numbers, -1) - self.numbers
            followed &= rises == rises[followed].min()
        return followed


def differs(values: Ints) -> Mask:
    """Whether each differs from the one before it, as the first does."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def combined(*columns: Ints) -> Ints:
    """A number for each row, the same where all these numbers are. They rise in the order of first appearance."""
    key, size = np.zeros(len(columns[0]), np.int64), 1
    for codes in columns:
        if size * (width := int(codes.max(initial=0)) + 1) >= 2**62:
            key, size = pd.factorize(key)[0], len(key)
        key, size = key * width + codes, size * width
    numbers: Ints = pd.factorize(key)[0]
    return numbers


def first_places(numbers: Ints) -> Ints:
    """Where each number first stands, for numbers that `combined` gave."""
    return np.flatnonzero(differs(np.maximum.accumulate(numbers)))


def label_ranks(labels: list[int | str]) -> Ints:
    """Integers in their order, and then texts in theirs."""
    numbers = {label for label in labels if isinstance(label, int)}
    ordered = [*sorted(numbers), *sorted({*labels} - numbers)]
    rank = dict(zip(ordered, range(len(ordered))))
    return np.array([*map(rank.__getitem__, labels)], np.intp)


def require_filled(table: Table, column: Column, among: Mask | bool = True) -> None:
    if len(rows := np.flatnonzero(column.holds("") & among)):
        raise RulekitError(f"column `{column.heading}` is empty", table.span(rows[0]))


def steps_of(roles: Roles, objects: Ints | None, events: bool) -> Steps:
    """`objects` tells which rows are about the same one. Without it, only a column `step` makes rows one step.

    Each file has episodes of its own, but a case of `events` with time stamps may go on in another.
    """
    table, episodes = roles.table, np.zeros(len(roles.table), np.intp)
    if cases := roles.get("episode"):
        require_filled(table, cases)
        episodes = combined(cases.codes)
    apart = table.files if not (events and roles.get("timestamp")) else None
    episodes = combined(apart.codes, episodes) if apart else episodes
    if not (roles.get("step") or roles.get("timestamp")) and (name := _clock(roles, episodes, objects is not None)):
        roles.assign(name, "timestamp")
    if counter := roles.get("step"):
        times = _step_numbers(table, counter)
    elif stamps := roles.get("timestamp"):
        require_filled(table, stamps)
        times = time_ranks(table, stamps, episodes)
    elif objects is not None and roles.get("action"):
        why = "a log of several objects needs a column `step` or `timestamp`, to tell which rows make a state"
        raise roles.lacking("step", why)
    else:
        times = np.zeros(len(table), np.intp)
    order = np.arange(len(table))
    if (np.diff(episodes) < 0).any() or (np.diff(times)[np.diff(episodes) == 0] < 0).any():
        if cases:
            episodes = label_ranks([*map(parse_label, cases.texts)])[cases.codes]
            episodes += apart.codes * len(cases.texts) if apart else 0
        order = np.lexsort((times, episodes))
    starts = differs(episodes[order]) | differs(times[order])
    if not counter and objects is None:
        starts[:] = True
    elif not counter and objects is not None and (actions := roles.get("action")):
        _split_ties(starts, objects[order], np.where(actions.holds(""), -1, actions.codes)[order])
    of_row = np.empty(len(table), np.intp)
    of_row[order] = np.cumsum(starts) - 1
    return Steps(of_row, episodes[order[starts]], times[order[starts]] if counter else None)


def _clock(roles: Roles, episodes: Ints, needed: bool) -> str | None:
    """A column that is called `time` or `date`, or whose times rise down the rows of each episode."""
    for name, column in roles.open.items():
        if name in ("time", "date") and (needed or holds_times(column)):
            return name
    order = np.argsort(episodes, kind="stable")
    for name, column in roles.open.items():
        if holds_times(column) and not column.holds("").any():
            with suppress(RulekitError):  # Dates that cannot be put in order are no clock.
                rises = np.diff(time_ranks(roles.table, column, episodes)[order])[~differs(episodes[order])[1:]]
                if (rises >= 0).all() and rises.any():
                    return name
    return None


def _step_numbers(table: Table, column: Column) -> Ints:
    numbers = np.zeros(len(column.texts), np.intp)
    for code in column.used():
        try:
            number = parse_cell(column.texts[code])
        except RulekitError:
            number = None
        if type(number) is not int or abs(number) >= 2**62:
            message = f"column `{column.heading}` needs a whole number, not {quoted(column.texts[code])}"
            raise RulekitError(message, table.span(np.argmax(column.codes == code)))
        numbers[code] = number
    return numbers[column.codes]


def _split_ties(starts: Mask, objects: Ints, actions: Ints) -> None:
    """Steps that share a time stamp stay in the order written. One ends at another action or a repeated object."""
    groups = np.cumsum(starts) - 1
    tied = np.zeros(len(starts), bool)
    tied[groups[pd.Series(groups * (objects.max() + 1) + objects).duplicated().to_numpy()]] = True
    tied[groups[differs(actions) & ~starts & (actions >= 0) & (np.roll(actions, 1) >= 0)]] = True
    rows, seen, taken = np.flatnonzero(tied[groups]), set[int](), -1
    for row, start, thing, action in zip(*(a.tolist() for a in (rows, starts[rows], objects[rows], actions[rows]))):
        if start or thing in seen or (action != taken and min(action, taken) >= 0):
            starts[row], seen, taken = True, set(), -1
        seen.add(thing)
        taken = max(taken, action)
