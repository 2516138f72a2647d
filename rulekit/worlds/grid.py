"""What the worlds of moving things have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from random import Random

from rulekit.runtime.state import Object, State
from rulekit.worlds.base import Simulator
from rulekit.worlds.maze import Maze, random_maze
from rulekit.worlds.parameters import Bounded, parameter

Vector = tuple[int, ...]

DIRECTIONS = {"LEFT": (-1, 0), "RIGHT": (1, 0), "UP": (0, -1), "DOWN": (0, 1)}
WALL_PERCENT = 30


@dataclass(frozen=True, kw_only=True)
class GridWorld(Bounded):
    """A world in a square maze."""

    size: int = parameter(8, 5, 512, "width and height, with the border of walls")

    @property
    def area(self) -> int:
        """The cells inside the border."""
        return (self.size - 2) ** 2

    @property
    def room(self) -> int:
        """The cells that `maze` leaves free."""
        return self.area - self.area * WALL_PERCENT // 100

    def maze(self, rng: Random) -> Maze:
        return random_maze(self.size, self.area - self.room, rng)


def the(state: State, cls: str) -> Object:
    """The first object of a class."""
    return next(iter(state.group(cls)))


def at(state: State, cls: str, position: Vector) -> Sequence[Object]:
    return state.group(cls).index((("position", None),)).get(position, ())


def plus(position: Vector, step: Vector) -> Vector:
    return tuple(map(add, position, step))


def moved(state: State, mover: Object, step: Vector, obstacles: Sequence[str] = ("wall",)) -> State:
    """The state after a step, which an object of one of the classes `obstacles` blocks."""
    target = plus(mover["position"], step)
    if any(at(state, cls, target) for cls in obstacles):
        return state
    return state.updated([mover.updated(position=target)])


def reach_goal(cls: str, position: Vector | int) -> str:
    return f"exists {cls[0].lower()}: {cls} ({cls[0].lower()}.position = {position})"


def farthest_goal(world: Simulator, level: State, cls: str, rng: Random) -> str:
    """The goal of taking the one object of a class to the cell that it needs the most steps to reach."""
    seen, states = {the(level, cls)}, [level]
    for state in states:
        for action in world.actions(state):
            after = world.step(state, action, rng)
            if (mover := the(after, cls)) not in seen:
                seen.add(mover)
                states.append(after)
    *_, last = dict.fromkeys(the(state, cls)["position"] for state in states)
    return reach_goal(cls, last)


def color_goal(color: str, position: int | tuple[int, ...]) -> str:
    return f'exists t: thing (t.color = "{color}" and t.position = {position})'
