"""Planning for a task, and acting in a world."""

from collections.abc import Callable
from dataclasses import replace

from rulekit.agents.runs import Attempt, Run, animation
from rulekit.api.models import ModelLike, load
from rulekit.api.sources import open_world
from rulekit.api.tasks import TaskLike, open_task
from rulekit.errors import RulekitError
from rulekit.formats.files import PathLike, write_file
from rulekit.learners.base import Learner
from rulekit.logic.formulas import Expr
from rulekit.planning.endings import can_end
from rulekit.planning.options import EPISODES, MAX_STATES, MAX_STEPS, TIME_LIMIT, Options
from rulekit.planning.planner import solve
from rulekit.planning.result import Plan
from rulekit.worlds.base import World


def plan(
    model: ModelLike,
    task: TaskLike,
    goal: str | Expr | None = None,
    *,
    search: str = "optimal",
    engine: str = "auto",
    time_limit: float = TIME_LIMIT,
    max_states: int = MAX_STATES,
    seed: int = 0,
    horizon: int | None = None,
) -> Plan:
    """A cheapest plan or, where chance matters, the policy that is likeliest to succeed and then cheapest.

    `task` is a state, a task file, or a world whose level is drawn from `seed`. `goal` is a condition in the
    rule language, in place of the task's own; with neither, any ending will do that is no loss. It must be reached
    in `horizon` steps, which for a world is by default its own time limit. `search="greedy"` gives up optimality
    for speed. The `engine` is `builtin`, `fast-downward`, or `auto`, which hands hard classical tasks to the latter
    if it is installed. Past `time_limit` seconds or `max_states` states, the status is `limit`.
    """
    options = Options(search, engine, time_limit, max_states, seed, horizon)
    opened = open_task(task, load(model), goal, seed)
    if opened.task.goal is None and not can_end(opened.model):
        raise RulekitError(
            "this task has no goal, and the model no ending; give a goal, as in "
            '--goal "exists p: player (p.position = (5, 5))"'
        )
    if horizon is None and opened.world:
        options = replace(options, horizon=opened.world.step_limit)
    return solve(opened.model, opened.task.state, opened.task.goal, options)


def run(
    world: World | str,
    model: ModelLike | None = None,
    *,
    learn: bool | str | Learner = False,
    goal: str | None = None,
    episodes: int = EPISODES,
    max_steps: int = MAX_STEPS,
    search: str = "greedy",
    engine: str = "auto",
    time_limit: float = TIME_LIMIT,
    max_states: int = MAX_STATES,
    seed: int = 0,
    discount: float | None = None,
    grid: float | None = None,
    gif: PathLike | None = None,
    on_episode: Callable[[Attempt], None] = lambda attempt: None,
) -> Run:
    """Plan and act in a world, on the levels of `seed`, `seed + 1` and so on, planning again when surprised.

    With `learn`, rules are learned from every step: by the world's usual method, the method of that name, or
    that learner. A `model` is then used only until it is first wrong. The limits hold for each search, and its
    horizon is the steps that `max_steps` and the world's own time limit leave. A world without a goal is
    played for its return, and so is any if a `discount` is given. `grid` rounds its decimals, as in `learn`.
    The first episode is written to the file `gif`, as an animation.
    """
    from rulekit.agents.acting import attempts
    from rulekit.agents.model_source import ModelSource

    options = Options(search, engine, time_limit, max_states, seed, discount=discount, scored=False)
    opened = open_world(world, grid)
    if model is None and not learn:
        raise RulekitError("there are no rules to act on; give --model MODEL, or --learn to start from none")
    source = ModelSource(opened, None if model is None else load(model), _learner(learn, opened, seed))
    played: list[Attempt] = []
    for attempt, start, steps in attempts(opened, source, goal, episodes, max_steps, options):
        if gif and not played:
            write_file(gif, animation(start, steps))
        played.append(attempt)
        on_episode(attempt)
    return Run(tuple(played), source.rules())


def _learner(learn: bool | str | Learner, world: World, seed: int) -> Learner | None:
    from rulekit.api.learning import make_learner

    if learn is False:
        return None
    if learn is True:
        learn = "mdl" if world.method == "neural-nid" else world.method
    learner = make_learner(learn, seed) if isinstance(learn, str) else learn
    if learner.batch_size:
        raise RulekitError("this method trains in one batch, so it cannot learn while it acts; use qora or mdl")
    return learner
