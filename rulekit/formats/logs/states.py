"""The state at each step of a log whose rows are objects."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from rulekit.errors import RulekitError, warn
from rulekit.formats.logs.objects import Identities
from rulekit.formats.logs.roles import Roles
from rulekit.formats.logs.steps import Steps, combined, differs
from rulekit.formats.logs.tables import Ints, Mask
from rulekit.runtime.state import Group, Id, Object, State

_SAMPLE_ROWS = 20_000


def whole_states(roles: Roles, steps: Steps, who: Identities, places: Ints, objects: list[Object]) -> Iterator[State]:
    """Each step's rows are its state. A class whose rows are as in the step before shares its group."""
    rows = _in_order(roles, steps, who, places >= 0)
    classes = who.classes.codes[rows]
    starts = np.flatnonzero(differs(steps.of_row[rows]) | differs(classes)) if len(rows) else rows
    counts = np.bincount(steps.of_row[rows[starts]], minlength=len(steps)).tolist()
    things = np.fromiter(objects, object, len(objects))
    ids = np.fromiter((thing.id for thing in objects), object, len(objects))
    numbers, listed, named = places[rows].tolist(), things[places[rows]].tolist(), ids[places[rows]].tolist()
    parts = map(slice, starts.tolist(), [*starts[1:].tolist(), len(rows)])

    def states() -> Iterator[State]:
        latest: dict[str, tuple[list[int], Group]] = {}
        for count in counts:
            groups = {}
            for part in islice(parts, count):
                own, cls = numbers[part], listed[part.start].cls
                if not (known := latest.get(cls)) or known[0] != own:
                    known = latest[cls] = own, Group(dict(zip(named[part], listed[part])))
                groups[cls] = known[1]
            yield State(groups, {})

    return states()


def changed_states(roles: Roles, steps: Steps, who: Identities, places: Ints, objects: list[Object]) -> Iterator[State]:
    """Each step's rows replace objects of the state before. A row without an object deletes the one of its id."""
    rows = _in_order(roles, steps, who, who.present)
    ends = np.cumsum(np.bincount(steps.of_row[rows], minlength=len(steps))).tolist()
    numbers, codes = places[rows].tolist(), who.codes[rows].tolist()

    def states() -> Iterator[State]:
        state = empty = State({}, {})
        for first, start, end in zip(steps.first.tolist(), [0, *ends], ends):
            state = empty if first else state
            ids: list[Id] = [who.labels[codes[n]] for n in range(start, end) if numbers[n] < 0]
            changed = [objects[number] for number in numbers[start:end] if number >= 0]
            state = state.updated(changed, delete=[*filter(None, map(state.find, ids))])
            yield state

    return states()


def _in_order(roles: Roles, steps: Steps, who: Identities, among: Mask) -> Ints:
    """These rows by step, class and id, so that the order in which they were written does not matter."""
    rows, size = np.flatnonzero(among), int(who.ranks.max()) + 1
    keys = steps.of_row[rows] * size + who.ranks[rows]
    order = np.argsort(keys, kind="stable")
    rows = rows[order]
    if len(rows) and len(again := np.flatnonzero(~differs(keys[order]))):
        row, other = rows[again[0]], rows[again[0] - 1]
        missing = " or ".join(f"`{role}`" for role in ("episode", "step", "id") if not roles.get(role))
        hint = f"; does the log need a column {missing}? --column ROLE=NAME names it" if missing else ""
        step = "this step" if steps.numbers is None else f"step {steps.numbers[steps.of_row[row]]}"
        message = f"{step} has a row for object {who.labels[who.codes[row]]} on line {roles.table.lines[other]} already"
        raise RulekitError(message + hint, roles.table.span(row))
    least = np.full(len(who.classes.texts), size)
    np.minimum.at(least, who.classes.codes[rows], who.ranks[rows])
    classes = np.argsort(np.argsort(least, kind="stable"))[who.classes.codes[rows]]
    return rows[np.argsort(steps.of_row[rows] * len(least) + classes, kind="stable")]


def warn_of_changes(roles: Roles, steps: Steps, who: Identities, places: Ints) -> None:
    """In a log of changes, objects stay away and come back, and hardly any is listed again as it was."""
    rows = np.flatnonzero(places >= 0)
    rows = rows[np.argsort(steps.of_row[rows], kind="stable")[:_SAMPLE_ROWS]]
    things = combined(steps.episodes[steps.of_row[rows]], who.ranks[rows])
    rows, again = rows[np.argsort(things, kind="stable")], ~differs(np.sort(things))[1:]
    returns = again & (np.diff(steps.of_row[rows]) > 1)
    same, later = again & (np.diff(places[rows]) == 0), steps.of_row[rows[1:]]
    repeats = same & np.isin(later, later[again & ~same])  # A step that changes nothing still needs a row.
    if returns.sum() > max(0.1 * again.sum(), 2 * repeats.sum(), 1):
        row = rows[1:][returns].min()
        warn(
            f"object {who.labels[who.codes[row]]} comes back after steps without a row, as objects do "
            f"{returns.sum():,} times. If the log lists only the rows that changed, read it with --changes",
            roles.table.span(row),
        )
