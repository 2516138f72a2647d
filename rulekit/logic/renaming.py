"""Other spellings of a theory's names."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from rulekit.logic.formulas import Apply, Atom, Attr, Named, StateTerm, Variable
from rulekit.logic.nodes import N, Node, rewrite
from rulekit.logic.rules import Create, Trigger
from rulekit.logic.schema import ActionType, Attribute, Class, Function, NamedObject, Relation, Schema
from rulekit.logic.types import Objects

Kind = Literal["class", "attribute", "relation", "function", "object", "action"]


def loosely(name: str) -> str:
    """What is left of a name without its case, `-` and `_`, which PDDL and NID files do not keep."""
    return name.casefold().replace("-", "").replace("_", "")


def loose_match(name: str, known: Iterable[str]) -> str | None:
    """The known name that is `name`, or else the only one that is loosely so."""
    matches = [candidate for candidate in dict.fromkeys(known) if loosely(candidate) == loosely(name)]
    return name if name in matches else matches[0] if len(matches) == 1 else None


def names_in(schema: Schema) -> dict[Kind, list[str]]:
    return {
        "class": [*schema.class_named],
        "attribute": [attribute.name for cls in schema.classes for attribute in cls.attributes],
        "relation": [*schema.relation_named],
        "function": [*schema.function_named],
        "object": [*schema.object_named],
        "action": [*schema.action_named],
    }


def renamed(node: N, kind: Kind, names: Mapping[str, str]) -> N:
    """A theory or a formula with new names for some of its classes, or of its attributes, and so on."""

    def new(name: str) -> str:
        return names.get(name, name)

    def retyped(type: Objects) -> Objects:
        return replace(type, classes=tuple(map(new, type.classes)))

    def rename(node: Node) -> Any:
        match kind, node:
            case "class", Class() as cls:
                return replace(cls, name=new(cls.name), parents=tuple(map(new, cls.parents)))
            case "class", Function() as function:
                result = retyped(function.type) if isinstance(function.type, Objects) else function.type
                return replace(function, places=tuple(map(retyped, function.places)), type=result)
            case "class", (Variable() | Attribute() | StateTerm()) as typed if isinstance(typed.type, Objects):
                return replace(typed, type=retyped(typed.type))
            case "class", Relation() as relation:
                return replace(relation, places=tuple(map(retyped, relation.places)))
            case "class", (NamedObject() | Create()) as thing:
                return replace(thing, cls=new(thing.cls))
            case "attribute", Create() as create:
                return replace(create, values=tuple(replace(given, name=new(given.name)) for given in create.values))
            case "function", Apply() as application:
                return replace(application, function=new(application.function))
            case "relation", Atom() as atom:
                return replace(atom, relation=new(atom.relation))
            case "action", Trigger() as trigger:
                return replace(trigger, action=new(trigger.action))
            case (
                ("attribute", (Attribute() | Attr()) as named)
                | ("object", (NamedObject() | Named()) as named)
                | ("relation", Relation() as named)
                | ("function", Function() as named)
                | ("action", ActionType() as named)
            ):
                return replace(named, name=new(named.name))
        return node

    return rewrite(node, rename)
