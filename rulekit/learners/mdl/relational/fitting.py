"""From transitions to a whole model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulekit.errors import counted
from rulekit.learners.mdl.relational.actions import Learned, Operator
from rulekit.learners.mdl.relational.avoidance import avoided
from rulekit.learners.mdl.relational.cleaning import Misrecording, cleaned, episodes
from rulekit.learners.mdl.relational.endings import endings
from rulekit.logic.checking import checked
from rulekit.logic.formulas import FALSE, Atom, Not, all_of
from rulekit.logic.nodes import commented
from rulekit.logic.printer import show
from rulekit.logic.schema import ActionType
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition


class Fit(NamedTuple):
    model: Model
    remarks: list[str]


def fit(vocabulary: Model, transitions: Sequence[Transition]) -> Fit:
    """Try STRIPS. Where it fails, correct wrong records; where it still fails, search for rules."""
    runs, doubt = episodes(transitions), None
    operators = _operators(vocabulary, runs)
    if not all(operator.exact for operator in operators.values()):
        runs, doubt = cleaned(runs)
        operators = _operators(vocabulary, runs, doubt) if doubt else operators
    steps = [step for run in runs for step in run]

    learned = [
        operators[action.name].learned() if action.name in operators else _unseen(action)
        for action in vocabulary.schema.actions
    ]
    ends, misjudged = endings(vocabulary, steps)
    rules = tuple(rule for entry in learned for rule in entry.rules)
    model = replace(vocabulary, rules=rules, endings=tuple(ends))
    model = checked(_with_actions(model, [entry.action for entry in learned]))

    successes = {name: operator.scope for name, operator in operators.items() if operator.always_worked}
    shunned = avoided(model, successes, [step.state for step in steps])
    model = _with_actions(model, [_safer(action, shunned.get(action.name, [])) for action in model.schema.actions])
    return Fit(model, list(_remarks(learned, doubt, shunned, misjudged)))


def _operators(
    vocabulary: Model, runs: Sequence[Sequence[Transition]], doubt: Misrecording | None = None
) -> dict[str, Operator]:
    steps, ages = defaultdict(list), defaultdict(list)
    for run in runs:
        for age, step in enumerate(run):
            steps[step.action.name].append(step)
            ages[step.action.name].append(age)
    actions = vocabulary.schema.action_named
    return {name: Operator(vocabulary, actions[name], steps[name], doubt, ages[name]) for name in steps}


def _unseen(action: ActionType) -> Learned:
    return Learned(commented(replace(action, requires=FALSE), "never seen"), [])


def _safer(action: ActionType, shunned: Sequence[Atom]) -> ActionType:
    return replace(action, requires=all_of([action.requires, *map(Not, shunned)]))


def _with_actions(model: Model, actions: Sequence[ActionType]) -> Model:
    return replace(model, schema=replace(model.schema, actions=tuple(actions)))


def _remarks(
    learned: Sequence[Learned], doubt: Misrecording | None, shunned: dict[str, list[Atom]], misjudged: int
) -> Iterator[str]:
    if doubt:
        yield f"The rules are learned without {counted(doubt.corrected, 'record')} of a fact that seemed wrong."
    for action, _, noise in learned:
        if action.requires == FALSE:
            yield f"`{action.name}` was never seen, so it requires `false` and no plan takes it."
        for atom in shunned.get(action.name, []):
            yield f"`{action.name}` was never taken where `{show(atom)}` held, so it requires that it does not."
        if noise:
            yield f"No rule explains {counted(noise, 'transition')} of `{action.name}`, so it has noise."
    if misjudged:
        yield f"Whether the episode ends is misjudged in {counted(misjudged, 'state')}."
