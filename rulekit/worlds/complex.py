"""The complex worlds of the QORA paper: five stages, each with one more kind of interaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.grid import DIRECTIONS, GridWorld, at, farthest_goal, moved, plus, the
from rulekit.worlds.maze import Cell, random_maze, shuffled
from rulekit.worlds.parameters import parameter

GATES, GUARD, SWITCHES, JUMPS = 1, 2, 3, 4
"""The stage at which each part comes in."""

_ACTIONS = [
    [
        Action(f"{kind}_{way}")
        for kind, since in (("PLAYER", 0), ("GUARD", GUARD), ("JUMP", JUMPS))
        if stage >= since
        for way in DIRECTIONS
    ]
    for stage in range(JUMPS + 1)
]


@dataclass(frozen=True, kw_only=True)
class Complex(GridWorld):
    """Walls, then gates, a guard, floor switches and jumps over gates."""

    name = "complex"
    n: int = parameter(JUMPS, 0, JUMPS, "the stage: 1 adds gates, 2 a guard, 3 switches, 4 jumps")

    def level(self, rng: Random) -> State:
        wall_share = rng.uniform(0.05, 0.4)
        maze = random_maze(self.size, int(wall_share * self.area), rng)
        gate_count = max(1, int(rng.uniform(0.05, 0.6 - wall_share) * self.area)) if self.n >= GATES else 0
        switch_count = int(rng.uniform(0, 0.2) * self.area) if self.n >= SWITCHES else 0
        cells = shuffled(maze.free, rng)
        gates = list(islice(cells, gate_count))
        guards = list(islice(cells, self.n >= GUARD))
        start = _beside(gates, set(maze.free).difference(gates, guards), rng)
        placed = [
            ("player", start),
            *(("guard", cell) for cell in guards),
            *(("gate", cell) for cell in gates),
        ]
        objects = [Object(id, cls, {"position": cell}) for id, (cls, cell) in enumerate(placed)]
        for cell in islice(cells, switch_count):  # One may lie under the player.
            objects.append(Object(len(objects), "switch", {"position": cell, "on": rng.getrandbits(1)}))
        return maze.holding(objects)

    def actions(self, state: State) -> Sequence[Action]:
        return _ACTIONS[self.n]

    def step(self, state: State, action: Action, rng: Random) -> State:
        kind, way = action.name.split("_")
        player, step = the(state, "player"), DIRECTIONS[way]
        if pressed := at(state, "switch", player["position"]):
            state = state.updated([switch.updated(on=1 - switch["on"]) for switch in pressed])
        if kind == "GUARD":
            return moved(state, the(state, "guard"), step, ("wall", "player"))
        if kind == "PLAYER":
            return moved(state, player, step, ("wall", "gate"))
        if at(state, "gate", plus(player["position"], step)):
            return moved(state, player, plus(step, step), ("wall", "gate"))
        return state

    def goal(self, state: State, rng: Random) -> str:
        return farthest_goal(self, state, "player", rng)


def _beside(gates: list[Cell], empty: set[Cell], rng: Random) -> Cell:
    """An empty cell next to a gate if there is one, since random play would seldom try a jump otherwise."""
    sides = [(x + dx, y + dy) for x, y in gates for dx, dy in DIRECTIONS.values()]
    return rng.choice([cell for cell in sides if cell in empty] or sorted(empty))
