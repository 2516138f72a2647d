"""How long a vector is, and how far apart two values are: by the sum of the components, or by the largest."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from rulekit.learners.induction.grammar.scope import Scope, Term, names_of, price_of
from rulekit.logic.formulas import Expr, Index, Sub
from rulekit.logic.operators import operation
from rulekit.logic.types import INT, Int

NORMS = {"+": 1.5, "max": 2.0}


def distances(scope: Scope, focus: Sequence[Term]) -> Iterator[Term]:
    for term in focus:
        if term.is_vector and not term.derived:
            yield from _norms(term)
    for one, other in scope.pairs(focus):
        if isinstance(one.type, Int) and one.type == other.type and one.label == other.label and not other.derived:
            yield from _norms(one, other)


def _norms(*terms: Term) -> Iterator[Term]:
    type = terms[0].type
    assert isinstance(type, Int)
    components: list[list[Expr]] = [
        [Index(t.expr, n) if t.is_vector else t.expr for t in terms] for n in range(type.size)
    ]
    lengths = [operation("abs", reduce(Sub, parts)) for parts in components]
    for op, price in NORMS.items():
        yield Term(
            reduce(partial(operation, op), lengths), INT, price + price_of(*terms), names_of(*terms), derived=True
        )
