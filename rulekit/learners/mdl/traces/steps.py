"""The steps of one action as a table, and the conditions on its arguments that hold in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from rulekit.learners.induction.changes import changes_of
from rulekit.learners.induction.dataset import Dataset, Ints, Mask
from rulekit.learners.induction.evaluate import Table
from rulekit.learners.induction.strips import namings, strips_effects
from rulekit.logic.dependencies import Feature
from rulekit.logic.formulas import Atom, Compare, Expr, Named, Var
from rulekit.logic.rules import Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.types import SYMBOL
from rulekit.runtime.transition import Transition

BATCH = 1_000
"""The steps of one table. It bounds the memory, and the time between two looks at the budget."""


class Steps:
    def __init__(self, vocabulary: Theory, action: ActionType, transitions: Sequence[Transition]) -> None:
        self._data = data = Dataset(transitions, vocabulary)
        self._table = Table(data, data.before)
        self._parameters = [parameter for parameter in action.parameters if parameter.classes]
        self._terms: dict[Expr, Ints] = {}
        for n, parameter in enumerate(action.parameters):
            if parameter.classes:
                ids = data.encoded((transition.action.arguments[n] for transition in transitions), SYMBOL)
                self._terms[Var(parameter.name)] = data.find(data.before, ids)
        self._terms |= {Named(o.name): self._table.rows(Named(o.name)) for o in vocabulary.schema.objects}

    def __len__(self) -> int:
        return len(self._table)

    @cached_property
    def atoms(self) -> dict[Atom, Mask]:
        """The steps before which each atom holds, if there are any."""
        data, found = self._data, {}
        for relation in data.schema.relation_named:
            facts = data.tuples(relation)
            own = (rows := data.time_of[facts.states]) >= 0
            for terms, named in namings(rows := rows[own], facts.arguments[own], self._terms):
                found[Atom(relation, terms)] = np.bincount(rows[named], minlength=len(self)) > 0
        return found

    def after(self, atom: Atom) -> Mask:
        later = [self._data.later[self._terms[term]] for term in atom.arguments]
        return self._data.position(atom.relation, self._table.states + 1, later) >= 0

    @cached_property
    def conditions(self) -> dict[Expr, Mask]:
        """As `atoms`, and whether two arguments are one object or two."""
        found: dict[Expr, Mask] = {}
        below = self._data.schema.with_subclasses
        for one, other in combinations(self._parameters, 2):
            if not {*below(one.classes)}.isdisjoint(below(other.classes)):
                pair = Var(one.name), Var(other.name)
                same = self._terms[pair[0]] == self._terms[pair[1]]
                found |= {Compare("=", *pair): same, Compare("!=", *pair): ~same}
        return {condition: rows for condition, rows in [*found.items(), *self.atoms.items()] if rows.any()}

    def effects(self) -> list[Atom] | None:
        """The atoms that the action adds or removes whenever any fact changes; None if it is not STRIPS."""
        changes = {name: changes_of(Feature("relation", name), self._data) for name in self._data.schema.relation_named}
        eventful = np.isin(np.arange(len(self)), np.concatenate([changed.times for changed in changes.values()]))
        atoms: list[Atom] = []
        for relation, changed in changes.items():
            if (found := strips_effects(relation, self._table, self._terms, *changed, eventful)) is None:
                return None
            atoms += (Atom(relation, terms) for terms in found)
        return atoms


def by_action(transitions: Sequence[Transition]) -> dict[str, list[Transition]]:
    found = defaultdict(list)
    for transition in transitions:
        found[transition.action.name].append(transition)
    return dict(found)


def batches(transitions: Sequence[Transition]) -> Iterator[Sequence[Transition]]:
    return (transitions[start : start + BATCH] for start in range(0, len(transitions), BATCH))
