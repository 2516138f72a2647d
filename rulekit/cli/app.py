"""The `rulekit` command: its subcommands and its own options."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

COMMANDS = {
    "learn": "learn.learn",
    "eval": "scoring.evaluate",
    "predict": "predict.predict",
    "plan": "plan.plan",
    "validate": "validate.validate",
    "run": "run.run",
    "export": "files.export",
    "import": "files.import_",
    "check": "check.check",
    "fmt": "files.fmt",
    "explain": "explain.explain",
    "diff": "diff.diff",
    "play": "play.play",
    "report": "report.report",
    "worlds": "worlds.worlds",
    "record": "worlds.record",
    "bench": "bench.bench",
}
"""The module and the function of each."""
_HELP = "Learn a world's rules as text that you can read, edit, export and plan with. Try: rulekit learn walls"


def application(arguments: Sequence[str]) -> typer.Typer:
    """If the arguments start with a subcommand, it has only that one, which starts sooner."""
    app = typer.Typer(
        help=_HELP,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_options)
    for name in COMMANDS.keys() & arguments[:1] or COMMANDS:
        module, function = COMMANDS[name].split(".")
        app.command(name)(getattr(import_module(f"rulekit.cli.{module}"), function))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rulekit {version('rulekit')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
