"""The schema that a stream of transitions implies."""

from collections.abc import Iterator, Mapping

from rulekit.errors import RulekitError, counted
from rulekit.logic.formulas import Variable
from rulekit.logic.printer import show_type
from rulekit.logic.schema import ActionType, Attribute, Class, Function, Relation, Schema
from rulekit.logic.substitution import fresh
from rulekit.logic.types import MISSING, Objects, Type, common_type, type_of_value
from rulekit.runtime.state import NO_FACTS, Group, Object, Row, Shape, State, Table, Values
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
        self.type: Type | None = MISSING
        """None once its values have had no common type."""
        self.always_an_object = True


class SchemaWatcher:
    """Gathers classes, relations, functions and actions, and refuses data that contradicts what came before."""

    def __init__(self) -> None:
        self._shapes = ShapeWatcher()
        self._classes: dict[str, dict[str, Type]] = {}
        self._optional: set[tuple[str, str]] = set()
        self._functions: dict[str, tuple[list[dict[str, None]], Type]] = {}
        self._values: Mapping[str, Values] = {}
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
                Class(cls, tuple(Attribute(n, t, (cls, n) in self._optional) for n, t in types.items() if t != MISSING))
                for cls, types in self._classes.items()
            )
            relations = (
                Relation(name, tuple(self._objects(place) for place in places))
                for name, places in sorted(self._relations.items())
            )
            actions = (ActionType(name, self._parameters(name)) for name in sorted(self._actions))
            functions = (
                Function(name, tuple(map(self._objects, places)), type)
                for name, (places, type) in sorted(self._functions.items())
            )
            self._schema = Schema(tuple(classes), tuple(relations), (), tuple(actions), tuple(functions))
        return self._schema

    def _see_state(self, state: State) -> None:
        for thing in self._shapes.novel(state):
            self._see_object(thing)
        for name, values in state.functions.items():
            if values is not self._values.get(name):
                self._see_values(name, values, state)
        self._values = state.functions
        for relation, table in state.tables.items():
            if table is not (earlier := self._tables.get(relation, NO_FACTS)):
                for row in table.rows - earlier.rows:
                    places = self._relations.setdefault(relation, [{} for _ in row])
                    _same_arity(relation, len(row), len(places))
                    self._see_row(row, places, state)
        if self._schema and len(self._schema.relations) != len(self._relations):
            self._schema = None
        self._tables = state.tables

    def _see_object(self, thing: Object) -> None:
        """An attribute that is always `none` is one that the class lacks."""
        types: dict[str, Type] = {name: type_of_value(value) for name, value in thing.attributes.items()}
        known = self._classes.setdefault(thing.cls, types)
        for name in {**known, **types}:
            old, new = known.get(name), types.get(name)
            if MISSING in (old, new):
                self._optional.add((thing.cls, name))
            if not (type := _widened(old, new)):
                here, before = (show_type(t) if t else "missing" for t in (new, old))
                message = f"`{name}` of {thing.cls} {thing.id} is {here}, but it was {before} in an earlier"
                raise RulekitError(f"{message} {thing.cls}; objects of one class have the same attributes")
            known[name] = type
        self._schema = None

    def _see_values(self, name: str, values: Values, state: State) -> None:
        for row, value in values.by_row.items():
            places, old = self._functions.get(name) or ([{} for _ in row], MISSING)
            _same_arity(name, len(row), len(places))
            if not (type := _widened(old, type_of_value(value))):
                raise RulekitError(
                    f"`{name}` is {show_type(type_of_value(value))} here, but was {show_type(old)} before"
                )
            self._functions[name] = places, type
            self._schema = self._schema if type == old else None
            self._see_row(row, places, state)

    def _see_row(self, row: Row, places: list[dict[str, None]], state: State) -> None:
        for id, place in zip(row, places):
            if (found := state.find(id)) and found.cls not in place:
                place[found.cls] = self._schema = None

    def _see_action(self, action: Action, state: State) -> None:
        if action.name not in self._actions:
            self._actions[action.name] = [_Place() for _ in action.arguments]
            self._schema = None
        places = self._actions[action.name]
        _same_arity(action.name, len(action.arguments), len(places))
        for value, place in zip(action.arguments, places):
            before = len(place.classes), place.type, place.always_an_object
            place.type = _widened(place.type, type_of_value(value)) if place.type and value is not None else None
            if isinstance(value, int | str) and not isinstance(value, bool) and (thing := state.find(value)):
                place.classes[thing.cls] = None
            else:
                place.always_an_object = False
            if place.type is None and not place.always_an_object:
                raise RulekitError(f"an argument of `{action}` is no object's id, nor always of one type")
            if before != (len(place.classes), place.type, place.always_an_object):
                self._schema = None

    def _objects(self, classes: Mapping[str, None]) -> Objects:
        return Objects(tuple(cls for cls in self._classes if cls in classes))

    def _parameters(self, action: str) -> tuple[Variable, ...]:
        """An argument that has always been an object's id is an object; any other is a value."""
        parameters: dict[str, Variable] = {}
        for place in self._actions[action]:
            type = place.type if place.type and not place.always_an_object else self._objects(place.classes)
            initial = type.classes[0][0].lower() if isinstance(type, Objects) else "value"
            name = fresh(initial if initial.isidentifier() else "x", parameters)
            parameters[name] = Variable(name, type)
        return tuple(parameters.values())


def _widened(old: Type | None, new: Type | None) -> Type | None:
    """The type that covers both, where `none` goes with anything; None if there is none."""
    if MISSING in (old, new):
        return (new if old == MISSING else old) or MISSING
    return common_type(old, new) if old and new else None


def _same_arity(name: str, count: int, known: int) -> None:
    if count != known:
        raise RulekitError(f"`{name}` has {counted(count, 'argument')} here, but had {known} before")
