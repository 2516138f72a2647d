"""The learner that chooses the rules which describe its observations most briefly.

A fit reads `observations` and goes through `effects`, `conditions`, `laws`, `drafting` and `writing`.
"""

from rulekit.learners.mdl.learner import Mdl

__all__ = ["Mdl"]
