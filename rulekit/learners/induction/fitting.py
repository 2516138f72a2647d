"""Fitting targets one after another, so that what one has paid for is cheap in the next."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import log

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.chances import Chances, predictors
from rulekit.learners.induction.grammar.scope import Literal
from rulekit.learners.induction.outcomes import Bits, Distribution, Examples
from rulekit.learners.induction.pool import Pool, ScopePool
from rulekit.learners.induction.scopes import ACTION, Scopes, Setting, among
from rulekit.learners.induction.search import Search
from rulekit.learners.induction.targets import Entry, Fit, Target
from rulekit.logic.formulas import And, Const, Expr, Or
from rulekit.logic.substitution import free_variables

ACTIONS = 2.0
"""A literal about the action, besides naming each that it is true of."""


class Fitting:
    def __init__(self, scopes: Scopes, budget: Budget) -> None:
        self.scopes, self.budget = scopes, budget
        self._pools: dict[int, Pool] = {}
        self._paid: list[Literal] = []
        self._contexts: dict[Expr, tuple[Setting, float]] = {}

    def fit(self, target: Target, search: bool = True, thorough: bool = True) -> Fit:
        """Without `search` it has no clause. Unless `thorough`, few literals are tried and odds are constant."""
        self.budget.status = target.name
        examples = Examples(target.candidates, target.noise, target.rows)
        default = examples.distribution(examples.all)
        if default.certain or not search or self.budget.spent:
            return Fit(
                target,
                [_entry((), default, examples.all, examples)],
                default.length + target.paid,
                target.setting.actions,
            )
        pool = self._pool(target)
        found = Search(examples, pool, examples.distribution, self._paid, self.budget)
        clauses, distribution = found.run(refine=thorough), examples.distribution
        if (
            thorough
            and not all(distribution(bits).certain for bits in found.regions(clauses))
            and not self.budget.spent
        ):
            distribution = Chances(
                examples, target.scope, predictors(target.scope, examples, found.regions(clauses))
            ).distribution
            clauses = found.resume(distribution)
        entries = [
            _entry(found.conditions(clause), distribution(bits), bits, examples)
            for clause, bits in zip((*clauses, ()), found.regions(clauses))
        ]
        literals = [pool.literals[literal // 2] for clause in clauses for literal in clause]
        return Fit(target, entries, found.length(clauses) + target.paid, target.setting.actions, tuple(literals))

    def by_family(self, fit: Fit) -> list[Fit]:
        """If the list tells actions apart, a list for each group that it treats alike, where that is no longer."""
        target, table = fit.target, fit.target.scope.table
        tests = [literal.expr for literal in fit.literals if literal.names == {ACTION}]
        families = defaultdict(set)
        for action in sorted(fit.actions):
            families[tuple(Const(action) in getattr(test, "options", ()) for test in tests)].add(action)
        if len(families) < 2 or len(fit.entries) < 3 or self.budget.spent:
            return [fit]
        parts, paid = [], [*self._paid]
        for actions in families.values():
            own = replace(target, rows=target.rows & table.mask(among(actions)))
            parts.append(replace(self.fit(own), actions=frozenset(actions)))
            self._paid += parts[-1].literals
        self._paid = paid
        return parts if sum(part.length for part in parts) < fit.length + constants.CLAUSE else [fit]

    def adopt(self, fit: Fit) -> Fit:
        """Let later targets use the literals and the whole contexts of a fit that is part of the model."""
        self._paid += fit.literals
        if isinstance(context := fit.condition(), And | Or) and fit.certain:
            self._contexts[context] = fit.target.setting, sum(literal.price for literal in fit.literals)
        return fit

    def _pool(self, target: Target) -> Pool:
        if id(target.scope) not in self._pools:
            if len(self._pools) > 3:
                del self._pools[next(iter(self._pools))]
            self._pools[id(target.scope)] = ScopePool(target.scope, self.scopes)
        pool = self._pools[id(target.scope)]
        pool.add([*self._about_actions(target), *self._known_contexts(target)])
        return pool

    def _about_actions(self, target: Target) -> Iterator[Literal]:
        """Each action; those with a step; those under which nothing happens; those with the same commonest effect."""
        actions, scope = target.setting.actions, target.scope
        if len(actions) < 2:
            return
        taken, alike = scope.table.variable(ACTION), defaultdict(set)
        changed = target.rows & (target.candidates[0].likelihood == 0)
        for action in sorted(actions):
            rows = changed & (taken == scope.data.code(action))
            alike[int(np.argmax([c.likelihood[rows].sum() - c.price / 100 for c in target.candidates]))].add(action)
        for group in (*({action} for action in sorted(actions)), actions & self.scopes.steps.keys(), *alike.values()):
            yield scope.literal(among(group), ACTIONS + log(len(actions)) / 2)._replace(names=frozenset([ACTION]))

    def _known_contexts(self, target: Target) -> Iterator[Literal]:
        scope = target.scope
        names = {ACTION, *(name for term in scope.variables for name in term.names)}
        for context, (setting, price) in self._contexts.items():
            same_subjects = setting.subjects in ((), target.setting.subjects)
            if same_subjects and setting.actions & target.setting.actions and free_variables(context) <= names:
                yield scope.literal(context, constants.REUSE + price / 4)


def _entry(literals: tuple[Expr, ...], distribution: Distribution, bits: Bits, examples: Examples) -> Entry:
    shares = examples.shares(bits, distribution) if bits else {}
    ordered: dict[int | None, float] = {n: shares[n] for n in distribution.weights} if bits else {0: 0.0}
    return Entry(literals, distribution._replace(weights=ordered), examples.mask(bits))
