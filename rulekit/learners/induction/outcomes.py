"""The distribution over candidate outcomes that describes a set of examples most briefly."""

from __future__ import annotations

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.induction import constants
from rulekit.learners.induction.dataset import Column, Ints, Mask, keys, spread
from rulekit.learners.induction.grammar.scope import Names
from rulekit.logic.formulas import Expr
from rulekit.logic.rules import Effect

Words = NDArray[np.uint64]
"""A set of examples, or one in each row, as bits."""
Bits = int
"""A set of examples, for quick work on one at a time."""

_ROUNDS, _FINAL_ROUNDS = 6, 300
"""Of expectation maximisation, which is only needed where several outcomes explain one example."""
_MOST_GUESSED = 5


class Candidate(NamedTuple):
    """Effects that may be an outcome of a rule."""

    effects: tuple[Effect, ...]
    price: float
    names: Names
    likelihood: Column
    """For each row, the probability that they give to what was observed."""


class Distribution(NamedTuple):
    length: float
    """Of itself and of its examples."""
    weights: dict[int | None, float]
    """The probability of each candidate, by its number. None is noise."""
    term: tuple[Expr, Names] | None = None
    """If given, the probability of the first of two candidates."""

    @property
    def certain(self) -> bool:
        return len(self.weights) == 1 and None not in self.weights


