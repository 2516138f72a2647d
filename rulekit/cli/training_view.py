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
        spinner.update(text=Text(f"{training.method}: {', '.join(parts)}"))
        return spinner

    with Live(console=err, get_renderable=status, refresh_per_second=5, transient=True):
        try:
            training.run()
            return training.learner.model(), False
        except KeyboardInterrupt:
            if not training.observations:
                raise
            return training.learner.model(), True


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
    }


def print_summary(training: Training, model: Model, output: Path, sources: list[str], interrupted: bool) -> None:
    learned = f"{training.method} learned {counted(len(model.rules), 'rule')}"
    line = f"\n{learned} from {counted(training.observations, 'observation')}"
    if training.recent and not model.stochastic and training.last_error < training.observations:
        line += f"; its last wrong prediction was number {training.last_error:,}"
    err.print(f"{line}.")
    if interrupted:
        err.print("Stopped by Ctrl-C: these are the rules so far.", style="yellow")
    elif _judged_online(training) and not training.stable:
        err.print("The rules were not yet stable when the run ended; a larger --steps may help.", style="yellow")
    for remark in training.learner.remarks():
        err.print(remark)
    err.print(f"Wrote {output}.")
    suggest_command("plan" if training.source.world else "eval", output, *sources[:3])


def _judged_online(training: Training) -> bool:
    return training.source.world is not None and training.learner.batch_size is None
