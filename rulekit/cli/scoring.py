"""`rulekit eval`."""

import warnings
from typing import Annotated

from typer import Option

from rulekit.cli.options import (
    Changes,
    Columns,
    Events,
    Grid,
    Ignore,
    Json,
    ModelArgument,
    Seed,
    SourcesArgument,
    Steps,
    log_options,
    retyped,
)
from rulekit.cli.output import print_json

_MEANINGS = {
    "wrong": "the likeliest next state was not the observed one",
    "inexact": "the observed one had a probability below 1",
    "impossible": "the observed one had probability 0",
    "log_likelihood": "nats in all",
    "wrong_endings": "the model and the data disagree on whether the episode ended",
    "wrong_rewards": "the model does not allow the recorded reward",
    "emd": "mean earth mover's distance from the true distribution",
}


def evaluate(
    model: ModelArgument,
    sources: SourcesArgument,
    steps: Steps = None,
    seed: Seed = 1,
    grid: Grid = None,
    columns: Columns = None,
    ignore: Ignore = None,
    changes: Changes = None,
    events: Events = None,
    errors: Annotated[bool, Option("--errors", help="Group the wrong predictions, with examples.")] = False,
    as_json: Json = False,
) -> None:
    """Score a model on recordings, or on 3,000 fresh transitions of a world."""
    from dataclasses import asdict

    from rulekit.api import scoring
    from rulekit.api.models import load
    from rulekit.api.sources import open_source

    loaded = load(model)
    layout = log_options(columns, ignore, changes, events)
    with warnings.catch_warnings(action="ignore" if errors else None):  # The second reading repeats them.
        scores = scoring.evaluate(loaded, sources, steps=steps, seed=seed, grid=grid, **layout)
    if as_json:
        from rulekit.api.workbench import mistakes

        groups = mistakes(loaded, sources, steps=steps, seed=seed, grid=grid, **layout).plain() if errors else {}
        print_json(asdict(scores) | groups)
        return
    from rulekit.cli import console

    table = console.table("", "", "")
    table.columns[1].justify, table.columns[2].style = "right", "dim"
    meanings = _MEANINGS if loaded.has_rewards else _MEANINGS | {"wrong_rewards": "the model has no rewards"}
    for name, value in asdict(scores).items():
        if value is not None:
            figure = f"{value:,}" if isinstance(value, int) else f"{value:,.4f}"
            table.add_row(name.replace("_", " "), figure, meanings.get(name, ""))
    console.out.print(table)
    if errors:
        from rulekit.cli.errors import show_errors

        show_errors(loaded, open_source(sources, loaded, seed, grid, **layout).first(steps, scoring.WORLD_STEPS))
    elif scores.impossible or scores.wrong_endings or (scores.wrong_rewards and loaded.has_rewards):
        sample = ["--steps", steps] * bool(steps) + ["--seed", seed] * (seed != 1)
        console.suggest_command("eval", model, *sources, *sample, *retyped(grid, **layout), "--errors")
