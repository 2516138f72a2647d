"""The problem file."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import cast

from rulekit.errors import RulekitError
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Row, Tree, typed
from rulekit.formats.pddl.names import Slot, slots_of
from rulekit.formats.pddl.writing.actions import range_tests
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.conditions import lowered
from rulekit.formats.pddl.writing.context import Context
from rulekit.formats.pddl.writing.ranges import Interval
from rulekit.formats.pddl.writing.requirements import reserved_predicates
from rulekit.formats.pddl.writing.trees import conjunction
from rulekit.logic.formulas import TRUE, Const, Exists, Expr, Forall, Named, Variable
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.printer import show
from rulekit.logic.substitution import expand, substitute
from rulekit.logic.types import BOOL, INT, Value
from rulekit.runtime.state import Object
from rulekit.runtime.transition import Task

_MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Problem:
    objects: tuple[Tree, ...]
    init: tuple[Tree, ...]
    goal: tuple[Tree, ...]
    """The `:goal` section after its comment."""


def problem_of(task: Task, context: Context, constants: Mapping[str, str]) -> Problem:
    """The sections for a task, beside a domain that declares `constants`."""
    things = [thing for cls in context.schema.class_named for thing in task.state.group(cls)]
    listed = [thing for thing in things if thing.id not in context.objects]
    for thing in listed:
        if isinstance(thing.id, str):
            word = context.spelling.claim(thing.id, thing.id)
        else:
            word = context.spelling.claim(f"{thing.cls}{thing.id}")
        context.objects[thing.id] = word, thing.cls

    context.derives = False
    wanted = TRUE if task.goal is None else expand(task.goal, context.model, context.conditions)
    goal = [lowered(_grounded(wanted, task, context), Clause(context, {}))]
    named = (context.objects[node.name] for node in walk(wanted) if isinstance(node, Named))
    goal += [("not", (reserved.DELETED, word)) for word, cls in named if cls in context.mortal]
    declared = {tree[0] for tree, _ in reserved_predicates([*context.sections, *goal])}
    goal += [("not", (reserved.NOISE,))] if reserved.NOISE in declared else []

    init: list[Tree] = [Row(facts) for thing in things if (facts := [*_attributes(thing, context)])]
    for relation in context.schema.relation_named:
        word, rows = context.spelling.predicates[relation], task.state.table(relation)
        known = (row for row in rows if all(id in context.objects for id in row))
        init += [Row(facts)] if (facts := [(word, *(context.objects[id][0] for id in row)) for row in known]) else []

    if reserved.INT in context.spelling.value_types:
        stored, numbers = _intervals(task, things, context)
        words = [context.value(number) for number in numbers.members]
        if context.encoding.numeric:
            init.append(Row(("=", (reserved.VALUE, word), str(n)) for n, word in zip(numbers.members, words)))
        init += _tables(numbers, declared, context)
        margin = [word for n, word in zip(numbers.members, words) if n not in stored.members]
        if reserved.REACHED in declared:
            goal += [("not", (reserved.REACHED, word)) for word in margin]
        if reserved.OUTSIDE in declared and margin:
            init.append(Row((reserved.OUTSIDE, word) for word in margin))
            goal += range_tests(context)

    objects = [(context.objects[thing.id][0], context.spelling.types[thing.cls]) for thing in listed]
    values = in_order({word: kind for word, kind in context.values.items() if word not in constants})
    said = "The task has no goal: write one here." if task.goal is None else show(task.goal)
    return Problem(typed([*objects, *values]), tuple(init), (Comment(said), (":goal", conjunction(goal))))


def _grounded(goal: Expr, task: Task, context: Context) -> Expr:
    """The goal with the object's name in place of a variable that can only be that object."""

    def only(variable: Variable) -> Named | None:
        classes = context.schema.with_subclasses(variable.classes)
        found = [thing for cls in classes for thing in task.state.group(cls)]
        return Named(cast(str, found[0].id)) if len(found) == 1 and found[0].cls not in context.mortal else None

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


def _component(thing: Object, slot: Slot) -> Value:
    if slot.name not in thing.attributes:
        raise RulekitError(f"the {thing.cls} `{thing.id}` has no attribute `{slot.name}`")
    value: Value = thing[slot.name] if slot.index is None else thing[slot.name][slot.index]
    return value


def _attributes(thing: Object, context: Context) -> Iterator[Tree]:
    for slot in slots_of(context.schema, thing.cls):
        field, value = (context.spelling.slots[slot], context.objects[thing.id][0]), _component(thing, slot)
        if slot.type == INT and context.encoding.numeric:
            yield ("=", field, str(value))
        elif slot.type != BOOL:
            yield (*field, context.value(value))
        elif value:
            yield field


def _intervals(task: Task, things: list[Object], context: Context) -> tuple[Interval, Interval]:
    held: dict[Slot, list[int]] = {}
    for thing in things:
        for slot in slots_of(context.schema, thing.cls):
            if slot.type == INT and isinstance(value := _component(thing, slot), int):
                held.setdefault(slot, []).append(value)
    constants = [reserved.value_of(word) or 0 for word, kind in context.values.items() if kind == reserved.INT]
    for node in (*walk(context.model), *walk(task.goal or TRUE)):
        if isinstance(node, Const) and not isinstance(node.value, str):
            constants += node.value if isinstance(node.value, tuple) else [int(node.value)]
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
