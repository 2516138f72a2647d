"""Prices: values that only costs read. Recordings of a PDDL domain seldom hold them."""

from dataclasses import replace
from functools import cached_property
from typing import Generic

from rulekit.errors import warn
from rulekit.logic.dependencies import Feature, reads
from rulekit.logic.metrics import without_rewards
from rulekit.logic.rules import T
from rulekit.runtime.state import State


class Prices(Generic[T]):
    """The functions and optional attributes that a model reads in its costs and rewards, and nowhere else."""

    def __init__(self, model: T) -> None:
        self._model = model
        self._free = free = without_rewards(model)
        self._features = sorted(filter(self._may_be_unset, reads(model, model) - reads(free, free)))

    def model_for(self, state: State) -> T:
        """The model itself or, if the state has none of its prices, the model without costs."""
        if self._features and not any(_is_given(feature, state) for feature in self._features):
            return self._unpriced
        return self._model

    def _may_be_unset(self, feature: Feature) -> bool:
        omissible = self._model.schema.declared(feature.name) if feature.kind == "attribute" else {}
        return feature.kind == "function" or (feature.attribute in omissible and omissible[feature.attribute].optional)

    @cached_property
    def _unpriced(self) -> T:
        names = " or ".join(f"`{feature}`" for feature in self._features)
        warn(f"the state has no value of {names}, so costs are left out and plans count steps")
        schema, prices = self._free.schema, set(self._features)

        def is_price(cls: str, attribute: str) -> bool:
            return all(Feature("attribute", below, attribute) in prices for below in schema.with_subclasses([cls]))

        classes = (
            replace(cls, attributes=tuple(a for a in cls.attributes if not is_price(cls.name, a.name)))
            for cls in schema.classes
        )
        functions = (function for function in schema.functions if Feature("function", function.name) not in prices)
        return replace(self._free, schema=replace(schema, classes=tuple(classes), functions=tuple(functions)))


def _is_given(price: Feature, state: State) -> bool:
    if price.kind == "function":
        return price.name in state.functions
    return any(thing.attributes.get(price.attribute) is not None for thing in state.group(price.name))
