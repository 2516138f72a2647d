"""Terms as sums with integer coefficients, and equations solved for one of their terms."""

from rulekit.logic.formulas import Add, Compare, Const, Expr, Neg, Sub


def summands(term: Expr, sign: int = 1) -> list[tuple[int, Expr]]:
    """The term as a list of signs and terms that are not themselves sums: `a - (b - c)` is +a, -b, +c."""
    match term:
        case Add(left, right):
            return summands(left, sign) + summands(right, sign)
        case Sub(left, right):
            return summands(left, sign) + summands(right, -sign)
        case Neg(inner):
            return summands(inner, -sign)
    return [(sign, term)]


def total(parts: list[tuple[int, Expr]]) -> Expr:
    """A term for a non-empty list of summands, with its constants added up: `a + 1 - b + 2` is `a - b + 3`."""
    terms: list[tuple[int, Expr]] = [(sign, term) for sign, term in parts if not isinstance(term, Const)]
    constants = [_signed(sign, term) for sign, term in parts if isinstance(term, Const)]
    components = [sum(column) for column in zip(*constants)]
    constant = Const(tuple(components) if len(components) > 1 else sum(components))
    if any(components) or not terms:
        if len(components) == 1 and components[0] < 0 and any(sign > 0 for sign, _ in terms):
            terms.append((-1, Const(-components[0])))
        else:
            terms.append((1, constant))
    first = next((n for n, (sign, _) in enumerate(terms) if sign > 0), 0)
    sign, result = terms.pop(first)
    if sign < 0:
        result = Neg(result)
    for sign, term in terms:
        result = Add(result, term) if sign > 0 else Sub(result, term)
    return result


def solve_for(unknown: Expr, equation: Compare) -> Expr | None:
    """What `unknown` equals when both sides are equal, if it is a summand exactly once."""
    if unknown in (equation.left, equation.right):
        other = equation.right if unknown == equation.left else equation.left
        return None if any(term == unknown for _, term in summands(other)) else other
    parts = summands(equation.left) + summands(equation.right, -1)
    signs = [sign for sign, term in parts if term == unknown]
    if len(signs) != 1:
        return None
    return total([(-sign * signs[0], term) for sign, term in parts if term != unknown])


def _signed(sign: int, constant: Const) -> list[int]:
    value = constant.value
    return [sign * n for n in value] if isinstance(value, tuple) else [sign * int(value)]
