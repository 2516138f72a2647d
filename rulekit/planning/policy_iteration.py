"""The best policy of a small Markov decision process, by policy iteration with exact linear solves."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import spsolve

from rulekit.planning.bellman_ford import ENDLESS_GAIN
from rulekit.planning.budget import Budget, LimitReached

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

TIE = 1e-9
"""Values that differ by less than this share are the same."""


class Choice(NamedTuple):
    """An action in a state."""

    state: int
    outcomes: dict[int, float]
    costs: dict[int, float]
    """For each outcome, its probability times its cost."""
    failure: float


class Figures(NamedTuple):
    """Of a policy, from state 0. The cost and the steps are means over the runs that succeed."""

    success: float
    cost: float
    steps: float


def matrix(rows: Sequence[dict[int, float]], columns: int) -> sparse.csr_array:
    values = np.array([value for row in rows for value in row.values()], dtype=float)
    places = np.array([column for row in rows for column in row], dtype=np.int64)
    return sparse.csr_array((values, places, np.cumsum([0, *map(len, rows)])), shape=(len(rows), columns))


def solve(states: int, goals: Set[int], choices: Sequence[Choice], budget: Budget) -> tuple[dict[int, int], Figures]:
    """The policy that is likeliest to succeed, then cheapest, then quickest: the number of each state's choice.

    Goals have no choices, and state 0 must have a way to one.
    """
    owner = np.array([choice.state for choice in choices], dtype=np.int64)
    # A choice is repeated until it leaves its state. That keeps the equations exact where it seldom does.
    leaving = [{after: p for after, p in choice.outcomes.items() if after != choice.state} for choice in choices]
    leaves = np.array([sum(outcomes.values()) + choice.failure for outcomes, choice in zip(leaving, choices)])
    tries = 1 / np.where(leaves > 0, leaves, 1)
    rows = [outcomes or choice.outcomes for outcomes, choice in zip(leaving, choices)]
    moves = sparse.csr_array(sparse.diags_array(tries) @ matrix(rows, states))
    is_goal = np.isin(np.arange(states), [*goals])
    policy = _towards(is_goal, moves, owner)
    alive = owner[policy]
    process, allowed = _Process(moves, owner, is_goal, budget), np.isin(owner, alive)
    policy, success, allowed = process.improve(policy, moves @ is_goal, allowed & (leaves > 0))
    success = success + is_goal
    allowed |= np.isin(owner, alive) & (leaves == 0)
    allowed &= np.isin(owner, process.reached(allowed))
    allowed[policy] = True
    # A step counts in the runs that go on to succeed, so its cost is weighted by the chance of that.
    costs = tries * (matrix([choice.costs for choice in choices], states) @ success)
    slack = TIE * success[alive] * np.abs(costs / tries).max()
    policy, saving, allowed = process.improve(policy, -costs, allowed, slack)
    policy, haste, _ = process.improve(policy, -tries * success[owner], allowed)
    chance = float(success[0])
    return dict(zip(alive.tolist(), policy.tolist())), Figures(min(chance, 1), -saving[0] / chance, -haste[0] / chance)


def _towards(is_goal: Mask, moves: sparse.csr_array, owner: Ints) -> Ints:
    """For each state that can reach the goal, in their order, a choice that may bring it a step nearer."""
    into = moves.tocsc()
    bounds, sources, owners = into.indptr.tolist(), into.indices.tolist(), owner.tolist()
    chosen: dict[int, int] = {}
    reached = np.flatnonzero(is_goal).tolist()
    for state in reached:
        for choice in sources[bounds[state] : bounds[state + 1]]:
            if owners[choice] not in chosen:
                chosen[owners[choice]] = choice
                reached.append(owners[choice])
    return np.array([chosen[state] for state in sorted(chosen)], dtype=np.int64)


class _Process(NamedTuple):
    moves: sparse.csr_array
    owner: Ints
    is_goal: Mask
    budget: Budget

    def improve(
        self, policy: Ints, reward: Floats, allowed: Mask, slack: Floats | float = 0.0
    ) -> tuple[Ints, Floats, Mask]:
        """Maximise the total reward over the allowed choices: the policy, its values, and the choices that tie.

        A choice is only replaced by a strictly better one. So a policy that never circles for ever stays so, and
        its equations keep a single solution, unless circling gains.
        """
        moves, owner = self.moves, self.owner
        alive, candidates = owner[policy], np.flatnonzero(allowed)
        value, margin = np.zeros((2, moves.shape[1]))
        while True:
            self.budget.check_time()
            system = sparse.eye_array(len(alive)) - moves[policy][:, alive]
            value[alive] = spsolve(system.tocsc(), reward[policy])
            worth = reward + moves @ value
            margin[alive] = TIE * abs(worth[policy]) + slack
            ranked = candidates[np.lexsort((-worth[candidates], owner[candidates]))]
            best = ranked[np.searchsorted(owner[ranked], alive)]
            better = worth[best] > worth[policy] + margin[alive]
            if not better.any():
                ties = allowed & (worth >= (value - margin)[owner])
                ties[policy] = True
                return policy, value, ties
            policy = np.where(better, best, policy)
            if np.any(slack) and len(_towards(self.is_goal, moves[policy], alive)) < len(alive):
                raise LimitReached(ENDLESS_GAIN)

    def reached(self, allowed: Mask) -> Ints:
        """The states to which the allowed choices can lead from state 0."""
        steps, size = self.moves[np.flatnonzero(allowed)].tocoo(), len(self.is_goal)
        graph = sparse.csr_matrix((steps.data, (self.owner[allowed][steps.row], steps.col)), shape=(size, size))
        return np.asarray(breadth_first_order(graph, 0, return_predecessors=False))
