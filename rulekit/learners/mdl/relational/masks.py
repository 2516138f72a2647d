"""Sets of numbered rows, as the bits of an integer."""

from collections.abc import Iterable
from functools import reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

Mask = int
Numbers = NDArray[np.intp]


def mask_of(rows: list[int] | Numbers) -> Mask:
    bits = np.bincount(np.asarray(rows, dtype=np.intp)) > 0
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def members(mask: Mask) -> Numbers:
    packed = np.frombuffer(mask.to_bytes((mask.bit_length() + 7) // 8, "little"), dtype=np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


def owners(mask: Mask, owner: Numbers) -> Mask:
    """The rows of another table that these rows belong to."""
    return mask and mask_of(owner[members(mask)])


def union(masks: Iterable[Mask]) -> Mask:
    return reduce(or_, masks, 0)


def intersection(masks: Iterable[Mask], within: Mask) -> Mask:
    return reduce(and_, masks, within)
