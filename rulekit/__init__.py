"""Learn a world's rules as text that you can read, edit, export and plan with.

The names here are the public API; every module below is private. Each is imported when first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

_HOMES = {
    "api.environment": ["environment"],
    "api.exporting": ["export"],
    "api.learning": ["learn"],
    "api.planning": ["plan", "run"],
    "api.scoring": ["evaluate", "record"],
    "api.sources": ["load"],
    "api.workbench": ["check", "diff", "explain", "mistakes", "play", "report"],
    "errors": ["RulekitError", "RulekitWarning"],
    "learners.base": ["Learner"],
    "learners.mdl": ["Mdl"],
    "learners.neural_nid": ["NeuralNid"],
    "learners.qora": ["Qora"],
    "planning.result": ["Plan"],
    "runtime.model": ["Model"],
    "runtime.prediction": ["Prediction"],
    "runtime.state": ["Object", "State"],
    "runtime.transition": ["Action", "Transition"],
    "worlds.gym": ["GymWorld"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"rulekit.{home}"), name)
    raise AttributeError(f"module 'rulekit' has no attribute {name!r}")
