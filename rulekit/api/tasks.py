"""What a TASK names: a file of any format, a level of a world, or a state."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from rulekit.api.sources import is_data_frame, world_named
from rulekit.errors import RulekitError, Span, errors_at
from rulekit.formats.files import TABLE_KINDS, PathLike, first_words, kind_of, stem_of
from rulekit.logic.formulas import Expr
from rulekit.logic.metrics import Metric, priced, without_counters
from rulekit.logic.renaming import names_in
from rulekit.planning.endings import winning_condition
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.legends import RowError
from rulekit.runtime.memory import completed
from rulekit.runtime.model import Model
from rulekit.runtime.plain import StateLike, as_state
from rulekit.runtime.state import State
from rulekit.runtime.transition import Task
from rulekit.worlds.base import World

TaskLike = Task | World | PathLike | StateLike


@dataclass(frozen=True)
class OpenTask:
    """A task with the model in the task's spelling of names, and with the costs of the task's metric."""

    model: Model
    task: Task
    world: World | None = None
    plain: Any = None
    """The state as it was written, if that was plain data."""


def open_task(
    task: TaskLike, model: Model, goal: str | Expr | None = None, seed: int = 0, need_goal: bool = True
) -> OpenTask:
    """A task file of any format, a table, `LOG@CASE:STEP`, a world's level of this seed, or a state.

    `goal` overrides its own. Without `need_goal`, that is left unread, so that it need not fit the model.
    """
    table, moment = _table_named(task)
    world, place = world_named(task) if table is None else None, None
    plain: Any = None
    text, span = None, None
    if world:
        episode = world.start(seed)
        found, text, span = (
            Task(episode.state, None, world.name),
            episode.goal(),
            Span(f"the goal of {world.name}"),
        )
    elif isinstance(task, Task):
        found = task
    elif table is not None:
        from rulekit.formats.logs.log import read_state

        place = None if is_data_frame(table) else Span(str(table))
        found = Task(read_state(table, moment, model), None, stem_of(table) if place else "task")
    elif isinstance(task, str | os.PathLike) and _is_nid_state(task):
        from rulekit.formats import nid

        place = Span(str(task), 1)
        model, found, text, span = nid.read_state(task, model)
    elif isinstance(task, str | os.PathLike):
        place = Span(str(task), 1)
        found, plain, text, span = _read_task(task, model, place)
    else:
        plain, text = (
            (task["state"], task.get("goal")) if isinstance(task, Mapping) and "state" in task else (task, None)
        )
        found = Task(as_state(plain))
    if found.metric:
        from rulekit.formats.pddl import widened_for

        model = widened_for(model, found.state, place)
    with errors_at(place):
        model = Fitter(model).fit(found.state)
    if not found.metric:  # In a PDDL problem, an action without its price does not apply.
        model = model.priced_for(found.state)
    found = replace(found, state=completed(found.state, model.schema))
    if isinstance(goal, str):
        found = replace(found, goal=_goal(goal, model, found.state, Span("--goal")))
    elif goal is not None:
        found = replace(found, goal=goal)
    elif text is not None and need_goal:
        found = replace(found, goal=_goal(text, model, found.state, span))
    if found.goal is None and found.state.is_frame:
        found = replace(found, goal=winning_condition(model))
    if found.metric:
        model, found = _priced(model, found, found.metric, need_goal)
    return OpenTask(model, found, world, None if isinstance(plain, State) else plain)


def _table_named(task: Any) -> tuple[Any, str | None]:
    """The table that is meant, if one is, and what follows the `@` after its name."""
    if not isinstance(task, str | os.PathLike):
        return task if is_data_frame(task) else None, None
    name = os.fspath(task)
    for end in (len(name), *(at.start() for at in re.finditer("@", name))):
        if kind_of(name[:end]) in TABLE_KINDS and ("@" not in name[:end] or Path(name[:end]).is_file()):
            return Path(name[:end]), name[end + 1 :] or None
    return None, None


def _is_nid_state(path: PathLike) -> bool:
    return kind_of(path) == ".dat" and bool(re.match(r"\[[\d\s,]|-?\w+ ?\(", first_words(path)))


def _priced(model: Model, task: Task, metric: Metric, for_planning: bool) -> tuple[Model, Task]:
    """The model whose costs are the change of the metric, and the task with the metric in terms of those costs."""
    counters = [model.evaluator.compile(counter)(task.state) for counter, _ in metric.counters]
    named = {name: thing.cls for name in metric.objects if (thing := task.state.find(name))}
    model = priced(model, metric, named)
    if for_planning:
        model = without_counters(model, metric, task.goal)
    return model, replace(task, metric=metric.of_costs(counters))


def _read_task(path: PathLike, model: Model, place: Span) -> tuple[Task, Any, str | None, Span | None]:
    start, kind = first_words(path), kind_of(path)
    if kind == ".rules" or re.match(r"rulekit \d|ACTION:", start):
        raise RulekitError("this is a model, where a task is needed", place)
    if kind in (".pddl", ".ppddl") or start.lower().replace(" ", "").startswith("(define"):
        from rulekit.formats.pddl import read_problem

        return read_problem(path, model), None, None, None
    if kind in (".json", ".jsonl") or start.startswith("{"):
        from rulekit.formats.tasks import read_task_data, row_span

        plain, goal, span = read_task_data(path)
        try:
            return Task(as_state(plain), None, stem_of(path)), plain, goal, span
        except RulekitError as error:
            raise error.at(row_span(path, error.row) if isinstance(error, RowError) else place) from None
    from rulekit.formats.levels import read_level

    return read_level(path, model), None, None, None


def _goal(text: str, model: Model, state: State, span: Span | None) -> Expr:
    from rulekit.formats.rules import parse_condition

    try:
        return parse_condition(text, model, span=span, state=state)
    except RulekitError as error:
        # PDDL knows no case, so its names may be typed without their capitals.
        names = [*chain(*names_in(model.schema).values()), *model.definition_named, *(str(t.id) for t in state.objects)]
        spelled = {name.lower(): name for name in names} | {name: name for name in names}
        retyped = re.sub(r'"[^"]*"|(?<=`)[^`\s]+(?=`)|\w+', lambda word: spelled.get(word[0], word[0]), text)
        with suppress(RulekitError):
            if model.domain:
                return parse_condition(retyped, model, span=span, state=state)
        raise error from None
