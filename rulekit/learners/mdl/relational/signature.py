"""The vocabulary that rules are written in: a signature's, completed by the data, or else the data's own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rulekit.errors import RulekitError, suggest
from rulekit.learners.mdl.declarations import completed
from rulekit.learners.mdl.relational.constants import constants
from rulekit.logic.formulas import TRUE
from rulekit.logic.printer import show_type
from rulekit.logic.renaming import loose_match
from rulekit.logic.schema import ActionType, Class, Schema
from rulekit.logic.substitution import fresh
from rulekit.logic.types import Objects
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.model import Model
from rulekit.runtime.state import NO_FACTS, State, Table
from rulekit.runtime.transition import Transition


class Signature:
    """The declarations and definitions of a model. Its rules and preconditions are left to be learned."""

    def __init__(self, model: Model) -> None:
        actions = tuple(ActionType(action.name, action.parameters, TRUE) for action in model.schema.actions)
        self._fitter = Fitter(Model(replace(model.schema, actions=actions), model.definitions, domain=model.domain))
        self._checked: Mapping[str, Table] = {}

    def admit(self, transition: Transition) -> None:
        """Refuse a transition that contradicts the declarations, and take on its spelling of their names."""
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

    def vocabulary(self, seen: Schema) -> Model:
        model = self._fitter.model
        return replace(model, schema=completed(model.schema, seen))


def inferred(seen: Schema, transitions: Sequence[Transition]) -> Model:
    """The vocabulary without a signature."""
    return Model(replace(_with_parents(seen), objects=constants(transitions)))


def _with_parents(schema: Schema) -> Schema:
    """A parent class for each union of classes without attributes, as far as they nest. STRIPS has no unions."""
    plain = {cls.name for cls in schema.classes if not cls.attributes}
    types = [p.type for action in schema.actions for p in action.parameters]
    types += (place for relation in schema.relations for place in relation.places)
    unions = dict.fromkeys(t for t in types if isinstance(t, Objects) and t.classes[1:] and plain >= {*t.classes})
    parents: dict[Objects, str] = {}
    for union in unions:
        own = set(union.classes)
        if all(own & {*other.classes} in (set(), own, {*other.classes}) for other in parents):
            name = "_or_".join(union.classes) if len(own) == 2 else "thing"
            parents[union] = fresh(name, [*schema.class_named, *parents.values()])
    widest_first = sorted(parents, key=lambda union: -len(union.classes))

    def parent(*classes: str) -> tuple[str, ...]:
        return tuple(parents[union] for union in reversed(widest_first) if {*classes} < {*union.classes})[:1]

    def named(type: Any) -> Any:
        return Objects((parents[type],)) if type in parents else type

    classes = [Class(parents[union], (), parent(*union.classes)) for union in widest_first]
    classes += (replace(cls, parents=parent(cls.name)) for cls in schema.classes)
    relations = (replace(r, places=tuple(map(named, r.places))) for r in schema.relations)
    actions = (
        replace(action, parameters=tuple(replace(p, type=named(p.type)) for p in action.parameters))
        for action in schema.actions
    )
    return Schema(tuple(classes), tuple(relations), (), tuple(actions))


def _must_know(kind: str, name: str, declared: list[str]) -> None:
    """A signature that declares any of a kind declares them all."""
    if declared and name not in declared and not loose_match(name, declared):
        raise RulekitError(f"the signature has no {kind} `{name}`{suggest(name, declared)}")
