"""The best policy for a stochastic task whose reachable states can all be listed."""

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


class Process:
    """The reachable states, numbered from 0 at the start, and what each action does in each."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._nodes = [space.start]
        self._numbers = {space.start: 0}
        self._goals: set[int] = set()
        self._choices: list[chains.Choice] = []
        self._actions: list[Action] = []

    def explore(self, most_outcomes: int, budget: Budget) -> bool:
        """List all that is reachable, unless that takes too many outcomes or states, or half the time."""
        space, reserve = self._space, budget.seconds_left / 2
        for number, node in enumerate(self._nodes):
            state = space.state(node)
            if space.is_goal(state):
                self._goals.add(number)
                continue
            for action, prediction in space.choices(node, state):
                most_outcomes -= prod(map(len, prediction.factors))
                if most_outcomes < 0 or len(self._nodes) > budget.states or budget.seconds_left < reserve:
                    return False
                outcomes = {
                    self._number(space.child(node, state, after)): chance
                    for chance, after in prediction.outcomes()
                    if after is not None
                }
                if outcomes.keys() - {number}:
                    self._choices.append(chains.Choice(number, outcomes))
                    self._actions.append(action)
        budget.count_states(len(self._nodes))
        return True

    def _number(self, node: Node) -> int:
        if node not in self._numbers:
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._numbers[node]

    def best_policy(self, budget: Budget) -> Plan | None:
        """None if no run reaches the goal."""
        if not self._goals:
            return None
        space = self._space
        chosen, success, steps = chains.solve(len(self._nodes), self._goals, self._choices, budget)
        policy: dict[Node | None, Action] = {self._nodes[n]: self._actions[choice] for n, choice in chosen.items()}
        paths = self._likeliest_paths(chosen)
        run = [next(number for number in paths if number in self._goals)]
        while run[-1]:
            run.append(paths[run[-1]])
        nodes = [self._nodes[number] for number in reversed(run)]
        actions = tuple(policy[node] for node in nodes[:-1])
        return Plan(
            "solved",
            actions,
            space.replayed(zip(actions, nodes[1:])),
            optimal=True,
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
