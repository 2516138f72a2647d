"""The best policy for a stochastic task, if the states that it needs can all be listed."""

from heapq import heappop, heappush
from math import log, prod

from rulekit.logic.dependencies import Feature
from rulekit.planning import chains
from rulekit.planning.budget import Budget
from rulekit.planning.packing import Node
from rulekit.planning.result import Plan
from rulekit.planning.space import Space
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_FIRST_TRY, _GROWTH = 100, 4
"""A policy is looked for when this many states have been expanded, and again at that many times more."""


class TooLarge(Exception):
    """The states that an exact policy needs cannot all be listed."""


def exact_policy(space: Space, most_outcomes: int, budget: Budget) -> Plan | None:
    """None if no run reaches the goal. It gives up past `most_outcomes`, the budget's states or half its time."""
    process, reserve, next_try = _Process(space, most_outcomes), budget.seconds_left / 2, _FIRST_TRY
    while True:
        process.expand()
        if process.size > budget.states or budget.seconds_left < reserve:
            raise TooLarge
        if (complete := process.expanded == process.size) or process.expanded == next_try:
            next_try *= _GROWTH
            if (plan := process.best_policy(budget)) or complete:
                budget.count_states(process.size)
                return plan


class _Process:
    """The states met so far, numbered from 0 at the start, and what each action does in those that are expanded."""

    def __init__(self, space: Space, most_outcomes: int) -> None:
        self.expanded = 0
        self._outcomes_left = most_outcomes
        self._space = space
        self._nodes = [space.start]
        self._numbers = {space.start: 0}
        self._goals: set[int] = set()
        self._choices: list[chains.Choice] = []
        self._actions: list[Action] = []

    @property
    def size(self) -> int:
        return len(self._nodes)

    def expand(self) -> None:
        """Take up the next state, nearest to the start first."""
        space, number = self._space, self.expanded
        self.expanded += 1
        if space.is_goal(state := space.state(node := self._nodes[number])):
            self._goals.add(number)
            return
        for action, prediction in space.choices(node, state):
            self._outcomes_left -= prod(map(len, prediction.factors))
            if self._outcomes_left < 0:
                raise TooLarge
            outcomes: dict[int, float] = {}
            for chance, after in prediction.outcomes():
                if after is not None and (child := self._number(space.child(node, state, after))) != number:
                    outcomes[child] = outcomes.get(child, 0) + chance
            if outcomes:
                leaves = sum(outcomes.values()) + prediction.noise
                shares = {child: chance / leaves for child, chance in outcomes.items()}
                self._choices.append(chains.Choice(number, shares, 1 / leaves))
                self._actions.append(action)

    def _number(self, node: Node) -> int:
        if node not in self._numbers:
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._numbers[node]

    def best_policy(self, budget: Budget) -> Plan | None:
        """The states that are not expanded count as goals. A policy that is best even so, and avoids them, is best."""
        if not self._goals:
            return None
        space, hoped = self._space, self._goals.union(range(self.expanded, self.size))
        chosen, success, steps = chains.solve(self.size, hoped, self._choices, budget)
        paths = self._likeliest_paths(chosen)
        if max(paths) >= self.expanded:
            return None
        policy: dict[Node | None, Action] = {self._nodes[n]: self._actions[chosen[n]] for n in paths if n in chosen}
        run = [next(number for number in paths if number in self._goals)]
        while run[-1]:
            run.append(paths[run[-1]])
        nodes = [self._nodes[number] for number in reversed(run)]
        actions = tuple(policy[node] for node in nodes[:-1])
        return Plan(
            "solved",
            actions,
            space.replayed(zip(actions, nodes[1:])),
            optimal=not space.open_parameters,
            stochastic=True,
            success_probability=round(float(success[0]), 12) or float(success[0]),
            expected_steps=round(float(steps[0]), 9),
            decisions={self._situation(n): self._actions[chosen[n]] for n in paths if n in chosen},
            _policy=lambda state: policy.get(space.node(state)),
        )

    def _likeliest_paths(self, chosen: dict[int, int]) -> dict[int, int]:
        """The states that the policy can lead to, likeliest first, each with its likeliest forerunner."""
        before: dict[int, int] = {}
        queue = [(0.0, 0, 0)]
        while queue:
            surprise, number, parent = heappop(queue)
            if number not in before:
                before[number] = parent
                for after, chance in self._choices[chosen[number]].outcomes.items() if number in chosen else ():
                    heappush(queue, (surprise - log(chance), after, number))
        return before

    def _situation(self, number: int) -> State:
        state, changing = self._space.state(self._nodes[number]), self._space.changing
        classes = {feature.name for feature in changing if feature.kind != "relation"}
        return State(
            {cls: group for cls, group in state.groups.items() if cls in classes},
            {name: table for name, table in state.tables.items() if Feature("relation", name) in changing},
        )
