"""The experiments by name: those that the modules of this package list in their `EXPERIMENTS`."""

from importlib import import_module
from pkgutil import iter_modules

import rulekit.experiments
from rulekit.errors import RulekitError, suggest
from rulekit.experiments.base import Experiment


def experiments() -> dict[str, Experiment]:
    found = iter_modules(rulekit.experiments.__path__, prefix="rulekit.experiments.")
    modules = (import_module(module.name) for module in found)
    return {entry.name: entry for module in modules for entry in getattr(module, "EXPERIMENTS", [])}


def find_experiment(name: str) -> Experiment:
    known = experiments()
    if name not in known:
        raise RulekitError(f"there is no experiment `{name}`{suggest(name, known)}")
    return known[name]
