"""The states of a plain event log. A case is one object, which remembers what was done and what was recorded."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from rulekit.formats.logs.attributes import Attribute, CellReader
from rulekit.formats.logs.cells import is_number
from rulekit.formats.logs.clutter import STAFF, STAFF_HEADINGS
from rulekit.formats.logs.reading import IGNORED, Reading
from rulekit.formats.logs.roles import Roles
from rulekit.formats.logs.steps import Steps, combined, first_places
from rulekit.formats.logs.tables import Ints
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import fresh
from rulekit.runtime.state import Group, Object, State

CLASS, LAST, START, DONE = "case", "last", "start", "did_"
MOST_ACTIVITIES = 60
"""The commonest activities each get an attribute that tells whether it was done."""
MOST_VALUES = 12
"""What events record is left out if it has more values, and so are a case's labels if they have twice as many."""

_USUAL = {
    STAFF: STAFF_HEADINGS,
    "known only afterwards": ("variant", "variant_index", "case_variant", "case_variant_index"),
}


def event_states(
    roles: Roles, steps: Steps, activities: Ints, names: Sequence[str], schema: Schema, reading: Reading
) -> Iterator[tuple[State, State]]:
    """The state before and after each event. `activities` has the place of each one's name among `names`."""
    declared = schema.declared(CLASS) if CLASS in schema.class_named else {}
    reader = CellReader(roles.table, steps.rows, {}, declared, reading)
    for name, column in roles.open.items():
        if reason := _reason(name, reader.cells(name, column), steps):
            roles.assign(name, IGNORED, reason)
    # Each attribute has a value for the start of each case, and then one after each event.
    cases = np.flatnonzero(steps.first)
    blank = np.zeros(len(cases), np.intp)
    recorded = {}
    for name, own in reader.attributes(roles.attributes).items():
        codes, fixed = _carried(own, steps.starts), _is_fixed(own, steps)
        codes = _from_the_start(codes, steps) if fixed else codes
        recorded[name] = Attribute(np.concatenate([codes[cases] * fixed, codes]), [None, *own.values])
    start = fresh(START, names)
    found = {fresh(LAST, recorded): Attribute(np.concatenate([blank, activities + 1]), [start, *names])}
    counts = np.bincount(activities, minlength=len(names))
    common = np.argsort(-counts, kind="stable")[:MOST_ACTIVITIES]
    for code in sorted(np.flatnonzero(counts).tolist(), key=names.__getitem__):
        name = fresh(DONE + "_".join(re.findall(r"\w+", names[code].lower())), [*found, *recorded])
        if name in declared or (code in common and not declared):
            done = np.maximum.accumulate(np.where(activities == code, np.arange(len(steps)), -1)) >= steps.starts
            found[name] = Attribute(np.concatenate([blank, done]), [False, True])
    found |= recorded
    never = {name: False for name in declared if name.startswith(DONE) and name not in found}
    numbers = combined(*(attribute.codes for attribute in found.values()))
    firsts = first_places(numbers)
    things = (dict(zip(found, values), **never) for values in zip(*(own.at(firsts) for own in found.values())))
    states = [State({CLASS: Group({0: Object(0, CLASS, thing)})}, {}) for thing in things]
    after = numbers[len(cases) :]
    before = np.roll(after, 1)
    before[cases] = numbers[: len(cases)]
    return zip(map(states.__getitem__, before.tolist()), map(states.__getitem__, after.tolist()))


def _carried(own: Attribute, starts: Ints) -> Ints:
    """One more than the code of the case's latest value, or 0. An empty cell records nothing."""
    filled = np.array([value is not None for value in own.values])[own.codes]
    latest = np.maximum.accumulate(np.where(filled, np.arange(len(starts)), -1))
    return np.where(latest >= starts, own.codes[latest] + 1, 0)


def _from_the_start(codes: Ints, steps: Steps) -> Ints:
    """With a case's first value also before the event that recorded it."""
    first = np.zeros(len(steps), np.intp)
    first[steps.starts[codes > 0][::-1]] = codes[codes > 0][::-1]
    return np.where(codes > 0, codes, first[steps.starts])


def _is_fixed(own: Attribute, steps: Steps) -> bool:
    """Whether nearly every case has it from its first event on, or never. Then it is known from the start."""
    codes = _carried(own, steps.starts)
    changing = (codes != np.roll(codes, 1)) & ~steps.first
    return bool(changing.sum() <= 0.1 * np.count_nonzero(codes[steps.first]))


def _reason(name: str, own: Attribute, steps: Steps) -> str | None:
    values = [value for value in own.values if value is not None]
    if reason := next((reason for reason, usual in _USUAL.items() if name in usual), None):
        return reason
    if len(own.values) == 1 and steps.first.sum() > 1:
        return "always the same"
    numeric = all(map(is_number, values))
    if _is_fixed(own, steps):
        return None if numeric or len(values) <= 2 * MOST_VALUES else "too many labels"
    return None if len(values) <= MOST_VALUES else "measurements" if numeric else "too many labels"
