"""The search for terms that give a slot its new values: bottom-up, on a sample, and only as deep as it may pay."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain, islice, permutations, product
from math import log
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.changes import Slot
from rulekit.learners.induction.dataset import Column, Ints, keys
from rulekit.learners.induction.evaluate import applied, decoded, distinct
from rulekit.learners.induction.grammar.comparisons import PLACE
from rulekit.learners.induction.grammar.scope import Term, names_of, price_of
from rulekit.logic.formulas import NONE, Add, Const, Expr, Index, Neg, Not, Operation, Sub, Vector
from rulekit.logic.operators import OPERATORS, operation
from rulekit.logic.rules import Assignment
from rulekit.logic.types import BOOL, NUMBER, SYMBOL, Int, Type, fits, type_of_value

EFFECT = 1.0
CONSTANT = 1.0
"""Besides choosing it among the values seen."""
UNLIKE = 1.0
"""Storing the value of another attribute."""
SHIFT = 3.0
TURN = 2.0
SCALAR = 2.0
"""A number in a term for a vector."""
OPERATIONS = {"+": 1.5, "-": 1.5, "*": 2.0, "min": 2.5, "max": 2.5, "mod": 2.5, "div": 3.0, "/": 3.0}

_LEAVES, _DEEP_LEAVES = 20, 10
_DEEP_SAMPLE, _PAIRS = 24, 600
_ROUNDING = 1e-9
_ALIKE = 3
_SENTINEL = 0.4
"""A place that takes this share of all changes has a meaning, such as "off the board", and is not just a place."""
_KEPT = 24
"""The best proposals of each batch, which are then tried on all rows."""


class Proposal(NamedTuple):
    op: Assignment
    value: Term


class _Batch(NamedTuple):
    """Many terms by their values on the sample. A term is only built if it fits."""

    values: Column
    prices: Column
    build: Callable[[int], Term | None]


class _Match(NamedTuple):
    hits: Column
    """What it saves on each change of the sample."""
    price: float
    op: Assignment
    batch: _Batch
    number: int
    gap: Column | None = None
    """A constant to add to the term."""


class TermSearch:
    def __init__(self, slot: Slot) -> None:
        self._slot, self._type, self._data = slot, slot.term.type, slot.scope.data
        changed = np.flatnonzero(slot.changed)
        self._rows = changed[np.unique(np.linspace(0, len(changed) - 1, constants.SAMPLE).astype(int))]
        self._old, self._new = slot.old[self._rows], slot.new[self._rows]
        self.numeric = isinstance(self._type, Int) or self._type == NUMBER
        self._worth = (1 + surprise(self._old, self._new)) * len(changed) / len(self._rows)
        self._values = [*distinct(self._new)]
        self._deltas = [*distinct(np.round(self._new - self._old, 9))] if self.numeric else []

    def constants(self) -> Iterator[Proposal]:
        place = PLACE * (self._slot.term.is_vector and len(self._values) > 1)
        price = CONSTANT + log(max(1, len(self._values))) + self.numeric / 2
        for value, count in self._values[: constants.EFFECTS] if not self._slot.term.classes else ():
            own = price + place * (count < _SENTINEL * len(self._rows))
            yield Proposal(":=", self._constant(value, 0.3 if self._type == BOOL else own))
        for delta, _ in self._deltas[: constants.EFFECTS]:
            op: Assignment = "-=" if np.ndim(delta) == 0 and delta < 0 else "+="
            yield Proposal(op, self._constant(abs(delta) if op == "-=" else delta, CONSTANT + log(len(self._deltas))))
        if getattr(self._slot.term.expr, "optional", False):
            yield Proposal(":=", Term(NONE, self._type, CONSTANT, frozenset()))

    def _constant(self, value: object, price: float, type: Type | None = None) -> Term:
        constant = decoded(value, type or self._type, self._data)
        return Term(constant, type_of_value(constant.value), price, frozenset())

    def simple(self, terms: Sequence[Term]) -> Iterator[Proposal]:
        """A term as it is; for numbers also turned, scaled, or moved by a constant."""
        own = self._slot.term._replace(price=0.3)
        others = [term for term in terms if term.expr != own.expr and getattr(term.expr, "left", None) != own.expr]
        alike = [term for term in (own, *others) if self._storable(term)]
        if self._type == BOOL:
            alike += [term._replace(expr=Not(term.expr), price=term.price + 0.3) for term in alike]
        if own.is_vector:
            alike += [turned for term in alike if term is own or not term.label for turned in _turns(term)]
        if not alike:
            return
        batch = self._batch(
            [
                t._replace(price=t.price + (3 if self._type == BOOL else 1) * UNLIKE * (t.label not in (own.label, "")))
                for t in alike
            ]
        )
        unchanged = np.array([term is own for term in alike])
        yield from self._proposals(self._matches(batch._replace(prices=np.where(unchanged, np.inf, batch.prices))))
        if self.numeric:
            yield from self._scaled(batch)

    def _storable(self, term: Term) -> bool:
        below = self._data.schema.with_subclasses
        return fits(term.type, self._type) and {*below(term.classes)} <= {*below(self._slot.term.classes)}

    def _batch(self, terms: Sequence[Term]) -> _Batch:
        columns = [self._slot.scope.column(term)[self._rows] for term in terms]
        wide = [
            column if column.ndim == self._new.ndim else np.repeat(column[:, None], self._new.shape[1], 1)
            for column in columns
        ]
        return _Batch(np.array(wide), np.array([term.price for term in terms]), terms.__getitem__)

    def compound(self, terms: Sequence[Term], deep: bool) -> Iterator[Proposal]:
        """Operators applied to two terms or, if `deep`, to three."""
        leaves = self._batch(self._leaves(terms, _DEEP_LEAVES if deep else _LEAVES))
        if deep:
            rows = np.unique(np.linspace(0, len(self._rows) - 1, _DEEP_SAMPLE).astype(int))
            leaves = leaves._replace(values=leaves.values[:, rows])
            pairs = self._distinct([*self._combined(leaves, leaves)])
            triples = chain(self._combined(pairs, leaves), self._combined(leaves, pairs, ("-", "mod", "div", "/")))
            return self._proposals(match for batch in triples for match in self._matches(batch, rows, shifted=False))
        matches = [match for batch in self._combined(leaves, leaves) for match in self._matches(batch)]
        own = self._batch([self._slot.term._replace(price=0.3)])
        for total in self._combined(own, leaves, ("+", "-")) if self._slot.feature else ():
            for bounded in self._combined(total, leaves, ("min", "max", "mod")):
                matches += self._matches(bounded, shifted=False)
        return self._proposals(matches)

    def _distinct(self, batches: Sequence[_Batch]) -> _Batch:
        """One batch of the cheapest term for each row of values."""
        values, prices = np.vstack([b.values for b in batches]), np.concatenate([b.prices for b in batches])
        order = np.argsort(prices, kind="stable")
        kept = order[np.sort(np.unique(keys(values[order].reshape(len(order), -1)), return_index=True)[1])][:_PAIRS]
        size = len(batches[0].prices)
        return _Batch(values[kept], prices[kept], lambda n: batches[kept[n] // size].build(kept[n] % size))

    def _leaves(self, terms: Sequence[Term], most: int) -> list[Term]:
        own = self._slot.term._replace(price=0.3)
        usable = [t for t in terms if (t.is_number or t.type == self._type) and t.expr != own.expr]
        usable = [t for t in usable if not (t.derived and t.label == own.label)]
        usable = [t._replace(price=t.price + SCALAR) if own.is_vector and t.is_number else t for t in usable]
        usable.sort(key=lambda term: term.price + 2 * term.is_component * (term.label != own.label))
        finite = self._new[np.isfinite(self._new).reshape(len(self._new), -1).all(axis=1)]
        bounds = [finite.min(axis=0), finite.max(axis=0), finite.max(axis=0) + 1] if len(finite) else []
        seen = [self._constant(value, CONSTANT + 1.5) for value in (*bounds, *(np.abs(d) for d, _ in self._deltas[:2]))]
        small = [Term(Const(n), Int(), CONSTANT + n / 3, frozenset()) for n in (1, 2)]
        return [
            *[own] * bool(self._slot.feature),
            *usable[:most],
            *{term.expr: term for term in (*seen, *small)}.values(),
        ]

    def _combined(self, one: _Batch, other: _Batch, ops: Sequence[str] = tuple(OPERATIONS)) -> Iterator[_Batch]:
        def build(op: str, number: int) -> Term | None:
            left, right = one.build(number // len(other.prices)), other.build(number % len(other.prices))
            if not (left and right and (type := OPERATORS[op, 2].result([left.type, right.type]))):
                return None
            return Term(
                operation(op, left.expr, right.expr),
                type,
                OPERATIONS[op] + price_of(left, right),
                names_of(left, right),
            )

        for op in ops:
            if op != "/" or self._type == NUMBER:
                values = applied(OPERATORS[op, 2], one.values[:, None], other.values[None])
                prices = (one.prices[:, None] + other.prices + OPERATIONS[op]).ravel()
                yield _Batch(values.reshape(-1, *values.shape[2:]), prices, partial(build, op))

    def _goals(self) -> dict[Assignment, Column]:
        if not self.numeric:
            return {":=": self._new}
        delta = np.round(self._new - self._old, 9)
        return {":=": self._new, "+=": delta, "-=": -delta} if self._slot.feature else {"+=": delta, "-=": -delta}

    def _matches(self, batch: _Batch, rows: Ints | slice = slice(None), shifted: bool = True) -> Iterator[_Match]:
        """The terms that give most values, as they are or with a constant added."""
        for op, whole in self._goals().items():
            goal = whole[rows]
            for n, hits in self._best(batch.values == goal, batch.prices, rows):
                yield _Match(hits, batch.prices[n], op, batch, n)
            for pivot in (
                range(0, len(goal), 1 + len(goal) // (2 if len(batch.prices) > _KEPT else _KEPT))
                if shifted and self.numeric
                else ()
            ):
                gaps = goal - batch.values
                moved = np.abs(gaps[:, pivot]).reshape(len(gaps), -1).sum(axis=1) > _ROUNDING
                prices = np.where(moved, batch.prices + SHIFT, np.inf)
                for n, hits in self._best(np.abs(gaps - gaps[:, pivot, None]) < _ROUNDING, prices, rows):
                    yield from [_Match(hits, prices[n], op, batch, n, gaps[n, pivot])] * int(np.count_nonzero(hits) > 1)

    def _best(self, matches: np.ndarray, prices: Column, rows: Ints | slice) -> list[tuple[int, Column]]:
        """Terms by their numbers, each with what it saves on each change."""
        if matches.ndim > 2:
            matches = reduce(np.logical_and, np.moveaxis(matches, 2, 0))
        worth = self._worth[rows] * len(self._worth) / matches.shape[1]
        merits = np.where(matches.any(axis=1), matches @ worth - prices, -np.inf)
        best = np.argpartition(-merits, _KEPT)[:_KEPT] if len(merits) > _KEPT else np.arange(len(merits))
        return [(n, matches[n] * worth) for n in sorted(best.tolist()) if merits[n] > -SHIFT]

    def _proposals(self, matches: Iterable[_Match]) -> Iterator[Proposal]:
        """The best matches, and a greedy cover of the sample. Only a few of those that say the same are tried."""
        alike, found = Counter[bytes](), []
        for match in sorted(matches, key=lambda match: match.price):
            if alike[key := match.hits.tobytes()] < _ALIKE and (term := match.batch.build(match.number)):
                alike[key] += fits(term.type, self._type)
                found += [(match, term)] * fits(term.type, self._type)
        if not found:
            return
        hits, prices = np.array([match.hits for match, _ in found]), np.array([match.price for match, _ in found])
        chosen, left = (
            np.argsort(prices - hits.sum(axis=1), kind="stable")[: _KEPT // 2].tolist(),
            np.ones(hits.shape[1]),
        )
        while len(chosen) < _KEPT and (merits := hits @ left - prices)[best := int(merits.argmax())] > 0:
            chosen += np.flatnonzero((hits == hits[best]).all(axis=1)).tolist()
            left *= hits[best] == 0
        for match, term in map(found.__getitem__, dict.fromkeys(chosen)):
            yield Proposal(match.op, term if match.gap is None else self._shifted(term, match.gap))

    def _shifted(self, term: Term, gap: Column) -> Term:
        backwards = np.ndim(gap) == 0 and gap < 0
        constant = self._constant(-gap if backwards else gap, 0)
        price = term.price + OPERATIONS["+"] + CONSTANT + log(1 + float(np.abs(gap).sum())) / 2
        return term._replace(expr=(Sub if backwards else Add)(term.expr, constant.expr), price=price)

    def _scaled(self, batch: _Batch) -> Iterator[Proposal]:
        """`1 - x.on`, and `2 * step`."""
        delta = (self._new - self._old).reshape(len(self._new), -1)
        for n, values in enumerate(batch.values):
            term = batch.build(n)
            assert term
            if term.derived:
                continue
            for total, count in islice(distinct(np.round(self._new + values, 9)), 1):
                if count > 1 and self._slot.feature:
                    zero = not np.any(total)
                    expr = Neg(term.expr) if zero else Sub(self._constant(total, 0).expr, term.expr)
                    yield Proposal(
                        ":=",
                        term._replace(
                            expr=expr, price=term.price + (0.7 if zero else 1 + log(1 + float(np.abs(total).sum())))
                        ),
                    )
            with np.errstate(invalid="ignore", divide="ignore"):
                flat = values.reshape(len(values), -1)
                ratios = np.round((delta * flat).sum(axis=1) / (flat * flat).sum(axis=1), 9)
            for ratio, count in islice(distinct(ratios[np.isfinite(ratios)]), 3):
                if count > 1 and abs(ratio) not in (0, 1) and (self._type == NUMBER or ratio == int(ratio)):
                    times = Operation("*", (self._constant(abs(ratio), 0, NUMBER).expr, term.expr))
                    price = term.price + CONSTANT + abs(log(abs(ratio)))
                    yield Proposal("+=" if ratio > 0 else "-=", term._replace(expr=times, type=self._type, price=price))


def surprise(old: Column, new: Column) -> Column:
    """The length of each change, if it is spelled out as a value or as a step, by how often that occurs."""

    def rarity(values: Column) -> Column:
        _, inverse, counts = np.unique(keys(values), return_inverse=True, return_counts=True)
        return np.log(len(values) / counts[inverse])

    return np.minimum(rarity(new), rarity(new - old))


def _turns(term: Term) -> Iterator[Term]:
    """A vector in a plane, turned or mirrored."""
    for order, signs in product(permutations(range(2)), product((1, -1), repeat=2)) if term.type == Int(2) else ():
        if (order, signs[0] == signs[1]) != ((0, 1), True):
            items: list[Expr] = [
                Index(term.expr, n) if sign > 0 else Neg(Index(term.expr, n)) for n, sign in zip(order, signs)
            ]
            turning = order == (1, 0) and signs[0] != signs[1]
            yield term._replace(expr=Vector(tuple(items)), price=term.price + TURN + (not turning) / 2)


def results(slot: Slot, proposal: Proposal) -> Column:
    """The slot's values after the effect; NaN where its term has none."""
    value = slot.scope.column(proposal.value)
    if proposal.value.expr == NONE and not (slot.term.classes or slot.term.type == SYMBOL):
        return np.full(slot.old.shape, np.nan)
    return value if proposal.op == ":=" else applied(OPERATORS[proposal.op[0], 2], slot.old, value)
