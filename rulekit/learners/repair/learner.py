"""The learner: it keeps what it sees, and repairs the model afresh when the last repair is surprised."""

import warnings
from collections import Counter
from dataclasses import replace

from rulekit.errors import RulekitError, RulekitWarning, counted
from rulekit.formats.rules import parse_model
from rulekit.learners.base import Learner
from rulekit.learners.induction.budget import Budget
from rulekit.learners.repair.declarations import lacking, respelled
from rulekit.learners.repair.hypotheses import Cases, Hypothesis, by_topic
from rulekit.learners.repair.losses import scored
from rulekit.learners.repair.search import improvements
from rulekit.learners.repair.text import Changes, changes_of, rewritten
from rulekit.logic.topics import ENDINGS, statements_of
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.memory import completed
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import followed
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

_FIRST_FIT, _GROWTH = 100, 1.5
"""Online, a surprise leads to a repair once there are so many transitions, and so many times those of the last."""


class Repair(Learner):
    """Changes the `text` of a rule file only where the data contradicts it, by the smallest edits that it finds.

    Unless `online`, it repairs only when it is asked for its model.
    """

    keeps_data = True

    def __init__(self, text: str, file: str = "<rules>", online: bool = False) -> None:
        super().__init__()
        self.given = self._text = text
        self._file, self._online = file, online
        self._model = parse_model(text, file)
        self._typed = self._model.schema
        self._fitter = Fitter(self._model)
        self._transitions: Counter[Transition] = Counter()
        self._seen = self._fitted = 0
        self._surprised = self._cut_short = False
        self._best: Hypothesis | None = None
        self._last: tuple[State, State] | None = None
        """The last state of an episode that goes on: as it was observed, and with its hidden attributes."""

    def _learn(self, transition: Transition) -> bool:
        self._admit(transition)
        transition = self._completed(transition)
        self._transitions[transition] += 1
        self._seen += 1
        scores = [scored(self._model, topic, transition, True) for topic in (transition.action.name, ENDINGS)]
        self._surprised |= any(score.loss > 0 for score in scores)
        if self._online and self._seen >= max(_FIRST_FIT, _GROWTH * self._fitted):
            self.text()
        return not any(score.wrong for score in scores)

    def _admit(self, transition: Transition) -> None:
        """Check it against the declarations, and take on its spelling. What they lack is for the repair to add."""
        spelled = self._fitter.model
        try:
            with warnings.catch_warnings(action="ignore", category=RulekitWarning):
                self._fitter.fit(transition.next)
                self._fitter.fit(transition.state, transition.action)
        except RulekitError as error:
            raise error.at(transition.span) from None
        if self._fitter.model is not spelled:
            self._model = self._read(self._text)

    def _completed(self, transition: Transition) -> Transition:
        """With the attributes that data may leave out. Hidden ones are as the model so far has them."""
        schema, state = self._model.schema, transition.state
        if not schema.omissible:
            return transition
        state = self._last[1] if self._last and self._last[0] == state else completed(state, schema)
        try:
            after = followed(self._model.evaluator.predict(state, transition.action), transition.next)
        except ConflictError:
            after = transition.next
        after = completed(after, schema)
        self._last = None if transition.terminal else (transition.next, after)
        return replace(transition, state=state, next=after)

    def model(self) -> Model:
        self.text()
        return self._model

    def text(self) -> str:
        """The repaired rule file."""
        if self._surprised and not (self._fitted and Budget(self.deadline).spent):
            self._fitted, self._surprised = self._seen, False
            self._repair()
        return self._text

    def remarks(self) -> list[str]:
        text, current = self.text(), self._best if self._fitted == self._seen else None
        hypothesis = current or self._hypothesis(text, by_topic(self._transitions))
        if not (wrong := {case for topic in hypothesis.cases for case in hypothesis.wrong(topic)}):
            return []
        first = min(((span.file, span.line) for case in wrong if (span := case.transition.span)), default=None)
        why = (
            "the search was cut short"
            if self._cut_short
            else "wrong records, or too few cases of something that they lack"
        )
        return [
            f"The rules are still wrong on {counted(sum(case.times for case in wrong), 'transition')}"
            + (f", first at {first[0]}:{first[1]}" if first else "")
            + f": {why}. `eval --errors` shows them."
        ]

    def _repair(self) -> None:
        """An interruption leaves the best repair so far."""
        cases = by_topic(self._transitions)
        declarations = lacking(self._typed, respelled(self._watcher.schema(), self._fitter.model.schema, self._typed))
        hypotheses = [self._hypothesis(rewritten(self.given, declarations), cases)]
        budget = Budget(self.deadline)
        try:
            hypotheses.extend(improvements(hypotheses[0], budget))
            self._cut_short = budget.spent
        finally:
            before, self._text = self._model, self._written(hypotheses[-1], declarations)
            self._model = self._read(self._text)
            self._best = None if declarations and self._text == self.given else hypotheses[-1]
            self.revision += _conditions(before) != _conditions(self._model)

    def _written(self, hypothesis: Hypothesis, declarations: Changes) -> str:
        """A model that was right without them is not even given the declarations that it lacks."""
        if declarations and self._hypothesis(self.given, hypothesis.cases).cost <= hypothesis.cost:
            return self.given
        spelled = self._fitter.model.schema
        edits = {key: new and respelled(new, spelled, self._typed) for key, new in changes_of(hypothesis).items()}
        return rewritten(self.given, {**declarations, **edits})

    def _read(self, text: str) -> Model:
        return respelled(parse_model(text, self._file), self._typed, self._fitter.model.schema)

    def _hypothesis(self, text: str, cases: Cases) -> Hypothesis:
        model = self._read(text)
        return Hypothesis(model, cases, statements_of(model))


def _conditions(model: Model) -> object:
    """All that a model says but for its probabilities."""
    rules = [(replace(rule, outcomes=()), [outcome.effects for outcome in rule.outcomes]) for rule in model.rules]
    return model.schema, model.definitions, rules, model.endings
