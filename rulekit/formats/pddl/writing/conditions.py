"""Conditions as PDDL, and the derived predicates that stand for definitions and quantified tests."""

from collections.abc import Mapping, Sequence

from rulekit.errors import RulekitError
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Tree, typed
from rulekit.formats.pddl.names import legal_part
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.comparisons import compare_numbers, equate, without_count
from rulekit.formats.pddl.writing.context import Context
from rulekit.formats.pddl.writing.trees import ALWAYS, NEVER, conjunction, disjunction, negation, universal
from rulekit.logic.dependencies import reads
from rulekit.logic.formulas import (
    And,
    Atom,
    Attr,
    Call,
    Compare,
    Const,
    Exists,
    Expr,
    Forall,
    In,
    Not,
    Or,
    Var,
    Variable,
    any_of,
)
from rulekit.logic.layout import show_block
from rulekit.logic.linear import Linear
from rulekit.logic.operators import OPPOSITE
from rulekit.logic.printer import show
from rulekit.logic.rules import Definition
from rulekit.logic.simplify import negate, simplify
from rulekit.logic.substitution import free_variables, fresh, substitute
from rulekit.logic.types import BOOL, INT, Int, Objects, Value


def lowered(condition: Expr, outer: Clause, holds: bool = True, shares: bool = True) -> Tree:
    """The condition, or its opposite, as one PDDL condition within a clause."""
    clause = outer.inner(shares=shares)
    require(clause, condition, holds)
    return clause.closed


def require(clause: Clause, condition: Expr, holds: bool = True) -> None:
    """Add to the clause that the condition holds, or that it does not."""
    match condition:
        case Not(body):
            require(clause, body, not holds)
        case And(parts) | Or(parts) if isinstance(condition, And) == holds:
            clause.gathers = True
            for part in parts:
                require(clause, part, holds)
        case And(parts) | Or(parts):
            gathers, clause.gathers = clause.gathers, False
            clause.tests.append(disjunction([lowered(part, clause, holds) for part in parts]))
            clause.gathers = gathers
        case In(term, options):
            require(clause, any_of(Compare("=", term, option) for option in options), holds)
        case Compare(_, Const(), Const()):
            require(clause, simplify(condition), holds)
        case Compare():
            _compare(
                clause,
                condition if holds else Compare(OPPOSITE[condition.op], condition.left, condition.right),
            )
        case Exists() | Forall():
            clause.tests.append(_quantified(clause, condition, holds))
        case Call():
            _call(clause, condition, holds)
        case _:
            literal = _literal(clause, condition)
            clause.tests.append(literal if holds else negation(literal))


def _literal(clause: Clause, condition: Expr) -> Tree:
    match condition:
        case Const(value):
            return ALWAYS if value else NEVER
        case Attr():
            return clause.field(condition)
        case Atom():
            return fact(clause, condition) or NEVER
    return ("=", clause.word(condition), clause.context.value(True))


def fact(clause: Clause, atom: Atom) -> Tree | None:
    """The atom, or None if its relation is never about objects of these classes."""
    context = clause.context
    for argument, place in zip(atom.arguments, context.schema.relation_named[atom.relation].places):
        if context.below(clause.objects(argument)).isdisjoint(context.below(place)):
            return None
    return (context.spelling.predicates[atom.relation], *map(clause.word, atom.arguments))


def _compare(clause: Clause, comparison: Compare) -> None:
    op, left, right = comparison.op, comparison.left, comparison.right
    kind = clause.type_of(left)
    if (counted := without_count(comparison)) is not None:
        require(clause, counted)
    elif kind == BOOL:
        require(clause, simplify(Or((And((left, right)), And((Not(left), Not(right)))))), op == "=")
    elif isinstance(kind, Int):
        pairs = [*zip(clause.components(left), clause.components(right))]
        if op == "!=" and len(pairs) > 1:
            require(clause, Or(tuple(Compare(op, a.expr, b.expr) for a, b in pairs)))
        else:
            for pair in pairs:
                compare_numbers(clause, op, *pair)
    elif isinstance(kind, Objects) and clause.context.below(kind).isdisjoint(
        clause.context.below(clause.objects(right))
    ):
        clause.tests.append(NEVER if op == "=" else ALWAYS)
    else:
        if clause.slot(right) and (not clause.slot(left) or clause.known(left)):
            left, right = right, left
        equate(clause, left, clause.word(right), op == "=")


