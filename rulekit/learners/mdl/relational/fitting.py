"""From transitions to a whole model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rulekit.errors import counted
from rulekit.learners.mdl.relational.actions import Learned, Operator
from rulekit.learners.mdl.relational.cleaning import Misrecording, cleaned, episodes
from rulekit.learners.mdl.relational.endings import endings
from rulekit.logic.checking import checked
from rulekit.logic.formulas import FALSE
from rulekit.logic.nodes import commented
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition


class Fit(NamedTuple):
    model: Model
    remarks: list[str]


def fit(vocabulary: Model, transitions: Sequence[Transition]) -> Fit:
    runs, doubt = episodes(transitions), None
    operators = _operators(vocabulary, runs)
    if not all(operator.exact for operator in operators.values()):
        runs, doubt = cleaned(runs)
        operators = _operators(vocabulary, runs, doubt) if doubt else operators

    remarks = (
        [f"{counted(doubt.corrected, 'fact')} seemed wrongly recorded, and were corrected."] if doubt else []
    )
    learned = []
    for action in vocabulary.schema.actions:
        if action.name in operators:
            learned.append(operators[action.name].learned())
        else:
            learned.append(Learned(commented(replace(action, requires=FALSE), "never seen"), []))
            remarks.append(f"`{action.name}` was never seen, so it requires `false` and no plan takes it.")
        if noise := learned[-1].unexplained:
            remarks.append(
                f"No rule explains {counted(noise, 'transition')} of `{action.name}`; that is noise."
            )
    ends, misjudged = endings(vocabulary, [step for run in runs for step in run])
    if misjudged:
        remarks.append(f"Whether the episode ends is misjudged in {counted(misjudged, 'state')}.")

    schema = replace(vocabulary.schema, actions=tuple(entry.action for entry in learned))
    rules = tuple(rule for entry in learned for rule in entry.rules)
    return Fit(checked(replace(vocabulary, schema=schema, rules=rules, endings=tuple(ends))), remarks)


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
