"""Derived predicates, which stand for definitions, quantified tests and sums."""

from collections.abc import Callable, Mapping, Sequence

from rulekit.errors import RulekitError
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Tree, typed
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.context import Context
from rulekit.logic.dependencies import reads
from rulekit.logic.formulas import Call, Const, Exists, Expr, Var, Variable
from rulekit.logic.layout import show_block
from rulekit.logic.nodes import Node
from rulekit.logic.printer import show
from rulekit.logic.rules import Definition
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import free_variables, fresh, substitute
from rulekit.logic.types import INT, Value

Lower = Callable[[Expr, Clause], Tree]
"""Writes a body, which may in turn need derived predicates."""


def reads_values(node: Node, clause: Clause) -> bool:
    features = reads(node, clause.context.model, clause.scope)
    return any(feature.kind in ("attribute", "function") for feature in features)


def labelled(clause: Clause, condition: Expr, about: str, lower: Lower) -> Tree | None:
    """The use of an `rk-` predicate that is derived from the condition. None if the condition takes values."""
    context, free = clause.context, free_variables(condition)
    parameters = tuple(variable for name, variable in clause.scope.items() if name in free)
    if not all(parameter.classes for parameter in parameters):
        return None
    if (key := (parameters, condition)) not in context.derived:
        name = context.derived[key] = fresh(f"{reserved.PREFIX}{clause.label}-{about}", context.derived.values())
        alone = isinstance(condition, Exists)
        derive(context, name, parameters, condition, show(condition), lower, None if alone else clause.label)
    return (context.derived[key], *(context.variable(parameter.name) for parameter in parameters))


def labelled_value(clause: Clause, value: Expr, about: str, write: Callable[[Clause], Tree]) -> str:
    """A variable for a term, which an `rk-` predicate works out. `write` says what its `?new` is.

    Within an effect, Fast Downward would take any row of `rk-sum` for reachable.
    """
    context, free = clause.context, free_variables(value)
    scope = {name: variable for name, variable in clause.scope.items() if name in free}
    parameters = [pair for variable in scope.values() for pair in context.words(variable)]
    body = write(Clause(context, scope))
    if (key := (tuple(parameters), value)) not in context.derived:
        name = context.derived[key] = fresh(f"{reserved.PREFIX}{clause.label}-new-{about}", context.derived.values())
        context.declarations.append(skeleton := (name, *typed([*parameters, ("?new", reserved.INT)])))
        context.sections += [Comment(), Comment(f"?new = {show(value)}"), (":derived", skeleton, body)]
    new = clause.new("?new", INT)
    clause.tests.append((context.derived[key], *(word for word, _ in parameters), new))
    return new


def derive(
    context: Context,
    name: str,
    parameters: Sequence[Variable],
    body: Expr,
    comment: str,
    lower: Lower,
    label: str | None = None,
) -> None:
    """Declare a derived predicate, and give it a section for each combination of its parameters' classes."""

    def skeleton(variables: Sequence[Variable]) -> Tree:
        return (name, *typed((context.variable(v.name), context.type(v.type)) for v in variables))

    sections: list[Tree] = [
        (":derived", skeleton(case), lower(body, Clause(context, {v.name: v for v in case}, label)))
        for case in context.splits(parameters)
    ]
    context.declarations.append(skeleton(parameters))
    context.sections += [Comment(), Comment(comment), *sections]


def for_definition(context: Context, definition: Definition, constants: Mapping[str, Const], lower: Lower) -> str:
    """The derived predicate for a definition with these values. `blocked(p, (1, 0))` is `(blocked_1_0 ?p)`."""
    if (key := (definition.name, *constants.values())) not in context.derived:
        name, comment = context.spelling.predicates[definition.name], show_block(definition)
        if constants:
            name = context.spelling.claim("_".join([name, *(_suffix(c.value) for c in constants.values())]))
            first = all(not isinstance(k, tuple) or k[0] != definition.name for k in context.derived)
            use = show(Call(definition.name, tuple(constants.get(p.name, Var(p.name)) for p in definition.parameters)))
            comment = f"{comment}\n\n{use}" if first else use
        context.derived[key] = name
        body = simplify(substitute(context.bodies[definition.name], constants))
        try:
            derive(context, name, [p for p in definition.parameters if p.classes], body, comment, lower)
        except RulekitError as mistake:
            raise mistake.at(definition.span) from None
    return context.derived[key]


def _suffix(value: Value) -> str:
    return "_".join(map(_suffix, value)) if isinstance(value, tuple) else str(value).replace("-", "m")
