"""From all transitions to a model. The engine sees a sample, and then those that its rules get wrong."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from rulekit.learners.induction import constants
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.engine import are_frames, induce
from rulekit.learners.mdl.evidence import Evidence
from rulekit.learners.mdl.frame_evidence import FrameEvidence
from rulekit.learners.mdl.requirements import with_learned_requirements
from rulekit.learners.mdl.traces.layer import Traces
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_TRANSITIONS, _OBJECTS = 20_000, 1_000_000
"""The size of the sample."""
_ROUNDS, _COUNTEREXAMPLES = 3, 200
_FOLLOWED = 1_000
_GRACE = 0.5
"""The seconds for which evidence is still counted once the budget is spent."""
_CUT_SHORT = "The search was cut short, so these are the best rules so far."


class Fit(NamedTuple):
    evidence: Evidence
    """With the model."""
    remarks: Sequence[str] = ()


def fitted(vocabulary: Model, transitions: Sequence[Transition], budget: Budget, recorded: bool = False) -> Fit:
    """Only of `recorded` steps does it tell something where they were taken. The learner may have picked others."""
    if are_frames(transitions):  # The engine reads them all, as one array.
        model = induce(vocabulary, transitions, budget)
        evidence, _ = _judged(
            FrameEvidence(model), _latest(transitions) if model.schema.hidden else transitions, budget
        )
        return Fit(evidence, [_CUT_SHORT] * (budget.spent or budget.hurried))
    traces = Traces(vocabulary, transitions, budget)
    transitions = traces.admitted
    size = sum(len(group) for t in transitions for group in t.state.groups.values())
    stride = 1 + max(len(transitions) // (_TRANSITIONS + 1), size // _OBJECTS)
    sample, counterexamples = transitions[::stride], list[Transition]()
    model, remarks = traces.completed(induce(vocabulary, sample, budget))
    evidence, wrong = _judged(Evidence(model), traces.transitions, budget)
    for _ in range(_ROUNDS - 1):
        unseen = stride > 1 or size > constants.EXAMPLES
        if budget.spent or not (unseen and 0 < len(wrong) < len(transitions) / 20) or evidence.model.stochastic:
            break
        counterexamples += wrong[:: 1 + len(wrong) // _COUNTEREXAMPLES]
        model, others = traces.completed(induce(vocabulary, [*sample, *counterexamples], budget, len(counterexamples)))
        if budget.spent or len((again := _judged(Evidence(model), traces.transitions, budget))[1]) >= len(wrong):
            break
        (evidence, wrong), remarks = again, others
    if recorded and not budget.spent:
        model, others = with_learned_requirements(evidence.model, transitions, budget)
        if others and not budget.spent:
            evidence, remarks = _judged(Evidence(model), traces.transitions, budget)[0], remarks + others
    return Fit(evidence, remarks + [_CUT_SHORT] * budget.spent)


def _latest(transitions: Sequence[Transition]) -> Sequence[Transition]:
    """The last whole episodes. Rules with memory must follow each step by step, which is slow."""
    starts = (n for n in range(len(transitions) - _FOLLOWED, 0, -1) if not transitions[n].follows(transitions[n - 1]))
    return transitions[next(starts, 0) :]


def _judged(evidence: Evidence, transitions: Sequence[Transition], budget: Budget) -> tuple[Evidence, list[Transition]]:
    wrong, end = [], None
    try:
        for transition in transitions:
            if not evidence.see(transition):
                wrong.append(transition)
            if budget.spent and time.monotonic() > (end := end or time.monotonic() + _GRACE):
                break
    except KeyboardInterrupt:
        budget.interrupted = True
    return evidence, wrong
