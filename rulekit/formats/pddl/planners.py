"""The command lines of the planners that read an export."""

from importlib.util import find_spec
from pathlib import Path

from rulekit.formats.pddl.writing.context import Encoding

FAST_DOWNWARD = "fast-downward.py"


def planner_command(encoding: Encoding, fast_downward: str = FAST_DOWNWARD) -> str:
    if encoding.probabilistic:
        return "rulekit plan domain.ppddl problem.ppddl"
    if encoding.numeric:
        return "java -jar enhsp.jar -o domain.pddl -f problem.pddl -planner opt-blind"
    # Most of Fast Downward's other searches stall on negated derived predicates, or refuse them.
    return f'{fast_downward} domain.pddl problem.pddl --search "astar(blind())"'


def fast_downward_driver() -> Path | None:
    """The script that starts the planner of the `planner` extra. Importing that package would load unified-planning."""
    package = find_spec("up_fast_downward")
    return Path(package.origin).parent / "downward" / FAST_DOWNWARD if package and package.origin else None
