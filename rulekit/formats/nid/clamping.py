"""An increment of an `integer_set` stops at the set's ends. Rules say so with three conditional effects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rulekit.logic.formulas import Attr, Compare, Const, all_of
from rulekit.logic.nodes import rewrite, walk
from rulekit.logic.rules import Assign, Effect, Outcome, Theory, When
from rulekit.logic.simplify import simplify

Bounds = tuple[int, int]

_MOST_VALUES = 100
"""An `integer_set` lists its values, which libPRADA wants to be 0 or more."""


def clamped(change: Assign, bounds: Bounds) -> list[Effect]:
    new = change.result
    least, most = map(Const, bounds)
    return [
        When(change, all_of([Compare(">=", new, least), Compare("<=", new, most)])),
        When(replace(change, op=":=", value=least), Compare("<", new, least)),
        When(replace(change, op=":=", value=most), Compare(">", new, most)),
    ]


def unclamped(theory: Theory) -> tuple[Theory, dict[str, Bounds]]:
    """The bounds of each attribute whose increments are all `clamped` alike, and the theory with them plain again."""
    stops: dict[str, set[Bounds | None]] = {}
    for outcome in (outcome for rule in theory.rules for outcome in rule.outcomes):
        for n, effect in enumerate(outcome.effects):
            for node in walk(effect):
                if isinstance(node, Assign) and node.op != ":=" and isinstance(node.field, Attr):
                    stops.setdefault(node.field.name, set()).add(_bounds(outcome.effects[n : n + 3]))
    bounds = {name: only for name, found in stops.items() if len(found) == 1 and (only := found.pop())}

    def plain(node: Any) -> Any:
        if not isinstance(node, Outcome):
            return node
        effects = list(node.effects)
        for n, effect in enumerate(effects):
            match effect:
                case When(Assign("+=" | "-=", Attr(_, name)) as change) if name in bounds:
                    effects[n : n + 3] = [change]
        return replace(node, effects=tuple(effects))

    return rewrite(theory, plain) if bounds else theory, bounds


def _bounds(effects: Sequence[Effect]) -> Bounds | None:
    match effects:
        case [
            When(Assign(_, Attr()) as change),
            When(Assign(":=", _, Const(int(least)))),
            When(Assign(":=", _, Const(int(most)))),
        ] if 0 <= least <= most < least + _MOST_VALUES and change.value != Const(0):
            if [*map(simplify, effects)] == [*map(simplify, clamped(change, (least, most)))]:
                return least, most
    return None
