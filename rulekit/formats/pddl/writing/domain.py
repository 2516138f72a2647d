"""The domain file."""

from collections.abc import Mapping, Sequence

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Row, Tree, typed
from rulekit.formats.pddl.names import Slot
from rulekit.formats.pddl.writing.actions import action_section, ending_test, places_of, range_tests
from rulekit.formats.pddl.writing.conditions import lowered
from rulekit.formats.pddl.writing.context import Context
from rulekit.formats.pddl.writing.costs import paying_actions
from rulekit.formats.pddl.writing.derived import for_definition
from rulekit.formats.pddl.writing.problem import in_order
from rulekit.formats.pddl.writing.requirements import heads, requirements, reserved_predicates
from rulekit.logic.formulas import TRUE
from rulekit.logic.layout import show_block
from rulekit.logic.schema import Relation
from rulekit.logic.types import BOOL, NUMBER, Objects


def write_sections(context: Context) -> None:
    """Fill the context with the derived predicates and the actions."""
    for definition in context.model.definitions:
        # Even one that no rule uses may be there for goals.
        if context.derives and definition.name in context.conditions and all(p.classes for p in definition.parameters):
            for_definition(context, definition, {}, lowered)
    common, sections = ending_test(context), {}
    for action in context.schema.actions:
        section = action_section(action, context)
        context.sections += [Comment(), *([Comment(show_block(action))] if action.requires != TRUE else [])]
        sections[len(context.sections)] = section
        context.sections.append(section([]))
    used = heads(context.sections)
    common += range_tests(context)
    common += [("not", (flag,)) for flag in (reserved.OVER, reserved.OVERFLOW, reserved.IN_DEBT) if flag in used]
    for place, section in sections.items():
        context.sections[place] = section(common)
    context.sections += paying_actions(context)
    if reserved.BOOL in (context.type(p.type) for action in context.schema.actions for p in action.parameters):
        context.values |= dict.fromkeys(reserved.TRUTH.values(), reserved.BOOL)


def domain_tree(context: Context, name: str, values: Mapping[str, str], goal: Sequence[Tree]) -> Tree:
    """The whole domain. `values` are the objects for values that it names, and `goal` may need declarations."""
    spelling, schema = context.spelling, context.schema
    named = [(spelling.objects[named.name], spelling.types[named.cls]) for named in schema.objects]
    constants = [*named, *in_order(values)]
    fluents = [slot for slot in spelling.slots if slot in context.fluents]
    flags = {spelling.unset(s): places_of(s, context) for s in spelling.slots if s in context.flagged}
    prices = context.usage.prices - context.usage.unused
    decimals = (slot for slot in fluents if slot.type == NUMBER and slot.key not in prices)
    predicates = [
        *(_relation(relation, context) for relation in schema.relations),
        *(_slot(slot, context) for slot in spelling.slots if slot not in fluents),
        *((flag, *typed(places)) for flag, places in flags.items()),
        *((f"{reserved.DECIMAL}{spelling.slots[slot]}",) for slot in decimals),
        *context.declarations,
        *(
            Row((tree, Comment(meaning)))
            for tree, meaning in reserved_predicates([*context.sections, *goal], bool(context.transient))
        ),
    ]
    functions = [(spelling.slots[slot], *typed(places_of(slot, context))) for slot in fluents]
    if reserved.VALUE in heads([*context.sections, *goal]) or (
        context.encoding.numeric and reserved.INT in spelling.value_types
    ):
        functions.append((reserved.VALUE, *typed([("?n", reserved.INT)])))
    if context.model.has_rewards and not context.encoding.probabilistic:
        functions.append((reserved.COST,))
    parts = {
        ":types": _types(context),
        ":constants": typed(constants),
        ":predicates": predicates,
        ":functions": functions,
    }
    sections = [*((keyword, *items) for keyword, items in parts.items() if items), *context.sections]
    return (
        "define",
        ("domain", name),
        (":requirements", Row(requirements([*sections, *goal], _numeric(context, bool(functions))))),
        *sections,
    )


def _numeric(context: Context, has_functions: bool) -> list[str]:
    """The requirements for fluents and costs."""
    if context.encoding.whole:
        return [":action-costs"] * has_functions
    rewards = context.encoding.probabilistic and context.model.has_rewards
    return [":numeric-fluents"] * has_functions + [":rewards"] * rewards


def _types(context: Context) -> tuple[Tree, ...]:
    words = context.spelling.types
    pairs = [
        (words[c.name], above) for c in context.schema.classes for above in [words[p] for p in c.parents] or ["object"]
    ]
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
    return (context.spelling.slots[slot], *typed([*places_of(slot, context), *value]))
