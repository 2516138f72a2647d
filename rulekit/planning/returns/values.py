"""The policy of the greatest expected return, by value iteration over all the states that can be reached in time."""

from collections.abc import Sequence

import numpy as np

from rulekit.planning.policies import TooLarge
from rulekit.planning.policy_iteration import TIE, Ints, matrix
from rulekit.planning.space import count_results
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_MOST_SWEEPS = 5_000
"""With more steps left than this, the policy is the one for so many."""
_SETTLED = 1e-12


class ValueIteration:
    """It lists more states whenever it is asked about a new one. Noise counts as an ending."""

    def __init__(self, model: Model, actions: Sequence[Action], discount: float, most_outcomes: int) -> None:
        self._evaluator, self._actions, self._discount, self._room = model.evaluator, actions, discount, most_outcomes
        self._numbers: dict[State, int] = {}
        self._states: list[State] = []
        self._depths: list[int] = []
        """For each state, the steps from it that have been listed."""
        self._moves: list[dict[int, float]] = []
        """For each state and action, the states in which the episode goes on, with their probabilities."""
        self._rewards: list[float] = []
        self._policies: list[Ints] = []
        """For one step left, two, and so on."""
        self._horizon = 0

    def action(self, state: State, left: int) -> Action:
        """The best with `left` steps to go. It raises `TooLarge` if the states cannot be listed."""
        room, number = self._room, self._number(state)
        self._list(number, left)
        if self._room < room or left > self._horizon:
            self._horizon = max(self._horizon, left)
            self._solve()
        return self._actions[int(self._policies[min(left, len(self._policies)) - 1][number])]

    def _number(self, state: State) -> int:
        if state not in self._numbers:
            self._numbers[state] = len(self._states)
            self._states.append(state)
            self._depths.append(0)
            self._moves += [{} for _ in self._actions]
            self._rewards += [-np.inf] * len(self._actions)
        return self._numbers[state]

    def _list(self, start: int, steps: int) -> None:
        waiting, count = [(start, steps)], len(self._actions)
        for number, left in waiting:
            if self._depths[number] < left:
                if not self._depths[number]:
                    self._expand(number)
                self._depths[number] = left
                children = {child for moves in self._moves[number * count : (number + 1) * count] for child in moves}
                waiting += [(child, left - 1) for child in sorted(children)]

    def _expand(self, number: int) -> None:
        evaluator = self._evaluator
        for row, action in enumerate(self._actions, number * len(self._actions)):
            prediction, moves = evaluator.attempt(self._states[number], action), self._moves[row]
            self._room -= count_results(prediction) if prediction else 1
            if self._room < 0:
                raise TooLarge
            if prediction:
                self._rewards[row] = prediction.reward * (1 - prediction.noise)
                for chance, after, _, ends in prediction.results():
                    if not (ends or evaluator.ended(after)):
                        child = self._number(after)
                        moves[child] = moves.get(child, 0) + chance

    def _solve(self) -> None:
        """A choice is only replaced by a better one. Without a discount, one as good may put a reward off for ever."""
        states = np.arange(len(self._numbers))
        moves, rewards = matrix(self._moves, len(states)), np.array(self._rewards, float).reshape(len(states), -1)
        rewards[np.isinf(rewards).all(axis=1)] = 0
        values, policy = np.zeros(len(states)), rewards.argmax(axis=1)
        self._policies = []
        for _ in range(min(self._horizon, _MOST_SWEEPS)):
            worth = rewards + self._discount * (moves @ values).reshape(rewards.shape)
            best = worth.max(axis=1)
            if (better := best > worth[states, policy] + TIE * abs(best)).any():
                policy = np.where(better, worth.argmax(axis=1), policy)
            self._policies.append(policy)
            if np.allclose(best, values, rtol=_SETTLED, atol=0):
                break
            values = best
