"""The model that every learner ends in, and that everything after learning sees."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rulekit.logic.layout import show_block
from rulekit.logic.rules import Theory
from rulekit.runtime.evaluator import Evaluator
from rulekit.runtime.fitting import Fitter, resolve_action
from rulekit.runtime.memory import completed
from rulekit.runtime.notebooks import html_of
from rulekit.runtime.plain import ActionLike, StateLike, as_state
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.prices import Prices
from rulekit.runtime.state import State


@dataclass(frozen=True, repr=False)
class Model(Theory):
    """A schema, definitions and rules. It holds nothing that its text, `str(model)`, does not."""

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self)

    @cached_property
    def _fitter(self) -> Fitter["Model"]:
        return Fitter(self)

    @cached_property
    def _prices(self) -> Prices["Model"] | None:
        return Prices(self) if self.domain and self.has_rewards else None

    def priced_for(self, state: State) -> "Model":
        """A PDDL domain goes without its costs in a state that has none of its prices, or no action would apply."""
        return self._prices.model_for(state) if self._prices else self

    def predict(self, state: StateLike, action: ActionLike) -> Prediction:
        """The distribution of the next state after an action such as `"MOVE_RIGHT"` or `"put b"`."""
        state = as_state(state)
        model = self._fitter.fit(state).priced_for(state)
        state = completed(state, model.schema) if model.schema.omissible else state
        return model.evaluator.predict(state, resolve_action(action, model.schema, state))

    def __str__(self) -> str:
        return show_block(self)

    def __repr__(self) -> str:
        return f"<Model: {len(self.rules)} rules for {len(self.schema.actions)} actions>"

    def _repr_html_(self) -> str:
        return html_of(self)

    def __getstate__(self) -> dict[str, Any]:
        """Compiled closures stay behind when a model is copied or sent to a worker."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
