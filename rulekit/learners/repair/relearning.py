"""Whole rules for what no small edit explains, from the `mdl` learner with the model's definitions as vocabulary."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

from rulekit.errors import RulekitWarning
from rulekit.learners.mdl import Mdl
from rulekit.learners.repair.additions import uncommented, uses_preconditions
from rulekit.learners.repair.chances import REFIT
from rulekit.learners.repair.drafts import Draft, Edit
from rulekit.learners.repair.losses import eventful, support
from rulekit.logic.dependencies import writes
from rulekit.logic.formulas import TRUE, Named, Var, Variable, all_of, conjuncts
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Ending, Rule, Trigger
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import expand, fresh, rename_apart, substitute
from rulekit.logic.topics import ENDINGS, Statement, Topic, concerns, statements_of
from rulekit.runtime.changes import ConflictError, apply, difference, feature_of, wrong_slots
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import closest
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

_RULE, _NODE = 4.0, 0.25
_REMOVAL = 7.0
_SAMPLE, _RARE = 1_500, 20
"""The learner sees so many transitions, and a few more of those in which something was missed."""
_SELDOM = 0.03
"""Rules that are wrong no more often than this may be edited, but are never replaced."""


def relearned(draft: Draft, topic: Topic, keep_all: bool = False) -> Iterator[Draft]:
    """The draft with rules for the changes that it misses; and with new rules in place of those that are wrong."""
    yield from _completed(draft, topic)
    wrong = sum(case.times for case in draft.wrong(topic))
    often = wrong > max(1, _SELDOM * sum(case.times for case in draft.cases[topic]))
    if often and not keep_all and (blamed := _blamed(draft, topic)):
        changes = {place: _without(statement, topic, draft.model) for place, statement in blamed.items()}
        yield from _completed(draft.edited(Edit(_REMOVAL * len(changes), changes)), topic)


def _blamed(draft: Draft, topic: Topic) -> dict[int, Statement]:
    """The rules that write what came out wrong."""
    model, about = draft.model, draft.about(topic)
    if topic is ENDINGS:
        return {place: ending for place, ending in about.items() if isinstance(ending, Ending)}
    wrong = (case.transition for case in draft.wrong(topic))
    features = {feature_of(slot) for each in wrong for slot in wrong_slots(_expected(model, each), each.next)}
    return {
        place: statement
        for place, statement in about.items()
        if (isinstance(statement, Rule) and features & writes(statement, model))
        or (isinstance(statement, ActionType) and statement.requires != TRUE)
    }


def _without(statement: Statement, topic: Topic, model: Model) -> Statement | None:
    """What is left of a statement for other actions."""
    if isinstance(statement, ActionType):
        return replace(statement, requires=TRUE)
    if isinstance(statement, Rule):
        triggers = statement.triggers or map(Trigger, model.schema.action_named)
        if others := tuple(trigger for trigger in triggers if trigger.action != topic):
            return replace(statement, triggers=others)
    return None


def _completed(draft: Draft, topic: Topic) -> Iterator[Draft]:
    model = draft.model
    missed = [_missed(model, topic, transition) for transition, times in draft.cases[topic] for _ in range(times)]
    if sum(map(eventful, missed)) < 2:
        return
    missed[_SAMPLE:] = [*filter(eventful, missed[_SAMPLE:])][:_RARE]
    learner = Mdl(model)
    with warnings.catch_warnings(action="ignore", category=RulekitWarning):  # They would be about a part of the data.
        for transition in missed:
            learner.update(transition)
        learned = learner.model()
    endings = dict(zip(_places(Ending, topic, draft), learned.endings))
    found = endings if topic is None else _rules_for(topic, learned, draft)
    changes = {place: _written_out(new, learned, model) for place, new in found.items()}
    named = {node.name for statement in changes.values() for node in walk(statement) if isinstance(node, Named)}
    if named <= model.schema.object_named.keys() and (changes := _supported(changes, draft, topic)):
        yield _with(changes, draft)


def _with(changes: Mapping[int, Statement], draft: Draft) -> Draft:
    nodes = [node for statement in changes.values() for node in walk(statement)]
    chances = sum(isinstance(node, Rule) and node.stochastic for node in nodes)
    return draft.edited(Edit(_RULE * len(changes) + _NODE * len(nodes) + REFIT * chances, changes))


def _supported(changes: dict[int, Statement], draft: Draft, topic: Topic) -> dict[int, Statement]:
    """The changes without the rules that only retell a few stray records."""
    whole = _with(changes, draft)
    least = max(2, whole.least_support(topic) + 1)

    def needed(place: int) -> bool:
        marks = zip(draft.cases[topic], whole.edited(Edit(0, {place: None})).marks(topic), whole.marks(topic))
        return sum(case.times * support(without, within) for case, without, within in marks) >= least

    return {place: new for place, new in changes.items() if isinstance(new, ActionType) or needed(place)}


def _written_out(statement: Statement, learned: Model, model: Model) -> Statement:
    """The statement without the learner's own definitions and comments, and with no variable hiding another."""
    plain: Statement = uncommented(expand(statement, learned, keep=model.definition_named))
    return rename_apart(plain, set()) if isinstance(plain, Rule) else plain


