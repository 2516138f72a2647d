"""A model as a Gymnasium environment."""

from functools import partial
from typing import TYPE_CHECKING

from rulekit.api.models import ModelLike, load
from rulekit.api.tasks import TaskLike, open_task
from rulekit.errors import require_extra
from rulekit.planning.options import SPARE
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Task
from rulekit.worlds.base import World
from rulekit.worlds.gym import GymWorld

if TYPE_CHECKING:
    from rulekit.agents.environment import ModelEnv


def environment(
    model: ModelLike,
    task: TaskLike,
    goal: str | None = None,
    *,
    seed: int | None = None,
    render_mode: str | None = None,
    spare: int = SPARE,
) -> "ModelEnv":
    """A Gymnasium environment that plays the task by the model's rules, and pays their rewards, or else 1 at the goal.

    `goal` overrides the task's own. If the task is a world, each reset draws a level, unless `seed` picks one for
    good; a Gymnasium world keeps its action numbers. There is room for `spare` created objects of each class at a
    time. It needs the `gym` extra.
    """
    require_extra("gym", "gymnasium", purpose="a Gymnasium environment")
    from rulekit.agents.environment import ModelEnv

    opened = open_task(task, load(model), goal, seed or 0)
    world, fitter = opened.world, Fitter(opened.model)
    original = world if isinstance(world, GymWorld) else None
    for action in original.numbers if original else ():
        fitter.fit(opened.task.state, action)
    levels = partial(_level, world, fitter.model, goal) if world and seed is None else None
    return ModelEnv(fitter.model, opened.task, render_mode, spare, levels=levels, original=original)


def _level(world: World, model: Model, goal: str | None, seed: int) -> Task:
    return open_task(world, model, goal, seed).task
