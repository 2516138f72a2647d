"""A model's wrong predictions on data, grouped by rule and attribute, and how each rule fared."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rulekit.analysis.blame import FAULTS, Fault
from rulekit.analysis.reasons import Reason
from rulekit.analysis.statements import Readable, citation, heading, line_of, plain_statement
from rulekit.drawing.closeups import closeups
from rulekit.drawing.glyphs import Drawing
from rulekit.drawing.words import describe_changes
from rulekit.errors import counted
from rulekit.logic.rules import Rule
from rulekit.runtime.evaluator import Firing
from rulekit.runtime.plain import plain_action, plain_state
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Transition

ENDING, REWARD = "the ending", "the reward"


@dataclass(frozen=True)
class Example:
    """A transition, with the prediction that came closest to it and the objects that it is about."""

    transition: Transition
    predicted: State
    focus: tuple[Id, ...]
    reasons: tuple[Reason, ...] = ()
    """Why the rule fired or did not."""
    payoffs: tuple[str, str] = ("", "")
    """The predicted and the observed reward or ending, if that is what it is about."""

    @property
    def states(self) -> dict[str, State]:
        return {"before": self.transition.state, "predicted": self.predicted, "observed": self.transition.next}

    def drawings(self) -> dict[str, Drawing]:
        focus = [*self.focus, *(thing.id for reason in self.reasons for thing in reason.responsible)]
        return dict(zip(self.states, closeups([*self.states.values()], focus)))

    def lines(self) -> Iterator[str]:
        for (name, state), payoff in zip([*self.states.items()][1:], self.payoffs):
            events = filter(None, [*describe_changes(self.transition.state, state), payoff])
            yield f"{name}: {'; '.join(events) or 'nothing changes'}"
        yield from (line for reason in self.reasons for line in reason.lines())

    def plain(self) -> dict[str, Any]:
        span = self.transition.span
        return {
            "source": str(span) if span else None,
            "action": plain_action(self.transition.action),
            "objects": [*self.focus],
            "payoffs": dict(zip(("predicted", "observed"), self.payoffs)) if any(self.payoffs) else None,
            "reasons": [reason.plain() for reason in self.reasons],
            **{name: plain_state(state) for name, state in self.states.items()},
        }


@dataclass
class Mistake:
    """The transitions on which one rule, or the lack of one for an action, got one attribute wrong."""

    rule: Rule | None
    attribute: str
    """`player.position`, a relation, a function, a class whose objects come or go, `the reward` or `the ending`."""
    example: Example
    count: int = 0
    faults: Counter[Fault] = field(default_factory=Counter)

    @property
    def by_chance(self) -> bool:
        return "chance" in self.faults

    def title(self) -> str:
        if self.rule:
            return f"{self.attribute}, {citation(self.rule)}"
        return ENDING if self.attribute == ENDING else f"{self.attribute}, on {self.example.transition.action.name}"

    def diagnosis(self) -> list[str]:
        meanings = FAULTS | _PAYOFF_FAULTS.get((self.attribute, self.rule is not None), {})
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


_PAYOFF_FAULTS: dict[tuple[str, bool], dict[Fault, str]] = {
    (ENDING, False): {
        "fired": "`ends when` holds, but the episode went on",
        "missing": "the episode ended, but no `ends when` holds",
    },
    (ENDING, True): {
        "fired": "the rule ends the episode, but it went on",
        "silent": "the episode ended, but the rule did not end it",
    },
    (REWARD, False): {
        "value": "the rewards of several rules add up to another value",
        "missing": "no rule gives this reward",
    },
    (REWARD, True): {
        "fired": "the reward would be right without this rule",
        "silent": "the rule gave no reward where there was one",
    },
}
"""In place of `FAULTS`, by what is wrong and by whether a rule is to blame."""


@dataclass
class Evidence:
    """In how many transitions a rule fired, in how many of those it was not wrong, and one of the latter."""

    rule: Rule
    fired: int = 0
    right: int = 0
    missed: int = 0
    """The transitions in which it should have made a change, and did not."""
    example: tuple[Transition, Firing] | None = None
    counterexample: Transition | None = None
    """One in which its action applied, and it rightly did not fire."""


@dataclass(frozen=True, repr=False)
class Mistakes(Readable):
    transitions: int
    wrong: int
    """The transitions that the model rules out, or whose reward or ending it mistakes."""
    groups: list[Mistake]
    """The commonest first, but all that the model rules out before those that it only finds unlikely."""
    evidence: list[Evidence]
    """For each rule of the model."""

    @property
    def never_fired(self) -> list[Rule]:
        return [each.rule for each in self.evidence if not each.fired]

    def __str__(self) -> str:
        lines = [
            f"{group.count:,} {'unlikely' if group.by_chance else 'wrong'}: {group.title()}" for group in self.groups
        ]
        lines += [f"never fired: {citation(rule)}" for rule in self.never_fired]
        return "\n".join(lines) or f"No mistake in {counted(self.transitions, 'transition')}."

    def plain(self) -> dict[str, Any]:
        return {
            "errors": [group.plain() for group in self.groups],
            "never_fired": [*map(plain_statement, self.never_fired)],
        }
