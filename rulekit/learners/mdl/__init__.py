"""The learner that chooses the rules which describe its observations most briefly.

Its rules come from `induction`, and its preconditions from `traces`.
"""

from rulekit.learners.mdl.learner import Mdl

__all__ = ["Mdl"]
