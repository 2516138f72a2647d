"""A model's terms and conditions, translated for the solver."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.universe import THING, Term, Universe, sorts
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import recursive_definitions
from rulekit.logic.rules import Definition, Theory
from rulekit.logic.types import BOOL, INT, Int, Objects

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

    def scalar(self, expr: f.Expr, scope: Scope) -> Smt:
        """A condition, or a term of one component."""
        return self.term(expr, scope).parts[0]

    def term(self, expr: f.Expr, scope: Scope) -> Term:
        match expr:
            case f.Const(value):
                return self.universe.value(value)
            case f.Var(name):
                return scope.values[name]
            case f.Named(name):
                return Term(Objects((self.model.schema.object_named[name].cls,)), (self.universe.named[name],))
            case f.Attr(owner, name):
                type, (thing,) = self.term(owner, scope)
                assert isinstance(type, Objects)
                return self.universe.attribute(thing, name, self.model.schema.attributes(type.classes[0])[name])
            case f.Vector(items):
                return Term(Int(len(items)), self._parts(items, scope))
            case f.Index(vector, index):
                return Term(INT, (self.term(vector, scope).parts[index],))
            case f.Add(left, right):
                return self._arithmetic("+", scope, left, right)
            case f.Sub(left, right):
                return self._arithmetic("-", scope, left, right)
            case f.Neg(term):
                return self._arithmetic("-", scope, term)
            case f.Count(variables, body):
                return Term(INT, (self._total(variables, None, body, scope),))
            case f.Sum(variables, term, body):
                return Term(INT, (self._total(variables, term, body, scope),))
            case f.Call(name, arguments) if name not in scope.calls:
                type, functions = self._definition(name)
                parts = self._parts(arguments, scope)
                return Term(type, tuple(smt.apply(function, *parts) for function in functions))
        return Term(BOOL, (self._formula(expr, scope),))

    def exists(self, variables: Sequence[f.Variable], scope: Scope, body: Callable[[Scope], Smt]) -> Smt:
        if not variables:
            return body(scope)
        name, inner = scope.bound(variables[0])
        return self.universe.exists(name, self.classes(variables[0]), self.exists(variables[1:], inner, body))

    def classes(self, variable: f.Variable) -> tuple[str, ...]:
        return self.model.schema.with_subclasses(variable.classes)

    def ended(self) -> Smt:
        return smt.either(self.scalar(ending.condition, Scope()) for ending in self.model.endings)

    def _formula(self, expr: f.Expr, scope: Scope) -> Smt:
        match expr:
            case f.Compare("=" | "!=" as op, left, right):
                equal = smt.all_same(self.term(left, scope).parts, self.term(right, scope).parts)
                return equal if op == "=" else smt.negated(equal)
            case f.Compare(op, left, right):
                return smt.apply(op, *self._parts([left, right], scope))
            case f.In(term, options):
                return smt.either(self._formula(f.Compare("=", term, option), scope) for option in options)
            case f.Not(body):
                return smt.negated(self.scalar(body, scope))
            case f.And(parts):
                return smt.every(self._parts(parts, scope))
            case f.Or(parts):
                return smt.either(self._parts(parts, scope))
            case f.Exists(variables, body):
                return self.exists(variables, scope, partial(self.scalar, body))
            case f.Forall(variables, body):
                return smt.negated(self.exists(variables, scope, partial(self.scalar, f.Not(body))))
            case f.Atom(relation, arguments):
                return self.universe.fact(relation, self._parts(arguments, scope))
        assert isinstance(expr, f.Call)
        return scope.calls[expr.definition](*self._parts(expr.arguments, scope))

    def _parts(self, exprs: Sequence[f.Expr], scope: Scope) -> tuple[Smt, ...]:
        return tuple(part for expr in exprs for part in self.term(expr, scope).parts)

    def _arithmetic(self, op: str, scope: Scope, *operands: f.Expr) -> Term:
        terms = [self.term(operand, scope) for operand in operands]
        return Term(terms[0].type, tuple(smt.apply(op, *parts) for parts in zip(*(t.parts for t in terms))))

    def _total(self, variables: Sequence[f.Variable], term: f.Expr | None, body: f.Expr, scope: Scope) -> Smt:
        name, inner = scope.bound(variables[0])
        classes = self.classes(variables[0])
        if len(variables) > 1:
            return self.universe.total(name, classes, self._total(variables[1:], term, body, inner))
        if term is None:
            return self.universe.count(name, classes, self.scalar(body, inner))
        return self.universe.total(name, classes, smt.choose(self.scalar(body, inner), self.scalar(term, inner), "0"))

    def _definition(self, name: str) -> Term:
        """The type of a definition, and a function for each of its components."""
        if name in self._groups and name not in self._definitions:
            self._declare_recursive(self._groups[name])
        if name not in self._definitions:
            definition = self.model.definition_named[name]
            parameters, scope = _parameters(definition)
            type, bodies = self.term(definition.body, scope)
            functions = map(partial(self.universe.defined, parameters), sorts(type), bodies)
            self._definitions[name] = Term(type, tuple(functions))
        return self._definitions[name]

    def _declare_recursive(self, group: Sequence[Definition]) -> None:
        """Groups that read the same, names apart, have the same least fixed point, and share predicates."""
        numbered = {member.name: partial(smt.apply, f"r{n}") for n, member in enumerate(group)}
        wording = tuple((tuple(map(self.classes, member.parameters)), self._body(member, numbered)) for member in group)
        ranks = {}
        for n, member in enumerate(group):
            places = [THING] * len(member.parameters)
            self._definitions[member.name] = Term(BOOL, (self.universe.function((wording, n), places, "Bool"),))
            ranks[member.name] = self.universe.function((wording, n, "rank"), places, "Int")
        if self.universe.size:
            for member in group:
                self._assume_least_fixed_point(member, ranks)

    def _assume_least_fixed_point(self, definition: Definition, ranks: Mapping[str, str]) -> None:
        """It holds if its body does, and only if the body holds by atoms of lower rank: none supports itself."""
        things = [name for name, _ in _parameters(definition)[0]]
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
        return self.scalar(definition.body, replace(_parameters(definition)[1], calls=calls))


def _parameters(definition: Definition) -> tuple[list[tuple[str, str]], Scope]:
    """A name and a sort for each component of each parameter, and the scope of the body."""
    declared: list[tuple[str, str]] = []
    scope = Scope()
    for parameter in definition.parameters:
        own = [(f"p{len(declared) + n}", sort) for n, sort in enumerate(sorts(parameter.type))]
        scope = scope.given(parameter.name, Term(parameter.type, tuple(name for name, _ in own)))
        declared += own
    return declared, scope
