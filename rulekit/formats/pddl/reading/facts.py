"""Ground facts, as problems and trajectories list them, and the objects' attributes among them."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from rulekit.errors import RulekitError, Span
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot, slots_of
from rulekit.formats.pddl.reading.formulas import integer, is_number
from rulekit.formats.pddl.reading.signature import Predicate, Signature, check_arity, places_of
from rulekit.formats.pddl.reading.syntax import Form, Item, Word, error, head
from rulekit.logic.schema import Schema
from rulekit.logic.types import BOOL, Objects, Value
from rulekit.runtime.state import Object, Row

_TABLES = (reserved.SUM, reserved.LESS, reserved.OUTSIDE)

Identify = Callable[[Word, Objects, Form], str]
"""The id of the object that a word names, where a form needs one of these classes."""


class Held(NamedTuple):
    relation: str
    row: Row


class Stored(NamedTuple):
    owner: str
    slot: Slot
    value: Value
    span: Span


def ground(item: Item, signature: Signature, identify: Identify) -> Held | Stored | None:
    """What one item of a state says. None if it says nothing: a false fact, a table, a derived fact."""
    match item:
        case Word():
            return ground(signature.flag(item, "a fact"), signature, identify)
        case ["not", [Word(), *_]] | ["=", [reserved.VALUE | "total-cost" | "reward", *_], _]:
            return None
        case ["=", [Word() as name, *_] as fluent, amount]:
            assert isinstance(fluent, Form)
            slot = signature.functions[name]
            check_arity(fluent, 1)
            owner = identify(plain_words(fluent)[0], Objects((slot.cls,)), fluent)
            return Stored(owner, slot, integer(amount), item.span)
        case ["at", time, Form()] if is_number(time):
            raise error("timed initial literals are not supported", item)
        case ["probabilistic" | "oneof" | "unknown", Word(), Form(), *_] | ["oneof" | "unknown", Form(), *_]:
            raise error("an uncertain initial state is not supported", item)
        case [Word() as name, *_] if not name.startswith(reserved.PREFIX) or signature.predicates.get(name):
            return _fact(item, signature.predicates[name], signature, identify)
        case [Word() as name, *_] if name in _TABLES or reserved.PLUS.fullmatch(name):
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
    value = predicate.type == BOOL or signature.value(words[1], predicate.type)
    return Stored(ids[0], predicate, value, form.span)


def plain_words(form: Form) -> list[Word]:
    """The arguments of a ground form."""
    for item in form[1:]:
        if not isinstance(item, Word) or item[0] in "?:":
            raise error("expected the name of an object", item)
    return [item for item in form[1:] if isinstance(item, Word)]


def objects_of(
    classes: Mapping[str, str], stored: Iterable[Stored], schema: Schema, place: Callable[[str], Span]
) -> list[Object]:
    """The objects with their attributes. One that is not listed is false if it is boolean, and else an error."""
    values: dict[tuple[str, Slot], Value] = {}
    for owner, slot, value, span in stored:
        if values.setdefault((owner, slot), value) != value:
            raise RulekitError(f"`{owner}` is given two values for `{slot}`", span)
    slots = {cls: slots_of(schema, cls) for cls in schema.class_named}
    objects = []
    for id, cls in classes.items():
        parts: dict[str, list[Value]] = {}
        for slot in slots.get(cls, ()):
            if (id, slot) not in values and slot.type != BOOL:
                raise RulekitError(f"`{id}` is given no value for `{slot}`", place(id))
            parts.setdefault(slot.attribute, []).append(values.get((id, slot), False))
        attributes = {name: found[0] if len(found) == 1 else vector(found) for name, found in parts.items()}
        objects.append(Object(id, cls, attributes))
    return objects


def vector(components: Iterable[Value]) -> tuple[int, ...]:
    return tuple(component for component in components if isinstance(component, int))
