"""A model under repair, and how it fares on the data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from rulekit.learners.repair.losses import Mark, mark
from rulekit.logic.dependencies import calls
from rulekit.logic.rules import Definition, Ending, Rule
from rulekit.logic.schema import ActionType
from rulekit.logic.topics import ENDINGS, Statement, Topic, concerns
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition


class Case(NamedTuple):
    transition: Transition
    times: int


Cases = Mapping[Topic, Sequence[Case]]


def by_topic(transitions: Mapping[Transition, int]) -> Cases:
    """The cases in a fixed but random order, so that the first few of a kind are a fair sample."""
    shuffled = Random(0).sample([Case(*pair) for pair in transitions.items()], len(transitions))
    cases: dict[Topic, list[Case]] = {}
    for case in shuffled:
        cases.setdefault(case.transition.action.name, []).append(case)
    if any(transition.terminal for transition in transitions):
        return {**cases, ENDINGS: shuffled}
    # The data may not tell endings at all. It still shows that no episode ended where another step followed.
    return {**cases, ENDINGS: [Case(replace(each, next=each.state), times) for each, times in shuffled]}


class Edit(NamedTuple):
    """New statements by their places in a draft. None removes one, and a place past the last adds one."""

    price: float
    changes: Mapping[int, Statement | None]
    support: int = 1
    """How many wrong transitions it must improve. One stray record is no reason to add anything."""


@dataclass(frozen=True, eq=False)
class Draft:
    """The statements of the `given` model keep their places, whatever becomes of them."""

    given: Model
    cases: Cases
    statements: tuple[Statement | None, ...]
    price: float = 0.0
    """That of all its edits."""
    _marks: dict[Topic, list[Mark]] = field(default_factory=dict)

    @cached_property
    def model(self) -> Model:
        def all_the(kind: type) -> tuple[Any, ...]:
            return tuple(statement for statement in self.statements if isinstance(statement, kind))

        schema, actions = self.given.schema, all_the(ActionType)
        schema = schema if actions == schema.actions else replace(schema, actions=actions)
        return Model(schema, all_the(Definition), all_the(Rule), all_the(Ending), self.given.domain)

    @property
    def end(self) -> int:
        """The place for a new statement."""
        return len(self.statements)

    def edited(self, edit: Edit) -> Draft:
        statements = {**dict(enumerate(self.statements)), **edit.changes}
        touched = self.touched(edit)
        marks = {topic: marks for topic, marks in self._marks.items() if topic not in touched}
        return Draft(self.given, self.cases, tuple(statements.values()), self.price + edit.price, marks)

    def marks(self, topic: Topic) -> list[Mark]:
        if topic not in self._marks:
            self._marks[topic] = [mark(self.model, topic, case.transition) for case in self.cases[topic]]
        return self._marks[topic]

    def wrong(self, topic: Topic) -> list[Case]:
        return [case for case, marked in zip(self.cases[topic], self.marks(topic)) if marked.wrong]

    def least_support(self, topic: Topic) -> int:
        """How many transitions an edit must mend. The more are wrong, the more of them may be alike by accident."""
        return sum(case.times for case in self.wrong(topic)).bit_length()

    def loss(self, topic: Topic) -> float:
        return sum(case.times * marked.loss for case, marked in zip(self.cases[topic], self.marks(topic)))

    @property
    def cost(self) -> float:
        """What repair minimises: the length of the edits, and of the data given the edited model."""
        return self.price + sum(map(self.loss, self.cases))

    def evidence(self, rule: Rule) -> tuple[int, int]:
        """How often the rule fired, and how often in a transition that the model allows."""
        evaluator, fired, right = replace(self.model, rules=(rule,)).evaluator, 0, 0
        for topic in (topic for topic in self.cases if concerns(rule, topic)):
            for (transition, times), marked in zip(self.cases[topic], self.marks(topic)):
                firings = times * len(evaluator.firings(transition.state, transition.action))
                fired, right = fired + firings, right + firings * (not marked.wrong)
        return fired, right

    def about(self, topic: Topic) -> dict[int, Statement]:
        """The statements on which the topic depends, by their places."""
        return self._about[topic]

    def touched(self, edit: Edit) -> list[Topic]:
        new = [statement for statement in edit.changes.values() if statement]
        return [
            topic
            for topic, about in self._about.items()
            if not about.keys().isdisjoint(edit.changes) or any(concerns(statement, topic) for statement in new)
        ]

    @cached_property
    def _about(self) -> dict[Topic, dict[int, Statement]]:
        present = {place: statement for place, statement in enumerate(self.statements) if statement}
        defined = {each.name: place for place, each in present.items() if isinstance(each, Definition)}
        needs = {place: [defined[name] for name in calls(statement)] for place, statement in present.items()}
        about = {}
        for topic in self.cases:
            places = [place for place, statement in present.items() if concerns(statement, topic)]
            for place in places:
                places += [needed for needed in needs[place] if needed not in places]
            about[topic] = {place: present[place] for place in places}
        return about
