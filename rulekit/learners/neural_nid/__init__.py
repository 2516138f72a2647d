"""Neural NID (Viano and Brea, 2021): a network finds which objects are alike, and is distilled into rules."""

from rulekit.errors import require_extra

require_extra("neural", "torch", "safetensors", purpose="neural-nid")

from rulekit.learners.neural_nid.learner import NeuralNid  # noqa: E402

__all__ = ["NeuralNid"]
