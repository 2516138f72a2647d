"""Acting for the greatest return, where there is no goal: exactly if the states can be listed, or by looking ahead."""

from rulekit.planning.returns.maximiser import Maximiser

__all__ = ["Maximiser"]
