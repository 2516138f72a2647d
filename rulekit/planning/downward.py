"""Fast Downward as the search engine. It runs as a program of its own, and its plans are checked."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rulekit.errors import RulekitError, require_extra
from rulekit.formats.pddl import fast_downward_driver, write_pddl
from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.replay import followed
from rulekit.planning.space import Route, Space
from rulekit.runtime.transition import Task

_LM_CUT, _BLIND = "astar(lmcut())", "astar(blind())"
_GREEDY = (
    "let(h, eval_modify_costs(ff(axioms=approximate_negative), cost_type=one),"
    " lazy_greedy([h], preferred=[h], cost_type=one))"
)
_MEMORY = "4G"

# The exit codes of its driver/returncodes.py. Any other means that it failed.
_SOLVED = (0, 1, 2, 3)
_UNSOLVABLE = (10, 11)
_UNSUPPORTED = 34
_GAVE_UP = {
    12: "its search was incomplete",
    13: "it met a bound on cost",
    **dict.fromkeys((20, 22, 24), "it ran out of memory"),
    **dict.fromkeys((21, 23), "it ran out of time"),
}
_LOG_LINES = 5


def fast_downward(space: Space, optimal: bool, budget: Budget) -> Route | None:
    """A plan that works in the model, or None if the planner proves that the exported task has none."""
    require_extra("planner", "up_fast_downward", purpose="--engine fast-downward")
    if space.model.stochastic:
        raise RulekitError("chance matters to this goal, and Fast Downward is for certainty; use --engine builtin")
    if space.may_lose:
        raise RulekitError("Fast Downward cannot tell a win from a loss; give a --goal, or use --engine builtin")
    for rule in (rule for rule in space.relevant.rules if rule.stage > 1):
        raise RulekitError("stages matter to this goal, and Fast Downward has none; use --engine builtin", rule.span)
    export = write_pddl(space.relevant, Task(space.first, space.goal), "pddl")
    with TemporaryDirectory(prefix="rulekit-") as name:
        folder = Path(name)
        for file, text in export.files.items():
            (folder / file).write_text(text, encoding="utf-8")
        status = _search(optimal, folder, budget)
        if status is None:
            raise budget.out_of_time()
        if status in _UNSOLVABLE:
            return None
        if status in _GAVE_UP:
            raise LimitReached(f"Fast Downward gave up, since {_GAVE_UP[status]}")
        if status not in _SOLVED or not (folder / "sas_plan").exists():
            log = (folder / "log").read_text(encoding="utf-8", errors="replace")
            tail = "\n".join([line for line in log.splitlines() if line.strip()][-_LOG_LINES:])
            raise RulekitError(f"Fast Downward failed with exit code {status}, so a plan may exist. It said:\n{tail}")
        lines = (folder / "sas_plan").read_text(encoding="utf-8").splitlines()
    actions = export.plan(line.strip("() ").split() for line in lines if line.startswith("("))
    return followed(space, actions, "Fast Downward")


def _search(optimal: bool, folder: Path, budget: Budget) -> int | None:
    """LM-cut refuses axioms and conditional effects, and on some tasks costs more than it saves: blind A* follows."""
    task = ["--sas-file", "task.sas", "domain.pddl", "problem.pddl"]
    if not optimal:
        return _call([*task, "--search", _GREEDY], folder, budget.seconds_left)
    if (status := _call(["--translate", *task], folder, budget.seconds_left)) != 0:
        return status
    status = _call(["task.sas", "--search", _LM_CUT], folder, budget.seconds_left / 2)
    if status in (None, _UNSUPPORTED):
        status = _call(["task.sas", "--search", _BLIND], folder, budget.seconds_left)
    return status


def _call(arguments: list[str], folder: Path, seconds: float) -> int | None:
    """The exit code; None if the time ran out. Closing the watchdog's input ends the driver and its children."""
    watchdog = [sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py"))]
    memory = ["--overall-memory-limit", _MEMORY] if sys.platform == "linux" else []
    command = [*watchdog, sys.executable, str(fast_downward_driver()), *memory, *arguments]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as run,
    ):
        try:
            return run.wait(min(seconds, 1e6))
        except subprocess.TimeoutExpired:
            return None
