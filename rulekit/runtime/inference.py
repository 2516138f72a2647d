"""The schema that a stream of transitions implies."""

from collections.abc import Iterator, Mapping

from rulekit.errors import RulekitError, counted
from rulekit.logic.formulas import Variable
from rulekit.logic.printer import show_type
from rulekit.logic.schema import ActionType, Attribute, Class, Relation, Schema
from rulekit.logic.substitution import fresh
from rulekit.logic.types import Objects, ValueType, type_of_value
from rulekit.runtime.state import NO_FACTS, Group, Object, Shape, State, Table
from rulekit.runtime.transition import Action, Transition


class ShapeWatcher:
    """Tells which objects of a state have a class and attributes that no earlier one had."""

    def __init__(self) -> None:
        self._last: Mapping[str, Group] = {}
        self._known: dict[str, set[Shape]] = {}

    def novel(self, state: State) -> Iterator[Object]:
        """One object of each new shape. A shape counts as known once the caller asks for the next."""
        for cls, group in state.groups.items():
            if group is not self._last.get(cls) and not group.shapes <= self._known.setdefault(cls, set()):
                for thing in group:
                    if thing.shape not in self._known[cls]:
                        yield thing
                        self._known[cls].add(thing.shape)
        self._last = state.groups


class _Place:
    """What one argument of an action has been."""

    def __init__(self) -> None:
        self.classes: dict[str, None] = {}
        self.types: dict[ValueType, None] = {}
        self.always_an_object = True


class SchemaWatcher:
    """Gathers classes, relations and actions, and refuses data that contradicts what came before."""

    def __init__(self) -> None:
        self._shapes = ShapeWatcher()
        self._classes: dict[str, dict[str, ValueType]] = {}
        self._relations: dict[str, list[dict[str, None]]] = {}
        self._actions: dict[str, list[_Place]] = {}
        self._tables: Mapping[str, Table] = {}
        self._schema: Schema | None = None

    def see(self, transition: Transition) -> None:
        try:
            self._see_state(transition.state)
            self._see_state(transition.next)
            self._see_action(transition.action, transition.state)
        except RulekitError as error:
            raise error.at(transition.span) from None

    def schema(self) -> Schema:
        """The schema so far. It is the same object until something new is seen."""
        if self._schema is None:
            classes = (
                Class(cls, tuple(Attribute(name, type) for name, type in attributes.items()))
                for cls, attributes in self._classes.items()
            )
            relations = (
                Relation(name, tuple(self._objects(place) for place in places))
                for name, places in sorted(self._relations.items())
            )
            actions = (ActionType(name, self._parameters(name)) for name in sorted(self._actions))
            self._schema = Schema(tuple(classes), tuple(relations), (), tuple(actions))
        return self._schema

    def _see_state(self, state: State) -> None:
        for thing in self._shapes.novel(state):
            types = {name: type_of_value(value) for name, value in thing.attributes.items()}
            known = self._classes.setdefault(thing.cls, types)
            for name in {**known, **types}:
                if known.get(name) != types.get(name):
                    here, before = (show_type(t[name]) if name in t else "missing" for t in (types, known))
                    message = f"`{name}` of {thing.cls} {thing.id} is {here}, but it was {before} in an earlier"
                    raise RulekitError(f"{message} {thing.cls}; objects of one class have the same attributes")
            self._schema = None
        for relation, table in state.tables.items():
            if table is not (earlier := self._tables.get(relation, NO_FACTS)):
                for row in table.rows - earlier.rows:
                    places = self._relations.setdefault(relation, [{} for _ in row])
                    _same_arity(relation, len(row), len(places))
                    for id, place in zip(row, places):
                        if (found := state.find(id)) and found.cls not in place:
                            place[found.cls] = self._schema = None
        if self._schema and len(self._schema.relations) != len(self._relations):
            self._schema = None
        self._tables = state.tables

    def _see_action(self, action: Action, state: State) -> None:
        if action.name not in self._actions:
            self._actions[action.name] = [_Place() for _ in action.arguments]
            self._schema = None
        places = self._actions[action.name]
        _same_arity(action.name, len(action.arguments), len(places))
        for value, place in zip(action.arguments, places):
            before = len(place.classes), len(place.types), place.always_an_object
            place.types[type_of_value(value)] = None
            if not isinstance(value, bool | tuple) and (thing := state.find(value)):
                place.classes[thing.cls] = None
            else:
                place.always_an_object = False
            if len(place.types) > 1 and not place.always_an_object:
                raise RulekitError(f"an argument of `{action}` is no object's id, nor always of one type")
            if before != (len(place.classes), len(place.types), place.always_an_object):
                self._schema = None

    def _objects(self, classes: Mapping[str, None]) -> Objects:
        return Objects(tuple(cls for cls in self._classes if cls in classes))

    def _parameters(self, action: str) -> tuple[Variable, ...]:
        """An argument that has always been an object's id is an object; any other is a value."""
        parameters: dict[str, Variable] = {}
        for place in self._actions[action]:
            type = self._objects(place.classes) if place.always_an_object else next(iter(place.types))
            initial = type.classes[0][0].lower() if isinstance(type, Objects) else "value"
            name = fresh(initial if initial.isidentifier() else "x", parameters)
            parameters[name] = Variable(name, type)
        return tuple(parameters.values())


def _same_arity(name: str, count: int, known: int) -> None:
    if count != known:
        raise RulekitError(f"`{name}` has {counted(count, 'argument')} here, but had {known} before")
