"""Writing a model, and perhaps a task, in another format."""

from pathlib import Path
from typing import NamedTuple

from rulekit.api.models import ModelLike, load
from rulekit.api.tasks import TaskLike, open_task
from rulekit.errors import RulekitError, choices, warn
from rulekit.formats.files import PathLike, write_file
from rulekit.runtime.frames import declared_grid

FORMATS = ("pddl", "pddl-inline", "pddl-numeric", "ppddl", "nid", "rules")


class Export(NamedTuple):
    files: list[Path]
    command: str | None = None
    """A planner's command line for these files, where there is one."""


def export(
    model: ModelLike,
    to: str,
    folder: PathLike,
    task: TaskLike | None = None,
    *,
    goal: str | None = None,
    seed: int = 0,
    determinize: str | None = None,
    spares: int = 3,
) -> Export:
    """Write a model into `folder` as `pddl`, `pddl-inline`, `pddl-numeric`, `ppddl`, `nid` or `rules`.

    With a task, a problem file is written too. `determinize` is `likeliest` or `all`. In PDDL, each `create`
    can make `spares` objects for each binding of its variables.
    """
    if to not in FORMATS:
        raise RulekitError(f"there is no format `{to}`{choices(FORMATS)}")
    if spares < 0:
        raise RulekitError("the number of spares cannot be negative")
    if goal is not None and task is None:
        raise RulekitError("a goal needs a task to go with it")
    model, problem, command = load(model), None, None
    if task is not None:
        opened = open_task(task, model, goal, seed)
        model, problem = opened.model, opened.task
    if determinize is not None:
        from rulekit.logic.determinize import determinize as determinized

        if determinize not in ("likeliest", "all"):
            raise RulekitError(f"cannot determinize by `{determinize}`{choices(['likeliest', 'all'])}")
        model = determinized(model, "all" if determinize == "all" else "likeliest")
    if to == "rules":
        texts = {"model.rules": str(model)}
        if problem:
            from rulekit.formats.tasks import task_text

            texts["task.json"] = task_text(problem)
    elif to == "nid":
        from rulekit.formats.nid import write_nid

        texts = write_nid(model, problem)
    else:
        from rulekit.formats.pddl import write_pddl

        written = write_pddl(model, problem, to, spares)
        texts, command = written.files, written.command
    if to != "rules" and declared_grid(model.schema):
        warn("this format follows objects, not cells: two that meet stay two, and one that leaves the grid is not gone")
    for name, text in texts.items():
        write_file(Path(folder, name), text)
    return Export([Path(folder, name) for name in texts], command)
