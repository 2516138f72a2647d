"""The states of a task as vectors of numbers, all of one length."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulekit.errors import RulekitError
from rulekit.logic.dependencies import Feature, writes
from rulekit.logic.formulas import Const
from rulekit.logic.nodes import walk
from rulekit.logic.schema import Schema
from rulekit.logic.types import BOOL, NUMBER, SYMBOL, Int, Objects, Type
from rulekit.planning.relevance import created_classes, parts_of
from rulekit.runtime.changes import Component, FactSlot, Presence, Slot, ValueSlot, read
from rulekit.runtime.model import Model
from rulekit.runtime.state import Id, Row, State

Observation = NDArray[Any]

_MOST_CHOICES = 1_000_000
"""Of ground actions, and of facts and values that an observation has a place for."""


class _Field(NamedTuple):
    name: str
    slot: Slot
    type: Type = BOOL
    optional: bool = False

    @property
    def columns(self) -> list[str]:
        size = self.type.size if isinstance(self.type, Int) else 1
        parts = [f"{self.name}[{n}]" for n in range(size)] if size > 1 else [self.name]
        return [f"{self.name} is set"] * self.optional + parts


class Encoding:
    """A symbol is its place in a sorted list, and a reference that of its object. What is missing is all 0."""

    def __init__(self, model: Model, everything: State) -> None:
        """`everything` has all the objects that there may be."""
        self._fields = [(field, len(field.columns)) for field in _fields(model, everything)]
        self.columns = [column for field, _ in self._fields for column in field.columns]
        self.dtype: Any = np.float64 if any(field.type == NUMBER for field, _ in self._fields) else np.int64
        schema = model.schema
        values = [
            value
            for thing in everything.objects
            for name, value in thing.attributes.items()
            if name not in schema.references.get(thing.cls, ())
        ]
        values += [entry[-1] for entry in everything.values if entry[0] not in schema.reference_functions]
        values += [node.value for node in walk(model) if isinstance(node, Const)]
        self._symbols = {name: n for n, name in enumerate(sorted({v for v in values if isinstance(v, str)}))}
        self._objects = {thing.id: n for n, thing in enumerate(everything.objects)}

    def of(self, state: State) -> Observation:
        numbers: list[Any] = []
        for (_, slot, type, optional), width in self._fields:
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

    def __init__(self, model: Model) -> None:
        self.columns = [cls for cls in model.schema.class_named if "position" in model.schema.attributes(cls)]

    def of(self, state: State) -> Observation:
        return np.stack([*map(state.mask, self.columns)], axis=-1)


def _fields(model: Model, everything: State) -> Iterator[_Field]:
    schema = model.schema
    changing = writes(model, model).union(*(parts_of(cls, model) for cls in created_classes(model)))
    things = [thing for thing in everything.objects if thing.cls in schema.class_named]
    for thing in things:
        if Feature("objects", thing.cls) in changing:
            yield _Field(f"{thing.cls} {thing.id} exists", Presence(thing.cls, thing.id))
    for thing in things:
        declared = schema.declared(thing.cls)
        for name in {**thing.attributes, **declared}:
            if Feature("attribute", thing.cls, name) in changing and not declared[name].hidden:
                slot = Component(thing.cls, thing.id, name, None)
                yield _Field(f"{thing.cls} {thing.id}.{name}", slot, declared[name].type, declared[name].optional)
    count = 0

    def rows(name: str, places: Sequence[Objects]) -> Iterator[tuple[str, Row]]:
        nonlocal count
        ids = [members(schema, everything, place.classes) for place in places]
        refuse_past_limit(count := count + prod(map(len, ids)), "possible facts")
        return ((f"{name}({', '.join(map(str, row))})", row) for row in product(*ids))

    for relation in schema.relations:
        if Feature("relation", name := relation.name) in changing:
            yield from (_Field(text, FactSlot(name, row)) for text, row in rows(name, relation.places))
    for function in schema.functions:
        if Feature("function", name := function.name) in changing:
            for text, row in rows(name, function.places):
                yield _Field(text, ValueSlot(name, row, None), function.type, optional=True)


def members(schema: Schema, state: State, classes: Sequence[str]) -> list[Id]:
    return [thing.id for cls in schema.with_subclasses(classes) for thing in state.group(cls)]


def refuse_past_limit(count: int, what: str) -> None:
    if count > _MOST_CHOICES:
        raise RulekitError(f"this task has {count:,} {what}, and an environment can have {_MOST_CHOICES:,}")
