"""A model and a task as a Gymnasium environment. This needs the `gym` extra."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from random import Random
from typing import Any

import gymnasium
import numpy as np

from rulekit.agents.levels import Levels
from rulekit.agents.observations import Encoding, FrameEncoding, Observation, refuse_past_limit
from rulekit.drawing.glyphs import draw
from rulekit.errors import RulekitError
from rulekit.logic.dependencies import created_classes
from rulekit.logic.formulas import FALSE, TRUE, Expr, any_of
from rulekit.logic.rules import Definition
from rulekit.logic.substitution import fresh
from rulekit.planning.options import SPARE
from rulekit.planning.space import goal_test
from rulekit.runtime.fresh import new_objects, with_ids
from rulekit.runtime.members import members
from rulekit.runtime.model import Model
from rulekit.runtime.state import Id, Object, State
from rulekit.runtime.transition import Action, Task
from rulekit.worlds.gym import GymWorld

Info = dict[str, Any]


class ModelEnv(gymnasium.Env[Observation, np.int64]):
    """Plays a task by a model's rules and pays their rewards or, if they have none, 1 at the goal.

    The goal, `end`, `ends when` and noise, which changes nothing, each terminate the episode. There is no time
    limit; wrap it in `TimeLimit` for one. Action `n` is `actions[n]`. An observation is a vector of all that the
    rules can change or the levels differ in, but hidden attributes, and `columns` names its parts; `state` has the
    objects. Actions and observations have room for `spare` new objects of each class at a time. One more truncates
    the episode, as does a number outside the observation space.
    A frame is observed as height x width x a boolean channel for each kind in `columns`.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012  (Gymnasium declares it.)

    def __init__(
        self,
        model: Model,
        task: Task,
        render_mode: str | None = None,
        spare: int = SPARE,
        *,
        levels: Callable[[int], Task] | None = None,
        original: GymWorld | None = None,
    ) -> None:
        """`levels` gives a task for each seed. The numbers of actions and channels are the `original`'s."""
        self.model, self.render_mode = model, render_mode
        self._levels = Levels(model.schema, task, levels)
        self._begin(self._levels.samples[0])
        created = [] if task.state.is_frame else sorted(created_classes(model))
        refuse_past_limit(spare * len(created), "spare objects")
        taken = {str(thing.id) for thing in self._levels.everything.objects}
        self._spare = {cls: [fresh(f"new_{cls}_{n}", taken) for n in range(1, spare + 1)] for cls in created}
        everything = self._levels.everything.updated(Object(id, cls) for cls in created for id in self._spare[cls])
        goals = [*dict.fromkeys(sample.goal for sample in self._levels.samples if sample.goal)]
        self.actions = [*original.numbers] if original else _ground_actions(model, everything, goals)
        first, starts = min(original.numbers.values()) if original else 0, [s.state for s in self._levels.samples]
        self._numbered = dict(enumerate(self.actions, first))
        self._encoding = (
            FrameEncoding(model, self.state, original.channels if original else ())
            if task.state.is_frame
            else Encoding(model, everything, starts, self.actions)
        )
        self.columns, encoding = self._encoding.columns, self._encoding
        self.action_space = gymnasium.spaces.Discrete(len(self.actions), start=first)
        self.observation_space = gymnasium.spaces.Box(encoding.low, encoding.high, dtype=encoding.dtype)
        self._fresh = True

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """The level of the seed, if there are several. Without one it is at first the task, and then any."""
        super().reset(seed=seed)
        if seed is None:
            seed = None if self._fresh else int(self.np_random.integers(2**31))
        self._fresh = False
        self._begin(self._levels.samples[0] if seed is None else self._levels.drawn(seed, self._observable))
        return self._encoding.of(self.state), {"action_mask": self._mask()}

    def _begin(self, task: Task) -> None:
        self.task, self.state = task, task.state
        self._reached = goal_test(self.model, task.goal or FALSE)

    def _observable(self, state: State) -> bool:
        return self.observation_space.contains(self._encoding.of(state))

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, Info]:
        if not self.action_space.contains(action):
            numbers = self._numbered
            raise RulekitError(f"an action is a number from {min(numbers)} to {max(numbers)}, not {action!r}")
        evaluator = self.model.evaluator
        rng = Random(int(self.np_random.integers(2**63)))
        result = evaluator.predict(self.state, self._numbered[int(action)]).draw(rng)
        reward, won, terminated, crowded = 0.0, False, True, False
        if result:
            self.state, crowded = self._with_spare_ids(result.state)
            won = bool(self._reached(self.state))
            reward = float(result.reward if self.model.has_rewards else won)
            terminated = won or result.ends or evaluator.ended(self.state)
        info = {"action_mask": self._mask(), "is_success": won}
        shown = (exact := self._encoding.of(self.state)).clip(self._encoding.low, self._encoding.high)
        return shown, reward, terminated, (crowded or bool((shown != exact).any())) and not terminated, info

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
        evaluator, declared = self.model.evaluator, self.model.schema.action_named
        applicable = set(evaluator.actions(self.state))

        def applies(action: Action) -> bool:
            if action.name not in declared or action in applicable:
                return True
            takes_values = not all(parameter.classes for parameter in declared[action.name].parameters)
            return takes_values and evaluator.attempt(self.state, action) is not None

        return np.array([*map(applies, self.actions)], np.int8)


def _ground_actions(model: Model, everything: State, goals: Sequence[Expr]) -> list[Action]:
    """Every action on the task's objects and on the values that a planner tries, whether or not it applies at first."""
    schema = model.schema
    sizes = ([len(members(everything, p.classes, schema)) for p in a.parameters if p.classes] for a in schema.actions)
    refuse_past_limit(sum(map(prod, sizes)), "actions")
    unconditional = replace(schema, actions=tuple(replace(action, requires=TRUE) for action in schema.actions))
    definitions = (*model.definitions, Definition("", (), any_of(goals)))
    if actions := Model(unconditional, definitions, model.rules).evaluator.candidates(everything):
        return actions
    raise RulekitError("the model has no action for this task, and an environment needs one")
