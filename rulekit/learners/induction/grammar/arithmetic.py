"""Sums, differences, products and remainders of two numbers."""

from collections.abc import Iterator, Sequence

from rulekit.learners.induction.grammar.scope import Scope, Term, names_of, price_of
from rulekit.logic.formulas import Const, Expr
from rulekit.logic.operators import operation
from rulekit.logic.types import INT, NUMBER

OPERATIONS = {"+": 1.5, "-": 1.5, "*": 2.0, "mod": 3.0}
MODULI = (2, 3, 4, 5)
MOST_NUMBERS = 10


def arithmetic(scope: Scope, focus: Sequence[Term]) -> Iterator[Term]:
    numbers = sorted((term for term in scope.terms if term.is_number and not term.derived), key=lambda t: t.price)
    own = {id(term) for term in focus}
    for n, one in enumerate(numbers := numbers[:MOST_NUMBERS]):
        if id(one) in own and one.type == INT:
            yield from (_combined("mod", one, Const(modulus), 1 + modulus / 4) for modulus in MODULI)
        for other in numbers[n + 1 :]:
            coordinates = one.is_component or other.is_component
            if own & {id(one), id(other)} and (one.label == other.label or not coordinates):
                for op in "-" if coordinates else ("+", "-", "*"):
                    yield _combined(op, one, other.expr, 0, other)


def _combined(op: str, one: Term, right: Expr, price: float, *others: Term) -> Term:
    type = NUMBER if any(term.type == NUMBER for term in (one, *others)) else INT
    price += OPERATIONS[op] + price_of(one, *others)
    return Term(operation(op, one.expr, right), type, price, names_of(one, *others), derived=True)
