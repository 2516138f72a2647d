"""Cheapest plans for tasks in which only facts change: ground once, then search many bit-set states at a time."""

from rulekit.planning.budget import Budget
from rulekit.planning.ground.grounding import OutOfReach, ground
from rulekit.planning.ground.joins import NotGround
from rulekit.planning.ground.search import a_star
from rulekit.planning.space import Space
from rulekit.runtime.transition import Action

__all__ = ["NotGround", "OutOfReach", "cheapest_plan"]


def cheapest_plan(space: Space, budget: Budget) -> list[Action] | None:
    """None if there is no plan."""
    return a_star(ground(space, budget), budget)
