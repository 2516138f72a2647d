"""The conditions that an action may require, each with its price in nats."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count
from math import ceil, comb, floor, log, log10
from typing import Any, NamedTuple

import numpy as np

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.dataset import Mask
from rulekit.learners.induction.evaluate import TooLarge, decoded, known
from rulekit.learners.induction.grammar.scope import Literal, Term
from rulekit.learners.mdl.requirements.options import Options
from rulekit.logic.formulas import NONE, TRUE, Add, Apply, Attr, Compare, Const, Exists, Expr, In, Var, any_of
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Assign, Rule
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import free_variables, substitute
from rulekit.logic.types import BOOL, NUMBER, SYMBOL

_TEST = 2.5
"""Comparing a term with constants, besides choosing those."""
_STOCK, _ROOM = -1.5, -1.0
"""That an action takes no more than there is, or adds no more than fits, is to be expected."""
_EITHER = 1.0
_LITERALS = 1_200
"""Literals are refined, the cheapest first, until there are so many."""
_GUARDS, _PARTNERS, _CLAUSES = 120, 400, 60
_SIDES: list[tuple[int, Any, Any]] = [(1, ">=", ">"), (-1, "<=", "<")]


class Condition(NamedTuple):
    expr: Expr
    price: float
    holds: Mask
    parts: tuple[Mask, ...] = ()
    """For a disjunction: where each part holds."""

    def evidence(self, options: Options, among: Mask) -> float:
        """Each part must tell where the other fails, or it would borrow from the action's just being rare there."""
        regions = [among & ~part for part in self.parts] or [among]
        return min(options.evidence(self.holds, region) for region in regions)


def literals(options: Options, budget: Budget, refined: bool) -> list[Condition]:
    """The engine's literals and their opposites."""
    found, numbers = dict[bytes, Literal](), count()
    waiting: list[Any] = [(0, next(numbers), lambda: options.scope.grammar.literals(options.scope))]
    while waiting and next(numbers) < _LITERALS and not budget.spent:
        with suppress(TooLarge):
            for literal in heappop(waiting)[-1]():
                number = next(numbers)
                if refined and literal.refine and (literal.expr is TRUE or isinstance(literal.expr, Exists)):
                    heappush(waiting, (literal.price, number, literal.refine))
                if _is_plausible(literal.expr, options):
                    key = literal.bits.tobytes()
                    found[key] = min(found.get(key, literal), literal, key=lambda each: each.price)
    conditions = []
    for literal in found.values():
        if (holds := literal.mask(len(options.table))).any() and not holds.all():
            conditions.append(Condition(literal.expr, literal.price, holds))
            conditions.append(Condition(negate(literal.expr), literal.price + 0.1, ~holds))
    return sorted(conditions, key=lambda condition: condition.price)


def _is_plausible(condition: Expr, options: Options) -> bool:
    """Two flags that agree say less than either would. Atoms are left to `traces`, which knows what to trust."""
    if isinstance(condition, Compare) and getattr(condition.left, "type", None) == BOOL:
        return False
    return not options.scope.data.schema.relations or any(isinstance(n, Attr | Apply) for n in walk(condition))


def always(options: Options, conditions: Iterable[Condition]) -> list[Condition]:
    """Those that held in every step. `!= "new"` would also allow the labels under which nothing was ever done."""

    def excludes_a_label(condition: Expr) -> bool:
        match condition:
            case Compare("!=", _, Const(str())):
                return True
        return False

    return [c for c in conditions if c.holds[options.taken].all() and not excludes_a_label(c.expr)]


def ranges(options: Options, steps: Mask, labels: bool = True) -> Iterator[Condition]:
    """For each term, the values that it had in these steps."""
    for term in options.scope.terms:
        if term.is_number:
            yield from _bounds(options, term, steps)
        elif labels and term.type == SYMBOL:
            column = options.scope.column(term)
            own, every = np.unique(column[steps]), np.unique(column)
            values = sorted((decoded(value, SYMBOL, options.scope.data) for value in own), key=repr)
            if len(own) < len(every) and NONE not in values:
                test = In(term.expr, tuple(values)) if values[1:] else Compare("=", term.expr, values[0])
                yield _condition(options, test, _TEST + term.price + log(comb(len(every), len(own))))
        if labels and getattr(term.expr, "optional", False):
            yield from (_condition(options, Compare(op, term.expr, NONE), _TEST + term.price) for op in ("=", "!="))


