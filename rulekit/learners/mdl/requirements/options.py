"""The ways in which each action was taken and could have been, and how likely random play is to avoid some."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import log

import numpy as np

from rulekit.learners.induction.dataset import Column, Dataset, Ints, Mask
from rulekit.learners.induction.evaluate import Table, TooLarge, known
from rulekit.learners.induction.grammar.scope import Scope, Term
from rulekit.learners.induction.scopes import ARGUMENT, Scopes
from rulekit.logic.formulas import Expr, all_of, conjuncts
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_STEPS, _OBJECTS, _OPTIONS = 1_500, 100_000, 16_000
"""For each action: the distinct steps that are looked at, the objects in those, and the other options."""


class Sample:
    """Distinct steps in a random order, each with the number of steps that it is, and that it stands for."""

    def __init__(self, model: Model, steps: Mapping[Transition, int], counterexamples: Collection[Transition]) -> None:
        by_action, weights = defaultdict(list), dict[Transition, float]()
        for step in steps:
            by_action[step.action.name].append(step)
        self.totals = Counter({name: sum(map(steps.__getitem__, own)) for name, own in by_action.items()})
        for name, own in by_action.items():
            size = sum(len(group) for step in own for group in step.state.groups.values())
            some = own[:: 1 + max(len(own) // _STEPS, size // _OBJECTS)]
            scale = self.totals[name] / sum(map(steps.__getitem__, some))
            weights |= {step: scale * steps[step] for step in some}
        chosen = [*dict.fromkeys([*weights, *counterexamples])]
        self._random = np.random.default_rng(0)
        chosen = [chosen[n] for n in self._random.permutation(len(chosen))]
        self.counts: Column = np.array([steps[step] for step in chosen], float)
        self.weights: Column = np.array([weights.get(step, 0) for step in chosen], float)
        self._stands_for = self.weights
        self.scopes = Scopes(Dataset(chosen, model))
        self._size = len(chosen)

    def options(self) -> list["Options"]:
        """Those of all actions, in as many states as the one with the most allows."""
        actions = [action for action in self.scopes.data.schema.actions if self.totals[action.name]]
        tables = [*map(self._groundings, actions)]
        self.counts, self.weights = self.counts[: self._size], self.weights[: self._size]
        return [self._options(action, table) for action, table in zip(actions, tables) if table is not None]

    def _groundings(self, action: ActionType) -> Table | None:
        data, objects = self.scopes.data, [parameter for parameter in action.parameters if parameter.classes]
        names, size = {parameter.name for parameter in objects}, self._size
        known_tests = all_of(test for test in conjuncts(action.requires) if free_variables(test) <= names)
        while size:
            with suppress(TooLarge):
                table = Table(data, data.before[:size]).join(objects, known_tests)
                self._size = size if len(table) <= _OPTIONS else int(table.origin[_OPTIONS]) + 1
                return table
            size //= 4
        return None

    def _options(self, action: ActionType, groundings: Table) -> "Options":
        """An argument that is no object is drawn from the values that it has had."""
        data, times = self.scopes.data, self.scopes.times([action.name])
        origin = groundings.origin[groundings.origin < self._size]
        table = Table(data, data.before[np.concatenate([times, origin])])
        drawn = self._random.integers(len(times), size=len(origin))
        for n, parameter in enumerate(action.parameters):
            given = data.encoded((data.transitions[time].action.arguments[n] for time in times), parameter.type)
            if parameter.classes:
                parts = data.find(data.before[times], given), groundings.variable(parameter.name)[: len(origin)]
                table.bind(parameter.name, np.concatenate(parts))
            else:
                table.bind(parameter.name, np.concatenate([given, given[drawn]]))
        return Options(action, self, table, origin, self._stands_for[times])


class Options:
    """A table of one action's steps, and then of all ways to take it in the states of a sample."""

    def __init__(self, action: ActionType, sample: Sample, table: Table, origin: Ints, weights: Column) -> None:
        self.action, self.sample, self.table, self.origin = action, sample, table, origin
        self.steps, self._weights = sample.totals[action.name], weights
        self.taken: Mask = np.arange(len(table)) < len(table) - len(origin)
        self.chances: Column = np.zeros((2, len(table)))
        """How often each row would be taken at random, up to a factor: see `weigh`."""

    @cached_property
    def scope(self) -> Scope:
        scope = self.sample.scopes.over(self.table, [Term.of(p, ARGUMENT) for p in self.action.parameters])
        return replace(scope, variables=tuple(term for term in scope.variables if known(scope.column(term)).all()))

    def closed(self, condition: Expr) -> Expr:
        return self.sample.scopes.closed(condition, frozenset(free_variables(condition)))

    def evidence(self, holds: Mask, among: Mask) -> float:
        """How unlikely random play among these rows is to stay within those, in nats."""
        total, rest = self.chances @ among, self.chances @ (among & holds)
        if not (total > rest).all():
            return 0
        one_state = total / self.sample.counts.sum()
        steps = float(self._weights @ among[self.taken])
        evidence = steps * float(np.log((total + one_state) / (rest + one_state)).min())
        if 2 * (seen := self.sample.counts.sum()) > self.sample.totals.total():
            return evidence
        # A small sample may have the few states in which the condition fails by luck.
        failing = self.sample.counts[np.unique(self.origin[(among & ~holds)[~self.taken]])].sum()
        return min(evidence, float(failing) * log(1 + steps / seen))


def weigh(actions: Sequence[Options], allowed: Sequence[Mask]) -> None:
    """Set the chances of two kinds of random play among the allowed options, with a rate for each action.

    One draws among all options, and the other an action first. An action is rare where it has many rivals.
    """
    for kind in range(2):
        rates, shares = [], []
        for own, mask in zip(actions, allowed):
            weights = own.sample.weights
            offered = np.bincount(own.origin, mask[~own.taken], len(weights))
            offered = np.minimum(offered, 1) if kind else offered
            rates.append(own.steps / max(1, float(offered @ weights)))
            shares.append(rates[-1] * offered)
        total = np.sum(shares, axis=0)
        for own, rate, share in zip(actions, rates, shares):
            chances = (own.sample.weights / (total - share + np.maximum(share, rate)))[own.origin]
            own.chances[kind, ~own.taken] = chances / (np.bincount(own.origin)[own.origin] if kind else 1)
