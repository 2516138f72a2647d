"""The effects that might explain what changed, and exactly where each is right and wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import log
from typing import Any

import numpy as np

from rulekit.learners.induction.coding import integer_length
from rulekit.learners.mdl.relational.masks import Mask, mask_of, members, owners, union
from rulekit.learners.mdl.relational.scope import Needs, Pattern, Scope, Term, needs_of
from rulekit.logic.formulas import Attr, Const, Not
from rulekit.logic.rules import Assign, Assignment, Delete, Effect, SetFact
from rulekit.logic.types import BOOL, Int
from rulekit.runtime.changes import Changes, Component, FactSlot, Presence, Slot, difference, objects_in, read
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.effects import writer
from rulekit.runtime.state import Id, State

MOST_EFFECTS = 200
"""The candidates of one action; those that explain the most changes are kept."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """An effect with what it writes. Each bit of its masks is one slot of one row, as `Evidence` numbers them."""

    effect: Effect
    length: float
    needs: Needs
    right: Mask
    wrong: Mask
    kept: Mask
    """Facts that it removes although they stay: wrong too, unless another effect adds them."""


class Evidence:
    """What followed each row of a scope."""

    def __init__(self, scope: Scope, following: Sequence[State]) -> None:
        self.scope = scope
        self.following = following
        self.differences = [_changes(before, after) for before, after in zip(scope.states, following)]
        slots = ((row, slot) for row, changes in enumerate(self.differences) for slot in changes)
        self._bits = {place: bit for bit, place in enumerate(slots)}
        self._rows = np.array([row for row, _ in self._bits], dtype=np.intp)
        self._compiler = Compiler(scope.vocabulary)
        self.changes: Mask = (1 << len(self._bits)) - 1
        """The slots that changed."""
        self.changed = self.rows(self.changes)
        """The rows in which any did."""

    def rows(self, slots: Mask) -> Mask:
        if len(self._rows) < len(self._bits):
            self._rows = np.array([row for row, _ in self._bits], dtype=np.intp)
        return owners(slots, self._rows)

    def slots(self, rows: Mask) -> Mask:
        """All slots of these rows that are numbered so far."""
        self.rows(0)
        return mask_of(np.flatnonzero(np.isin(self._rows, members(rows))))

    def changed_objects(self) -> list[set[Id]]:
        return [{id for slot in changes for id in objects_in(slot)} for changes in self.differences]

    def mistakes(self, together: Iterable[Candidate]) -> Mask:
        """The slots that an outcome of these effects gets wrong."""
        right = wrong = kept = 0
        for candidate in together:
            right, wrong, kept = right | candidate.right, wrong | candidate.wrong, kept | candidate.kept
        return wrong | (self.changes | kept) & ~right

    def explained(self, together: Iterable[Candidate]) -> Mask:
        """The rows in which one of these effects explains a change."""
        return self.rows(self.changes & union(candidate.right for candidate in together))

    def weigh(self, effect: Effect, length: float, needs: Needs) -> Candidate:
        """Run an effect in every row where its references have objects."""
        scope = self.scope
        write = writer((effect,), [term.variable.name for term in scope.terms if not term.named], self._compiler)
        right: list[int] = []
        wrong: list[int] = []
        kept: list[int] = []
        for row in members(scope.bound(needs)).tolist():
            write(scope.states[row], dict(scope.bindings[row]), written := Changes())
            for slot, value in written.values.items():
                removal = isinstance(slot, FactSlot) and not value
                verdict = right if read(self.following[row], slot) == value else kept if removal else wrong
                verdict.append(self._bits.setdefault((row, slot), len(self._bits)))
        return Candidate(effect, length, needs, mask_of(right), mask_of(wrong), mask_of(kept))

    def candidates(self, about: Term | None = None) -> list[Candidate]:
        """The plain effects over the terms that explain a change somewhere, or only those `about` one term."""
        scope = self.scope
        counts: Counter[tuple[Effect, tuple[Term, ...], float]] = Counter()
        for row, changes in enumerate(self.differences):
            proposals = (found for slot in changes for found in self._proposals(row, slot))
            counts.update(found for found in proposals if not about or about in found[1])
        ranked = sorted(counts, key=lambda found: (-counts[found], repr(found[0])))
        return [
            self.weigh(effect, scope.length(terms) + extra, needs_of(terms))
            for effect, terms, extra in ranked[:MOST_EFFECTS]
        ]

    def _proposals(self, row: int, slot: Slot) -> Iterator[tuple[Effect, tuple[Term, ...], float]]:
        """Each effect that makes this change, with its terms and the length of any constant in it."""
        for terms in product(*(self.scope.names[row].get(id, ()) for id in objects_in(slot))):
            match slot:
                case FactSlot(relation):
                    yield SetFact(Pattern(relation, terms).atom(), self.differences[row][slot]), terms, 0
                case Presence():
                    yield Delete(terms[0].expr), terms, 0
                case Component(cls, id, attribute):
                    new = self.following[row].group(cls).by_id[id][attribute]
                    yield from self._assignments(row, Attr(terms[0].expr, attribute), terms[0], new)

    def _assignments(
        self, row: int, target: Attr, owner: Term, new: Any
    ) -> Iterator[tuple[Effect, tuple[Term, ...], float]]:
        own = next((quantity for quantity in self.scope.quantities if quantity.expr == target), None)
        if own is None:  # Only some classes of the term have the attribute.
            return
        values: list[tuple[Assignment, Any]] = [(":=", new)]
        if isinstance(own.type, Int):
            values += [("+=", _minus(new, own.values[row])), ("-=", _minus(own.values[row], new))]
        for op, value in values:
            if op == ":=" or np.sum(value) > 0 or (op == "+=" and np.sum(value) == 0):
                yield Assign(op, target, Const(value)), (owner,), _constant_length(value) + (op == ":=")
            for other in self.scope.quantities:
                if other.type == own.type and other.values[row] == value:
                    yield Assign(op, target, other.expr), (owner, other.term), 1
        if own.type == BOOL:
            yield Assign(":=", target, Not(target)), (owner,), 2


def _changes(before: State, after: State) -> dict[Slot, Any]:
    """What changed, but for the facts that went with a deleted object."""
    changes = difference(before, after)
    gone = {slot.id for slot in changes if isinstance(slot, Presence)}
    return {s: v for s, v in changes.items() if not isinstance(s, FactSlot) or gone.isdisjoint(s.row)}


def _minus(left: Any, right: Any) -> Any:
    return tuple(a - b for a, b in zip(left, right)) if isinstance(left, tuple) else left - right


def _constant_length(value: Any) -> float:
    if isinstance(value, bool | str):
        return log(2)
    return sum(map(integer_length, value if isinstance(value, tuple) else [value]))
