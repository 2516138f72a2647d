"""Each fact followed through time, and the code length of an account of which records are wrong."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.coding import counts_length
from rulekit.runtime.state import Fact, Id, State
from rulekit.runtime.transition import Transition

Array = NDArray[Any]
Run = Sequence[Transition]
"""Transitions of which each starts where the one before ended."""

_LONGEST = 64
"""The steps that are followed at once; a longer episode is taken in pieces."""
_RULE = 6.0
"""The code length of an effect, and again of its condition or probability if it happens only at times."""


class Lifted(NamedTuple):
    """An atom of an action. Its places number the action's arguments, and then the named objects."""

    action: str
    relation: str
    places: tuple[int, ...]


def runs_of(transitions: Sequence[Transition]) -> list[Run]:
    runs: list[list[Transition]] = []
    for transition in transitions:
        if runs and len(runs[-1]) < _LONGEST and runs[-1][-1].next == transition.state:
            runs[-1].append(transition)
        else:
            runs.append([transition])
    return [*runs]


class Tracks:
    """A row for each moment, and a column for each fact of a run that is recorded, or that an action might affect."""

    def __init__(self, runs: Sequence[Run], named: Sequence[Id], budget: Budget) -> None:
        self.runs, self._named, self._budget = runs, named, budget
        self._atoms: dict[str, dict[Lifted, None]] = defaultdict(dict)
        for step in (step for run in runs for step in run):
            budget.check_time()
            self._atoms[step.action.name] |= dict.fromkeys(self._lifted(step))
        self.facts: list[tuple[int, Fact]] = []
        self.kinds: dict[tuple[Hashable, ...], int] = {(None,): 0}
        """The ways in which a step bears on a fact: the action, the relation, and the arguments in each place."""
        self.cells: dict[Lifted, list[tuple[int, int]]] = defaultdict(list)
        """The moment and the column of each atom, wherever its action is taken."""
        longest = max(map(len, runs))
        parts = zip(*(self._follow(n, run, longest) for n, run in enumerate(runs)))
        self.seen, self.live, self.kind = (np.hstack(part) for part in parts)
        """Whether the fact is recorded; whether its run lasts that long; and how each step bears on it."""
        self.run = np.array([n for n, _ in self.facts], dtype=np.intp)
        self.relation = np.unique([str(fact[0]) for _, fact in self.facts], return_inverse=True)[1]

    def length(self, truth: Array) -> float:
        """The code length of the data, if these were the facts."""
        steps = self.live[1:]
        situations, changes = (2 * self.kind + truth[:-1])[steps], (truth[1:] != truth[:-1])[steps]
        effects = np.unique(situations[changes])
        irregular = np.flatnonzero(np.bincount(situations[~changes], minlength=2 * len(self.kinds))[effects])
        records = _length((2 * self.relation + truth)[self.live], self.seen[self.live])
        dynamics = _length(situations, changes) + _RULE * (len(effects) + len(irregular))
        return _length(self.relation, truth[0]) + dynamics + records

    def corrected(self, truth: Array) -> list[Transition]:
        """The transitions with these facts."""
        edits: dict[tuple[int, int, bool], list[Fact]] = defaultdict(list)
        for time, column in np.argwhere(truth != self.seen).tolist():
            n, fact = self.facts[column]
            edits[n, time, bool(truth[time, column])].append(fact)

        def edited(n: int, time: int, state: State) -> State:
            add = [fact for fact in edits[n, time, True] if all(map(state.find, fact[1:]))]
            return state.updated(add=add, remove=edits[n, time, False])

        steps: list[Transition] = []
        for n, run in enumerate(self.runs):
            states = pairwise(edited(n, time, state) for time, state in enumerate(_states(run)))
            steps += (replace(step, state=before, next=after) for step, (before, after) in zip(run, states))
        return steps

    def count_by_step(self, marked: Array) -> list[int]:
        """For each transition, the facts that are marked before or after it."""
        counts = Counter((self.facts[column][0], time) for time, column in np.argwhere(marked).tolist())
        return [counts[n, t] + counts[n, t + 1] for n, run in enumerate(self.runs) for t in range(len(run))]

    def _objects(self, step: Transition) -> tuple[Any, ...]:
        return (*step.action.arguments, *self._named)

    def _lifted(self, step: Transition) -> Iterator[Lifted]:
        places = _places(self._objects(step))
        for state in (step.state, step.next):
            for relation, table in state.tables.items():
                for row in (row for row in table if all(map(places.get, row))):
                    yield from (Lifted(step.action.name, relation, p) for p in product(*(places[id] for id in row)))

    def _follow(self, number: int, run: Run, longest: int) -> tuple[Array, Array, Array]:
        self._budget.check_time()
        columns: dict[Fact, int] = {}
        recorded = [[columns.setdefault(fact, len(columns)) for fact in state.facts] for state in _states(run)]
        for time, step in enumerate(run):
            objects = self._objects(step)
            for atom in self._atoms[step.action.name]:
                column = columns.setdefault((atom.relation, *(objects[place] for place in atom.places)), len(columns))
                self.cells[atom].append((time, len(self.facts) + column))
        self.facts += ((number, fact) for fact in columns)
        seen, live = np.zeros((2, longest + 1, len(columns)), dtype=bool)
        live[: len(recorded)] = True
        for time, present in enumerate(recorded):
            seen[time, present] = True
        return seen, live, self._bearings(run, columns, longest)

    def _bearings(self, run: Run, columns: dict[Fact, int], longest: int) -> Array:
        by_relation, by_object = defaultdict(list), defaultdict(list)
        for fact, column in columns.items():
            by_relation[fact[0], *(None for _ in fact[1:])].append(column)
            for id in fact[1:]:
                by_object[id].append(fact)
        kind = np.zeros((longest, len(columns)), dtype=np.intp)
        for time, step in enumerate(run):
            name, places = step.action.name, _places(self._objects(step))
            for blank, members in by_relation.items():
                kind[time, members] = self.kinds.setdefault((name, *blank), len(self.kinds))
            for fact in (fact for id in places for fact in by_object.get(id, ())):
                key = (name, fact[0], *map(places.get, fact[1:]))
                kind[time, columns[fact]] = self.kinds.setdefault(key, len(self.kinds))
        return kind


def _states(run: Run) -> list[State]:
    return [run[0].state, *(step.next for step in run)]


def _places(objects: Sequence[Any]) -> dict[Any, tuple[int, ...]]:
    return {id: tuple(n for n, other in enumerate(objects) if other == id) for id in objects}


def _length(groups: Array, outcomes: Array) -> float:
    """The code length of yes-or-no outcomes, with a probability of its own for each group."""
    yes, total = np.bincount(groups, outcomes).tolist(), np.bincount(groups).tolist()
    return sum(counts_length([count, every - count]) for count, every in zip(yes, total))
