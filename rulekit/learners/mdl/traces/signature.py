"""Checking transitions against a signature."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from rulekit.errors import RulekitError, suggest, warn
from rulekit.logic.formulas import TRUE
from rulekit.logic.printer import show_type
from rulekit.logic.renaming import loose_match
from rulekit.logic.schema import ActionType, Attribute, Function, Schema
from rulekit.logic.types import INT, NUMBER
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.model import Model
from rulekit.runtime.state import NO_FACTS, State, Table
from rulekit.runtime.transition import Transition


class Signature:
    """The declarations and definitions of a model. Its rules and preconditions are left to be learned."""

    def __init__(self, model: Model) -> None:
        actions = tuple(ActionType(action.name, action.parameters, TRUE) for action in model.schema.actions)
        schema = replace(model.schema, actions=actions)
        self._has_fluents = bool(model.domain and not model.definitions)
        """PDDL does not say which numbers are whole, so the data decides, unless a definition relies on it."""
        schema = _with_numbers(schema, whole=()) if self._has_fluents else schema
        self._fitter = Fitter(Model(schema, model.definitions, domain=model.domain))
        self._checked: Mapping[str, Table] = {}
        self._missed: set[str] = set()

    @property
    def model(self) -> Model:
        return self._fitter.model

    def schema_for(self, seen: Schema) -> Schema:
        """The declarations, where `seen` is the schema of the data."""
        if not self._has_fluents:
            return self.model.schema
        decimals = {part.name for part in _valued(seen) if part.type == NUMBER}
        return _with_numbers(self.model.schema, {part.name for part in _valued(self.model.schema)} - decimals)

    def admit(self, transition: Transition) -> None:
        """Refuse a transition that contradicts the declarations, and take on its spelling of their names.

        Where neither has facts, the signature may leave out whatever the data shows.
        """
        try:
            if self.model.schema.relations or transition.state.tables or transition.next.tables:
                self._check(transition)
        except RulekitError as error:
            raise error.at(transition.span) from None

    def _check(self, transition: Transition) -> None:
        schema, action = self._fitter.model.schema, transition.action
        for state in (transition.state, transition.next):
            for relation in state.tables:
                _must_know("relation", relation, list(schema.relation_named))
        _must_know("action", action.name, list(schema.action_named))
        self._fitter.fit(transition.state, action if schema.actions else None)
        schema = self._fitter.fit(transition.next).schema
        for state in (transition.state, transition.next):
            self._check_facts(state, schema)
        parameters = schema.action_named[action.name].parameters if schema.actions else ()
        for parameter, argument in zip(parameters, action.arguments):
            thing = transition.state.find(argument) if isinstance(argument, int | str) else None
            if parameter.classes and not (thing and thing.cls in schema.with_subclasses(parameter.classes)):
                raise RulekitError(f"the state has no {show_type(parameter.type)} `{argument}` for `{action}`")

    def _check_facts(self, state: State, schema: Schema) -> None:
        """Objects of undeclared classes pass, as they do everywhere."""
        for name, table in state.tables.items():
            if name in schema.relation_named and table is not (earlier := self._checked.get(name, NO_FACTS)):
                places = schema.relation_named[name].places
                for place, id in (pair for row in table if row not in earlier.rows for pair in zip(places, row)):
                    cls = thing.cls if (thing := state.find(id)) else None
                    if cls in schema.class_named and cls not in schema.with_subclasses(place.classes):
                        raise RulekitError(f"`{name}` needs {show_type(place)} here, but `{id}` is of class {cls}")
        self._checked = state.tables

    def warn_of_missing_facts(self, seen: Schema) -> None:
        for name in self.model.schema.relation_named:
            if name not in seen.relation_named and name not in self._missed:
                self._missed.add(name)
                warn(f"no state has a fact of `{name}`; if static facts were left out, preconditions are missing")


def _valued(schema: Schema) -> list[Attribute | Function]:
    return [*schema.functions, *(attribute for cls in schema.classes for attribute in cls.attributes)]


def _with_numbers(schema: Schema, whole: Collection[str]) -> Schema:
    """Of its attributes and functions that hold a number, only these hold an `int`."""

    def retyped(parts: Any) -> Any:
        return tuple(
            replace(part, type=INT if part.name in whole else NUMBER) if part.type in (INT, NUMBER) else part
            for part in parts
        )

    classes = tuple(replace(cls, attributes=retyped(cls.attributes)) for cls in schema.classes)
    return replace(schema, classes=classes, functions=retyped(schema.functions))


def _must_know(kind: str, name: str, declared: list[str]) -> None:
    """A signature that declares any of a kind declares them all."""
    if declared and name not in declared and not loose_match(name, declared):
        raise RulekitError(f"the signature has no {kind} `{name}`{suggest(name, declared)}")
