"""Values and their types."""

from dataclasses import dataclass, field

Value = int | bool | str | tuple[int, ...]
"""What an attribute holds. A vector has two components or more."""


@dataclass(frozen=True)
class Int:
    """`int`, or the vector `int[size]`."""

    size: int = 1


@dataclass(frozen=True)
class Bool:
    """`bool`, which is also the type of every condition."""


@dataclass(frozen=True)
class Symbol:
    """`symbol`: a string that can only be compared."""


@dataclass(frozen=True)
class Objects:
    """An object of one of these classes or their subclasses.

    No classes stands for `object`, which the type check replaces by an explicit set.
    """

    classes: tuple[str, ...] = ()
    implied: bool = field(default=False, compare=False, repr=False, kw_only=True)
    """Whether the set was written `object`."""


ValueType = Int | Bool | Symbol
Type = ValueType | Objects

INT, BOOL, SYMBOL, ANY_OBJECT = Int(), Bool(), Symbol(), Objects()


def type_of_value(value: Value) -> ValueType:
    match value:
        case bool():
            return BOOL
        case int():
            return INT
        case str():
            return SYMBOL
    return Int(len(value))
