"""Values and their types."""

from dataclasses import dataclass, field

from rulekit.logic.numbers import Rational

Value = int | bool | str | tuple[int, ...] | Rational | None
"""What an attribute or a function holds. A vector has two components or more, and a reference is an object's id."""


@dataclass(frozen=True)
class Int:
    """`int`, or the vector `int[size]`."""

    size: int = 1


@dataclass(frozen=True)
class Number:
    """`number`: an exact decimal or fraction. Every `int` is one."""


@dataclass(frozen=True)
class Bool:
    """`bool`, which is also the type of every condition."""


@dataclass(frozen=True)
class Symbol:
    """`symbol`: a string that can only be compared."""


@dataclass(frozen=True)
class Missing:
    """The type of `none`."""


@dataclass(frozen=True)
class Objects:
    """An object of one of these classes or their subclasses.

    No classes stands for `object`, which the type check replaces by an explicit set.
    """

    classes: tuple[str, ...] = ()
    implied: bool = field(default=False, compare=False, repr=False, kw_only=True)
    """Whether the set was written `object`."""


ValueType = Int | Number | Bool | Symbol | Missing
Type = ValueType | Objects

INT, NUMBER, BOOL, SYMBOL, MISSING, ANY_OBJECT = Int(), Number(), Bool(), Symbol(), Missing(), Objects()


def type_of_value(value: Value) -> ValueType:
    match value:
        case bool():
            return BOOL
        case int():
            return INT
        case str():
            return SYMBOL
        case tuple():
            return Int(len(value))
    return MISSING if value is None else NUMBER


def fits(found: Type, wanted: Type) -> bool:
    """Whether a term of one type may stand where another is wanted. The classes of objects are not compared."""
    if isinstance(found, Objects):
        return isinstance(wanted, Objects)
    return found == wanted or (found, wanted) == (INT, NUMBER)


def common_type(one: Type, other: Type) -> Type | None:
    """The narrowest type that both fit, if there is one."""
    if isinstance(one, Objects) and isinstance(other, Objects):
        return Objects(tuple(dict.fromkeys(one.classes + other.classes)))
    return other if fits(one, other) else one if fits(other, one) else None


def size_of(type: Type) -> int:
    """The components of a value."""
    return type.size if isinstance(type, Int) else 1
