"""How a recording is read as objects of a few kinds that move by small steps on a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from rulekit.errors import RulekitError, Span, suggest, warn
from rulekit.logic.schema import Schema
from rulekit.logic.types import Int, Value
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Transition

Cell = tuple[int, ...]
"""A position or a step, with one component if the attribute is a plain integer."""

MOST_AXES = 3
MOST_CELLS_A_SIDE = 256
MOST_OFFSETS = 49
MOST_KINDS = 64
LONGEST_STEP = 3


class Kind(NamedTuple):
    """What the network can tell apart: a class, and the values of the attributes that stand for colour."""

    cls: str
    values: tuple[tuple[str, int | bool | str | tuple[int, ...]], ...] = ()

    def __str__(self) -> str:
        words = [value if isinstance(value, str) else f"{name}={value}" for name, value in self.values]
        return " ".join(words) or self.cls


@dataclass(frozen=True)
class Axis:
    """The recorded range of one component of the position."""

    low: int
    high: int
    stops_low: bool
    """Whether the world ends here: a class that moves stood at `low`, and yet nothing ever left the range."""
    stops_high: bool

    def __len__(self) -> int:
        return self.high - self.low + 1


@dataclass(frozen=True)
class Layout:
    position: str
    axes: tuple[Axis, ...]
    shifts: tuple[Cell, ...]
    """The steps that objects were seen to take. The first is no step."""
    kinds: tuple[Kind, ...]
    actions: tuple[str, ...]

    @cached_property
    def offsets(self) -> tuple[Cell, ...]:
        """The window around an object: as far, on every axis, as the longest step."""
        reach = max(abs(part) for shift in self.shifts for part in shift)
        return tuple(product(range(-reach, reach + 1), repeat=len(self.axes)))

    @property
    def here(self) -> int:
        """The index of the offset of no step."""
        return len(self.offsets) // 2

    @cached_property
    def _kind_index(self) -> dict[Kind, int]:
        return {kind: index for index, kind in enumerate(self.kinds)}

    @cached_property
    def traits(self) -> dict[str, list[str]]:
        """For each class on the grid, the attributes that its kinds differ in."""
        return {kind.cls: [name for name, _ in kind.values] for kind in self.kinds}

    def kind_of(self, thing: Object) -> int | None:
        """The index of an object's kind; None if training showed no such object."""
        values: Any = tuple((name, thing.attributes.get(name, "")) for name in self.traits.get(thing.cls, ()))
        return self._kind_index.get(Kind(thing.cls, values)) if self.position in thing.attributes else None

    def cell_of(self, thing: Object) -> Cell:
        return _cell(thing[self.position])

    def placed(self, state: State) -> list[tuple[Object, int]]:
        """The objects that the network sees, each with its kind."""
        return [(thing, kind) for thing in state.objects if (kind := self.kind_of(thing)) is not None]

    def moved(self, thing: Object, cell: Cell) -> Object:
        return thing.updated(**{self.position: cell_value(cell)})


def cell_value(cell: Cell) -> Value:
    return cell if len(cell) > 1 else cell[0]


def plus(cell: Cell, step: Cell) -> Cell:
    return tuple([a + b for a, b in zip(cell, step)])


def minus(cell: Cell, origin: Cell) -> Cell:
    return tuple([a - b for a, b in zip(cell, origin)])


def find_layout(
    schema: Schema, transitions: Sequence[Transition], position: str | None, kinds: Sequence[str] | None
) -> Layout:
    """The layout of these transitions, or an error that says why they have none."""
    if schema.relations:
        raise _unfit(f"it has relations such as `{schema.relations[0].name}`")
    if acting := [action.name for action in schema.actions if action.parameters]:
        raise _unfit(f"the action `{acting[0]}` has arguments")
    changing = _changing_attributes(transitions)
    position = _find_position(schema, changing, position)
    classes = [cls.name for cls in schema.classes if position in schema.attributes(cls.name)]
    things = list(dict.fromkeys(thing for step in transitions for cls in classes for thing in step.state.group(cls)))
    moves = _moves(transitions, position)
    layout = Layout(
        position,
        _axes(things, moves, position),
        tuple(sorted({(0,) * len(moves[0][2]), *(step for _, _, step in moves)}, key=lambda s: (any(s), s))),
        _find_kinds(things, _traits(schema, classes, things, position, kinds)),
        tuple(action.name for action in schema.actions),
    )
    if len(layout.offsets) > MOST_OFFSETS:
        raise _unfit(f"its steps need a window of {len(layout.offsets)} cells, and the most is {MOST_OFFSETS}")
    return layout


