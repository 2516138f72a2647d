"""The best policy of a small Markov decision process, by policy iteration with exact linear solves."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import spsolve

from rulekit.planning.budget import Budget

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_TIE = 1e-9
"""Values that differ by less than this share are the same."""


class Choice(NamedTuple):
    """An action, repeated until it leaves a state. The probability that its outcomes leave over is failure."""

    state: int
    outcomes: dict[int, float]
    tries: float
    """How often it must be taken, on average."""


class Solution(NamedTuple):
    choices: dict[int, int]
    """For each state from which the goal can be reached, the number of the best choice."""
    success: Floats
    steps: Floats
    """The expected length of a successful run from each state."""


def solve(states: int, goals: Set[int], choices: Sequence[Choice], budget: Budget) -> Solution:
    """The policy that is likeliest to succeed and, among those, has the shortest successful runs.

    Goals have no choices, and some choice must lead to one.
    """
    owner = np.array([choice.state for choice in choices], dtype=np.int64)
    moves = sparse.csr_array(
        (
            np.array([chance for choice in choices for chance in choice.outcomes.values()], dtype=float),
            np.array([state for choice in choices for state in choice.outcomes], dtype=np.int64),
            np.cumsum([0, *(len(choice.outcomes) for choice in choices)]),
        ),
        shape=(len(choices), states),
    )
    policy = _towards(goals, moves, owner)
    alive = owner[policy]
    winning = moves @ np.isin(np.arange(states), [*goals])
    policy, success = _improve(moves, owner, policy, winning, np.isin(owner, alive), budget)
    chance = winning + moves @ success
    safest = np.isin(owner, alive) & (chance >= success[owner] * (1 - _TIE))
    safest[policy] = True
    # A step counts in the runs that go on to succeed, so it costs the chance of that.
    cost = success[owner] * [choice.tries for choice in choices]
    policy, gain = _improve(moves, owner, policy, -cost, safest, budget)
    steps = np.divide(-gain, success, out=np.zeros(states), where=success > 0)
    return Solution(dict(zip(alive.tolist(), policy.tolist())), success.clip(0, 1), steps)


def _towards(goals: Set[int], moves: sparse.csr_array, owner: Ints) -> Ints:
    """For each state that can reach the goal, in their order, a choice that may bring it a step nearer."""
    into = moves.tocsc()
    bounds, sources, owners = into.indptr.tolist(), into.indices.tolist(), owner.tolist()
    chosen: dict[int, int] = {}
    reached = sorted(goals)
    for state in reached:
        for choice in sources[bounds[state] : bounds[state + 1]]:
            if owners[choice] not in chosen:
                chosen[owners[choice]] = choice
                reached.append(owners[choice])
    return np.array([chosen[state] for state in sorted(chosen)], dtype=np.int64)


def _improve(
    moves: sparse.csr_array,
    owner: Ints,
    policy: Ints,
    reward: Floats,
    allowed: NDArray[np.bool_],
    budget: Budget,
) -> tuple[Ints, Floats]:
    """Maximise the total reward over the allowed choices.

    A choice is only replaced by a strictly better one, so a policy that never circles for ever stays so, and
    its equations keep a single solution.
    """
    alive = owner[policy]
    candidates = np.flatnonzero(allowed)
    value = np.zeros(moves.shape[1])
    while True:
        budget.check_time()
        system = sparse.eye_array(len(alive)) - moves[policy][:, alive]
        value[alive] = spsolve(system.tocsc(), reward[policy])
        worth = reward + moves @ value
        ranked = candidates[np.lexsort((-worth[candidates], owner[candidates]))]
        best = ranked[np.searchsorted(owner[ranked], alive)]
        better = worth[best] > worth[policy] + _TIE * abs(worth[policy])
        if not better.any():
            return policy, value
        policy = np.where(better, best, policy)
