"""Of a type's parents, ENHSP silently keeps one. So for all planners but Fast Downward, types form a tree."""

from dataclasses import replace
from typing import Any

from rulekit.logic.checking import checked
from rulekit.logic.formulas import Expr, Variable
from rulekit.logic.nodes import Node, rewrite
from rulekit.logic.rules import Theory
from rulekit.logic.schema import Attribute, Class, Function, Relation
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
