"""Planning for a task, and acting in a world."""

from rulekit.api.sources import ModelLike, TaskLike, load, open_task
from rulekit.errors import RulekitError
from rulekit.logic.formulas import Expr
from rulekit.planning.options import MAX_STATES, TIME_LIMIT, Options
from rulekit.planning.planner import solve
from rulekit.planning.result import Plan


def plan(
    model: ModelLike,
    task: TaskLike,
    goal: str | Expr | None = None,
    *,
    search: str = "optimal",
    engine: str = "builtin",
    time_limit: float = TIME_LIMIT,
    max_states: int = MAX_STATES,
    seed: int = 0,
) -> Plan:
    """A plan of fewest steps or, where chance matters, the policy that is likeliest to succeed.

    `task` is a state, a task file, or a world whose level is drawn from `seed`. `goal` is a condition in the
    rule language, in place of the task's own. `search="greedy"` gives up optimality for speed, and
    `engine="fast-downward"` hands the search to that planner. Past `time_limit` seconds or `max_states`
    states, the status is `limit`.
    """
    options = Options(search, engine, time_limit, max_states, seed)
    opened = open_task(task, load(model), goal, seed)
    if opened.task.goal is None:
        raise RulekitError(
            'this task has no goal; give one, as in --goal "exists p: player (p.position = (5, 5))"'
        )
    return solve(opened.model, opened.task.state, opened.task.goal, options)
