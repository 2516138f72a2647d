"""A floor of conveyor belts, on which colour and region together decide where a thing goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from random import Random

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.grid import Vector, at, color_goal, plus
from rulekit.worlds.parameters import Bounded, parameter, require_choice, steps_parameter, text_parameter

_UP, _RIGHT, _DOWN, _LEFT, _STILL = (0, -1), (1, 0), (0, 1), (-1, 0), (0, 0)
_RIDES = {"nw": _UP, "ne": _RIGHT, "se": _DOWN, "sw": _LEFT}
_SLIDES = {"nw": _LEFT, "ne": _UP, "se": _RIGHT, "sw": _DOWN}
_STICKS = dict.fromkeys(_RIDES, _STILL)
_STEPS = {
    "blue": _RIDES,
    "cyan": _RIDES,
    "red": _SLIDES,
    "orange": _SLIDES,
    "black": _STICKS,
    "gray": _STICKS,
}
_TRAINED_ON = {"cyan": "nw", "orange": "se", "gray": "ne"}
"""The only belt on which training shows each of these colours. No step leads from one belt to another."""


@dataclass(frozen=True, kw_only=True)
class Belts(Bounded):
    """Four belts. Blue and cyan ride along them, red and orange slide across, black and gray stick."""

    name = "belts"
    method = "neural-nid"
    batch_size = 2000
    steps: int = steps_parameter(2)
    size: int = parameter(8, 4, 64, "cells along each side")
    things: int = parameter(10, 1, 200, "the most things in a level; the fewest is half as many")
    split: str = text_parameter("train", "train, test (some colour is on a belt that is new to it) or all")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("things", 1, self.size**2, f" at size {self.size}")
        require_choice(self, "split", "train", "test", "all")

    def belt(self, position: Vector) -> str:
        x, y = position
        return "ns"[y >= self.size // 2] + "we"[x >= self.size // 2]

    def is_novel(self, state: State) -> bool:
        """Whether some colour is on a belt where training never shows it."""
        return not all(self._trained(thing["color"], thing["position"]) for thing in state.group("thing"))

    def level(self, rng: Random) -> State:
        floor = list(product(range(self.size), repeat=2))
        while True:
            cells = rng.sample(floor, rng.randint(-(-self.things // 2), self.things))
            state = State.of(
                Object(id, "thing", {"color": self._color(cell, rng), "position": cell})
                for id, cell in enumerate(cells)
            )
            if self.split != "test" or self.is_novel(state):
                return state

    def actions(self, state: State) -> Sequence[Action]:
        return [Action("step")]

    def step(self, state: State, action: Action, rng: Random) -> State:
        """All move at once. The edge and any thing in the target cell block; two may arrive in one cell."""
        moved = []
        for thing in state.group("thing"):
            target = plus(thing["position"], _STEPS[thing["color"]][self.belt(thing["position"])])
            if all(0 <= part < self.size for part in target) and not at(state, "thing", target):
                moved.append(thing.updated(position=target))
        return state.updated(moved)

    def goal(self, state: State, rng: Random) -> str:
        """One of the things where it is a few steps later."""
        for _ in range(self.size // 2):
            state = self.step(state, Action("step"), rng)
        thing = rng.choice(state.objects)
        return color_goal(thing["color"], thing["position"])

    def _color(self, cell: Vector, rng: Random) -> str:
        return rng.choice([color for color in _STEPS if self.split != "train" or self._trained(color, cell)])

    def _trained(self, color: str, cell: Vector) -> bool:
        return color not in _TRAINED_ON or _TRAINED_ON[color] == self.belt(cell)
