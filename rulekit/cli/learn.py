"""`rulekit learn`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from rulekit.cli.options import (
    Changes,
    Columns,
    Events,
    Grid,
    Ignore,
    Json,
    Seed,
    SourcesArgument,
    Steps,
    log_options,
    retyped,
)
from rulekit.cli.output import print_json


def learn(
    sources: SourcesArgument,
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Repair this model: change only what the data contradicts.")
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="qora, mdl or neural-nid; by default what suits the source.")
    ] = None,
    steps: Steps = None,
    seed: Seed = 0,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Then write the best rules so far.")] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="The rule file; by default NAME.rules.")
    ] = None,
    explore: Annotated[bool | None, Option(help="Plan towards what is untested; the default for gym: worlds.")] = None,
    grid: Grid = None,
    columns: Columns = None,
    ignore: Ignore = None,
    changes: Changes = None,
    events: Events = None,
    signature: Annotated[
        Path | None, Option(metavar="MODEL", help="mdl: take types, predicates and actions from this domain.")
    ] = None,
    alpha: Annotated[float | None, Option(metavar="P", help="qora: the significance of its intervals (0.01).")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="neural-nid: reliable (the default) or paper.")] = None,
    device: Annotated[str | None, Option(metavar="NAME", help="neural-nid: the torch device (cpu).")] = None,
    position: Annotated[
        str | None, Option(metavar="ATTRIBUTE", help="neural-nid: the attribute that is a position.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        Option(metavar="ATTRIBUTE", help="neural-nid: an attribute that tells objects apart."),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="neural-nid: draw embeddings, learning curve and a rollout to this image."),
    ] = None,
    save_network: Annotated[
        Path | None, Option(metavar="FILE", help="neural-nid: save the network as safetensors.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Learn rules from a world or from recordings, print them and write them to a file."""
    from rulekit.api.learning import Training
    from rulekit.cli import console, training_view
    from rulekit.cli.destinations import check_outputs
    from rulekit.errors import RulekitError
    from rulekit.formats.files import write_file

    given = {"alpha": alpha, "preset": preset, "device": device, "position": position, "kinds": kind or None}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    layout = log_options(columns, ignore, changes, events)
    if start is None:
        training = Training.start(sources, method, steps, seed, explore, grid, signature, **layout, **options)
    elif method or signature or options:
        raise RulekitError("--from repairs a model in its own way; leave out --method and the options of methods")
    else:
        from rulekit.api.repairing import Repairing

        repairing = Repairing(start, sources, steps, seed, explore, grid, **layout)
        training = repairing.training
    if (plot or save_network) and training.method != "neural-nid":
        raise RulekitError("--plot and --save-network need --method neural-nid")
    training.limit_time(time_limit)
    output = output or training_view.default_output(training)
    check_outputs(output, plot, save_network)

    model, interrupted = training_view.train(training)
    summary = training_view.summary(training, model, output)
    if start is None:
        shown = console.rules_text(str(model))
        write_file(output, str(model))
    else:
        repaired = repairing.result()
        shown = training_view.diff_text(repaired.diff)
        summary |= {"changed": repaired.changed, "diff": repaired.diff}
        repaired.save(output)
    if plot or save_network:
        training_view.write_network(training, plot, save_network)
    if as_json:
        print_json(summary)
    elif shown:
        console.out.print(shown, end="\n\n" if console.out.is_terminal else "\n")
    # New rules keep how their logs are read. Repaired ones stay as they were typed, and JSON Lines has no columns.
    again = retyped(grid, **layout) if start or not training.source.readings else []
    training_view.print_summary(training, model, summary, [*sources[:3], *again], interrupted)
    if interrupted:
        raise typer.Exit(130)
