"""Run an experiment on any number of workers. Finished runs are kept, so an interrupted one resumes."""

import csv
import hashlib
import io
import json
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from rulekit.errors import RulekitError, Span, require_extra, warn
from rulekit.experiments.base import Experiment, Row, Run
from rulekit.experiments.figures import render
from rulekit.formats.files import write_file

_CONNECT_SECONDS = 10

_Job = tuple[Experiment, Run, Path]
_Answers = Generator[tuple[Path, str], None, None]


@dataclass(frozen=True)
class Results:
    rows: list[Row]
    table: Path
    figure: Path
    kept: Path
    """The folder of finished runs."""
    reused: int
    """How many runs were found there."""


def run_experiment(
    experiment: Experiment,
    runs: list[Run],
    folder: Path,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: Callable[[int], None] = lambda finished: None,
) -> Results:
    """Measure the runs that `folder` lacks, then write the table and the figure of them all."""
    if experiment.neural:
        require_extra("neural", "torch", purpose=f"the experiment {experiment.name}")
    kept = folder / f"{experiment.name}.runs"
    try:
        kept.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RulekitError(f"cannot write here: {error.strerror}", Span(str(folder))) from None
    files = {kept / _file_name(run): run for run in runs}
    waiting = [(experiment, run, file) for file, run in files.items() if not file.exists()]
    reused = len(files) - len(waiting)
    progress(reused)
    with closing(_on_cluster(waiting, scheduler) if scheduler else _on_cores(waiting, jobs)) as answers:
        for finished, (file, text) in enumerate(answers, reused + 1):
            write_file(file, text)
            progress(finished)

    rows = [row for file in files for row in _read_rows(file)]
    table, figure = folder / f"{experiment.name}.csv", folder / f"{experiment.name}.png"
    write_file(table, _as_csv(rows))
    write_file(figure, render(experiment.draw, rows))
    return Results(rows, table, figure, kept, reused)


def _file_name(run: Run) -> str:
    """A name that differs for other parameters, another seed or another release."""
    identity = json.dumps([version("rulekit"), dict(run.parameters), run.seed, run.seeds], sort_keys=True)
    return f"{hashlib.sha256(identity.encode()).hexdigest()[:20]}.json"


def _measure(experiment: Experiment, run: Run, file: Path) -> tuple[Path, str]:
    """The text of a run's file. The caller writes it, since a cluster's workers may not share its disk."""
    if experiment.neural:
        import torch

        torch.set_num_threads(1)  # Sums round differently when split over another number of threads.
    rows = [{**run.parameters, "seed": run.seed, **row} for row in experiment.measure(run)]
    return file, json.dumps(rows, default=lambda scalar: scalar.item())


def _read_rows(file: Path) -> list[Row]:
    try:
        return msgspec.convert(json.loads(file.read_bytes()), list[Row])
    except (OSError, ValueError, msgspec.ValidationError):
        raise RulekitError("this run is damaged; delete the file to measure it again", Span(str(file))) from None


def _on_cores(waiting: list[_Job], jobs: int) -> _Answers:
    from joblib import Parallel, delayed

    workers = Parallel(n_jobs=jobs, batch_size=1, return_as="generator_unordered")
    try:
        yield from workers(delayed(_measure)(*job) for job in waiting)
    except BrokenExecutor:
        raise RulekitError("a worker died, perhaps for lack of memory; resume with fewer --jobs") from None


def _on_cluster(waiting: list[_Job], scheduler: str) -> _Answers:
    """Not through joblib's Dask backend, which does the work at home when the cluster has one thread."""
    require_extra("cluster", "distributed", purpose="--scheduler")
    dask: Any = import_module("distributed")
    try:
        client = dask.Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise RulekitError(f"no Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            warn(f"the cluster at {scheduler} has no workers yet; waiting for one", label="note")
        futures = [client.submit(_measure, *job, pure=False) for job in waiting]
        try:
            yield from (future.result() for future in dask.as_completed(futures))
        except ImportError as error:
            raise RulekitError(f"the cluster needs rulekit and the same extras installed: {error}") from None
        except (dask.KilledWorker, CancelledError) as error:
            raise RulekitError(f"the cluster lost a run; the finished ones are kept: {error}") from None


def _as_csv(rows: list[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
