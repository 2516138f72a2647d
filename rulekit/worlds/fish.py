"""The fish world of the QORA paper: its one stochastic world."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Chances
from rulekit.worlds.grid import DIRECTIONS, GridWorld, Vector, at, plus, reach_goal
from rulekit.worlds.parameters import parameter

_ACTIONS = [Action("NOOP"), Action("MOVE")]


@dataclass(frozen=True, kw_only=True)
class Fish(GridWorld):
    """Each fish swims in a random direction, and stays put if a wall is there."""

    name = "fish"
    stochastic = True
    fish: int = parameter(1, 1, 1000, "fish")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("fish", 1, self.room, f" at size {self.size}")

    def level(self, rng: Random) -> State:
        maze = self.maze(rng)
        cells = rng.sample(maze.free, self.fish)
        return maze.holding(Object(id, "fish", {"position": cell}) for id, cell in enumerate(cells))

    def actions(self, state: State) -> Sequence[Action]:
        return _ACTIONS

    def step(self, state: State, action: Action, rng: Random) -> State:
        if action.name != "MOVE":
            return state
        school = state.group("fish")
        return state.updated(fish.updated(position=rng.choice(_landings(state, fish["position"]))) for fish in school)

    def chances(self, state: State, action: Action) -> Chances:
        if action.name != "MOVE":
            return [[(1.0, state)]]
        return [
            [
                (ways / len(DIRECTIONS), state.updated([fish.updated(position=cell)]))
                for cell, ways in Counter(_landings(state, fish["position"])).items()
            ]
            for fish in state.group("fish")
        ]

    def goal(self, state: State, rng: Random) -> str:
        """A fish on an empty cell within two moves of one, which chance brings about soon."""
        taken = [fish["position"] for fish in state.group("fish")]
        near = {far for cell in taken for close in _landings(state, cell) for far in _landings(state, close)}
        return reach_goal("fish", rng.choice(sorted(near.difference(taken)) or taken))


def _landings(state: State, position: Vector) -> list[Vector]:
    """Where a fish ends up, for each direction."""
    targets = [plus(position, step) for step in DIRECTIONS.values()]
    return [position if at(state, "wall", target) else target for target in targets]
