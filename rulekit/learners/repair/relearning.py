"""Whole rules for what no small edit explains, from the `mdl` learner with the model's definitions as vocabulary."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

from rulekit.errors import RulekitWarning
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.dataset import Dataset
from rulekit.learners.induction.endings import endings
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.scopes import Scopes
from rulekit.learners.induction.writing import written
from rulekit.learners.mdl import Mdl
from rulekit.learners.repair.chances import REFIT
from rulekit.learners.repair.conditions import uses_preconditions
from rulekit.learners.repair.copying import familiar
from rulekit.learners.repair.hypotheses import Edit, Hypothesis
from rulekit.learners.repair.losses import REMOVAL, SLOT, eventful, support
from rulekit.logic.dependencies import writes
from rulekit.logic.formulas import TRUE, Const, Var, Variable, all_of, conjuncts
from rulekit.logic.nodes import uncommented, walk
from rulekit.logic.normalize import without_constants
from rulekit.logic.prettify import prettified
from rulekit.logic.rules import Choose, Ending, Rule, Trigger
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import expand, fresh, rename_apart, substitute
from rulekit.logic.topics import ENDINGS, Statement, Topic, concerns, statements_of
from rulekit.runtime.changes import ConflictError, apply, difference, feature_of, objects_in, wrong_slots
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import closest
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

_RULE, _NODE = 4.0, 0.25
_SAMPLE, _RARE = 1_500, 20
"""The learner sees so many transitions, and a few more of those in which something was missed."""
_SELDOM = 0.03
"""Rules that are wrong no more often than this may be edited, but are never replaced."""


def relearned(hypothesis: Hypothesis, topic: Topic, budget: Budget, keep_all: bool = False) -> Iterator[Hypothesis]:
    """The hypothesis with rules for the changes that it misses; and with new rules in place of those that are wrong."""
    yield from _completed(hypothesis, topic, budget)
    wrong = sum(case.times for case in hypothesis.wrong(topic))
    often = wrong > max(1, _SELDOM * sum(case.times for case in hypothesis.cases[topic]))
    if often and not keep_all and (blamed := _blamed(hypothesis, topic)):
        changes = {place: _without(statement, topic, hypothesis.model) for place, statement in blamed.items()}
        yield from _completed(hypothesis.edited(Edit(REMOVAL * len(changes), changes)), topic, budget)


def _blamed(hypothesis: Hypothesis, topic: Topic) -> dict[int, Statement]:
    """The rules that write what came out wrong."""
    model, about = hypothesis.model, hypothesis.about(topic)
    if topic is ENDINGS:
        return {place: ending for place, ending in about.items() if isinstance(ending, Ending)}
    wrong = (case.transition for case in hypothesis.wrong(topic))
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


def _completed(hypothesis: Hypothesis, topic: Topic, budget: Budget) -> Iterator[Hypothesis]:
    for stage in _open_stages(hypothesis, topic):
        if budget.spent:
            return
        found = _endings(hypothesis, budget) if topic is None else _rules(hypothesis, topic, stage, budget)
        changes = {place: _written_out(new, learned, hypothesis.model) for place, new, learned in found}
        if hypothesis.tried(Edit(0, changes)) and (changes := _supported(changes, hypothesis, topic)):
            yield _with(changes, hypothesis)


def _open_stages(hypothesis: Hypothesis, topic: Topic) -> list[int]:
    """Where new rules may go: in the first stage or, if the author uses stages, also after the action's last."""
    stages = hypothesis.model.stages_of(topic) if topic and hypothesis.given.staged else []
    return [1, *(last + 1 for last in stages[-1:])]


def _rules(hypothesis: Hypothesis, action: str, stage: int, budget: Budget) -> Iterator[tuple[int, Statement, Model]]:
    """Each with its place, and the learned model that it comes from."""
    model, rest = hypothesis.model, _missed if stage == 1 else _remaining
    missed = [rest(model, transition) for transition, times, _ in hypothesis.cases[action] for _ in range(times)]
    if sum(map(eventful, missed)) < 2:
        return
    missed[_SAMPLE:] = [*filter(eventful, missed[_SAMPLE:])][:_RARE]
    learner = Mdl(model)
    learner.deadline = budget.deadline
    with warnings.catch_warnings(action="ignore", category=RulekitWarning):  # They would be about a part of the data.
        learned = without_constants(learner.fit(missed).model())
    learned = replace(learned, rules=tuple(replace(rule, stage=rule.stage + stage - 1) for rule in learned.rules))
    yield from ((place, new, learned) for place, new in _rules_for(action, learned, hypothesis).items())


