"""A model's wrong predictions on data, grouped by rule and attribute, and how each rule fared."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from rulekit.analysis.blame import FAULTS, Blame, Blamer, Fault, subjects_of
from rulekit.analysis.closeups import closeups
from rulekit.analysis.explanation import explained
from rulekit.analysis.reasons import Reason, Reasoner
from rulekit.analysis.scores import predictions
from rulekit.analysis.statements import Readable, cited, heading, line_of, plain_statement
from rulekit.errors import counted
from rulekit.logic.formulas import TRUE, any_of
from rulekit.logic.rules import Rule
from rulekit.runtime.changes import Slot, feature_of, wrong_slots
from rulekit.runtime.drawing import Drawing, describe_changes
from rulekit.runtime.evaluator import Firing
from rulekit.runtime.model import Model
from rulekit.runtime.plain import plain_action, plain_state
from rulekit.runtime.prediction import Prediction, closest
from rulekit.runtime.state import Id, Object, State
from rulekit.runtime.transition import Transition

ENDING = "the ending"


@dataclass(frozen=True)
class Example:
    """A transition, with the prediction that came closest to it and the objects that it is about."""

    transition: Transition
    predicted: State
    focus: tuple[Id, ...]
    reasons: tuple[Reason, ...] = ()
    """Why the rule fired or did not."""

    @property
    def states(self) -> dict[str, State]:
        return {"before": self.transition.state, "predicted": self.predicted, "observed": self.transition.next}

    def drawings(self) -> dict[str, Drawing]:
        focus = [*self.focus, *(thing.id for reason in self.reasons for thing in reason.responsible)]
        return dict(zip(self.states, closeups([*self.states.values()], focus)))

    def lines(self) -> Iterator[str]:
        for name, state in [*self.states.items()][1:]:
            yield f"{name}: {'; '.join(describe_changes(self.transition.state, state)) or 'nothing changes'}"
        yield from (line for reason in self.reasons for line in reason.lines())

    def plain(self) -> dict[str, Any]:
        span = self.transition.span
        return {
            "source": str(span) if span else None,
            "action": plain_action(self.transition.action),
            "objects": [*self.focus],
            "reasons": [reason.plain() for reason in self.reasons],
            **{name: plain_state(state) for name, state in self.states.items()},
        }


@dataclass
class Mistake:
    """The transitions on which one rule, or the lack of one for an action, got one attribute wrong."""

    rule: Rule | None
    attribute: str
    """`player.position`, a relation, a class whose objects are deleted, or `the ending`."""
    example: Example
    count: int = 0
    faults: Counter[Fault] = field(default_factory=Counter)

    @property
    def by_chance(self) -> bool:
        return "chance" in self.faults

    def title(self) -> str:
        if self.rule:
            return f"{self.attribute}, {cited(self.rule, f'`{heading(self.rule)}`')}"
        return ENDING if self.attribute == ENDING else f"{self.attribute}, on {self.example.transition.action.name}"

    def diagnosis(self) -> list[str]:
        meanings = FAULTS | (_ENDING_FAULTS if self.attribute == ENDING else {})
        counts = self.faults.most_common()
        return [meanings[fault] + (f" ({count:,})" if len(counts) > 1 else "") for fault, count in counts]

    def plain(self) -> dict[str, Any]:
        return {
            "line": self.rule and line_of(self.rule),
            "rule": self.rule and heading(self.rule),
            "attribute": self.attribute,
            "count": self.count,
            "faults": dict(self.faults.most_common()),
            "example": self.example.plain(),
        }


_ENDING_FAULTS: dict[Fault, str] = {
    "fired": "`ends when` holds, but the episode went on",
    "missing": "the episode ended, but no `ends when` holds",
}


@dataclass
class Evidence:
    """In how many transitions a rule fired, in how many of those it was not wrong, and one of the latter."""

    rule: Rule
    fired: int = 0
    right: int = 0
    missed: int = 0
    """The transitions in which it should have made a change, and did not."""
    example: tuple[Transition, Firing] | None = None


@dataclass(frozen=True, repr=False)
class Mistakes(Readable):
    transitions: int
    wrong: int
    """The transitions that the model rules out, or whose ending it mistakes."""
    groups: list[Mistake]
    """The commonest first, but all that the model rules out before those that it only finds unlikely."""
    evidence: list[Evidence]
    """For each rule of the model."""

    @property
    def never_fired(self) -> list[Rule]:
        return [each.rule for each in self.evidence if not each.fired]

    def __str__(self) -> str:
        lines = [f"{group.count:,} wrong: {group.title()}" for group in self.groups]
        lines += [f"never fired: {cited(rule, f'`{heading(rule)}`')}" for rule in self.never_fired]
        return "\n".join(lines) or f"No mistake in {counted(self.transitions, 'transition')}."

    def plain(self) -> dict[str, Any]:
        return {
            "errors": [group.plain() for group in self.groups],
            "never_fired": [*map(plain_statement, self.never_fired)],
        }


def find_mistakes(model: Model, transitions: Iterable[Transition]) -> Mistakes:
    tally = _Tally(model)
    for fitted, transition, prediction in predictions(model, transitions):
        tally.add(fitted, transition, prediction)
    groups = sorted(tally.groups.values(), key=lambda group: (group.by_chance, -group.count))
    return Mistakes(tally.transitions, tally.wrong, groups, tally.evidence)


class _Tally:
    def __init__(self, model: Model) -> None:
        self.transitions = self.wrong = 0
        self.groups: dict[tuple[int | str, str, bool], Mistake] = {}
        self.evidence = [Evidence(rule) for rule in model.rules]
        self._use(model)

    def add(self, model: Model, transition: Transition, prediction: Prediction) -> None:
        if model is not self._blamer.model:  # It was respelled to match the data.
            self._use(model)
        self.transitions += 1
        firings = model.evaluator.firings(transition.state, transition.action)
        blames = [*self._blames(transition, prediction, firings)]
        wrong = {id(blame.rule) for blame in blames if blame.fault in ("fired", "value")}
        for key in {id(blame.rule) for blame in blames if blame.fault == "silent"}:
            self.evidence[self._numbers[key]].missed += 1
        for key, firing in {id(firing.rule): firing for firing in firings}.items():
            evidence = self.evidence[self._numbers[key]]
            evidence.fired += 1
            evidence.right += key not in wrong
            if key not in wrong and not evidence.example and transition.next != transition.state:
                evidence.example = transition, firing
        if wrong_ending := model.evaluator.ended(transition.next) != transition.terminal:
            self._wrong_ending(transition, prediction)
        self.wrong += wrong_ending or any(blame.fault != "chance" for blame in blames)

    def _use(self, model: Model) -> None:
        self._blamer = Blamer(model)
        self._numbers = {id(rule): n for n, rule in enumerate(model.rules)}

    def _blames(self, transition: Transition, prediction: Prediction, firings: list[Firing]) -> Iterator[Blame]:
        """Count the transition once in each group that it belongs to."""
        predicted = prediction.most_likely()
        if predicted == transition.next:
            return
        by_chance = prediction.probability(transition.next) > 0
        predicted = predicted if by_chance else closest(prediction, transition.next)[1]
        seen = set()
        for slot in wrong_slots(predicted, transition.next):
            blame = self._blamer.blame(slot, transition, firings)
            if by_chance:
                blame = _random_firing(blame, firings)
            culprit = self._numbers[id(blame.rule)] if blame.rule else transition.action.name
            if (key := (culprit, str(feature_of(slot)), by_chance)) not in seen:
                seen.add(key)
                if key not in self.groups:
                    self.groups[key] = Mistake(blame.rule, key[1], self._example(transition, predicted, slot, blame))
                self.groups[key].count += 1
                self.groups[key].faults[blame.fault] += 1
            yield blame

    def _example(self, transition: Transition, predicted: State, slot: Slot, blame: Blame) -> Example:
        bound = (value.id for value in blame.binding.values() if isinstance(value, Object))
        example = Example(transition, predicted, tuple(dict.fromkeys([*subjects_of(slot), *bound])))
        model, (_, rule, binding) = self._blamer.model, blame
        if rule is None or None in binding.values():
            return example
        reasoner = Reasoner(model, transition.state)
        if refused := explained(model, transition.state, transition.action).refused:
            return replace(example, reasons=refused)
        if free := [variable for variable in rule.variables if variable.name not in binding]:
            return replace(example, reasons=tuple(reasoner.misses(free, rule.context, binding)))
        return replace(example, reasons=() if rule.context == TRUE else tuple(reasoner.reasons(rule.context, binding)))

    def _wrong_ending(self, transition: Transition, prediction: Prediction) -> None:
        if (key := (ENDING, ENDING, False)) not in self.groups:
            model = self._blamer.model
            condition = any_of(ending.condition for ending in model.endings)
            reasons = Reasoner(model, transition.next).reasons(condition, {}) if model.endings else []
            changed = tuple(thing.id for thing, _ in transition.changed_objects())
            example = Example(transition, closest(prediction, transition.next)[1], changed, tuple(reasons))
            self.groups[key] = Mistake(None, ENDING, example)
        self.groups[key].count += 1
        self.groups[key].faults["missing" if transition.terminal else "fired"] += 1


def _random_firing(blame: Blame, firings: list[Firing]) -> Blame:
    """Bad luck is put down to the random rule that wrote the slot or, if it was noise, to one that has noise."""
    if blame.fault in ("fired", "value") and blame.rule and blame.rule.stochastic:
        return blame._replace(fault="chance")
    return Blame("chance", *next(firing for firing in firings if firing.rule.stochastic))
