"""Gymnasium environments as worlds. To make one needs the `gym` extra."""

from rulekit.worlds.gym.world import GymWorld

__all__ = ["GymWorld"]
