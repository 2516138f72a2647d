"""Joins what a signature declares with what the data has shown."""

from dataclasses import replace

from rulekit.logic.schema import Attribute, Schema


def with_missing_declarations(declared: Schema, seen: Schema) -> Schema:
    """The declarations, followed by the classes, attributes, relations and actions that they lack."""

    def more(cls: str) -> tuple[Attribute, ...]:
        shown = seen.class_named[cls].attributes if cls in seen.class_named else ()
        return tuple(attribute for attribute in shown if attribute.name not in declared.attributes(cls))

    classes = [replace(cls, attributes=cls.attributes + more(cls.name)) for cls in declared.classes]
    classes += [cls for cls in seen.classes if cls.name not in declared.class_named]
    relations = [relation for relation in seen.relations if relation.name not in declared.relation_named]
    actions = [action for action in seen.actions if action.name not in declared.action_named]
    functions = [function for function in seen.functions if function.name not in declared.function_named]
    return Schema(
        tuple(classes),
        (*declared.relations, *relations),
        declared.objects,
        (*declared.actions, *actions),
        (*declared.functions, *functions),
    )
