"""`rulekit report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulekit.cli.options import Changes, Columns, Events, Goal, Grid, Ignore, ModelArgument, Seed, Steps, log_options


def report(
    model: ModelArgument,
    sources: Annotated[
        list[str] | None,
        Argument(metavar="SOURCE", help="A world, or recordings, to score the model on."),
    ] = None,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The page to write.")] = Path("report.html"),
    task: Annotated[str | None, Option("--task", metavar="TASK", help="Add a plan for this task.")] = None,
    goal: Goal = None,
    steps: Steps = None,
    seed: Seed = 0,
    grid: Grid = None,
    columns: Columns = None,
    ignore: Ignore = None,
    changes: Changes = None,
    events: Events = None,
) -> None:
    """Write one self-contained web page: the rules with pictures, their errors, and a plan."""
    from rulekit.api import workbench
    from rulekit.cli.console import err

    layout = log_options(columns, ignore, changes, events)
    workbench.report(model, output, sources or None, task=task, goal=goal, steps=steps, seed=seed, grid=grid, **layout)
    err.print(f"Wrote {output}.")
