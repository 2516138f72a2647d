"""`rulekit eval` and `rulekit predict`."""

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
    TaskArgument,
    log_options,
    retyped,
)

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
    from rulekit.cli import console

    loaded = load(model)
    layout = log_options(columns, ignore, changes, events)
    scores = scoring.evaluate(loaded, sources, steps=steps, seed=seed, grid=grid, **layout)
    if as_json:
        from rulekit.api.workbench import mistakes

        groups = mistakes(loaded, sources, steps=steps, seed=seed, grid=grid, **layout).plain() if errors else {}
        console.print_json(asdict(scores) | groups)
        return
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
        console.suggest_command("eval", model, *sources[:3], *retyped(grid, **layout), "--errors")


def predict(
    model: ModelArgument,
    task: TaskArgument,
    action: Annotated[str, Option(help='The action, with its arguments: "put b".')],
    top: Annotated[int, Option(metavar="N", min=1, max=10**6, help="The most next states to show.")] = 10,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Show the next states after an action, likeliest first."""
    from rulekit.analysis.forecasts import plain_prediction, possibilities
    from rulekit.api.models import load
    from rulekit.api.tasks import open_task
    from rulekit.cli import console
    from rulekit.drawing.glyphs import draw
    from rulekit.runtime.fitting import resolve_action

    opened = open_task(task, load(model), seed=seed, need_goal=False)
    evaluator, state = opened.model.evaluator, opened.task.state
    taken = resolve_action(action, opened.model.schema, state)
    prediction = evaluator.predict(state, taken)
    if not evaluator.applicable(state, taken):
        undefined = evaluator.firings(state, taken)
        why = f"`{taken}` reads a term that has no value" if undefined else f"what `{taken}` requires does not hold"
        console.err.print(f"note: {why}, so it changes nothing")
        console.suggest_command("explain", model, task, "--action", action)
    if as_json:
        console.print_json(plain_prediction(opened.model, state, prediction, top, opened.plain))
        return
    likeliest = possibilities(state, prediction, top)
    if (first := likeliest[0].state) is not None:
        console.out.print(console.drawing_text(draw(first, beside=[state])), end="\n\n")
    table = console.table("probability", "change")
    for each in likeliest:
        final = each.ends or (each.state is not None and evaluator.ended(each.state))
        events = each._replace(ends=final).events if each.state else ["noise: anything may happen"]
        table.add_row(f"{each.probability:.4g}", "\n".join(events) or "nothing")
    console.out.print(table)
    if (rest := 1 - sum(each.probability for each in likeliest)) > 1e-9:
        console.err.print(f"Less likely states share the other {rest:.4g}; --top shows more.")
