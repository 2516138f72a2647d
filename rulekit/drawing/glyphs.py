"""A state as a picture that any medium can show: a grid of two-character glyphs, or else a list."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import cycle
from operator import or_

from rulekit.drawing.words import applied, describe, value_notes
from rulekit.runtime.places import Cell, cell_of, position_attribute
from rulekit.runtime.state import Object, State

_WIDEST = 130
_MOST_NOTES = 40
_ARROWS = {(1, 0): "→", (-1, 0): "←", (0, 1): "↓", (0, -1): "↑"}
_GREY = "#808a94"
_PALETTE = ("#e8590c", "#1c7ed6", "#2f9e44", "#ae3ec9", "#d9a400", "#0ca6a6", "#e64980", "#7950f2")
_NAMED_COLOURS = {
    **{"orange": "#e8590c", "blue": "#1c7ed6", "green": "#2f9e44", "purple": "#ae3ec9"},
    **{"yellow": "#d9a400", "red": "#e03131", "grey": _GREY, "gray": _GREY},
}


@dataclass(frozen=True)
class Glyph:
    text: str
    """Two characters, which make a square in a terminal."""
    colour: str = _GREY
    label: str = ""
    under: str = ""
    """In a frame, the colour of another kind in the same cell, for which the second character stands."""

    @property
    def agent(self) -> bool:
        """Whether it is named as the one who acts, and so should stand out."""
        return self.label.lower().startswith(("player", "agent", "robot", "taxi"))


SOLID = "██"
EMPTY = Glyph("· ")


@dataclass(frozen=True)
class Drawing:
    rows: list[list[Glyph]]
    """Empty if the state has no grid, or one too large to show."""
    legend: list[Glyph]
    notes: list[str]
    """The objects that are not on the grid, the facts, and the values of functions."""
    origin: Cell = (0, 0)

    def __str__(self) -> str:
        grid = ["".join(glyph.text for glyph in row).rstrip() for row in self.rows]
        return "\n".join([*grid, *(f"{glyph.text} {glyph.label}" for glyph in self.legend), *self.notes])


def draw(state: State, trail: Sequence[State] = (), beside: Sequence[State] = ()) -> Drawing:
    """The state, with the path that its objects take through the later states of `trail`.

    States that are drawn `beside` one another get the same bounds and the same colours.
    """
    path = _path(state, trail, position_attribute(state))
    return Canvas([state, *beside], path).draw(state, path)


def shared_legend(drawings: Sequence[Drawing]) -> list[Glyph]:
    return sorted({glyph for drawing in drawings for glyph in drawing.legend}, key=lambda glyph: glyph.label)


class Canvas:
    """The bounds and the glyphs that some states share."""

    def __init__(self, states: Sequence[State], more: Iterable[Cell] = ()) -> None:
        grid = states[0].grid
        self._position = "position" if grid else next(filter(None, map(position_attribute, states)), None)
        self._glyphs = _glyphs(states, self._position)
        cells = [*more, *filter(None, (cell_of(thing, self._position) for thing in self._glyphs))]
        if grid:
            cells = [(0, 0), (grid["size"][0] - 1, grid["size"][1] - 1)]
        self.bounds = [range(min(axis), max(axis) + 1) for axis in zip(*cells)]
        """The columns and the rows that are drawn; nothing if no object has a place."""
        counts = reduce(or_, (Counter({cls: len(group) for cls, group in state.groups.items()}) for state in states))
        versions = Counter(thing.cls for thing in self._glyphs)
        self._heights = {cls: (versions[cls] > count, -count) for cls, count in counts.items()}
        """In a cell, what moves lies on top, and then what is rare."""

    def draw(self, state: State, path: Mapping[Cell, Glyph] | None = None) -> Drawing:
        if not self.bounds or max(map(len, self.bounds)) > _WIDEST:
            return Drawing([], [], _notes(state.objects, state))
        (xs, ys), stacks = self.bounds, dict[Cell, list[Glyph]]()
        for thing in sorted(filter(self._glyphs.__contains__, state.objects), key=self._height):
            if (cell := cell_of(thing, self._position)) and cell[0] in xs and cell[1] in ys:
                stacks.setdefault(cell, []).append(self._glyphs[thing])
        grid = {cell: _stacked(stack) if state.is_frame else stack[-1] for cell, stack in stacks.items()}
        shown = {*grid.values(), *(glyph for stack in stacks.values() for glyph in stack)}
        looks = Counter(text[0] for text in {glyph.text for glyph in shown})
        for cell, mark in (path or {}).items():
            under = grid.get(cell)
            if not under or under.text == SOLID:
                grid[cell] = mark
            elif under.text[1] == " " or looks[under.text[0]] == 1:  # Otherwise its second character tells which it is.
                grid[cell] = Glyph(under.text[0] + mark.text[0], under.colour)
        elsewhere = [thing for thing in state.objects if thing not in self._glyphs]
        rows = [[grid.get((x, y), EMPTY) for x in xs] for y in ys]
        legend = sorted(shown, key=lambda glyph: glyph.label)[:_MOST_NOTES]
        return Drawing(rows, legend, _notes(elsewhere, state), (xs[0], ys[0]))

    def _height(self, thing: Object) -> tuple[object, ...]:
        glyph = self._glyphs[thing]
        return glyph.text != SOLID, glyph.agent, self._heights[thing.cls]


def _stacked(stack: list[Glyph]) -> Glyph:
    """The top kind's letter, and that of the next in lower case."""
    if len(stack) == 1:
        return stack[0]
    *_, under, top = stack
    label = " on ".join(glyph.label for glyph in reversed(stack))
    return Glyph(top.text[0] + under.text[0].lower(), top.colour, label, under.colour)


