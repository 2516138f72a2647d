"""Which attribute or function each numeric fluent, and each predicate about a value, stands for."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot
from rulekit.formats.pddl.reading.signature import Signature
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, error, function_name, head
from rulekit.logic.schema import Attribute, Function
from rulekit.logic.types import BOOL, INT, NUMBER, Int, Objects, Type

Skeletons = Mapping[Word, tuple[Type, ...]]
"""Declared names with their places."""

_COMPONENT = re.compile(r"(.+)-(\d{1,9})")
_TALLIES = (reserved.COST, reserved.REWARD)


class Fluents:
    """Gathers `player-position-0` and `player-position-1` into the attribute `position: int[2]`."""

    def __init__(self, domain: Document, signature: Signature, encoded: bool, predicates: Skeletons) -> None:
        self.functions: dict[str, Function] = {}
        self._domain, self._signature, self._encoded = domain, signature, encoded
        self._words = {_owner(kind): word for word, kind in reversed(signature.types.exact.items())}
        self._attributes: dict[tuple[str, str], Attribute] = {}
        self._predicates = predicates
        self._names = {*predicates, *map(head, domain.items(":functions"))}

    def attributes(self, cls: str) -> tuple[Attribute, ...]:
        return tuple(attribute for (owner, _), attribute in self._attributes.items() if owner == cls)

    def of_predicate(self, name: Word, places: tuple[Type, ...]) -> Slot | None:
        """The slot that `(door-color ?d ?v - rk-symbol)` or `(door-open ?d)` is about. None for a relation."""
        owner = _owner(places[0]) if places else None
        if (flag := self._flag(name)) and len(places) - len(owners := self._predicates[flag]) in (0, 1):
            kind, objects = (*places, BOOL)[len(owners)], tuple(p for p in owners if isinstance(p, Objects))
            if flag.startswith(reserved.UNSET) and objects == owners == places[: len(owners)]:
                return self._function(name, objects, kind)
            if owner and len(owners) == 1:
                return self._attribute(name, Objects((owner,)), kind, prefixed=True)
        if owner and len(places) == 2 and not isinstance(places[1], Objects):
            return self._attribute(name, Objects((owner,)), places[1], prefixed=True)
        if self._encoded and owner and len(places) == 1 and name.startswith(self._prefix(owner)):
            return self._attribute(name, Objects((owner,)), BOOL, prefixed=True)
        return None

    def declare_numbers(self, declared: Skeletons) -> None:
        """A fluent of one object is an attribute, and any other a function."""
        signature = self._signature
        roots = [form for key in (":action", ":derived") for form in self._domain.forms(key)]
        uses = {*_uses(roots, {name for name in _TALLIES if not declared.get(Word(name))})}
        signature.tallies = {name for name in _TALLIES if not declared.get(Word(name)) and (name, False) not in uses}
        owned: dict[Word, Objects] = {}
        others: dict[Word, tuple[Objects, ...]] = {}
        for name, written in declared.items():
            places = tuple(place for place in written if isinstance(place, Objects))
            if name in signature.tallies or name == reserved.VALUE:
                continue
            if places != written:
                raise error(f"the arguments of the function `{name}` must be objects", name)
            if len(places) == 1 and self._are_disjoint(places[0]) and not self._flag(name).startswith(reserved.UNSET):
                owned[name] = places[0]
            else:
                others[name] = places
        prices = {
            name for name in declared if (name, True) in uses and (name, False) not in uses and self._size(name) == 1
        }
        decimals = prices | {name for name in declared if f"{reserved.DECIMAL}{name}" in self._predicates}
        rests = {name: name.removeprefix(self._prefix(owner.classes[0])) for name, owner in owned.items()}
        shared = Counter(rest for name, rest in rests.items() if rest != name)
        for name, rest in rests.items():
            prefixed = rest != name and (shared[rest] > 1 or self._component(name) is not None)
            signature.functions.add(
                name, self._attribute(name, owned[name], NUMBER if name in decimals else INT, prefixed, name in prices)
            )
        # What an export stores in a vector or takes from an `rk-int` must be whole. `widening` sees to the rest.
        whole = self._encoded or any(self._size(name) > 1 for name in declared if name in owned or self._flag(name))
        for name, places in others.items():
            signature.functions.add(
                name, self._function(name, places, INT if whole and name not in decimals else NUMBER)
            )

    def _flag(self, name: str) -> Word:
        """The predicate that says where this has no value, or an empty word."""
        stems = (name, found[0]) if (found := self._component(name)) else (name,)
        flags = (Word(prefix + stem) for stem in stems for prefix in (reserved.NONE, reserved.UNSET))
        return next((flag for flag in flags if flag in self._predicates), Word())

    def _are_disjoint(self, owner: Objects) -> bool:
        below = [cls for own in owner.classes for cls in self._signature.schema.with_subclasses([own])]
        return len(below) == len({*below})

    def _prefix(self, cls: str) -> str:
        return f"{self._words[cls]}-"

    def _component(self, name: str) -> tuple[str, int, int] | None:
        """The stem, index and size for `position-1`, if all the components before it are declared too."""
        if not (found := _COMPONENT.fullmatch(name)):
            return None
        size = next(n for n in range(len(self._names) + 1) if f"{found[1]}-{n}" not in self._names)
        return (found[1], int(found[2]), size) if int(found[2]) < size else None

    def _size(self, name: str) -> int:
        return found[2] if (found := self._component(name)) else 1

    def _attribute(self, name: Word, owner: Objects, kind: Type, prefixed: bool, optional: bool = False) -> Slot:
        stem, index, size = (prefixed and kind == INT and self._component(name)) or (name, 0, 1)
        prefix = self._prefix(owner.classes[0])
        start = len(prefix) if prefixed and stem.startswith(prefix) else 0
        attribute = self._domain.names.get(stem) or name.typed[start : len(stem)]
        declared = Attribute(
            attribute, Int(size) if kind == INT else kind, optional or bool(self._flag(name)), span=name.span
        )
        for cls in owner.classes:
            if self._attributes.setdefault((cls, attribute), declared) is not declared and size == 1:
                raise error(f"{cls} already has an attribute `{attribute}`", name)
        return self._noted(name, Slot(owner.classes[0], attribute, index if size > 1 else None, kind, (owner,)))

    def _function(self, name: Word, places: tuple[Objects, ...], kind: Type) -> Slot:
        stem, index, size = (kind == INT and self._flag(name) and self._component(name)) or (name, 0, 1)
        function = self._domain.names.get(stem) or name.typed[: len(stem)]
        function += "_" * (name in self._predicates and not self._flag(name))
        self.functions[function] = Function(function, places, Int(size) if kind == INT else kind, span=name.span)
        return self._noted(name, Slot("", function, index if size > 1 else None, kind, places))

    def _noted(self, name: Word, slot: Slot) -> Slot:
        if flag := self._flag(name):
            self._signature.flags[flag] = slot
        return slot


def _uses(forms: Iterable[Item], tallies: set[str], in_cost: bool = False) -> Iterator[tuple[str, bool]]:
    """Each word that may name a function, and whether it stands in what an action costs or earns."""
    for form in forms:
        match form:
            case ["increase" | "decrease", fluent, amount] if function_name(fluent) in tallies:
                yield from _uses([amount], tallies, in_cost=True)
            case Form() if head(form) == ":action":
                yield from _uses(form[2:], tallies)
            case Form():
                yield head(form), in_cost
                numeric = head(form) in ("=", "<", "<=", ">", ">=", "+", "-", "*", "/", "assign", "increase")
                yield from _uses([part for part in form if numeric or isinstance(part, Form)], tallies, in_cost)
            case Word():
                yield form, in_cost


def _owner(kind: Type) -> str | None:
    return kind.classes[0] if isinstance(kind, Objects) and len(kind.classes) == 1 else None
