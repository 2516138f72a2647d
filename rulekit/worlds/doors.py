"""The doors world of the QORA paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from random import Random

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.grid import DIRECTIONS, GridWorld, Vector, at, farthest_goal, moved, plus, the
from rulekit.worlds.maze import shuffled
from rulekit.worlds.parameters import parameter, steps_parameter

_STEPS = {f"MOVE_{way}": step for way, step in DIRECTIONS.items()}
_ACTIONS = [Action(name) for name in ("NOOP", *_STEPS, "CHANGE_COLOR")]


@dataclass(frozen=True, kw_only=True)
class Doors(GridWorld):
    """A player passes doors of its own colour, and can change colour off a door."""

    name = "doors"
    method = "qora"
    doors: int = parameter(4, 0, 100_000, "doors; they take at most half of the free cells")
    colors: int = parameter(2, 1, 2, "colours that doors come in")
    steps: int = steps_parameter(10)  # The player starts off any door, so one step would not show them all.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("doors", 0, self.room // 2, f" at size {self.size}")

    def level(self, rng: Random) -> State:
        """Doors of different colours never touch, so every free cell can be reached."""
        maze = self.maze(rng)
        start = rng.choice(maze.free)
        colors: dict[Vector, int] = {}
        for (x, y), color in shuffled(product(maze.free, range(self.colors)), rng):
            if len(colors) == self.doors:
                break
            nearby = [(x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
            if (x, y) != start and 1 - color not in map(colors.get, nearby):
                colors[x, y] = color
        doors = [Object(id, "door", {"position": cell, "color": colors[cell]}) for id, cell in enumerate(colors, 1)]
        return maze.holding([Object(0, "player", {"position": start, "color": 0}), *doors])

    def actions(self, state: State) -> Sequence[Action]:
        return _ACTIONS

    def step(self, state: State, action: Action, rng: Random) -> State:
        player = the(state, "player")
        if step := _STEPS.get(action.name):
            ahead = at(state, "door", plus(player["position"], step))
            if all(door["color"] == player["color"] for door in ahead):
                return moved(state, player, step)
        elif action.name == "CHANGE_COLOR" and not at(state, "door", player["position"]):
            return state.updated([player.updated(color=1 - player["color"])])
        return state

    def goal(self, state: State, rng: Random) -> str:
        return farthest_goal(self, state, "player", rng)
