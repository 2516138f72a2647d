"""An effect that reads an undefined term makes its action inapplicable. Planners need that as a precondition."""

from collections.abc import Iterable
from dataclasses import replace

from rulekit.logic.dependencies import actions_of
from rulekit.logic.formulas import TRUE, Expr, all_of, conjuncts
from rulekit.logic.normalize import executable, wherever, with_parameters
from rulekit.logic.rules import Rule, Theory


def with_defined_effects(model: Theory) -> Theory:
    needs = ((rule, (executable(e) for outcome in rule.possible for e in outcome.effects)) for rule in model.rules)
    return requiring(model, [(rule, all_of(conditions)) for rule, conditions in needs])


def requiring(model: Theory, needs: Iterable[tuple[Rule, Expr]]) -> Theory:
    """The model in which the actions of each rule require a condition of all its firings."""
    added: dict[str, list[Expr]] = {}
    for rule, written in needs:
        needed = all_of(part for part in dict.fromkeys(conjuncts(written)) if part not in conjuncts(rule.context))
        if needed == TRUE:
            continue
        body = wherever(rule.variables, rule.context, needed)
        body = replace(body, span=rule.span) if rule.variables else body
        for action in actions_of(rule, model):
            added.setdefault(action.name, []).append(with_parameters(body, rule, action))
    actions = (
        replace(a, requires=all_of(dict.fromkeys(conjuncts(all_of([a.requires, *added[a.name]])))))
        if a.name in added
        else a
        for a in model.schema.actions
    )
    return replace(model, schema=replace(model.schema, actions=tuple(actions))) if added else model
