"""Questioning a model: explaining, checking, comparing, playing and reporting it.

Each imports what only it needs, so that a short command starts soon.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, overload

from rulekit.api.models import ModelLike, load
from rulekit.errors import RulekitError, choices, warn
from rulekit.formats.files import PathLike, kind_of, stem_of, write_file
from rulekit.runtime.fitting import resolve_action
from rulekit.runtime.model import Model
from rulekit.runtime.plain import ActionLike
from rulekit.runtime.transition import Task

if TYPE_CHECKING:
    from rulekit.analysis.comparing.comparison import Comparison
    from rulekit.analysis.english import Paraphrase
    from rulekit.analysis.explanation import Explanation
    from rulekit.analysis.flaws import Flaw
    from rulekit.analysis.mistakes import Mistakes
    from rulekit.analysis.playthrough import Playthrough
    from rulekit.analysis.sequences import WhatIf
    from rulekit.api.sources import SourceLike
    from rulekit.api.tasks import TaskLike
    from rulekit.formats.logs.reading import LogOptions
    from rulekit.worlds.base import World

_REPORT_PLANNING_SECONDS = 30


@overload
def explain(model: ModelLike) -> Paraphrase: ...
@overload
def explain(model: ModelLike, task: TaskLike, action: ActionLike, *, seed: int = 0) -> Explanation: ...
@overload
def explain(
    model: ModelLike, task: TaskLike | None, action: ActionLike | None, *, seed: int = 0
) -> Paraphrase | Explanation: ...
def explain(
    model: ModelLike, task: TaskLike | None = None, action: ActionLike | None = None, *, seed: int = 0
) -> Paraphrase | Explanation:
    """The model in plain English or, given a state and an action, which rules fire and why the others do not."""
    from rulekit.analysis.english import paraphrased
    from rulekit.analysis.explanation import explained
    from rulekit.api.tasks import open_task

    model = load(model)
    if task is None and action is None:
        return paraphrased(model)
    if task is None:
        raise RulekitError("to explain an action, give a TASK with the state in which it is taken")
    if action is None:
        raise RulekitError(f"to explain a step in a task, give --action{choices(model.schema.action_named)}")
    opened = open_task(task, model, seed=seed, need_goal=False)
    state = opened.task.state
    return explained(opened.model, state, resolve_action(action, opened.model.schema, state))


def what_if(model: ModelLike, task: TaskLike, actions: Iterable[ActionLike], *, seed: int = 0) -> WhatIf:
    """The chances of the end states and the expected cost, if these actions are taken in turn from a task's state."""
    from rulekit.analysis.sequences import in_turn
    from rulekit.api.tasks import open_task

    opened = open_task(task, load(model), seed=seed, need_goal=False)
    return in_turn(opened.model, opened.task.state, [actions] if isinstance(actions, str) else [*actions], seed)


def check(model: ModelLike) -> list[Flaw]:
    """Rules that can conflict, conditions that cannot hold, and what is unused. A real mistake raises an error."""
    from rulekit.analysis.flaws import flaws

    return flaws(load(model))


def diff(first: ModelLike, second: ModelLike) -> Comparison:
    """Whether two models mean the same, whatever their wording and format, and if not, states that show it."""
    from rulekit.analysis.comparing.comparison import compare

    return compare(load(first), load(second))


def mistakes(
    model: ModelLike,
    source: SourceLike,
    *,
    steps: int | None = None,
    seed: int = 1,
    grid: float | None = None,
    **layout: Unpack[LogOptions],
) -> Mistakes:
    """The wrong predictions on the transitions that `evaluate` scores, grouped by rule and attribute."""
    from rulekit.analysis.tally import find_mistakes
    from rulekit.api.scoring import WORLD_STEPS
    from rulekit.api.sources import open_source

    model = load(model)
    return find_mistakes(model, open_source(source, model, seed, grid, **layout).first(steps, WORLD_STEPS))


def play(model: ModelLike, task: TaskLike, *, goal: str | None = None, seed: int = 0) -> Playthrough:
    """A game to `step` through and `undo`, beside the true world if `task` is one. `reload` follows edits."""
    from rulekit.analysis.playthrough import Playthrough
    from rulekit.api.tasks import open_task

    def opener() -> tuple[Model, Task, World | None]:
        loaded = load(model)
        try:
            opened = open_task(task, loaded, goal, seed)
        except RulekitError as error:
            if goal is not None:
                raise
            opened = open_task(task, loaded, seed=seed, need_goal=False)
            warn(f"the task's goal does not fit the model: {error.message}")
        return opened.model, opened.task, opened.world

    files = [Path(name) for name in (model, task) if isinstance(name, str | os.PathLike)]
    files += [file.with_name("symbols.dat") for file in files if kind_of(file) == ".dat"]
    return Playthrough(opener, files, seed)


def report(
    model: ModelLike,
    path: PathLike,
    source: SourceLike | None = None,
    *,
    task: TaskLike | None = None,
    goal: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    grid: float | None = None,
    **layout: Unpack[LogOptions],
) -> None:
    """Write one self-contained web page on a model: with its errors on `source`, and with a plan for `task`."""
    from rulekit.analysis.reporting.page import page
    from rulekit.api.planning import plan

    if kind_of(path) not in (".html", ".htm"):
        raise RulekitError(f"a report is a web page, so name it .html, not {Path(path).name}")
    if goal is not None and task is None:
        raise RulekitError("a goal needs a task to start from; give --task")
    loaded = load(model)
    title = (loaded.domain or "model") if isinstance(model, Model) else stem_of(model)
    found = None if task is None else plan(loaded, task, goal, time_limit=_REPORT_PLANNING_SECONDS, seed=seed)
    errors = None if source is None else mistakes(loaded, source, steps=steps, seed=seed + 1, grid=grid, **layout)
    write_file(path, page(title, loaded, errors, found))
