"""What the words of a PDDL file stand for."""

from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from rulekit.errors import RulekitError, counted, suggest
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot, Spelling
from rulekit.formats.pddl.reading.syntax import Form, Item, Word, error
from rulekit.logic.formulas import Const, Named
from rulekit.logic.renaming import loosely
from rulekit.logic.rules import Theory
from rulekit.logic.schema import ActionType, Schema
from rulekit.logic.types import BOOL, INT, SYMBOL, Objects, Type, Value

T = TypeVar("T")

VALUE_TYPES: dict[str, Type] = {reserved.INT: INT, reserved.SYMBOL: SYMBOL, reserved.BOOL: BOOL}


@dataclass(frozen=True)
class Predicate:
    """A relation, or else a definition, by its name in the model."""

    name: str
    places: tuple[Type, ...]
    derived: bool = False


class Words(Generic[T]):
    """The declared words of one kind. A loose one is also found in another case, or with other `-` and `_`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.exact: dict[str, T] = {}
        self._loose: dict[str, T] = {}

    def add(self, word: str, meaning: T, *aliases: str) -> None:
        self.exact.setdefault(word, meaning)
        for alias in aliases:
            self._loose.setdefault(loosely(alias), meaning)

    def get(self, word: str) -> T | None:
        if word in self.exact or word.startswith(reserved.PREFIX):
            return self.exact.get(word)
        return self._loose.get(loosely(word))

    def __getitem__(self, word: Word) -> T:
        if (meaning := self.get(word)) is None:
            raise error(f"the {self.kind} `{word}` is not declared{suggest(word, self.exact)}", word)
        return meaning


@dataclass
class Signature:
    schema: Schema
    types: Words[Type] = field(default_factory=lambda: Words("type"))
    predicates: Words[Predicate | Slot] = field(default_factory=lambda: Words("predicate"))
    flags: dict[str, Slot] = field(default_factory=dict)
    """The predicates that say where an attribute or a function has no value."""
    functions: Words[Slot] = field(default_factory=lambda: Words("function"))
    objects: Words[Named | Const] = field(default_factory=lambda: Words("object"))
    actions: Words[ActionType] = field(default_factory=lambda: Words("action"))
    class_of: dict[str, str] = field(default_factory=dict)
    """The class of each object, by its name in the model."""
    tallies: set[str] = field(default_factory=set)
    """Those of `total-cost` and `reward` that are no function of the model, but the sum of its costs or rewards."""
    any_symbols: bool = False
    """Whether an undeclared word may be a symbol. A problem may use one that the model never mentions."""

    @staticmethod
    def of(model: Theory) -> "Signature":
        """The words that an export of the model uses, in any encoding."""
        schema, tables, numeric = model.schema, Spelling(model, False), Spelling(model, True)
        signature = Signature(schema, class_of={o.name: o.cls for o in schema.objects}, any_symbols=True)
        for word, kind in VALUE_TYPES.items():
            signature.types.add(word, kind)
        for spelling in (tables, numeric):
            for name, word in spelling.types.items():
                signature.types.add(word, Objects((name,)), name)
            for relation in schema.relations:
                name = relation.name
                signature.predicates.add(spelling.predicates[name], Predicate(name, relation.places), name)
            for definition in model.definitions:
                name, places = definition.name, tuple(p.type for p in definition.parameters)
                signature.predicates.add(spelling.predicates[name], Predicate(name, places, True), name)
            for slot, word in spelling.slots.items():
                aliases = (word, f"{word}-0") if slot.index is None else (word,)
                signature.predicates.add(word, replace(slot, type=INT) if slot.is_number else slot, *aliases)
                signature.flags[spelling.unset(slot)] = slot
                if slot.is_number:
                    signature.functions.add(word, slot, *aliases, *[slot.name] * (not slot.cls))
            for name, word in spelling.objects.items():
                signature.objects.add(word, Named(name), name)
            for name, word in spelling.symbols.items():
                signature.objects.add(word, Const(name))
            for name, word in spelling.actions.items():
                signature.actions.add(word, schema.action_named[name], name)
        for slot in (slot for slot in numeric.slots if slot.is_number and slot.index is None and slot.cls):
            # A fluent of `(either truck ship)` is an attribute of each.
            owners = tuple(other.cls for other in numeric.slots if other.name == slot.name and other.cls)
            signature.functions.add(slot.name.lower(), replace(slot, places=(Objects(owners),)), slot.name)
        signature.tallies = {name for name in (reserved.COST, reserved.REWARD) if not signature.functions.get(name)}
        signature.types.add("object", Objects(schema.topmost(schema.class_named)))
        return signature

    def type(self, written: Item) -> Type:
        match written:
            case Word():
                return self.types[written]
            case ["either", *options] if options:
                kinds = [self.type(option) for option in options]
                if all(isinstance(kind, Objects) for kind in kinds):
                    classes = (cls for kind in kinds if isinstance(kind, Objects) for cls in kind.classes)
                    return Objects(self.schema.topmost(classes))
        raise error("expected a type, or `(either TYPE...)`", written)

    def value(self, word: Word, kind: Type) -> Value:
        """The integer, truth value or symbol that an object stands for."""
        if kind == SYMBOL:
            known = self.objects.get(word)
            return known.value if isinstance(known, Const) and isinstance(known.value, str) else str(word)
        truths = {name: truth for truth, name in reserved.TRUTH.items()}
        value = truths.get(word) if kind == BOOL else reserved.value_of(word)
        if value is None:
            wanted = "`rk-true` or `rk-false`" if kind == BOOL else "an integer such as `n3` or `m1`"
            raise error(f"expected {wanted}, not `{word}`", word)
        return value

    def bare_atom(self, word: Word, expected: str) -> Form:
        """PPDDL lets a predicate without arguments go without parentheses."""
        if self.predicates.get(word) is None:
            raise error(f"expected {expected} in parentheses, not `{word}`", word)
        return Form.at([word], word.span)

    def object(self, word: Word) -> tuple[str, Objects]:
        """The id and the class of a declared object."""
        known = self.objects[word]
        if not isinstance(known, Named):
            raise error(f"expected an object, but `{word}` is a value", word)
        return known.name, Objects((self.class_of[known.name],))

    def within(self, kind: Objects, wanted: Objects) -> bool:
        return {*self.schema.with_subclasses(wanted.classes)}.issuperset(kind.classes)

    def overlap(self, first: Type, second: Type) -> bool:
        """Whether something can be of both types."""
        if isinstance(first, Objects) and isinstance(second, Objects):
            below = self.schema.with_subclasses
            return first == second or not set(below(first.classes)).isdisjoint(below(second.classes))
        return first == second


def places_of(predicate: Predicate | Slot) -> tuple[Type, ...]:
    if isinstance(predicate, Predicate):
        return predicate.places
    return predicate.places if predicate.type == BOOL else (*predicate.places, predicate.type)


def check_arity(form: Form, wanted: int) -> None:
    if len(form) - 1 != wanted:
        raise error(f"`{form[0]}` takes {counted(wanted, 'argument')}, not {len(form) - 1}", form)


def wrong_type(word: Word, found: Type, form: Form, wanted: Type) -> RulekitError:
    return error(f"`{word}` is of type {_shown(found)}, but `{form[0]}` needs {_shown(wanted)} here", word)


def _shown(kind: Type) -> str:
    if isinstance(kind, Objects):
        return " or ".join(kind.classes)
    return next((word for word, known in VALUE_TYPES.items() if known == kind), reserved.INT)
