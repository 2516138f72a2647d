"""A test more: the engine's literals for each place where one could stand, screened on all cases at once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.dataset import Column, Ints
from rulekit.learners.induction.evaluate import Table, TooLarge
from rulekit.learners.induction.grammar.scope import Literal, Scope, Term
from rulekit.learners.induction.pool import ScopePool
from rulekit.learners.induction.scopes import TIME
from rulekit.learners.repair.bindings import Bindings
from rulekit.learners.repair.copying import familiar
from rulekit.learners.repair.hypotheses import Edit, Priced
from rulekit.learners.repair.losses import EXCEPTION, TIE
from rulekit.learners.repair.sites import Site, sites
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import calls, scoped
from rulekit.logic.formulas import FALSE, TRUE, Expr, all_of, any_of
from rulekit.logic.nodes import uncommented, walk
from rulekit.logic.rules import Assign, Definition, Effect, ForEach, Outcome, SetFact, Theory, When
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables, substitute
from rulekit.logic.topics import Statement, statements_of
from rulekit.logic.types import BOOL
from rulekit.runtime.changes import objects_in

_ADDITION = 2.5
"""Besides the grammar's price of the test."""
_RENAMINGS = 12
_ROUNDS, _KEPT = 3, 12
_ROWS = 20_000


class _Place(NamedTuple):
    site: Site
    fill: Callable[[Expr], Statement]
    decisive: Expr
    """The value with which a test there makes a difference."""
    given: tuple[Expr, ...]
    """Where it can."""
    price: float


class _Groups(NamedTuple):
    """Sets of rows, one after another, each with what is saved if a test is decisive in it."""

    rows: Ints
    starts: Ints
    gains: Column


def added_tests(number: int, statement: Statement, bindings: Bindings, budget: Budget) -> Iterator[Priced]:
    """The statement, which is that with this number, with each of the most promising tests."""
    for place in _places(statement, bindings):
        table = bindings.table(place.site.path, place.given)
        table = table.select(np.argsort(table.variable(TIME), kind="stable")[:_ROWS])
        if not budget.spent and (
            groups := _groups(Edit(0, {number: place.fill(place.decisive)}), place, table, bindings)
        ):
            scope = bindings.scope(table, place.site.scope.values())
            for price, test in _screened(scope, groups, place.decisive == TRUE, bindings, budget):
                yield _ADDITION + place.price + price, place.fill(familiar(test, bindings.model, place.site.scope))


def uses_preconditions(model: Theory) -> bool:
    """Whether its tests stand in `requires`, as in PDDL, rather than in its rules."""
    some = not model.rules or any(action.requires != TRUE for action in model.schema.actions)
    return some and all(rule.context == TRUE for rule in model.rules)


def _places(statement: Statement, bindings: Bindings) -> Iterator[_Place]:
    price = 0.0
    if isinstance(statement, Definition):  # Between equals, it is the better place only if it has several users.
        users = sum(statement.name in calls(each) for each in statements_of(bindings.model))
        price = -0.1 if users > 1 else 0.1
    elif isinstance(statement, ActionType):
        if all(a.requires == TRUE for a in bindings.model.schema.actions) and not uses_preconditions(bindings.model):
            return iter(())  # The author keeps every test in a rule.
        price = -0.1 if uses_preconditions(bindings.model) else 2.0

    def places(site: Site) -> Iterator[_Place]:
        node, parent = site.node, site.parent
        whole = isinstance(parent, f.Exists | f.Forall | f.Count | f.Or) or not isinstance(
            parent, Expr | Assign | SetFact
        )
        if isinstance(node, Effect) and isinstance(parent, Outcome | ForEach) and not isinstance(node, When):
            if isinstance(parent, ForEach) or len(parent.effects) > 1 or parent.probability < 1:
                yield _Place(site, lambda test: site.put(When(node, test)), FALSE, (), 1.0)
        elif isinstance(node, Expr) and whole and bindings.type_of(site) == BOOL:
            yield _Place(site, lambda test: site.put(all_of([node, test])), FALSE, f.conjuncts(node), price)
            if node != TRUE and not isinstance(parent, f.Or):
                yield _Place(site, lambda test: site.put(any_of([node, test])), TRUE, (f.Not(node),), price + 0.05)

    return (place for site in sites(statement, bindings.model) for place in places(site))


