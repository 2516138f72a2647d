"""The best policy within a number of steps, by backward induction. It depends on the steps that are left."""

from bisect import bisect_right
from collections.abc import Sequence, Set

import numpy as np

from rulekit.planning.budget import Budget
from rulekit.planning.policy_iteration import TIE, Choice, Figures, Floats, Ints, Mask, matrix

_SETTLED = 1e-14
"""Once a further step changes no value by more than this share, the policy stays as it is."""
_NEGLIGIBLE = 1e-12
"""A share of the successful runs that changes no figure."""


def has_time(states: int, policy: Sequence[Choice], figures: Figures, horizon: int, budget: Budget) -> bool:
    """Whether the best policy without a horizon all but never meets this one, and so is best with it too."""
    if figures.steps > horizon:
        return False
    outcomes = {choice.state: choice.outcomes for choice in policy}
    back, mass = matrix([outcomes.get(state, {}) for state in range(states)], states).T.tocsr(), np.zeros(states)
    mass[0] = 1
    for _ in budget.timed(range(horizon + 1)):
        mass = back @ mass
        if mass.sum() <= _NEGLIGIBLE * figures.success:
            return True
    return False


class Schedule:
    """Each state's choice for each number of steps left: likeliest to succeed, then cheapest, then quickest."""

    def __init__(self, states: int, goals: Set[int], choices: Sequence[Choice], horizon: int, budget: Budget) -> None:
        """Goals have no choices, and the choices come in the order of their states."""
        self._horizon, self._budget = horizon, budget
        self._moves = moves = matrix([choice.outcomes for choice in choices], states)
        costs = matrix([choice.costs for choice in choices], states)
        owner = np.array([choice.state for choice in choices], dtype=np.int64)
        deciding, starts, group = np.unique(owner, return_index=True, return_inverse=True)
        self._changes: list[tuple[list[int], list[int]]] = [([0], [-1]) for _ in range(states)]
        """For each state, the steps left from which each of its choices holds, and those choices."""

        def best(worth: Floats, allowed: Mask) -> Mask:
            most = np.maximum.reduceat(np.where(allowed, worth, -np.inf), starts)[group]
            return np.asarray(allowed & (worth >= most - TIE * abs(most)))

        # The cost and the steps are summed over the runs that succeed, each weighted by its probability.
        values, self._last = np.zeros((states, 3)), np.full(states, -1)
        values[[*goals], 0] = 1
        self._undo: dict[int, tuple[Ints, Ints]] = {}
        for left in range(1, horizon + 1):
            budget.check_time()
            worth = moves @ values
            worth[:, 1] += costs @ values[:, 0]
            worth[:, 2] += worth[:, 0]
            ties = best(-worth[:, 2], best(-worth[:, 1], best(worth[:, 0], np.ones(len(owner), bool))))
            picks = np.minimum.reduceat(np.where(ties, np.arange(len(owner)), len(owner)), starts)
            self._note(left, deciding, np.where(worth[picks, 0] > 0, picks, -1))
            settled = np.allclose(worth[picks], values[deciding], rtol=_SETTLED, atol=0)
            values[deciding] = worth[picks]
            if settled:
                break
        success, cost, steps = values[0].tolist()
        self.figures = Figures(min(success, 1), cost / (success or 1), steps / (success or 1))

    def _note(self, left: int, states: Ints, picks: Ints) -> None:
        changed = picks != self._last[states]
        if changed.any():
            states, picks = states[changed], picks[changed]
            self._undo[left] = states, self._last[states]
            self._last[states] = picks
            for state, pick in zip(states.tolist(), picks.tolist()):
                self._changes[state][0].append(left)
                self._changes[state][1].append(pick)

    def choice(self, state: int, left: int) -> int | None:
        """None where the goal holds, or is out of reach."""
        bounds, picks = self._changes[state]
        pick = picks[max(bisect_right(bounds, left) - 1, 0)]
        return None if pick < 0 else pick

    def changes(self, state: int, left: int) -> dict[int, int]:
        """The state's choices from `left` steps down, each under the most steps left at which it is made."""
        bounds, picks = self._changes[state]
        spans = zip(bounds, [*(bound - 1 for bound in bounds[1:]), left], picks)
        return {min(high, left): pick for low, high, pick in reversed([*spans]) if low <= left and pick >= 0}

    def visits(self) -> dict[int, int]:
        """The states that the policy leads to, likeliest first, each with the most steps that can be left there."""
        chosen, mass = self._last.copy(), np.zeros(len(self._last))
        mass[0] = 1
        peak, first, back = mass.copy(), np.where(mass > 0, self._horizon, -1), self._moves.T.tocsr()
        for left in range(self._horizon, 0, -1):
            self._budget.check_time()
            taken = np.zeros(back.shape[1])
            taken[chosen[chosen >= 0]] = mass[chosen >= 0]
            mass = back @ taken
            first[(mass > 0) & (first < 0)] = left - 1
            peak = np.maximum(peak, mass)
            if mass.sum() <= _NEGLIGIBLE * self.figures.success:
                break
            if left in self._undo:
                states, earlier = self._undo[left]
                chosen[states] = earlier
        return {state: int(first[state]) for state in np.argsort(-peak, kind="stable").tolist() if first[state] >= 0}
