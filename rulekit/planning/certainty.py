"""A plan for a stochastic task that needs no luck, and that no luck could beat."""

from collections.abc import Iterator
from contextlib import suppress

from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.costs import least_step_cost
from rulekit.planning.packing import Node
from rulekit.planning.search import a_star
from rulekit.planning.space import Cost, Route, Space, count_results
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_MOST_STATES, _MOST_RESULTS = 50_000, 100


def certain_route(space: Space, horizon: float, budget: Budget) -> Route | None:
    """The cheapest route of the all-outcomes determinisation, if each of its steps has only one outcome.

    The search gives up at a step that gains. One that it never came to could make another route cheaper.
    """
    if space.may_lose:
        return None
    allowance = Budget(budget.seconds_left / 3, min(_MOST_STATES, budget.states))
    least_cost = (0 if space.may_gain else least_step_cost(space.model)) if space.has_rewards else None
    with suppress(LimitReached):
        outcomes = _OutcomesWithCosts(space)
        route = a_star(outcomes, lambda state: 1, least_cost, horizon, allowance)
        if route and outcomes.random.isdisjoint(zip([space.start, *(n for _, n in route)], (a for a, _ in route))):
            budget.count_states(allowance.searched)
            return route
    return None


class _OutcomesWithCosts:
    """The determinisation with every outcome at its true cost. It notes the steps that have several."""

    def __init__(self, space: Space) -> None:
        self._space, self.start, self.state, self.is_goal = space, space.start, space.state, space.is_goal
        self.step = space.step
        self.random: set[tuple[Node, Action]] = set()

    def steps(self, node: Node) -> Iterator[tuple[Action, Node, State, Cost]]:
        space, state = self._space, self.state(node)
        for action, prediction in space.choices(node, state):
            if count_results(prediction) > _MOST_RESULTS:
                raise LimitReached("a step has too many outcomes")
            if count_results(prediction) > 1 or prediction.noise:
                self.random.add((node, action))
            for _, after, reward, _ in prediction.results(by_reward=True):
                if reward > 0:
                    raise LimitReached("a step gains")
                yield action, space.child(node, state, after), after, space.cost(reward)
