"""The best policy for a stochastic task, if the states that it needs can all be listed."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from heapq import heappop, heappush
from math import log
from typing import NamedTuple

from rulekit.planning import policy_iteration
from rulekit.planning.backward_induction import Schedule, has_time
from rulekit.planning.budget import Budget
from rulekit.planning.endings import without_end_fact
from rulekit.planning.packing import Node
from rulekit.planning.relevance import changing_part
from rulekit.planning.replay import replayed
from rulekit.planning.result import Plan
from rulekit.planning.space import Route, Space, count_results
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_FIRST_TRY, _GROWTH = 100, 4
"""A policy is looked for when this many states have been expanded, and again at that many times more."""

Chooser = Callable[[int, int], int | None]
"""From a state's number and the steps left to the number of a choice."""
Moment = tuple[int, int]
"""A state's number and the steps left, which are always 0 where they make no difference."""


class _Solution(NamedTuple):
    choose: Chooser
    figures: policy_iteration.Figures
    made: dict[int, dict[int, int]]
    """The states that it can lead to, likeliest first, each with its choices by the steps left."""
    horizon: int


class TooLarge(Exception):
    """The states that an exact policy needs cannot all be listed."""


def exact_policy(space: Space, most_outcomes: int, horizon: int | None, budget: Budget) -> Plan | None:
    """None if no run reaches the goal. It gives up past `most_outcomes`, the budget's states or half its time.

    Where steps may gain, a state that is not listed could always make a policy cheaper.
    """
    process, reserve, next_try = _Process(space, horizon), budget.seconds_left / 2, _FIRST_TRY
    plan = None
    while process.expand(most_outcomes) and process.size <= budget.states and budget.seconds_left >= reserve:
        if (complete := process.expanded == process.size) or process.expanded == next_try:
            next_try *= _GROWTH
            plan = process.best_policy(budget) or plan
            if complete or (plan and not space.may_gain):
                budget.count_states(process.size)
                return plan
    if plan is None:
        raise TooLarge
    budget.searched = min(process.size, budget.states)
    return replace(plan, optimal=False)


class _Process:
    """The states met so far, numbered from 0 at the start, and what each action does in those that are expanded."""

    def __init__(self, space: Space, horizon: int | None) -> None:
        self.expanded = 0
        self._outcomes = 0
        self._space, self._horizon = space, horizon
        self._nodes, self._depths = [space.start], [0]
        self._numbers = {space.start: 0}
        self._goals: set[int] = set()
        self._choices: list[policy_iteration.Choice] = []
        self._actions: list[Action] = []

    @property
    def size(self) -> int:
        return len(self._nodes)

    def expand(self, most_outcomes: int) -> bool:
        """Take up the next state, nearest to the start first. False if that makes too many outcomes."""
        space, number = self._space, self.expanded
        self.expanded += 1
        if space.is_goal(state := space.state(node := self._nodes[number])):
            self._goals.add(number)
        if number in self._goals or self._depths[number] == self._horizon:
            return True
        for action, prediction in space.choices(node, state):
            self._outcomes += count_results(prediction)
            if self._outcomes > most_outcomes:
                return False
            outcomes, costs, failure = dict[int, float](), dict[int, float](), prediction.noise
            for chance, after, reward, _ in prediction.results(by_reward=space.may_lose):
                if space.is_loss(after, reward):
                    failure += chance
                else:
                    child = self._number(space.child(node, state, after), number)
                    outcomes[child] = outcomes.get(child, 0) + chance
                    costs[child] = costs.get(child, 0) + chance * float(space.cost(reward))
            if outcomes.keys() - {number} or (costs.get(number, 0) < 0 and not failure):
                self._choices.append(policy_iteration.Choice(number, outcomes, costs, failure))
                self._actions.append(action)
        return True

    def _number(self, node: Node, parent: int) -> int:
        if node not in self._numbers:
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
            self._depths.append(self._depths[parent] + 1)
        return self._numbers[node]

    def best_policy(self, budget: Budget) -> Plan | None:
        """The states that are not expanded count as goals. A policy that is best even so, and avoids them, is best."""
        if not self._goals:
            return None
        optimistic = self._goals.union(range(self.expanded, self.size))
        choose, figures, made, horizon = self._solved(optimistic, budget)
        if max(made) >= self.expanded:
            return None
        decisions = {self._situation(n): [*choices.items()] for n, choices in made.items() if choices}
        numbers, actions = {self._nodes[n]: n for n in made}, self._actions

        def act(node: Node, left: int | None) -> Action | None:
            choice = choose(numbers[node], horizon if left is None else left) if node in numbers else None
            return None if choice is None else actions[choice]

        return Plan(
            "solved",
            *replayed(self._space, self._likely_run(choose, horizon)),
            optimal=not self._space.open_parameters,
            stochastic=True,
            success_probability=round(figures.success, 12) or figures.success,
            expected_steps=round(float(figures.steps), 9),
            cost=round(float(figures.cost), 9) + 0.0,
            decisions={state: actions[choices[0][1]] for state, choices in decisions.items()},
            late_decisions={
                state: {left: actions[choice] for left, choice in later}
                for state, (_, *later) in decisions.items()
                if later
            },
            _policy=self._space.policy(act),
        )

    def _solved(self, goals: set[int], budget: Budget) -> _Solution:
        horizon, choices = self._horizon, self._choices
        if horizon is None or not self._space.may_gain:
            chosen, figures = policy_iteration.solve(self.size, goals, choices, budget)

            def choose(number: int, left: int) -> int | None:
                return chosen.get(number)

            if horizon is None or has_time(self.size, [choices[n] for n in chosen.values()], figures, horizon, budget):
                made = {n: {0: chosen[n]} if n in chosen else {} for (n, _), _ in self._likeliest(choose, 0)}
                return _Solution(choose, figures, made, 0)
        schedule = Schedule(self.size, goals, choices, horizon, budget)
        made = {number: schedule.changes(number, left) for number, left in schedule.visits().items()}
        return _Solution(schedule.choice, schedule.figures, made, horizon)

    def _likeliest(self, choose: Chooser, horizon: int) -> Iterator[tuple[Moment, Moment]]:
        """Where the policy can lead, likeliest first, each with its likeliest forerunner."""
        start, seen = (0, horizon), set[Moment]()
        queue = [(0.0, start, start)]
        while queue:
            surprise, moment, before = heappop(queue)
            if moment in seen:
                continue
            seen.add(moment)
            yield moment, before
            number, left = moment
            if (choice := choose(number, left)) is not None:
                _, outcomes, _, failure = self._choices[choice]
                # Without a horizon, staying put loses nothing.
                leaves = 1 if left else failure + sum(p for after, p in outcomes.items() if after != number)
                for after, chance in outcomes.items():
                    heappush(queue, (surprise - log(min(chance / leaves, 1)), (after, max(left - 1, 0)), moment))

    def _likely_run(self, choose: Chooser, horizon: int) -> Route:
        before: dict[Moment, Moment] = {}
        for moment, forerunner in self._likeliest(choose, horizon):
            before[moment] = forerunner
            if moment[0] in self._goals:
                break
        route = Route()
        while before[moment] != moment:
            choice = choose(*before[moment])
            assert choice is not None
            route.append((self._actions[choice], self._nodes[moment[0]]))
            moment = before[moment]
        return route[::-1]

    def _situation(self, number: int) -> State:
        return changing_part(without_end_fact(self._space.state(self._nodes[number])), self._space.changing)
