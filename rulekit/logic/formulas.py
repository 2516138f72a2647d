"""Terms and conditions: one first-order AST. A condition is an expression of type `bool`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from rulekit.errors import Span
from rulekit.logic.nodes import Node
from rulekit.logic.types import Objects, Type, Value


@dataclass(frozen=True)
class Variable(Node):
    """`name: type`, where a quantifier, rule, action or definition introduces a variable."""

    name: str
    type: Type
    among: Options | Range | None = None
    """The values that it may take, from which the type check finds its type. A rule's own variables have none.

    Outside `choose`, they may mention the variables before this one, and a term without a value offers nothing.
    """

    @staticmethod
    def of(name: str, *classes: str) -> Variable:
        """A variable over the objects of these classes."""
        return Variable(name, Objects(classes))

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that it ranges over; none if it holds a value."""
        return self.type.classes if isinstance(self.type, Objects) else ()


@dataclass(frozen=True)
class Options(Node):
    """`{a, b}`: each distinct value once."""

    items: tuple[Expr, ...]


@dataclass(frozen=True)
class Range(Node):
    """`{low to high}`: the integers between them, and both."""

    low: Expr
    high: Expr


@dataclass(frozen=True)
class StateTerm(Node):
    """A term that reads the state. The type check notes what it gives, so that passes need no scope to know."""

    type: Type | None = field(default=None, compare=False, repr=False, kw_only=True)
    optional: bool = field(default=False, compare=False, repr=False, kw_only=True)
    """Whether it may find no value: see `logic.partial`."""


@dataclass(frozen=True)
class Const(Node):
    """`3`, `-1`, `2.5`, `"red"`, `true`, `(1, 0)` or `none`."""

    value: Value


@dataclass(frozen=True)
class Var(Node):
    """The use of a variable."""

    name: str


@dataclass(frozen=True)
class Named(StateTerm):
    """An object that the schema declares by name, as PDDL's constants are."""

    name: str


@dataclass(frozen=True)
class Attr(StateTerm):
    """`owner.name`."""

    owner: Expr
    name: str

    @property
    def key(self) -> tuple[bool, str]:
        """Whether it is an attribute and no function, and its name."""
        return True, self.name

    @property
    def owners(self) -> tuple[Expr, ...]:
        return (self.owner,)


@dataclass(frozen=True)
class Apply(StateTerm):
    """`function(x, y)`: the value that the state has for these objects."""

    function: str
    arguments: tuple[Expr, ...] = ()

    @property
    def key(self) -> tuple[bool, str]:
        return False, self.function

    @property
    def owners(self) -> tuple[Expr, ...]:
        return self.arguments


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
class Operation(Node):
    """A row of `logic.operators` applied to terms. Sums have nodes of their own, since passes solve them."""

    op: str
    operands: tuple[Expr, ...]
    divisor_size: int = field(default=1, compare=False, repr=False, kw_only=True)
    """How many components the last operand has, as the type check found."""


@dataclass(frozen=True)
class Add(Node):
    op: ClassVar[str] = "+"
    left: Expr
    right: Expr

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.left, self.right


@dataclass(frozen=True)
class Sub(Node):
    op: ClassVar[str] = "-"
    left: Expr
    right: Expr

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.left, self.right


@dataclass(frozen=True)
class Neg(Node):
    op: ClassVar[str] = "-"
    term: Expr

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.term,)


@dataclass(frozen=True)
class Count(Node):
    """`count y: T (body)`: the number of bindings under which the body holds."""

    variables: tuple[Variable, ...]
    body: Expr


@dataclass(frozen=True)
class Sum(Node):
    """`sum y: T (term when body)`: the term, added up over the bindings under which the body holds."""

    variables: tuple[Variable, ...]
    term: Expr
    body: Expr


@dataclass(frozen=True)
class Extreme(Node):
    """`min y: T (term when body)`, or `max`. Over no bindings it has no value."""

    op: Literal["min", "max"]
    variables: tuple[Variable, ...]
    term: Expr
    body: Expr


@dataclass(frozen=True)
class First(Node):
    """`first c from start by step where (body)`: the first of `start`, `start + step`, ... at which the body holds.

    It has one variable, which `start` and `step` do not mention.
    """

    variables: tuple[Variable, ...]
    start: Expr
    step: Expr
    body: Expr


Comparison = Literal["=", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True)
class Compare(Node):
    op: Comparison
    left: Expr
    right: Expr

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.left, self.right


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
class Call(StateTerm):
    """`definition(x, y)`: a condition or a term, as the definition's body is."""

    definition: str
    arguments: tuple[Expr, ...] = ()


Arithmetic = Add | Sub | Neg | Operation
Term = Const | Var | Named | Attr | Apply | Vector | Index | Arithmetic | Count | Sum | Extreme | First
Expr = Term | Compare | In | Not | And | Or | Exists | Forall | Atom | Call

TRUE, FALSE, NONE = Const(True), Const(False), Const(None)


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


def exists(variables: Iterable[Variable], body: Expr, span: Span | None = None) -> Expr:
    """The body itself, if there are no variables."""
    return Exists(bound, body, span=span) if (bound := tuple(variables)) else body


def without_index(term: Expr) -> Expr:
    return term.vector if isinstance(term, Index) else term
