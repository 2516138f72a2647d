"""Removing the variables that range over values: `exists v (p.x = v and w.x = v + 1)` is `w.x = p.x + 1`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.formats.pddl.reading.effects import Change, Draw
from rulekit.logic.formulas import (
    FALSE,
    TRUE,
    Apply,
    Attr,
    Compare,
    Exists,
    Expr,
    Forall,
    Not,
    Or,
    Var,
    Variable,
    all_of,
    any_of,
    conjuncts,
    exists,
)
from rulekit.logic.linear import Linear
from rulekit.logic.nodes import Node, map_children, rewrite, walk
from rulekit.logic.normalize import nnf
from rulekit.logic.partial import has_value
from rulekit.logic.printer import show
from rulekit.logic.rules import Assign
from rulekit.logic.substitution import free_variables, rename_apart, substitute
from rulekit.logic.types import BOOL, INT, Objects

G = TypeVar("G", Change, Draw)

_LARGEST_COEFFICIENT = 50


def without_values(condition: Expr) -> Expr:
    """The condition with quantifiers over objects only."""

    def lifted(node: Node) -> Any:
        if not isinstance(node, Exists | Forall) or not (
            _has_references(node) or any(not isinstance(v.type, Objects) for v in node.variables)
        ):
            return node
        body = node.body if isinstance(node, Exists) else nnf(node.body, False)
        cases = solved(Draw((), node.variables, body, span=node.span), None)
        found = any_of(exists(c.variables, c.condition, c.span) for c in cases)
        return found if isinstance(node, Exists) else Not(found)

    return rewrite(condition, lifted)


def _has_references(node: Exists | Forall) -> bool:
    return isinstance(node, Exists) and _reference(node.variables, node.body) is not None


def _reference(variables: Sequence[Variable], condition: Expr) -> tuple[Variable, Attr | Apply, Expr] | None:
    """A variable that only names what a reference holds, that reference, and the test that says so."""
    for part in conjuncts(condition):
        match part:
            case Compare("=", Attr() | Apply() as held, Var(name)) if name not in free_variables(held):
                for variable in variables:
                    if variable.name == name and variable.classes and variable.type == held.type:
                        return variable, held, part
    return None


def solved(guarded: G, preferred: Expr | None) -> Iterator[G]:
    """The cases of a change or a draw, each with terms in place of its variables over values.

    Where a value equals several terms, one that is built on `preferred` is taken.
    """
    waiting, steps = [guarded], 0
    while waiting:
        case = waiting.pop()
        if (steps := steps + 1) > limits.NORMAL_FORM_CLAUSES:
            raise RulekitError(f"this has over {limits.NORMAL_FORM_CLAUSES:,} cases", guarded.span)
        used = free_variables(case)
        kept = tuple(v for v in case.variables if isinstance(v.type, Objects) or v.name in used)
        case = replace(case, variables=kept)
        if unknowns := [v for v in kept if not isinstance(v.type, Objects)]:
            waiting += reversed(_step(case, unknowns, preferred))
        elif not _adds_up(case) and (found := _reference(kept, case.condition)):
            variable, held, test = found
            parts = (has_value(replace(held, optional=True)) if p is test else p for p in conjuncts(case.condition))
            waiting.append(_with(replace(case, condition=all_of(parts)), variable, held))
        else:
            yield case


def _adds_up(case: Change | Draw) -> bool:
    """The increments of one function are told apart by the variables that they are of."""
    return any(isinstance(node, Assign) and node.op == "+=" for node in walk(case))


def _step(case: G, unknowns: list[Variable], preferred: Expr | None) -> list[G]:
    """Equivalent cases in which the unknowns are nearer to being solved."""
    parts, names = conjuncts(case.condition), {unknown.name for unknown in unknowns}
    own = {variable.name for variable in case.variables}

    def rank(option: tuple[Variable, Expr, Expr]) -> tuple[bool, bool, bool, str]:
        _, value, _ = option
        free = free_variables(value)
        return bool(free & names), all(node != preferred for node in walk(value)), bool(free & own), show(value)

    options = [(v, value, part) for v in unknowns for part in parts if (value := _solution(v, part)) is not None]
    if options:
        unknown, value, equation = min(options, key=rank)
        rest = replace(case, condition=all_of(part for part in parts if part is not equation))
        return [_with(rest, unknown, value)]
    if truth := next((unknown for unknown in unknowns if unknown.type == BOOL), None):
        return [_with(case, truth, value) for value in (FALSE, TRUE)]
    for part in parts:
        others: list[Expr] = [other for other in parts if other is not part]
        opened = nnf(part)
        if names.isdisjoint(free_variables(part)):
            continue
        if isinstance(opened, Or):
            return [replace(case, condition=all_of([*others, option])) for option in opened.parts]
        if isinstance(opened, Exists) and not (isinstance(case, Draw) and case.branches):
            opened = rename_apart(opened, {node.name for node in walk(case) if isinstance(node, Var)} | own)
            condition = all_of([*others, opened.body])
            return [replace(case, variables=case.variables + opened.variables, condition=condition)]
        if opened != part and (len(conjuncts(opened)) > 1 or isinstance(opened, Compare)):
            return [replace(case, condition=all_of([*others, opened]))]
    message = f"nothing says which value `?{unknowns[0].name}` has: tie it to an attribute or a constant"
    raise RulekitError(message, unknowns[0].span)


def _solution(unknown: Variable, equation: Expr) -> Expr | None:
    if not isinstance(equation, Compare) or equation.op != "=":
        return None
    variable = Var(unknown.name)
    if unknown.type != INT:
        sides = [side for side in (equation.left, equation.right) if side != variable]
        return sides[0] if len(sides) == 1 else None
    difference = Linear.of(equation.left) - Linear.of(equation.right)
    inside = any(unknown.name in free_variables(term) for term in difference.terms if term != variable)
    if abs(times := difference.terms.get(variable, 0)) != 1 or inside:
        return None
    if any(abs(other) > _LARGEST_COEFFICIENT for other in difference.terms.values()):
        raise RulekitError(f"this adds a term to itself over {_LARGEST_COEFFICIENT} times", equation.span)
    return (-difference if times > 0 else difference).without(variable).expr


def _with(case: G, unknown: Variable, value: Expr) -> G:
    case = replace(case, variables=tuple(v for v in case.variables if v != unknown))
    return map_children(case, lambda child: substitute(child, {unknown.name: value}))
