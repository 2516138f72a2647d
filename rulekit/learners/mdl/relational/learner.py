"""The learner: it keeps its transitions, and fits a model to them all when it is asked or surprised."""

from rulekit.errors import RulekitError, warn
from rulekit.learners.base import Learner
from rulekit.learners.mdl.relational.fitting import Fit, fit
from rulekit.learners.mdl.relational.signature import Signature, inferred
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_FIRST_FIT = 250
"""Until it has so many transitions, the learner only fits when it is asked for its model."""
_GROWTH = 1.5
"""After that, surprises lead to a fit once the data has grown by this factor."""


class Relational(Learner):
    """Learns lifted operators and noisy deictic rules from states with facts.

    A `signature` gives classes, named objects, relations, action parameters, and definitions to use as tests.
    """

    def __init__(self, signature: Model | None = None) -> None:
        super().__init__()
        self._signature = signature and Signature(signature)
        self._transitions: list[Transition] = []
        self._fit: Fit | None = None
        self._fitted = 0
        self._surprised = True
        self._pointed_out: set[str] = set()

    def update(self, transition: Transition) -> bool | None:
        try:
            if self._signature:
                self._signature.admit(transition)
        except RulekitError as error:
            raise error.at(transition.span) from None
        return super().update(transition)

    def _learn(self, transition: Transition) -> bool | None:
        foreseen = None
        if self._fit:
            evaluator = self._fit.model.evaluator
            prediction = evaluator.predict(transition.state, transition.action)
            ended = evaluator.ended(transition.next)
            foreseen = prediction.most_likely() == transition.next and ended == transition.terminal
            self._surprised |= not (foreseen and prediction.certain)
        self._transitions.append(transition)
        if self._surprised and len(self._transitions) >= max(_FIRST_FIT, _GROWTH * self._fitted):
            self._current()
        return foreseen

    def model(self) -> Model:
        model, seen = self._current().model, self._watcher.schema()
        for name in model.schema.relation_named if self._transitions else ():
            if name not in seen.relation_named and name not in self._pointed_out:
                self._pointed_out.add(name)
                warn(f"no state has a fact of `{name}`; if static facts were left out, preconditions are missing")
        return model

    def progress(self) -> dict[str, int]:
        return {"rules": len(self._fit.model.rules)} if self._fit else {}

    def remarks(self) -> list[str]:
        return self._current().remarks

    def _current(self) -> Fit:
        if not self._fit or self._fitted < len(self._transitions):
            new = fit(self._vocabulary(), self._transitions)
            self.revision += not self._fit or _conditions(new.model) != _conditions(self._fit.model)
            self._fit, self._fitted, self._surprised = new, len(self._transitions), False
        return self._fit

    def _vocabulary(self) -> Model:
        seen = self._watcher.schema()
        return self._signature.vocabulary(seen) if self._signature else inferred(seen, self._transitions)


def _conditions(model: Model) -> object:
    """When the actions apply, the rules fire and the episode ends."""
    return model.schema.actions, {(r.triggers, r.variables, r.context) for r in model.rules}, model.endings
