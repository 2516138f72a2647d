"""Telling references from other attributes. Data spells both as plain strings and integers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from rulekit.logic.schema import Attribute, Class, Function, Schema
from rulekit.logic.types import INT, SYMBOL, Objects, Type
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

_FEWEST_IDS = 4
_COVERED = 0.8
"""Integers are ids only if there are several, and they are nearly all the ids of one class."""


def with_references(schema: Schema, transitions: Sequence[Transition], declared: Schema | None = None) -> Schema:
    """The schema, in which whatever always holds the id of an object of the same state is a reference.

    What was `declared` stays as it is.
    """
    declared = declared or Schema()
    deleted = {before.cls for t in transitions for before, after in t.changed_objects() if after is None}

    def attribute(cls: Class, own: Attribute) -> Attribute:
        shared = any(own.name in schema.attributes(other.name) for other in schema.classes if other is not cls)
        if cls.name not in declared.class_named and (own.type == SYMBOL or (own.type == INT and not shared)):
            own = replace(
                own,
                type=_referred(
                    own.type,
                    transitions,
                    lambda s: [t[own.name] for t in s.group(cls.name) if own.name in t.attributes],
                ),
            )
        mortal = isinstance(own.type, Objects) and deleted & {*schema.with_subclasses(own.type.classes)}
        return replace(own, optional=True) if mortal else own

    def function(own: Function) -> Function:
        if own.name in declared.function_named or own.type != SYMBOL:
            return own
        return replace(
            own, type=_referred(own.type, transitions, lambda s: [e[-1] for e in s.values if e[0] == own.name])
        )

    classes = (replace(cls, attributes=tuple(attribute(cls, own) for own in cls.attributes)) for cls in schema.classes)
    return replace(schema, classes=tuple(classes), functions=tuple(map(function, schema.functions)))


def _referred(type: Type, transitions: Sequence[Transition], values_in: Callable[[State], list[Any]]) -> Type:
    classes: dict[str, None] = {}
    held, ids, steps = set[Any](), set[Any](), Counter[int]()
    for transition in transitions:
        before, after = values_in(transition.state), values_in(transition.next)
        for state, values in ((transition.state, before), (transition.next, after)):
            for value in values:
                if value is not None:
                    if not (thing := state.find(value)) or (type == INT and classes.keys() - {thing.cls}):
                        return type
                    classes[thing.cls] = None
            if type == INT:
                held.update(values)
                ids.update(id for cls in classes for id in state.group(cls).by_id)
        if type == INT and len(before) == len(after):
            steps.update(new - old for old, new in zip(before, after) if None not in (old, new) and old != new)
    counting = sum(count for _, count in islice(steps.most_common(), 2)) > _COVERED * steps.total() > 0
    if not classes or (type == INT and (counting or len(held) < max(_FEWEST_IDS, _COVERED * len(ids)))):
        return type
    return Objects(tuple(classes))
