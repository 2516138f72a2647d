"""Arguments and options that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from rulekit.errors import RulekitError

ModelArgument = Annotated[
    str, Argument(metavar="MODEL", help="A .rules file, a PDDL or PPDDL domain, or a NID rules.dat.")
]
TaskArgument = Annotated[
    str, Argument(metavar="TASK", help="JSON, a PDDL problem, a drawn level, a table, LOG@CASE:STEP, or a world.")
]
WorldArgument = Annotated[str, Argument(metavar="WORLD", help="Such as walls, doors:size=12 or gym:Taxi-v4.")]
SourcesArgument = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="A world, or recordings: JSON Lines, CSV, .xlsx, Parquet, PDDL trajectories."),
]

Changes = Annotated[
    bool | None, Option("--changes/--no-changes", help="The log lists only the rows of objects that changed.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=NAME",
        help="What a column is: case, step, timestamp, action, id, class, terminal, reward, cost, deleted, attribute.",
    ),
]
Events = Annotated[bool | None, Option("--events/--no-events", help="Each row is an event of a case, and not a state.")]
Ignore = Annotated[list[str] | None, Option("--ignore", metavar="NAME", help="Leave this column of a log out.")]
Goal = Annotated[
    str | None, Option("--goal", metavar="CONDITION", help="A condition in the rule language, in place of the task's.")
]
Grid = Annotated[
    float | None,
    Option("--grid", metavar="SIZE", min=1e-12, help="Round decimal numbers to steps of this size."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")]
Steps = Annotated[int | None, Option("--steps", metavar="N", min=1, max=10**9, help="The most transitions to use.")]


def log_options(
    columns: list[str] | None, ignore: list[str] | None, changes: bool | None, events: bool | None
) -> dict[str, Any]:
    """The flags about logs, as the functions take them."""
    roles: dict[str, list[str]] = {}
    for role, equals, heading in (given.partition("=") for given in columns or ()):
        if not (role and equals and heading):
            raise RulekitError(f"--column takes ROLE=NAME, such as action=Task, not `{role}{equals}{heading}`")
        roles.setdefault(role, []).append(heading)
    return {"columns": roles, "ignore": ignore, "changes": changes, "events": events}


def retyped(
    grid: float | None, columns: dict[str, list[str]], ignore: list[str] | None, **switches: bool | None
) -> list[str]:
    """The flags about sources again, for a command that is suggested."""
    words = ["--grid", repr(grid)] if grid else []
    words += (f"--column={role}={heading}" for role, headings in columns.items() for heading in headings)
    words += (f"--ignore={heading}" for heading in ignore or ())
    return words + [f"--{name}" if on else f"--no-{name}" for name, on in switches.items() if on is not None]
