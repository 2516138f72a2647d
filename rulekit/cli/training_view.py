"""What `rulekit learn` shows while it learns, and afterwards."""

import re
from pathlib import Path
from typing import Any

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from rulekit.api.learning import Training
from rulekit.cli.console import err, suggest_command
from rulekit.errors import counted
from rulekit.runtime.model import Model

_LAST_SECONDS = 0.8


def default_output(training: Training) -> Path:
    return Path(re.sub(r"[^\w.+ -]", "_", training.source.name) + ".rules")


def train(training: Training) -> tuple[Model, bool]:
    """The model, and whether Ctrl-C cut the learning short."""
    spinner = Spinner("dots")

    def status() -> Spinner:
        parts = [counted(training.observations, "observation")]
        if training.recent_error is not None:
            parts.append(f"recent error {training.recent_error:.1%}")
        parts += [f"{name} {count:,}" for name, count in training.learner.progress().items()]
        parts += filter(None, [training.learner.activity()])
        spinner.update(text=Text(f"{training.method}: {', '.join(parts)}"))
        return spinner

    with Live(console=err, get_renderable=status, refresh_per_second=5, transient=True):
        try:
            training.run()
            return training.model(), False
        except KeyboardInterrupt:
            if not training.observations:
                raise
            err.print("Stopping. A second Ctrl-C gives up the rules so far.", style="yellow")
            training.limit_time(_LAST_SECONDS)
            return training.model(), True


def diff_text(diff: str) -> Text:
    styles = {"+": "green", "-": "red", "@": "cyan"}
    lines = enumerate(diff.split("\n"))
    return Text("\n").join(Text(line, "bold" if n < 2 else styles.get(line[:1], "")) for n, line in lines)


def write_network(training: Training, plot: Path | None, weights: Path | None) -> None:
    from rulekit.api.neural import plot_network
    from rulekit.learners.neural_nid import NeuralNid

    assert isinstance(training.learner, NeuralNid)
    if plot:
        plot_network(training.learner, plot)
    if weights:
        training.learner.save(weights)


def summary(training: Training, model: Model, output: Path) -> dict[str, Any]:
    return {
        "method": training.method,
        "observations": training.observations,
        "last_error": training.last_error if training.recent else None,
        "stable": training.stable if _judged_online(training) else None,
        "rules": len(model.rules),
        "remarks": training.learner.remarks(),
        "file": str(output),
    } | ({"columns": training.source.readings[0].roles} if training.source.readings else {})


def print_summary(
    training: Training, model: Model, facts: dict[str, Any], sources: list[str], interrupted: bool
) -> None:
    if training.source.readings:
        err.print("The log was read like this; --column ROLE=NAME and --ignore NAME change that.")
        for role, columns in training.source.readings[0].summary():
            err.print(Text.assemble((f"  {role:<12}", "dim"), columns))
    observations = counted(training.observations, "observation")
    if "changed" in facts:
        line = f"Repaired from {observations}" if facts["changed"] else f"Nothing was changed after {observations}"
    else:
        line = f"{training.method} learned {counted(len(model.rules), 'rule')} from {observations}"
        if training.recent and not model.stochastic and 0 < training.last_error < training.observations:
            line += f"; its last wrong prediction was number {training.last_error:,}"
    err.print(f"{line}.")
    if interrupted:
        err.print("Stopped by Ctrl-C: these are the rules so far.", style="yellow")
    elif training.out_of_time:
        err.print("The time limit left some transitions unused: these are the rules so far.", style="yellow")
    elif _judged_online(training) and not training.stable:
        err.print("The rules were not yet stable when the run ended; a larger --steps may help.", style="yellow")
    for remark in facts["remarks"]:
        err.print(remark)
    err.print(f"Wrote {facts['file']}.")
    if (world := training.source.world) and model.has_rewards and world.start(0).goal() is None:
        suggest_command("run", *sources, "--model", facts["file"])
    else:
        suggest_command("plan" if world and "--grid" not in sources else "eval", facts["file"], *sources)


def _judged_online(training: Training) -> bool:
    return training.source.world is not None and training.learner.batch_size is None and not training.learner.patient
