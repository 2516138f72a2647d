"""Local search for the formula that, with its exceptions, most briefly says in which trials an effect happened.

A set of trials is a Python integer with a bit for each. All the tests are scored at once, as rows of one matrix.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations
from operator import and_, or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.mdl.coding import CONCENTRATION, counts_length
from rulekit.learners.mdl.conditions.features import Feature
from rulekit.learners.mdl.conditions.library import Known, formula_length
from rulekit.learners.mdl.language import ALWAYS, NEVER, Formula, Gate, Query, Test, gate, negated
from rulekit.learners.mdl.observations.data import Mask

MISS = 3.0
"""The extra length of a change that its guard does not allow: it has to be spelled out."""
BEAM = 4
CLAUSE = 5
"""The most tests that one step may add."""
PATIENCE = 40_000
"""The effort after which a search stops where it is. One unit takes about as long as listing a query."""


def data_length(hits: int, fires: int, positives: int, size: int) -> float:
    """Which trials were positive, given a guard that holds in `fires` of them and `hits` of the positive ones."""
    misses = positives - hits
    return counts_length((hits, fires - hits)) + counts_length((misses, size - fires - misses)) + MISS * misses


def bits_of(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


class _Slot(NamedTuple):
    """A place for a new part: the formula would then hold in `fixed`, and in `open` where that part does."""

    fixed: int
    open: int
    saved: float
    filled: Callable[[Formula], Formula]


class Search:
    def __init__(
        self,
        positive: Mask,
        features: Iterable[Feature],
        given: Iterable[tuple[Test, Mask]],
        known: Known,
        caution: float,
    ) -> None:
        self._size, self._positive = len(positive), bits_of(positive)
        self.effort = 0.0
        self._everything = (1 << self._size) - 1
        shortest: dict[int, tuple[float, int, Query | Gate, float]] = {}
        priced = [(test.query, test.length, caution * formula_length(test, known), mask) for test, mask in given]
        self._entries = {query: (bits_of(mask), price) for query, _, price, mask in priced}
        for query, length, price, mask in (
            *priced,
            *((f.query, f.length, caution * f.length, f.mask) for f in features),
        ):
            bits = bits_of(mask)
            split = bits ^ self._everything if bits & 1 else bits
            if split and (split not in shortest or price < shortest[split][0]):
                shortest[split] = price, bits, query, length
        self._tests = list(shortest.values())
        self._prices = np.array([test[0] for test in self._tests] * 2)
        self._matrix = self._words([test[1] for test in self._tests])
        steps = np.arange(self._size)
        self._one, self._both = (np.append(0, np.log(steps + n * CONCENTRATION).cumsum()) for n in (1, 2))

    def best(self, starts: Sequence[Formula]) -> Formula:
        """Descend from each start, and then from the best formula without each of its parts."""
        best = min((self._descend(start) for start in dict.fromkeys([*starts, ALWAYS, NEVER])), key=self.length)
        while isinstance(best, Gate) and len(smaller := [*self._removals(best)]) > 2:
            shaken = min((self._descend(self._grown(less, best) or less) for less in smaller[:8]), key=self.length)
            if self.length(shaken) > self.length(best) - 0.01:
                break
            best = shaken
        return best

    def length(self, formula: Formula) -> float:
        bits = self._bits(formula)
        return self._price(formula) + float(self._data((bits & self._positive).bit_count(), bits.bit_count()))

    def _descend(self, formula: Formula) -> Formula:
        length = self.length(formula)
        while self._tests and self.effort < PATIENCE:
            step = min([*self._removals(formula), self._filled(formula)], key=self.length)
            if formula == NEVER or self.length(step) > length - 0.01:
                step = min([step, self._grown(formula) or step], key=self.length)
            if self.length(step) > length - 0.01:
                break
            formula, length = step, self.length(step)
        return formula

    def _filled(self, formula: Formula) -> Formula:
        """The best formula that has one more test, or one test in place of a part or two."""
        slots = [*self._slots(formula, self._bits(formula), self._everything, lambda new: new)]
        hits, fires = self._counts([slot.open for slot in slots])
        hits += np.array([[(slot.fixed & self._positive).bit_count()] for slot in slots])
        fires += np.array([[slot.fixed.bit_count()] for slot in slots])
        lengths = self._data(hits, fires) + self._prices - np.array([[slot.saved] for slot in slots])
        place, test = divmod(int(lengths.argmin()), len(self._prices))
        return slots[place].filled(self._test(test))

    def _slots(self, node: Formula, whole: int, care: int, put: Callable[[Formula], Formula]) -> Iterator[_Slot]:
        """The slots at and below a node, whose value decides that of the whole in the trials `care`."""
        fixed, bits = whole & ~care, self._bits(node)
        yield _Slot(fixed, care, self._price(node), put)
        yield _Slot(fixed, care & bits, 0, lambda new: put(gate(True, (node, new))))
        yield _Slot(fixed | care & bits, care & ~bits, 0, lambda new: put(gate(False, (node, new))))
        if isinstance(node, Gate):
            places = range(len(node.parts))
            for chosen in (*combinations(places, 1), *combinations(places[:6], 2)):
                inner, swap = self._without(node, chosen, care, put)
                if len(chosen) == 1:
                    yield from self._slots(node.parts[chosen[0]], whole, inner, swap)
                elif len(places) > 2:
                    yield _Slot(whole & ~inner, inner, sum(self._price(node.parts[n]) for n in chosen), swap)

    def _without(
        self, node: Gate, chosen: Sequence[int], care: int, put: Callable[[Formula], Formula]
    ) -> tuple[int, Callable[[Formula], Formula]]:
        """Where some parts of a gate matter, and how to put another in their place."""
        rest = [part for n, part in enumerate(node.parts) if n not in chosen]
        others = self._bits(Gate(node.conjunctive, tuple(rest)))
        before, after = rest[: chosen[0]], rest[chosen[0] :]
        inner = care & (others if node.conjunctive else ~others)
        return inner, lambda new: put(gate(node.conjunctive, [*before, new, *after]))

    def _removals(self, formula: Formula) -> Iterator[Formula]:
        if isinstance(formula, Gate):
            for n, part in enumerate(formula.parts):
                for less in (Gate(formula.conjunctive), *self._removals(part)):
                    yield gate(formula.conjunctive, (*formula.parts[:n], less, *formula.parts[n + 1 :]))

    def _grown(self, formula: Formula, unlike: Formula | None = None) -> Formula | None:
        """The best formula with a new clause: one more case in which it holds, or one more exception."""
        bits, found = self._bits(formula), []
        if missed := self._positive & ~bits:
            found += [gate(False, (formula, clause)) for clause in self._clauses(self._everything & ~bits, missed)]
        if wrong := bits & ~self._positive:
            found += [gate(True, (formula, negated(clause))) for clause in self._clauses(bits, wrong)]
        avoided = None if unlike is None else self._price(unlike)
        return min((new for new in found if self._price(new) != avoided), key=self.length, default=None)

    def _clauses(self, care: int, wanted: int) -> Iterator[Formula]:
        """Conjunctions that pick out `wanted` from `care`, grown in a beam by the information that they gain."""
        beam: list[tuple[tuple[Formula, ...], int, float]] = [((), care, 0.0)]
        start, seen = np.log(wanted.bit_count() / care.bit_count()), {care}
        for _ in range(CLAUSE):
            hits, fires = self._counts([bits for _, bits, _ in beam])
            hits = hits if wanted & self._positive else fires - hits
            prices = self._prices + np.array([[price] for _, _, price in beam])
            gains = hits * (np.log((hits + 0.01) / (fires + 0.02)) - start) - prices / 4
            gains[(hits == 0) | (fires == np.array([[bits.bit_count()] for _, bits, _ in beam]))] = -np.inf
            longer: list[tuple[tuple[Formula, ...], int, float]] = []
            for place in np.argsort(-gains, axis=None, kind="stable")[: 3 * BEAM].tolist():
                row, column = divmod(place, len(self._prices))
                if gains[row, column] == -np.inf or len(longer) == BEAM:
                    break
                test = self._test(column)
                if (bits := beam[row][1] & self._bits(test)) not in seen:
                    seen.add(bits)
                    longer.append(((*beam[row][0], test), bits, prices[row, column]))
                    yield gate(True, longer[-1][0])
            if not (beam := [entry for entry in longer if entry[1] & ~wanted]):
                break

    def _counts(self, sets: Sequence[int]) -> tuple[NDArray[Any], NDArray[Any]]:
        """For each set, and each test and then each negation: how many positive trials, and how many in all."""
        masks = [*(bits & self._positive for bits in sets), *sets]
        self.effort += len(masks) * len(self._tests) * (self._matrix.shape[1] + 8) / 20_000
        held = np.array(
            [np.bitwise_count(self._matrix & row).sum(axis=1, dtype=np.int64) for row in self._words(masks)]
        )
        counts = np.hstack([held, np.array([[bits.bit_count()] for bits in masks]) - held])
        return counts[: len(sets)], counts[len(sets) :]

    def _data(self, hits: Any, fires: Any) -> Any:
        """`data_length`, from tables."""
        one, both, misses, rest = self._one, self._both, self._positive.bit_count() - hits, self._size - fires
        return (
            both[fires] - one[hits] - one[fires - hits] + both[rest] - one[misses] - one[rest - misses] + MISS * misses
        )

    def _test(self, column: int) -> Test:
        price, bits, query, length = self._tests[column % len(self._tests)]
        self._entries[query] = bits, price
        return Test(query, column < len(self._tests), length)

    def _bits(self, formula: Formula) -> int:
        if isinstance(formula, Test):
            bits = self._entries[formula.query][0]
            return bits if formula.holds else bits ^ self._everything
        parts = map(self._bits, formula.parts)
        return reduce(and_, parts, self._everything) if formula.conjunctive else reduce(or_, parts, 0)

    def _price(self, formula: Formula) -> float:
        if isinstance(formula, Test):
            return self._entries[formula.query][1]
        return sum(map(self._price, formula.parts))

    def _words(self, sets: Sequence[int]) -> NDArray[np.uint64]:
        width = (self._size + 63) // 64
        packed = b"".join(bits.to_bytes(8 * width, "little") for bits in sets)
        return np.frombuffer(packed, np.uint64).reshape(len(sets), width)
