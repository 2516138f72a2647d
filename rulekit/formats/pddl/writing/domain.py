"""The domain file."""

from collections.abc import Mapping, Sequence

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Row, Tree, typed
from rulekit.formats.pddl.names import Slot
from rulekit.formats.pddl.writing.actions import action_section, ending_test, range_tests
from rulekit.formats.pddl.writing.conditions import defined
from rulekit.formats.pddl.writing.context import Context
from rulekit.formats.pddl.writing.problem import in_order
from rulekit.formats.pddl.writing.requirements import requirements, reserved_predicates
from rulekit.logic.formulas import TRUE
from rulekit.logic.layout import show_block
from rulekit.logic.schema import Relation
from rulekit.logic.types import BOOL, INT, Objects


def write_sections(context: Context) -> None:
    """Fill the context with the derived predicates and the actions."""
    for definition in context.model.definitions:
        # Even one that no rule uses may be there for goals.
        if context.derives and definition.name in context.conditions and all(p.classes for p in definition.parameters):
            defined(context, definition, {})
    common = [*ending_test(context), *range_tests(context)]
    for action in context.schema.actions:
        section = action_section(action, common, context)
        comment = [Comment(show_block(action))] if action.requires != TRUE else []
        context.sections += [Comment(), *comment, section]
    if reserved.BOOL in (context.type(p.type) for action in context.schema.actions for p in action.parameters):
        context.values |= dict.fromkeys(reserved.TRUTH.values(), reserved.BOOL)


def domain_tree(context: Context, name: str, values: Mapping[str, str], goal: Sequence[Tree]) -> Tree:
    """The whole domain. `values` are the objects for values that it names, and `goal` may need declarations."""
    spelling, schema = context.spelling, context.schema
    named = [(spelling.objects[named.name], spelling.types[named.cls]) for named in schema.objects]
    constants = [*named, *in_order(values)]
    fluents = [slot for slot in spelling.slots if context.encoding.numeric and slot.type == INT]
    predicates = [
        *(_relation(relation, context) for relation in schema.relations),
        *(_slot(slot, context) for slot in spelling.slots if slot not in fluents),
        *context.declarations,
        *(Row((tree, Comment(meaning))) for tree, meaning in reserved_predicates([*context.sections, *goal])),
    ]
    functions = [(spelling.slots[slot], *typed([("?o", spelling.types[slot.cls])])) for slot in fluents]
    if context.encoding.numeric and reserved.INT in spelling.value_types:
        functions.append((reserved.VALUE, *typed([("?n", reserved.INT)])))
    parts = {
        ":types": _types(context),
        ":constants": typed(constants),
        ":predicates": predicates,
        ":functions": functions,
    }
    sections = [*((keyword, *items) for keyword, items in parts.items() if items), *context.sections]
    return ("define", ("domain", name), (":requirements", Row(requirements([*sections, *goal]))), *sections)


def _types(context: Context) -> tuple[Tree, ...]:
    words = context.spelling.types
    pairs = [(words[c.name], words[c.parents[0]] if c.parents else "object") for c in context.schema.classes]
    pairs += [(word, "object") for word in context.spelling.value_types]
    return typed(pair for pair in pairs if pair[0] != "object")


def _relation(relation: Relation, context: Context) -> Tree:
    def place(kind: Objects) -> Tree:
        words = [context.spelling.types[cls] for cls in context.schema.topmost(kind.classes)]
        # Fast Downward takes `either` here, and the tools that read the other encodings do not.
        return ("either", *words) if len(words) > 1 and context.encoding.derived else context.type(kind)

    places = (
        (f"?x{n}" if len(relation.places) > 3 else f"?{'xyz'[n - 1]}", place(kind))
        for n, kind in enumerate(relation.places, 1)
    )
    return (context.spelling.predicates[relation.name], *typed(places))


def _slot(slot: Slot, context: Context) -> Tree:
    value = [] if slot.type == BOOL else [("?v", context.type(slot.type))]
    return (context.spelling.slots[slot], *typed([("?o", context.spelling.types[slot.cls]), *value]))
