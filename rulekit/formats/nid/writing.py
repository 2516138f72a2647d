"""A model as rules.dat and symbols.dat: as libPRADA reads them where it can, and in a labelled dialect if not."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from rulekit.errors import RulekitError, Span, warn
from rulekit.formats.nid.cases import exclusive_cases
from rulekit.formats.nid.coverage import may_overlap, with_nid_meaning, without_distinctness
from rulekit.formats.nid.literals import Scope, Symbols
from rulekit.formats.nid.preparing import Preparer
from rulekit.formats.nid.syntax import PER_OBJECT
from rulekit.formats.nid.vocabulary import LETTERS
from rulekit.logic.formulas import TRUE, Variable, conjuncts
from rulekit.logic.printer import show, show_value
from rulekit.logic.rules import Outcome, Rule, Theory
from rulekit.logic.schema import ActionType
from rulekit.runtime.transition import Task


def write_nid(model: Theory, task: Task | None = None) -> dict[str, str]:
    """The files by name. A task adds state.dat."""
    if model.endings:
        raise RulekitError("NID cannot say when an episode ends; remove this, or export PDDL", model.endings[0].span)
    native = with_nid_meaning(model)
    theory, default = native or (model, (Outcome(),))
    preparer, schema = Preparer(theory, bool(native)), model.schema
    symbols = Symbols(schema, preparer.definitions())
    rules = {action: preparer.rules(action) for action in schema.actions}
    names = {action: _declare(action, preparer.per_object(action), symbols) for action in schema.actions}
    for cls in schema.classes:
        symbols.cls(cls.name)
        for attribute in cls.attributes:
            symbols.function(attribute.name, attribute.type)
    for relation in schema.relations:
        symbols.relation(relation.name)
    blocks, shown = [_block("default", (), Rule((), (), TRUE, default), symbols)], None
    for action in schema.actions:
        for arguments, group in rules[action].items():
            for case in _cases(arguments, group, bool(native)):
                comment = "" if case.above == shown else "".join(f"#{line}".rstrip() + "\n" for line in case.above)
                blocks.append(comment + _block(names[action], arguments, case, symbols))
                shown = case.above
    files = {"rules.dat": "\n".join([_heading(symbols, len(blocks)), *blocks])}
    if task:
        files["state.dat"] = _state(task, model, symbols)
    return {**files, "symbols.dat": symbols.text()}


def _declare(action: ActionType, per_object: bool, symbols: Symbols) -> str:
    if per_object:
        symbols.extensions["actions that apply to each object"] = None
    line = f"1 {PER_OBJECT} binary" if per_object else f"{len(action.parameters)} action binary"
    return symbols.declare(("action", action.name), action.name, line)


def _cases(arguments: tuple[Variable, ...], rules: Sequence[Rule], native: bool) -> Iterator[Rule]:
    """Rules about the arguments alone are merged exactly. Those with deictic references have to stay apart."""
    rules = [replace(rule, context=without_distinctness(rule.context, rule.variables, arguments)) for rule in rules]
    if native:
        yield from (case for rule in rules for case in exclusive_cases([rule], keep_idle=True))
        return
    plain, deictic = (
        [rule for rule in rules if not rule.variables],
        [rule for rule in rules if rule.variables],
    )
    groups = [exclusive_cases(group) for group in (plain, *([rule] for rule in deictic)) if group]
    if deictic:
        scope = "its other variables have exactly one binding, apart from its arguments, and no second rule covers"
        warn(f"as NID, a rule fires only where {scope}", label="note")
    for first, second in combinations(groups, 2):
        for one, other in ((a, b) for a in first for b in second if may_overlap(a, b)):
            if _implies(one, other) or _implies(other, one):
                message = f"NID applies one rule at a time, and this fires together with {_place(other.span)}"
                raise RulekitError(f"{message}; export PDDL or PPDDL", one.span)
    for group in groups:
        yield from group


def _implies(one: Rule, other: Rule) -> bool:
    return set(other.variables) <= set(one.variables) and set(conjuncts(other.context)) <= set(conjuncts(one.context))


def _place(span: Span | None) -> str:
    return f"the rule at line {span.line}" if span else "another"


def _block(action: str, arguments: tuple[Variable, ...], rule: Rule, symbols: Symbols) -> str:
    scope: Scope = {variable.name: variable for variable in (*arguments, *rule.variables)}
    try:
        always = [] if len(symbols.schema.classes) == 1 else arguments
        context = symbols.conjunction(rule.context, scope, [*always, *rule.variables])
        outcomes = [_outcome(outcome, scope, symbols) for outcome in rule.outcomes if not outcome.noise]
    except RulekitError as error:
        raise error.at(rule.span) from None
    noise = sum(outcome.probability for outcome in rule.outcomes if outcome.noise)
    lines = [
        "ACTION:",
        f"  {action}({' '.join(LETTERS[: len(arguments)])})",
        "CONTEXT:",
        f"  {' '.join(context) or '--'}",
    ]
    return "\n".join([*lines, "OUTCOMES:", *outcomes, f"  {float(noise):.15g} <noise>", ""])


def _outcome(outcome: Outcome, scope: Scope, symbols: Symbols) -> str:
    effects = " ".join(symbols.effect(effect, scope) for effect in outcome.effects)
    return f"  {float(outcome.probability):.15g} {effects or '<no-change>'}"


def _heading(symbols: Symbols, count: int) -> str:
    text = "NID rules for libPRADA. A primitive class_NAME(X) says which class an object has."
    if symbols.extensions:
        text = (
            f"NID rules in rulekit's dialect, which libPRADA does not read. It adds: {'; '.join(symbols.extensions)}. "
            f"An action of the kind {PER_OBJECT} applies to each object X from the same state, with a draw for each. "
            "The functions f_0, f_1, ... are the components of a vector f, and class_NAME(X) gives a class."
        )
        warn("these NID files are in rulekit's dialect, which libPRADA does not read", label="note")
    return "".join(f"# {line}\n" for line in [*textwrap.wrap(text, 100), f"rules = {count}"])


def _state(task: Task, model: Theory, symbols: Symbols) -> str:
    """libPRADA numbers its objects, and takes small numbers for variables."""
    schema, state = model.schema, task.state
    things = [thing for thing in state.objects if thing.cls in schema.class_named]
    numbers = {thing.id: number for number, thing in enumerate(things, 60)}
    literals = []
    for thing in things:
        number = numbers[thing.id]
        literals.append(f"{symbols.cls(thing.cls)}({number})")
        for name, type in schema.attributes(thing.cls).items():
            function, value = symbols.function(name, type), thing[name]
            parts = (
                {f"{function}_{n}": v for n, v in enumerate(value)} if isinstance(value, tuple) else {function: value}
            )
            literals += [f"{part}({number})={show_value(held)}" for part, held in parts.items()]
    for relation in schema.relations:
        rows = (row for row in state.table(relation.name) if all(id in numbers for id in row))
        literals += [f"{symbols.relation(relation.name)}({','.join(str(numbers[id]) for id in row)})" for row in rows]
    comments = [f"{number} is {show_value(id)}" for id, number in numbers.items()]
    comments += [] if task.goal is None else [f"The goal: {show(task.goal)}"]
    return "".join(f"# {comment}\n" for comment in comments) + " ".join(literals) + "\n"
