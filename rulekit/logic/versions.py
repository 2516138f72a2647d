"""Which version of the rule language a theory needs, and why."""

from collections.abc import Iterator
from typing import NamedTuple

from rulekit.errors import Span
from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic import schema as s
from rulekit.logic.dependencies import recursive_definitions
from rulekit.logic.nodes import Node, walk
from rulekit.logic.numbers import Rational
from rulekit.logic.types import NUMBER, Objects

LATEST = 2


class Construct(NamedTuple):
    """A use of something that version 1 lacks."""

    name: str
    """As a message names it."""
    node: Node

    @property
    def span(self) -> Span | None:
        return self.node.span


def version_of(theory: r.Theory) -> int:
    return LATEST if next(constructs(theory), None) else 1


def constructs(top: Node) -> Iterator[Construct]:
    """What a theory or a formula uses of version 2, so that a format can refuse it by name and line."""
    for node in walk(top):
        if name := _name(node):
            yield Construct(name, node)
    for name in recursive_definitions(top) if isinstance(top, r.Theory) else ():
        definition = top.definition_named[name]  # type: ignore[attr-defined]
        if not all(isinstance(parameter.type, Objects) for parameter in definition.parameters):
            yield Construct("a recursive definition that takes a value", definition)


def _name(node: Node) -> str | None:
    match node:
        case s.Attribute(hidden=True):
            return "`hidden`"
        case s.Attribute(type=Objects()):
            return "a reference"
        case s.Attribute(optional=True):
            return "an optional attribute"
        case s.Attribute() | f.Variable() if node.type == NUMBER:
            return "`number`"
        case f.Variable(among=f.Options() | f.Range()):
            return "a variable over values"
        case s.Class(parents=[_, _, *_]):
            return "a class with several parents"
        case s.Function():
            return "`function`"
        case s.ActionType(constants=[_, *_]):
            return "`with`"
        case f.Const(None):
            return "`none`"
        case f.Const(Rational()):
            return "a number that is not whole"
        case f.Operation(op) | f.Extreme(op):
            return f"`{op}`"
        case f.First() | r.Create() | r.Choose() | r.End():
            return f"`{type(node).__name__.lower()}`"
        case r.Reward(cost=cost):
            return "`cost`" if cost else "`reward`"
        case r.Rule() if node.stage != 1:
            return "`at stage`"
        case r.Outcome() if node.term:
            return "a probability that is a term"
        case r.Outcome(spelling="else"):
            return "`else`"
    return None
