"""The types, constants, predicates and functions of a domain, as a schema."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rulekit import limits
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.reading.fluents import Fluents
from rulekit.formats.pddl.reading.signature import VALUE_TYPES, Predicate, Signature
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, error, head, typed_list
from rulekit.logic.formulas import Const, Named
from rulekit.logic.schema import Class, NamedObject, Relation, Schema
from rulekit.logic.types import Objects, Type

_KNOWN = {
    *(reserved.SUM, reserved.LESS, reserved.REACHED, reserved.OUTSIDE, reserved.OVERFLOW),
    *(reserved.NOISE, reserved.DELETED, reserved.NEVER, reserved.ENDLESS),
    *(reserved.AFTER, reserved.OVER, reserved.IN_DEBT, *reserved.TABLES.values()),
}
_FAMILIES = (reserved.SPARE, reserved.NONE, reserved.UNSET, reserved.DECIMAL, reserved.OWES)


def declared(domain: Document) -> Signature:
    """The signature of a domain. Its schema has no actions yet, and a root class that may prove needless."""
    signature, encoded = _with_types(domain)
    for name, word in declare_objects(signature, domain, ":constants").items():
        if signature.class_of[name] not in signature.schema.class_named:
            raise error(f"the constant `{word}` needs a type", word)
    predicates = _skeletons(domain.items(":predicates"), signature)
    fluents = Fluents(domain, signature, encoded, predicates)
    relations = []
    derived = {head(form[1]) for form in domain.forms(":derived") if len(form) > 1}
    for name, places in predicates.items():
        if name in derived:
            signature.predicates.add(name, Predicate(domain.original(name), places, derived=True))
        elif name.startswith(reserved.PREFIX):
            if name not in _KNOWN and not name.startswith(_FAMILIES) and not reserved.PLUS.fullmatch(name):
                raise error(f"names that start with `rk-` are reserved, and `{name}` is not one of them", name)
        elif slot := fluents.of_predicate(name, places):
            signature.predicates.add(name, slot)
        elif len(classes := tuple(p for p in places if isinstance(p, Objects))) == len(places):
            relations.append(Relation(domain.original(name), classes, span=name.span))
            signature.predicates.add(name, Predicate(relations[-1].name, places))
        else:
            raise error(f"`{name}` mixes values and objects: write `({name} ?object - TYPE ?value - rk-int)`", name)
    fluents.declare_numbers(_skeletons(_functions(domain.items(":functions")), signature))
    for name in predicates:
        if name.startswith((reserved.NONE, reserved.UNSET)) and name not in signature.flags:
            raise error(f"`{name}` says where something has no value, but that is not declared", name)
    objects = tuple(NamedObject(name, cls) for name, cls in signature.class_of.items())
    classes_ = tuple(replace(cls, attributes=fluents.attributes(cls.name)) for cls in signature.schema.classes)
    signature.schema = Schema(classes_, tuple(relations), objects, functions=tuple(fluents.functions.values()))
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
        earlier = Objects((signature.class_of.setdefault(name, cls),))
        if written != "object" and not signature.within(earlier, kind):
            if not signature.within(kind, earlier):
                raise error(f"`{word}` is already an object of type {signature.class_of[name]}", word)
            signature.class_of[name] = cls
        signature.objects.exact[word] = Named(name)
        places[name] = word
    return places


def _with_types(domain: Document) -> tuple[Signature, bool]:
    """A signature of the types alone, and whether any is an `rk-` type."""
    parents: dict[Word, list[Word]] = {}
    for word, written in typed_list(domain.items(":types")):
        above = written[1:] if head(written) == "either" else [written]
        if not all(isinstance(parent, Word) for parent in above):
            raise error("expected a type, or `(either TYPE...)`", written)
        listed = parents.setdefault(word, [])
        listed += [p for p in above if isinstance(p, Word) and p not in ("object", word, *listed)]
    parents |= {parent: [] for listed in parents.values() for parent in listed if parent not in parents}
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
        own = tuple(named[parent] for parent in parents[word] if parent in named)
        classes.append(Class(named[word], parents=own or ((top,) if top else ()), span=word.span))
    signature = Signature(Schema(tuple(classes)))
    for word in words:
        signature.types.add(word, Objects((named[word],)))
    for known, kind in VALUE_TYPES.items():
        signature.types.add(known, kind)
    signature.types.add("object", Objects(tuple(cls.name for cls in classes if not cls.parents)))
    return signature, encoded


def _check_ancestry(word: Word, parents: Mapping[Word, list[Word]]) -> None:
    line = [word]
    for ancestor in line:
        if word in parents[ancestor]:
            raise error(f"the type `{word}` is its own ancestor", word)
        line += [parent for parent in parents[ancestor] if parent not in line]
        if len(line) > limits.NESTING:
            raise error(f"the type `{word}` has more than {limits.NESTING} ancestors", word)


def _skeletons(items: Sequence[Item], signature: Signature) -> dict[Word, tuple[Type, ...]]:
    """The name and the places of each `(name ?x - type ...)`."""
    found: dict[Word, tuple[Type, ...]] = {}
    for item in items:
        match item:
            case [Word() as name, *parameters] if name.is_name:
                places = tuple(signature.type(kind) for _, kind in typed_list(parameters, variables=True))
                if found.setdefault(name, places) != places:
                    raise error(f"`{name}` is declared twice, with different arguments", name)
            case _:
                raise error("expected a declaration such as `(on ?x ?y - block)`", item)
    return found


def _functions(items: Sequence[Item]) -> list[Item]:
    """The declarations in a `:functions` section, without the `- number` after them."""
    found: list[Item] = []
    for before, item in zip(["", *items], items):
        if before == "-" and item not in ("number", "int", "integer", "float", "real"):
            raise error("functions whose values are objects (`:object-fluents`) are not supported", item)
        if "-" not in (before, item):
            found.append(item if isinstance(item, Form) else Form.at([item], item.span))
    return found
