"""A model rewritten into what PDDL can say, or refused."""

from collections.abc import Iterator
from dataclasses import replace

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.formats.pddl.writing.chances import Grounding
from rulekit.formats.pddl.writing.context import Context, Encoding
from rulekit.formats.pddl.writing.fluents import usage
from rulekit.formats.pddl.writing.problem import integers_in
from rulekit.formats.pddl.writing.ranges import ROOM, Interval
from rulekit.logic.applicability import with_defined_effects
from rulekit.logic.dependencies import created_classes
from rulekit.logic.formulas import TRUE, Arithmetic, Const, Expr, First, Index, Range, Vector
from rulekit.logic.hierarchy import with_single_parents
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import without_constants
from rulekit.logic.numbers import Rational
from rulekit.logic.partial import operands
from rulekit.logic.rules import Assign, Choose, Theory
from rulekit.logic.unrolling import refuse_values, unrolled
from rulekit.runtime.transition import Task


def prepared(model: Theory, task: Task | None, encoding: Encoding) -> tuple[Context, Task | None]:
    """The model without what no encoding has: `with`, values, effects that forbid their action, varying chances."""
    model, goal = unrolled(without_constants(model)), unrolled(task.goal) if task and task.goal else None
    _refuse_beyond(model, goal or TRUE, encoding)
    if not encoding.derived:  # Of a type's parents, ENHSP silently keeps one.
        model, goal = with_single_parents(model, goal)
    held = [value for thing in task.state.objects for value in thing.attributes.values()] if task else []
    held += [entry[-1] for entry in task.state.values] if task else []
    seen = Interval.around(integers_in(model, *map(Const, held)))
    integers = Interval(seen.low - ROOM, seen.high + ROOM)
    grounding = Grounding(model, task.state if task else None, integers)
    grounding.ground_terms()
    used = usage(grounding.model, goal, arithmetic=not encoding.whole)
    grounding.model = with_defined_effects(grounding.model)
    grounding.ground_choices()
    context = Context(grounding.model, encoding, used)
    if task:
        context.line_cells = min(len(integers.members), limits.LINE_CELLS)
        lasting = (cls for cls in model.schema.class_named if cls not in created_classes(model))
        context.population = {cls: len(task.state.group(cls)) for cls in lasting}
    return context, task and replace(task, state=task.state.updated(add=grounding.facts), goal=goal)


def _refuse_beyond(model: Theory, goal: Expr, encoding: Encoding) -> None:
    for top in (model, goal):
        refuse_values(top, encoding.name)
    for node in (*walk(model), *walk(goal)):
        if isinstance(node, Const) and isinstance(node.value, int | Rational) and abs(node.value) > limits.INTEGER:
            raise RulekitError(
                f"{encoding.name} cannot carry a number over {limits.INTEGER:,}: only rules can", node.span
            )
    for rule in (rule for rule in model.rules if rule.stage > 1):
        raise RulekitError(f"{encoding.name} cannot carry `at stage`: only rules can", rule.span)
    for rule in model.rules:
        if rule.stochastic and not encoding.probabilistic:
            chooses = not rule.fixed_chances or any(isinstance(node, Choose) for node in walk(rule))
            way_out = "export ppddl" + ", or give --determinize likeliest or all" * (not chooses)
            raise RulekitError(f"{encoding.name} cannot carry a random rule: {way_out}", rule.span)
        for ends in (node for node in walk(rule) if isinstance(node, Range)):
            if not (isinstance(ends.low, Const) and isinstance(ends.high, Const)):
                message = "ppddl cannot carry `choose` over a range whose ends are not constants: only rules can"
                raise RulekitError(message, ends.span or rule.span)
    # A line is cut off at the task's integers. That can only forbid an action, but it could turn a test around.
    stored = {id(part) for node in walk(model) if isinstance(node, Assign) for part in _outside_tests(node.value)}
    for node in (*walk(model), *walk(goal)):
        if isinstance(node, First) and id(node) not in stored:
            message = f"{encoding.name} cannot carry `first`, except as a value that is assigned: only rules can"
            raise RulekitError(message, node.span)


def _outside_tests(term: Expr) -> Iterator[Expr]:
    yield term
    if isinstance(term, Arithmetic | Vector | Index):
        yield from (part for child in operands(term) for part in _outside_tests(child))
