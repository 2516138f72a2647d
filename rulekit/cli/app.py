"""The `rulekit` command: its subcommands and its own options."""

from collections.abc import Callable
from typing import Annotated

import typer

from rulekit.cli import (
    bench,
    check,
    diff,
    explain,
    files,
    learn,
    plan,
    play,
    predict,
    report,
    run,
    scoring,
    validate,
    worlds,
)

app = typer.Typer(
    help="Learn a world's rules as text that you can read, edit, export and plan with. Try: rulekit learn walls",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

COMMANDS: dict[str, Callable[..., None]] = {
    "learn": learn.learn,
    "eval": scoring.evaluate,
    "predict": predict.predict,
    "plan": plan.plan,
    "validate": validate.validate,
    "run": run.run,
    "export": files.export,
    "import": files.import_,
    "check": check.check,
    "fmt": files.fmt,
    "explain": explain.explain,
    "diff": diff.diff,
    "play": play.play,
    "report": report.report,
    "worlds": worlds.worlds,
    "record": worlds.record,
    "bench": bench.bench,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rulekit {version('rulekit')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
