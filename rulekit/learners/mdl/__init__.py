"""The learner that chooses the rules which describe its observations most briefly."""

from rulekit.learners.mdl.learner import Mdl

__all__ = ["Mdl"]
