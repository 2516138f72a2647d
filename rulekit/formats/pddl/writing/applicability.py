"""An effect that reads an undefined term makes its action inapplicable. Planners need that as a precondition."""

from collections.abc import Iterable
from dataclasses import replace

from rulekit.logic.dependencies import actions_of
from rulekit.logic.formulas import TRUE, Expr, Forall, Var, all_of, any_of, conjuncts
from rulekit.logic.normalize import executable
from rulekit.logic.rules import Rule, Theory
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import substitute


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
        body = needed if rule.context == TRUE else any_of([negate(rule.context), needed])
        body = Forall(rule.variables, body, span=rule.span) if rule.variables else body
        for action in actions_of(rule, model):
            names = trigger.arguments if (trigger := rule.trigger(action.name)) else ()
            given = {name: Var(parameter.name) for name, parameter in zip(names, action.parameters)}
            added.setdefault(action.name, []).append(substitute(body, given))
    actions = (
        replace(a, requires=all_of(dict.fromkeys(conjuncts(all_of([a.requires, *added[a.name]])))))
        if a.name in added
        else a
        for a in model.schema.actions
    )
    return replace(model, schema=replace(model.schema, actions=tuple(actions))) if added else model
