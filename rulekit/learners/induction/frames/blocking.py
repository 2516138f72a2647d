"""What has always blocked a move goes on blocking it, also in surroundings that the frames never showed."""

import numpy as np

from rulekit.learners.induction.frames.cells import FIRED, HERE, Cells, holds, shifted
from rulekit.learners.induction.frames.fitting import Fit
from rulekit.learners.induction.frames.grids import OUTSIDE
from rulekit.learners.induction.frames.stage import Case, FrameRule, Stage
from rulekit.logic.dependencies import calls
from rulekit.logic.formulas import all_of
from rulekit.logic.simplify import negate

_ATTEMPTS = 3
"""How often a kind must have been in the way."""


def with_blockers(fit: Fit, stage: Stage) -> FrameRule:
    """The rule, with a test for each such kind that it would walk into, were that where its moves were seen to end."""
    rule, cells = fit.rule, fit.event.cells
    if not rule.reading.way:
        return rule
    ahead, signs = shifted(HERE, rule.reading.way), stage.start.layout.signs
    if rule.reading.kinds in stage.moves.memory.headings:  # It bounces off an edge that it was never seen to cross.
        off = holds(frozenset([OUTSIDE]), ahead)
        cases = [case._replace(context=all_of([case.context, negate(off)])) for case in rule.cases]
        return rule._replace(cases=cases) if stage.goal.counts(rule.reading.kinds).all() else rule
    in_the_way = np.bincount(stage.start.codes[cells.select(fit.event.idle).place(ahead)], minlength=len(signs.kinds))

    def guarded(case: Case) -> Case:
        if case.value != ahead or any(name.startswith(FIRED) for name in calls(case.context)):
            return case
        moved = cells.select(cells.mask(case.context))
        blockers, targets = set(), moved.place(ahead)
        for kind in stage.sets.rivals(rule.reading.kinds):
            own = frozenset([kind])
            if (
                in_the_way @ signs.holding(own)[: len(in_the_way)] >= _ATTEMPTS
                and not stage.start.holds(own, targets).any()
            ):
                rivals = [(other, targets, False) for other in stage.sets.rivals(own)]
                imagined = stage.start.changed([*rivals, (kind, targets, True)])
                if Cells(imagined, stage.moves, moved.here).mask(case.context).any():
                    blockers.add(kind)
        return case._replace(context=all_of([case.context, negate(holds(frozenset(blockers), ahead))]))

    return rule._replace(cases=[*map(guarded, rule.cases)])
