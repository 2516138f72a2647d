"""`rulekit predict`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rulekit.cli.options import Json, ModelArgument, Seed, TaskArgument
from rulekit.cli.output import print_json

if TYPE_CHECKING:
    from rulekit.analysis.possibilities import Possibility
    from rulekit.api.tasks import OpenTask


def predict(
    model: ModelArgument,
    task: TaskArgument,
    actions: Annotated[
        list[str],
        Option("--action", metavar="ACTION", help='With its arguments: "put b". Several are taken in turn.'),
    ],
    top: Annotated[int, Option(metavar="N", min=1, max=10**6, help="The most states to show.")] = 10,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Show the states after one action or several, likeliest first, and the expected cost."""
    from rulekit.analysis.possibilities import plain_prediction, possibilities
    from rulekit.analysis.sequences import in_turn
    from rulekit.api.models import load
    from rulekit.api.tasks import open_task
    from rulekit.cli import console
    from rulekit.runtime.fitting import resolve_action

    opened = open_task(task, load(model), seed=seed, need_goal=False)
    evaluator, state = opened.model.evaluator, opened.task.state
    if len(actions) > 1:
        result = in_turn(opened.model, state, actions, seed)
        for note in result.notes():
            console.err.print(f"note: {note}")
        if as_json:
            return print_json(result.plain(top, opened.plain))
        return _show(opened, result.outcomes[:top], -result.cost)
    # One step stays factored, and so is exact however many outcomes it has.
    taken = resolve_action(actions[0], opened.model.schema, state)
    prediction = evaluator.predict(state, taken)
    if not evaluator.applicable(state, taken):
        undefined = evaluator.firings(state, taken)
        why = f"`{taken}` reads a term that has no value" if undefined else f"what `{taken}` requires does not hold"
        console.err.print(f"note: {why}, so it changes nothing")
        console.suggest_command("explain", model, task, "--action", actions[0], *(["--seed", seed] if seed else []))
    if as_json:
        return print_json(plain_prediction(opened.model, state, prediction, top, opened.plain))
    return _show(opened, possibilities(state, prediction, top), prediction.reward)


def _show(opened: "OpenTask", likeliest: Sequence["Possibility"], reward: float) -> None:
    from rulekit.analysis.possibilities import reward_in_words
    from rulekit.cli import console
    from rulekit.drawing.glyphs import draw

    if (first := likeliest[0].state) is not None:
        console.out.print(console.drawing_text(draw(first, beside=[opened.task.state])), end="\n\n")
    table = console.table("probability", "change")
    for each in likeliest:
        final = each.ends or (each.state is not None and opened.model.evaluator.ended(each.state))
        events = each._replace(ends=final).events if each.state else ["noise: anything may happen"]
        table.add_row(f"{each.probability:.4g}", "\n".join(events) or "nothing")
    console.out.print(table)
    if reward and likeliest[0].probability < 1:
        console.out.print(f"Expected {reward_in_words(float(f'{reward:.6g}'))}.")
    if (rest := 1 - sum(each.probability for each in likeliest)) > 1e-9:
        console.err.print(f"Less likely states share the other {rest:.4g}; --top shows more.")
