"""Quantifiers over values written out: `exists n in {1, 2} (p(n))` becomes `p(1) or p(2)`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.formulas import (
    TRUE,
    Compare,
    Const,
    Count,
    Exists,
    Expr,
    Extreme,
    Forall,
    Not,
    Options,
    Range,
    Sum,
    Variable,
    all_of,
    any_of,
)
from rulekit.logic.nodes import N, Node, rewrite, walk
from rulekit.logic.partial import as_test, has_value, may_lack_value
from rulekit.logic.rules import Effect, ForEach, When, when
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import substitute


class _Instance(NamedTuple):
    values: dict[str, Expr]
    offered: Expr
    """That each of the terms has a value, and that no option before it has the same."""


def unrolled(top: N) -> N:
    """The node with `exists` and `forall` over objects alone, but for ranges that vary and what would be too large."""
    return rewrite(top, _unrolled)


def refuse_values(top: Node, format: str) -> None:
    """For a format that has variables only over objects, once all that can be is unrolled."""
    for node in walk(top):
        if isinstance(node, Exists | Forall | ForEach | Count | Sum | Extreme):
            for variable in (variable for variable in node.variables if variable.among):
                what = _obstacle(node, variable.among)
                raise RulekitError(f"{format} cannot carry {what}: only rules can", variable.span or node.span)


def _obstacle(node: Node, among: Options | Range | None) -> str:
    if isinstance(node, Count | Sum | Extreme):
        return f"`{node.op if isinstance(node, Extreme) else type(node).__name__.lower()}` over values"
    if isinstance(among, Range) and not all(isinstance(end, Const) for end in (among.low, among.high)):
        return "a quantifier over a range whose ends are not constants"
    return f"a quantifier over values that has over {limits.FORMULA_NODES:,} parts when written out"


def _unrolled(node: Any) -> Any:
    if any(isinstance(effect, ForEach | When) for effect in getattr(node, "effects", ())):
        node = replace(node, effects=tuple(_spliced(node.effects)))
    if not isinstance(node, Exists | Forall | ForEach) or not any(variable.among for variable in node.variables):
        return node
    instances = _instances(node.variables, limits.FORMULA_NODES // sum(1 for _ in walk(node)))
    if instances is None:
        return node
    objects = tuple(variable for variable in node.variables if not variable.among)
    if isinstance(node, ForEach):
        effects = (when(simplify(substitute(e, v)), offered) for v, offered in instances for e in node.effects)
        return replace(node, variables=objects, effects=tuple(effects))
    bodies = [(offered, as_test(substitute(node.body, values))) for values, offered in instances]
    if isinstance(node, Exists):
        parts, connect = [all_of([offered, body]) for offered, body in bodies], any_of
    else:
        parts, connect = [any_of([Not(offered), body]) for offered, body in bodies], all_of
    return as_test(simplify(connect(replace(node, variables=objects, body=p) if objects else p for p in parts)))


def _instances(variables: Sequence[Variable], most: int) -> list[_Instance] | None:
    """Each way to give terms to the variables over values; None if there are too many, or a range varies."""
    instances = [_Instance({}, TRUE)]
    for variable in (variable for variable in variables if variable.among):
        longer: list[_Instance] = []
        for values, offered in instances:
            options = _options(simplify(substitute(variable, values)), most - len(longer))
            if options is None:
                return None
            longer += [_Instance(values | {variable.name: term}, all_of([offered, new])) for term, new in options]
        instances = longer
    return instances


def _options(variable: Variable, most: int) -> list[tuple[Expr, Expr]] | None:
    """Each term that a variable takes, and when it does."""
    match variable.among:
        case Range(Const(int(low)), Const(int(high))) if high - low < most:
            return [(Const(value), TRUE) for value in range(low, high + 1)]
        case Options(items) if len(items) <= most:
            return [(item, simplify(_is_new(item, rivals))) for item, rivals in distinct_options(items)]
    return None


def distinct_options(items: Sequence[Expr]) -> Iterator[tuple[Expr, list[Expr]]]:
    """Each term once, with those that may have the same value and then count in its place."""
    constants: list[Expr] = [item for item in dict.fromkeys(items) if isinstance(item, Const)]
    others = [item for item in dict.fromkeys(items) if not isinstance(item, Const)]
    yield from ((item, []) for item in constants)
    yield from ((item, constants + others[:n]) for n, item in enumerate(others))


def _is_new(term: Expr, earlier: Sequence[Expr]) -> Expr:
    return all_of([has_value(term) if may_lack_value(term) else TRUE, *(Not(Compare("=", term, e)) for e in earlier)])


def _spliced(effects: Sequence[Effect]) -> Iterator[Effect]:
    """With the effects of a `forall` that has no variables left in its place."""
    for effect in effects:
        match effect:
            case ForEach((), inner):
                yield from inner
            case When(ForEach((), inner), condition):
                yield from (when(part, condition) for part in inner)
            case _:
                yield effect
