"""MiniGrid as objects: the whole grid, not the agent's partial view."""

from collections.abc import Hashable
from itertools import product
from typing import Any

from rulekit.logic.types import Value
from rulekit.runtime.state import Object, State
from rulekit.worlds.gym.adapter import AGENT_ON_GOAL, Adapter

_ACTIONS = ("left", "right", "forward", "pickup", "drop", "toggle")  # The seventh, `done`, changes no object.
_CARRIED = (-1, -1)


class MiniGrid(Adapter):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.actions = _ACTIONS[: env.action_space.n]
        self.stochastic = hasattr(env, "n_obstacles")
        self._ids: dict[Hashable, int] = {}

    def first_state(self, observation: Any) -> State:
        self._ids = {}
        return self.state(observation)

    def state(self, observation: Any) -> State:
        env = self.env
        agent = Object(0, "agent", {"pos": tuple(map(int, env.agent_pos)), "dir": tuple(map(int, env.dir_vec))})
        places = [(env.grid.get(*cell), cell) for cell in product(range(env.width), range(env.height))]
        places.append((env.carrying, _CARRIED))
        return State.of([agent, *(self._object(thing, cell) for thing, cell in places if thing is not None)])

    def goal(self, state: State) -> str | None:
        """The goal square, or else what the mission says to pick up or to open."""
        env = self.env
        if state.group("goal"):
            return AGENT_ON_GOAL
        if hasattr(env, "obj"):
            return _holding(env.obj.type, env.obj.color)
        if hasattr(env, "targetType") and hasattr(env, "targetColor"):
            return _holding(env.targetType, env.targetColor)
        if hasattr(env, "door"):
            return f'exists d: door (d.color = "{env.door.color}" and d.open)'
        return None

    def _object(self, thing: Any, cell: tuple[int, int]) -> Object:
        """What can be carried keeps its id wherever it goes. The rest is known by its cell."""
        attributes: dict[str, Value] = {"pos": cell}
        if thing.can_pickup():
            attributes |= {"color": str(thing.color), "held": thing is self.env.carrying}
        elif thing.type == "door":
            attributes |= {
                "color": str(thing.color),
                "open": bool(thing.is_open),
                "locked": bool(thing.is_locked),
            }
        identity = thing if thing.can_pickup() else (thing.type, cell)
        return Object(self._ids.setdefault(identity, len(self._ids) + 1), thing.type, attributes)


def _holding(cls: str, color: str) -> str:
    return f'exists {cls[0]}: {cls} ({cls[0]}.color = "{color}" and {cls[0]}.held)'
