"""Which integers a problem needs as objects, and the rows of the tables of arithmetic over them.

Attributes may take the values of one range. The tables reach further, as far as any term can from there, so
every test is exact. A plan that stores a value from that margin is shut out by the goal.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot

_ROOM = 2
"""How far past the integers of the task and the rules a value may go."""


class Sum(NamedTuple):
    """A constant plus signed attributes. None stands for an argument of the action."""

    constant: int
    parts: tuple[tuple[int, Slot | None], ...]


class Interval(NamedTuple):
    low: int
    high: int

    @staticmethod
    def around(values: Iterable[int]) -> "Interval":
        listed = [*values] or [0]
        return Interval(min(listed), max(listed))

    @property
    def members(self) -> range:
        return range(self.low, self.high + 1)


@dataclass
class Ranges:
    terms: dict[Sum, None] = field(default_factory=dict)
    """Every term whose value some formula looks up."""
    stores: dict[tuple[Slot, Sum], None] = field(default_factory=dict)
    uses: dict[tuple[str, tuple[int | None, ...]], None] = field(default_factory=dict)
    """Each table that is used, with the arguments that are constants there."""

    def use(self, table: str, *arguments: str) -> tuple[str, ...]:
        self.uses[table, tuple(map(reserved.value_of, arguments))] = None
        return (table, *arguments)

    def intervals(self, held: Mapping[Slot, list[int]], constants: Iterable[int]) -> tuple[Interval, Interval]:
        """The values that attributes may take, and the wider range of the tables."""
        seen = Interval.around([*constants, *(value for values in held.values() for value in values)])
        allowed = Interval(seen.low - _ROOM, seen.high + _ROOM)
        bounds: dict[Slot | None, Interval] = {slot: Interval.around(values) for slot, values in held.items()}
        bounds[None] = allowed

        def reach(term: Sum) -> tuple[int, ...]:
            if not all(slot in bounds for _, slot in term.parts):
                return ()  # No object has the attribute.
            ends = [sorted(sign * end for end in bounds[slot]) for sign, slot in term.parts]
            return tuple(term.constant + sum(pair[side] for pair in ends) for side in (0, 1))

        growths: dict[Slot, int] = {}
        while grown := {
            slot: wider
            for slot, term in self.stores
            if slot in bounds and (wider := _clipped([*bounds[slot], *reach(term)], allowed)) != bounds[slot]
        }:
            for slot, wider in grown.items():
                growths[slot] = growths.get(slot, 0) + 1
                bounds[slot] = wider if growths[slot] < 5 else allowed  # What keeps growing, as a position does.
        stored = Interval.around([*seen, *(end for slot in self._varying(bounds) for end in bounds[slot])])
        return stored, Interval.around([*stored, *(end for term in self.terms for end in reach(term))])

    def _varying(self, bounds: Mapping[Slot | None, Interval]) -> list[Slot | None]:
        passed = any(slot is None for term in self.terms for _, slot in term.parts)
        return [slot for slot in bounds if slot is not None or passed]

    def rows(self, numbers: Interval) -> Iterator[tuple[str, tuple[int, ...]]]:
        """The rows of each table that its uses can look up."""
        for table, fixed in self.uses:
            first, second, *third = (numbers.members if value is None else [value] for value in fixed)
            if step := reserved.PLUS.fullmatch(table):
                yield from ((table, (a, a + int(step[1]))) for a in first if a + int(step[1]) in second)
            elif table == reserved.LESS:
                yield from ((table, (a, b)) for a in first for b in second if a < b)
            elif len(third[0]) == 1:
                yield from ((table, (a, c - a, c)) for c in third[0] for a in first if c - a in second)
            else:
                yield from ((table, (a, b, a + b)) for a in first for b in second if a + b in third[0])

    def size(self, numbers: Interval) -> int:
        """At most how many rows there are."""
        width = len(numbers.members)
        free = (fixed.count(None) - (table != reserved.LESS) for table, fixed in self.uses)
        return width + sum(int(width ** max(count, 0)) for count in free)


def _clipped(ends: Iterable[int], allowed: Interval) -> Interval:
    low, high = Interval.around(ends)
    return Interval(max(low, allowed.low), min(high, allowed.high))
