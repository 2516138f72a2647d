"""The sets of kinds that a condition may name at a low price, since the frames show that they belong together."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial, reduce
from itertools import combinations, islice, permutations

import networkx as nx
import numpy as np

from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.frames.grids import OUTSIDE, Grids, Kinds
from rulekit.learners.induction.frames.motion import follows, home, wraps

MOST_LAYERS = 4
_BALANCED = 0.5
"""The share of a family's comings and goings that another must make up for, to be one with it."""


class KindSets:
    def __init__(self, before: Grids, after: Grids) -> None:
        self._before, self._after = before, after
        signs = before.layout.signs
        self._changed = np.flatnonzero(before.codes != after.codes)
        seen = [signs.kinds[n] for n in np.flatnonzero(np.bincount(before.codes) > 0)]
        seen += [signs.kinds[n] for n in np.unique(after.codes[self._changed])]
        self.all = sorted(frozenset().union(*seen) - {OUTSIDE})
        self._together = {pair for kinds in seen for pair in combinations(sorted(kinds), 2)}
        self._changes = {kind: self._differences(frozenset([kind])) for kind in self.all}
        self.changing = frozenset(kind for kind in self.all if self._changes[kind])
        self.families = self._families()
        """Kinds that turn into one another, such as a hero asleep and awake. Every changing kind is in one."""
        self.layers = self._layers()
        """Kinds that never share a cell, and so may well block one another."""
        self.unions = [*self._unions()]
        self.twins = {
            own: frozenset().union(*filter(partial(self._coincide, own), self.families)) for own in self.families
        }
        """For each family, the kinds of all that are always in just the same cells."""
        self.wrapping = [family for family in self.families if wraps(family, before, after)]
        """The families for which opposite edges are joined."""
        self.singles = [family for family in self.families if self.single(family)]
        self.followers = {own for own, leader in permutations(self.singles, 2) if follows(own, leader, before, after)}
        """They are put where their leader was, which is no move of their own."""
        self.homes = {own: cell for own in self.singles if (cell := home(own, before, after))}
        """For single things that return to one cell, that cell."""

    def rivals(self, kinds: Kinds) -> list[str]:
        """The other kinds that never share a cell with these."""
        return [kind for kind in self.all if kind not in kinds and self._apart(kinds, frozenset([kind]))]

    def single(self, kinds: Kinds) -> bool:
        """Whether no frame has two objects of these kinds."""
        return bool(self._before.counts(kinds).max() < 2)

    def _coincide(self, one: Kinds, other: Kinds) -> bool:
        return all(np.array_equal(grids.cells(one), grids.cells(other)) for grids in (self._before, self._after))

    def _gained(self, kinds: Kinds) -> Ints:
        after, before = (grids.holds(kinds, self._changed) for grids in (self._after, self._before))
        return np.subtract(after, before, dtype=np.int64)

    def _differences(self, kinds: Kinds) -> int:
        return int(np.count_nonzero(self._gained(kinds)))

    def _imbalance(self, kinds: Kinds) -> float:
        """By how much their number changes, over all steps."""
        frames = self._before.layout.frame(self._changed)
        return float(np.abs(np.bincount(frames, self._gained(kinds))).sum())

    def _apart(self, one: Kinds, other: Kinds) -> bool:
        return not any((min(a, b), max(a, b)) in self._together for a in one for b in other)

    def _families(self) -> list[Kinds]:
        imbalance = {frozenset([kind]): self._imbalance(frozenset([kind])) for kind in sorted(self.changing)}
        # Where many kinds turn into one another at random, no two of them make up for each other.
        unsteady = [family for family in imbalance if imbalance[family]]
        apart = len(unsteady) > 2 and all(self._apart(*pair) for pair in combinations(unsteady, 2))
        if apart and not self._imbalance(whole := frozenset[str]().union(*unsteady)):
            return [*(family for family in imbalance if family not in unsteady), whole]
        gains: dict[tuple[Kinds, Kinds], float] = {}

        def gain(one: Kinds, other: Kinds) -> float:
            least = min(imbalance[one], imbalance[other])
            if not least or not self._apart(one, other):
                return 0
            balanced = (imbalance[one] + imbalance[other] - self._imbalance(one | other)) / 2
            in_place = (self._differences(one) + self._differences(other) - self._differences(one | other)) / 2
            return (
                (balanced > _BALANCED * least)
                * (balanced + min(in_place, balanced))
                / max(imbalance[one], imbalance[other])
            )

        while True:
            gains = {pair: gains[pair] if pair in gains else gain(*pair) for pair in combinations(imbalance, 2)}
            if not gains or not gains[best := max(gains, key=gains.__getitem__)]:
                return [*imbalance]
            for family in best:
                del imbalance[family]
            imbalance[best[0] | best[1]] = self._imbalance(best[0] | best[1])

    def _layers(self) -> list[Kinds]:
        apart: nx.Graph[str] = nx.Graph()
        apart.add_nodes_from(self.all)
        apart.add_edges_from(pair for pair in combinations(self.all, 2) if pair not in self._together)
        cliques = [frozenset(clique) for clique in islice(nx.find_cliques(apart), 1000) if len(clique) > 1]
        cliques.sort(key=lambda clique: (-sum(map(self._changes.__getitem__, clique)), sorted(clique)))
        return cliques[:MOST_LAYERS]

    def _unions(self) -> Iterator[Kinds]:
        """Of each layer: what changes, what does not, and either without one family."""
        for layer in self.layers:
            yield from (layer & self.changing, layer - self.changing)
        busiest = sorted(self.families, key=lambda family: -self._differences(family))[:2]
        for layer in self.layers[:2]:
            for family in busiest:
                yield from (layer - family, layer & self.changing - family)


def noun(kinds: Kinds) -> str:
    """What the names of some kinds have in common, such as `crate` in `redcrate` and `bluecrate`."""

    def common(one: str, other: str) -> str:
        start, _, size = SequenceMatcher(None, one, other).find_longest_match()
        return one[start : start + size]

    shared = reduce(common, sorted(kinds)).strip("_ ")
    return shared if len(shared) > 3 or len(kinds) == 1 else ""
