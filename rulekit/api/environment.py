"""A model as a Gymnasium environment."""

from typing import TYPE_CHECKING

from rulekit.api.models import ModelLike, load
from rulekit.api.tasks import TaskLike, open_task
from rulekit.errors import require_extra
from rulekit.planning.options import SPARE

if TYPE_CHECKING:
    from rulekit.agents.environment import ModelEnv


def environment(
    model: ModelLike,
    task: TaskLike,
    goal: str | None = None,
    *,
    seed: int = 0,
    render_mode: str | None = None,
    spare: int = SPARE,
) -> "ModelEnv":
    """A Gymnasium environment that plays the task by the model's rules, and pays their rewards, or else 1 at the goal.

    `goal` overrides the task's own. If the task is a world, `seed` picks the level. There is room for `spare`
    created objects of each class at a time. It needs the `gym` extra.
    """
    require_extra("gym", "gymnasium", purpose="a Gymnasium environment")
    from rulekit.agents.environment import ModelEnv

    opened = open_task(task, load(model), goal, seed)
    return ModelEnv(opened.model, opened.task, render_mode, spare)