def _groups(decisive: Edit, place: _Place, table: Table, bindings: Bindings) -> _Groups | None:
    """What the rows stand to gain from a test that is decisive in all; None if too few unexplained cases gain."""
    hypothesis, data = bindings.hypothesis, bindings.data
    if not (len(table) and (edited := hypothesis.tried(decisive))):
        return None
    columns = [data.ids[table.rows(f.Var(v.name))] for v in place.site.scope.values() if v.classes]
    ids = np.column_stack([np.full(len(table), np.nan), *columns])
    times, starts = np.unique(table.variable(TIME).astype(int), return_index=True)
    found, helped = list[tuple[Sequence[int], float]](), 0
    for time, rows in zip(times.tolist(), np.split(np.arange(len(table)), starts[1:])):
        topic, n = bindings.cases[time]
        if time >= bindings.unexplained and helped < max(1, hypothesis.least_support(bindings.cases[0][0])):
            return None
        count = (case := hypothesis.cases[topic][n]).times
        before, after = hypothesis.scores(topic)[n], case.score(edited.model, topic)
        gains: dict[tuple[int, ...], float] = defaultdict(float)
        for slot in before.errors ^ after.errors:  # A wrong value is put down to the rows that are about its objects.
            about = np.isin(ids[rows], [*map(data.code, objects_in(slot))]).sum(axis=1)
            gains[tuple(rows[about == about.max()].tolist())] += EXCEPTION if slot in before.errors else -EXCEPTION
        if len(gains) < 2:
            gains = {next(iter(gains), tuple(rows.tolist())): before.loss - after.loss}
        if before.wrong and after.wrong and len(rows) > 1 and max(gains.values()) <= 0:
            gains = {tuple(rows.tolist()): EXCEPTION / 2}  # The right test may be decisive in only some of them.
        found += [(own, count * gain) for own, gain in gains.items() if abs(gain) > TIE]
        helped += count * (max(gains.values()) > TIE or (not before.wrong and abs(before.loss - after.loss) > TIE))
    if not any(gain > 0 for _, gain in found):
        return None
    members, savings = zip(*found)
    return _Groups(np.concatenate(members), np.cumsum([0, *map(len, members)])[:-1], np.array(savings))


def _screened(scope: Scope, groups: _Groups, decisive: bool, bindings: Bindings, budget: Budget) -> list[Priced]:
    """The tests that gain most. While none gains all that there is to gain, the best and the cheapest are refined."""
    pool, gains = ScopePool(scope, bindings.scopes), list[Column]()
    pool.add(_borrowed(scope, bindings.model))
    for turn in range(_ROUNDS + 1):
        gains += [_gains(literal, len(scope.table), groups) for literal in pool.literals[len(gains) :]]
        most = np.array(gains).reshape(-1, 2).max(axis=1)
        if turn == _ROUNDS or budget.spent or (turn and most.max(initial=0) > groups.gains.clip(0).sum() - TIE):
            break
        cheap = sorted(pool.waiting, key=lambda refinement: refinement.price)
        telling = sorted((r for r in cheap if r.parent is not None), key=lambda r: r.price - most[r.parent or 0])
        for refinement in {id(r): r for r in (*telling[: constants.REFINED], *cheap[: constants.REFINED])}.values():
            pool.refine(refinement)
    merits = (
        (np.array(gains).reshape(-1, 2) - np.array([[literal.price] for literal in pool.literals])).ravel()
        if gains
        else np.zeros(0)
    )
    best = (divmod(n, 2) for n in np.argsort(-merits, kind="stable")[:_KEPT].tolist())
    return [(pool.literals[n].price, pool.condition(n, bool(holds) == decisive)) for n, holds in best]


def _gains(literal: Literal, size: int, groups: _Groups) -> Column:
    """If a test is decisive where the literal fails, and where it holds. That may take all rows of a group, or one."""
    holds = literal.mask(size)[groups.rows]
    every, some = (test.reduceat(holds, groups.starts) @ groups.gains for test in (np.logical_and, np.logical_or))
    return np.array([groups.gains.sum() - min(every, some), max(every, some)])


def _borrowed(scope: Scope, model: Theory) -> Iterator[Literal]:
    """The tests that the model makes anywhere, said of the variables in scope. It has paid for them."""
    tests: dict[tuple[Expr, tuple[f.Variable, ...]], None] = {}
    for node, seen in (pair for statement in statements_of(model) for pair in scoped(statement, model)):
        if isinstance(node, f.Exists | f.Forall | f.Compare | f.In) or (isinstance(node, f.Call) and node.type == BOOL):
            tests[node, tuple(seen[name] for name in sorted(free_variables(node)))] = None

    def fits(term: Term, variable: f.Variable) -> bool:
        return term.type == variable.type or scope.overlap(term.classes, variable.classes)

    for test, free in tests:
        fitting = (own for own in permutations(scope.variables, len(free)) if all(map(fits, own, free)))
        for own in islice(fitting, _RENAMINGS):
            renamed = uncommented(substitute(test, {old.name: new.expr for old, new in zip(free, own)}))
            with suppress(TooLarge):
                yield scope.literal(renamed, constants.REUSE + 0.1 * (len([*walk(test)]) - 2), *own)
