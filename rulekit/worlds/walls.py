"""The walls world of the QORA paper, and its two families with more actions or more players."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.grid import DIRECTIONS, GridWorld, Vector, farthest_goal, moved, the
from rulekit.worlds.parameters import parameter

Controls = dict[str, tuple[str, Vector]]
"""For each action, the class of the player that it moves and the step."""


@dataclass(frozen=True, kw_only=True)
class Walls(GridWorld):
    """A player moves on a grid, unless a wall is in the way."""

    name = "walls"
    method = "qora"

    @cached_property
    def controls(self) -> Controls:
        return {"NOOP": ("player", (0, 0))} | {f"MOVE_{way}": ("player", step) for way, step in DIRECTIONS.items()}

    @cached_property
    def players(self) -> list[str]:
        return list(dict.fromkeys(cls for cls, _ in self.controls.values()))

    @cached_property
    def _actions(self) -> list[Action]:
        return [Action(name) for name in self.controls]

    def level(self, rng: Random) -> State:
        maze = self.maze(rng)
        return maze.holding(Object(id, cls, {"position": rng.choice(maze.free)}) for id, cls in enumerate(self.players))

    def actions(self, state: State) -> Sequence[Action]:
        return self._actions

    def step(self, state: State, action: Action, rng: Random) -> State:
        cls, step = self.controls[action.name]
        return moved(state, the(state, cls), step) if any(step) else state

    def goal(self, state: State, rng: Random) -> str:
        return farthest_goal(self, state, self.players[0], rng)


@dataclass(frozen=True, kw_only=True)
class Moves(Walls):
    """Walls with several copies of each move."""

    name = "moves"
    n: int = parameter(4, 1, 1000, "copies of each move")

    @cached_property
    def controls(self) -> Controls:
        copies = range(1, self.n + 1)
        return {f"{way}_{copy}": ("player", step) for copy in copies for way, step in DIRECTIONS.items()}


@dataclass(frozen=True, kw_only=True)
class Players(Walls):
    """Walls with several players, each with its own class and moves. They may share a cell."""

    name = "players"
    n: int = parameter(4, 1, 100, "players")

    @cached_property
    def controls(self) -> Controls:
        players = [f"P{number}" for number in range(1, self.n + 1)]
        return {f"{cls}_{way}": (cls, step) for cls in players for way, step in DIRECTIONS.items()}
