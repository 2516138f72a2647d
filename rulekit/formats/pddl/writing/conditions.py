"""Conditions as PDDL. A test of a term that may be undefined comes with the test that it is not."""

from dataclasses import replace

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Tree
from rulekit.formats.pddl.names import legal_part
from rulekit.formats.pddl.writing.cases import cases, line
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.comparisons import compare_numbers, equate
from rulekit.formats.pddl.writing.derived import for_definition, labelled, reads_values
from rulekit.formats.pddl.writing.trees import ALWAYS, NEVER, conjunction, disjunction, negation, universal
from rulekit.logic import formulas as f
from rulekit.logic.counting import without_count
from rulekit.logic.formulas import (
    NONE,
    And,
    Atom,
    Call,
    Compare,
    Const,
    Exists,
    Expr,
    Forall,
    Not,
    Or,
    all_of,
    any_of,
    exists,
)
from rulekit.logic.normalize import arguments_valued
from rulekit.logic.operators import OPPOSITE
from rulekit.logic.partial import defined, has_value, may_be_none, operands
from rulekit.logic.simplify import negate, simplify
from rulekit.logic.substitution import substitute
from rulekit.logic.types import BOOL, Int, Objects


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
        case Const(value):
            clause.tests.append(ALWAYS if bool(value) == holds else NEVER)
        case Compare(_, Const(), Const()):
            require(clause, simplify(condition), holds)
        case Compare(op, term, Const(None)) | Compare(op, Const(None), term):
            if isinstance(term, f.Attr | f.Apply | f.Named | f.First):
                _guarded(clause, has_value(term), _needs(term), holds == (op == "!="))
            else:
                require(clause, defined(term), holds == (op == "!="))
        case Exists() | Forall():
            clause.tests.append(_quantified(clause, condition, holds))
        case f.In(term, options):
            require(clause, any_of(Compare("=", term, option) for option in options), holds)
        case Compare():
            _guarded(clause, condition, all_of(map(defined, operands(condition))), holds)
        case Atom() | Call():
            _guarded(clause, condition, _needs(condition), holds)
        case _:
            _guarded(clause, condition, defined(condition), holds)


def _needs(expr: Expr) -> Expr:
    """The condition under which its arguments have values."""
    if isinstance(expr, f.First):
        return all_of([defined(expr.start), defined(expr.step)])
    return arguments_valued(expr)


def _guarded(clause: Clause, test: Expr, guard: Expr, holds: bool) -> None:
    """Require that a guard and a test both hold, or not both."""
    if holds:
        require(clause, guard)
    elif guard != f.TRUE:
        gathers, clause.gathers = clause.gathers, False
        unguarded = lowered(guard, clause, holds=False)
        if unguarded != NEVER:
            _test(inner := clause.inner(), test, holds)
            clause.tests.append(disjunction([unguarded, inner.closed]))
        clause.gathers = gathers
        if unguarded != NEVER:
            return
    _test(clause, test, holds)


def _test(clause: Clause, test: Expr, holds: bool) -> None:
    """As `require`, for a test whose terms are known to be defined."""
    match test:
        case Compare(_, f.First() as first, Const(None)):
            require(clause, any_of(cell.condition for cell in line(first, clause)), holds)
        case Compare(op, left, right) if right != NONE:
            _compare(clause, Compare(op if holds else OPPOSITE[op], left, right))
        case Call():
            _call(clause, test, holds)
        case _:
            literal = _literal(clause, test)
            clause.tests.append(literal if holds else negation(literal))


def _literal(clause: Clause, condition: Expr) -> Tree:
    match condition:
        case Compare(_, term):
            return _has_value(clause, term)
        case f.Attr() | f.Apply():
            return clause.field(condition)
        case Atom():
            return fact(clause, condition) if is_about(clause, condition) else NEVER
    return ("=", clause.word(condition), clause.context.value(True))


def _has_value(clause: Clause, term: Expr) -> Tree:
    kind = clause.type_of(term)
    if isinstance(kind, Objects) and not clause.context.transient.isdisjoint(clause.context.below(kind)):
        inner = clause.inner(shares=False)  # A reference stays when its object is deleted.
        word = inner.word(term)
        inner.tests.append(("not", (reserved.DELETED, word)))
        return inner.closed
    return ("not", clause.unset(term)) if clause.has_unset_predicate(term) else ALWAYS


def never_none(term: Expr) -> Expr:
    """A reference or a symbol, where it is known to have a value."""
    return replace(term, optional=False) if isinstance(term, f.Attr | f.Apply) else term


