"""The learner: it keeps what it sees, and repairs the model afresh when the last repair is surprised."""

import warnings
from collections import Counter

from rulekit.errors import RulekitError, RulekitWarning, counted
from rulekit.formats.rules import parse_model
from rulekit.learners.base import Learner
from rulekit.learners.repair.declarations import lacking, respelled
from rulekit.learners.repair.drafts import Cases, Draft, by_topic
from rulekit.learners.repair.losses import mark
from rulekit.learners.repair.search import improvements
from rulekit.learners.repair.text import Changes, changes_of, rewritten
from rulekit.logic.topics import ENDINGS, statements_of
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_FIRST_FIT, _GROWTH = 100, 1.5
"""Online, a surprise leads to a repair once there are so many transitions, and so many times those of the last."""


class Repair(Learner):
    """Changes the `text` of a rule file only where the data contradicts it, by the smallest edits that it finds.

    Unless `online`, it repairs only when it is asked for its model.
    """

    def __init__(self, text: str, file: str = "<rules>", online: bool = False) -> None:
        super().__init__()
        self.given = self._text = text
        self._file, self._online = file, online
        self._model = parse_model(text, file)
        self._typed = self._model.schema
        self._fitter = Fitter(self._model)
        self._transitions: Counter[Transition] = Counter()
        self._seen = self._fitted = 0
        self._surprised = False

    def _learn(self, transition: Transition) -> bool:
        self._admit(transition)
        self._transitions[transition] += 1
        self._seen += 1
        marks = [mark(self._model, topic, transition) for topic in (transition.action.name, ENDINGS)]
        self._surprised |= any(marked.loss > 0 for marked in marks)
        if self._online and self._seen >= max(_FIRST_FIT, _GROWTH * self._fitted):
            self.text()
        return not any(marked.wrong for marked in marks)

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

    def model(self) -> Model:
        self.text()
        return self._model

    def text(self) -> str:
        """The repaired rule file."""
        if self._surprised:
            self._fitted, self._surprised = self._seen, False
            self._repair()
        return self._text

    def remarks(self) -> list[str]:
        draft = self._draft(self.text(), by_topic(self._transitions))
        if not (wrong := {case for topic in draft.cases for case in draft.wrong(topic)}):
            return []
        first = min(((span.file, span.line) for case in wrong if (span := case.transition.span)), default=None)
        return [
            f"The rules are still wrong on {counted(sum(case.times for case in wrong), 'transition')}"
            + (f", first at {first[0]}:{first[1]}" if first else "")
            + ": stray records, or too few cases of something that they lack. `eval --errors` shows them."
        ]

    def _repair(self) -> None:
        """An interruption leaves the best repair so far."""
        cases = by_topic(self._transitions)
        declarations = lacking(self._typed, respelled(self._watcher.schema(), self._fitter.model.schema, self._typed))
        drafts = [self._draft(rewritten(self.given, declarations), cases)]
        try:
            drafts.extend(improvements(drafts[0]))
        finally:
            before, self._text = self._model, self._written(drafts[-1], declarations)
            self._model = self._read(self._text)
            self.revision += _conditions(before) != _conditions(self._model)

    def _written(self, draft: Draft, declarations: Changes) -> str:
        """A model that was right without them is not even given the declarations that it lacks."""
        if declarations and self._draft(self.given, draft.cases).cost <= draft.cost:
            return self.given
        spelled = self._fitter.model.schema
        edits = {key: new and respelled(new, spelled, self._typed) for key, new in changes_of(draft).items()}
        return rewritten(self.given, {**declarations, **edits})

    def _read(self, text: str) -> Model:
        return respelled(parse_model(text, self._file), self._typed, self._fitter.model.schema)

    def _draft(self, text: str, cases: Cases) -> Draft:
        model = self._read(text)
        return Draft(model, cases, statements_of(model))


def _conditions(model: Model) -> object:
    """All that a model says but for its probabilities."""
    rules = [(r.triggers, r.variables, r.context, [outcome.effects for outcome in r.outcomes]) for r in model.rules]
    return model.schema, model.definitions, rules, model.endings
