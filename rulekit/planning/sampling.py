"""A policy for a stochastic task that is too large to list: real-time dynamic programming on sampled runs."""

from collections import Counter
from math import prod
from random import Random
from statistics import fmean

from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.packing import Node
from rulekit.planning.relaxed.heuristic import Heuristic
from rulekit.planning.relaxed.operators import FAILURE_COST
from rulekit.planning.result import Plan
from rulekit.planning.space import Space
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_WIDTH = 8
"""An action with more outcomes than this is judged by this many draws."""
_PRACTICE_RUNS, _FEWEST_RUNS, _MOST_RUNS = 100, 30, 200
_EFFORT = 5_000
"""The new states after which practice ends, and again after which no more than the fewest runs are scored."""
_LEAST_HORIZON = 200

Outcomes = dict[Node | None, float]
"""The probability of each next node; None is noise."""
Run = list[tuple[Action, Node]]


def sampled_policy(space: Space, heuristic: Heuristic, budget: Budget, seed: int) -> Plan:
    """Practise, and then score the policy on runs of its own. A run that goes on too long counts as a failure."""
    policy = _Lookahead(space, heuristic, Random(seed))
    for _ in range(_PRACTICE_RUNS):
        if budget.searched < min(_EFFORT, budget.states / 4):
            policy.run(budget)
    runs: list[Run | None] = []
    enough = budget.searched + _EFFORT
    while len(runs) < (_MOST_RUNS if budget.searched < min(enough, budget.states / 2) else _FEWEST_RUNS):
        runs.append(policy.run(budget))
    successes = sorted((run for run in runs if run is not None), key=len)
    if not successes:
        raise LimitReached(
            f"there are too many states to list, and none of {len(runs)} sampled runs succeeded"
        )
    actions, nodes = zip(*successes[len(successes) // 2])
    return Plan(
        "solved",
        actions,
        space.replayed(actions, nodes),
        stochastic=True,
        success_probability=len(successes) / len(runs),
        expected_steps=fmean(map(len, successes)),
        samples=len(runs),
        _policy=policy.action,
    )


class _Lookahead:
    """Takes the action with the least expected cost to go, and corrects its estimate of each state it is in."""

    def __init__(self, space: Space, heuristic: Heuristic, rng: Random) -> None:
        self._space = space
        self._heuristic = heuristic
        self._rng = rng
        self._costs: dict[Node | None, float] = {}
        self._options: dict[Node, dict[Action, Outcomes]] = {}
        first = heuristic.estimate(space.first)
        self._horizon = _LEAST_HORIZON + 10 * len(first.plan)
        self._failure = self._costs[None] = FAILURE_COST + (2 * first.steps if first.plan else self._horizon)

    def action(self, state: State) -> Action | None:
        node = self._space.node(state)
        return None if node is None or self._space.is_goal(state) else self._choose(node)

    def run(self, budget: Budget) -> Run | None:
        """The steps of one run, if it reaches the goal."""
        space, node = self._space, self._space.start
        steps: Run = []
        while not space.is_goal(state := space.state(node)):
            action = self._choose(node) if len(steps) < self._horizon else None
            budget.count_states(len(self._costs) - budget.searched)
            if action is None or (after := space.evaluator.predict(state, action).sample(self._rng)) is None:
                return None
            node = space.child(node, state, after)
            steps.append((action, node))
        for _, visited in steps[-2::-1]:  # What the end of the run has shown is carried back to its start.
            self._choose(visited)
        return steps

    def _choose(self, node: Node) -> Action | None:
        if node not in self._options:
            state = self._space.state(node)
            choices = self._space.choices(node, state)
            self._options[node] = {
                action: self._outcomes(node, state, prediction)
                for action, prediction in choices
                if prediction.factors or prediction.base is not state
            }
        costs = {action: self._expected(node, outcomes) for action, outcomes in self._options[node].items()}
        self._costs[node] = min([*costs.values(), self._failure])
        return min(costs, key=costs.__getitem__, default=None)

    def _outcomes(self, node: Node, state: State, prediction: Prediction) -> Outcomes:
        if prod(map(len, prediction.factors)) <= _WIDTH:
            listed = [*prediction.outcomes()]
        else:
            draws = Counter(prediction.sample(self._rng) for _ in range(_WIDTH))
            listed = [(count / _WIDTH, after) for after, count in draws.items()]
        return {after and self._space.child(node, state, after): chance for chance, after in listed}

    def _expected(self, node: Node, outcomes: Outcomes) -> float:
        """The cost of repeating an action until it leads somewhere else."""
        leaving = [(chance, self._cost(after)) for after, chance in outcomes.items() if after != node]
        if not leaving:
            return self._failure
        return (1 + sum(chance * cost for chance, cost in leaving)) / sum(chance for chance, _ in leaving)

    def _cost(self, node: Node | None) -> float:
        if node is not None and node not in self._costs:
            self._costs[node] = self._first_guess(self._space.state(node))
        return self._costs[node]

    def _first_guess(self, state: State) -> float:
        if self._space.is_goal(state):
            return 0
        if self._space.evaluator.ended(state) or (estimate := self._heuristic.estimate(state)).hopeless:
            return self._failure
        return min(estimate.steps, self._failure - self._horizon / 10)
