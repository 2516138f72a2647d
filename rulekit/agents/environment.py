"""A model and a task as a Gymnasium environment. This needs the `gym` extra."""

from dataclasses import replace
from math import prod
from random import Random
from typing import Any

import gymnasium
import numpy as np

from rulekit import limits
from rulekit.agents.observations import Encoding, FrameEncoding, Observation, members, refuse_past_limit
from rulekit.drawing.glyphs import draw
from rulekit.errors import RulekitError
from rulekit.logic.formulas import FALSE, TRUE
from rulekit.logic.substitution import fresh
from rulekit.planning.options import SPARE
from rulekit.planning.relevance import created_classes
from rulekit.planning.space import goal_test
from rulekit.runtime.fresh import new_objects, with_ids
from rulekit.runtime.memory import completed
from rulekit.runtime.model import Model
from rulekit.runtime.state import Id, Object, State
from rulekit.runtime.transition import Action, Task

Info = dict[str, Any]


class ModelEnv(gymnasium.Env[Observation, np.int64]):
    """Plays a task by a model's rules and pays their rewards or, if they have none, 1 at the goal.

    The goal, `end`, `ends when` and noise, which changes nothing, each terminate the episode. There is no time
    limit; wrap it in `TimeLimit` for one. Action `n` is `actions[n]`. An observation is a vector of all that the
    rules can change but hidden attributes, and `columns` names its parts; `state` has the objects. Actions and
    observations have room for `spare` new objects of each class at a time, and one more truncates the episode.
    A frame is observed as height x width x a boolean channel for each kind in `columns`.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012  (Gymnasium declares it.)

    def __init__(self, model: Model, task: Task, render_mode: str | None = None, spare: int = SPARE) -> None:
        self.model, self.task, self.render_mode = model, task, render_mode
        self.state = self._start = completed(task.state, model.schema)
        self._reached = goal_test(model, task.goal or FALSE)
        created = [] if task.state.is_frame else sorted(created_classes(model))
        refuse_past_limit(spare * len(created), "spare objects")
        taken = {str(thing.id) for thing in task.state.objects}
        self._spare = {cls: [fresh(f"new_{cls}_{n}", taken) for n in range(1, spare + 1)] for cls in created}
        everything = self._start.updated(Object(id, cls) for cls in created for id in self._spare[cls])
        self.actions = _ground_actions(model, everything)
        self._encoding = FrameEncoding(model) if task.state.is_frame else Encoding(model, everything)
        self.columns = self._encoding.columns
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        low, high = (0, 1) if task.state.is_frame else (-limits.INTEGER, limits.INTEGER)
        shape = self._encoding.of(self._start).shape
        self.observation_space = gymnasium.spaces.Box(low, high, shape, self._encoding.dtype)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        self.state = self._start
        return self._encoding.of(self.state), {"action_mask": self._mask()}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, Info]:
        if not self.action_space.contains(action):
            raise RulekitError(f"an action is a number from 0 to {len(self.actions) - 1}, not {action!r}")
        evaluator = self.model.evaluator
        rng = Random(int(self.np_random.integers(2**63)))
        result = evaluator.predict(self.state, self.actions[action]).draw(rng)
        reward, won, terminated, crowded = 0.0, False, True, False
        if result:
            self.state, crowded = self._with_spare_ids(result.state)
            won = bool(self._reached(self.state))
            reward = float(result.reward if self.model.has_rewards else won)
            terminated = won or result.ends or evaluator.ended(self.state)
        info = {"action_mask": self._mask(), "is_success": won}
        return self._encoding.of(self.state), reward, terminated, crowded and not terminated, info

    def render(self) -> Any:
        return str(draw(self.state)) if self.render_mode == "ansi" else None

    def _with_spare_ids(self, after: State) -> tuple[State, bool]:
        """The state with spare ids for its new objects, and whether there were too few."""
        news = new_objects(after, self.state) if self._spare else []
        ids: dict[Id, Id] = {}
        for cls, spare in self._spare.items():
            free = (id for id in spare if id not in after.group(cls).by_id)
            ids.update(zip((thing.id for thing in news if thing.cls == cls), free))
        return with_ids(after, ids, self.model.schema), len(ids) < len(news)

    def _mask(self) -> Any:
        """1 for each action that applies."""
        applicable = set(self.model.evaluator.actions(self.state))
        return np.array([action in applicable for action in self.actions], np.int8)


def _ground_actions(model: Model, everything: State) -> list[Action]:
    """Every action on the task's objects, whether or not it applies at the start."""
    schema = model.schema
    sizes = ([len(members(schema, everything, p.classes)) for p in a.parameters if p.classes] for a in schema.actions)
    refuse_past_limit(sum(map(prod, sizes)), "actions")
    unconditional = replace(schema, actions=tuple(replace(action, requires=TRUE) for action in schema.actions))
    if actions := Model(unconditional, model.definitions, model.rules).evaluator.candidates(everything):
        return actions
    raise RulekitError("the model has no action for this task, and an environment needs one")
