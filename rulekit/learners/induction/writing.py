"""From decision lists to rules: one for each outcome that is certain, and one for each entry that is left to chance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from rulekit.learners.induction.coding import snapped
from rulekit.learners.induction.evaluate import known
from rulekit.learners.induction.grammar.definitions import CLOSURE_NOTE
from rulekit.learners.induction.grammar.scope import Link, Names
from rulekit.learners.induction.scopes import ACTION, STEP, Scopes, arguments_of
from rulekit.learners.induction.steps import constant
from rulekit.learners.induction.targets import Entry, Fit
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import calls
from rulekit.logic.formulas import FALSE, TRUE, Atom, Const, Exists, Expr, Var, all_of, conjuncts
from rulekit.logic.nodes import Node, map_children, walk
from rulekit.logic.prettify import tidy
from rulekit.logic.rules import Choose, Effect, Ending, ForEach, Outcome, Rule, SetFact, Trigger, When
from rulekit.logic.schema import ActionType, Given
from rulekit.logic.simplify import adds_up, simplify
from rulekit.logic.substitution import free_variables, fresh, substitute
from rulekit.runtime.model import Model

_STRAY = 0.2
"""Where nothing should happen, noise below this share is taken for wrong records, and gets no rule."""
_PRECISION = 10
"""The chances of facts are seldom the simple fractions of a choice among cells, so they are rounded less."""


def written(vocabulary: Model, fits: Sequence[Fit], endings: Sequence[Expr], scopes: Scopes) -> Model:
    rules = [rule for fit in fits for general in _rules(fit, scopes) for rule in _by_action(general, fit, scopes)]
    step = fresh(
        "step", [*vocabulary.schema.object_named, *(p.name for a in vocabulary.schema.actions for p in a.parameters)]
    )
    stepping = {trigger.action for rule in rules if STEP in free_variables(rule) for trigger in rule.triggers}
    actions = tuple(
        replace(action, constants=(Given(step, constant(scopes.steps[action.name])),))
        if action.name in stepping
        else action
        for action in vocabulary.schema.actions
    )
    model = replace(
        vocabulary,
        schema=replace(vocabulary.schema, actions=actions),
        rules=tuple(substitute(rule, {STEP: Var(step)}) for rule in rules),
        endings=tuple(Ending(simplify(condition)) for condition in endings if condition != FALSE),
    )
    invented = (d for d in scopes.data.vocabulary.definitions if d.above == (CLOSURE_NOTE,) and d.name in calls(model))
    model = replace(
        model, definitions=(*model.definitions, *(replace(definition, above=()) for definition in invented))
    )
    return checked(model)


def _rules(fit: Fit, scopes: Scopes) -> Iterator[Rule]:
    """Rules without triggers, in which the action and its arguments are still variables."""
    alike: dict[object, list[int]] = defaultdict(list)
    for n, entry in enumerate(fit.entries):
        weights = entry.distribution.weights
        if not entry.idle and not (
            weights.keys() == {0, None} and weights[None] < _STRAY * weights[0] and not fit.target.is_noise
        ):
            alike[next(iter(weights)) if entry.distribution.certain else f"entry {n}"].append(n)
    for numbers in alike.values():
        entry = fit.entries[numbers[0]]
        names = entry.distribution.term[1] if entry.distribution.term else frozenset()
        outcomes = _outcomes(entry, fit, scopes)
        names |= _deictic(outcomes, entry, fit, scopes) if len(outcomes) > 1 else frozenset()
        context = all_of([scopes.closed(TRUE, names), fit.context(numbers)])
        yield replace(Rule((), fit.target.setting.variables, context, outcomes), beside=tuple(sorted(names)))


def _deictic(outcomes: Sequence[Outcome], entry: Entry, fit: Fit, scopes: Scopes) -> Names:
    """The references by relations that outcomes mention, and that had an object in all the rows of their entry."""
    scope = fit.target.scope
    names = {name for outcome in outcomes for node in walk(outcome) for name in _references(node, scopes)}
    names &= {name for term in scope.variables for name in term.names}
    related = (name for name in names if isinstance(scopes.links[name].condition, Atom))
    return frozenset(name for name in related if known(scope.table.variable(name))[entry.rows].all())


def _outcomes(entry: Entry, fit: Fit, scopes: Scopes) -> tuple[Outcome, ...]:
    def effects(number: int | None) -> tuple[Effect, ...]:
        candidate = fit.target.candidates[number or 0]
        return tuple(scopes.closed_effect(effect, candidate.names) for effect in candidate.effects)

    weights = entry.distribution.weights
    if entry.distribution.term:
        first, second = weights
        return Outcome(effects(first), term=entry.distribution.term[0]), Outcome(effects(second), spelling="else")
    about_facts = any(isinstance(node, SetFact) for n in weights for effect in effects(n) for node in walk(effect))
    counts = [max(count, 0.01) * (_PRECISION if about_facts else 1) for count in weights.values()]
    chances = snapped(counts)[0] if len(weights) > 1 else [Fraction(1)]
    outcomes = (Outcome(effects(number), chance, noise=number is None) for number, chance in zip(weights, chances))
    return tuple(sorted(outcomes, key=lambda outcome: (outcome.noise, not outcome.effects, -outcome.probability)))


def _by_action(general: Rule, fit: Fit, scopes: Scopes) -> Iterator[Rule]:
    """The rule as it is for each action, with one rule for the actions that agree."""
    users: dict[Rule, list[ActionType]] = defaultdict(list)
    for action in scopes.data.schema.actions:
        if action.name in fit.actions:
            rule = simplify(substitute(general, {ACTION: Const(action.name)}))
            if rule.context != FALSE and any(outcome.effects or outcome.noise for outcome in rule.outcomes):
                rule = _with_references(replace(rule, context=tidy(rule.context, scopes.data.vocabulary)), scopes)
                arguments = [variable.name for variable in arguments_of(action)]
                named = tuple(arguments) if free_variables(rule) & {*arguments} else ()
                users[replace(rule, triggers=(Trigger("", named),))].append(action)
    for rule, actions in users.items():
        if len(steps := {scopes.steps.get(action.name) for action in actions}) == 1 and (step := steps.pop()):
            rule = simplify(substitute(rule, {STEP: constant(step)}))
        yield replace(rule, triggers=tuple(Trigger(action.name, rule.triggers[0].arguments) for action in actions))


def _with_references(rule: Rule, scopes: Scopes) -> Rule:
    """The rule with its references as variables of its own, where that keeps its meaning."""
    effects = [effect for outcome in rule.outcomes for effect in outcome.effects]
    by_effect = [_references(_outermost(effect), scopes) for effect in effects]
    required = {
        name for test in conjuncts(rule.context) if isinstance(test, Exists) for name in _references(test, scopes)
    }
    mentioned = set().union(*by_effect)
    unique = {name for name in mentioned | required if scopes.links[name].condition == TRUE}
    everywhere = {name for node in walk(rule) for name in _references(node, scopes)}
    unique |= {
        name
        for name in everywhere
        if scopes.links[name].variables[0].classes == (scopes.most_changing_class,)
        and scopes.links[name].condition == TRUE
    }
    harmless = not rule.stochastic and not any(map(adds_up, effects))
    names = {*rule.beside, *unique, *(required if harmless else required & mentioned)}
    if by_effect and not any(outcome.noise for outcome in rule.outcomes):
        names |= set.intersection(*by_effect)
    links = [link for link in scopes.needed(frozenset(names)) if link.variables]
    inner: Rule = map_children(rule, lambda node: _given(node, links))
    variables = (*(variable for link in links for variable in link.variables), *rule.variables)
    context = all_of([*(link.condition for link in links), inner.context])
    result: Rule = simplify(replace(inner, variables=variables, context=context, beside=()))
    return result


def _outermost(effect: Effect) -> Node:
    return _outermost(effect.effect) if isinstance(effect, When) else effect


def _references(node: Node, scopes: Scopes) -> set[str]:
    return {variable.name for variable in getattr(node, "variables", ()) if variable.name in scopes.links}


def _given(node: Any, links: Sequence[Link]) -> Any:
    """The node, given that these links hold: it no longer binds their variables, nor tests them again."""
    if isinstance(node, SetFact):
        return node
    node = map_children(node, lambda child: _given(child, links))
    if isinstance(node, Exists):
        for link in links:
            same = {own.name: Var(new.name) for own, new in zip(node.variables, link.variables) if own.type == new.type}
            tests = conjuncts(substitute(node.body, same))
            if (
                link.condition != TRUE
                and len(same) == len(node.variables) == len(link.variables)
                and {*conjuncts(link.condition)} <= {*tests}
            ):
                return _given(all_of(tests), links)
    if any(node == test for link in links for test in conjuncts(link.condition)):
        return TRUE
    if not isinstance(node, Exists | ForEach | Choose):
        return node
    bound = {variable for link in links for variable in link.variables}
    if variables := tuple(variable for variable in node.variables if variable not in bound):
        return replace(node, variables=variables)
    return node.body if isinstance(node, Exists) else node.effects[0] if len(node.effects) == 1 else node
