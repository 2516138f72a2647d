"""Neural NID (Viano and Brea, 2021): a network finds which objects are alike, and is distilled into rules."""

from rulekit.learners.neural_nid.learner import NeuralNid

__all__ = ["NeuralNid"]
