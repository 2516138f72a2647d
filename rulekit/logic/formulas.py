"""Terms and conditions: one first-order AST. A condition is an expression of type `bool`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from rulekit.logic.nodes import Node
from rulekit.logic.types import Objects, Type, Value


@dataclass(frozen=True)
class Variable(Node):
    """`name: type`, where a quantifier, rule, action or definition introduces a variable."""

    name: str
    type: Type

    @staticmethod
    def of(name: str, *classes: str) -> Variable:
        """A variable over the objects of these classes."""
        return Variable(name, Objects(classes))

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that it ranges over; none if it holds a value."""
        return self.type.classes if isinstance(self.type, Objects) else ()


@dataclass(frozen=True)
class Const(Node):
    """`3`, `-1`, `"red"`, `true` or `(1, 0)`."""

    value: Value


@dataclass(frozen=True)
class Var(Node):
    """The use of a variable."""

    name: str


@dataclass(frozen=True)
class Named(Node):
    """An object that the schema declares by name, as PDDL's constants are."""

    name: str


@dataclass(frozen=True)
class Attr(Node):
    """`owner.name`."""

    owner: Expr
    name: str


@dataclass(frozen=True)
class Vector(Node):
    """`(a, b)`. The type check turns a vector of constants into a `Const`."""

    items: tuple[Expr, ...]


@dataclass(frozen=True)
class Index(Node):
    """`vector[index]`."""

    vector: Expr
    index: int


@dataclass(frozen=True)
class Add(Node):
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Sub(Node):
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Neg(Node):
    term: Expr


@dataclass(frozen=True)
class Count(Node):
    """`count y: T (body)`: the number of bindings under which the body holds."""

    variables: tuple[Variable, ...]
    body: Expr


@dataclass(frozen=True)
class Sum(Node):
    """`sum y: T (term when body)`: the integer term, added up over the bindings under which the body holds."""

    variables: tuple[Variable, ...]
    term: Expr
    body: Expr


Comparison = Literal["=", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True)
class Compare(Node):
    op: Comparison
    left: Expr
    right: Expr


@dataclass(frozen=True)
class In(Node):
    """`term in {a, b}`."""

    term: Expr
    options: tuple[Expr, ...]


@dataclass(frozen=True)
class Not(Node):
    body: Expr


@dataclass(frozen=True)
class And(Node):
    """Two parts or more; `all_of` builds one from any number."""

    parts: tuple[Expr, ...]


@dataclass(frozen=True)
class Or(Node):
    """Two parts or more; `any_of` builds one from any number."""

    parts: tuple[Expr, ...]


@dataclass(frozen=True)
class Exists(Node):
    variables: tuple[Variable, ...]
    body: Expr


@dataclass(frozen=True)
class Forall(Node):
    variables: tuple[Variable, ...]
    body: Expr


@dataclass(frozen=True)
class Atom(Node):
    """`relation(x, y)`: whether the state has that fact."""

    relation: str
    arguments: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Call(Node):
    """`definition(x, y)`: a condition or a term, as the definition's body is."""

    definition: str
    arguments: tuple[Expr, ...] = ()


Term = Const | Var | Named | Attr | Vector | Index | Add | Sub | Neg | Count | Sum
Expr = Term | Compare | In | Not | And | Or | Exists | Forall | Atom | Call

TRUE, FALSE = Const(True), Const(False)


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    """The parts that must all hold; none for `true`."""
    if isinstance(condition, And):
        return tuple(leaf for part in condition.parts for leaf in conjuncts(part))
    return () if condition == TRUE else (condition,)


def disjuncts(condition: Expr) -> tuple[Expr, ...]:
    """The parts of which one must hold; none for `false`."""
    if isinstance(condition, Or):
        return tuple(leaf for part in condition.parts for leaf in disjuncts(part))
    return () if condition == FALSE else (condition,)


def all_of(conditions: Iterable[Expr]) -> Expr:
    parts = tuple(leaf for condition in conditions for leaf in conjuncts(condition))
    return And(parts) if len(parts) > 1 else parts[0] if parts else TRUE


def any_of(conditions: Iterable[Expr]) -> Expr:
    parts = tuple(leaf for condition in conditions for leaf in disjuncts(condition))
    return Or(parts) if len(parts) > 1 else parts[0] if parts else FALSE
