"""A policy for a stochastic task that is too large to list.

It plans in the all-outcomes determinisation, and replans where chance takes it off all the paths that it has.
"""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from random import Random
from statistics import fmean

from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.options import Options
from rulekit.planning.packing import Node
from rulekit.planning.relaxed.heuristic import Heuristic
from rulekit.planning.replay import replayed
from rulekit.planning.result import Plan
from rulekit.planning.search import greedy
from rulekit.planning.space import Cost, Route, Space, count_results
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_WIDTH = 8
"""An action with more outcomes than this is known by this many draws."""
_FEWEST_RUNS, _MOST_RUNS = 30, 200
_EFFORT = 10_000
"""Past this many states, only the fewest runs are sampled."""
_CAUTION = 2_000
"""The states that a search for a path without risk may take. It halves whenever there is none."""
_LEAST_HORIZON = 200


def sampled_policy(space: Space, heuristic: Heuristic, budget: Budget, options: Options) -> Plan:
    """The policy, scored on sampled runs. A run that goes on too long counts as a failure."""
    policy, rng = _Replanner(space, heuristic, Random(f"plans {options.seed}")), Random(f"runs {options.seed}")
    horizon = min(options.most_steps, _LEAST_HORIZON + 10 * len(heuristic.estimate(space.first).plan))
    costs: list[Cost] = []

    def run() -> Route | None:
        node, path = space.start, Route()
        spent: Cost = 0
        while not space.is_goal(state := space.state(node)):
            budget.check_time()
            action = policy.choose(node, budget) if len(path) < horizon else None
            result = action and space.evaluator.predict(state, action).draw(rng)
            if not action or not result or space.is_loss(result.state, result.reward):
                return None
            path.append((action, node := space.child(node, state, result.state)))
            spent += space.cost(result.reward)
        costs.append(spent)
        return path

    def act(node: Node, steps_left: int | None) -> Action | None:
        if not space.is_goal(space.state(node)):
            with suppress(LimitReached):
                space.budget = Budget(budget.seconds, budget.states)
                return policy.choose(node, space.budget)
        return None

    runs: list[Route | None] = []
    try:
        while len(runs) < (_MOST_RUNS if budget.searched < min(_EFFORT, budget.states / 2) else _FEWEST_RUNS):
            runs.append(run())
            if runs[-1] is not None and not options.scored:
                break
    except LimitReached:
        if not any(runs):  # Otherwise there is a policy, and the runs so far say how good it is.
            raise
    successes = sorted((path for path in runs if path is not None), key=len)
    if not successes:
        raise LimitReached(f"there are too many states to list, and none of {len(runs)} sampled runs succeeded")
    typical = successes[len(successes) // 2]
    return Plan(
        "solved",
        *replayed(space, typical),
        stochastic=True,
        success_probability=len(successes) / len(runs),
        expected_steps=fmean(map(len, successes)),
        samples=len(runs),
        cost=fmean(costs),
        _policy=space.policy(act),
    )


class _Replanner:
    def __init__(self, space: Space, heuristic: Heuristic, rng: Random) -> None:
        self._space = space
        self._heuristic = heuristic
        self._rng = rng
        self._caution = _CAUTION
        self._chosen: dict[Node, Action | None] = {}

    def choose(self, node: Node, budget: Budget) -> Action | None:
        """None where the goal is out of reach."""
        if node not in self._chosen:
            path = self._safe_path(node, budget) or self._path(node, budget, cautious=False) or []
            self._chosen[node] = None
            self._chosen.update(zip([node, *(after for _, after in path)], (action for action, _ in path)))
        return self._chosen[node]

    def _safe_path(self, node: Node, budget: Budget) -> Route | None:
        allowance, path = Budget(budget.seconds_left, self._caution), None
        with suppress(LimitReached):
            path = self._path(node, allowance, cautious=True)
        if path is None and allowance.searched == self._caution:
            self._caution //= 2
        budget.count_states(allowance.searched)
        return path

    def _path(self, node: Node, budget: Budget, cautious: bool) -> Route | None:
        return greedy(_AllOutcomes(self._space, node, cautious, self._rng), self._heuristic, inf, budget)


class _AllOutcomes:
    """The determinisation: a step for each outcome. If cautious, no action in it can fail at once."""

    def __init__(self, space: Space, start: Node, cautious: bool, rng: Random) -> None:
        self.start, self.state, self.is_goal = start, space.state, space.is_goal
        self._space, self._cautious, self._rng = space, cautious, rng

    def steps(self, node: Node) -> Iterator[tuple[Action, Node, State, Cost]]:
        """Likeliest first, so that a state is credited to the action that is best at reaching it."""
        state = self.state(node)
        steps = [
            (chance, action, after)
            for action, prediction in self._space.choices(node, state)
            for chance, after in self._outcomes(state, prediction)
        ]
        for _, action, after in sorted(steps, key=lambda step: -step[0]):
            yield action, self._space.child(node, state, after), after, 1

    def step(self, node: Node, action: Action) -> Node | None:
        state = self.state(node)
        if self._space.allows(node, state, action):
            for _, after in self._outcomes(state, self._space.evaluator.predict(state, action)):
                return self._space.child(node, state, after)
        return None

    def _outcomes(self, state: State, prediction: Prediction) -> list[tuple[float, State]]:
        space = self._space
        if count_results(prediction) <= _WIDTH:
            results = [*prediction.results(by_reward=space.may_lose)]
        else:
            drawn = (prediction.draw(self._rng) for _ in range(_WIDTH))
            results = [result._replace(probability=1 / _WIDTH) for result in drawn if result]
        kept = [result for result in results if not space.is_loss(result.state, result.reward)]
        moves = [(result.probability, result.state) for result in kept if result.state is not state]
        fatal = (space.evaluator.ended(after) and not self.is_goal(after) for _, after in moves)
        return [] if self._cautious and (prediction.noise or len(kept) < len(results) or any(fatal)) else moves
