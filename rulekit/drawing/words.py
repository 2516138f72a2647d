"""Objects and changes in a few words."""

from collections.abc import Iterable, Iterator

from rulekit.logic.printer import show_value
from rulekit.runtime.changes import FactSlot, ValueSlot, difference
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.state import Id, Object, State, called, cell_in_id
from rulekit.runtime.transition import Action, Transition

_MOST_CELLS = 6


def describe(thing: Object, leave_out: str | None = None, with_id: bool = False) -> str:
    """`door color=1`, or with its id, `door 7 position=(2, 3) color=1`."""
    head = called(thing.cls, thing.id) if with_id else thing.cls
    if with_id and cell_in_id(thing.cls, thing.id):
        leave_out = "position"
    values = (f"{name}={show_value(value)}" for name, value in thing.attributes.items() if name != leave_out)
    return " ".join([head, *values])


def applied(name: Id, row: Iterable[Id]) -> str:
    """`on(a, b)`."""
    return f"{name}({', '.join(map(str, row))})"


def value_notes(state: State) -> list[str]:
    """A line for each function: `road(a, b)=22 road(b, a)=20`."""
    return [
        " ".join(f"{applied(name, row)}={show_value(value)}" for row, value in values.by_row.items())
        for name, values in state.functions.items()
    ]


def describe_changes(before: State, after: State) -> list[str]:
    """What differs, a line each: `player 0: position (1, 1) → (2, 1)`, `not on(a, b)`, `new job 7 left=3`."""
    frames = before.is_frame and after.is_frame
    lines = [*_cell_changes(before, after)] if frames else []
    for old, new in Transition(before, Action(""), after).changed_objects():
        if frames and new is None:
            continue
        changes = (
            ["deleted"]
            if new is None
            else [
                f"{name} {show_value(value)} → {show_value(new[name])}"
                for name, value in old.attributes.items()
                if value != new.attributes.get(name, value)
            ]
        )
        lines.append(f"{called(old.cls, old.id)}: {', '.join(changes)}")
    lines += [f"new {describe(thing, with_id=True)}" for thing in new_objects(after, before) if not frames]
    changed = difference(before, after)
    for slot, holds in changed.items():
        if isinstance(slot, FactSlot):
            lines.append(f"{'' if holds else 'not '}{applied(*slot)}")
    for name, row in dict.fromkeys(slot[:2] for slot in changed if isinstance(slot, ValueSlot)):
        if all(map(after.find, row)):
            values = (show_value(state.value(name, *row)) for state in (before, after))
            lines.append(f"{applied(name, row)}: {' → '.join(values)}")
    return lines


def _cell_changes(before: State, after: State) -> Iterator[str]:
    """For each kind, the cells that lose it and those that gain it."""

    def cells(things: list[Object], kind: str) -> str:
        found = sorted(thing["position"] for thing in things if thing.cls == kind and "position" in thing.attributes)
        more = [f"and {len(found) - _MOST_CELLS:,} more"] * (len(found) > _MOST_CELLS)
        return " ".join([*map(show_value, found[:_MOST_CELLS]), *more])

    gone, come = new_objects(before, after), new_objects(after, before)
    for kind in sorted({thing.cls for thing in (*gone, *come)}):
        old, new = cells(gone, kind), cells(come, kind)
        yield f"{kind}: " + (f"{old} → {new}" if old and new else f"gone from {old}" if old else f"new at {new}")
