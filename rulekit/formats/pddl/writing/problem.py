"""The problem file."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import cast

from rulekit.errors import RulekitError, Span
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Row, Tree, typed
from rulekit.formats.pddl.names import Slot
from rulekit.formats.pddl.writing.actions import range_tests
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.conditions import lowered
from rulekit.formats.pddl.writing.context import Context
from rulekit.formats.pddl.writing.ranges import Interval
from rulekit.formats.pddl.writing.requirements import heads
from rulekit.formats.pddl.writing.spares import spares_of
from rulekit.formats.pddl.writing.trees import conjunction
from rulekit.logic.formulas import TRUE, Const, Exists, Expr, Forall, Named, Variable
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.numbers import Rational
from rulekit.logic.printer import show
from rulekit.logic.rules import Reward
from rulekit.logic.substitution import expand, substitute
from rulekit.logic.types import BOOL, Objects, Value
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Task

_MOST_ROWS = 1_000_000

Held = tuple[Slot, tuple[str, ...], Value]
"""A slot, the PDDL names of the objects that it is of, and its value."""


@dataclass(frozen=True)
class Problem:
    objects: tuple[Tree, ...]
    init: tuple[Tree, ...]
    goal: tuple[Tree, ...]
    """The `:goal` section after its comment, and the `:metric`."""


def problem_of(task: Task, context: Context, constants: Mapping[str, str], pool_size: int) -> Problem:
    """The sections for a task, beside a domain that declares `constants`."""
    context.objects = context.spelling.name_objects(context.schema, task.state)
    context.derives = False
    wanted = TRUE if task.goal is None else expand(task.goal, context.model, context.conditions)
    goal = [lowered(_grounded(wanted, task, context), Clause(context, {}))]
    used = heads([*context.sections, *goal])
    goal += [("not", (flag,)) for flag in (reserved.NOISE, reserved.OVERFLOW, reserved.IN_DEBT) if flag in used]

    spares = spares_of(context.pools, pool_size, dict(context.objects.values()), context.schema, context.spelling)
    held = [*_held(task.state, spares.classes, context)]
    lines: dict[str, list[Tree]] = {}
    for slot, owners, value in held:
        lines.setdefault(owners[0] if slot.cls else f"{slot.name}()", []).extend(_facts(slot, owners, value, context))
    init: list[Tree] = [Row(facts) for facts in lines.values() if facts]
    for relation in context.schema.relation_named:
        word, rows = context.spelling.predicates[relation], task.state.table(relation)
        known = (row for row in rows if all(id in context.objects for id in row))
        init += [Row(facts)] if (facts := [(word, *(context.objects[id][0] for id in row)) for row in known]) else []

    init += [Comment("Spare objects."), Row(spares.facts)] if spares.facts else []
    metric: list[Tree] = []
    if context.model.has_rewards and context.encoding.probabilistic:
        metric.append((":metric", "maximize", (reserved.REWARD,)))
    elif context.model.has_rewards:
        metric.append((":metric", "minimize", (reserved.COST,)))
        init.append(("=", (reserved.COST,), "0"))

    if reserved.INT in context.spelling.value_types:
        stored, numbers = _intervals(task, held, context)
        words = [context.value(number) for number in numbers.members]
        if context.encoding.numeric or reserved.VALUE in used:
            valued = [n for n in numbers.members if n >= 0 or not context.encoding.whole]
            init += [Row(("=", (reserved.VALUE, reserved.number(n)), str(n)) for n in valued)] if valued else []
        init += _tables(numbers, used, context)
        margin = [word for n, word in zip(numbers.members, words) if n not in stored.members]
        if reserved.REACHED in used:
            goal += [("not", (reserved.REACHED, word)) for word in margin]
        if reserved.OUTSIDE in used and margin:
            init.append(Row((reserved.OUTSIDE, word) for word in margin))
            goal += range_tests(context)

    listed = (pair for id, pair in context.objects.items() if id not in context.schema.object_named)
    objects = [(word, context.spelling.types[cls]) for word, cls in listed]
    objects += [(word, context.spelling.types[cls]) for word, cls in spares.classes.items()]
    values = in_order({word: kind for word, kind in context.values.items() if word not in constants})
    said = "The task has no goal: write one here." if task.goal is None else show(task.goal)
    return Problem(typed([*objects, *values]), tuple(init), (Comment(said), (":goal", conjunction(goal)), *metric))


def _grounded(goal: Expr, task: Task, context: Context) -> Expr:
    """The goal with the object's name in place of a variable that can only be that object."""

    def only(variable: Variable) -> Named | None:
        classes = context.schema.with_subclasses(variable.classes)
        found = [thing for cls in classes for thing in task.state.group(cls)]
        return Named(cast(str, found[0].id)) if len(found) == 1 and context.transient.isdisjoint(classes) else None

    def ground(node: Node) -> Node:
        if not isinstance(node, Exists | Forall):
            return node
        names = {variable.name: named for variable in node.variables if (named := only(variable))}
        body: Expr = substitute(node.body, names)
        others = tuple(variable for variable in node.variables if variable.name not in names)
        return replace(node, variables=others, body=body) if others else body

    return rewrite(goal, ground)


