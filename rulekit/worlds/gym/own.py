"""Any other environment as objects, through its author's function or else as a plain table of variables."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rulekit.errors import RulekitError
from rulekit.runtime.plain import StateLike, as_state
from rulekit.runtime.state import State
from rulekit.worlds.gym.adapter import Adapter

Objects = Callable[[Any], StateLike]
"""From an observation to a state, in any form that a recording may have."""


class Own(Adapter):
    def __init__(self, env: Any, objects: Objects, action_count: int) -> None:
        super().__init__(env)
        self._objects = objects
        self.actions = [f"action_{number}" for number in range(action_count)]

    def state(self, observation: Any) -> State:
        return as_state(self._objects(observation))


def variables(observation: Any) -> StateLike:
    """One object whose attributes are the observation's parts, which must be whole numbers."""
    if isinstance(observation, tuple):
        observation = {f"value_{place}": part for place, part in enumerate(observation)}
    elif not isinstance(observation, Mapping):
        observation = {"value": observation}
    parts = {name: np.asarray(part) for name, part in observation.items()}
    if any(part.dtype.kind not in "biuU" or part.ndim > 1 for part in parts.values()):
        raise RulekitError(
            "its observations are not whole numbers or vectors of them; to say what objects they show, "
            "give `GymWorld` a function `objects`, or the environment a method of that name"
        )
    return [{"id": 0, "class": "world", **{name: part.tolist() for name, part in parts.items()}}]
