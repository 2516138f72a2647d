"""Vectors taken apart into their components. `logic.vectors` puts them together again."""

from dataclasses import replace
from typing import Any

from rulekit.logic import formulas as f
from rulekit.logic.formulas import Compare, Const, Expr, In, all_of, any_of
from rulekit.logic.nodes import Node, map_children
from rulekit.logic.rules import Assign, Effect, Outcome, When
from rulekit.logic.typer import Typer, Types
from rulekit.logic.types import BOOL, INT, SYMBOL, Int, type_of_value


def by_component(node: Node, scope: Types, typer: Typer) -> Any:
    """A rule or a condition in which only `x.a[n]` speaks of vectors, and no conditions are compared or assigned."""
    scope = typer.with_variables(getattr(node, "variables", ()), scope)
    match node:
        case Outcome(effects):
            return replace(node, effects=tuple(part for effect in effects for part in _effects(effect, scope, typer)))
        case f.Index(vector, index):
            return by_component(_component(vector, index), scope, typer) if not isinstance(vector, f.Attr) else node
        case Compare("=" | "!=" as op, left, right):
            type = typer.infer(left, scope)[1]
            if type == BOOL:
                same = any_of([all_of([left, right]), all_of([f.Not(left), f.Not(right)])])
                return by_component(same if op == "=" else f.Not(same), scope, typer)
            if isinstance(type, Int) and type.size > 1:
                parts = (Compare(op, _component(left, n), _component(right, n)) for n in range(type.size))
                return by_component((all_of if op == "=" else any_of)(parts), scope, typer)
        case In(term, options):
            listable = all(
                isinstance(option, Const) and type_of_value(option.value) in (INT, SYMBOL) for option in options
            )
            if not (listable and isinstance(term, f.Attr)):
                return by_component(any_of(Compare("=", term, option) for option in options), scope, typer)
    return map_children(node, lambda child: by_component(child, scope, typer))


def _effects(effect: Effect, scope: Types, typer: Typer) -> list[Effect]:
    match effect:
        case When(inner, condition):
            condition = by_component(condition, scope, typer)
            return [
                When(part.effect, all_of([condition, part.condition]))
                if isinstance(part, When)
                else When(part, condition)
                for part in _effects(inner, scope, typer)
            ]
        case Assign(_, target, value):
            type = typer.infer(target, scope)[1]
            zeros = effect.untouched
            if type == BOOL and not isinstance(value, Const):
                test = by_component(value, scope, typer)
                return [
                    When(replace(effect, value=f.TRUE), test),
                    When(replace(effect, value=f.FALSE), f.Not(test)),
                ]
            if isinstance(type, Int) and type.size > 1:
                parts = (n for n in range(type.size) if n not in zeros)
                whole = [replace(effect, target=f.Index(target, n), value=_component(value, n)) for n in parts]
                return [by_component(part, scope, typer) for part in whole]
            return [] if zeros else [by_component(effect, scope, typer)]
    return [effect]


def _component(vector: Expr, index: int) -> Expr:
    match vector:
        case Const(tuple(components)):
            return Const(components[index])
        case f.Vector(items):
            return items[index]
        case f.Add() | f.Sub() | f.Neg():
            return map_children(vector, lambda part: _component(part, index))
    return f.Index(vector, index)