def in_order(values: Mapping[str, str]) -> list[tuple[str, str]]:
    """Objects for values, by type, and the integers by size."""
    return sorted(values.items(), key=lambda pair: (pair[1], reserved.value_of(pair[0]) or 0, pair[0]))


def _held(state: State, spares: Mapping[str, str], context: Context) -> Iterator[Held]:
    """What each slot holds, for all the objects that it may be of."""
    ids: dict[str, Id] = {word: id for id, (word, _) in context.objects.items()}
    classes = dict(context.objects.values()) | {**spares}
    for slot in context.spelling.slots:
        places = [[word for word, cls in classes.items() if cls in below] for below in map(context.below, slot.places)]
        rows: Iterable[tuple[str, ...]] = product(*places)
        if not slot.cls and slot not in context.flagged:
            given = state.functions[slot.name].by_row if slot.name in state.functions else {}
            rows = [tuple(context.objects[id][0] for id in row) for row in given if context.objects.keys() >= {*row}]
        elif prod(map(len, places)) > _MOST_ROWS:
            raise context.refusal(f"the function `{slot.name}` for so many objects")
        for row in rows:
            if not all(word in ids for word in row):
                value = None
            elif not slot.cls:
                value = state.value(slot.name, *(ids[word] for word in row))
            else:
                thing = state.find(ids[row[0]])
                value = thing and thing.attributes.get(slot.name)
                if thing and value is None and not slot.optional:
                    raise RulekitError(f"the {thing.cls} `{thing.id}` has no attribute `{slot.name}`")
            if isinstance(slot.type, Objects) and value not in context.objects:
                value = None
            yield slot, row, value if value is None or slot.index is None else value[slot.index]


def _facts(slot: Slot, owners: tuple[str, ...], value: Value, context: Context) -> Iterator[Tree]:
    field, where = (context.spelling.slots[slot], *owners), f"`{slot.name}` of `{' '.join(owners) or 'the task'}`"
    fraction = isinstance(value, Rational) and (
        "/" in str(value) or context.encoding.whole or slot not in context.fluents
    )
    negative = context.encoding.whole and slot in context.fluents and isinstance(value, int) and value < 0
    if value is None:
        yield from [(context.spelling.unset(slot), *owners)] * (
            slot in context.flagged and slot.optional and not slot.index
        )
        # ENHSP drops an action that may read or set an unset fluent, so one that is never looked at gets a value.
        yield from [("=", field, "0")] * (
            context.encoding.numeric and slot.is_number and (slot in context.flagged or not slot.optional)
        )
    elif fraction or negative:
        if slot.key not in context.usage.unused:
            raise context.refusal(
                f"{value} as {where}", "" if "/" in str(value) else "use pddl-numeric", _declared(slot, context)
            )
    elif slot in context.fluents:
        yield ("=", field, str(value))
    elif isinstance(slot.type, Objects):
        yield (*field, context.objects[cast(Id, value)][0])
    elif slot.type != BOOL:
        yield (*field, context.value(value))
    elif value:
        yield field


def _declared(slot: Slot, context: Context) -> Span | None:
    return (context.schema.declared(slot.cls)[slot.name] if slot.cls else context.schema.function_named[slot.name]).span


def integers_in(*tops: Node) -> Iterator[int]:
    for node in (node for top in tops for node in walk(top) if isinstance(node, Const)):
        yield from (
            int(n) for n in (node.value if isinstance(node.value, tuple) else [node.value]) if isinstance(n, int)
        )


def _intervals(task: Task, slots: list[Held], context: Context) -> tuple[Interval, Interval]:
    held: dict[Slot, list[int]] = {}
    for slot, _, value in slots:
        if (
            slot.is_number
            and isinstance(value, int)
            and not (slot in context.fluents and slot.key in context.usage.prices)
        ):
            held.setdefault(slot, []).append(value)
    constants = [reserved.value_of(word) or 0 for word, kind in context.values.items() if kind == reserved.INT]
    unpriced = rewrite(context.model, lambda node: Reward(TRUE) if isinstance(node, Reward) else node)
    constants += integers_in(unpriced, task.goal or TRUE)
    stored, numbers = context.ranges.intervals(held, constants)
    if context.ranges.size(numbers) > _MOST_ROWS:
        way_out = "" if context.encoding.numeric else "use pddl-numeric"
        raise context.refusal(f"tables for all integers from {numbers.low:,} to {numbers.high:,}", way_out)
    return stored, numbers


def _tables(numbers: Interval, declared: Container[Tree], context: Context) -> list[Tree]:
    tables: dict[str, set[tuple[int, ...]]] = {}
    for table, row in context.ranges.rows(numbers):
        if table in declared:  # A test that proved needless may have been its only use.
            tables.setdefault(table, set()).add(row)
    rows = [Row((table, *map(reserved.number, row)) for row in sorted(found)) for table, found in tables.items()]
    return [Comment("Arithmetic, as far as the domain and the goal can look it up."), *rows] if rows else []
