"""An action with several stages is compared stage by stage.

Stages that agree on every state agree one after the other, so that is a proof. The converse fails: a state on which
two stages differ may never be reached, or a later stage may make up for it. Such a state is only a candidate.
"""

from collections.abc import Iterator, Sequence

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.divergence import Side, divergences
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.step import Step, arguments_present
from rulekit.logic.dependencies import Feature, writes
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Create, Rule


def stage_divergences(steps: Sequence[Step], start: Smt) -> Iterator[Smt]:
    """Formulas of which one holds somewhere if the two steps differ. `start` is what a first state must meet."""
    present = arguments_present(steps[0].universe, steps[0].action)
    for n, stages in enumerate(_paired(steps)):
        later = [step.unguarded() if n else step for step in steps]
        sides = [Side(step, _rules(step, stage)) for step, stage in zip(later, stages)]
        direct = [start, *(step.allowed for step in steps), *map(Step.comes_unchanged_to, steps, stages)]
        for divergence in (smt.differ(sides[0].applies, sides[1].applies), *divergences(*sides)):
            yield from [smt.every([*direct, divergence])] if n else ()  # The likeliest to show a difference.
            yield smt.every([present if n else start, divergence])
    if any(map(_leaves_the_universe, steps)):
        yield start


def _paired(steps: Sequence[Step]) -> list[tuple[int, ...]]:
    """The stages in their order if there are as many, and else by their numbers."""
    left, right = (step.encoding.model.stages_of(step.action) for step in steps)
    return [*zip(left, right)] if len(left) == len(right) else [(n, n) for n in sorted({*left, *right})]


def _rules(step: Step, stage: int) -> list[Rule]:
    return [rule for rule in step.encoding.model.rules_about.get(step.action, ()) if rule.stage == stage]


def _leaves_the_universe(step: Step) -> bool:
    """Whether a stage may read a state that the solver leaves out: with too many objects, or without an argument."""
    model = step.encoding.model
    earlier = [rule for stage in model.stages_of(step.action)[:-1] for rule in _rules(step, stage)]
    if step.universe.size and any(isinstance(node, Create) for rule in earlier for node in walk(rule)):
        return True
    classes = (cls for p in step.universe.schema.action_named[step.action].parameters for cls in p.classes)
    arguments = {Feature("objects", cls) for cls in step.universe.schema.with_subclasses(classes)}
    return any(arguments & writes(rule, model) for rule in earlier)
