"""Judging a plan, whoever made it."""

import os
from collections.abc import Iterable

from rulekit.analysis.validation import Validation, validated
from rulekit.api.models import ModelLike, load
from rulekit.api.tasks import TaskLike, open_task
from rulekit.errors import warn
from rulekit.formats.files import PathLike
from rulekit.formats.plans import Naming, read_plan, steps_of
from rulekit.logic.formulas import Expr
from rulekit.planning.result import Plan
from rulekit.runtime.plain import ActionLike


def validate(
    model: ModelLike,
    task: TaskLike,
    plan: PathLike | Plan | Iterable[ActionLike],
    goal: str | Expr | None = None,
    *,
    seed: int = 0,
) -> Validation:
    """Replay a plan file, a `Plan` or a list of actions, and find its cost or the first step and condition that fail.

    `task`, `goal` and `seed` are as for `plan`. Under chance, a plan is valid if it can succeed.
    """
    opened = open_task(task, load(model), goal, seed)
    if isinstance(plan, str | os.PathLike):
        steps = read_plan(plan)
    else:
        steps = steps_of([*(plan.actions if isinstance(plan, Plan) else plan)])
    if opened.task.goal is None:
        warn("this task has no goal, so only the steps are checked; --goal gives one")
    return validated(opened.model, opened.task, [*Naming(opened.model, opened.task.state).actions(steps)])
