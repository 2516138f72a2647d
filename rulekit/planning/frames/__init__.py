"""Shortest plans on frames: a breadth-first search that applies the rules to thousands of frames at once."""

from rulekit.planning.frames.batches import NotArrays
from rulekit.planning.frames.search import shortest_plan

__all__ = ["NotArrays", "shortest_plan"]
