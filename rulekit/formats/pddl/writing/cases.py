"""Terms that PDDL has no operator for, taken apart into cases: `abs(a)` is `-a` where `a < 0`, and else `a`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulekit.formats.pddl.writing.clause import Clause
from rulekit.logic import formulas as f
from rulekit.logic.counting import LARGEST_COUNT
from rulekit.logic.formulas import Compare, Exists, Expr, Not, Var, Variable, all_of
from rulekit.logic.nodes import Node, children, map_children
from rulekit.logic.operators import CALLED, EXACT
from rulekit.logic.substitution import Binder, fresh_copies, substitute, variable_names


class Case(NamedTuple):
    """What an expression comes to, for any binding of the variables under which the condition holds."""

    variables: tuple[Variable, ...]
    condition: Expr
    expr: Expr


@dataclass(frozen=True)
class _Term:
    """A term that an operator's meaning can be run on."""

    expr: Expr

    def __lt__(self, other: _Term | int) -> Expr:
        return Compare("<", self.expr, other.expr if isinstance(other, _Term) else f.Const(other))

    def __neg__(self) -> _Term:
        return _Term(f.Neg(self.expr))


_SYMBOLIC = EXACT._replace(choose=lambda test, a, b: [Case((), test, a.expr), Case((), Not(test), b.expr)])


def cases(expr: Expr, clause: Clause) -> list[Case]:
    """The cases for the first such term in an expression over scalars. Empty if there is no such term."""
    term = next(_choices(expr), None)
    found: list[Case] = []
    if isinstance(term, f.Operation):
        found = CALLED[term.op].meaning(_SYMBOLIC)(*map(_Term, term.operands))
    elif isinstance(term, f.Extreme):
        found = [_extreme(term, {*clause.scope, *variable_names(expr)})]
    elif isinstance(term, f.Count | f.Sum):
        found = _counts(term, clause)
    elif isinstance(term, f.First):
        cells = line(term, clause)
        found = [
            Case((), all_of([*(Not(earlier.condition) for earlier in cells[:n]), cell.condition]), cell.expr)
            for n, cell in enumerate(cells)
        ]
    return [case._replace(expr=_replaced(expr, term, case.expr)) for case in found]


def line(first: f.First, clause: Clause) -> list[Case]:
    """Each cell that `first` looks at within the integers of the task, with its test."""
    if not clause.context.line_cells:
        raise clause.context.refusal("`first` without a task, whose integers bound the line", "give --task", first.span)
    cells: list[Expr] = [first.start]
    while len(cells) < clause.context.line_cells:
        steps = zip(clause.components(cells[-1]), clause.components(first.step))
        parts = [(position + step).expr for position, step in steps]
        cells.append(f.Vector(tuple(parts)) if parts[1:] else parts[0])
    return [Case((), substitute(first.body, {first.variables[0].name: cell}), cell) for cell in cells]


def _counts(term: f.Count | f.Sum, clause: Clause) -> list[Case]:
    """A case for each value of a count, where the task has few enough objects for PDDL to tell them all."""
    context, (variable, *others) = clause.context, term.variables
    classes = context.schema.with_subclasses(variable.classes)
    most = sum(context.population.get(cls, LARGEST_COUNT + 1) for cls in classes)
    if isinstance(term, f.Count) and not others and most <= LARGEST_COUNT:
        return [Case((), Compare("=", term, f.Const(n)) if most else f.TRUE, f.Const(n)) for n in range(most + 1)]
    what = (
        "`sum` here"
        if isinstance(term, f.Sum)
        else f"`count` here, except for a task with up to {LARGEST_COUNT} such objects"
    )
    raise context.refusal(what, "pddl-numeric can as an increment, and else only rules can")


def _extreme(term: f.Extreme, taken: set[str]) -> Case:
    """The term for a binding that no other one beats."""
    variables = tuple(fresh_copies(term.variables, taken))
    names = {old.name: Var(new.name) for old, new in zip(term.variables, variables)}
    best, body = substitute(term.term, names), substitute(term.body, names)
    beats = Compare("<" if term.op == "min" else ">", term.term, best)
    return Case(variables, all_of([body, Not(Exists(term.variables, all_of([term.body, beats])))]), best)


def _choices(node: Node) -> Iterator[Node]:
    if isinstance(node, f.Count | f.Sum | f.Extreme | f.First) or (isinstance(node, f.Operation) and node.op in CALLED):
        yield node
    elif not isinstance(node, Binder):
        yield from (choice for child in children(node) for choice in _choices(child))


def _replaced(node: Node, old: Node | None, new: Expr) -> Any:
    if node == old:
        return new
    return node if isinstance(node, Binder) else map_children(node, lambda child: _replaced(child, old, new))
