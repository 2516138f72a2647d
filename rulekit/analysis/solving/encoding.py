"""A model's terms and conditions, translated for the solver."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.terms import Term, operated, sorts, unset
from rulekit.analysis.solving.universe import TooLargeError, Universe, best_of, limited
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import recursive_definitions
from rulekit.logic.nodes import walk
from rulekit.logic.operators import OPERATORS, operator_of
from rulekit.logic.partial import may_be_none, may_lack_value
from rulekit.logic.rules import Definition, Theory
from rulekit.logic.substitution import expand, free_variables
from rulekit.logic.types import BOOL, INT, MISSING, NUMBER, Int, Objects, Type
from rulekit.logic.unrolling import distinct_options

_CELLS_WRITTEN_OUT = 4
"""The cells of a `first`, or integers of a range that varies, of which the solver is told, besides one for each
object of a class."""
_VALUES_WRITTEN_OUT = 64
"""The same for a range between constants."""
_MOST_ROUNDS = 64

Predicate = Callable[..., Smt]


@dataclass(frozen=True)
class Scope:
    """What names stand for. Bound variables are numbered by depth, so renaming them changes nothing."""

    values: Mapping[str, Term] = field(default_factory=dict)
    depth: int = 0
    calls: Mapping[str, Predicate] = field(default_factory=dict)
    """What recursive calls stand for, inside the definitions that make them."""

    def given(self, name: str, term: Term) -> Scope:
        return replace(self, values={**self.values, name: term})

    def bound(self, variable: f.Variable) -> tuple[str, Scope]:
        name = f"x{self.depth}"
        return name, Scope({**self.values, variable.name: Term(variable.type, (name,))}, self.depth + 1, self.calls)


class Encoding:
    """One model in a universe, which other models may share."""

    def __init__(self, model: Theory, universe: Universe) -> None:
        self.model = model
        self.universe = universe
        self._groups = recursive_definitions(model)
        self._definitions: dict[str, Term] = {}

    def test(self, condition: f.Expr, scope: Scope) -> Smt:
        """That a condition holds, which one that is undefined does not."""
        term = self.term(condition, scope)
        return smt.every([term.defined, *term.parts])

    def term(self, expr: f.Expr, scope: Scope) -> Term:
        universe, schema = self.universe, self.model.schema
        match expr:
            case f.Const(value):
                return universe.value(value)
            case f.Var(name):
                return scope.values[name]
            case f.Named(name):
                thing, classes = universe.named[name], (schema.object_named[name].cls,)
                return Term(Objects(classes), (thing,), universe.belongs(thing, classes) if expr.optional else smt.YES)
            case f.Attr(owner, name):
                type, (thing,), exists = self.definite(owner, scope)
                assert isinstance(type, Objects)
                return _where(exists, universe.attribute(thing, name, schema.attributes(type.classes[0])[name]))
            case f.Apply(name, arguments):
                things, exist = self._row(arguments, scope)
                return _where(exist, universe.entry(name, things)._replace(type=schema.function_named[name].type))
            case f.Vector(items):
                return Term(Int(len(items)), *self._row(items, scope))
            case f.Index(vector, index):
                whole = self.term(vector, scope)
                return Term(INT, (whole.parts[index],), whole.defined)
            case f.Add() | f.Sub() | f.Neg() | f.Operation():
                return operated(operator_of(expr), [self.term(operand, scope) for operand in expr.operands])
            case f.Count() | f.Sum() | f.Extreme():
                return self._aggregate(expr, expr.variables, scope)
            case f.First():
                return self._first(expr, scope)
            case f.Call(name, arguments) if name not in scope.calls:
                return self._call(expr, scope)
        return Term(BOOL, (self._formula(expr, scope),))

    def definite(self, expr: f.Expr, scope: Scope) -> Term:
        """The term, undefined where it is `none`."""
        term = self.term(expr, scope)
        if term.type == MISSING:
            return _where(smt.NO, term)
        return _where(smt.differ(term.parts[0], unset(term.type)[0]), term) if may_be_none(expr) else term

    def exists(self, variables: Sequence[f.Variable], scope: Scope, body: Callable[[Scope], Smt]) -> Smt:
        if not variables:
            return body(scope)
        variable, rest = variables[0], partial(self.exists, variables[1:], body=body)
        if isinstance(variable.among, f.Options):
            return smt.either(limited(smt.every([on, rest(inner)]) for on, inner in self._values(variable, scope)[0]))
        name, inner = scope.bound(variable)
        if variable.among:
            return f"(exists (({name} Int)) {smt.every([self._within(name, variable.among, scope), rest(inner)])})"
        return self.universe.exists(name, self.classes(variable), rest(inner))

    def total(self, variable: f.Variable, scope: Scope, summand: Callable[[Scope], Smt], sort: str) -> Smt:
        """The sum over a variable's objects or values."""
        name, inner = scope.bound(variable)
        if not variable.among:
            return self.universe.total(name, self.classes(variable), summand(inner), sort)
        values, complete = self._values(variable, scope)
        exact = smt.total(limited(smt.choose(on, summand(each), smt.ZERO[sort]) for on, each in values), sort)
        if complete == smt.YES:
            return exact
        assert isinstance(variable.among, f.Range)
        term = Term(NUMBER if sort == "Real" else INT, (summand(inner),), self._within(name, variable.among, scope))
        return smt.choose(complete, exact, self.universe.opaque("total", name, "Int", term))

    def _extreme(self, variable: f.Variable, scope: Scope, each: Callable[[Scope], Term], op: str, type: Type) -> Smt:
        """The least or greatest value of a term, over the objects or values for which it is defined."""
        (better,) = operated(OPERATORS[op, 2], [Term(type, (part,)) for part in ("old", "new")]).parts
        name, inner = scope.bound(variable)
        if not variable.among:
            return self.universe.extreme(name, self.classes(variable), each(inner), better)
        values, complete = self._values(variable, scope)
        terms = [_where(on, each(given)) for on, given in values]
        exact = best_of([(term.defined, term.parts[0]) for term in terms], better, *sorts(type))
        if complete == smt.YES:
            return exact
        assert isinstance(variable.among, f.Range)
        term = _where(self._within(name, variable.among, scope), each(inner))
        return smt.choose(complete, exact, self.universe.opaque(better, name, "Int", term))

    def _values(self, variable: f.Variable, scope: Scope) -> tuple[list[tuple[Smt, Scope]], Smt]:
        """For each option, or the first integers of a range: that it is offered and new, and the scope with it.

        Then, that there are no others.
        """
        assert variable.among
        if isinstance(variable.among, f.Options):
            given = {item: self.definite(item, scope).widened(variable.type) for item in variable.among.items}
            complete = smt.YES
            terms = [
                _where(smt.negated(smt.either(_equal(given[item], given[rival]) for rival in rivals)), given[item])
                for item, rivals in distinct_options(variable.among.items)
            ]
        else:
            (low, high), valued = self._row([variable.among.low, variable.among.high], scope)
            size = _CELLS_WRITTEN_OUT + (self.universe.size or 0)
            complete = smt.implies(valued, f"(< {high} (+ {low} {size}))")
            match variable.among:
                case f.Range(f.Const(int(first)), f.Const(int(last))) if last - first < _VALUES_WRITTEN_OUT:
                    size, complete = max(1, last - first + 1), smt.YES
            numbers = (f"(+ {low} {n})" for n in range(size))
            terms = [Term(INT, (number,), self._within(number, variable.among, scope)) for number in numbers]
        return [(term.defined, scope.given(variable.name, term._replace(defined=smt.YES))) for term in terms], complete

    def _within(self, number: Smt, ends: f.Range, scope: Scope) -> Smt:
        (low, high), valued = self._row([ends.low, ends.high], scope)
        return smt.every([valued, f"(<= {low} {number} {high})"])

    def classes(self, variable: f.Variable) -> tuple[str, ...]:
        return self.model.schema.with_subclasses(variable.classes)

    def ended(self) -> Smt:
        return smt.either(self.test(ending.condition, Scope()) for ending in self.model.endings)

    def _formula(self, expr: f.Expr, scope: Scope) -> Smt:
        match expr:
            case f.Compare("=" | "!=" as op, left, right):
                one, other = self.term(left, scope), self.term(right, scope)
                if MISSING in (one.type, other.type):
                    valued = self.definite(right if one.type == MISSING else left, scope).defined
                    return valued if op == "!=" else smt.negated(valued)
                equal = smt.all_same(one.widened(other.type).parts, other.widened(one.type).parts)
                return smt.every([one.defined, other.defined, equal if op == "=" else smt.negated(equal)])
            case f.Compare():
                compared = operated(operator_of(expr), [self.term(operand, scope) for operand in expr.operands])
                return smt.every([compared.defined, *compared.parts])
            case f.In(term, options):
                return smt.either(self._formula(f.Compare("=", term, option), scope) for option in options)
            case f.Not(body):
                return smt.negated(self.test(body, scope))
            case f.And(parts):
                return smt.every(self.test(part, scope) for part in parts)
            case f.Or(parts):
                return smt.either(self.test(part, scope) for part in parts)
            case f.Exists(variables, body):
                return self.exists(variables, scope, partial(self.test, body))
            case f.Forall(variables, body):
                return smt.negated(self.exists(variables, scope, partial(self.test, f.Not(body))))
        assert isinstance(expr, f.Atom | f.Call)
        row, valued = self._row(expr.arguments, scope)
        if isinstance(expr, f.Atom):
            return smt.every([valued, self.universe.fact(expr.relation, row)])
        return smt.every([valued, scope.calls[expr.definition](*row)])

    def _row(self, exprs: Sequence[f.Expr], scope: Scope) -> tuple[tuple[Smt, ...], Smt]:
        """The parts of several terms, and that all have values."""
        return _joined([self.definite(expr, scope) for expr in exprs])

    def _aggregate(self, expr: f.Count | f.Sum | f.Extreme, variables: Sequence[f.Variable], scope: Scope) -> Term:
        variable, rest = variables[0], variables[1:]
        counts = partial(self.exists, rest, body=partial(self.test, expr.body))
        if isinstance(expr, f.Count) and not rest and not variable.among:
            name, inner = scope.bound(variable)
            return Term(INT, (self.universe.count(name, self.classes(variable), counts(inner)),))
        known: dict[tuple[Term, int], Term] = {}

        def each(inner: Scope) -> Term:
            if (key := (inner.values[variable.name], inner.depth)) not in known:
                term = f.Const(1) if isinstance(expr, f.Count) else expr.term
                known[key] = self._aggregate(expr, rest, inner) if rest else self.term(term, inner)
            return known[key]

        lacking = self.exists([variable], scope, lambda s: smt.every([counts(s), smt.negated(each(s).defined)]))
        type = next(iter(known.values())).type
        if isinstance(expr, f.Extreme):
            best = self._extreme(variable, scope, lambda s: each(s)._replace(defined=counts(s)), expr.op, type)
            return Term(type, (best,), smt.every([smt.negated(lacking), self.exists([variable], scope, counts)]))
        (sort,) = sorts(type)

        def summand(inner: Scope) -> Smt:
            return each(inner).parts[0] if rest else smt.choose(counts(inner), each(inner).parts[0], smt.ZERO[sort])

        return Term(type, (self.total(variable, scope, summand, sort),), smt.negated(lacking))

    def _first(self, expr: f.First, scope: Scope) -> Term:
        """Of what lies past the nearest cells the solver knows only that it meets the condition."""
        universe, (cell,) = self.universe, expr.variables
        start, step = self.term(expr.start, scope), self.term(expr.step, scope).widened(cell.type)
        free = free_variables(expr.body) - {cell.name}
        names = dict.fromkeys(node.name for node in walk(expr.body) if isinstance(node, f.Var) and node.name in free)
        parameters, own = _parameters([*(f.Variable(name, scope.values[name].type) for name in names), cell])
        condition = universe.defined(parameters, "Bool", self.test(expr.body, own))
        given = [part for name in names for part in scope.values[name].parts]

        def beyond(part: int, sort: str) -> Smt:
            places = [*(sort for _, sort in parameters), *sorts(cell.type)]
            return smt.apply(universe.function((condition, part), places, sort), *given, *start.parts, *step.parts)

        parts = [beyond(n, sort) for n, sort in enumerate(sorts(cell.type))]
        found = smt.every([beyond(-1, "Bool"), smt.apply(condition, *given, *parts)])
        for n in reversed(range(_CELLS_WRITTEN_OUT + (universe.size or 0))):
            here = [f"(+ {origin} (* {n} {stride}))" for origin, stride in zip(start.parts, step.parts)]
            holds = smt.apply(condition, *given, *here)
            parts, found = [smt.choose(holds, *pair) for pair in zip(here, parts)], smt.either([holds, found])
        return Term(cell.type, tuple(parts), smt.every([start.defined, step.defined, found]))

    def _call(self, call: f.Call, scope: Scope) -> Term:
        type, functions, defined = self._definition(call.definition)
        if type != BOOL and any(map(may_lack_value, call.arguments)):  # Only those that its body reads matter.
            return self.term(expand(call, self.model), scope)
        parameters = self.model.definition_named[call.definition].parameters
        row, valued = _joined([self.definite(a, scope).widened(p.type) for a, p in zip(call.arguments, parameters)])
        parts = tuple(smt.apply(function, *row) for function in functions)
        if type == BOOL:
            return Term(BOOL, (smt.every([valued, *parts]),))
        return Term(type, parts, defined if defined == smt.YES else smt.apply(defined, *row))

    def _definition(self, name: str) -> Term:
        """The type of a definition, a function for each of its components, and one for where it is defined."""
        if name in self._groups and name not in self._definitions:
            self._declare_recursive(self._groups[name])
        if name not in self._definitions:
            definition = self.model.definition_named[name]
            parameters, scope = _parameters(definition.parameters)
            type, bodies, defined = self.term(definition.body, scope)
            if type == BOOL:
                bodies, defined = (smt.every([defined, *bodies]),), smt.YES
            declare = partial(self.universe.defined, parameters)
            defined = defined if defined == smt.YES else declare("Bool", defined)
            self._definitions[name] = Term(type, tuple(map(declare, sorts(type), bodies)), defined)
        return self._definitions[name]

    def _declare_recursive(self, group: Sequence[Definition]) -> None:
        """Groups that read the same, names apart, have the same least fixed point, and share predicates."""
        if self.universe.size and not all(p.classes for member in group for p in member.parameters):
            self._define_by_rounds(group)
            return
        numbered = {member.name: partial(smt.apply, f"r{n}") for n, member in enumerate(group)}
        wording = tuple((self._places(member), self._body(member, numbered)) for member in group)
        ranks = {}
        for n, member in enumerate(group):
            places = [sort for _, sort in _parameters(member.parameters)[0]]
            self._definitions[member.name] = Term(BOOL, (self.universe.function((wording, n), places, "Bool"),))
            ranks[member.name] = self.universe.function((wording, n, "rank"), places, "Int")
        if self.universe.size:
            for member in group:
                self._assume_least_fixed_point(member, ranks)

    def _places(self, definition: Definition) -> tuple[tuple[str, ...], ...]:
        return tuple(self.classes(parameter) or sorts(parameter.type) for parameter in definition.parameters)

    def _define_by_rounds(self, group: Sequence[Definition]) -> None:
        """An axiom would have to speak of all values. Instead, the bodies are repeated once for each atom."""
        objects = ([self.classes(p) for p in member.parameters if p.classes] for member in group)
        atoms = sum(prod(sum(len(self.universe.slots[c]) for c in place) for place in places) for places in objects)
        if atoms > _MOST_ROUNDS:
            raise TooLargeError
        bodies = {member.name: smt.NO for member in group}
        for _ in range(atoms + 1):
            last = {m.name: self.universe.defined(_parameters(m.parameters)[0], "Bool", bodies[m.name]) for m in group}
            bodies = {m.name: self._body(m, {name: partial(smt.apply, last[name]) for name in last}) for m in group}
        self._definitions |= {name: Term(BOOL, (function,)) for name, function in last.items()}

    def _assume_least_fixed_point(self, definition: Definition, ranks: Mapping[str, str]) -> None:
        """It holds if its body does, and only if the body holds by atoms of lower rank: none supports itself."""
        things = [name for name, _ in _parameters(definition.parameters)[0]]
        holds = smt.apply(self._definitions[definition.name].parts[0], *things)

        def earlier(name: str, *arguments: Smt) -> Smt:
            lower = smt.apply("<", smt.apply(ranks[name], *arguments), smt.apply(ranks[definition.name], *things))
            return smt.every([smt.apply(self._definitions[name].parts[0], *arguments), lower])

        closed = smt.implies(self._body(definition, {}), holds)
        founded = smt.implies(holds, self._body(definition, {name: partial(earlier, name) for name in ranks}))
        axiom = smt.every([closed, founded])
        for thing, parameter in zip(things, definition.parameters):
            axiom = self.universe.forall(thing, self.classes(parameter), axiom)
        self.universe.assume(axiom)

    def _body(self, definition: Definition, calls: Mapping[str, Predicate]) -> Smt:
        return self.test(definition.body, replace(_parameters(definition.parameters)[1], calls=calls))


def _where(needed: Smt, term: Term) -> Term:
    return term._replace(defined=smt.every([needed, term.defined]))


def _equal(one: Term, other: Term) -> Smt:
    return smt.every([other.defined, smt.all_same(one.parts, other.parts)])


def _joined(terms: Sequence[Term]) -> tuple[tuple[Smt, ...], Smt]:
    return tuple(part for term in terms for part in term.parts), smt.every(term.defined for term in terms)


def _parameters(parameters: Sequence[f.Variable]) -> tuple[list[tuple[str, str]], Scope]:
    """A name and a sort for each component of each parameter, and the scope of the body."""
    declared: list[tuple[str, str]] = []
    scope = Scope()
    for parameter in parameters:
        own = [(f"p{len(declared) + n}", sort) for n, sort in enumerate(sorts(parameter.type))]
        scope = scope.given(parameter.name, Term(parameter.type, tuple(name for name, _ in own)))
        declared += own
    return declared, scope