def _endings(hypothesis: Hypothesis, budget: Budget) -> Iterator[tuple[int, Statement, Model]]:
    """Likewise, for the ends of episodes that the model misses."""
    model, cases = hypothesis.model, zip(hypothesis.cases[ENDINGS], hypothesis.scores(ENDINGS))
    open_cases = [case.transition for case, score in cases if score.wrong or not case.transition.terminal]
    scopes = Scopes(Dataset(open_cases, model))
    conditions, _ = endings(Fitting(scopes, budget))
    if budget.interrupted:
        raise KeyboardInterrupt
    learned = prettified(written(model, [], conditions, scopes), keep=len(model.definitions))
    yield from ((place, new, learned) for place, new in zip(_places(Ending, ENDINGS, hypothesis), learned.endings))


def _with(changes: Mapping[int, Statement], hypothesis: Hypothesis) -> Hypothesis:
    nodes = [node for statement in changes.values() for node in walk(statement)]
    chances = sum(isinstance(node, Rule) and node.stochastic for node in nodes)
    chances += sum(isinstance(node, Choose) for node in nodes)
    # A value that a `choose` lists costs as much as one that corrects a transition, or else it could list them all.
    listed = (part for node in nodes if isinstance(node, Variable) for part in walk(node) if isinstance(part, Const))
    values = sum(len(part.value) if isinstance(part.value, tuple) else 1 for part in listed)
    edit = Edit(_RULE * len(changes) + _NODE * len(nodes) + REFIT * chances + SLOT * values, changes)
    return hypothesis.tried(edit) or hypothesis


def _supported(changes: dict[int, Statement], hypothesis: Hypothesis, topic: Topic) -> dict[int, Statement]:
    """The changes without the rules that only retell a few wrong records."""
    whole = _with(changes, hypothesis)
    least = max(2, whole.least_support(topic) + 1)

    def needed(place: int) -> bool:
        scores = zip(hypothesis.cases[topic], whole.edited(Edit(0, {place: None})).scores(topic), whole.scores(topic))
        return sum(case.times * support(without, within) for case, without, within in scores) >= least

    return {place: new for place, new in changes.items() if isinstance(new, ActionType) or needed(place)}


def _written_out(statement: Statement, learned: Model, model: Model) -> Statement:
    """The statement without the learner's own definitions and comments, and with no variable hiding another."""
    plain: Statement = uncommented(expand(statement, learned, keep=model.definition_named))
    named: Statement = familiar(rename_apart(plain, set()), model) if isinstance(plain, Rule) else plain
    return named


def _rules_for(name: str, learned: Model, hypothesis: Hypothesis) -> Mapping[int, Statement]:
    """An action of which the hypothesis says nothing takes the learned preconditions too."""
    action, own = learned.schema.action_named[name], hypothesis.model.schema.action_named[name]
    changes: dict[int, Statement] = {}
    if (
        len(about := hypothesis.about(name)) == 1
        and own.requires == TRUE != action.requires
        and uses_preconditions(hypothesis.given)
    ):
        changes[min(about)] = own = replace(own, requires=action.requires)
    rules = (_for_action(rule, action, own) for rule in learned.rules if rule.trigger(name))
    return changes | dict(zip(_places(Rule, name, hypothesis), rules))


def _places(kind: type, topic: Topic, hypothesis: Hypothesis) -> Iterator[int]:
    """A new statement stands where one on the same topic was removed, under its comments, or else at the end."""
    for place, old in enumerate(statements_of(hypothesis.given)):
        if hypothesis.statements[place] is None and isinstance(old, kind) and concerns(old, topic):
            yield place
    yield from count(hypothesis.end)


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


def _missed(model: Model, transition: Transition) -> Transition:
    """The transition with only what the model does not foresee: that is what the new rules must do."""
    state, expected = transition.state, _expected(model, transition)
    foreseen = difference(state, expected)
    missed = {s: v for s, v in difference(state, transition.next).items() if s not in foreseen or foreseen[s] != v}
    made = {thing.cls for thing in new_objects(expected, state)}
    start = state.updated([thing for thing in new_objects(transition.next, state) if thing.cls not in made])
    possible = {slot: value for slot, value in missed.items() if all(map(start.find, objects_in(slot)))}
    return Transition(state, transition.action, apply(start, possible))


def _remaining(model: Model, transition: Transition) -> Transition:
    """From where the model's last stage leaves off."""
    return Transition(_expected(model, transition), transition.action, transition.next)


def _expected(model: Model, transition: Transition) -> State:
    try:
        prediction = model.evaluator.predict(transition.state, transition.action)
    except ConflictError:
        return transition.state
    return transition.next if prediction.noise else closest(prediction, transition.next)[1]
