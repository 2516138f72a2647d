"""One small change to what a statement already says, each with its price in nats."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, get_args

import numpy as np

from rulekit.learners.repair.bindings import Bindings
from rulekit.learners.repair.effects import explanations
from rulekit.learners.repair.hypotheses import Priced
from rulekit.learners.repair.sites import Site, sites
from rulekit.logic import formulas as f
from rulekit.logic.formulas import TRUE, Expr
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.operators import COMPARISONS
from rulekit.logic.rules import Assign, Assignment, Effect, ForEach, Outcome, Rule, SetFact, Trigger, When
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import substitute
from rulekit.logic.topics import Statement
from rulekit.logic.types import BOOL, INT, NUMBER, Int, Objects, Type, type_of_value

_WRITTEN = 8
_DROP = 4.0
"""Dropping a part costs more than correcting it: its author meant something by it."""
DROP_REFUTED = 2.1
"""But where the evidence is ample, a changed test or rule that does no better than none is merely idle."""


def tweaks(statement: Statement, bindings: Bindings) -> Iterator[Priced]:
    """Some are ill typed."""
    for site in sites(statement, bindings.model):
        yield from ((price, site.put(node)) for price, node in _replacements(site, bindings))
    yield from retyped_constants(statement, bindings)


def retyped_constants(node: Node, bindings: Bindings) -> Iterator[Priced]:
    """A constant that stands in several places, changed in them all."""
    constants = [part for part in walk(node) if isinstance(part, f.Const) and not isinstance(part.value, bool)]
    for old in dict.fromkeys(constant for constant in constants if constants.count(constant) > 1):
        for price, value in _constants(old.value, node, bindings):
            yield price + 1, _swapped(node, old, f.Const(value))


def _constants(old: Any, near: Node, bindings: Bindings) -> Iterator[tuple[float, Any]]:
    """What may have been meant, where `old` stands in `near`."""
    if old is None:
        return
    type = type_of_value(old)
    found: list[tuple[float, Any]] = [(2, not old)] if type == BOOL else []
    if isinstance(type, Int):
        parts, units = np.array(old, object).reshape(-1), np.eye(type.size, dtype=int)
        near_by = [(2.15, -parts), (3, 0 * parts)]
        near_by += [(price, parts + n * unit) for price, n in ((2.2, 1), (2.2, -1), (3, 2), (3, -2)) for unit in units]
        found += [(price, tuple(map(int, new)) if type.size > 1 else int(new[0])) for price, new in near_by]
        found += [(2.5, step) for step in bindings.offsets(type)]
    written = dict.fromkeys(node.value for node in walk(bindings.model) if isinstance(node, f.Const))
    found += [(3, value) for value in written if value is not None and type_of_value(value) == type][:_WRITTEN]
    for attribute in dict.fromkeys(node for node in walk(near) if isinstance(node, f.Attr) and node.type):
        seen = bindings.values(attribute) if attribute.type in (type, NUMBER) else []
        found += [(3.2, value) for value in seen]
        found += [(3.5, value) for value in (min(seen) - 1, max(seen) + 1)] if seen and type == INT else []
    yield from ((price, value) for price, value in found if value != old)


def _swapped(node: Node, old: f.Const, new: f.Const) -> Node:
    return rewrite(node, lambda part: new if part == old and not isinstance(part.value, bool) else part)


def _replacements(site: Site, bindings: Bindings) -> Iterator[Priced]:
    node = site.node
    if isinstance(node, Rule):
        yield from _rule_heads(node, bindings)
    elif isinstance(node, Outcome):
        fewer = (rest for rest in _without_one(node.effects) if rest or node.probability < 1)
        yield from ((_DROP, replace(node, effects=rest)) for rest in fewer)
    elif isinstance(node, Effect):
        yield from _effects(node, site, bindings)
    elif isinstance(node, Expr) and (type := bindings.type_of(site)):
        found = [*_terms(node, type, site, bindings), *(_conditions(node, site, bindings) if type == BOOL else ())]
        yield from ((price, new) for price, new in found if _may_stand(new, site))


def _may_stand(new: Expr, site: Site) -> bool:
    """Effects write to attributes and facts, not to any term of the same type; one that adds 0 is better dropped."""
    if isinstance(site.parent, Assign) and site.node is site.parent.target:
        return isinstance(new, f.Attr | f.Apply | f.Index)
    if isinstance(site.parent, Assign) and site.parent.op != ":=" and isinstance(new, f.Const):
        return any(new.value) if isinstance(new.value, tuple) else bool(new.value)
    if isinstance(site.parent, f.Index):
        return isinstance(new, f.Attr | f.Var)
    return isinstance(new, f.Atom) or not isinstance(site.parent, SetFact)


def _alike(found: Type, wanted: Type) -> bool:
    return found == wanted or (isinstance(found, Objects) and isinstance(wanted, Objects))


def _terms(term: Expr, type: Type, site: Site, bindings: Bindings) -> Iterator[Priced]:
    match term:
        case f.Const(value) if type != BOOL or isinstance(site.parent, Assign | f.Compare | f.Call):
            near = site.parent if isinstance(site.parent, Assign | f.Compare | f.In) else site.put(term)
            yield from ((price, f.Const(new)) for price, new in _constants(value, near, bindings))
        case f.Add(left, right) | f.Sub(left, right):
            yield 2, (f.Sub if isinstance(term, f.Add) else f.Add)(left, right)
            yield from ((_DROP, left), (_DROP, right), *[(3, f.Sub(right, left))] * isinstance(term, f.Sub))
        case f.Neg(inner):
            yield 2, inner
        case f.Vector(items):
            yield from ((3, f.Vector(swapped)) for swapped in _transposed(items))
        case f.Index(vector, index):
            yield from (
                (2.5, f.Index(vector, other)) for other in range(max(0, index - 2), index + 3) if other != index
            )
    if isinstance(term, f.Var | f.Named | f.Attr | f.Apply | f.Const) and not (
        type == BOOL and isinstance(term, f.Const)
    ):
        others = (other for other in bindings.terms(site) if _alike(other.type, type) and other.expr != term)
        yield from ((max(3, 2.3 + other.price) + 1.5 * isinstance(term, f.Const), other.expr) for other in others)
    if isinstance(term, f.Attr) and type != BOOL and isinstance(site.parent, Assign | f.Compare):
        yield from ((5, f.Const(value)) for value in bindings.values(term)[:3])
    if isinstance(type, Int) and not isinstance(term, f.Const):
        yield from _shifted(term, type, site, bindings)


def _shifted(term: Expr, type: Int, site: Site, bindings: Bindings) -> Iterator[Priced]:
    """The term with a sign or an offset that was forgotten."""
    if isinstance(term, f.Vector):
        yield 3, f.Vector(tuple(item.term if isinstance(item, f.Neg) else f.Neg(item) for item in term.items))
    elif not isinstance(site.parent, f.Neg | f.Add | f.Sub | f.Index):
        yield 3, f.Neg(term)
    if isinstance(site.parent, Assign | f.Compare) and term is getattr(site.parent, "right", term):
        for step in bindings.offsets(type):
            yield 4.5, f.Sub(term, f.Const(-step)) if isinstance(step, int) and step < 0 else f.Add(term, f.Const(step))
        yield from ((max(4.5, 3.8 + t.price), f.Add(term, t.expr)) for t in bindings.terms(site) if t.type == type)


def _conditions(test: Expr, site: Site, bindings: Bindings) -> Iterator[Priced]:
    if isinstance(test, f.Const):
        return
    if not isinstance(site.parent, f.Not):
        yield 2.5 if isinstance(test, f.And | f.Or) else 2, negate(test)
    drop = DROP_REFUTED if bindings.ample else _DROP
    if not isinstance(site.parent, Expr | Effect):
        yield drop * len(f.conjuncts(test)), TRUE
    match test:
        case f.And(parts) | f.Or(parts):
            connect, other = (f.all_of, f.any_of) if isinstance(test, f.And) else (f.any_of, f.all_of)
            yield 3, other(parts)
            yield from ((drop, connect(rest)) for rest in _without_one(parts))
        case f.Compare(op):
            yield from ((2.4, replace(test, op=other)) for other in COMPARISONS if other != op)
        case f.In(term, options):
            yield from ((_DROP, f.In(term, rest)) for rest in _without_one(options) if rest)
            if isinstance(term, f.Attr):
                yield from ((3.5, f.In(term, (*options, f.Const(v)))) for v in bindings.values(term))
        case f.Exists(variables, body) | f.Forall(variables, body):
            yield 3, (f.Forall if isinstance(test, f.Exists) else f.Exists)(variables, body)
            yield from ((price, replace(test, variables=new)) for price, new in _classes(variables, bindings))
        case f.Atom(_, arguments) | f.Call(_, arguments):
            yield from ((2.5, replace(test, arguments=swapped)) for swapped in _transposed(arguments))
            yield from ((3, f.Atom(name, arguments)) for name in bindings.model.schema.relation_named)
            yield from ((3, f.Call(name, arguments)) for name in bindings.model.definition_named)


def _effects(effect: Effect, site: Site, bindings: Bindings) -> Iterator[Priced]:
    match effect:
        case Assign(op, target, value):
            yield from ((2.3, replace(effect, op=other)) for other in get_args(Assignment) if other != op)
            upwards = isinstance(value, f.Const) and isinstance(value.value, int) and value.value > 0
            if op == "-=" or (op == "+=" and upwards):  # The other sign reads better than a negated value.
                yield 1.9, replace(effect, op="+=" if op == "-=" else "-=")
            others = (each for each in explanations(site, bindings) if isinstance(each.effect, Assign))
            yield from ((each.price, each.effect) for each in others if each.subject == target)
        case SetFact(_, holds):
            yield 2, replace(effect, holds=not holds)
        case When(inner):
            yield _DROP, inner
        case ForEach(variables, effects):
            yield from ((price, replace(effect, variables=new)) for price, new in _classes(variables, bindings))
            yield from ((_DROP, replace(effect, effects=rest)) for rest in _without_one(effects) if rest)


def _rule_heads(rule: Rule, bindings: Bindings) -> Iterator[Priced]:
    """Another class for a variable, an action less, or two arguments that were mixed up throughout."""
    yield from ((price, replace(rule, variables=new)) for price, new in _classes(rule.variables, bindings))
    actions = bindings.model.schema.action_named
    triggers = rule.triggers or tuple(map(Trigger, actions))
    yield from ((_DROP, replace(rule, triggers=rest)) for rest in _without_one(triggers) if rest)
    for one, other in combinations(triggers[0].arguments, 2):
        yield 3, substitute(rule, {one: f.Var(other), other: f.Var(one)})


def _classes(variables: tuple[f.Variable, ...], bindings: Bindings) -> Iterator[Priced]:
    """The variables, with one class more, less or other for one of them."""
    for n, variable in enumerate(variables):
        if not (own := variable.classes):
            continue
        others = [cls for cls in bindings.model.schema.class_named if cls not in own]
        sets = [(_DROP, rest) for rest in _without_one(own) if rest]
        sets += [(3.5, (*own, cls)) for cls in others]
        sets += [(3.6, (*rest, cls)) for rest in _without_one(own) for cls in others]
        for price, classes in sets:
            yield price, (*variables[:n], f.Variable.of(variable.name, *classes), *variables[n + 1 :])


def _without_one(items: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    return ((*items[:n], *items[n + 1 :]) for n in range(len(items)))


def _transposed(items: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    for first, second in combinations(range(len(items)), 2):
        swapped = [*items]
        swapped[first], swapped[second] = items[second], items[first]
        yield tuple(swapped)
