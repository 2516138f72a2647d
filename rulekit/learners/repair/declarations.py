"""The declarations that the data needs and a model lacks, and how each spells them."""

from dataclasses import replace

from rulekit.learners.repair.text import Changes, Key
from rulekit.logic.nodes import N, Node
from rulekit.logic.renaming import names_in, renamed
from rulekit.logic.schema import ActionType, Class, Function, Relation, Schema


def lacking(declared: Schema, seen: Schema) -> Changes:
    changes: dict[Key, Node] = {}
    for cls in seen.classes:
        if (own := declared.class_named.get(cls.name)) is None:
            changes[Class, cls.name] = cls
        elif more := tuple(each for each in cls.attributes if each.name not in declared.attributes(cls.name)):
            changes[Class, cls.name] = replace(own, attributes=own.attributes + more)
    changes |= {(Relation, each.name): each for each in seen.relations if each.name not in declared.relation_named}
    changes |= {(Function, each.name): each for each in seen.functions if each.name not in declared.function_named}
    return changes | {(ActionType, each.name): each for each in seen.actions if each.name not in declared.action_named}


def respelled(node: N, old: Schema, new: Schema) -> N:
    """The node in the spelling of `new`, which declares what `old` does in the same order."""
    olds, news = names_in(old), names_in(new)
    for kind in olds:
        if names := {before: after for before, after in zip(olds[kind], news[kind]) if before != after}:
            node = renamed(node, kind, names)
    return node
