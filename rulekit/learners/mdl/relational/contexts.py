"""From the paths of a tree to conditions as a person would write them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, combinations
from typing import Any

from rulekit.learners.mdl.relational.features import overlap
from rulekit.learners.mdl.relational.masks import Mask, intersection, union
from rulekit.learners.mdl.relational.scope import Needs, Scope, Term, Test
from rulekit.learners.mdl.relational.trees import Leaf, Path
from rulekit.logic.formulas import TRUE, Attr, Compare, Const, Count, Exists, Expr, Var, Variable, all_of
from rulekit.logic.nodes import Node, map_children, walk
from rulekit.logic.rules import Assign, Outcome, Theory
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import Binder, free_variables, fresh, substitute


def trimmed(scope: Scope, leaves: Sequence[Leaf], needs: Sequence[Needs], tests: Sequence[Test]) -> list[Leaf]:
    """The leaves with tests left out or exchanged for shorter ones. They keep their rows, and stay exclusive."""
    paths = [leaf.path for leaf in leaves]

    def will_do(n: int, path: Path) -> bool:
        masks = (test.mask if holds else ~test.mask for test, holds in path)
        same = intersection(masks, scope.bound(needs[n])) == leaves[n].rows
        return same and all(_exclusive(path, other) for m, other in enumerate(paths) if m != n)

    for n, leaf in enumerate(leaves):
        for step in sorted(leaf.path, key=lambda step: -step[0].length):
            rest = tuple(other for other in paths[n] if other is not step)
            shorter = ((test, holds) for test in tests if test.length < step[0].length for holds in (True, False))
            options = chain([rest], ((*rest, other) for other in shorter))
            paths[n] = next((path for path in options if will_do(n, path)), paths[n])
    # What one rule needs, and the rows of all meet, all need: failures may have been recorded for only one of them.
    rows = union(leaf.rows for leaf in leaves)
    steps = ((test, holds) for path in paths for test, holds in path if not test.needs)
    common = [(test, holds) for test, holds in steps if rows & test.mask == (rows if holds else 0)]
    return [Leaf(tuple(dict.fromkeys([*path, *common])), leaf.rows) for path, leaf in zip(paths, leaves)]


def _exclusive(one: Path, other: Path) -> bool:
    return any((test, not holds) in other for test, holds in one)


def context(scope: Scope, leaf: Leaf, needs: Needs) -> tuple[list[Term], list[Expr]]:
    """A leaf's references, and the parts of its context. `needs` has the references that its effects use."""
    tested = (test.needs for test, _ in leaf.path if test.expr != TRUE)
    needs = needs.union(*(more for more in tested if not leaf.rows & ~scope.bound(more)))
    references = _references(scope, needs)
    parts = [*_definitions(references), *(_condition(scope, test, holds, needs) for test, holds in leaf.path)]
    return references, [part for part in parts if part != TRUE]


def _condition(scope: Scope, test: Test, holds: bool, known: Needs) -> Expr:
    expr = test.expr
    if own := _references(scope, test.needs - known):
        expr = Exists(tuple(term.variable for term in own), all_of([*_definitions(own), expr]))
    return expr if holds else negate(expr)


def _references(scope: Scope, needs: Needs) -> list[Term]:
    return [term for term in scope.terms if term.variable.name in needs]


def _definitions(references: Iterable[Term]) -> list[Expr]:
    return [term.definition.expr for term in references if term.definition]


def safeguards(scope: Scope, rows: Mask, references: Sequence[Term], outcomes: Sequence[Outcome]) -> list[Expr]:
    """Conditions that held in all these rows, and without which two effects might set one attribute."""
    parts: list[Expr] = []
    for outcome in outcomes:
        assignments = [node for node in walk(outcome) if isinstance(node, Assign)]
        for one, other in combinations(assignments, 2):
            first, second = _owner(scope, one), _owner(scope, other)
            rivals = first and second and first is not second and _attribute(one) == _attribute(other)
            if first and second and rivals and overlap(scope, first.variable, second.variable):
                apart = scope.test(Compare("!=", first.expr, second.expr), [first, second])
                parts += [] if rows & ~apart.mask else [apart.expr]
        for assignment in assignments:
            read = free_variables(assignment.value)
            for term in references:
                varies = len(outcomes) > 1 or term.variable.name in read
                if varies and term is not _owner(scope, assignment):
                    parts.append(Compare("=", Count((term.variable,), all_of(_definitions([term]))), Const(1)))
    return list(dict.fromkeys(parts))


def _owner(scope: Scope, assignment: Assign) -> Term | None:
    return next((term for term in scope.terms if term.expr == _target(assignment).owner), None)


def _attribute(assignment: Assign) -> str:
    return _target(assignment).name


def _target(assignment: Assign) -> Attr:
    assert isinstance(assignment.target, Attr), "candidates assign whole attributes"
    return assignment.target


def readable(node: Node, vocabulary: Theory, parameters: Iterable[Variable] = ()) -> Any:
    """The node with each bound variable named by the initial of its class."""

    def visit(node: Any, taken: set[str]) -> Any:
        if not isinstance(node, Binder):
            return map_children(node, lambda child: visit(child, taken))
        names: dict[str, Variable] = {}
        for variable in node.variables:
            initial = variable.classes[0][0].lower()
            names[variable.name] = replace(variable, name=fresh(initial if initial.isalpha() else "x", taken))
            taken = taken | {names[variable.name].name}
        uses = {old: Var(new.name) for old, new in names.items()}
        inner = map_children(node, lambda child: visit(substitute(child, uses), taken))
        return replace(inner, variables=tuple(names.values()))

    schema = vocabulary.schema
    declared = {*schema.object_named, *schema.relation_named, *vocabulary.definition_named}
    return visit(node, declared | {parameter.name for parameter in parameters})
