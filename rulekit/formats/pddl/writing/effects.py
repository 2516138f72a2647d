"""Rules as PDDL effects: `forall` outside, then one `when`, then literals.

Before Fast Downward deletes a fact, it multiplies out the negations of all the ground conditions under which the
action adds it. So a `when` that adds a fact names as few values as it can.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Row, Tree, typed
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.conditions import fact, labelled, labelled_sum, reads_attributes, require
from rulekit.formats.pddl.writing.trees import ALWAYS, NEVER, conjunction
from rulekit.logic.formulas import (
    TRUE,
    Add,
    And,
    Attr,
    Compare,
    Const,
    Expr,
    Index,
    Not,
    Or,
    Sub,
    Var,
    Variable,
    all_of,
    conjuncts,
)
from rulekit.logic.linear import Linear
from rulekit.logic.printer import show
from rulekit.logic.rules import Assign, Delete, Effect, ForEach, Outcome, Rule, SetFact, When
from rulekit.logic.types import BOOL, Int


class Store(NamedTuple):
    """One component of an attribute gets a value: a sum if it is an integer, and else a symbol."""

    target: Expr
    value: Linear | Expr | None
    clears: bool = True
    """Whether it takes the old value away. Without a value, that is all it does."""


class Group(NamedTuple):
    """What one `when` does, for each binding of further variables under which a further condition holds."""

    variables: tuple[Variable, ...]
    condition: Expr
    literals: list[Tree]
    store: Store | None = None


def rule_effects(rule: Rule, outer: Clause) -> Iterator[Tree]:
    """The effects of a rule whose bound variables all have names of their own."""
    for variables in outer.context.splits(rule.variables):
        clause = outer.inner(variables)
        if rule.stochastic:
            yield from _draw(rule, variables, outer)
        else:
            groups = _groups(rule.chances[0][1], clause)
            context = _shortened(rule.context, clause, shared=len(groups) > 1)
            yield from (tree for group in groups for tree in _conditional(group, variables, context, outer))


def _shortened(condition: Expr, clause: Clause, shared: bool = False) -> Expr | Tree:
    """A condition is a derived predicate if it names values, or if it is long and several `when`s share it."""
    long = len(conjuncts(condition)) > 1 or isinstance(condition, Compare | Or)
    wanted = _names_values(condition) or (shared and long)
    derived = clause.context.derives and wanted and reads_attributes(condition, clause)
    return (derived and labelled(clause, condition, "applies")) or condition


def _names_values(condition: Expr) -> bool:
    match condition:
        case And(parts) | Or(parts):
            return any(map(_names_values, parts))
        case Not(body):
            return _names_values(body)
        case Compare("=" | "!=", Attr() | Index(), Const()) | Compare(_, Var(), Var()):
            return False
    return isinstance(condition, Compare)


def _draw(rule: Rule, variables: tuple[Variable, ...], outer: Clause) -> list[Tree]:
    """`probabilistic` is inside `forall`, so that each binding draws for itself."""
    clause = outer.inner(variables)
    guard = clause.inner()
    guard.tests += clause.tests
    require(guard, rule.context)
    rows = []
    for probability, outcome in rule.chances:
        trees = [
            tree for group in _groups(outcome, clause) for tree in _conditional(group, (), TRUE, clause, drawn=True)
        ]
        rows.append(Row((_probability(probability), conjunction(trees))))
    return _guarded(clause.variables, guard.closed, [("probabilistic", *rows)])


def _probability(probability: Fraction) -> str:
    """A decimal where that is exact, since not every reader takes fractions."""
    places = next((n for n in range(1, 20) if (probability * 10**n).denominator == 1), None)
    if places is None:
        return str(probability)
    digits = int(probability * 10**places)
    return f"{digits // 10**places}.{digits % 10**places:0{places}}"


def _groups(outcome: Outcome, clause: Clause) -> list[Group]:
    """Literals with the same condition share a `when`. Each stored value has its own, which grounds faster."""
    if outcome.noise:
        return [Group((), TRUE, [(reserved.NOISE,)])]
    found: dict[tuple[tuple[Variable, ...], Expr], list[Tree | Store]] = {}
    for variables, condition, item in _flattened(outcome.effects, (), TRUE, clause):
        found.setdefault((variables, condition), []).append(item)
    groups = []
    for (variables, condition), items in found.items():
        stores = [half for item in items if isinstance(item, Store) for half in _halves(item, clause)]
        literals = [item for item in items if not isinstance(item, Store)]
        groups.append(Group(variables, condition, literals, stores[0] if stores else None))
        groups += [Group(variables, condition, [], store) for store in stores[1:]]
    return groups


def _halves(store: Store, clause: Clause) -> list[Store]:
    """Unless the new value is a fixed step from the old one, it is given apart from taking that away."""
    step = isinstance(store.value, Linear) and store.value.terms == {store.target: 1}
    if step or clause.context.encoding.probabilistic:
        return [store]
    return [store._replace(clears=False), store._replace(value=None)]


def _flattened(
    effects: Sequence[Effect], variables: tuple[Variable, ...], condition: Expr, clause: Clause
) -> Iterator[tuple[tuple[Variable, ...], Expr, Tree | Store]]:
    for effect in effects:
        match effect:
            case When(inner, guard):
                yield from _flattened([inner], variables, all_of([condition, guard]), clause)
            case ForEach(more, inner_effects):
                for case in clause.context.splits(more):
                    yield from _flattened(inner_effects, variables + case, condition, clause.inner(case))
            case SetFact(atom, holds):
                if (literal := fact(clause, atom)) is not None:
                    yield variables, condition, literal if holds else ("not", literal)
                elif holds:
                    raise clause.context.refusal(f"`{show(atom)}` for objects that its relation is not about")
            case Delete(target):
                yield variables, condition, (reserved.DELETED, clause.word(target))
            case Assign(_, target, Const(bool(value))):
                yield variables, condition, clause.field(target) if value else ("not", clause.field(target))
            case Assign(_, target, value) if clause.type_of(target) == BOOL:
                cases = (
                    When(replace(effect, value=Const(True)), value),
                    When(replace(effect, value=Const(False)), Not(value)),
                )
                yield from _flattened(cases, variables, condition, clause)
            case Assign():
                yield from ((variables, condition, item) for item in _stores(effect, clause))


def _stores(effect: Assign, clause: Clause) -> Iterator[Tree | Store]:
    target, value = effect.target, effect.value
    if not isinstance(clause.type_of(target), Int):
        yield Store(target, value)
        return
    value = value if effect.op == ":=" else (Add if effect.op == "+=" else Sub)(target, value)
    for old, new in zip(clause.components(target), clause.components(value)):
        (component,) = old.terms
        if new != old and clause.context.encoding.numeric:
            yield ("assign", clause.field(component), clause.fluents(new))  # `increase` would add up.
        elif new != old:
            yield Store(component, new)


def _conditional(
    group: Group,
    variables: tuple[Variable, ...],
    context: Expr | Tree,
    outer: Clause,
    drawn: bool = False,
) -> list[Tree]:
    clause = Clause(outer.context, outer.scope, outer.label).inner(variables + group.variables)
    clause.gathers = True
    for condition in (context, _shortened(group.condition, clause)):
        if isinstance(condition, str | tuple):
            clause.tests.append(condition)
        else:
            require(clause, condition)
    literals = [*(_stored(group.store, clause) if group.store else ()), *group.literals]
    # Under `probabilistic`, plado takes only one literal in each `when`.
    parts = [[literal] for literal in literals] if drawn else [literals]
    return [tree for part in parts for tree in _guarded(clause.variables, conjunction(clause.tests), part)]


def _stored(store: Store, clause: Clause) -> list[Tree]:
    field, value = clause.field(store.target), store.value
    cleared: list[Tree] = [("not", (*field, clause.word(store.target, "?old")))] if store.clears else []
    if value is None:
        return cleared
    if not isinstance(value, Linear):
        return [*cleared, (*field, clause.word(value, "?new"))]
    slot = clause.slot(store.target)
    assert slot is not None
    shifted = [*value.terms.values()] in ([], [1])
    if not shifted and clause.context.derives and all(map(clause.slot, value.terms)):
        new = labelled_sum(clause, value, slot.part)
    else:
        new = clause.number(value, "?new")
    clause.context.ranges.stores[slot, clause.reach(value)] = None
    copied = shifted and not (value.terms and value.constant)
    mark = [] if copied or clause.context.encoding.probabilistic else [(reserved.REACHED, new)]
    return [*cleared, (*field, new), *mark]


def _guarded(variables: Sequence[tuple[str, str]], condition: Tree, effects: list[Tree]) -> list[Tree]:
    if condition == NEVER:
        return []
    # ENHSP loses an assignment that is directly under `forall`.
    if condition != ALWAYS or (variables and any(effect[0] == "assign" for effect in effects)):
        effects = [("when", condition, conjunction(effects))]
    return [("forall", typed(variables), conjunction(effects))] if variables else effects
