"""The types, constants, predicates and functions of a domain, as a schema."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from rulekit import limits
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot
from rulekit.formats.pddl.reading.signature import VALUE_TYPES, Predicate, Signature
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, error, head, is_cost, typed_list
from rulekit.logic.formulas import Const, Named
from rulekit.logic.schema import Attribute, Class, NamedObject, Relation, Schema
from rulekit.logic.types import BOOL, INT, Int, Objects, Type

_COMPONENT = re.compile(r"(.+)-(\d{1,9})")
_KNOWN = {
    *(reserved.SUM, reserved.LESS, reserved.REACHED, reserved.OUTSIDE, reserved.OVERFLOW),
    *(reserved.NOISE, reserved.DELETED, reserved.NEVER, reserved.ENDLESS),
}


def declared(domain: Document) -> Signature:
    """The signature of a domain. Its schema has no actions yet, and a root class that may prove needless."""
    signature, encoded = _with_types(domain)
    for name, word in declare_objects(signature, domain, ":constants").items():
        if signature.class_of[name] not in signature.schema.class_named:
            raise error(f"the constant `{word}` needs a type", word)
    attributes = _Attributes(domain, signature)
    relations = []
    derived = {head(form[1]) for form in domain.forms(":derived") if len(form) > 1}
    for name, places in _skeletons(domain.items(":predicates"), signature):
        owner = _owner(places[0]) if places else None
        if name in derived:
            signature.predicates.add(name, Predicate(domain.original(name), places, derived=True))
        elif name.startswith(reserved.PREFIX):
            if name not in _KNOWN and not reserved.PLUS.fullmatch(name):
                raise error(f"names that start with `rk-` are reserved, and `{name}` is not one of them", name)
        elif owner and len(places) == 2 and not isinstance(places[1], Objects):
            signature.predicates.add(name, attributes.slot(name, owner, places[1], prefixed=True))
        elif encoded and owner and len(places) == 1 and name.startswith(attributes.prefix(owner)):
            signature.predicates.add(name, attributes.slot(name, owner, BOOL, prefixed=True))
        elif len(classes := tuple(p for p in places if isinstance(p, Objects))) == len(places):
            relations.append(Relation(domain.original(name), classes, span=name.span))
            signature.predicates.add(name, Predicate(relations[-1].name, places))
        else:
            raise error(f"`{name}` mixes values and objects: write `({name} ?object - TYPE ?value - rk-int)`", name)
    _declare_functions(signature, domain, attributes)
    objects = [NamedObject(name, cls) for name, cls in signature.class_of.items()]
    classes_ = tuple(replace(cls, attributes=attributes.of(cls.name)) for cls in signature.schema.classes)
    signature.schema = Schema(classes_, tuple(relations), tuple(objects))
    return signature


def declare_objects(signature: Signature, document: Document, section: str) -> dict[str, Word]:
    """Add the objects of a section to the signature, and tell where each is declared."""
    places = {}
    for word, written in typed_list(document.items(section)):
        kind, name = signature.type(written), document.original(word)
        if not isinstance(kind, Objects):
            value = name if written == reserved.SYMBOL and word in document.names else signature.value(word, kind)
            signature.objects.exact[word] = Const(value)
            continue
        if isinstance(written, Form) and len(kind.classes) > 1:
            raise error(f"the object `{word}` has several types, which is not supported", written)
        cls = kind.classes[0] if len(kind.classes) == 1 else reserved.ROOT_CLASS
        known = signature.objects.get(word)
        if isinstance(known, Named) and (word in signature.objects.exact or known.name.lower() == word):
            name = known.name
        if signature.class_of.setdefault(name, cls) != cls and written != "object":
            raise error(f"`{word}` is already an object of type {signature.class_of[name]}", word)
        signature.objects.exact[word] = Named(name)
        places[name] = word
    return places


def _with_types(domain: Document) -> tuple[Signature, bool]:
    """A signature of the types alone, and whether any is an `rk-` type."""
    parents: dict[Word, Word | None] = {}
    for word, parent in typed_list(domain.items(":types")):
        if not isinstance(parent, Word):
            raise error(f"the type `{word}` has several parents, which is not supported", parent)
        if parents.get(word) not in (None, parent) and parent != "object":
            raise error(f"the type `{word}` has several parents, which is not supported", word)
        parents[word] = parents.get(word) if parent == "object" else parent
    parents |= {parent: None for parent in parents.values() if parent and parent not in parents}
    encoded = any(word in VALUE_TYPES for word in parents)
    words = [word for word in parents if word != "object" and word not in VALUE_TYPES]
    named: dict[str, str] = {word: domain.original(word) for word in words}
    root = reserved.ROOT_CLASS
    while root in named.values():
        root += "_"
    top = None if encoded and named else root
    classes = [Class(root)] if top else []
    for word in words:
        _check_ancestry(word, parents)
        above = named.get(parents[word] or "", top)
        classes.append(Class(named[word], parents=(above,) if above else (), span=word.span))
    signature = Signature(Schema(tuple(classes)))
    for word in words:
        signature.types.add(word, Objects((named[word],)))
    for known, kind in VALUE_TYPES.items():
        signature.types.add(known, kind)
    signature.types.add("object", Objects(tuple(cls.name for cls in classes if not cls.parents)))
    return signature, encoded


def _check_ancestry(word: Word, parents: Mapping[Word, Word | None]) -> None:
    ancestor = parents[word]
    for _ in range(limits.NESTING):
        if ancestor is None:
            return
        if ancestor == word:
            raise error(f"the type `{word}` is its own ancestor", word)
        ancestor = parents[ancestor]
    raise error(f"the type `{word}` has more than {limits.NESTING} ancestors", word)


def _skeletons(items: list[Item], signature: Signature) -> Iterator[tuple[Word, tuple[Type, ...]]]:
    """The name and the places of each `(name ?x - type ...)`."""
    seen: dict[str, tuple[Type, ...]] = {}
    for item in items:
        match item:
            case [Word() as name, *parameters] if name.is_name:
                places = tuple(signature.type(kind) for _, kind in typed_list(parameters, variables=True))
                if name not in seen:
                    yield name, places
                if seen.setdefault(name, places) != places:
                    raise error(f"`{name}` is declared twice, with different arguments", name)
            case _:
                raise error("expected a declaration such as `(on ?x ?y - block)`", item)


def _declare_functions(signature: Signature, domain: Document, attributes: "_Attributes") -> None:
    items = domain.items(":functions")
    for dash, kind in pairwise(items):
        if dash == "-" and kind not in ("number", "int", "integer"):
            raise error("functions whose values are objects (`:object-fluents`) are not supported", kind)
    fluents, priced = [], _only_in_costs(domain)
    for name, places in _skeletons([item for item in items if isinstance(item, Form)], signature):
        if len(places) == 1 and (owner := _owner(places[0])) and name not in priced:
            fluents.append((name, owner, name.removeprefix(attributes.prefix(owner))))
        else:
            signature.other_functions.add(name)
    shared = Counter(rest for name, _, rest in fluents if rest != name)
    for name, owner, rest in fluents:
        prefixed = rest != name and (shared[rest] > 1 or bool(_COMPONENT.fullmatch(rest)))
        signature.functions.add(name, attributes.slot(name, owner, INT, prefixed))


def _only_in_costs(domain: Document) -> set[str]:
    """The functions that say what actions cost, and nothing else."""
    found: dict[bool, set[str]] = {True: set(), False: set()}
    waiting = [(form, False) for key in (":action", ":derived") for form in domain.forms(key)]
    for form, in_cost in waiting:
        found[in_cost].add(head(form))
        waiting += [(part, in_cost or is_cost(form)) for part in form if isinstance(part, Form)]
    return found[True] - found[False]


def _owner(kind: Type) -> str | None:
    return kind.classes[0] if isinstance(kind, Objects) and len(kind.classes) == 1 else None


class _Attributes:
    """Gathers `player-position-0` and `player-position-1` into the attribute `position: int[2]`."""

    def __init__(self, domain: Document, signature: Signature) -> None:
        self._domain = domain
        self._words = {_owner(kind): word for word, kind in reversed(signature.types.exact.items())}
        self._found: dict[tuple[str, str], Attribute] = {}
        declared = (head(item) for key in (":predicates", ":functions") for item in domain.items(key))
        self._names = set(declared)

    def prefix(self, cls: str) -> str:
        return f"{self._words[cls]}-"

    def slot(self, name: Word, cls: str, kind: Type, prefixed: bool) -> Slot:
        assert not isinstance(kind, Objects)
        stem, index, size = str(name), None, 1
        if prefixed and kind == INT and (found := _COMPONENT.fullmatch(name)):
            stem, index = found[1], int(found[2])
            size = next(n for n in range(len(self._names) + 1) if f"{stem}-{n}" not in self._names)
            if index >= size:
                raise error(f"`{name}` is declared, but `{stem}-{size}` is not", name)
        bare = stem.removeprefix(self.prefix(cls)) if prefixed else stem
        attribute = self._domain.original(stem) if stem in self._domain.names else bare
        declared = Attribute(attribute, Int(size) if kind == INT else kind, span=name.span)
        if self._found.setdefault((cls, attribute), declared) is not declared and size == 1:
            raise error(f"{cls} already has an attribute `{attribute}`", name)
        return Slot(cls, attribute, index if size > 1 else None, kind)

    def of(self, cls: str) -> tuple[Attribute, ...]:
        return tuple(attribute for (owner, _), attribute in self._found.items() if owner == cls)
