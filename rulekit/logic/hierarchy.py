"""A theory with a simpler hierarchy of classes, and the same meaning."""

from dataclasses import replace
from typing import Any

from rulekit.logic.checking import checked
from rulekit.logic.formulas import Expr, Variable
from rulekit.logic.nodes import Node, rewrite
from rulekit.logic.rules import Theory
from rulekit.logic.schema import Attribute, Class, Function, Relation, Schema
from rulekit.logic.types import Objects, Type


def with_single_parents(model: Theory, goal: Expr | None) -> tuple[Theory, Expr | None]:
    """Each class keeps its first parent. It gets the attributes of the others, and is named wherever they are."""
    old = model.schema
    if all(len(cls.parents) < 2 for cls in old.classes):
        return model, goal

    def single(cls: Class) -> Class:
        inherited = old.declared(cls.parents[0]) if cls.parents else {}
        own = (attribute for name, attribute in old.declared(cls.name).items() if name not in inherited)
        return replace(cls, attributes=tuple(own), parents=cls.parents[:1])

    tree = replace(old, classes=tuple(map(single, old.classes)))

    def spelled_out(kind: Type) -> Any:
        return Objects(tree.topmost(old.with_subclasses(kind.classes))) if isinstance(kind, Objects) else kind

    def retyped(node: Node) -> Node:
        if isinstance(node, Relation | Function):
            node = replace(node, places=tuple(map(spelled_out, node.places)))
        return replace(node, type=spelled_out(node.type)) if isinstance(node, Variable | Attribute | Function) else node

    return checked(rewrite(replace(model, schema=tree), retyped)), goal and rewrite(goal, retyped)


def without_subclasses(theory: Theory) -> Theory:
    """Each class has all of its attributes, and a parent stands for a list of classes."""
    schema = theory.schema

    def flat(node: Node) -> Node:
        match node:
            case Class(name):
                return Class(name, tuple(Attribute(*pair) for pair in schema.attributes(name).items()))
            case Relation(_, places):
                return replace(node, places=tuple(flattened(place, schema) for place in places))
            case Variable() if node.classes:
                return replace(node, type=flattened(node.type, schema))
        return node

    return rewrite(theory, flat)


def flattened(type: Type, schema: Schema) -> Any:
    """The type with every class that an object of it may have."""
    return Objects(schema.with_subclasses(type.classes)) if isinstance(type, Objects) else type
