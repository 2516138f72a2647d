"""Repair: the smallest edits that make a person's model agree with the data."""

from rulekit.learners.repair.learner import Repair

__all__ = ["Repair"]
