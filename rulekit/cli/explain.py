"""`rulekit explain`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rulekit.cli.options import Json, ModelArgument, Seed
from rulekit.cli.output import print_json

if TYPE_CHECKING:
    from rulekit.analysis.english import Paraphrase
    from rulekit.analysis.explanation import Explanation


def explain(
    model: ModelArgument,
    task: Annotated[
        str | None,
        Argument(metavar="TASK", help="JSON, a PDDL problem, a drawn level, a table, LOG@CASE:STEP, or a world."),
    ] = None,
    action: Annotated[
        str | None, Option("--action", metavar="ACTION", help='The action to explain in the task\'s state: "put b".')
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Say each rule in English, or which rules an action fires and why the others fail."""
    from rulekit.analysis.english import Paraphrase
    from rulekit.api import workbench

    result = workbench.explain(model, task, action, seed=seed)
    if as_json:
        print_json(result.plain())
    elif isinstance(result, Paraphrase):
        _show_english(result)
    else:
        _show_step(result)


def _show_english(paraphrase: "Paraphrase") -> None:
    from textwrap import fill

    from rich.text import Text

    from rulekit.analysis.statements import line_of
    from rulekit.cli.console import out

    for statement, english in paraphrase.statements:
        head, *body = english.splitlines()
        out.print(Text.assemble((head, "bold"), (f"  (line {n})" if (n := line_of(statement)) else "", "dim")))
        for line in body:
            out.print(fill(line, out.width, subsequent_indent=" " * 8, break_long_words=False))
        out.print()
    if not paraphrase.statements:
        out.print("The model has no rules.")


def _show_step(explanation: "Explanation") -> None:
    from rich.text import Text

    from rulekit.cli.views import prose, show, side_by_side
    from rulekit.drawing.closeups import closeups
    from rulekit.runtime.prediction import Prediction

    states = {"before": explanation.state}
    expected = explanation.forecast
    if isinstance(expected, Prediction) and (after := expected.most_likely()) != explanation.state:
        states["after" if expected.certain else "likeliest"] = after
    drawings = closeups([*states.values()], [thing.id for thing in explanation.involved], reach=4)
    show(side_by_side(dict(zip(states, drawings))), Text(), prose(explanation.lines()))
