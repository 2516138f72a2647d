"""The paths worlds of the QORA paper: walls turned inside out, in any number of dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.grid import Vector, farthest_goal, plus, the
from rulekit.worlds.parameters import Bounded, parameter

_MOST_COORDINATES = 2_000_000
"""Of the cells that touch a path, which has up to 2n for each of its own."""


@dataclass(frozen=True, kw_only=True)
class Paths(Bounded):
    """A player moves in n dimensions, but only onto cells of a path."""

    name = "paths"
    method = "qora"
    n: int = parameter(3, 1, 100, "dimensions")
    cells: int = parameter(20, 1, 100_000, "cells of the path")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("cells", 1, _MOST_COORDINATES // self.n**2, f" in {self.n} dimensions")

    @cached_property
    def _steps(self) -> dict[Action, Vector]:
        return {
            Action(f"MOVE{sign}{axis}"): tuple(length * (other == axis) for other in range(self.n))
            for axis in range(self.n)
            for sign, length in (("+", 1), ("-", -1))
        }

    def level(self, rng: Random) -> State:
        """The path grows from the origin, each cell a uniform pick of those that touch it."""
        origin = (0,) * self.n
        frontier, seen = [origin], {origin}
        objects = [Object(0, "player", {"position": _value(origin)})]
        for id in range(1, self.cells + 1):
            cell = frontier.pop(int(rng.random() * len(frontier)))
            objects.append(Object(id, "path", {"position": _value(cell)}))
            for axis, place in enumerate(cell):
                for beside in (place + 1, place - 1):
                    if (neighbour := (*cell[:axis], beside, *cell[axis + 1 :])) not in seen:
                        seen.add(neighbour)
                        frontier.append(neighbour)
        return State.of(objects)

    def actions(self, state: State) -> Sequence[Action]:
        return list(self._steps)

    def step(self, state: State, action: Action, rng: Random) -> State:
        player = the(state, "player")
        position = player["position"] if self.n > 1 else (player["position"],)
        target = _value(plus(position, self._steps[action]))
        if target in state.group("path").index((("position", None),)):
            return state.updated([player.updated(position=target)])
        return state

    def goal(self, state: State, rng: Random) -> str:
        return farthest_goal(self, state, "player", rng)


def _value(cell: Vector) -> Vector | int:
    """A vector of one component is that integer."""
    return cell if len(cell) > 1 else cell[0]
