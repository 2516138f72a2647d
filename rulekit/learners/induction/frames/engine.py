"""From transitions between frames to a model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.frames.cells import Moves
from rulekit.learners.induction.frames.grids import Layout
from rulekit.learners.induction.frames.hidden import memory_for
from rulekit.learners.induction.frames.kinds import KindSets
from rulekit.learners.induction.frames.matching import steps_of
from rulekit.learners.induction.frames.payoffs import Payoff, endings, reversals, rewards, risks
from rulekit.learners.induction.frames.stage import Stage
from rulekit.learners.induction.frames.stages import staged
from rulekit.learners.induction.frames.writing import Writer
from rulekit.logic.formulas import Expr
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_FOR_PAYOFFS = 0.15
"""Of a time limit. Rules without an ending are of no use to a planner."""


def frame_rules(vocabulary: Model, transitions: Sequence[Transition], budget: Budget) -> Model:
    layout = Layout.of([t.state for t in transitions])
    before, after = layout.grids([t.state for t in transitions]), layout.grids([t.next for t in transitions])
    sets, names = KindSets(before, after), [*vocabulary.schema.action_named]
    taken = np.array([names.index(t.action.name) for t in transitions])
    moves = Moves(names, taken, *steps_of(transitions, sets.families, before, after))
    memory = memory_for(transitions, before, after, moves, sets)
    if not memory.attributes and len(distinct := [*dict.fromkeys(transitions)]) < len(transitions):
        return frame_rules(vocabulary, distinct, budget)
    with budget.leaving(_FOR_PAYOFFS):
        stages = staged(Stage(before, after, replace(moves, memory=memory), sets), budget)
    final, payoffs = list[Expr](), list[Payoff]()
    try:
        final, payoffs = endings(transitions, stages, budget)
        if not any(rule.cases for _, rule in payoffs):
            payoffs += risks(transitions, stages[-1], final, budget)
        payoffs += rewards(transitions, stages, budget)
        payoffs += reversals(stages, payoffs, budget)
    except KeyboardInterrupt:
        budget.interrupted = True
    return Writer(vocabulary, stages).model(payoffs, final)
