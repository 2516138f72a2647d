"""`rulekit diff`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from rulekit.cli.options import Json
from rulekit.cli.output import print_json

if TYPE_CHECKING:
    from rulekit.analysis.comparing.comparison import Comparison, Difference


def diff(
    first: Annotated[str, Argument(metavar="A", help="A model, in any format.")],
    second: Annotated[str, Argument(metavar="B", help="Another.")],
    as_json: Json = False,
) -> None:
    """Compare two models by meaning: status 0 if equal, 1 with a state that tells them apart."""
    from rulekit.api import workbench

    comparison = workbench.diff(first, second)
    if as_json:
        print_json(comparison.plain())
    else:
        _show(comparison, first, second)
    raise typer.Exit(0 if comparison.equal else 1)


def _show(comparison: "Comparison", first: str, second: str) -> None:
    from rich.text import Text

    from rulekit.cli.views import show

    show(Text(str(comparison), "bold green" if comparison.equal else "bold"))
    for name, only in zip((first, second), comparison.unshared):
        if only:
            show(Text(f"Only {name} declares {', '.join(only)}.", "dim"))
    if differences := comparison.differences:
        _show_statements(differences, first, second)
        smallest = min(differences, key=lambda each: len(each.state.objects) + len(each.state.facts))
        _show_witness(smallest, first, second)


def _show_statements(differences: "Sequence[Difference]", first: str, second: str) -> None:
    from rich.text import Text

    from rulekit.analysis.statements import citation
    from rulekit.cli.views import prose, quoted, show

    removed = dict.fromkeys(statement for each in differences for statement in each.first.statements)
    added = dict.fromkeys(statement for each in differences for statement in each.second.statements)
    sides = (first, Text("-", "bold red"), removed, added), (second, Text("+", "bold green"), added, removed)
    for name, sign, own, other in sides:
        changed = [statement for statement in own if statement not in other]
        show(Text(), Text.assemble(sign, sign, sign, " ", (name, "bold"), "" if changed else " has no counterpart"))
        show(*(quoted(statement, sign) for statement in changed))
    if alike := [statement for statement in removed if statement in added]:
        show(Text(), Text("These read the same in both, but now mean something else:"))
        show(prose((citation(statement) for statement in alike), indent=4))


def _show_witness(difference: "Difference", first: str, second: str) -> None:
    from rich.text import Text

    from rulekit.analysis.possibilities import forecast_lines
    from rulekit.cli.views import indented, prose, show, witness

    show(Text(), Text(f"On {difference.action} in this state:" if difference.action else "In this state:", "bold"))
    show(indented(witness(difference.state)))
    for name, style, view in ((first, "red", difference.first), (second, "green", difference.second)):
        ending = [f"the episode {'has ended' if view.ended else 'goes on'}"]
        lines = forecast_lines(difference.state, view.forecast) if view.forecast else ending
        show(Text.assemble((name, style), " says"), prose(lines, indent=4))