def _unfit(reason: str, span: Span | None = None, otherwise: str = "") -> RulekitError:
    return RulekitError(
        f"neural-nid learns small steps on a grid, and this data does not fit: {reason}; {otherwise}use --method mdl",
        span,
    )


def _cell(value: int | Cell) -> Cell:
    return value if isinstance(value, tuple) else (value,)


def _changing_attributes(transitions: Sequence[Transition]) -> list[str]:
    names: set[str] = set()
    for transition in transitions:
        for before, after in transition.changed_objects():
            if after is None:
                raise _unfit(f"{before.cls} {before.id} disappears", transition.span)
            names.update(name for name, value in before.attributes.items() if after[name] != value)
    return sorted(names)


def _find_position(schema: Schema, changing: list[str], given: str | None) -> str:
    """The attribute that was named, or else the only one that changes."""
    if given is None and len(changing) > 1:
        reason = f"more than one attribute changes ({', '.join(changing)})"
        raise _unfit(reason, otherwise="name the position with --position to learn that alone, or ")
    if given is None and not changing:
        raise _unfit("nothing moves", otherwise="record more steps, or ")
    position = changing[0] if given is None else given
    declared = [attribute for cls in schema.classes for attribute in cls.attributes]
    types = {attribute.type for attribute in declared if attribute.name == position}
    if not types:
        raise RulekitError(f"no class has an attribute `{position}`{suggest(position, (a.name for a in declared))}")
    if len(types) > 1 or not types <= {Int(size + 1) for size in range(MOST_AXES)}:
        raise _unfit(f"`{position}` is not in all classes one integer, or one vector of up to {MOST_AXES}")
    if position not in changing:
        raise _unfit(f"`{position}` never changes")
    if others := [name for name in changing if name != position]:
        warn(f"neural-nid learns only how `{position}` changes, and the rules will ignore: {', '.join(others)}")
    return position


def _moves(transitions: Sequence[Transition], position: str) -> list[tuple[str, Cell, Cell]]:
    """The class, the target and the step of every move."""
    moves = []
    for transition in transitions:
        for before, after in transition.changed_objects():
            if after and before.attributes.get(position) != after.attributes.get(position):
                step = minus(_cell(after[position]), _cell(before[position]))
                if max(map(abs, step)) > LONGEST_STEP:
                    jump = f"`{position}` jumps from {before[position]} to {after[position]}"
                    raise _unfit(f"{jump}, and the longest step is {LONGEST_STEP}", transition.span)
                moves.append((before.cls, _cell(after[position]), step))
    return moves


def _axes(things: list[Object], moves: list[tuple[str, Cell, Cell]], position: str) -> tuple[Axis, ...]:
    cells = {_cell(thing[position]) for thing in things} | {target for _, target, _ in moves}
    movers = {cls for cls, _, _ in moves}
    starts = {_cell(thing[position]) for thing in things if thing.cls in movers}
    axes = []
    for seen, stood in zip(zip(*cells), zip(*starts)):
        axes.append(Axis(min(seen), max(seen), min(seen) in stood, max(seen) in stood))
        if len(axes[-1]) > MOST_CELLS_A_SIDE:
            raise _unfit(f"`{position}` spans {len(axes[-1]):,} cells, and the most is {MOST_CELLS_A_SIDE}")
    return tuple(axes)


def _traits(
    schema: Schema, classes: list[str], things: list[Object], position: str, given: Sequence[str] | None
) -> list[str]:
    """The attributes that were named, or else all others that take a few values."""
    known = list(dict.fromkeys(name for cls in classes for name in schema.attributes(cls) if name != position))
    for name in given or ():
        if name not in known:
            raise RulekitError(f"no object with a `{position}` has a further attribute `{name}`{suggest(name, known)}")
    if given:
        return [name for name in known if name in given]
    varied = [name for name in known if len({thing.attributes.get(name) for thing in things}) > MOST_KINDS]
    if varied:
        warn(f"neural-nid ignores attributes with more than {MOST_KINDS} values: {', '.join(varied)}")
    return [name for name in known if name not in varied]


def _find_kinds(things: list[Object], traits: list[str]) -> tuple[Kind, ...]:
    kinds = {
        Kind(thing.cls, tuple((name, thing[name]) for name in traits if name in thing.attributes)) for thing in things
    }
    if len(kinds) > MOST_KINDS:
        reason = f"{', '.join(['class', *traits])} make {len(kinds):,} kinds, and the most is {MOST_KINDS}"
        raise _unfit(reason, otherwise="name fewer attributes with --kind, or ")
    return tuple(sorted(kinds))
