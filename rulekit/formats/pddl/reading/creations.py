"""The changes that bring a spare object to life, gathered into a `create`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.reading.effects import Activation, Change, Noise, Retraction
from rulekit.logic.formulas import FALSE, Atom, Attr, Expr, Index, Var, Variable, all_of, conjuncts
from rulekit.logic.linear import Linear
from rulekit.logic.rules import Assign, Create, Effect, ForEach, when
from rulekit.logic.schema import Given
from rulekit.logic.tidying import Tidier
from rulekit.logic.vectors import whole


def with_creations(changes: list[Change], tidier: Tidier) -> list[Change]:
    """The changes with one `create` in place of all that are about one spare. Inner ones come first."""
    activations = [change for change in changes if isinstance(change.effect, Activation)]
    for activation in sorted(activations, key=lambda change: -len(pools_of(change))):
        assert isinstance(activation.effect, Activation)
        new = next((v for v in activation.variables if Var(v.name) == activation.effect.spare), None)
        pool = next((atom for atom in pools_of(activation) if atom.arguments[-1] == activation.effect.spare), None)
        if new is None or pool is None or len(new.classes) != 1:
            raise RulekitError("only a variable that an `rk-spare` predicate binds can come to life", activation.span)
        about = [change for change in changes if pool in pools_of(change) and change is not activation]
        others = [change for change in changes if pool not in pools_of(change)]
        changes = [*others, *_creations(activation, new, pool, about, tidier)]
    if stray := next((change for change in changes if pools_of(change)), None):
        raise RulekitError("this is about a spare that never comes to life", stray.span)
    return changes


def pools_of(change: Change) -> list[Atom]:
    return [p for p in conjuncts(change.condition) if isinstance(p, Atom) and p.relation.startswith(reserved.SPARE)]


def _creations(
    activation: Change, new: Variable, pool: Atom, about: Sequence[Change], tidier: Tidier
) -> Iterator[Change]:
    """One for each combination of the cases of the new object's attributes."""
    options: dict[Expr, list[tuple[Assign, Expr]]] = {}
    links: list[Effect] = []
    for change in about:
        more = tuple(variable for variable in change.variables if variable not in activation.variables)
        guard = all_of(part for part in conjuncts(change.condition) if part not in conjuncts(activation.condition))
        match change.effect:
            case Assign(field=Attr(Var(new.name))) as given if not more:
                options.setdefault(given.target, []).append((given, guard))
            case Activation() | Retraction() | Noise():
                raise RulekitError("this cannot be a part of making an object", change.span)
            case effect if FALSE not in conjuncts(guard):
                guarded = when(effect, guard)
                links.append(ForEach(more, (guarded,)) if more else guarded)
    if prod(map(len, options.values())) > limits.NORMAL_FORM_CLAUSES:
        raise RulekitError(f"this has over {limits.NORMAL_FORM_CLAUSES:,} cases", activation.span)
    variables = tuple(variable for variable in activation.variables if variable != new)
    inner = tidier.within(activation.variables)
    for cases in product(*options.values()):
        parts = (*conjuncts(activation.condition), *(guard for _, guard in cases))
        if (condition := inner.condition(all_of(part for part in parts if part != pool))) != FALSE:
            values = _values([given for given, _ in cases], inner)
            create = Create(new.classes[0], values, (new,) * bool(links), tuple(links), span=activation.span)
            yield replace(activation, effect=create, variables=variables, condition=condition)


def _values(assignments: Sequence[Assign], tidier: Tidier) -> tuple[Given, ...]:
    parts: dict[str, dict[int, Expr]] = {}
    for given in assignments:
        assert isinstance(given.field, Attr)
        parts.setdefault(given.field.name, {})[given.target.index if isinstance(given.target, Index) else 0] = (
            given.value
        )
    return tuple(
        Given(name, whole([Linear.of(found[n]) for n in sorted(found)], tidier.size_of) if max(found) else found[0])
        for name, found in parts.items()
    )
