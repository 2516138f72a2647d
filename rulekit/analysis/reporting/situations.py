"""For each rule, a situation in which it fires and one in which it just fails to."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from rulekit.analysis.explanation import explained
from rulekit.analysis.forecasts import trial
from rulekit.analysis.mistakes import Evidence
from rulekit.analysis.possibilities import payoff_in_words, possibilities
from rulekit.analysis.reasons import Reasoner
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.encoding import Encoding
from rulekit.analysis.solving.solver import Solver
from rulekit.analysis.solving.step import Step
from rulekit.analysis.solving.universe import TooLargeError, Universe
from rulekit.analysis.witnesses import shrunk
from rulekit.drawing.closeups import Picture, closeups
from rulekit.drawing.words import describe_changes
from rulekit.errors import RulekitError
from rulekit.logic.formulas import TRUE, Not, all_of, conjuncts
from rulekit.logic.rules import Outcome, Rule
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action

_EFFORT = 500_000
_SIZES = (None, 3, 8)


@dataclass(frozen=True)
class Situation:
    title: str
    drawings: list[Picture]
    """Before and, if anything changes, after."""
    lines: list[str]


def observed(evidence: Evidence) -> Situation | None:
    if evidence.example is None:
        return None
    transition, firing = evidence.example
    focus = [value.id for value in firing.binding.values() if isinstance(value, Object)]
    states = transition.state, transition.next
    changed = [thing.id for thing, _ in transition.changed_objects()]
    title = f"Fires on {transition.action}, as seen in the data"
    lines = [*describe_changes(*states)[:4], *payoff_in_words(transition.reward, transition.terminal)]
    return Situation(title, closeups(states, focus or changed[:1]), lines)


def observed_miss(rule: Rule, evidence: Evidence, model: Model) -> Situation | None:
    if (transition := evidence.counterexample) is None:
        return None
    alone = Fitter(replace(model, rules=(*model.before(rule.stage), rule))).fit(transition.state, transition.action)
    explanation = explained(alone, transition.state, transition.action)
    explanation = replace(explanation, rules=explanation.rules[-1:])
    lines = [line for account in explanation.rules for reason in account.failed for line in reason.lines()]
    drawings = closeups(
        [explanation.stages.get(rule.stage, transition.state)], [thing.id for thing in explanation.involved]
    )
    return Situation(f"Does not fire on {_step(rule, transition.action)}, as seen in the data", drawings, lines)


def _step(rule: Rule, action: Action) -> str:
    return str(action) + f" at stage {rule.stage}" * (rule.stage > 1)


def _fires(alone: Model, action: Action, state: State) -> bool:
    try:
        return bool(alone.evaluator.firings(state, action)) and alone.evaluator.applicable(state, action)
    except RulekitError:
        return False


class Illustrator:
    """Builds situations from the rules' own conditions. That of a later stage starts from what the stage reads."""

    def __init__(self, model: Model, later_stages: bool = False) -> None:
        if later_stages:  # `requires` and endings say nothing of the states between stages.
            actions = tuple(replace(action, requires=TRUE) for action in model.schema.actions)
            model = replace(model, schema=replace(model.schema, actions=actions), endings=())
        self.model = model
        self._tools: dict[int | None, tuple[Encoding, Solver]] = {}

    def firing(self, rule: Rule) -> Situation | None:
        for alone, state, action in self._states(rule):
            if isinstance(expected := trial(alone, state, action), Prediction):
                shown = next((each for each in possibilities(state, expected, 3) if each.events), None)
                states = [state, shown.state] if shown and shown.state and shown.changes else [state]
                lines = shown.events if shown else ["nothing changes"]
                return Situation(
                    f"Fires on {_step(rule, action)}" + "; one outcome" * rule.stochastic, closeups(states), lines
                )
        return None

    def near_miss(self, rule: Rule) -> Situation | None:
        """A state that meets all of the context but its last part."""
        if not (parts := conjuncts(rule.context)):
            return None
        opposite = replace(rule, context=all_of([*parts[:-1], Not(parts[-1])]), outcomes=(Outcome(),))
        for alone, state, action in self._states(opposite):
            for _, binding in alone.evaluator.firings(state, action):
                reasons = Reasoner(self.model, state).reasons(parts[-1], binding)
                lines = [line for reason in reasons for line in reason.lines()]
                return Situation(f"Does not fire on {_step(rule, action)}", closeups([state]), lines)
        return None

    def _states(self, rule: Rule) -> Iterator[tuple[Model, State, Action]]:
        """The model with this rule alone, and small states in which it does fire."""
        alone = replace(self.model, rules=(rule,))
        for state, action in self._candidates(rule):
            fires = partial(_fires, alone, action)
            if fires(state):
                yield alone, shrunk(state, alone.schema, action, fires), action

    def _candidates(self, rule: Rule) -> Iterator[tuple[State, Action]]:
        for action in filter(rule.trigger, self.model.schema.action_named):
            with suppress(TooLargeError):
                for encoding, solver in map(self._tools_for, _SIZES):
                    step = Step(encoding, action)
                    fires = step.fires(rule), step.applies([step.prepared(rule)])
                    answer = solver.find(smt.every([*fires, smt.negated(encoding.ended())]), step.arguments)
                    if answer.state:
                        yield answer.state, Action(action, answer.values)
                    elif answer.impossible and encoding.universe.size is None:
                        break

    def _tools_for(self, size: int | None) -> tuple[Encoding, Solver]:
        if size not in self._tools:
            universe = Universe(self.model.schema, [self.model], size)
            self._tools[size] = Encoding(self.model, universe), Solver(universe, _EFFORT)
        return self._tools[size]
