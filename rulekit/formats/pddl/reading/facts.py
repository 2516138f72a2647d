"""Ground facts, as problems and trajectories list them, and the objects' attributes among them."""

from collections.abc import Callable, Container, Iterable, Mapping
from itertools import product
from typing import NamedTuple

from rulekit.errors import RulekitError, Span
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot, slots_of, vector
from rulekit.formats.pddl.reading.formulas import constant, is_number
from rulekit.formats.pddl.reading.signature import Predicate, Signature, check_arity, places_of
from rulekit.formats.pddl.reading.syntax import Form, Item, Word, error, function_name, head
from rulekit.logic.schema import Schema
from rulekit.logic.types import BOOL, Objects, Value
from rulekit.runtime.state import Object, Row, State

_TABLES = (reserved.SUM, reserved.LESS, reserved.OUTSIDE, reserved.AFTER, *reserved.TABLES.values())

Identify = Callable[[Word, Objects, Form], str]
"""The id of the object that a word names, where a form needs one of these classes."""


class Held(NamedTuple):
    relation: str
    row: Row


class Stored(NamedTuple):
    owners: Row
    slot: Slot
    value: Value
    span: Span


def ground(item: Item, signature: Signature, identify: Identify) -> Held | Stored | None:
    """What one item of a state says. None if it says nothing: a false fact, a table, a derived fact."""
    match item:
        case Word():
            return ground(signature.bare_atom(item, "a fact"), signature, identify)
        case ["not", [Word(), *_]] | ["=", [reserved.VALUE, *_], _]:
            return None
        case ["=", fluent, _] if function_name(fluent) in signature.tallies:
            return None
        case ["=", Word() as name, amount]:
            return ground(Form.at([item[0], Form.at([name], name.span), amount], item.span), signature, identify)
        case ["=", [Word() as name, *_] as fluent, amount]:
            assert isinstance(fluent, Form)
            slot = signature.functions[name]
            check_arity(fluent, len(slot.places))
            owners = tuple(identify(word, place, fluent) for word, place in zip(plain_words(fluent), slot.places))
            if not isinstance(value := constant(amount), int) and slot.index is not None:
                raise error("a component of a vector is a whole number", amount)
            return Stored(owners, slot, value, item.span)
        case ["at", time, Form()] if is_number(time):
            raise error("timed initial literals are not supported", item)
        case ["probabilistic" | "oneof" | "unknown", Word(), Form(), *_] | ["oneof" | "unknown", Form(), *_]:
            raise error("an uncertain initial state is not supported", item)
        case [Word() as name, *_] if name in signature.flags:
            slot = signature.flags[name]
            check_arity(item, len(slot.places))
            return Stored(
                tuple(identify(w, place, item) for w, place in zip(plain_words(item), slot.places)),
                slot,
                None,
                item.span,
            )
        case [Word() as name, *_] if not name.startswith(reserved.PREFIX) or signature.predicates.get(name):
            return _fact(item, signature.predicates[name], signature, identify)
        case [Word() as name, *_] if (
            name in _TABLES or reserved.PLUS.fullmatch(name) or name.startswith(reserved.SPARE)
        ):
            return None
    known = head(item).startswith(reserved.PREFIX)
    raise error(f"`{head(item)}` cannot hold in a state" if known else "expected a fact such as `(on a b)`", item)


def _fact(form: Form, predicate: Predicate | Slot, signature: Signature, identify: Identify) -> Held | Stored | None:
    places = places_of(predicate)
    check_arity(form, len(places))
    words = plain_words(form)
    ids = tuple(identify(word, place, form) for word, place in zip(words, places) if isinstance(place, Objects))
    if isinstance(predicate, Predicate):
        return None if predicate.derived else Held(predicate.name, ids)
    if isinstance(predicate.type, Objects):
        return Stored(ids[:-1], predicate, ids[-1], form.span)
    value = predicate.type == BOOL or signature.value(words[-1], predicate.type)
    return Stored(ids, predicate, value, form.span)


def plain_words(form: Form) -> list[Word]:
    """The arguments of a ground form."""
    for item in form[1:]:
        if not isinstance(item, Word) or item[0] in "?:":
            raise error("expected the name of an object", item)
    return [item for item in form[1:] if isinstance(item, Word)]


def state_of(
    classes: Mapping[str, str],
    stored: Iterable[Stored],
    schema: Schema,
    place: Callable[[str], Span],
    fluents: Container[str] = (),
) -> State:
    """The objects with their attributes, and the values of functions.

    An attribute that is not listed is false if it is boolean, `none` if it is optional or among the numeric
    `fluents`, which PDDL may leave unset, and else an error.
    """
    given: dict[tuple[bool, str, Row], dict[int | None, Value]] = {}
    unset = set()
    for owners, slot, value, span in stored:
        if value is None:
            unset.add((*slot.key, owners))
        elif given.setdefault((*slot.key, owners), {}).setdefault(slot.index, value) != value:
            raise RulekitError(f"`{' '.join(map(str, owners)) or 'the state'}` is given two values for `{slot}`", span)
    slots = {cls: slots_of(schema, cls) for cls in schema.class_named}
    objects = []
    for id, cls in classes.items():
        attributes: dict[str, Value] = {}
        for slot in slots.get(cls, ()):
            parts = given.get((True, slot.name, (id,)), {})
            if (*slot.key, (id,)) in unset:
                attributes[slot.name] = None
            elif slot.index in parts or slot.type == BOOL:
                attributes[slot.name] = _whole(parts) if parts else False
            elif slot.name in schema.omissible.get(cls, ()) and not parts:
                attributes[slot.name] = schema.omissible[cls][slot.name]
            elif slot.name in fluents and slot.index is None:
                attributes[slot.name] = None
            else:
                raise RulekitError(f"`{id}` is given no value for `{slot}`", place(id))
        objects.append(Object(id, cls, attributes))
    for function in (function for function in schema.functions if function.type == BOOL):
        places = [
            [id for id, cls in classes.items() if cls in schema.with_subclasses(p.classes)] for p in function.places
        ]
        for row in product(*places):
            given.setdefault((False, function.name, row), {None: False})
    kept = (key for key in given if not key[0] and key not in unset and all(id in classes for id in key[2]))
    values = [(key[1], *key[2], _whole(given[key])) for key in kept]
    return State.of(objects, (), values)


def _whole(parts: Mapping[int | None, Value]) -> Value:
    return parts[None] if None in parts else vector(parts[index] for index in sorted(parts, key=lambda n: n or 0))
