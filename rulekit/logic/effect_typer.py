"""The type check of effects."""

from collections.abc import Sequence
from dataclasses import replace

from rulekit.errors import RulekitError, suggest
from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic.formulas import NONE, Expr, Variable, all_of, without_index
from rulekit.logic.nodes import Node, walk
from rulekit.logic.printer import show, show_type
from rulekit.logic.rules import Effect
from rulekit.logic.typer import Typer, Types, refuse_repeats, without
from rulekit.logic.types import NUMBER, Objects, Type


def checked_effects(effects: Sequence[Effect], scope: Types, typer: Typer) -> tuple[Effect, ...]:
    return tuple(checked_effect(effect, scope, typer) for effect in effects)


def checked_effect(effect: Effect, scope: Types, typer: Typer) -> Effect:
    match effect:
        case r.Assign():
            return _assignment(effect, scope, typer)
        case r.SetFact(written):
            atom, _ = typer.infer(written, scope)
            if isinstance(atom, f.Apply):
                raise RulekitError(f"`{atom.function}` is a function: give it a value with `:=`", written.span)
            if not isinstance(atom, f.Atom):
                message = f"`{written.relation}` is a definition, and effects can only change relations"
                raise RulekitError(message, written.span)
            return replace(effect, atom=atom)
        case r.Delete(target):
            return replace(effect, target=typer.object(target, scope)[0])
        case r.Reward(amount):
            return replace(effect, amount=typer.expect(amount, NUMBER, scope))
        case r.End():
            return effect
        case r.Create():
            return _creation(effect, scope, typer)
        case r.ForEach(variables, effects):
            variables, inner = typer.quantified(variables, scope)
            return replace(effect, variables=variables, effects=_inside(effects, inner, typer))
        case r.Choose(variables, condition, effects):
            variables = tuple(typer.ranging(variable, without(scope, variables)) for variable in variables)
            inner = typer.with_variables(variables, scope)
            condition, effects = typer.condition(condition, inner), _inside(effects, inner, typer)
            return replace(effect, variables=variables, condition=condition, effects=effects)
        case r.When(r.When(inner_effect, first), second):
            return checked_effect(replace(effect, effect=inner_effect, condition=all_of([second, first])), scope, typer)
        case r.When(inner_effect, condition):
            condition = typer.condition(condition, scope)
            return replace(effect, effect=checked_effect(inner_effect, scope, typer), condition=condition)


def _inside(effects: Sequence[Effect], scope: Types, typer: Typer) -> tuple[Effect, ...]:
    for node in (node for effect in effects for node in walk(effect) if isinstance(node, r.Choose)):
        message = "`choose` cannot stand in `forall` or `choose`, nor name a new object; a rule draws for each binding"
        raise RulekitError(message, node.span)
    return checked_effects(effects, scope, typer)


def _assignment(effect: r.Assign, scope: Types, typer: Typer) -> r.Assign:
    target, type = (typer.infer if effect.op == ":=" else typer.number)(effect.target, scope)
    whole = without_index(target)
    if not isinstance(whole, f.Attr | f.Apply):
        raise RulekitError(f"`{show(whole)}` is no attribute and no function, so it cannot be set", target.span)
    assert isinstance(target, f.Attr | f.Apply | f.Index)
    optional = effect.op == ":=" and target is whole and whole.optional
    return replace(effect, target=target, value=_stored(effect.value, type, optional, scope, typer))


def _stored(term: Expr, wanted: Type, optional: bool, scope: Types, typer: Typer) -> Expr:
    """A term whose value goes into an attribute or a function."""
    if term == NONE:
        if not optional:
            raise RulekitError("only an attribute whose type ends in `?`, or a function, can be `none`", term.span)
        return term
    checked, found = typer.infer(term, scope)
    typer.require(checked, found, wanted)
    if isinstance(found, Objects) and isinstance(wanted, Objects):
        below = typer.schema.with_subclasses
        if not set(below(found.classes)) <= set(below(wanted.classes)):
            raise RulekitError(f"`{show(term)}` is {show_type(found)}, but {show_type(wanted)} is needed", term.span)
    return checked


def _creation(effect: r.Create, scope: Types, typer: Typer) -> r.Create:
    typer.check_type(Objects((effect.cls,)), effect)
    declared = typer.schema.declared(effect.cls)
    refuse_repeats("attribute", effect.values)
    values = []
    for given in effect.values:
        if not (attribute := declared.get(given.name)):
            message = f"{effect.cls} has no attribute `{given.name}`{suggest(given.name, declared)}"
            raise RulekitError(message, given.span)
        value = _stored(given.value, attribute.type, attribute.optional, without(scope, effect.variables), typer)
        values.append(replace(given, value=value, optional=attribute.optional))
    settled = {*(given.name for given in values), *typer.schema.omissible.get(effect.cls, ())}
    if missing := [name for name in declared if name not in settled]:
        raise RulekitError(f"a new {effect.cls} needs a value for `{missing[0]}`", effect.span)
    effects = _inside(effect.effects, typer.with_objects(effect.variables, scope), typer)
    for new in effect.variables:
        _check_new_name(new, effects, scope)
    return replace(effect, values=tuple(values), effects=effects)


def _check_new_name(new: Variable, effects: Sequence[Effect], scope: Types) -> None:
    if new.name in scope:
        raise RulekitError(f"`{new.name}` is taken; give the new object a name of its own", new.span)
    nodes = [node for effect in effects for node in walk(effect)]
    allowed = {id(term) for node in nodes for term in _written_objects(node)}
    for node in nodes:
        if node == f.Var(new.name) and id(node) not in allowed:
            message = f"`{new.name}` is new in this step: effects can link to it, but terms read the old state"
            raise RulekitError(message, node.span)


def _written_objects(node: Node) -> Sequence[Expr]:
    """The terms that an effect stores, or stores something under, without looking at them."""
    match node:
        case r.SetFact(atom):
            return atom.arguments
        case r.Assign(":=", target, value):
            return [value, *(target.arguments if isinstance(target, f.Apply) else ())]
        case r.Create(_, values):
            return [given.value for given in values]
    return ()
