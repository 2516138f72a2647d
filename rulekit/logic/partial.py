"""Terms that may have no value, in type-checked formulas.

A reference or a symbol may be `none`, which can be compared and stored like any value. Any other term without a
value is undefined: a number that is unset, a division by 0, whatever is read through `none`. A test of an undefined
term is false, but for `t = none`; so `not t < 3` is not `t >= 3`.
"""

from collections.abc import Iterator

from rulekit.logic import formulas as f
from rulekit.logic.formulas import NONE, TRUE, Compare, Const, Expr, all_of
from rulekit.logic.nodes import children
from rulekit.logic.operators import operator_of
from rulekit.logic.types import BOOL, SYMBOL, Objects


def may_be_none(term: Expr) -> bool:
    """Whether it may be `none` as a value."""
    if isinstance(term, f.Attr | f.Apply | f.Call):
        return term.optional and (isinstance(term.type, Objects) or term.type == SYMBOL)
    return term == NONE


def may_be_undefined(term: Expr) -> bool:
    """Whether it may be undefined. A condition never is, unless it is a boolean attribute or function."""
    return next(_needs(term), None) is not None


def may_lack_value(term: Expr) -> bool:
    return may_be_none(term) or may_be_undefined(term)


def is_total(test: Expr) -> bool:
    """Whether a test is never false for want of a value."""
    match test:
        case Compare(_, left, right) if NONE in (left, right):
            return True
        case Compare() | f.In():
            return not any(map(may_be_undefined, operands(test)))
        case f.Atom(_, arguments) | f.Call(_, arguments):
            return not any(map(may_lack_value, arguments))
    return not may_be_undefined(test)


def as_test(condition: Expr) -> Expr:
    """A form that is false, and not undefined, even where it is stored or compared."""
    return Compare("=", condition, TRUE) if may_be_undefined(condition) else condition


def has_value(term: Expr) -> Expr:
    return Compare("!=", term, NONE)


def defined(term: Expr) -> Expr:
    """The condition under which a term is not undefined. It compares with `none` only what reads the state."""
    return all_of(dict.fromkeys(_needs(term)))


def _needs(term: Expr) -> Iterator[Expr]:
    match term:
        case f.Call(type=type) if type == BOOL:
            return
        case f.Call():
            yield from [has_value(term)] * (term.optional and not may_be_none(term))
        case f.Named() | f.Attr() | f.Apply():
            for part in operands(term):
                yield from _needs(part)
                yield from [has_value(part)] * may_be_none(part)
            yield from [has_value(term)] * (term.optional and not may_be_none(term))
        case f.Sum(variables, inner, body) | f.Extreme(_, variables, inner, body):
            if isinstance(term, f.Extreme):
                yield f.Exists(variables, body)
            if (needed := defined(inner)) != TRUE:
                yield f.Not(f.Exists(variables, all_of([body, f.Not(needed)])))
        case f.First():
            yield has_value(term)
        case f.Vector() | f.Index() | f.Add() | f.Sub() | f.Neg() | f.Operation():
            for part in operands(term):
                yield from _needs(part)
            if isinstance(term, f.Operation) and operator_of(term).divides:
                yield from _not_zero(term.operands[-1], term.divisor_size)


def _not_zero(divisor: Expr, size: int) -> Iterator[Expr]:
    if isinstance(divisor, Const):
        yield from [f.FALSE] * (0 in divisor.value if isinstance(divisor.value, tuple) else divisor.value == 0)
    else:
        parts = [f.Index(divisor, n) for n in range(size)] if size > 1 else [divisor]
        yield from (Compare("!=", part, Const(0)) for part in parts)


def operands(expr: Expr) -> list[Expr]:
    return [child for child in children(expr) if isinstance(child, Expr)]
