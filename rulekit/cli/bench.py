"""`rulekit bench`: the papers' experiments."""

from pathlib import Path
from typing import Annotated

import typer


def bench(
    name: Annotated[str | None, typer.Argument(help="The experiment. Without it, they are listed.")] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the figure and the numbers go.")
    ] = Path("results"),
    quick: Annotated[bool, typer.Option("--quick", help="A small version, in under a minute.")] = False,
    seeds: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="How many seeds each setting is run with.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Local processes to use.", show_default="one a core")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="The paper's own scale, which can take hours.")] = False,
) -> None:
    """Run one of the papers' experiments, and write its figure and numbers. An interrupted run resumes."""
    from rich.progress import MofNCompleteColumn, Progress

    from rulekit.cli.console import err, out, table
    from rulekit.errors import RulekitError
    from rulekit.experiments.catalog import experiments, find_experiment
    from rulekit.experiments.runner import run_experiment

    if name is None:
        listing = table("experiment", "what it shows")
        for entry in experiments().values():
            listing.add_row(entry.name, entry.summary)
        out.print(listing)
        return

    if jobs and scheduler:
        raise RulekitError("give --jobs for local processes or --scheduler for a cluster, not both")
    if quick and full:
        raise RulekitError("give --quick or --full, not both")
    experiment = find_experiment(name)
    runs = experiment.runs(quick, seeds, full)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(experiment.name, total=len(runs))
        results = run_experiment(
            experiment, runs, output, jobs or -1, scheduler, lambda done: bar.update(task, completed=done)
        )
    if results.reused:
        err.print(f"Reused {results.reused} of {len(runs)} runs; delete {results.kept} to measure anew.")
    err.print(f"Wrote {results.figure} and {results.table}.")
