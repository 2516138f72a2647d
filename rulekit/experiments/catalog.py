"""The experiments by name."""

from rulekit.errors import RulekitError, suggest
from rulekit.experiments import neural_nid, qora
from rulekit.experiments.base import Experiment


def experiments() -> dict[str, Experiment]:
    return {entry.name: entry for entry in (*qora.EXPERIMENTS, *neural_nid.EXPERIMENTS)}


def find_experiment(name: str) -> Experiment:
    known = experiments()
    if name not in known:
        raise RulekitError(f"there is no experiment `{name}`{suggest(name, known)}")
    return known[name]