def _glyphs(states: Sequence[State], position: str | None) -> dict[Object, Glyph]:
    """Objects that differ only in where they are look alike. The plainest, commonest class is a solid block."""
    things = dict.fromkeys(thing for state in states for thing in state.objects)
    labels = {thing: describe(thing, position) for thing in things if cell_of(thing, position)}
    plain = reduce(or_, (Counter(t.cls for t in state.objects if len(t.attributes) == 1) for state in states))
    solid = next((cls for cls, count in plain.most_common(1) if count >= 8), None)
    solid = "wall" if "wall" in plain else solid
    letters: dict[str, str] = {}
    for cls in sorted({thing.cls for thing in labels} - {solid}):
        usable = (c for c in (*cls[0].upper(), cls[0].lower(), *cls[1:].upper()) if c.isascii() and c.isalnum())
        letters[cls] = next((letter for letter in usable if letter not in letters.values()), "?")
    palette, colours, looks = cycle(_PALETTE), dict[object, str](), dict[str, Glyph]()
    for thing, label in sorted(labels.items(), key=lambda entry: entry[1]):
        if thing.cls == solid:
            looks[label] = Glyph(SOLID, _GREY, label)
        elif label not in looks:
            values = {name.lower(): value for name, value in thing.attributes.items() if name != position}
            paint = values.get("color", values.get("colour", thing.cls))
            if isinstance(paint, int):
                colours[paint] = _PALETTE[paint % len(_PALETTE)]
            elif paint not in colours:
                colours[paint] = _NAMED_COLOURS.get(str(paint)) or next(palette)
            looks[label] = Glyph(letters[thing.cls] + _mark(values.values()), colours[paint], label)
    return {thing: looks[label] for thing, label in labels.items()}


def _mark(values: Iterable[object]) -> str:
    """One character that tells objects of a class apart without colour: a heading, a digit, a flag, an initial."""
    marks = dict[type, str]()
    for value in values:
        match value:
            case (int(x), int(y)) if (x, y) in _ARROWS:
                marks.setdefault(tuple, _ARROWS[x, y])
            case bool():
                marks.setdefault(bool, "+" if value else " ")
            case int() if 0 <= value <= 9:
                marks.setdefault(int, str(value))
            case str() if value[:1].isascii() and value[:1].isalnum():
                marks.setdefault(str, value[0].lower())
    return next((marks[kind] for kind in (tuple, int, bool, str) if kind in marks), " ")


def _path(state: State, trail: Sequence[State], position: str | None) -> dict[Cell, Glyph]:
    """An arrow on each cell that an object leaves, and a dot where it ends."""
    marks: dict[Cell, Glyph] = {}
    for before, after in zip([state, *trail], trail):
        for cls, group in after.groups.items():
            known = before.group(cls)
            alone = after.is_frame and len(group) == len(known) == 1  # Then a frame does tell which became which.
            for thing in () if group is known else group:
                old = next(iter(known)) if alone else known.by_id.get(thing.id)
                start, end = old and cell_of(old, position), cell_of(thing, position)
                if start and end and (arrow := _ARROWS.get((end[0] - start[0], end[1] - start[1]))):
                    marks[start], marks[end] = Glyph(arrow + " ", _PALETTE[2]), Glyph("● ", _PALETTE[2])
    return marks


def _notes(things: list[Object], state: State) -> list[str]:
    bare = [thing for thing in things if thing is state.grid and len(thing.attributes) == 1]
    notes = [describe(thing, with_id=True) for thing in things if thing.attributes and thing not in bare]
    notes += [" ".join(applied(relation, row) for row in table) for relation, table in state.tables.items()]
    notes += value_notes(state)
    return notes if len(notes) <= _MOST_NOTES else [*notes[:_MOST_NOTES], f"and {len(notes) - _MOST_NOTES:,} more"]
