"""Places given as two numbers, such as `x` and `y`. The engine sees a vector, and the rules get the numbers back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

from rulekit.logic import formulas as f
from rulekit.logic.nodes import Node, rewrite
from rulekit.logic.operators import operation
from rulekit.logic.rules import Assign, Choose, Create, Effect, ForEach, Outcome, When
from rulekit.logic.schema import Attribute, Class, Given, Schema
from rulekit.logic.simplify import simplify
from rulekit.logic.types import INT, Int
from rulekit.runtime.model import Model
from rulekit.runtime.state import Group, Object, State
from rulekit.runtime.transition import Transition

_STATES = 20
_CROWD = 8
"""So many objects must have both numbers, for it to mean something that no two have the same pair."""
_APART = 0.9
_PAIR = Int(2)


class Coordinates(NamedTuple):
    """Two attributes that together tell the objects of a state apart, though neither does alone."""

    names: tuple[str, str]

    @property
    def name(self) -> str:
        return ", ".join(self.names)

    @staticmethod
    def of(schema: Schema, transitions: Sequence[Transition]) -> "Coordinates | None":
        types = [schema.attributes(cls) for cls in schema.class_named]
        if any(isinstance(type, Int) and type.size > 1 for own in types for type in own.values()):
            return None
        owners: dict[str, list[str | None]] = defaultdict(list)
        for cls in schema.classes:
            for attribute in cls.attributes:
                owners[attribute.name].append(cls.name if attribute == Attribute(attribute.name, INT) else None)
        states = [transition.state for transition in transitions[:: 1 + len(transitions) // _STATES]]
        for pair in combinations([name for name in owners if None not in owners[name]], 2):
            if owners[pair[0]] == owners[pair[1]] and _tell_apart(pair, states):
                return Coordinates(pair)
        return None

    def joined(self, vocabulary: Model, transitions: Sequence[Transition]) -> tuple[Model, list[Transition]]:
        def joined_class(cls: Class) -> Class:
            others = tuple(attribute for attribute in cls.attributes if attribute.name not in self.names)
            return cls if others == cls.attributes else replace(cls, attributes=(Attribute(self.name, _PAIR), *others))

        @cache
        def joined_group(group: Group) -> Group:
            if self.names[0] not in next(iter(group)).attributes:
                return group
            return Group(
                {
                    t.id: Object(t.id, t.cls, {**t.attributes, self.name: (t[self.names[0]], t[self.names[1]])})
                    for t in group
                }
            )

        def joined_state(state: State) -> State:
            return State(
                {cls: joined_group(group) for cls, group in state.groups.items()}, state.tables, state.functions
            )

        schema = replace(vocabulary.schema, classes=tuple(map(joined_class, vocabulary.schema.classes)))
        steps = [replace(t, state=joined_state(t.state), next=joined_state(t.next)) for t in transitions]
        return replace(vocabulary, schema=schema), steps

    def parted(self, model: Model, classes: tuple[Class, ...]) -> Model:
        """The model in the words of these classes. It is yet to be checked."""

        def step(node: Any) -> Any:
            match node:
                case f.Attr(owner, self.name):
                    return f.Vector(tuple(f.Attr(owner, name, type=INT) for name in self.names))
                case f.Index(vector, n) if _has_items(vector):
                    return _component(vector, n)
                case f.Compare("=", left, right) if _has_items(left):
                    return f.all_of(f.Compare("=", _component(left, n), _component(right, n)) for n in range(2))
                case Create(_, values):
                    return replace(
                        node,
                        values=tuple(part for given in values for part in self._givens(given)),
                        effects=_split(node.effects),
                    )
                case Outcome() | ForEach() | Choose():
                    return replace(node, effects=_split(node.effects))
            return node

        parted: Model = simplify(rewrite(replace(model, schema=replace(model.schema, classes=classes)), step))
        return parted

    def _givens(self, given: Given) -> Iterator[Given]:
        if given.name != self.name:
            yield given
        else:
            yield from (Given(name, _component(given.value, n)) for n, name in enumerate(self.names))


def _tell_apart(pair: tuple[str, str], states: Sequence[State]) -> bool:
    cells = [
        [(thing[pair[0]], thing[pair[1]]) for thing in state.objects if pair[0] in thing.attributes] for state in states
    ]
    total = sum(map(len, cells))
    alone = max(sum(len({cell[n] for cell in own}) for own in cells) for n in range(2))
    return total >= _CROWD * len(states) and sum(len({*own}) for own in cells) > _APART * total > 1.5 * alone


def _has_items(term: Node) -> bool:
    return isinstance(term, f.Vector) or (isinstance(term, f.Add | f.Sub) and any(map(_has_items, term.operands)))


def _component(term: Any, n: int) -> Any:
    match term:
        case f.Add() | f.Sub() | f.Neg():
            return operation(term.op, *(_component(operand, n) for operand in term.operands))
    return simplify(f.Index(term, n))


def _split(effects: Sequence[Effect]) -> tuple[Effect, ...]:
    def parts(effect: Any) -> Iterator[Effect]:
        match effect:
            case When(inner, condition):
                yield from (When(part, condition) for part in parts(inner))
            case Assign(op, target, value) if isinstance(target, f.Vector):
                assignments = (Assign(op, _component(target, n), _component(value, n)) for n in range(2))
                yield from (one for one in assignments if op == ":=" or one.value != f.Const(0))
            case _:
                yield effect

    return tuple(part for effect in effects for part in parts(effect))