class Examples:
    """The rows of a target, sorted into kinds: rows of one kind are explained alike by every candidate.

    Each kind fills whole words, so that one pass over a set of bits counts them all. The first candidate is `nothing`.
    """

    def __init__(self, candidates: Sequence[Candidate], noise: Column, rows: Mask) -> None:
        """`noise` is the length of spelling out each row, and `rows` are those that count."""
        self.candidates, self.size = candidates, len(rows)
        used = np.flatnonzero(rows)
        table = np.column_stack([*(c.likelihood[used] for c in candidates), np.exp(-np.round(noise[used]))])
        _, first, kinds, sizes = np.unique(keys(table), return_index=True, return_inverse=True, return_counts=True)
        self.likelihoods: Column = table[first]
        """For each kind, under each candidate and, last, under noise."""
        self._prices = np.array([*(candidate.price for candidate in candidates), constants.NOISE])
        by_candidate = self.likelihoods.T[:-1].copy()
        self._explains = (by_candidate > 0).astype(float)
        self._explained = self._explains.max(axis=0, initial=0)
        """For each kind, 1 if any candidate explains it."""
        self._logs = np.log(np.where(by_candidate > 0, by_candidate, self.likelihoods[:, -1] / 8))
        words = -(-sizes // 64)
        self._starts = np.cumsum(words) - words
        self.words = int(words.sum())
        self._rows, self._places = used[np.argsort(kinds, kind="stable")], spread(64 * self._starts, sizes)[1]
        self._kinds = [((1 << size) - 1) << (64 * start) for start, size in zip(self._starts.tolist(), sizes.tolist())]
        self.all: Bits = sum(self._kinds)
        self._distributions: dict[tuple[int, ...], Distribution] = {}

    def packed(self, masks: Mask) -> Words:
        """Masks over the rows of the table, as sets of examples."""
        spaced = np.zeros((len(masks), 64 * self.words), bool)
        spaced[:, self._places] = masks[:, self._rows]
        return np.packbits(spaced, axis=1, bitorder="little").view(np.uint64)

    def mask(self, bits: Bits) -> Mask:
        mask = np.zeros(self.size, bool)
        mask[self._rows] = np.unpackbits(self.as_words(bits).view(np.uint8), bitorder="little")[self._places]
        return mask

    def as_words(self, bits: Bits) -> Words:
        return np.frombuffer(bits.to_bytes(8 * self.words, "little"), np.uint64)

    def counts(self, bits: Bits) -> tuple[int, ...]:
        return tuple([(bits & kind).bit_count() for kind in self._kinds])

    def counts_within(self, sets: Words, bits: Bits) -> Column:
        """For each set, how many examples of each kind it shares with `bits`."""
        return np.add.reduceat(
            np.bitwise_count(sets & self.as_words(bits)), self._starts, axis=1, dtype=np.int32
        ).astype(float)

    def distribution(self, bits: Bits) -> Distribution:
        """With constant probabilities."""
        if (counts := self.counts(bits)) not in self._distributions:
            self._distributions[counts] = self._fitted(np.array(counts, float))
        return self._distributions[counts]

    def _fitted(self, counts: Column) -> Distribution:
        """Add one candidate after another while that shortens the description. What none explains is noise."""
        likelihoods, counts = self.likelihoods[counts > 0], counts[counts > 0]
        whole = (likelihoods[:, :-1] == 1).all(axis=0)
        if whole.any():
            number = int(np.where(whole, self._prices[:-1], np.inf).argmin())
            return Distribution(self._prices[number], {number: 1.0})
        chosen = np.zeros(likelihoods.shape[1], bool)
        best = Distribution(self._prices[-1] + constants.CHANCE - counts @ np.log(likelihoods[:, -1]), {None: 1.0})
        while len(options := np.flatnonzero(~chosen[:-1] & likelihoods[:, :-1].any(axis=0))):
            subsets = np.tile(chosen, (len(options), 1))
            subsets[np.arange(len(options)), options] = True
            subsets[:, -1] = (subsets[:, :-1] @ likelihoods[:, :-1].T == 0).any(axis=1)
            weights, lengths = _mixtures(subsets, likelihoods, counts, _ROUNDS)
            extra = subsets.sum(axis=1) - 1
            lengths += subsets @ self._prices + constants.CHANCE * (extra > 0) + extra * log(counts.sum()) / 2
            if lengths[n := lengths.argmin()] >= best.length:
                break
            chosen = subsets[n]
            best = Distribution(lengths[n], _by_number(weights[n], chosen))
        return best

    def shares(self, bits: Bits, distribution: Distribution) -> dict[int | None, float]:
        """How many of the examples each outcome of their distribution is expected to account for."""
        counts, chosen = np.array(self.counts(bits), float), np.zeros((1, self.likelihoods.shape[1]), bool)
        chosen[0, [-1 if number is None else number for number in distribution.weights]] = True
        weights, _ = _mixtures(chosen, self.likelihoods[counts > 0], counts[counts > 0], _FINAL_ROUNDS)
        return _by_number(weights[0] * counts.sum(), chosen[0])

    def estimates(self, counts: Column) -> Column:
        """Roughly the length of `distribution` for each row of counts, all at once."""
        totals, lengths = row_sums(counts), np.zeros(len(counts))
        rows = np.flatnonzero(totals)
        _, explained, rest = self._likeliest(counts.take(rows, axis=0), rows, lengths)
        left = np.flatnonzero(row_sums(rest))
        rows, explained, rest = rows[left], explained.take(left, axis=0), rest.take(left, axis=0)
        if not len(rows):
            return lengths
        shares, going = list[np.ndarray](), np.arange(len(rows))
        for turn in range(1, _MOST_GUESSED):
            if not len(going := going[(rest @ self._explained)[going] > 0]):
                break
            number, taken, rest[going] = self._likeliest(rest.take(going, axis=0), rows[going], lengths)
            shares.append(np.bincount(going, row_sums(taken), len(rows)))
            if turn == 1:  # An example that both outcomes explain says nothing about their odds.
                explained[going] *= 1 - self._explains.take(number, axis=0)
        table = np.array([row_sums(explained), *shares, row_sums(rest)])
        entropy = -(table * np.log(np.maximum(table, 1) / table.sum(axis=0))).sum(axis=0)
        parameters = (table[1:] > 0).sum(axis=0) * np.log(totals[rows]) / 2
        lengths[rows] += constants.CHANCE + entropy + parameters - rest @ np.log(self.likelihoods[:, -1])
        return lengths

    def _likeliest(self, counts: Column, rows: Ints, lengths: Column) -> tuple[Ints, Column, Column]:
        """For each row of counts: the best single candidate, which is paid for; what it explains; the rest."""
        number = (counts @ self._logs.T - self._prices[:-1]).argmax(axis=1)
        explained = counts * self._explains.take(number, axis=0)
        lengths[rows] += self._prices[number] - row_sums(explained * self._logs.take(number, axis=0))
        return number, explained, counts - explained


def row_sums(table: Column) -> Column:
    """For short rows, this is several times as fast as `sum(axis=1)`."""
    return table @ np.ones(table.shape[1])


def _mixtures(subsets: Mask, likelihoods: Column, counts: Column, rounds: int) -> tuple[Column, Column]:
    """For each subset of the outcomes, their likeliest probabilities, and the length of the examples under those."""
    weights, shares = subsets / subsets.sum(axis=1, keepdims=True), counts / counts.sum()
    for _ in range(rounds):
        weights *= (shares / (weights @ likelihoods.T)) @ likelihoods
    return weights, -np.log(weights @ likelihoods.T) @ counts


def _by_number(values: Column, chosen: Mask) -> dict[int | None, float]:
    return {None if n == len(chosen) - 1 else n: float(values[n]) for n in np.flatnonzero(chosen).tolist()}
