"""QORA (Stella and Loguinov, ICML 2024). `learner` and `predictor` hold the paper's main algorithms."""

from rulekit.learners.qora.learner import Qora

__all__ = ["Qora"]
