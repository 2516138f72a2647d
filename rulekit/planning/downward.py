"""Fast Downward as the search engine. It runs as a program of its own, and its plans are checked."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rulekit.errors import RulekitError, require_extra
from rulekit.formats.pddl import fast_downward_driver, write_pddl
from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.search import Route
from rulekit.planning.space import Space
from rulekit.runtime.transition import Action, Task

_OPTIMAL = "astar(blind())"
_GREEDY = "let(h, ff(axioms=approximate_negative), lazy_greedy([h], preferred=[h]))"

# The exit codes of its driver/returncodes.py. Any other means that it failed.
_SOLVED = (0, 1, 2, 3)
_UNSOLVABLE = (10, 11)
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
    export = write_pddl(space.relevant, Task(space.first, space.goal), "pddl")
    with TemporaryDirectory(prefix="rulekit-") as name:
        folder = Path(name)
        for file, text in export.files.items():
            (folder / file).write_text(text, encoding="utf-8")
        status, log = _call(
            ["domain.pddl", "problem.pddl", "--search", _OPTIMAL if optimal else _GREEDY], folder, budget
        )
        if status in _UNSOLVABLE:
            return None
        if status in _GAVE_UP:
            raise LimitReached(f"Fast Downward gave up, since {_GAVE_UP[status]}")
        if status not in _SOLVED or not (folder / "sas_plan").exists():
            tail = "\n".join([line for line in log.splitlines() if line.strip()][-_LOG_LINES:])
            raise RulekitError(f"Fast Downward failed with exit code {status}, so a plan may exist. It said:\n{tail}")
        lines = (folder / "sas_plan").read_text(encoding="utf-8").splitlines()
    actions = [export.action(line.strip("() ").split()) for line in lines if line.startswith("(")]
    return _replayed(actions, space)


def _call(arguments: list[str], folder: Path, budget: Budget) -> tuple[int, str]:
    """The exit code and the output. The driver has children, so it gets a process group to end them by."""
    with subprocess.Popen(
        [sys.executable, str(fast_downward_driver()), *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as planner:
        try:
            log, _ = planner.communicate(timeout=min(budget.seconds_left, 1e6))
        except subprocess.TimeoutExpired:
            raise budget.out_of_time() from None
        finally:
            if planner.returncode is None:
                os.killpg(planner.pid, signal.SIGKILL) if os.name == "posix" else planner.kill()
    return planner.returncode, log


def _replayed(actions: list[Action], space: Space) -> Route:
    node, path = space.start, []
    for number, action in enumerate(actions, 1):
        state = space.state(node)
        if space.evaluator.ended(state) or not space.evaluator.applicable(state, action):
            raise RulekitError(f"Fast Downward's plan fails in the model: step {number}, `{action}`, cannot be taken")
        path.append((action, node := space.child(node, state, space.evaluator.successor(state, action))))
    if not space.is_goal(space.state(node)):
        raise RulekitError("Fast Downward's plan fails in the model: the goal does not hold at its end")
    return path
