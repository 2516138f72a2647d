"""Moving `exists` outward and inward. Each pass takes and gives the variables and body of one `exists`."""

from collections.abc import Callable

from rulekit.logic.formulas import Exists, Expr, Variable, all_of, conjuncts
from rulekit.logic.substitution import free_variables

Quantified = tuple[tuple[Variable, ...], Expr]

_JOINED = 2
"""This many variables are cheaper to bind in one join than one by one."""


def widened(variables: tuple[Variable, ...], body: Expr, stays: Callable[[Expr], bool]) -> Quantified:
    """`exists x (a and exists y (b))` becomes `exists x, y (a and b)`. No two variables may share a name."""
    parts, waiting = [], [*conjuncts(body)]
    for part in waiting:
        if isinstance(part, Exists) and all(v.classes for v in part.variables) and not stays(part):
            variables += part.variables
            waiting += conjuncts(part.body)
        else:
            parts.append(part)
    return variables, all_of(parts)


def narrowed(variables: tuple[Variable, ...], body: Expr) -> Quantified:
    """`exists x, y, z (a(x, y) and b(y, z))` becomes `exists y, z (exists x (a(x, y)) and b(y, z))`.

    A chain of variables then costs as much as its links together, not as all their combinations.
    """
    parts = {part: free_variables(part) for part in conjuncts(body)}

    def neighbours(variable: Variable) -> set[str]:
        return {name for names in parts.values() if variable.name in names for name in names}

    while len(variables) > _JOINED:
        inner = min(variables, key=lambda variable: len(neighbours(variable)))
        if (around := neighbours(inner)) >= {variable.name for variable in variables}:
            break
        inside = [part for part, names in parts.items() if inner.name in names]
        parts = {part: names for part, names in parts.items() if part not in inside}
        parts[Exists((inner,), all_of(inside))] = around - {inner.name}
        variables = tuple(variable for variable in variables if variable != inner)
    return variables, all_of(parts)
