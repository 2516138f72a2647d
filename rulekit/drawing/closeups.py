"""Small drawings of the part of a state that matters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from rulekit.drawing.glyphs import EMPTY, Canvas, Drawing, draw
from rulekit.runtime.places import Cell, cell_of, position_attribute
from rulekit.runtime.state import Id, Object, State

_SMALL_STATE, _SMALL_FRAME = 8, 12


@dataclass(frozen=True)
class Picture(Drawing):
    state: State = field(kw_only=True)
    """The part that is drawn."""


def closeups(states: Sequence[State], focus: Collection[Id] = (), reach: int = 2) -> list[Picture]:
    """The states within the same bounds, around the objects in focus. Off the grid: only those, with their facts."""
    if len(states[0].objects) <= _SMALL_STATE and not states[0].is_frame:
        return [_with_margin(drawing) for drawing in alike(states)]
    if not focus:
        return alike(states)
    position = position_attribute(states[0])
    centres = [cell for s in states for id in focus if (thing := s.find(id)) and (cell := cell_of(thing, position))]
    if states[0].is_frame:
        return _windows(states, centres, reach + 1)

    def near(thing: Object) -> bool:
        cell = cell_of(thing, position)
        return bool(cell and any(abs(cell[0] - x) <= reach and abs(cell[1] - y) <= reach for x, y in centres))

    def cropped(state: State) -> State:
        facts = [fact for fact in state.facts if len(fact) == 1 or any(id in focus for id in fact[1:])]
        values = [entry for entry in state.values if len(entry) == 2 or any(id in focus for id in entry[1:-1])]
        kept = {*focus, *(id for fact in facts if not position for id in fact[1:])}
        return State.of((thing for thing in state.objects if thing.id in kept or near(thing)), facts, values)

    return alike([*map(cropped, states)])


def alike(states: Sequence[State]) -> list[Picture]:
    """The states within the same bounds, and in the same colours."""
    return painted(Canvas(states), states)


def picture(state: State, trail: Sequence[State] = (), beside: Sequence[State] = ()) -> Picture:
    return Picture(**vars(draw(state, trail, beside)), state=state)


def _windows(frames: Sequence[State], centres: list[Cell], reach: int) -> list[Picture]:
    """A small frame is shown whole."""
    canvas = Canvas(frames)
    for axis, (whole, near) in enumerate(zip(canvas.bounds, zip(*centres))):
        if len(whole) > _SMALL_FRAME:
            canvas.bounds[axis] = whole[max(min(near) - reach, 0) : max(near) + reach + 1]
    return painted(canvas, frames)


def painted(canvas: Canvas, states: Sequence[State]) -> list[Picture]:
    return [Picture(**vars(canvas.draw(state)), state=state) for state in states]


def _with_margin(drawing: Picture) -> Picture:
    if not drawing.rows:
        return drawing
    edge = [EMPTY] * (len(drawing.rows[0]) + 2)
    rows = [edge, *([EMPTY, *row, EMPTY] for row in drawing.rows), edge]
    return replace(drawing, rows=rows, origin=(drawing.origin[0] - 1, drawing.origin[1] - 1))
