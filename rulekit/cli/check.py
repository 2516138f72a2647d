"""`rulekit check`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from rulekit.cli.options import Json
from rulekit.cli.output import print_json

if TYPE_CHECKING:
    from rulekit.analysis.flaws import Flaw


def check(
    models: Annotated[list[str], Argument(metavar="MODEL", help="Rule files, PDDL domains or NID rules.")],
    as_json: Json = False,
) -> None:
    """Parse and type-check models, and warn of conflicts, impossible conditions and unused names."""
    from rulekit.api import workbench
    from rulekit.errors import RulekitError, counted

    results: list[dict[str, Any]] = []
    for name in models:
        try:
            flaws = workbench.check(name)
        except RulekitError as error:
            print(error if error.span else f"{name}: {error}", file=sys.stderr)
            results.append({"file": name, "error": str(error), "warnings": []})
            continue
        results.append({"file": name, "error": None, "warnings": [flaw.plain() for flaw in flaws]})
        if not as_json:
            for flaw in flaws:
                _show(flaw, name)
            print(f"{name}: no errors" + (f", {counted(len(flaws), 'warning')}" if flaws else ""))
    if as_json:
        print_json({"models": results})
    raise typer.Exit(2 if any(result["error"] for result in results) else 0)


def _show(flaw: "Flaw", name: str) -> None:
    from rich.text import Text

    from rulekit.cli.console import err
    from rulekit.cli.views import indented, prose, witness

    err.print(Text.assemble(f"{flaw.span or name}: ", ("warning: ", "bold yellow"), prose([flaw.message])))
    if flaw.state:
        err.print(indented(Text(f"on {flaw.action} in this state:"), witness(flaw.state)), soft_wrap=False)