def _bounds(options: Options, term: Term, steps: Mask) -> Iterator[Condition]:
    column = options.scope.column(term)
    values = np.unique(column[known(column)])
    for sign, weak, strict in _SIDES if known(column[steps]).all() else ():
        least = (sign * column[steps]).min()
        if len(outside := sign * values[sign * values < least]):
            cut = _roundest(outside.max(), least)
            bound = decoded(sign * cut, NUMBER, options.scope.data)
            test = Compare(strict if cut == outside.max() else weak, term.expr, bound)
            yield _condition(options, test, _TEST + term.price + log(len(values) if cut else 2))


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`."""
    units = (10.0**power for power in range(ceil(log10(max(abs(low), abs(high)))) + 1, -10, -1))
    return next((cut for unit in units if (cut := round(floor(round(high / unit, 6)) * unit, 9)) >= low), high)


def resources(options: Options, rules: Sequence[Rule]) -> Iterator[Condition]:
    """What an action's effects suggest: `fuel >= road(a, b)`, and `load + weight(p) <= capacity`."""
    scope = options.scope
    names = {name for term in scope.variables for name in term.names}
    only = {term.classes: term.expr for term in scope.variables if scope.unique & {*term.classes}}
    for rule in rules:
        bound = {variable.name: only.get(variable.classes, Var(variable.name)) for variable in rule.variables}
        for effect in (substitute(node, bound) for node in walk(rule) if isinstance(node, Assign)):
            if free_variables(effect) <= names and options.table.column(effect.target).ndim == 1:
                if effect.op == "-=":
                    yield _condition(options, Compare(">=", effect.target, effect.value), _STOCK)
                for limit in (term for term in scope.terms if effect.op == "+=" and term.is_number):
                    test = Compare("<=", Add(effect.target, effect.value), limit.expr)
                    if effect.value == Const(1):
                        test = Compare("<", effect.target, limit.expr)
                    yield _condition(options, test, _ROOM + limit.price)


def clauses(options: Options, simple: Sequence[Condition], among: Mask) -> list[Condition]:
    """Pairs of which one held in every step, as where a large amount takes another way. The best for these rows."""
    taken, chances = options.taken, (options.chances[0] * among).astype(np.float32)
    usable = [c for c in simple if c.holds[taken].any() and not c.holds[taken].all()][:_PARTNERS]
    if not usable or not chances.any():
        return []
    guards, fails = usable[:_GUARDS], ~np.array([condition.holds for condition in usable])
    before, others = fails[:, taken].astype(np.float32), fails[:, chances > 0].astype(np.float32)
    excluded = (others[:_GUARDS] * chances[chances > 0]) @ others.T
    prices = np.array([condition.price for condition in usable])
    rates = before.sum(axis=1) / np.maximum(others @ chances[chances > 0], 1e-9) * options.steps / taken.sum()
    merits = excluded * np.minimum(rates[:_GUARDS, None], rates) - prices[:_GUARDS, None] - prices
    merits[(before[:_GUARDS] @ before.T > 0) | np.tri(*merits.shape, dtype=np.bool_)] = -np.inf
    best = zip(*np.unravel_index(np.argsort(-merits, axis=None, kind="stable")[:_CLAUSES], merits.shape))
    pairs = [(usable[one], usable[other]) for one, other in best if merits[one, other] > -np.inf]
    for guard in guards:
        pairs += ((guard, bound) for bound in ranges(options, taken & ~guard.holds, labels=False))
    return [
        Condition(any_of([a.expr, b.expr]), _EITHER + a.price + b.price, a.holds | b.holds, (a.holds, b.holds))
        for a, b in pairs
    ]


def _condition(options: Options, test: Expr, price: float) -> Condition:
    return Condition(test, price, options.table.mask(test))
