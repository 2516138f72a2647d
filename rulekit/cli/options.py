"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

ModelArgument = Annotated[
    str, Argument(metavar="MODEL", help="A .rules file, a PDDL or PPDDL domain, or a NID rules.dat.")
]
TaskArgument = Annotated[str, Argument(metavar="TASK", help="A JSON task, a PDDL problem, a drawn level, or a world.")]
WorldArgument = Annotated[str, Argument(metavar="WORLD", help="Such as walls, doors:size=12 or gym:Taxi-v4.")]
SourcesArgument = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="A world, or recordings: JSON Lines, CSV, PDDL trajectories."),
]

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
