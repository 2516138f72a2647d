"""Rules applied to thousands of frames at once, and a breadth-first search that finds shortest plans that way."""

from rulekit.planning.frames.batches import Batch
from rulekit.planning.frames.layout import NotArrays
from rulekit.planning.frames.search import shortest_plan
from rulekit.planning.frames.stepper import Stepper, Steps

__all__ = ["Batch", "NotArrays", "Stepper", "Steps", "shortest_plan"]
