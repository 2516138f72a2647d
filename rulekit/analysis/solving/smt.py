"""The connectives of SMT-LIB, with constants folded so that a question with a plain answer is never asked."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

Smt = str
"""A formula or a term."""

YES, NO = "true", "false"
ZERO = {"Int": "0", "Real": "0.0", "Bool": NO}


def apply(function: str, *arguments: Smt) -> Smt:
    return f"({function} {' '.join(arguments)})" if arguments else function


def number(value: int) -> Smt:
    return str(value) if value >= 0 else f"(- {-value})"


def ratio(value: Fraction) -> Smt:
    size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return size if value >= 0 else f"(- {size})"


def let(values: Mapping[str, Smt], body: Smt) -> Smt:
    return f"(let ({' '.join(f'({name} {value})' for name, value in values.items())}) {body})"


def negated(formula: Smt) -> Smt:
    return NO if formula == YES else YES if formula == NO else f"(not {formula})"


def every(formulas: Iterable[Smt]) -> Smt:
    return _joined("and", formulas, neutral=YES, absorbing=NO)


def either(formulas: Iterable[Smt]) -> Smt:
    return _joined("or", formulas, neutral=NO, absorbing=YES)


def implies(premise: Smt, conclusion: Smt) -> Smt:
    return either([negated(premise), conclusion])


def same(left: Smt, right: Smt) -> Smt:
    return YES if left == right else f"(= {left} {right})"


def differ(left: Smt, right: Smt) -> Smt:
    return negated(same(left, right))


def all_same(left: Sequence[Smt], right: Sequence[Smt]) -> Smt:
    return every(map(same, left, right))


def choose(condition: Smt, then: Smt, otherwise: Smt) -> Smt:
    return then if condition == YES else otherwise if condition == NO else f"(ite {condition} {then} {otherwise})"


def total(terms: Iterable[Smt], sort: str = "Int") -> Smt:
    return apply("+", ZERO[sort], *terms, ZERO[sort])


def _joined(connective: str, formulas: Iterable[Smt], neutral: Smt, absorbing: Smt) -> Smt:
    parts = [formula for formula in dict.fromkeys(formulas) if formula != neutral]
    if absorbing in parts:
        return absorbing
    return apply(connective, *parts) if len(parts) > 1 else parts[0] if parts else neutral