def _rules_for(name: str, learned: Model, draft: Draft) -> Mapping[int, Statement]:
    """An action of which the draft says nothing takes the learned preconditions too."""
    action, own = learned.schema.action_named[name], draft.model.schema.action_named[name]
    changes: dict[int, Statement] = {}
    if (
        len(about := draft.about(name)) == 1
        and own.requires == TRUE != action.requires
        and uses_preconditions(draft.given)
    ):
        changes[min(about)] = own = replace(own, requires=action.requires)
    rules = (_for_action(_familiar(rule, draft.given), action, own) for rule in learned.rules if rule.trigger(name))
    return changes | dict(zip(_places(Rule, name, draft), rules))


def _places(kind: type, topic: Topic, draft: Draft) -> Iterator[int]:
    """A new statement stands where one on the same topic was removed, under its comments, or else at the end."""
    for place, old in enumerate(statements_of(draft.given)):
        if draft.statements[place] is None and isinstance(old, kind) and concerns(old, topic):
            yield place
    yield from count(draft.end)


def _familiar(rule: Rule, model: Model) -> Rule:
    """The rule with the names that the model's author always gives to such variables."""
    used = {node for node in walk(model) if isinstance(node, Variable)}
    names = {one.type: one.name for one in used if sum(other.type == one.type for other in used) == 1}
    for n, variable in enumerate(rule.variables):
        taken = {node.name for node in walk(rule) if isinstance(node, Var | Variable)}
        if (name := names.get(variable.type)) and name not in taken.union(*(t.arguments for t in rule.triggers)):
            renamed = substitute(replace(rule, variables=()), {variable.name: Var(name)})
            variables = (*rule.variables[:n], replace(variable, name=name), *rule.variables[n + 1 :])
            rule = replace(renamed, variables=variables)
    return rule


def _for_action(rule: Rule, learned: ActionType, own: ActionType) -> Rule:
    """The rule for this action alone, with those of the learned preconditions that the model's action lacks."""
    trigger = rule.trigger(own.name)
    assert trigger
    lacking = [test for test in conjuncts(learned.requires) if test not in conjuncts(own.requires)]
    if lacking and not trigger.arguments:
        taken = [variable.name for variable in rule.variables]
        trigger = Trigger(own.name, tuple(fresh(parameter.name, taken) for parameter in own.parameters))
    names = {parameter.name: Var(name) for parameter, name in zip(learned.parameters, trigger.arguments)}
    return replace(rule, triggers=(trigger,), context=all_of([substitute(all_of(lacking), names), rule.context]))


def _missed(model: Model, topic: Topic, transition: Transition) -> Transition:
    """The transition with only what the model does not foresee: that is what the new rules must do."""
    if topic is ENDINGS:
        after = transition.next
        return Transition(after, transition.action, after, transition.terminal and not model.evaluator.ended(after))
    state, expected = transition.state, _expected(model, transition)
    foreseen = difference(state, expected)
    missed = {s: v for s, v in difference(state, transition.next).items() if s not in foreseen or foreseen[s] != v}
    return Transition(state, transition.action, apply(state, missed))


def _expected(model: Model, transition: Transition) -> State:
    try:
        prediction = model.evaluator.predict(transition.state, transition.action)
    except ConflictError:
        return transition.state
    return transition.next if prediction.noise else closest(prediction, transition.next)[1]
