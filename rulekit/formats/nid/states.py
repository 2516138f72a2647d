"""state.dat: one line of ground literals. Comments keep the objects' ids and the goal, which it has no place for."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError, Span, counted, warn
from rulekit.formats.files import PathLike, read_text, stem_of
from rulekit.formats.nid.literals import Symbols
from rulekit.formats.nid.syntax import CLASS_PREFIX, Literal, original_names, parse_state, parse_symbols
from rulekit.formats.parsing import integer, symbol
from rulekit.logic.checking import checked
from rulekit.logic.nodes import Node, rewrite
from rulekit.logic.printer import show, show_value
from rulekit.logic.renaming import loose_match
from rulekit.logic.schema import Attribute
from rulekit.logic.types import Int, Value
from rulekit.runtime.model import Model
from rulekit.runtime.state import Id, Object, State
from rulekit.runtime.transition import Task

_NUMBERS = range(10, 100)
"""Those that libPRADA allows for objects. It takes smaller ones for variables."""
_USUAL_NUMBERS = range(60, 100)
_ID = re.compile(r'^# (\d+) is (".*"|-?\d+)\s*$', re.MULTILINE)
_GOAL = re.compile(r"^# The goal: (.*)$", re.MULTILINE)


def state_text(task: Task, symbols: Symbols) -> str:
    schema, state = symbols.schema, task.state
    things = [thing for thing in state.objects if thing.cls in schema.class_named]
    if len(things) > len(_NUMBERS) and not symbols.extensions:
        warn(f"libPRADA reads states of at most {len(_NUMBERS)} objects, and this one has {len(things):,}")
    first = (_USUAL_NUMBERS if len(things) <= len(_USUAL_NUMBERS) else _NUMBERS).start
    numbered = all(thing.id in _NUMBERS for thing in things)
    numbers = {thing.id: thing.id if numbered else number for number, thing in enumerate(things, first)}
    literals = []
    for thing in things:
        number = numbers[thing.id]
        literals.append(f"{symbols.cls(thing.cls)}({number})")
        for name, type in schema.attributes(thing.cls).items():
            function, value = symbols.function(name, type), thing[name]
            parts = (
                {f"{function}_{n}": v for n, v in enumerate(value)} if isinstance(value, tuple) else {function: value}
            )
            literals += [f"{part}({number})={show_value(held)}" for part, held in parts.items()]
    for relation in schema.relations:
        rows = (row for row in state.table(relation.name) if all(id in numbers for id in row))
        literals += [f"{symbols.relation(relation.name)}({','.join(str(numbers[id]) for id in row)})" for row in rows]
    comments = [f"{number} is {json.dumps(id, ensure_ascii=False)}" for id, number in numbers.items() if id != number]
    comments += [] if task.goal is None else [f"The goal: {show(task.goal)}"]
    return "".join(f"# {comment}\n" for comment in comments) + " ".join(literals) + "\n"


class StateFile(NamedTuple):
    model: Model
    """The model, with `none` allowed for the attributes that some object lacks."""
    task: Task
    goal: str | None
    goal_span: Span | None


def read_state(path: PathLike, model: Model) -> StateFile:
    """A symbols.dat beside the file tells which symbols are derived, and the names that they stand for."""
    text, file = read_text(path, limits.MODEL_BYTES), str(path)
    derived, originals = set(model.definition_named), {}
    if (beside := Path(path).with_name("symbols.dat")).is_file():
        declared = read_text(beside, limits.MODEL_BYTES)
        derived = {each.name for each in parse_symbols(declared, str(beside))[0] if each.kind != "primitive"}
        originals = original_names(declared, str(beside))
    start = Span(file, 1)
    ids = {n: symbol(id, start) if id.startswith('"') else integer(id, start) for n, id in _ID.findall(text)}
    listed, literals = parse_state(text, file)
    builder = _StateBuilder(model, originals, ids)
    for number in listed:
        builder.mention(number, start)
    for literal in literals:
        builder.add(literal, literal.head.name in derived)
    state = builder.state()
    goal = _GOAL.search(text)
    span = Span(file, text.count("\n", 0, goal.start()) + 1) if goal else None
    return StateFile(_allowing_none(model, state, start), Task(state, None, stem_of(path)), goal and goal[1], span)


class _StateBuilder:
    def __init__(self, model: Model, originals: dict[str, str], ids: dict[str, Any]) -> None:
        self._schema, self._originals, self._ids = model.schema, originals, ids
        self._places: dict[Id, Span] = {}
        self._classes: dict[Id, str] = {}
        self._facts: list[tuple[Id, ...]] = []
        self._values: dict[tuple[Id, ...], Value] = {}

    def mention(self, number: str, span: Span) -> Id:
        if not number.isdigit():
            raise RulekitError(f"a state names its objects by numbers, not by `{number}`", span)
        id: Id = self._ids[number] if number in self._ids else integer(number, span)
        self._places.setdefault(id, span)
        return id

    def add(self, literal: Literal, derived: bool) -> None:
        written, span = literal.head.name, literal.head.span
        row = [self.mention(number, span) for number in literal.head.arguments]
        match literal.op, literal.values:
            case _ if derived or literal.op == "-":
                pass
            case "", _ if written.startswith(CLASS_PREFIX) and len(row) == 1:
                cls = self._originals.get(written, written.removeprefix(CLASS_PREFIX))
                if self._classes.setdefault(row[0], cls) != cls:
                    raise RulekitError("this gives an object a second class", span)
            case "", _:
                self._facts.append((self._name(written), *row))
            case "=", [[(sign, int() | str() as value)]] if sign > 0 or type(value) is int:
                held = value if sign > 0 else -int(value)
                if self._values.setdefault((written, *row), held) != held:
                    raise RulekitError("this gives a function a second value", span)
            case _:
                raise RulekitError("a state lists facts and values: `p(60)` or `f(60)=4`", span)

    def state(self) -> State:
        held: defaultdict[Id, dict[str, Value]] = defaultdict(dict)
        values = []
        for (written, *row), value in self._values.items():
            if len(row) == 1 and self._name(str(written)) not in self._schema.function_named:
                held[row[0]][str(written)] = value
            else:
                values.append((self._name(str(written)), *row, value))
        return State.of([self._object(id, held[id]) for id in self._places], self._facts, values)

    def _object(self, id: Id, held: dict[str, Value]) -> Object:
        classes = self._schema.class_named
        if id not in self._classes and len(classes) != 1:
            raise RulekitError(f"object {id} needs a literal {CLASS_PREFIX}NAME for its class", self._places[id])
        cls = self._classes.get(id) or next(iter(classes))
        types = self._schema.attributes(known) if (known := loose_match(cls, classes)) else {}
        attributes = dict(held)
        for vector in [written.removesuffix("_0") for written in held if written.endswith("_0")]:
            if isinstance(type := types.get(self._name(vector)), Int) and type.size > 1:
                parts: list[Any] = [attributes.pop(f"{vector}_{n}", None) for n in range(type.size)]
                if not all(isinstance(part, int) for part in parts):
                    raise RulekitError(f"`{vector}` of object {id} needs {type.size} integers", self._places[id])
                attributes[vector] = tuple(parts)
        return Object(id, cls, {self._name(written): value for written, value in attributes.items()})

    def _name(self, written: str) -> str:
        return self._originals.get(written, written)


def _allowing_none(model: Model, state: State, span: Span) -> Model:
    """In libPRADA a function need not have a value for every object, and a test of it is then false."""
    lacking: defaultdict[str, int] = defaultdict(int)
    for thing in (thing for thing in state.objects if thing.cls in model.schema.class_named):
        for name, attribute in model.schema.declared(thing.cls).items():
            if not (attribute.optional or attribute.hidden or loose_match(name, thing.attributes)):
                lacking[name] += 1
    for name, count in lacking.items():
        warn(f"`{name}` is `none` for {counted(count, 'object')}", span, "note")

    def optional(node: Node) -> Node:
        return replace(node, optional=True) if isinstance(node, Attribute) and node.name in lacking else node

    return checked(replace(model, schema=rewrite(model.schema, optional))) if lacking else model
