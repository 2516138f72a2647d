"""Effects taken apart into steps, each of which is a literal or two in PDDL."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Tree, typed
from rulekit.formats.pddl.writing.cases import cases
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.conditions import is_about, never_none
from rulekit.formats.pddl.writing.spares import Pool, Spare
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import scoped, writes
from rulekit.logic.formulas import NONE, TRUE, Attr, Const, Expr, Not, Var, Variable, all_of
from rulekit.logic.linear import Linear
from rulekit.logic.nodes import children, walk
from rulekit.logic.normalize import unnested
from rulekit.logic.partial import has_value, may_be_none
from rulekit.logic.printer import show
from rulekit.logic.rules import Assign, Create, Delete, Effect, End, Reward, SetFact, When
from rulekit.logic.substitution import free_variables, fresh, rename_apart
from rulekit.logic.types import BOOL, Int, Objects


@dataclass(frozen=True)
class Literal:
    tree: Tree


@dataclass(frozen=True)
class Flag:
    """A boolean attribute or function becomes true or false; or the predicate that says that one is `unset` does."""

    target: Expr
    holds: bool
    unset: bool = False


@dataclass(frozen=True)
class Store:
    """One component of an attribute or a function gets a value: a sum if it is a number."""

    target: Expr
    value: Linear | Expr | None
    clears: bool = True
    """Whether it takes the old value away. Without a value, that is all it does."""
    fluent: bool = False
    keeps: Expr | None = None
    """The symbol or the object that another store gives."""


@dataclass(frozen=True)
class Increase:
    """Adds to a fluent, on top of all else that does."""

    target: Expr
    amount: Expr


@dataclass(frozen=True)
class Pay:
    cost: Expr


@dataclass(frozen=True)
class Exhausted:
    """A `create` finds no spare, which this test tells."""

    test: Tree


Step = Literal | Flag | Store | Increase | Pay | Exhausted | SetFact | Delete
Steps = Iterator[tuple[tuple[Variable, ...], Expr, Step]]
"""Each step with the variables and the condition around it."""


def steps_of(effects: Sequence[Effect], clause: Clause) -> Steps:
    for more, condition, effect in unnested(effects):
        for variables in clause.context.splits(more):
            for inner, guard, step in _steps(effect, clause.inner(variables)):
                yield variables + inner, all_of([condition, guard]), step


def _steps(effect: Effect, clause: Clause) -> Steps:
    match effect:
        case SetFact(atom, holds):
            if is_about(clause, atom):
                yield (), TRUE, effect
            elif holds:
                raise clause.context.refusal(f"`{show(atom)}` for objects that its relation is not about")
        case Delete():
            yield (), TRUE, effect
        case End():
            yield (), TRUE, Literal((reserved.OVER,))
        case Reward():
            yield from ((each, guard, Pay(cost)) for each, guard, cost in _summands(f.Neg(effect.gain), clause))
        case Create():
            yield from _creation(effect, clause)
        case Assign(_, _, value) if value != NONE and may_be_none(value):
            present = replace(effect, value=never_none(value))
            unset = [When(replace(effect, value=NONE), Not(has_value(value)))] * effect.field.optional
            yield from steps_of([When(present, has_value(value)), *unset], clause)
        case Assign(op, target, value):
            if op == ":=" and target is effect.field and clause.has_unset_predicate(target):
                yield (), TRUE, Flag(target, value == NONE, unset=True)
            yield from _assignment(effect, clause)


def _assignment(effect: Assign, clause: Clause) -> Steps:
    target, value, kind = effect.target, effect.value, clause.type_of(effect.target)
    if value == NONE:
        parts = [next(iter(part.terms)) for part in clause.components(target)] if isinstance(kind, Int) else [target]
        listed = kind != BOOL and not clause.is_fluent(target) and not _is_new(target, clause)
        yield from (((), TRUE, Store(part, None)) for part in parts if listed)
    elif kind == BOOL and isinstance(value, Const):
        yield (), TRUE, Flag(target, bool(value.value))
    elif kind == BOOL:
        yield from (((), value, Flag(target, True)), ((), Not(value), Flag(target, False)))
    elif not isinstance(kind, Int):
        yield from (((), TRUE, half) for half in _halves(Store(target, value), clause))
    elif _adds_total(effect, clause):
        for variables, condition, amount in _summands(value if effect.op == "+=" else f.Neg(value), clause):
            yield variables, condition, Increase(target, amount)
    else:
        for old, whole in zip(clause.components(target), clause.components(effect.result)):
            (part,) = old.terms
            for variables, condition, new in (
                [((), TRUE, whole)] if is_derived(whole, clause) else plain_cases(whole, clause)
            ):
                halves = _halves(Store(part, new, fluent=clause.is_fluent(part)), clause) if new != old else []
                yield from ((variables, condition, half) for half in halves)


def is_derived(value: Linear, clause: Clause) -> bool:
    """Whether a derived predicate can stand for a value that is stored, with all its cases."""
    return clause.context.derives and all(clause.scope[name].classes for name in free_variables(value.expr))


def _halves(store: Store, clause: Clause) -> list[Store]:
    """Unless the new value is a fixed step from the old one, it is given apart from taking that away."""
    step = isinstance(store.value, Linear) and store.value.terms == {store.target: 1}
    if _is_new(store.target, clause):
        return [replace(store, clears=False)]
    if step or store.fluent or (clause.context.encoding.probabilistic and not clause.has_unset_predicate(store.target)):
        return [store]
    keeps = None if isinstance(store.value, Linear) else store.value
    return [replace(store, clears=False), replace(store, value=None, keeps=keeps)]


def _is_new(target: Expr, clause: Clause) -> bool:
    return any(isinstance(node, Var) and isinstance(clause.scope[node.name], Spare) for node in walk(target))


def plain_cases(term: Linear, clause: Clause) -> Iterator[tuple[tuple[Variable, ...], Expr, Linear]]:
    """The cases of a sum, with none of the terms that PDDL has no operator for."""
    if not (found := cases(term.expr, clause)):
        yield (), TRUE, term
    for more, condition, expr in found:
        for variables in clause.context.splits(more):
            inner = clause.inner(variables)
            for further, guard, plain in plain_cases(inner.components(expr)[0], inner):
                yield variables + further, all_of([condition, guard]), plain


def _adds_total(effect: Assign, clause: Clause) -> bool:
    """Whether it adds a count or a sum to a fluent, and is the only effect of a step that can write it."""
    totals = any(isinstance(term, f.Sum | f.Count) for term in Linear.of(effect.value).terms)
    if not totals or effect.op == ":=" or not clause.is_fluent(effect.target):
        return False
    written, model = writes(effect, clause.context.model, clause.scope), clause.context.model
    rivals = (
        [
            node
            for rule in rules
            for node, scope in scoped(rule, model)
            if isinstance(node, Assign) and writes(node, model, scope) & written
        ]
        for rules in model.rules_about.values()
    )
    once = all(Var(variable.name) in children(effect.field) for variable in clause.bound)
    return once and all(len(found) < 2 for found in rivals)


def _summands(term: Expr, clause: Clause) -> Iterator[tuple[tuple[Variable, ...], Expr, Expr]]:
    """Amounts that add up to a term, each for every binding of some variables under which a condition holds."""
    whole = Linear.of(term)
    totals = {part: times for part, times in whole.terms.items() if isinstance(part, f.Sum | f.Count)}
    for written, times in totals.items():
        total, whole = rename_apart(written, {*clause.scope}), whole.without(written)
        each = Linear({total.term: times}) if isinstance(total, f.Sum) else Linear({}, times)
        for variables in clause.context.splits(total.variables):
            for more, condition, amount in _summands(each.expr, clause.inner(variables)):
                yield variables + more, all_of([total.body, condition]), amount
    for variables, condition, plain in plain_cases(clause.components(whole.expr)[0], clause):
        if variables:
            raise clause.context.refusal("`min` or `max` over objects in a cost, a reward or a sum")
        if plain != Linear({}) or not totals:
            yield (), condition, plain.expr


def _creation(effect: Create, clause: Clause) -> Steps:
    context, kind = clause.context, Objects((effect.cls,))
    if any(isinstance(node, f.Extreme) for given in effect.values for node in walk(given)):
        raise context.refusal("`min` or `max` over objects as an attribute of a new object")
    pool = Pool(f"{reserved.SPARE}{len(context.pools) + 1}", effect.cls, clause.bound, effect.span)
    context.pools.append(pool)
    taken = {*clause.scope, *(node.name for node in walk(effect) if isinstance(node, Variable))}
    name = effect.variables[0].name if effect.variables else fresh("made", taken)
    word, later = context.variable(name), context.variable(following := fresh("next", {name, *taken}))
    keys = [(context.variable(key.name), context.type(key.type)) for key in pool.keys]
    chain = (pool.predicate, *(key for key, _ in keys))
    context.declarations.append((pool.predicate, *typed([*keys, (word, context.type(kind))])))
    new = Spare(name, kind, test=(*chain, word))

    yield (), TRUE, Exhausted(("not", ("exists", typed([(word, context.type(kind))]), new.test)))
    yield from (((new,), TRUE, Literal(("not", tree))) for tree in ((reserved.DELETED, word), new.test))
    yield (new, Spare(following, kind, test=(reserved.AFTER, word, later))), TRUE, Literal((*chain, later))
    declared, inner = context.schema.declared(effect.cls), clause.inner([new])
    values: dict[str, Expr] = {a.name: Const(a.default) for a in declared.values() if a.default is not None}
    values |= {given.name: given.value for given in effect.values}
    fields = (Attr(Var(name), a, type=declared[a].type, optional=declared[a].optional) for a in values)
    given = [Assign(":=", field, values[field.name]) for field in fields]
    yield from (((new, *more), guard, step) for more, guard, step in steps_of([*given, *effect.effects], inner))
