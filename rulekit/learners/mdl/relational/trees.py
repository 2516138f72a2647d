"""The decision tree that describes some rows most briefly. Its paths are contexts that exclude one another."""

from collections.abc import Callable, Sequence
from functools import cache
from heapq import nsmallest
from typing import NamedTuple

from rulekit.learners.mdl.relational.masks import Mask
from rulekit.learners.mdl.relational.scope import Test

_DEEPEST = 12
_RIVALS = (3, 2, 2)
"""How many tests are each grown to the end, level by level; below these, one."""
_PATIENCE = 2
"""The splits in a row that may lose, in the hope that a later one pays for them."""
_SPLIT = 1.0

Path = tuple[tuple[Test, bool], ...]


class Leaf(NamedTuple):
    path: Path
    rows: Mask


class Tree(NamedTuple):
    length: float
    leaves: list[Leaf]


def shortest_tree(rows: Mask, tests: Sequence[Test], leaf_length: Callable[[Mask], float]) -> Tree:
    """Grow greedily, with rivals near the root, and keep a split only if the whole is shorter for it."""

    @cache
    def promising(rows: Mask) -> list[tuple[float, Test]]:
        splits: dict[Mask, Test] = {}
        for test in tests:  # The shortest come first.
            if side := min(rows & test.mask, rows & ~test.mask):
                splits.setdefault(side, test)
        lengths = ((_SPLIT + t.length + leaf_length(s) + leaf_length(rows & ~s), t) for s, t in splits.items())
        return nsmallest(max(_RIVALS), lengths, key=lambda split: split[0])

    @cache
    def grow(rows: Mask, depth: int, patience: int) -> Tree:
        best = Tree(whole := leaf_length(rows), [Leaf((), rows)])
        if depth == _DEEPEST or not tests or whole <= _SPLIT + tests[0].length:
            return best
        for length, test in promising(rows)[: _RIVALS[depth] if depth < len(_RIVALS) else 1]:
            left = _PATIENCE if length < whole else patience - 1
            if left >= 0 and _SPLIT + test.length < best.length:
                sides = {True: rows & test.mask, False: rows & ~test.mask}
                trees = {holds: grow(side, depth + 1, left) for holds, side in sides.items()}
                total = _SPLIT + test.length + sum(tree.length for tree in trees.values())
                if total < best.length - 1e-9:
                    below = ((holds, leaf) for holds, tree in trees.items() for leaf in tree.leaves)
                    best = Tree(total, [Leaf(((test, holds), *leaf.path), leaf.rows) for holds, leaf in below])
        return best

    return grow(rows, 0, _PATIENCE)
