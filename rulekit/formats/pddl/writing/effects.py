"""Rules as PDDL effects: `forall` outside, then one `when`, then literals.

Before Fast Downward deletes a fact, it multiplies out the negations of all the ground conditions under which the
action adds it. So a `when` that adds a fact names as few values as it can.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Row, Tree, typed
from rulekit.formats.pddl.names import Slot
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.conditions import fact, lowered, require
from rulekit.formats.pddl.writing.costs import payments
from rulekit.formats.pddl.writing.derived import labelled, labelled_value, reads_values
from rulekit.formats.pddl.writing.spares import Spare
from rulekit.formats.pddl.writing.steps import (
    Exhausted,
    Flag,
    Increase,
    Literal,
    Pay,
    Step,
    Store,
    is_derived,
    plain_cases,
    steps_of,
)
from rulekit.formats.pddl.writing.trees import ALWAYS, NEVER, conjunction, disjunction
from rulekit.logic.formulas import (
    TRUE,
    And,
    Attr,
    Compare,
    Const,
    Expr,
    Index,
    Not,
    Or,
    Var,
    Variable,
    conjuncts,
    without_index,
)
from rulekit.logic.linear import Linear
from rulekit.logic.numbers import as_decimal
from rulekit.logic.rules import Delete, Outcome, Rule, SetFact


class Group(NamedTuple):
    """What one `when` does, for each binding of further variables under which a further condition holds."""

    variables: tuple[Variable, ...]
    condition: Expr
    steps: list[Step]


def rule_effects(rule: Rule, outer: Clause) -> Iterator[Tree]:
    """The effects of a rule whose bound variables all have names of their own."""
    for variables in outer.context.splits(rule.variables):
        clause = outer.inner(variables)
        if rule.stochastic:
            yield from _draw(rule, variables, outer)
        else:
            groups = _groups(rule.chances[0][1], clause)
            context = _shortened(rule.context, clause, shared=len(groups) > 1) if groups else TRUE
            yield from (tree for group in groups for tree in _conditional(group, variables, context, outer))


def _shortened(condition: Expr, clause: Clause, shared: bool = False) -> Expr | Tree:
    """A condition is a derived predicate if it names values, or if it is long and several `when`s share it."""
    long = len(conjuncts(condition)) > 1 or isinstance(condition, Compare | Or)
    wanted = _names_values(condition) or (shared and long)
    derived = clause.context.derives and wanted and reads_values(condition, clause)
    return (derived and labelled(clause, condition, "applies", lowered)) or condition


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
        rows.append(Row((_probability(probability), trees[0] if len(trees) == 1 else ("and", *trees))))
    return _guarded(clause, guard.closed, [("probabilistic", *rows)])


def _probability(probability: Fraction) -> str:
    """A decimal where that is exact, since not every reader takes fractions."""
    return f"{probability}.0" if probability.denominator == 1 else as_decimal(probability) or str(probability)


def _groups(outcome: Outcome, clause: Clause) -> list[Group]:
    """Literals with the same condition share a `when`. Any other step has its own, which grounds faster."""
    if outcome.noise:
        return [Group((), TRUE, [Literal((reserved.NOISE,))])]
    found: dict[tuple[tuple[Variable, ...], Expr], list[Step]] = {}
    for variables, condition, step in steps_of(outcome.effects, clause):
        found.setdefault((variables, condition), []).append(step)
    groups = []
    for (variables, condition), steps in found.items():
        stores: list[Step] = [step for step in steps if isinstance(step, Store) and not step.fluent]
        # A store that only clears happens if there is an old value, so nothing else may hang on it.
        first = [store for store in stores[:1] if isinstance(store, Store) and store.value is not None]
        first = [] if any(isinstance(variable, Spare) for variable in variables) else first
        apart = [*stores[len(first) :], *(step for step in steps if isinstance(step, Increase | Pay | Exhausted))]
        shared = [*first, *(step for step in steps if step not in stores and step not in apart)]
        groups += [Group(variables, condition, each) for each in (shared, *([step] for step in apart)) if each]
    return groups


def _conditional(
    group: Group, variables: tuple[Variable, ...], context: Expr | Tree, outer: Clause, drawn: bool = False
) -> list[Tree]:
    clause = Clause(outer.context, outer.scope, outer.label, outer.bound).inner(variables + group.variables)
    # What adds up must not be spread over the values that its condition names: import could count it twice.
    closed = any(isinstance(step, Increase | Pay) for step in group.steps) or any(
        isinstance(v, Spare) for v in clause.bound
    )
    clause.gathers = not closed
    for condition in (context, _shortened(group.condition, clause)):
        if isinstance(condition, str | tuple):
            clause.tests.append(condition)
        elif closed:
            clause.tests.append(lowered(condition, clause))
        else:
            require(clause, condition)
    if conjunction(clause.tests) == NEVER:
        return []
    literals = [literal for step in group.steps for literal in _literals(step, clause)]
    # Under `probabilistic`, plado takes only one literal in each `when`.
    parts = [[literal] for literal in literals] if drawn else [literals]
    return [tree for part in parts for tree in _guarded(clause, conjunction(clause.tests), part)]


def _literals(step: Step, clause: Clause) -> list[Tree]:
    """The effects of a step. The clause gains the tests that name its values."""
    match step:
        case Literal(tree):
            return [tree]
        case SetFact(atom, holds):
            return [_signed(fact(clause, atom), holds)]
        case Delete(target):
            return [(reserved.DELETED, clause.word(target))]
        case Flag(target, holds, unset):
            return [_signed(clause.unset(target) if unset else clause.field(target), holds)]
        case Increase(target, amount):
            return [("increase", clause.field(target), clause.fluents(clause.components(amount)[0]))]
        case Pay(cost):
            return [*payments(cost, clause)]
        case Exhausted(test):
            clause.tests.append(test)
            return [(reserved.OVERFLOW,)]
        case Store(target, Linear() as value, fluent=True):
            return [("assign", clause.field(target), clause.fluents(value))]  # `increase` would add up.
    return _stored(step, clause)


def _signed(atom: Tree, holds: bool) -> Tree:
    return atom if holds else ("not", atom)


def _stored(store: Store, clause: Clause) -> list[Tree]:
    field, value = clause.field(store.target), store.value
    cleared: list[Tree] = [("not", (*field, clause.word(store.target, "?old")))] if store.clears else []
    if store.keeps and clause.context.encoding.numeric:  # For ENHSP, a conditional delete beats an add.
        clause.tests.append(("not", ("=", clause.word(store.target), clause.word(store.keeps))))
    if value is None:
        return cleared
    if not isinstance(value, Linear):
        return [*cleared, (*field, clause.word(value, "?new"))]
    slot = clause.slot(store.target)
    assert slot is not None
    shifted = [*value.terms.values()] in ([], [1]) and all(clause.slot(t) or _is_argument(t) for t in value.terms)
    if not shifted and is_derived(value, clause):
        new = labelled_value(clause, value.expr, slot.part, lambda body: _new_value(value, slot, body))
    else:
        new = clause.number(value, "?new")
        clause.context.ranges.stores[slot, clause.reach(value)] = None
    copied = shifted and not (value.terms and value.constant)
    mark = [] if copied or clause.context.encoding.probabilistic else [(reserved.REACHED, new)]
    return [*cleared, (*field, new), *mark]


def _is_argument(term: Expr) -> bool:
    return isinstance(without_index(term), Var)


def _new_value(value: Linear, slot: Slot, body: Clause) -> Tree:
    """The condition that `?new` is the value."""
    options = []
    for variables, condition, plain in plain_cases(value, body):
        clause = body.inner(variables)
        clause.gathers = True
        require(clause, condition)
        word = clause.number(plain, "?new")
        if word == "?new":
            clause.variables.remove((word, reserved.INT))
        else:
            clause.tests.append(("=", "?new", word))
        clause.context.ranges.stores[slot, clause.reach(plain)] = None
        options.append(clause.closed)
    return disjunction(options)


def _guarded(clause: Clause, condition: Tree, effects: list[Tree]) -> list[Tree]:
    if condition == NEVER:
        return []
    # ENHSP loses an effect that is directly under `forall`.
    if condition != ALWAYS or (clause.variables and clause.context.encoding.numeric):
        effects = [("when", condition, conjunction(effects))]
    return [("forall", typed(clause.variables), conjunction(effects))] if clause.variables else effects
