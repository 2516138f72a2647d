"""`requires` from a record that holds only steps that were allowed.

No failure shows such a condition. What does is that the action was never taken where it fails, although random play
would often have taken it there. `options` has the ways to take an action, `conditions` what may tell those that were
taken from the rest, and `search` picks among them.
"""

from rulekit.learners.mdl.requirements.search import with_learned_requirements

__all__ = ["with_learned_requirements"]