def is_about(clause: Clause, atom: Atom) -> bool:
    """Whether the relation is ever about objects of these classes."""
    context = clause.context
    pairs = zip(atom.arguments, context.schema.relation_named[atom.relation].places)
    return all(context.below(clause.objects(argument)) & context.below(place) for argument, place in pairs)


def fact(clause: Clause, atom: Atom) -> Tree:
    return (clause.context.spelling.predicates[atom.relation], *map(clause.word, atom.arguments))


def _compare(clause: Clause, comparison: Compare) -> None:
    op, left, right = comparison.op, comparison.left, comparison.right
    kind, below = clause.type_of(left), clause.context.below
    if (counted := without_count(comparison)) is not None:
        require(clause, counted)
    elif kind == BOOL and (isinstance(left, Const) or isinstance(right, Const)):
        test, truth = (right, left) if isinstance(left, Const) else (left, right)
        require(clause, test, (truth == f.TRUE) == (op == "="))
    elif kind == BOOL:
        require(clause, Or((And((left, right)), And((Not(left), Not(right))))), op == "=")
    elif isinstance(kind, Int):
        _compare_numbers(clause, comparison)
    elif any(map(may_be_none, (left, right))) and clause.slot(left) and clause.slot(right):
        present = Compare("=", never_none(left), never_none(right))
        neither = And((Not(has_value(left)), Not(has_value(right))))
        require(clause, Or((And((has_value(left), has_value(right), present)), neither)), op == "=")
    elif isinstance(kind, Objects) and below(kind).isdisjoint(below(clause.objects(right))):
        clause.tests.append(NEVER if op == "=" else ALWAYS)
    else:
        if clause.slot(right) and (not clause.slot(left) or clause.known(left)):
            left, right = right, left
        equate(clause, left, clause.word(right), op == "=")


def _compare_numbers(clause: Clause, comparison: Compare) -> None:
    op, pairs = comparison.op, [*zip(clause.components(comparison.left), clause.components(comparison.right))]
    if op == "!=" and len(pairs) > 1:
        require(clause, Or(tuple(Compare(op, a.expr, b.expr) for a, b in pairs)))
        return
    for a, b in pairs:
        if found := cases(Compare(op, a.expr, b.expr), clause):
            bodies = ((case.variables, all_of([case.condition, case.expr])) for case in found)
            require(clause, any_of(exists(variables, body) for variables, body in bodies))
        else:
            compare_numbers(clause, op, a, b)


def _quantified(clause: Clause, condition: Exists | Forall, holds: bool) -> Tree:
    context, some = clause.context, isinstance(condition, Exists)
    valued = reads_values(condition, clause)
    if clause.label and valued and context.derives:
        witness = condition if some else Exists(condition.variables, negate(condition.body))
        if named := labelled(clause, witness, legal_part(condition.variables[0].classes[0]), lowered):
            return named if some == holds else negation(named)
    # `forall` is written where the model has it, unless its body would then need an `exists` for values.
    every = some != holds and (context.encoding.numeric or not (some or valued))
    splits = []
    for variables in context.splits(condition.variables):
        inner = clause.inner(variables, shares=some == holds)
        if every:
            gone = [negation(test) for test in inner.tests]
            splits.append(universal(inner.variables, disjunction([*gone, lowered(condition.body, inner, holds)])))
        else:
            require(inner, condition.body, some)
            splits.append(inner.closed if some == holds else negation(inner.closed))
    return disjunction(splits) if some == holds else conjunction(splits)


def _call(clause: Clause, call: Call, holds: bool) -> None:
    context = clause.context
    definition = context.model.definition_named[call.definition]
    given = dict(zip((parameter.name for parameter in definition.parameters), map(simplify, call.arguments)))
    values = {p.name: given[p.name] for p in definition.parameters if not p.classes}
    constants = {name: value for name, value in values.items() if isinstance(value, Const)}
    if definition.name in context.recursive and not context.encoding.recursive:
        raise context.refusal(f"the recursive definition `{definition.name}`", "use pddl")
    if definition.name in context.recursive and len(constants) < len(values):
        raise context.refusal(f"the recursive definition `{definition.name}` with a value that is no constant")
    plain = context.encoding.derived and not values
    if plain or definition.name in context.recursive or (context.derives and len(constants) == len(values)):
        objects = (clause.word(term) for name, term in given.items() if name not in values)
        use = (for_definition(context, definition, constants, lowered), *objects)
        clause.tests.append(use if holds else negation(use))
    else:
        require(clause, simplify(substitute(context.bodies[definition.name], given)), holds)
