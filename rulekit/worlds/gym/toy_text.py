"""Taxi, FrozenLake and CliffWalking as objects. A position is (column, row)."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Chances
from rulekit.worlds.gym.adapter import AGENT_ON_GOAL, Adapter

Placed = tuple[str, tuple[int, int]]


class Tabular(Adapter):
    """An environment whose state is the number `s`, and whose table `P` lists every transition."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.stochastic = any(
            len({number for chance, number, *_ in row if chance}) > 1
            for rows in env.P.values()
            for row in rows.values()
        )

    @abstractmethod
    def decoded(self, number: int) -> State: ...

    def state(self, observation: Any) -> State:
        return self.decoded(int(self.env.s))  # A wrapper may have changed the observation.

    def chances(self, action: int) -> Chances | None:
        totals: dict[int, float] = defaultdict(float)
        for chance, number, *_ in self.env.P[self.env.s][action]:
            totals[int(number)] += chance
        return [[(chance, self.decoded(number)) for number, chance in totals.items() if chance]]


class Taxi(Tabular):
    """A fence stands on the east side of its cell. A passenger who is aboard moves with the taxi."""

    actions = ("south", "north", "east", "west", "pickup", "dropoff")

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.stochastic |= getattr(env, "fickle_passenger", False)
        self._depots = [(column, row) for row, column in env.locs]
        fences = _cells("fence", env.desc[1:-1, 2:-1:2] == b"|")
        self._town = _scenery([*(("depot", cell) for cell in self._depots), *fences], first_id=2)

    def decoded(self, number: int) -> State:
        row, column, waiting_at, bound_for = self.env.decode(number)
        aboard = waiting_at == len(self._depots)
        place = (column, row) if aboard else self._depots[waiting_at]
        return self._town.updated(
            [
                Object(0, "taxi", {"pos": (column, row)}),
                Object(1, "passenger", {"pos": place, "aboard": aboard}),
                Object(2 + len(self._town.objects), "destination", {"pos": self._depots[bound_for]}),
            ]
        )

    def goal(self, state: State) -> str:
        """It names the cell, so that it also suits rules learned from logs without a destination."""
        (destination,) = state.group("destination")
        return f"exists p: passenger (p.pos = {destination['pos']} and not p.aboard)"

    def chances(self, action: int) -> Chances | None:
        """The table leaves out that a fickle passenger may change destination."""
        return None if getattr(self.env, "fickle_passenger", False) else super().chances(action)


class Field(Tabular):
    """An agent on a map. Walls stand just outside it, so that rules need not know its size."""

    def __init__(self, env: Any, shape: tuple[int, int], marks: Iterable[Placed]) -> None:
        super().__init__(env)
        height, self._width = shape
        around = product(range(-1, self._width + 1), range(-1, height + 1))
        walls = [("wall", (x, y)) for x, y in around if not (0 <= x < self._width and 0 <= y < height)]
        self._map = _scenery([*marks, *walls], first_id=1)

    def decoded(self, number: int) -> State:
        row, column = divmod(number, self._width)
        return State({**State.of([Object(0, "agent", {"pos": (column, row)})]).groups, **self._map.groups}, {})

    def goal(self, state: State) -> str:
        return AGENT_ON_GOAL

    def won(self, state: State, reward: float) -> bool:
        """Whatever the goal square pays."""
        (agent,) = state.group("agent")
        return any(goal["pos"] == agent["pos"] for goal in state.group("goal"))


class FrozenLake(Field):
    actions = ("left", "down", "right", "up")

    def __init__(self, env: Any) -> None:
        super().__init__(env, env.desc.shape, _cells("goal", env.desc == b"G") + _cells("hole", env.desc == b"H"))


class CliffWalking(Field):
    actions = ("up", "right", "down", "left")

    def __init__(self, env: Any) -> None:
        height, width = env.shape
        row, column = divmod(int(env.start_state_index), width)
        ends = [("start", (column, row)), ("goal", (width - 1, height - 1))]
        super().__init__(env, env.shape, ends + _cells("cliff", env._cliff))


def _cells(cls: str, mask: Any) -> list[Placed]:
    return [(cls, (column, row)) for row, column in np.argwhere(mask).tolist()]


def _scenery(placed: Iterable[Placed], first_id: int) -> State:
    return State.of(Object(id, cls, {"pos": cell}) for id, (cls, cell) in enumerate(placed, first_id))
