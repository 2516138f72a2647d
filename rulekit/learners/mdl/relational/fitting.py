"""From transitions to a whole model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from rulekit.errors import counted
from rulekit.learners.mdl.relational.actions import Learned, Operator
from rulekit.learners.mdl.relational.avoidance import avoided
from rulekit.learners.mdl.relational.endings import endings
from rulekit.learners.mdl.relational.masks import Mask, mask_of, members
from rulekit.learners.mdl.relational.records.cleaning import Misrecording, misrecording
from rulekit.learners.mdl.relational.records.tracks import Run, Tracks, runs_of
from rulekit.learners.mdl.relational.strips import suspicion
from rulekit.logic.checking import checked
from rulekit.logic.formulas import FALSE, Expr, all_of
from rulekit.logic.nodes import commented
from rulekit.logic.printer import show
from rulekit.logic.schema import ActionType
from rulekit.logic.simplify import negate
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_HOPELESS = 0.5
"""When rules leave more than this share of the transitions to noise, the records are to blame."""


class Fit(NamedTuple):
    model: Model
    remarks: list[str]


def fit(vocabulary: Model, transitions: Sequence[Transition]) -> Fit:
    """Try STRIPS. Where it fails, correct wrong records; where it still fails, search for rules."""
    operators, doubt = _account(vocabulary, transitions)
    steps = doubt.steps if doubt else transitions
    learned = [
        operators[action.name].learned if action.name in operators else _unseen(action)
        for action in vocabulary.schema.actions
    ]
    ends, misjudged = endings(vocabulary, steps)
    rules = tuple(rule for entry in learned for rule in entry.rules)
    model = replace(vocabulary, rules=rules, endings=tuple(ends))
    model = checked(_with_actions(model, [entry.action for entry in learned]))

    successes = {name: o.scope.select(members(o.evidence.changed)) for name, o in operators.items()}
    shunned = avoided(model, successes, [step.state for step in steps])
    model = _with_actions(model, [_safer(action, shunned.get(action.name, [])) for action in model.schema.actions])
    return Fit(model, list(_remarks(learned, doubt, shunned, misjudged)))


def _account(vocabulary: Model, transitions: Sequence[Transition]) -> tuple[dict[str, Operator], Misrecording | None]:
    """The operator of each action that was seen, and the wrong records that they are learned without."""
    operators, runs = _operators(vocabulary, transitions), runs_of(transitions)
    suspect = sum(suspicion(o.scope, o.effects, _opening(runs, name)) for name, o in operators.items())
    if not suspect and all(operator.exact for operator in operators.values()):
        return operators, None
    tracks = Tracks(runs, list(vocabulary.schema.object_named))
    doubt = misrecording(tracks, suspect)
    if not doubt and sum(o.learned.unexplained for o in operators.values()) > _HOPELESS * len(transitions):
        doubt = misrecording(tracks, inf)
    return _operators(vocabulary, doubt.steps, doubt) if doubt else operators, doubt


def _operators(
    vocabulary: Model, transitions: Sequence[Transition], doubt: Misrecording | None = None
) -> dict[str, Operator]:
    steps = defaultdict(list)
    for step in transitions:
        steps[step.action.name].append(step)
    return {name: Operator(vocabulary, vocabulary.schema.action_named[name], steps[name], doubt) for name in steps}


def _opening(runs: Sequence[Run], action: str) -> Mask:
    """The steps of an action that are the first of their run."""
    times = (time for run in runs for time, step in enumerate(run) if step.action.name == action)
    return mask_of([row for row, time in enumerate(times) if not time])


def _unseen(action: ActionType) -> Learned:
    return Learned(commented(replace(action, requires=FALSE), "never seen"), [])


def _safer(action: ActionType, shunned: Sequence[Expr]) -> ActionType:
    return replace(action, requires=all_of([action.requires, *map(negate, shunned)]))


def _with_actions(model: Model, actions: Sequence[ActionType]) -> Model:
    return replace(model, schema=replace(model.schema, actions=tuple(actions)))


def _remarks(
    learned: Sequence[Learned], doubt: Misrecording | None, shunned: dict[str, list[Expr]], misjudged: int
) -> Iterator[str]:
    if doubt:
        yield f"{counted(doubt.corrected, 'record')} of facts seemed wrong, and the rules are learned from corrections."
    for action, _, noise in learned:
        if action.requires == FALSE:
            yield f"`{action.name}` was never seen, so it requires `false` and no plan takes it."
        for condition in shunned.get(action.name, []):
            yield f"`{action.name}` was never taken where `{show(condition)}` held, so it requires the opposite."
        if noise:
            yield f"No rule explains {counted(noise, 'transition')} of `{action.name}`, so it has noise."
    if misjudged:
        yield f"Whether the episode ends is misjudged in {counted(misjudged, 'state')}."
