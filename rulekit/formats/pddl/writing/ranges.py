"""Which integers a problem needs as objects, and the rows of the tables of arithmetic over them.

Attributes may take the values of one range. The tables reach further, as far as any term can from there, so
every test is exact. A plan that stores a value from that margin is shut out by the goal.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot
from rulekit.logic.operators import OPERATORS

ROOM = 2
"""How far past the integers of the task and the rules a value may go."""


class Sum(NamedTuple):
    """A constant plus signed attributes. None stands for an argument of the action."""

    constant: int
    parts: tuple[tuple[int, Slot | Applied | None], ...]


class Applied(NamedTuple):
    """An operator that has a table of its own."""

    op: str
    left: Sum
    right: Sum


class Interval(NamedTuple):
    low: int
    high: int

    @staticmethod
    def around(values: Iterable[int]) -> Interval:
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

    operands: dict[Applied, tuple[Interval, Interval]] = field(default_factory=dict)
    """What `intervals` found that each operator may be applied to."""

    def use(self, table: str, *arguments: str) -> tuple[str, ...]:
        self.uses[table, tuple(map(reserved.value_of, arguments))] = None
        return (table, *arguments)

    def intervals(self, held: Mapping[Slot, list[int]], constants: Iterable[int]) -> tuple[Interval, Interval]:
        """The values that attributes may take, and the wider range of the tables."""
        seen = Interval.around([*constants, *(value for values in held.values() for value in values)])
        allowed = Interval(seen.low - ROOM, seen.high + ROOM)
        bounds: dict[Slot | None, Interval] = {slot: Interval.around(values) for slot, values in held.items()}
        bounds[None] = allowed

        def reach(term: Sum) -> tuple[int, ...]:
            parts = [applied(part) if isinstance(part, Applied) else bounds.get(part) for _, part in term.parts]
            ends = [sorted(sign * end for end in part) for (sign, _), part in zip(term.parts, parts) if part]
            if len(ends) < len(parts):
                return ()  # No object has the attribute.
            return tuple(term.constant + sum(pair[side] for pair in ends) for side in (0, 1))

        def applied(term: Applied) -> Interval | None:
            if not (left := reach(term.left)) or not (right := reach(term.right)):
                return None
            self.operands[term] = Interval(*left), Interval(*right)
            if term.op == "*":
                return Interval.around(a * b for a in left for b in right)
            largest = max(map(abs, left if term.op == "div" else right))
            return Interval(-largest if min(*left, *right) < 0 else 0, largest)

        growths: dict[Slot, int] = {}
        while grown := {
            slot: wider
            for slot, term in self.stores
            if (ends := reach(term))
            and (wider := _clipped([*bounds.get(slot, ()), *ends], allowed)) != bounds.get(slot)
        }:
            for slot, wider in grown.items():
                growths[slot] = growths.get(slot, 0) + 1
                bounds[slot] = wider if growths[slot] < 5 else allowed  # What keeps growing, as a position does.
        stored = Interval.around([*seen, *(end for slot in self._varying(bounds) for end in bounds[slot])])
        return stored, Interval.around([*stored, *(end for term in self.terms for end in reach(term))])

    def _varying(self, bounds: Mapping[Slot | None, Interval]) -> list[Slot | None]:
        passed = any(part is None for term in self.terms for _, part in term.parts)
        return [slot for slot in bounds if slot is not None or passed]

    def rows(self, numbers: Interval) -> Iterator[tuple[str, tuple[int, ...]]]:
        """The rows of each table that its uses can look up."""
        for (op, _, _), (left, right) in self.operands.items():
            operator = OPERATORS[op, 2]
            pairs = ((a, b) for a in left.members for b in right.members if b or not operator.divides)
            rows = ((a, b, operator(a, b)) for a, b in pairs)
            yield from ((reserved.TABLES[op], row) for row in rows if all(n in numbers.members for n in row))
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
        applied = sum(len(left.members) * len(right.members) for left, right in self.operands.values())
        return width + applied + sum(int(width ** max(count, 0)) for count in free)


def _clipped(ends: Iterable[int], allowed: Interval) -> Interval:
    low, high = Interval.around(ends)
    return Interval(min(max(low, allowed.low), allowed.high), max(min(high, allowed.high), allowed.low))
