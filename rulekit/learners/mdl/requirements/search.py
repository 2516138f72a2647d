"""Picking the conditions that random play could hardly have kept to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.dataset import Mask
from rulekit.learners.mdl.requirements.conditions import Condition, always, clauses, literals, ranges, resources
from rulekit.learners.mdl.requirements.options import Options, Sample, weigh
from rulekit.learners.mdl.traces.operators import as_operator, own_rules, with_requirements
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import writes
from rulekit.logic.formulas import FALSE, TRUE, Expr, Var, all_of, conjuncts
from rulekit.logic.naming import with_short_names
from rulekit.logic.prettify import tidy
from rulekit.logic.rules import Rule, Trigger
from rulekit.logic.substitution import free_variables, substitute
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_CONVINCING = 6.0
"""In nats: what one condition must save beyond its price, before a record is taken to hold only allowed steps."""
_MARGIN = 2.0
"""What each other must."""
_MOST_CONDITIONS, _MOST_CLAUSES = 6, 2
_PROBE, _FAILING = 600, 0.05
"""An action fails if it came to nothing in this share of its steps, among so many of all."""
_ROUNDS = 4
_MOST_NAMED = 5


def with_learned_requirements(
    model: Model, transitions: Sequence[Transition], budget: Budget
) -> tuple[Model, list[str]]:
    """The model in which actions require what the steps never went against, and a remark on that."""
    valued = model.schema.functions or any(cls.attributes for cls in model.schema.classes)
    if not (valued and transitions) or transitions[0].state.is_frame or _holds_attempts(model, transitions):
        return model, []
    budget.status = "when each action is taken"
    try:
        with threadpool_limits(1):
            return _with_requirements(model, transitions, budget)
    except KeyboardInterrupt:
        budget.interrupted = True
        return model, []


def _with_requirements(model: Model, transitions: Sequence[Transition], budget: Budget) -> tuple[Model, list[str]]:
    steps = Counter(Transition(step.state, step.action, step.state) for step in transitions)
    counterexamples: list[Transition] = []
    for _ in range(_ROUNDS):
        found = _conditions(model, Sample(model, steps, counterexamples).options(), budget)
        refused = _refused(model, found, steps)
        counterexamples += refused
        if not refused or budget.spent:
            break
    names = [name for name in found if all(step.action.name != name for step in refused)]
    if not names:
        return model, []
    model = _requiring(model, {name: found[name] for name in names})
    for name in names:
        model = _without_needless_tests(model, name, [step for step in steps if step.action.name == name])
        model = as_operator(model, model.schema.action_named[name])
    return checked(model), [_remark(names)]


def _remark(names: Sequence[str]) -> str:
    *first, last = (f"`{name}`" for name in names)
    if len(names) > _MOST_NAMED:
        first, last = first[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more actions"
    subject = f"{', '.join(first)} and {last} were" if first else f"{last} was"
    return f"{subject} only ever taken in certain states, which `requires` now says. Delete what is merely a habit."


def _holds_attempts(model: Model, transitions: Sequence[Transition]) -> bool:
    """Whether most actions were also taken where they do nothing. Then the rules tell when they work."""
    changing = {id(rule) for rule in model.rules if writes(rule, model)}
    taken, failed = Counter[str](), Counter[str]()
    for step in transitions[:: 1 + len(transitions) // _PROBE]:
        taken[step.action.name] += 1
        if step.state == step.next and not step.terminal:
            applies = model.evaluator.applicable(step.state, step.action)
            firings = model.evaluator.firings(step.state, step.action) if applies else ()
            failed[step.action.name] += not any(id(rule) in changing for rule, _ in firings)
    working = [name for name in taken if failed[name] < taken[name]]
    return 2 * sum(failed[name] > _FAILING * taken[name] for name in working) > len(working)


def _conditions(model: Model, actions: Sequence[Options], budget: Budget) -> dict[str, Expr]:
    weigh(actions, [_allowed(own, []) for own in actions])
    guarded = any(action.requires not in (TRUE, FALSE) for action in model.schema.actions)
    if not (model.schema.relations and guarded) and not any(_is_restricted(own, budget) for own in actions):
        return {}
    chosen = [_greedy(model, own, budget) for own in actions]
    # An action may be missing from some states only because others crowd it out there.
    weigh(actions, [*map(_allowed, actions, chosen)])
    return {
        own.action.name: _written(kept, own, model)
        for own, conditions in zip(actions, chosen)
        if (kept := _pruned(own, conditions))
    }


def _written(conditions: Sequence[Condition], options: Options, model: Model) -> Expr:
    """As one formula. It is put into a rule only so that `with_short_names` can name its variables."""
    condition = tidy(options.closed(all_of(condition.expr for condition in conditions)), model)
    trigger = Trigger(options.action.name, tuple(parameter.name for parameter in options.action.parameters))
    return with_short_names(Model(model.schema, rules=(Rule((trigger,), (), condition, ()),))).rules[0].context


def _is_restricted(options: Options, budget: Budget) -> bool:
    conditions = always(options, [*ranges(options, options.taken), *literals(options, budget, refined=False)])
    everything = _allowed(options, [])
    return any(c.evidence(options, everything) > c.price + _CONVINCING for c in conditions)


def _allowed(options: Options, conditions: Sequence[Condition]) -> Mask:
    allowed: Mask = np.ones(len(options.table), bool)
    for condition in conditions:
        allowed &= condition.holds
    return allowed


def _greedy(model: Model, options: Options, budget: Budget) -> list[Condition]:
    chosen: list[Condition] = []

    def extend(candidates: Sequence[Condition], most: int) -> None:
        for _ in range(most):
            among = _allowed(options, chosen)
            gains = [c.evidence(options, among) - c.price for c in candidates]
            if not (candidates := [c for c, gain in zip(candidates, gains) if gain > _MARGIN]):
                return
            chosen.append(candidates.pop(int(np.argmax([gain for gain in gains if gain > _MARGIN]))))

    simple, suggested = literals(options, budget, refined=True), resources(options, own_rules(model, options.action))
    extend(always(options, [*suggested, *ranges(options, options.taken), *simple]), _MOST_CONDITIONS)
    if not budget.spent:
        extend(clauses(options, simple, _allowed(options, chosen)), _MOST_CLAUSES)
    return chosen


def _pruned(options: Options, conditions: list[Condition]) -> list[Condition]:
    """Without those that do not pay beside the others, the dearest first."""
    for condition in sorted(conditions, key=lambda condition: -condition.price):
        others = [other for other in conditions if other is not condition]
        if condition.evidence(options, _allowed(options, others)) <= condition.price + _MARGIN:
            conditions = others
    return conditions


def _requiring(model: Model, conditions: Mapping[str, Expr]) -> Model:
    actions = (
        replace(action, requires=all_of(conjuncts(action.requires) + conjuncts(conditions.get(action.name, TRUE))))
        for action in model.schema.actions
    )
    return checked(replace(model, schema=replace(model.schema, actions=tuple(actions))))


def _refused(model: Model, conditions: Mapping[str, Expr], steps: Mapping[Transition, int]) -> list[Transition]:
    """Some steps, from outside the sample, that these conditions would not have allowed."""
    before, after = model.evaluator.applicable, _requiring(model, conditions).evaluator.applicable
    concerned = (step for step in steps if step.action.name in conditions)
    refused = [step for step in concerned if not after(step.state, step.action) and before(step.state, step.action)]
    by_action = ([step for step in refused if step.action.name == name] for name in conditions)
    return [step for own in by_action for step in own[:: 1 + len(own) // _PROBE]]


def _without_needless_tests(model: Model, name: str, steps: Sequence[Transition]) -> Model:
    """What a rule of this action alone asks of its arguments, and every step met, moves to `requires`."""
    parameters, moved = model.schema.action_named[name].parameters, list[Expr]()

    def plainer(rule: Rule) -> Rule:
        if [trigger.action for trigger in rule.triggers] != [name] or rule.stage > 1:
            return rule
        names, kept = {old: Var(new.name) for old, new in zip(rule.triggers[0].arguments, parameters)}, []
        for test in conjuncts(rule.context):
            if free_variables(test) <= names.keys():
                guarded = checked(with_requirements(model, name, [own := substitute(test, names)]))
                if all(guarded.evaluator.applicable(step.state, step.action) for step in steps):
                    moved.append(own)
                    continue
            kept.append(test)
        return replace(rule, context=all_of(kept))

    return with_requirements(replace(model, rules=tuple(map(plainer, model.rules))), name, moved)
