"""Tasks in JSON: `{"state": ..., "goal": "..."}`."""

import json
import re
from itertools import islice
from typing import Any

from rulekit.errors import RulekitError, Span
from rulekit.formats.files import PathLike, read_text
from rulekit.logic.printer import show
from rulekit.runtime.plain import plain_state
from rulekit.runtime.transition import Task

_ROW = re.compile(r'"(\\.|[^"\\])*"|\[[^][]*]')


def read_task_data(path: PathLike) -> tuple[Any, str | None, Span]:
    """The state as plain data, the goal's text, and where the goal stands."""
    text = read_text(path)
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        span = Span(str(path), error.lineno, error.colno, 1, text.split("\n")[error.lineno - 1])
        raise RulekitError(f"a task is one JSON object: {error.msg.lower()}", span) from None
    except (RecursionError, ValueError):
        raise RulekitError("this JSON is nested too deep, or has a number too large", Span(str(path), 1)) from None
    if isinstance(data, list):
        data = {"state": data}
    if isinstance(data, dict) and "grid" in data and "state" not in data:
        data = {
            "state": {key: data[key] for key in ("legend", "grid", "attributes") if key in data},
            "goal": data.get("goal"),
        }
    if not isinstance(data, dict) or "state" not in data:
        raise RulekitError('a task is {"state": [...], "goal": "..."}, in lower case', Span(str(path), 1))
    goal = data.get("goal")
    span = Span(str(path), text.count("\n", 0, max(0, text.rfind('"goal"'))) + 1)
    if not isinstance(goal, str | None):
        raise RulekitError("the goal is a condition in the rule language, as a string", span)
    return data["state"], goal, span


def row_span(path: PathLike, row: int) -> Span:
    """Where a row of the task's grid stands."""
    text = read_text(path)
    start = re.search(r'"(grid|state)"\s*:\s*\[', text)
    rows = _ROW.finditer(text, start.end()) if start else iter(())
    found = next(islice(rows, row, None), None)
    return Span(str(path), text.count("\n", 0, found.start() if found else 0) + 1)


def task_text(task: Task) -> str:
    goal = {} if task.goal is None else {"goal": show(task.goal)}
    return json.dumps({"state": plain_state(task.state), **goal}, ensure_ascii=False) + "\n"
