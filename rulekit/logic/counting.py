"""Comparisons of small counts, said with quantifiers alone."""

from itertools import combinations

from rulekit.logic.formulas import FALSE, TRUE, Compare, Const, Count, Exists, Expr, Not, Var, all_of
from rulekit.logic.operators import COMPARISONS
from rulekit.logic.substitution import fresh_copies, substitute, variable_names

LARGEST_COUNT = 4


def without_count(comparison: Compare) -> Expr | None:
    """`count y (c) >= 2` as two different objects for which c holds. None unless it is of that kind."""
    match comparison:
        case Compare(op, Count() as count, Const(int(limit))):
            meets = [COMPARISONS[op](n, limit) for n in range(LARGEST_COUNT + 2)]
        case Compare(op, Const(int(limit)), Count() as count):
            meets = [COMPARISONS[op](limit, n) for n in range(LARGEST_COUNT + 2)]
        case _:
            return None
    if limit > (LARGEST_COUNT if len(count.variables) == 1 else 0):
        return None
    edges = [n for n in range(1, len(meets)) if meets[n] != meets[n - 1]]
    between = all_of([_at_least(edges[0], count), *(Not(_at_least(n, count)) for n in edges[1:])]) if edges else FALSE
    return (Not(between) if edges else TRUE) if meets[0] else between


def _at_least(number: int, count: Count) -> Expr:
    if number == 1:
        return Exists(count.variables, count.body)
    (variable,) = count.variables
    copies = [variable, *fresh_copies([variable] * (number - 1), variable_names(count))]
    bodies = [substitute(count.body, {variable.name: Var(copy.name)}) for copy in copies]
    distinct = [Compare("!=", Var(one.name), Var(other.name)) for one, other in combinations(copies, 2)]
    return Exists(tuple(copies), all_of([*bodies, *distinct]))
