"""From a predictor's covers to rules."""

from collections.abc import Iterable
from dataclasses import replace

from rulekit.learners.base import with_evidence
from rulekit.learners.qora.conditions import Kind, Predicate, is_numeric
from rulekit.learners.qora.minimise import Clause, Cover, ExistenceTest
from rulekit.learners.qora.tables import Change
from rulekit.logic.formulas import (
    Add,
    Attr,
    Compare,
    Const,
    Exists,
    Expr,
    Forall,
    Not,
    Sub,
    Var,
    Variable,
    all_of,
    any_of,
)
from rulekit.logic.rules import Assign, Outcome, Rule, Trigger
from rulekit.logic.schema import Schema
from rulekit.logic.types import Value


def write_rules(schema: Schema, covers: Iterable[tuple[str, str, str, Cover]]) -> tuple[Rule, ...]:
    """A rule for each (action, class, attribute, cover). Actions that come to the same rule share it."""
    evidence: dict[Rule, dict[str, int]] = {}
    for action, cls, attribute, cover in covers:
        evidence.setdefault(_rule(cls, attribute, cover), {})[action] = cover.pool.tally.total()
    rules = []
    for rule, counts in evidence.items():
        always = len(counts) == len(schema.actions) > 1
        fired = sum(counts.values())
        rule = replace(rule, triggers=() if always else tuple(map(Trigger, counts)))
        rules.append(with_evidence(rule, fired, fired))  # Its outcomes are all that followed when it fired.
    return tuple(rules)


def _rule(cls: str, attribute: str, cover: Cover) -> Rule:
    target = _initial(cls)
    outcomes = (
        Outcome(_effects(Attr(Var(target), attribute), change), chance) for chance, change in cover.pool.chances()
    )
    return Rule((), (Variable.of(target, cls),), _context(cover.clauses, target), tuple(outcomes))


def _effects(attribute: Attr, change: Change) -> tuple[Assign, ...]:
    if change is None:
        return ()
    if not is_numeric(change):
        return (Assign(":=", attribute, Const(change)),)
    if isinstance(change, int) and change < 0:
        return (Assign("-=", attribute, Const(-change)),)
    return (Assign("+=", attribute, Const(change)),)


def _context(clauses: list[Clause], target: str) -> Expr:
    """The disjunction of the clauses, with what they all share written once."""
    shared = {test: truth for test, truth in clauses[0].items() if all(c.get(test) == truth for c in clauses)}
    rests = [{test: truth for test, truth in clause.items() if test not in shared} for clause in clauses]
    return all_of([_clause(shared, target), any_of(_clause(rest, target) for rest in rests)])


def _clause(clause: Clause, target: str) -> Expr:
    return all_of(_test(test, clause[test], target) for test in sorted(clause, key=ExistenceTest.rank))


def _test(test: ExistenceTest, truth: bool, target: str) -> Expr:
    (first, wanted), *others = test.wanted
    if test.cls is None:
        return _predicate(first, truth, target, target)
    other = _initial(test.cls)
    other += "2" if other == target else ""
    variables = (Variable.of(other, test.cls),)
    if not (truth or wanted or others):
        return Forall(variables, _predicate(first, True, target, other))
    parts = sorted(test.wanted, key=lambda part: (not part[1], not isinstance(part[0].value, tuple)))
    exists = Exists(variables, all_of(_predicate(*part, target, other) for part in parts))
    return exists if truth else Not(exists)


def _predicate(predicate: Predicate, truth: bool, target: str, other: str) -> Expr:
    left = Attr(Var(other), predicate.attribute)
    right: Expr = Const(predicate.value)
    if predicate.kind is Kind.PRESENT:
        return Const(truth)
    if predicate.kind is Kind.RELATIVE:
        right = _offset(Attr(Var(target), predicate.attribute), predicate.value)
    if predicate.value is True:
        return left if truth else Not(left)
    return Compare("=" if truth else "!=", left, right)


def _offset(origin: Expr, offset: Value) -> Expr:
    if isinstance(offset, int) and offset < 0:
        return Sub(origin, Const(-offset))
    return Add(origin, Const(offset)) if (any(offset) if isinstance(offset, tuple) else offset) else origin


def _initial(cls: str) -> str:
    return cls[0].lower() if cls[:1].isascii() and cls[:1].isalpha() else "x"
