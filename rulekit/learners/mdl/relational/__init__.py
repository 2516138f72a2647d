"""The `mdl` learner for states with facts: STRIPS operators where they suffice, and noisy deictic rules elsewhere."""

from rulekit.learners.mdl.relational.learner import Relational

__all__ = ["Relational"]
