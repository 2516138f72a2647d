"""`rulekit export`, `rulekit import` and `rulekit fmt`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rulekit.cli.options import Goal, ModelArgument, Seed


def export(
    model: ModelArgument,
    to: Annotated[str, Option(metavar="FORMAT", help="pddl, pddl-inline, pddl-numeric, ppddl, nid or rules.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write into.")],
    task: Annotated[str | None, Option("--task", metavar="TASK", help="Also write this task as a problem.")] = None,
    goal: Goal = None,
    seed: Seed = 0,
    determinize: Annotated[
        str | None, Option(metavar="likeliest|all", help="Keep only that outcome, or make an action of each.")
    ] = None,
    spares: Annotated[
        int, Option(metavar="N", min=0, help="How many objects each `create` can make, for each binding.")
    ] = 3,
) -> None:
    """Write a model as PDDL, PPDDL, NID or rules."""
    from rulekit.api import exporting
    from rulekit.cli.console import err

    written = exporting.export(model, to, output, task, goal=goal, seed=seed, determinize=determinize, spares=spares)
    err.print(f"Wrote {', '.join(map(str, written.files))}.")
    if written.command and task:
        err.print(f"To plan with them, in {output}: {written.command}")


def import_(
    model: ModelArgument,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="By default, print.")] = None,
) -> None:
    """Turn a PDDL, PPDDL or NID model into readable rules."""
    from rulekit.api.models import load
    from rulekit.cli.console import err, out, rules_text
    from rulekit.cli.destinations import check_outputs
    from rulekit.errors import counted
    from rulekit.formats.files import write_file

    loaded = load(model)
    if output is None:
        out.print(rules_text(str(loaded)))
    else:
        check_outputs(output)
        write_file(output, str(loaded))
        err.print(f"Wrote {counted(len(loaded.rules), 'rule')} to {output}.")


def fmt(
    files: Annotated[list[Path], Argument(metavar="FILE", help="Rule files.")],
    check: Annotated[bool, Option("--check", help="Only tell which files would change (status 1).")] = False,
) -> None:
    """Rewrite rule files in the standard layout, with their comments."""
    from rulekit import limits
    from rulekit.cli.console import err
    from rulekit.formats.files import read_text, write_file
    from rulekit.formats.rules import parse_model

    texts = {path: read_text(path, limits.MODEL_BYTES) for path in files}
    tidy = {path: str(parse_model(text, str(path))) for path, text in texts.items()}
    untidy = [path for path in texts if tidy[path] != texts[path]]
    for path in untidy:
        if not check:
            write_file(path, tidy[path], backup=False)
        err.print(f"{path}: {'is not in' if check else 'rewritten in'} the standard layout")
    if check and untidy:
        raise typer.Exit(1)
