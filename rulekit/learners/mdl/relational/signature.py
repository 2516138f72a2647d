"""The vocabulary that rules are written in: a signature's, completed by the data."""

from dataclasses import replace

from rulekit.errors import RulekitError, suggest
from rulekit.logic.formulas import TRUE
from rulekit.logic.printer import show_type
from rulekit.logic.renaming import loose_match
from rulekit.logic.schema import ActionType, Attribute, Schema
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition


class Signature:
    """The declarations and definitions of a model. Its rules and preconditions are left to be learned."""

    def __init__(self, model: Model) -> None:
        actions = tuple(ActionType(action.name, action.parameters, TRUE) for action in model.schema.actions)
        self._fitter = Fitter(Model(replace(model.schema, actions=actions), model.definitions, domain=model.domain))

    def admit(self, transition: Transition) -> None:
        """Refuse a transition that contradicts the declarations, and take on its spelling of their names."""
        schema, action = self._fitter.model.schema, transition.action
        for state in (transition.state, transition.next):
            for relation in state.tables:
                _must_know("relation", relation, list(schema.relation_named))
        _must_know("action", action.name, list(schema.action_named))
        self._fitter.fit(transition.state, action if schema.actions else None)
        schema = self._fitter.fit(transition.next).schema
        parameters = schema.action_named[action.name].parameters if schema.actions else ()
        for parameter, argument in zip(parameters, action.arguments):
            thing = None if isinstance(argument, tuple) else transition.state.find(argument)
            if parameter.classes and not (thing and thing.cls in schema.with_subclasses(parameter.classes)):
                raise RulekitError(f"the state has no {show_type(parameter.type)} `{argument}` for `{action}`")

    def vocabulary(self, seen: Schema) -> Model:
        model = self._fitter.model
        declared = model.schema

        def more(cls: str) -> tuple[Attribute, ...]:
            shown = seen.class_named[cls].attributes if cls in seen.class_named else ()
            return tuple(attribute for attribute in shown if attribute.name not in declared.attributes(cls))

        classes = [replace(cls, attributes=cls.attributes + more(cls.name)) for cls in declared.classes]
        classes += [cls for cls in seen.classes if cls.name not in declared.class_named]
        relations, actions = declared.relations or seen.relations, declared.actions or seen.actions
        return replace(model, schema=Schema(tuple(classes), relations, declared.objects, actions))


def _must_know(kind: str, name: str, declared: list[str]) -> None:
    """A signature that declares any of a kind declares them all."""
    if declared and name not in declared and not loose_match(name, declared):
        raise RulekitError(f"the signature has no {kind} `{name}`{suggest(name, declared)}")
