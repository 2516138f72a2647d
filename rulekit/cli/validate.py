"""`rulekit validate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from rulekit.cli.options import Goal, Json, ModelArgument, Seed, TaskArgument
from rulekit.cli.output import print_json


def validate(
    model: ModelArgument,
    task: TaskArgument,
    plan: Annotated[Path, Argument(metavar="PLAN", help="An action a line, as planners or rulekit write them.")],
    goal: Goal = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Replay a plan, and give its cost or the first step that fails (status 1)."""
    from rulekit.api import validating
    from rulekit.cli.console import out

    verdict = validating.validate(model, task, plan, goal, seed=seed)
    if as_json:
        print_json(verdict.plain())
    else:
        out.print(str(verdict))
    raise typer.Exit(0 if verdict else 1)