def _quantified(clause: Clause, condition: Exists | Forall, holds: bool) -> Tree:
    context, some = clause.context, isinstance(condition, Exists)
    valued = reads_attributes(condition, clause)
    if clause.label and valued and context.derives:
        witness = condition if some else Exists(condition.variables, negate(condition.body))
        if named := labelled(clause, witness, legal_part(condition.variables[0].classes[0])):
            return named if some == holds else negation(named)
    # `forall` is written where the model has it, unless its body would then need an `exists` for values.
    every = some != holds and (context.encoding.numeric or not (some or valued))
    cases = []
    for variables in context.splits(condition.variables):
        inner = clause.inner(variables, shares=some == holds)
        if every:
            gone = [negation(test) for test in inner.tests]
            cases.append(universal(inner.variables, disjunction([*gone, lowered(condition.body, inner, holds)])))
        else:
            require(inner, condition.body, some)
            cases.append(inner.closed if some == holds else negation(inner.closed))
    return disjunction(cases) if some == holds else conjunction(cases)


def reads_attributes(condition: Expr, clause: Clause) -> bool:
    return any(feature.kind == "attribute" for feature in reads(condition, clause.context.model, clause.scope))


def labelled(clause: Clause, condition: Expr, about: str) -> Tree | None:
    """The use of an `rk-` predicate that is derived from the condition. None if the condition takes values."""
    context, free = clause.context, free_variables(condition)
    parameters = tuple(variable for name, variable in clause.scope.items() if name in free)
    if not all(parameter.classes for parameter in parameters):
        return None
    if (key := (parameters, condition)) not in context.derived:
        name = context.derived[key] = fresh(f"{reserved.PREFIX}{clause.label}-{about}", context.derived.values())
        alone = isinstance(condition, Exists)
        derive(context, name, parameters, condition, show(condition), None if alone else clause.label)
    return (context.derived[key], *(context.variable(parameter.name) for parameter in parameters))


def labelled_sum(clause: Clause, value: Linear, about: str) -> str:
    """A variable for a sum of attributes, which an `rk-` predicate works out.

    Within an effect, Fast Downward would take any row of `rk-sum` for reachable.
    """
    context, free = clause.context, free_variables(value.expr)
    scope = {name: variable for name, variable in clause.scope.items() if name in free}
    parameters = [(context.variable(name), context.type(variable.type)) for name, variable in scope.items()]
    if (key := (tuple(parameters), value.expr)) not in context.derived:
        name = context.derived[key] = fresh(f"{reserved.PREFIX}{clause.label}-new-{about}", context.derived.values())
        body = Clause(context, scope)
        body.variables.remove(result := (body.number(value, "?new"), reserved.INT))
        context.declarations.append(skeleton := (name, *typed([*parameters, result])))
        context.sections += [Comment(), Comment(f"?new = {show(value.expr)}"), (":derived", skeleton, body.closed)]
    new = clause.new("?new", INT)
    clause.tests.append((context.derived[key], *(word for word, _ in parameters), new))
    return new


def derive(
    context: Context,
    name: str,
    parameters: Sequence[Variable],
    body: Expr,
    comment: str,
    label: str | None = None,
) -> None:
    """Declare a derived predicate, and give it a section for each combination of its parameters' classes."""

    def skeleton(variables: Sequence[Variable]) -> Tree:
        return (name, *typed((context.variable(v.name), context.type(v.type)) for v in variables))

    sections: list[Tree] = [
        (":derived", skeleton(case), lowered(body, Clause(context, {v.name: v for v in case}, label)))
        for case in context.splits(parameters)
    ]
    context.declarations.append(skeleton(parameters))
    context.sections += [Comment(), Comment(comment), *sections]


def _call(clause: Clause, call: Call, holds: bool) -> None:
    context = clause.context
    definition = context.model.definition_named[call.definition]
    given = dict(zip((parameter.name for parameter in definition.parameters), map(simplify, call.arguments)))
    values = {p.name: given[p.name] for p in definition.parameters if not p.classes}
    constants = {name: value for name, value in values.items() if isinstance(value, Const)}
    if definition.name in context.recursive and not context.encoding.recursive:
        raise context.refusal(f"the recursive definition `{definition.name}`", "use pddl")
    plain = context.encoding.derived and not values
    if plain or definition.name in context.recursive or (context.derives and len(constants) == len(values)):
        objects = (clause.word(term) for name, term in given.items() if name not in values)
        use = (defined(context, definition, constants), *objects)
        clause.tests.append(use if holds else negation(use))
    else:
        require(clause, simplify(substitute(context.bodies[definition.name], given)), holds)


def defined(context: Context, definition: Definition, constants: Mapping[str, Const]) -> str:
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
            derive(context, name, [p for p in definition.parameters if p.classes], body, comment)
        except RulekitError as mistake:
            raise mistake.at(definition.span) from None
    return context.derived[key]


def _suffix(value: Value) -> str:
    return "_".join(map(_suffix, value)) if isinstance(value, tuple) else str(value).replace("-", "m")
