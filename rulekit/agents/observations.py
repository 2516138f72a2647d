"""The states of a task as vectors of numbers, all of one length."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit import limits
from rulekit.agents.bounds import Limits, limits_of
from rulekit.errors import RulekitError
from rulekit.logic.dependencies import Feature, created_classes, writes
from rulekit.logic.formulas import Const
from rulekit.logic.nodes import walk
from rulekit.logic.types import BOOL, NUMBER, SYMBOL, Int, Objects, Type, size_of
from rulekit.planning.relevance import parts_of
from rulekit.runtime.changes import Component, FactSlot, Presence, Slot, ValueSlot, difference, feature_of, read
from rulekit.runtime.members import members
from rulekit.runtime.model import Model
from rulekit.runtime.state import Row, State
from rulekit.runtime.transition import Action

Observation = NDArray[Any]

_MOST_CHOICES = 1_000_000
"""Of ground actions, and of facts and values that an observation has a place for."""


class _Field(NamedTuple):
    name: str
    slot: Slot
    type: Type = BOOL
    optional: bool = False
    may_go: bool = False
    """Whether its object may be missing."""

    @property
    def columns(self) -> list[str]:
        size = size_of(self.type)
        parts = [f"{self.name}[{n}]" for n in range(size)] if size > 1 else [self.name]
        return [f"{self.name} is set"] * self.optional + parts


class Encoding:
    """A symbol is its place in a sorted list, and a reference that of its object. What is missing is all 0."""

    def __init__(self, model: Model, everything: State, starts: Sequence[State], actions: Sequence[Action]) -> None:
        """`everything` has all the objects that there may be."""
        self._fields = [(field, len(field.columns)) for field in _fields(model, everything, starts)]
        self.columns = [column for field, _ in self._fields for column in field.columns]
        self.dtype: Any = np.float64 if any(field.type == NUMBER for field, _ in self._fields) else np.int64
        schema = model.schema
        values = [
            value
            for state in starts
            for thing in state.objects
            for name, value in thing.attributes.items()
            if name not in schema.references.get(thing.cls, ())
        ]
        values += [
            entry[-1] for state in starts for entry in state.values if entry[0] not in schema.reference_functions
        ]
        values += [node.value for node in walk(model) if isinstance(node, Const)]
        self._symbols = {name: n for n, name in enumerate(sorted({v for v in values if isinstance(v, str)}))}
        self._objects = {thing.id: n for n, thing in enumerate(everything.objects)}
        numeric = (f.slot for f, _ in self._fields if f.type == NUMBER or isinstance(f.type, Int))
        classes = {slot.cls for slot in numeric if isinstance(slot, Component)}
        known = limits_of(model, starts, actions, classes) if classes else {}
        ends = [pair for field, _ in self._fields for pair in self._bounds(field, known)]
        table: Any = np.array(ends, self.dtype).reshape(-1, 2)
        self.low, self.high = table.T

    def _bounds(self, field: _Field, known: Limits) -> Iterator[tuple[Any, Any]]:
        yield from [(0, 1)] * (field.optional + (field.type == BOOL))
        if field.type == SYMBOL or isinstance(field.type, Objects):
            yield 0, max(len(self._symbols if field.type == SYMBOL else self._objects) - 1, 0)
        elif field.type != BOOL:
            name = field.slot.attribute if isinstance(field.slot, Component) else ""
            for n in range(len(field.columns) - field.optional):
                low, high = known.get((name, n), (-limits.INTEGER, limits.INTEGER))
                yield (min(low, 0), max(high, 0)) if field.optional or field.may_go else (low, high)

    def of(self, state: State) -> Observation:
        numbers: list[Any] = []
        for (_, slot, type, optional, _), width in self._fields:
            if (value := read(state, slot)) is None:
                numbers += [0] * width
                continue
            if type == SYMBOL or isinstance(type, Objects):
                value = self._symbols.get(value, -1) if type == SYMBOL else self._objects.get(value, -1)
            numbers += [1] * optional + [*(value if isinstance(value, tuple) else [value])]
        return np.array(numbers, self.dtype)


class FrameEncoding:
    """Height x width x a channel for each of the model's kinds."""

    dtype: Any = np.bool_

    def __init__(self, model: Model, start: State, kinds: Sequence[str]) -> None:
        """`kinds` are the channels, if they are given."""
        own = [cls for cls in model.schema.class_named if "position" in model.schema.attributes(cls)]
        self.columns = [*kinds] or own
        self.low: Observation = np.zeros_like(self.of(start))
        self.high: Observation = ~self.low

    def of(self, state: State) -> Observation:
        return np.stack([*map(state.mask, self.columns)], axis=-1)


def _fields(model: Model, everything: State, starts: Sequence[State]) -> Iterator[_Field]:
    """For all that the rules change, or in which the starts differ."""
    schema = model.schema
    differing = {feature_of(slot) for start in starts[1:] for slot in difference(starts[0], start)}
    coming = {f.name for f in differing if f.kind == "objects" and f.name in schema.class_named}
    changing = writes(model, model).union(differing, *(parts_of(c, model) for c in coming | created_classes(model)))
    things = [thing for thing in everything.objects if thing.cls in schema.class_named]
    for thing in things:
        if Feature("objects", thing.cls) in changing:
            yield _Field(f"{thing.cls} {thing.id} exists", Presence(thing.cls, thing.id))
    for thing in things:
        declared = schema.declared(thing.cls)
        for name in {**thing.attributes, **declared}:
            if Feature("attribute", thing.cls, name) in changing and (own := declared.get(name)) and not own.hidden:
                slot, may_go = Component(thing.cls, thing.id, name, None), Feature("objects", thing.cls) in changing
                yield _Field(f"{thing.cls} {thing.id}.{name}", slot, own.type, own.optional, may_go)
    count = 0

    def rows(name: str, places: Sequence[Objects]) -> Iterator[tuple[str, Row]]:
        nonlocal count
        ids = [[thing.id for thing in members(everything, place.classes, schema)] for place in places]
        refuse_past_limit(count := count + prod(map(len, ids)), "possible facts")
        return ((f"{name}({', '.join(map(str, row))})", row) for row in product(*ids))

    for relation in schema.relations:
        if Feature("relation", name := relation.name) in changing:
            yield from (_Field(text, FactSlot(name, row)) for text, row in rows(name, relation.places))
    for function in schema.functions:
        if Feature("function", name := function.name) in changing:
            for text, row in rows(name, function.places):
                yield _Field(text, ValueSlot(name, row, None), function.type, optional=True)


def refuse_past_limit(count: int, what: str) -> None:
    if count > _MOST_CHOICES:
        raise RulekitError(f"this task has {count:,} {what}, and an environment can have {_MOST_CHOICES:,}")
