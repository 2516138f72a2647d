"""Moving `exists` outward and inward."""

from collections.abc import Callable
from dataclasses import replace

from rulekit.logic.formulas import Exists, Expr, Variable, all_of, conjuncts
from rulekit.logic.rules import Rule
from rulekit.logic.substitution import free_variables

Quantified = tuple[tuple[Variable, ...], Expr]
"""The variables and the body of one `exists`."""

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


def with_idle_variables_quantified(rule: Rule) -> Rule:
    """A certain rule with the variables that no effect uses under `exists`, where they need not be unique."""
    used = {name for outcome in rule.outcomes for name in free_variables(outcome)}
    idle = tuple(variable for variable in rule.variables if variable.name not in used)
    if rule.stochastic or not idle:
        return rule
    names = {variable.name for variable in idle}
    parts = conjuncts(rule.context)
    inner = Exists(idle, all_of(part for part in parts if names & free_variables(part)))
    context = all_of([*(part for part in parts if not names & free_variables(part)), inner])
    return replace(rule, variables=tuple(v for v in rule.variables if v not in idle), context=context)
