"""A log's transitions, and its states as the starts of tasks."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, compress, islice, pairwise, repeat
from typing import Any

import numpy as np
import pandas as pd

from rulekit.errors import RulekitError, Span, choices, warn
from rulekit.formats.logs.actions import Phrases
from rulekit.formats.logs.cells import EMPTY, MISSING, parse_label, quoted
from rulekit.formats.logs.clutter import Clutter
from rulekit.formats.logs.events import event_states
from rulekit.formats.logs.guessing import find_objects
from rulekit.formats.logs.objects import identities, objects_of
from rulekit.formats.logs.reading import ATTRIBUTE, CHANGES, EVENTS, IGNORED, STATES, Reading, name_of
from rulekit.formats.logs.rewards import Rewards, filled
from rulekit.formats.logs.roles import Roles, header_rating
from rulekit.formats.logs.states import changed_states, warn_of_changes, whole_states
from rulekit.formats.logs.steps import combined, require_filled, steps_of
from rulekit.formats.logs.tables import Column, Ints, Mask, Table, read_table, stacked
from rulekit.logic.schema import Schema
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.runtime.values import as_name

_NO_ACTION = (*EMPTY, "NaN", "nan")
_TRUTHS = {"true": True, "1": True, "1.0": True, "yes": True, "false": False, "0": False, "0.0": False, "no": False}


def read_logs(sources: Iterable[Any], asked: Reading, model: Model | None = None) -> Iterator["Log"]:
    """The logs in files of any kind of table, or in DataFrames. Those with the same header are one log."""
    alike: dict[object, list[Table]] = {}
    for table in _tables(sources, asked, model):
        alike.setdefault((table.separator, *(name_of(column.heading) for column in table.columns)), []).append(table)
    return (Log(stacked(tables), asked, model) for tables in alike.values())


def read_state(source: Any, moment: str | None, model: Model) -> State:
    """The state in a table of objects, or at a moment of a log."""
    return Log(next(_tables([source], Reading(), model)), Reading(), model, as_task=True).state(moment)


def _tables(sources: Iterable[Any], asked: Reading, model: Model | None) -> Iterator[Table]:
    wanted = {*map(name_of, [*asked.roles, *Reading.kept_in(model).roles]), *_declared(model)}
    return (read_table(source, partial(header_rating, wanted=wanted)) for source in sources)


def _declared(model: Model | None) -> list[str]:
    return [attribute.name for cls in model.schema.classes for attribute in cls.attributes] if model else []


class Log:
    """`reading` tells what was made of the table.

    What is `asked` goes before what a `model` declares or has kept, and that before any guess.
    """

    def __init__(self, table: Table, asked: Reading, model: Model | None, as_task: bool = False) -> None:
        kept, self._schema = Reading.kept_in(model), model.schema if model else Schema()
        self._table, self.file = table, table.header.file
        self._roles = roles = Roles(table, asked, kept, _declared(model))
        if not (roles.get("action") or as_task):
            raise roles.lacking("action", "found no header with a column `action` or `activity`")
        if not len(table):
            raise RulekitError("there is no row under the header", table.header)
        if EVENTS not in (asked.rows, kept.rows):
            find_objects(roles)
        grid = asked.grid or kept.grid
        self.reading = Reading(grid=grid, rounded={*asked.rounded, *(kept.rounded if grid == kept.grid else ())})
        self._actions = roles.get("action") or Column("", np.zeros(len(table), np.intp), [""])
        self._acting = ~self._actions.holds(*_NO_ACTION)
        self.reading.rows = self._kind_of_rows(asked.rows, kept.rows)
        self._who = who = identities(roles, self._schema)
        self._steps = steps_of(
            roles, who.ranks if roles.get("id") or roles.get("class") else None, self.reading.rows == EVENTS
        )
        self._rewards = Rewards(roles, self._steps)
        self._sort_out_columns()
        self._states = self._event_states() if self.reading.rows == EVENTS else self._object_states(asked.rows)
        roles.note_in(self.reading)
        if asked.grid and not self.reading.rounded:
            warn("`--grid` changed nothing: it rounds the columns that have fractions, and none has", table.header)

    def _kind_of_rows(self, asked: str | None, kept: str | None) -> str:
        """A plain event log has cases, no objects, and an activity in every row."""
        roles, numbering = self._roles, self._roles.name("id")
        eventful = bool(roles.get("episode")) and not roles.get("class") and self._acting.all()
        if numbering and numbering not in roles.settled and (asked == EVENTS or (eventful and not asked)):
            serial = combined(roles.columns[numbering].codes).max() + 1 == len(self._table)
            if serial or asked == EVENTS:
                roles.assign(numbering, IGNORED, "serial numbers")
        plain = not (roles.get("id") or roles.get("class"))
        if asked == EVENTS and not plain:
            raise RulekitError("an event log has no columns `id` and `class`; --ignore them", self._table.header)
        if asked or not self._acting.any():
            return asked or STATES
        if kept == (EVENTS if plain else CHANGES):
            return kept
        if self._schema.classes and not kept and roles.attributes.keys() & roles.settled:
            return STATES
        stamped = roles.get("timestamp") and not roles.get("step")
        called_so = roles.name("action") not in ("action", "action_id")
        return EVENTS if eventful and plain and (called_so or stamped or not roles.attributes) else STATES

    def _sort_out_columns(self) -> None:
        roles, steps = self._roles, self._steps
        for role in ("reward", "cost"):
            name = roles.name(role)
            if name and name not in roles.settled and not self._rewards.is_payment(roles.columns[name]):
                roles.assign(name, ATTRIBUTE)
        if self.reading.rows == CHANGES and not roles.get("deleted"):
            for name in sorted({"deleted", "removed"} & roles.open.keys())[:1]:
                roles.assign(name, "deleted")
        verbs = pd.factorize(np.array([text.partition(" ")[0] for text in self._actions.texts], object))[0]
        taken = verbs[self._actions.codes[self._action_rows]]
        clutter = Clutter(steps, self._who.ranks, self._who.ids, taken[steps.of_row])
        for name, column in roles.open.items():
            if reason := clutter.reason(name, column):
                roles.assign(name, IGNORED, reason)

    def _object_states(self, asked: str | None) -> Iterator[tuple[State, State]]:
        roles, steps, who = self._roles, self._steps, self._who
        if not (roles.attributes or roles.get("id") or roles.get("class")):
            message = "the header has no column for an attribute, nor one for the cases of an event log"
            raise roles.lacking("episode", message)
        gone = roles.get("deleted")
        places, objects = objects_of(
            roles, who, who.present & ~self._truths(gone) if gone else who.present, self._schema, self.reading
        )
        if self.reading.rows == STATES and not asked and roles.get("id") and (places >= 0).any():
            warn_of_changes(roles, steps, who, places)
        states = (changed_states if self.reading.rows == CHANGES else whole_states)(roles, steps, who, places, objects)
        return pairwise(chain(states, [State({}, {})]))

    def _event_states(self) -> Iterator[tuple[State, State]]:
        require_filled(self._table, self._actions)
        if len(self._steps) < len(self._table):
            row = np.flatnonzero(self._steps.rows[self._steps.of_row] != np.arange(len(self._table)))[0]
            raise RulekitError("an earlier event of this case has the same step", self._table.span(row))
        codes, actions = self._taken
        names = [action.name if action else "" for action in actions]
        return event_states(self._roles, self._steps, codes, names, self._schema, self.reading)

    @cached_property
    def _action_rows(self) -> Ints:
        """The row that names each step's action, or else its first. `NA` gives way to any other action."""
        column, steps = self._actions, self._steps
        rows, others = steps.shared(column, self._acting)
        if len(others):
            plain, others = steps.shared(column, filled(column))
            rows = np.where(plain < 0, rows, plain)
        if len(others):
            row, first = others[0], rows[steps.of_row[others[0]]]
            earlier = f"`{column[first]}` on line {self._table.lines[first]}"
            raise RulekitError(f"this step has the action `{column[row]}` here, but {earlier}", self._table.span(row))
        return np.where(rows < 0, steps.rows, rows)

    @cached_property
    def _taken(self) -> tuple[Ints, list[Action | None]]:
        """The distinct actions, and the place of each step's among them."""
        column = self._actions.take(self._action_rows)
        texts = {code: column.texts[code] for code in column.used() if column.texts[code] not in _NO_ACTION}
        actions: list[Action | None] = [None] * len(column.texts)
        read = _activity
        if self.reading.rows != EVENTS:
            read = Phrases(texts.values(), self._who.ids, self._is_value, self._schema.action_named).action
        for code, text in texts.items():
            try:
                actions[code] = read(text)
            except RulekitError as error:
                row = self._action_rows[np.argmax(column.codes == code)]
                raise self._table.fault(column, row, error.message) from None
        return column.codes, actions

    def _is_value(self, word: str) -> bool:
        return any(word in column.texts for column in self._roles.attributes.values())

    def transitions(self) -> Iterator[Transition]:
        """They can be read once."""
        steps, rows = self._steps, self._action_rows
        (codes, actions), acting = self._taken, self._acting[rows]
        ended, (paid, rewards) = np.zeros(len(steps), bool), self._rewards.of_steps()
        if column := self._roles.get("terminal"):
            ended[steps.of_row[self._truths(column)]] = True
        if self.reading.rows == EVENTS:
            joined = np.ones(len(steps), bool)
        else:
            if self._comes_late(acting):
                acting = np.roll(acting, -1)
                codes, rows, paid = (np.roll(each, -1) for each in (codes, rows, paid))
            elif self._comes_late(paid > 0):
                paid = np.roll(paid, -1)
            joined, ended = self._joined(acting, ended), np.roll(ended, -1)
        pairs, files = compress(self._states, joined.tolist()), self._table.files
        names = map(files.__getitem__, rows[joined]) if files else repeat(self.file)
        details = (each[joined].tolist() for each in (codes, ended, paid, self._table.lines[rows]))
        for (state, after), code, terminal, reward, line, file in zip(pairs, *details, names):
            yield Transition(state, actions[code], after, terminal, rewards[reward], span=Span(file, line))

    def _comes_late(self, given: Mask) -> bool:
        """Whether something stands beside the state that it led to: in each episode's last step, and in no first."""
        steps = self._steps
        return bool(not given[steps.first].any() and given[steps.last & ~steps.first].all() and given.any())

    def _joined(self, acting: Mask, ended: Mask) -> Mask:
        """The steps that lead to the next. In a log without episodes, a step without an action marks an end."""
        steps = self._steps
        joined: Mask = steps.followed() & acting & ~ended
        inner = ~steps.last & (acting | bool(self._roles.get("episode")))
        if len(strays := steps.rows[~joined & ~ended & (inner | (steps.first & steps.last))]):
            message = f"left out this step, which has no action or no next step ({len(strays):,} such in all)"
            warn(message, self._table.span(strays[0]))
        return joined

    def _truths(self, column: Column) -> Mask:
        found = np.zeros(len(column.texts), bool)
        for code in column.used():
            if (word := column.texts[code].casefold()) not in _TRUTHS and word not in MISSING:
                problem = f"{quoted(column.texts[code])} is not true, false, 1 or 0"
                raise self._table.fault(column, np.argmax(column.codes == code), problem)
            found[code] = _TRUTHS.get(word, False)
        return found[column.codes]

    def state(self, place: str | None) -> State:
        """The state at `CASE:STEP`, or the latest of `CASE`. A log of one case needs only `STEP`, or nothing."""
        steps, cases, own = self._steps, self._roles.get("episode"), np.arange(len(self._steps))
        file, step = Span(self._table.header.file), place
        if cases:
            labels = [*dict.fromkeys(cases[row] for row in steps.rows[steps.first])]
            case, _, step = (place, "", None) if place in labels else (place or "").rpartition(":")
            if not case and len(labels) == 1:
                case = labels[0]
            if case not in labels:
                problem = f"there is no case `{case or place}`" if place else "this log has several cases"
                raise RulekitError(f"{problem}; write FILE@CASE or FILE@CASE:STEP{choices(labels)}", file)
            own = own[cases.holds(case)[steps.rows]]
        numbers: list[Any] = [*range(len(own) + (self.reading.rows == EVENTS))]
        if steps.numbers is not None and self.reading.rows != EVENTS:
            numbers = steps.numbers[own].tolist()
        if (number := parse_label(step) if step else numbers[-1]) not in numbers:
            raise RulekitError(f"there is no step `{step}`; they go from {numbers[0]} to {numbers[-1]}", file)
        n = numbers.index(number)
        pair = next(islice(self._states, own[min(n, len(own) - 1)], None))
        return pair[n == len(own)]


def _activity(text: str) -> Action:
    return Action(as_name(" ".join(text.split()), "an action"))
