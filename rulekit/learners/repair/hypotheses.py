"""A model under repair, and how it fares on the data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from rulekit.errors import RulekitError
from rulekit.learners.repair.losses import Score, scored
from rulekit.logic.checking import check_chance_comes_last, checked, checked_rule, typer_of
from rulekit.logic.dependencies import calls, constants_of
from rulekit.logic.partial import may_lack_value
from rulekit.logic.rules import Definition, Ending, Rule
from rulekit.logic.schema import ActionType
from rulekit.logic.topics import ENDINGS, Statement, Topic, concerns
from rulekit.logic.typer import Typer
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition


class Case(NamedTuple):
    transition: Transition
    times: int
    tells_endings: bool
    """Whether any transition of the data is marked terminal."""

    def score(self, model: Model, topic: Topic) -> Score:
        return scored(model, topic, self.transition, self.tells_endings)


Cases = Mapping[Topic, Sequence[Case]]


def by_topic(transitions: Mapping[Transition, int]) -> Cases:
    """The cases in a fixed but random order, so that the first few of a kind are a fair sample."""
    tells_endings = any(transition.terminal for transition in transitions)
    shuffled = Random(0).sample([Case(*pair, tells_endings) for pair in transitions.items()], len(transitions))
    cases: dict[Topic, list[Case]] = {}
    for case in shuffled:
        cases.setdefault(case.transition.action.name, []).append(case)
    if tells_endings:
        return {**cases, ENDINGS: shuffled}
    # The data may not tell endings at all. It still shows that no episode ended where another step followed.
    return {**cases, ENDINGS: [Case(replace(each, next=each.state), times, False) for each, times, _ in shuffled]}


Priced = tuple[float, Any]
"""A node with the price of the edit that makes it."""


class Edit(NamedTuple):
    """New statements by their places in a hypothesis. None removes one, and a place past the last adds one."""

    price: float
    changes: Mapping[int, Statement | None]
    support: int = 1
    """How many wrong transitions it must improve. One wrong record is no reason to add anything."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The statements of the `given` model keep their places, whatever becomes of them."""

    given: Model
    cases: Cases
    statements: tuple[Statement | None, ...]
    price: float = 0.0
    """That of all its edits."""
    _scores: dict[Topic, list[Score]] = field(default_factory=dict)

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

    def edited(self, edit: Edit) -> Hypothesis:
        statements = {**dict(enumerate(self.statements)), **edit.changes}
        touched = self.touched(edit)
        scores = {topic: scores for topic, scores in self._scores.items() if topic not in touched}
        return Hypothesis(self.given, self.cases, tuple(statements.values()), self.price + edit.price, scores)

    def tried(self, edit: Edit) -> Hypothesis | None:
        """As `edited`, with the new statements checked; None if one has a mistake."""
        try:
            changes = {place: new and self._checked(new) for place, new in edit.changes.items()}
            edited = self.edited(edit._replace(changes=changes))
            check_chance_comes_last(edited.model)
        except RulekitError:
            return None
        return edited

    @cached_property
    def typer(self) -> Typer:
        return typer_of(self.model)

    def _checked(self, statement: Statement) -> Statement:
        model, typer = self.model, self.typer
        match statement:
            case Rule():
                return checked_rule(statement, model, typer)
            case ActionType(_, parameters, requires):
                scope = typer.with_variables([*parameters, *constants_of(statement)], {})
                return replace(statement, requires=typer.condition(requires, scope))
            case Ending(condition):
                return replace(statement, condition=typer.condition(condition, {}))
        definitions, scope = model.definition_named, typer.with_variables(statement.parameters, {})
        if calls(statement):  # It may now depend on itself.
            changed = {**definitions, statement.name: statement}
            checked(replace(model, definitions=tuple(changed.values()), rules=(), endings=()))
        (body, type), (old, wanted) = (typer.infer(d.body, scope) for d in (statement, definitions[statement.name]))
        if type != wanted or may_lack_value(body) > may_lack_value(old):
            raise RulekitError("its callers count on its type")
        return replace(statement, body=body)

    def scores(self, topic: Topic) -> list[Score]:
        if topic not in self._scores:
            self._scores[topic] = [case.score(self.model, topic) for case in self.cases[topic]]
        return self._scores[topic]

    def wrong(self, topic: Topic) -> list[Case]:
        return [case for case, score in zip(self.cases[topic], self.scores(topic)) if score.wrong]

    def least_support(self, topic: Topic) -> int:
        """How many transitions an edit must mend. The more are wrong, the more of them may be alike by accident."""
        return sum(case.times for case in self.wrong(topic)).bit_length()

    def loss(self, topic: Topic) -> float:
        return sum(case.times * score.loss for case, score in zip(self.cases[topic], self.scores(topic)))

    @property
    def cost(self) -> float:
        """What repair minimises: the length of the edits, and of the data given the edited model."""
        return self.price + sum(map(self.loss, self.cases))

    def at_stage(self, stage: int, transition: Transition) -> Transition:
        """The transition from the state that this stage reads."""
        states = self.model.evaluator.stage_states(transition.state, transition.action) if stage > 1 else {}
        return replace(transition, state=states[stage]) if stage in states else transition

    def evidence(self, rule: Rule) -> tuple[int, int]:
        """How often the rule fired, and how often in a transition that the model allows."""
        evaluator, fired, right = replace(self.model, rules=(*self.model.before(rule.stage), rule)).evaluator, 0, 0
        for topic in (topic for topic in self.cases if concerns(rule, topic)):
            for (transition, times, _), score in zip(self.cases[topic], self.scores(topic)):
                firings = times * sum(own is rule for own, _ in evaluator.firings(transition.state, transition.action))
                fired, right = fired + firings, right + firings * (not score.wrong)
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
