"""Gymnasium environments as worlds. This needs the `gym` extra."""

from rulekit.errors import require_extra

require_extra("gym", "gymnasium", purpose="a Gymnasium world")

from rulekit.worlds.gym.world import GymWorld  # noqa: E402

__all__ = ["GymWorld"]
