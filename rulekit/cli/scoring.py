"""`rulekit eval` and `rulekit predict`."""

from typing import Annotated

from typer import Option

from rulekit.cli.options import Grid, Json, ModelArgument, Seed, SourcesArgument, Steps, TaskArgument

_MEANINGS = {
    "wrong": "the likeliest next state was not the observed one",
    "inexact": "the observed one had a probability below 1",
    "impossible": "the observed one had probability 0",
    "log_likelihood": "nats in all",
    "emd": "mean earth mover's distance from the true distribution",
}


def evaluate(
    model: ModelArgument,
    sources: SourcesArgument,
    steps: Steps = None,
    seed: Seed = 1,
    grid: Grid = None,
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
    scores = scoring.evaluate(loaded, sources, steps=steps, seed=seed, grid=grid)
    if as_json:
        from rulekit.api.workbench import mistakes

        groups = mistakes(loaded, sources, steps=steps, seed=seed, grid=grid).plain() if errors else {}
        console.print_json(asdict(scores) | groups)
        return
    table = console.table("", "", "")
    table.columns[1].justify, table.columns[2].style = "right", "dim"
    for name, value in asdict(scores).items():
        if value is not None:
            figure = f"{value:,}" if isinstance(value, int) else f"{value:,.4f}"
            table.add_row(name.replace("_", " "), figure, _MEANINGS.get(name, ""))
    console.out.print(table)
    if errors:
        from rulekit.cli.errors import show_errors

        show_errors(loaded, open_source(sources, loaded, seed, grid).first(steps, scoring.WORLD_STEPS))
    elif scores.impossible or scores.wrong_endings:
        console.suggest_command("eval", model, *sources[:3], "--errors")


def predict(
    model: ModelArgument,
    task: TaskArgument,
    action: Annotated[str, Option(help='The action, with its arguments: "put b".')],
    top: Annotated[int, Option(metavar="N", min=1, max=10**6, help="The most next states to show.")] = 10,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Show the next states after an action, likeliest first."""
    from itertools import islice

    from rulekit.api.models import load
    from rulekit.api.tasks import open_task
    from rulekit.cli import console
    from rulekit.runtime.drawing import describe_changes, draw
    from rulekit.runtime.fitting import resolve_action
    from rulekit.runtime.plain import plain_state

    opened = open_task(task, load(model), seed=seed, need_goal=False)
    evaluator, state = opened.model.evaluator, opened.task.state
    taken = resolve_action(action, opened.model.schema, state)
    outcomes = list(islice(evaluator.predict(state, taken).outcomes(), top))
    if not evaluator.applicable(state, taken):
        console.err.print(f"note: what `{taken}` requires does not hold, so it changes nothing")
    if as_json:
        entries = [
            {"probability": float(f"{p:.14g}"), "state": after and plain_state(after, opened.plain)}
            for p, after in outcomes
        ]
        console.print_json({"outcomes": entries})
        return
    if (first := outcomes[0][1]) is not None:
        console.out.print(console.drawing_text(draw(first, beside=[state])), end="\n\n")
    table = console.table("probability", "change")
    for p, after in outcomes:
        changes = ["noise: anything may happen"] if after is None else describe_changes(state, after)
        table.add_row(f"{p:.4g}", "\n".join(changes) or "nothing")
    console.out.print(table)
    if (rest := 1 - sum(p for p, _ in outcomes)) > 1e-9:
        console.err.print(f"Less likely states share the other {rest:.4g}; --top shows more.")
