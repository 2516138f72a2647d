"""A model and a task as a Gymnasium environment. This needs the `gym` extra."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import prod
from random import Random
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.dependencies import Feature, writes
from rulekit.logic.formulas import FALSE, TRUE, Const
from rulekit.logic.nodes import walk
from rulekit.runtime.drawing import draw
from rulekit.runtime.model import Model
from rulekit.runtime.state import Fact, Id, Object, State
from rulekit.runtime.transition import Action, Task

Observation = NDArray[np.int64]
Info = dict[str, Any]

_MOST_CHOICES = 1_000_000
"""Of ground actions, and of facts that an observation has a place for."""


class ModelEnv(gymnasium.Env[Observation, np.int64]):
    """Plays a task by a model's rules. Reaching the goal pays 1 and terminates the episode.

    A state in which `ends when` holds terminates it without pay, and so does noise, which changes nothing.
    There is no time limit; wrap it in `TimeLimit` for one. Action `n` is `actions[n]`. An observation is a
    vector of all that the rules can change, and `columns` names its parts; `state` has the objects.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012  (Gymnasium declares it.)

    def __init__(self, model: Model, task: Task, render_mode: str | None = None) -> None:
        self.model, self.task, self.render_mode = model, task, render_mode
        self.state = task.state
        self._reached = model.evaluator.compile(task.goal or FALSE)
        self.actions = _ground_actions(model, task.state)
        self._encoding = _Encoding(model, task.state)
        self.columns = self._encoding.columns
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        self.observation_space = gymnasium.spaces.Box(-limits.INTEGER, limits.INTEGER, (len(self.columns),), np.int64)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.state = self.task.state
        return self._encoding.of(self.state), {"action_mask": self._mask()}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, Info]:
        if not self.action_space.contains(action):
            raise RulekitError(f"an action is a number from 0 to {len(self.actions) - 1}, not {action!r}")
        evaluator = self.model.evaluator
        rng = Random(int(self.np_random.integers(2**63)))
        after = evaluator.predict(self.state, self.actions[action]).sample(rng)
        self.state = after or self.state
        won = after is not None and bool(self._reached(after))
        terminated = won or after is None or evaluator.ended(after)
        info = {"action_mask": self._mask(), "is_success": won}
        return self._encoding.of(self.state), float(won), terminated, False, info

    def render(self) -> Any:
        return str(draw(self.state)) if self.render_mode == "ansi" else None

    def _mask(self) -> NDArray[np.int8]:
        """1 for each action whose `requires` holds."""
        applicable = set(self.model.evaluator.actions(self.state))
        return np.array([action in applicable for action in self.actions], np.int8)


class _Encoding:
    """A task's state as integers. A symbol is its place in a sorted list; a deleted object is all 0."""

    def __init__(self, model: Model, start: State) -> None:
        changing = writes(model, model)
        values = [value for thing in start.objects for value in thing.attributes.values()]
        values += [node.value for node in walk(model) if isinstance(node, Const)]
        self._symbols = {name: n for n, name in enumerate(sorted({v for v in values if isinstance(v, str)}))}
        self._mortals = [thing for thing in start.objects if Feature("objects", thing.cls) in changing]
        self._attributes = [
            (thing, name)
            for thing in start.objects
            for name in thing.attributes
            if Feature("attribute", thing.cls, name) in changing
        ]
        self._facts: list[Fact] = []
        for relation in model.schema.relations:
            if Feature("relation", relation.name) in changing:
                places = [_members(model, start, place.classes) for place in relation.places]
                _refuse_past_limit(len(self._facts) + prod(map(len, places)), "possible facts")
                self._facts += product([relation.name], *places)
        self.columns = [f"{thing.cls} {thing.id} exists" for thing in self._mortals]
        for thing, name in self._attributes:
            parts = [f"[{n}]" for n in range(len(thing[name]))] if isinstance(thing[name], tuple) else [""]
            self.columns += [f"{thing.cls} {thing.id}.{name}{part}" for part in parts]
        self.columns += [f"{fact[0]}({', '.join(map(str, fact[1:]))})" for fact in self._facts]

    def of(self, state: State) -> Observation:
        numbers = [int(thing.id in state.group(thing.cls).by_id) for thing in self._mortals]
        for thing, name in self._attributes:
            now = state.group(thing.cls).by_id.get(thing.id)
            numbers += self._numbers(now, name) if now else [0] * len(self._numbers(thing, name))
        facts = set(state.facts)
        return np.array(numbers + [fact in facts for fact in self._facts], np.int64)

    def _numbers(self, thing: Object, name: str) -> Sequence[int]:
        value = thing[name]
        return value if isinstance(value, tuple) else [self._symbols.get(value, value)]


def _ground_actions(model: Model, start: State) -> list[Action]:
    """Every action on the task's objects, whether or not it applies at the start."""
    schema = model.schema
    sizes = ([len(_members(model, start, p.classes)) for p in a.parameters if p.classes] for a in schema.actions)
    _refuse_past_limit(sum(map(prod, sizes)), "actions")
    unconditional = tuple(replace(action, requires=TRUE) for action in schema.actions)
    if actions := Model(replace(schema, actions=unconditional), model.definitions, model.rules).evaluator.actions(
        start
    ):
        return actions
    raise RulekitError("the model has no action for this task, and an environment needs one")


def _members(model: Model, state: State, classes: Sequence[str]) -> list[Id]:
    return [thing.id for cls in model.schema.with_subclasses(classes) for thing in state.group(cls)]


def _refuse_past_limit(count: int, what: str) -> None:
    if count > _MOST_CHOICES:
        raise RulekitError(f"this task has {count:,} {what}, and an environment can have {_MOST_CHOICES:,}")
