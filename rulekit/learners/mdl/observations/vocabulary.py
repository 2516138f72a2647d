"""A person's definitions, as conditions that the learner may use at little cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rulekit.learners.mdl.language import Sort
from rulekit.learners.mdl.observations.data import Data, Ints, Mask
from rulekit.logic.checking import type_of
from rulekit.logic.formulas import Call, Var
from rulekit.logic.rules import Definition
from rulekit.logic.types import BOOL
from rulekit.runtime.evaluator import Query
from rulekit.runtime.model import Model
from rulekit.runtime.state import State


class Vocabulary:
    """Runs the definitions with the evaluator, and remembers their values: an observation never changes."""

    def __init__(self, model: Model) -> None:
        self.conditions: dict[str, Definition] = {}
        self._tests: dict[str, Query] = {}
        self._known: dict[tuple[Any, ...], bool] = {}
        self._states: dict[int, State] = {}
        for definition in model.definitions:
            call = Call(definition.name, tuple(Var(parameter.name) for parameter in definition.parameters))
            if type_of(call, model, definition.parameters) == BOOL:
                self.conditions[definition.name] = definition
                self._tests[definition.name] = model.evaluator.compile(call)

    def holds(self, name: str, data: Data, moments: Ints, arguments: Sequence[tuple[Sort, Ints]]) -> Mask:
        parameters, test = self.conditions[name].parameters, self._tests[name]

        def value(moment: int, *numbers: tuple[int, ...]) -> bool:
            if (key := (name, moment, numbers)) not in self._known:
                if moment not in self._states:
                    self._states[moment] = data.state(moment)
                state, binding = self._states[moment], dict[str, Any]()
                for parameter, (sort, _), given in zip(parameters, arguments, numbers):
                    plain: Any = data.value(given, sort)
                    binding[parameter.name] = state.find(plain) if sort == "object" else plain
                self._known[key] = None not in binding.values() and bool(test(state, binding))
            return self._known[key]

        data.effort += len(moments) // 100
        columns = [map(tuple, numbers.tolist()) for _, numbers in arguments]
        return np.fromiter(map(value, moments.tolist(), *columns), np.bool_, len(moments))
