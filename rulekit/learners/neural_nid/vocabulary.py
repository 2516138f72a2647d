"""What a network can tell apart, read from its weights: these are the invented predicates."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from rulekit.learners.neural_nid.covering import Box, Test
from rulekit.learners.neural_nid.layout import Cell
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.situations import Situations
from rulekit.learners.neural_nid.tying import clusters

ACTION, CLUSTER, FIRST_AXIS = 0, 1, 2
"""The first columns of a table of situations. After the axes comes a column for each kind of neighbour."""
_FEW = 4


class Vocabulary:
    def __init__(self, network: Network) -> None:
        self.layout = layout = network.layout
        self.kinds = clusters(network.rows(None))
        """The clusters of kinds."""
        self.bands = [clusters(network.rows(axis)) for axis in range(len(layout.axes))]
        """For each axis, the clusters of coordinates, counted from its low end."""
        self.cuts = [{c for band in bands for c in band if c and c - 1 not in band} for bands in self.bands]
        """For each axis, the coordinates that are in another cluster than the one before."""
        by_kind = network.settings.edge == "kinds"
        seen_alike = clusters(network.M[0]) if by_kind else [list(range(len(layout.kinds)))]
        self.neighbours = [
            (offset, sorted(kind for group in chosen for kind in seen_alike[group]))
            for offset, channels in enumerate(network.channels[0])
            if channels.any()
            for chosen in (range(len(seen_alike)), *_subsets(range(len(seen_alike))))
        ]
        """An offset, and kinds of which one may be there."""
        self.first_neighbour = FIRST_AXIS + len(layout.axes)

    def table(self, situations: Situations) -> NDArray[np.int64]:
        """A row for each situation, with all that the network can tell of it."""
        cluster_of = {kind: index for index, kinds in enumerate(self.kinds) for kind in kinds}
        nearby = situations.nearby.numpy()
        return np.column_stack(
            [
                situations.action.numpy(),
                [cluster_of[kind] for kind in situations.kind.tolist()],
                situations.cell.numpy(),
                *(nearby[:, offset, kinds].any(axis=1) for offset, kinds in self.neighbours),
            ]
        )

    def clusters_of(self, cls: str) -> list[int]:
        """The clusters that have a kind of this class."""
        classes = [{self.layout.kinds[kind].cls for kind in kinds} for kinds in self.kinds]
        return [index for index, present in enumerate(classes) if cls in present]

    def tests(self, cls: str) -> Iterator[Test]:
        """What a rule for this class may ask; the more readable tests first."""
        yield from (Test(ACTION, chosen) for chosen in _subsets(range(len(self.layout.actions))))
        yield from (Test(CLUSTER, chosen) for chosen in _subsets(self.clusters_of(cls)))
        reach = max(self.layout.offsets[-1])
        for column, (axis, cuts) in enumerate(zip(self.layout.axes, self.cuts), FIRST_AXIS):
            near_ends = [cut for step in range(1, reach + 1) for cut in (step, len(axis) - step)]
            for cut in (*sorted(cuts), *near_ends):
                yield Test(column, frozenset(range(cut)))
                yield Test(column, frozenset(range(cut, len(axis))))
        for column in range(self.first_neighbour, self.first_neighbour + len(self.neighbours)):
            yield Test(column, frozenset([False]))
            yield Test(column, frozenset([True]))

    def room_for(self, steps: Sequence[Cell]) -> Box:
        """Where the transition maps let an object take all these steps."""
        box = {}
        for column, (axis, parts) in enumerate(zip(self.layout.axes, zip(*steps)), FIRST_AXIS):
            first = max(0, -min(parts)) * axis.stops_low
            last = len(axis) - max(0, *parts) * axis.stops_high
            box[column] = frozenset(range(first, last))
        return box


def _subsets(values: Sequence[int]) -> list[frozenset[int]]:
    """All proper subsets of a few values. Of many: the single values, and all but one."""
    sizes = range(1, len(values)) if len(values) <= _FEW else (1, len(values) - 1)
    return [frozenset(chosen) for size in sizes for chosen in combinations(values, size)]
