"""Where outside data meets a model: names are matched, types checked, and what is undeclared pointed out."""

import contextlib
import shlex
from collections.abc import Callable, Container, Iterable, Sized
from typing import Any, Generic

from rulekit import limits
from rulekit.errors import RulekitError, choices, counted, warn
from rulekit.logic.checking import checked
from rulekit.logic.decimals import with_decimals
from rulekit.logic.formulas import Variable
from rulekit.logic.numbers import Rational
from rulekit.logic.printer import show_type, show_value
from rulekit.logic.renaming import Kind, loose_match, renamed
from rulekit.logic.rules import T
from rulekit.logic.schema import ActionType, Schema
from rulekit.logic.types import BOOL, INT, SYMBOL, Objects, Type, Value, fits, type_of_value
from rulekit.runtime.frames import declared_grid
from rulekit.runtime.inference import ShapeWatcher
from rulekit.runtime.plain import ActionLike, as_action
from rulekit.runtime.state import GRID_CLASSES, GRID_ID, Object, State, called
from rulekit.runtime.transition import Action
from rulekit.runtime.values import value_from_text


class Fitter(Generic[T]):
    """Keeps a model in the spelling of the data that it meets, and checks the data against its declarations."""

    def __init__(self, model: T) -> None:
        self.model = model
        self._shapes = ShapeWatcher()
        self._met: set[tuple[Kind, str]] = set()
        self._checked: dict[tuple[Kind, str], object] = {}
        """The latest facts of each relation and values of each function, which successive states often share."""
        self._grid_class: str | None = None
        self._blanks: dict[str, set[str]] = {}
        """The undeclared attributes of each class that the data has given as `null`."""

    def fit(self, state: State, action: Action | None = None) -> T:
        """The model, able to read this state and action. It is the same object unless it had to change."""
        if (grid := state.grid) and grid.cls != self._grid_class:
            self._fit_grid(grid.cls)
        for thing in self._shapes.novel(state):
            self._fit_object(thing, state)
        for relation, table in state.tables.items():
            if self._checked.get(("relation", relation)) is not table:
                self._fit_relation(relation, state)
                self._checked["relation", relation] = table
        for function, values in state.functions.items():
            if self._checked.get(("function", function)) is not values:
                self._fit_function(function, state)
                self._checked["function", function] = values
        for named in self.model.schema.objects:
            if not state.find(named.name):
                ids = (thing.id for thing in state.objects if isinstance(thing.id, str))
                if id := loose_match(named.name, ids):
                    self.model = renamed(self.model, "object", {named.name: id})
        if action:
            self._fit_action(action)
        return self.model

    def without_blanks(self, state: State) -> State:
        """A fitted state without the undeclared attributes that are `null`, which says no more than leaving one out."""
        changed = [
            Object(thing.id, cls, {n: v for n, v in thing.attributes.items() if v is not None or n not in blanks})
            for cls, blanks in self._blanks.items()
            for thing in state.group(cls)
        ]
        return state.updated(changed) if changed else state

    def _meet(self, kind: Kind, name: str, declared: Iterable[str], rivals: Iterable[str] = ()) -> None:
        """Give the data's spelling to the declared name that matches it, unless the data also has that name."""
        if (kind, name) not in self._met:
            self._met.add((kind, name))
            match = loose_match(name, declared)
            if match and (kind, match) not in self._met and match not in rivals:
                self.model = renamed(self.model, kind, {match: name})

    def _fit_grid(self, cls: str) -> None:
        schema, (usual, other) = self.model.schema, GRID_CLASSES
        links = [r.name for r in schema.relations if r.places] + [f.name for f in schema.functions if f.places]
        if links := [*links, *schema.reference_functions, *(n for names in schema.references.values() for n in names)]:
            raise RulekitError(f"the model's `{links[0]}` refers to objects, and a frame does not tell which is which")
        if declared_grid(schema) not in (None, cls):  # Only one of the model and the frame has a kind named `grid`.
            names = {other: usual, usual: "grid_kind"} if cls == usual else {usual: other, "grid_kind": usual}
            self.model = renamed(self.model, "class", names)
        self._grid_class, self._shapes = cls, ShapeWatcher()

    def _fit_object(self, thing: Object, state: State) -> None:
        self._meet("class", thing.cls, self.model.schema.class_named, state.groups)
        if thing.cls not in self.model.schema.class_named:
            if thing.id != GRID_ID:
                warn(f"the model has no class `{thing.cls}`, so its objects pass through unseen")
            self._note_blanks(thing, ())
            return
        for name in thing.attributes:
            self._meet("attribute", name, self.model.schema.attributes(thing.cls), thing.attributes)
        declared = self.model.schema.declared(thing.cls)
        for name, attribute in declared.items():
            if thing.attributes.get(name) is not None:
                self._fit_value(name, thing[name], attribute.type, f"`{name}` of {thing.cls} {thing.id}")
            elif not (attribute.optional or (attribute.hidden and name not in thing.attributes)):
                raise RulekitError(f"{called(thing.cls, thing.id)} has no `{name}`, which the model declares")
        for name, value in thing.attributes.items():
            if name not in declared and value is not None:
                warn(f"the model has no attribute `{thing.cls}.{name}`, so it passes through unseen")
        self._note_blanks(thing, declared)

    def _fit_value(self, name: str, value: Value, type: Type, what: str) -> None:
        """PDDL does not say which fluents are whole numbers, so in a domain the data decides."""
        if self.model.domain and type == INT and isinstance(value, Rational):
            self.model = checked(with_decimals(self.model, [name]))
        else:
            _check_stored(value, type, what)

    def _note_blanks(self, thing: Object, declared: Container[str]) -> None:
        if blanks := {name for name, value in thing.attributes.items() if value is None and name not in declared}:
            self._blanks.setdefault(thing.cls, set()).update(blanks)

    def _fit_relation(self, name: str, state: State) -> None:
        self._meet("relation", name, self.model.schema.relation_named, state.tables)
        if relation := self.model.schema.relation_named.get(name):
            _check_rows(name, len(relation.places), state.table(name))
        elif ("relation", name) not in self._checked:
            warn(f"the model has no relation `{name}`, so its facts pass through unseen")

    def _fit_function(self, name: str, state: State) -> None:
        self._meet("function", name, self.model.schema.function_named, state.functions)
        if function := self.model.schema.function_named.get(name):
            _check_rows(name, len(function.places), by_row := state.functions[name].by_row)
            for row, value in {type_of_value(value): (row, value) for row, value in by_row.items()}.values():
                self._fit_value(name, value, function.type, f"`{name}({', '.join(map(str, row))})`")
        elif ("function", name) not in self._checked:
            warn(f"the model has no function `{name}`, so its values pass through unseen")

    def _fit_action(self, action: Action) -> None:
        first = ("action", action.name) not in self._met
        self._meet("action", action.name, self.model.schema.action_named)
        if declared := self.model.schema.action_named.get(action.name):
            _check_arity(declared, len(action.arguments))
            for value, parameter in zip(action.arguments, declared.parameters):
                if not isinstance(parameter.type, Objects):
                    _check_value(value, parameter)
        elif first:
            warn(f"the model has no action `{action.name}`, so it changes nothing")


def resolve_action(action: ActionLike, schema: Schema, state: State) -> Action:
    """A declared action with arguments that fit it, from an action as a person types it: `put b`."""
    if isinstance(action, str) and action not in schema.action_named:
        try:
            words = shlex.split(action) or [""]
        except ValueError as error:
            raise RulekitError(f"cannot read the action {action!r}: {str(error).lower()}") from None
        action = _parted(words, schema, state)
    action = Action(action) if isinstance(action, str) else as_action(action)
    name, given = action
    declared = schema.action_named.get(name) or schema.action_named.get(loose_match(name, schema.action_named) or "")
    if declared is None:
        raise RulekitError(f"the model has no action `{name}`{choices(schema.action_named)}")
    if declared.name == name and not (given or declared.parameters):
        return action
    _check_arity(declared, len(given))
    return Action(declared.name, tuple([_argument(a, p, schema, state) for a, p in zip(given, declared.parameters)]))


def _parted(words: list[str], schema: Schema, state: State) -> Action:
    """A name or an id may be several words: `top up Tank A`."""

    def longest(known: Callable[[str], object]) -> str:
        sizes = range(min(len(words), limits.NESTING), 1, -1)
        size = next((size for size in sizes if known(" ".join(words[:size]))), 1)
        return " ".join([words.pop(0) for _ in range(size)])

    declared = schema.action_named.get(name := longest(schema.action_named.get))
    arguments: list[str] = []
    while declared and words and len(arguments) + len(words) > len(declared.parameters):
        arguments.append(longest(state.find))
    return Action(name, (*arguments, *words))


def _argument(given: Any, parameter: Variable, schema: Schema, state: State) -> Value:
    if not isinstance(parameter.type, Objects):
        if isinstance(given, str) and parameter.type != SYMBOL:
            with contextlib.suppress(ValueError):
                given = value_from_text(given, f"`{parameter.name}`")
        return _check_value(given, parameter)
    classes = schema.with_subclasses(parameter.classes)
    if (thing := state.find(given)) and thing.cls in classes:
        return thing.id
    ids = {str(thing.id): thing.id for cls in classes for thing in state.group(cls)}
    if match := loose_match(str(given), ids):
        return ids[match]
    raise RulekitError(f"the state has no {show_type(parameter.type)} `{given}`{choices(ids)}")


def _check_rows(name: str, places: int, rows: Iterable[Sized]) -> None:
    if sizes := {*map(len, rows)} - {places}:
        raise RulekitError(f"`{name}` takes {counted(places, 'argument')}, not {min(sizes)}")


def _check_stored(value: Value, type: Type, what: str) -> None:
    found = type_of_value(value)
    if not (
        found in (INT, SYMBOL) if isinstance(type, Objects) else fits(found, type) or (type == BOOL and value in (0, 1))
    ):
        raise RulekitError(f"{what} is {show_value(value)}, but the model declares it {show_type(type)}")


def _check_arity(action: ActionType, count: int) -> None:
    if count != len(action.parameters):
        raise RulekitError(f"`{action.name}` takes {counted(len(action.parameters), 'argument')}, not {count}")


def _check_value(value: Value, parameter: Variable) -> Value:
    if not fits(type_of_value(value), parameter.type):
        raise RulekitError(f"`{parameter.name}` is {show_type(parameter.type)}, and {show_value(value)} is not")
    return value
