"""Why a condition holds or fails in a state, down to the objects that are responsible."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rulekit.analysis.inflection import listed
from rulekit.analysis.statements import cited, line_of
from rulekit.drawing.words import describe
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import recursive_definitions
from rulekit.logic.nodes import children
from rulekit.logic.partial import defined, may_lack_value
from rulekit.logic.printer import show, show_type, show_value
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import free_variables
from rulekit.runtime.evaluator import Binding
from rulekit.runtime.members import members
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object, State, called

_MOST_REASONS = 4


@dataclass(frozen=True)
class Reason:
    """A condition with its truth, the values and objects that decide it, and the reasons behind those."""

    condition: f.Expr
    holds: bool
    detail: str = ""
    objects: tuple[Object, ...] = ()
    causes: tuple[Reason, ...] = ()
    whole: bool = False
    """Whether the detail says it all, without the condition."""

    @property
    def responsible(self) -> list[Object]:
        """The objects that the deepest reasons name."""
        return [*dict.fromkeys(thing for cause in self.causes for thing in cause.responsible)] or [*self.objects]

    def lines(self) -> Iterator[str]:
        verdict = f"`{show(self.condition)}` {'holds' if self.holds else 'fails'}"
        yield cited(
            self.condition, self.detail if self.whole else f"{verdict}: {self.detail}" if self.detail else verdict
        )
        yield from (f"  {line}" for cause in self.causes for line in cause.lines())

    def plain(self) -> dict[str, Any]:
        return {
            "line": line_of(self.condition),
            "condition": show(self.condition),
            "holds": self.holds,
            "detail": self.detail,
            "objects": [thing.id for thing in self.responsible],
            "causes": [cause.plain() for cause in self.causes],
        }


def binding_in_words(binding: Binding) -> str:
    return ", ".join(f"{name} = {_value_in_words(value)}" for name, value in binding.items())


class Reasoner:
    def __init__(self, model: Model, state: State) -> None:
        self.model = model
        self.state = state
        self._recursive = recursive_definitions(model)

    def value(self, expr: f.Expr, binding: Binding) -> Any:
        return self.model.evaluator.compile(expr)(self.state, binding)

    def reasons(self, condition: f.Expr, binding: Binding) -> list[Reason]:
        """The parts that decide the condition: the first that does so alone, or else all of them."""
        holds = bool(self.value(condition, binding))
        if isinstance(condition, f.And | f.Or):
            agreeing = [part for part in condition.parts if bool(self.value(part, binding)) == holds]
            deciding = agreeing[: 1 if holds == isinstance(condition, f.Or) else _MOST_REASONS]
            return [reason for part in deciding for reason in self.reasons(part, binding)]
        core: f.Expr = condition
        while isinstance(core, f.Not):
            core = core.body
        return [self._detailed(Reason(condition, holds), core, binding)]

    def lacking(self, needed: f.Expr, binding: Binding) -> str:
        """Which term has no value, where a condition that `defined` or `executable` gave fails."""
        for part in f.conjuncts(needed):
            match part:
                case _ if self.value(part, binding):
                    continue
                case f.Compare(_, term, f.Const(value)):
                    return f"`{show(term)}` {'has no value' if value is None else 'is 0'}"
                case f.Exists():
                    return f"`{show(part)}` fails, so there is no least or greatest"
                case f.Not(f.Exists(variables, body)):
                    found = self.model.evaluator.solver(variables, body)(self.state, binding)[0]
                    last = f.conjuncts(body)[-1]
                    return self.lacking(negate(last), found) + f" for {binding_in_words(_only(found, variables))}"
        return "a term has no value"

    def misses(self, variables: Sequence[f.Variable], condition: f.Expr, binding: Binding) -> list[Reason]:
        """Why no binding of the variables meets the condition: what stops those that get furthest through it."""
        for variable in variables:
            if variable.classes and not self._members(variable):
                some = f.Exists((variable,), f.TRUE, span=variable.span)
                return [Reason(some, False, f"the state has no {show_type(variable.type)}")]
        names = [variable.name for variable in variables]
        bindings: list[Binding] = [{name: value for name, value in binding.items() if name not in names}]
        unbound = list(variables)
        if values := [variable for variable in variables if variable.among]:
            needed = {name for variable in values for name in (variable.name, *free_variables(variable))}
            first = tuple(variable for variable in variables if variable.name in needed)
            bindings = [*self.model.evaluator.solver(first, f.TRUE)(self.state, bindings[0])]
            if not bindings:
                return [Reason(f.Exists(first, f.TRUE, span=first[0].span), False, "there are no such values")]
            unbound = [variable for variable in variables if variable not in first]
        for part in f.conjuncts(condition):
            fresh = [variable for variable in unbound if variable.name in free_variables(part)]
            solve = self.model.evaluator.solver(fresh, part)
            if not (further := [solution for known in bindings for solution in solve(self.state, known)]):
                stopped = (r for known in bindings[:_MOST_REASONS] for r in self._stop(part, fresh, known, names))
                return [*stopped][:_MOST_REASONS]
            bindings, unbound = further, [variable for variable in unbound if variable not in fresh]
        return []

    def _stop(self, part: f.Expr, fresh: list[f.Variable], known: Binding, names: list[str]) -> Iterator[Reason]:
        """The failure of a part for each object of a few, or for all at once where it looks one up."""
        looks_up = isinstance(part, f.Atom) or (isinstance(part, f.Compare) and part.op == "=")
        for variable in fresh:
            members = self._members(variable)
            if len(members) == 1 or (len(fresh) == 1 and len(members) <= _MOST_REASONS and not looks_up):
                others = [other for other in fresh if other is not variable]
                for thing in members:
                    yield from self._stop(part, others, {**known, variable.name: thing}, names)
                return
        chosen = {name: known[name] for name in names if name in known}
        if fresh:
            nobody = f"no {listed(show_type(variable.type) for variable in fresh)} fits"
            values = self._values(part, known)
            reasons = [Reason(part, False, f"{nobody}, where {values}" if values else nobody, _objects(part, known))]
        else:
            reasons = self.reasons(part, known)
        for reason in reasons:
            prefix = f"with {binding_in_words(chosen)}" if chosen else ""
            yield replace(reason, detail=", ".join(filter(None, [prefix, reason.detail])))

    def _detailed(self, reason: Reason, core: f.Expr, binding: Binding) -> Reason:
        match core:
            case f.Call(_, arguments) | f.Atom(_, arguments) if any(self._lacks(a, binding) for a in arguments):
                return replace(reason, detail=self._values(core, binding), objects=_objects(core, binding))
            case f.And() | f.Or():
                return replace(reason, causes=tuple(self.reasons(core, binding)))
            case f.Call(name, arguments) if name not in self._recursive:
                definition = self.model.definition_named[name]
                inner = {p.name: self.value(a, binding) for p, a in zip(definition.parameters, arguments)}
                return replace(reason, causes=tuple(self.reasons(definition.body, inner)))
            case f.Call(name, arguments) | f.Atom(name, arguments):
                values = (self.value(argument, binding) for argument in arguments)
                ids = ", ".join(str(value.id) if isinstance(value, Object) else show_value(value) for value in values)
                detail = f"{name}({ids}) is {show_value(bool(self.value(core, binding)))}"
                return replace(reason, detail=detail, objects=_objects(core, binding))
            case f.Exists(variables, body):
                return self._searched(reason, variables, body, binding)
            case f.Forall(variables, body):
                return self._searched(reason, variables, negate(body), binding)
        return replace(reason, detail=self._values(core, binding), objects=_objects(core, binding))

    def _searched(self, reason: Reason, variables: Sequence[f.Variable], wanted: f.Expr, binding: Binding) -> Reason:
        if solutions := self.model.evaluator.solver(variables, wanted)(self.state, binding):
            found = _only(solutions[0], variables)
            things = {name: value for name, value in found.items() if isinstance(value, Object)}
            said = {n: describe(v, with_id=True) if n in things else show_value(v) for n, v in found.items()}
            detail = listed(f"{name} is {words}" for name, words in said.items())
            causes = () if things else tuple(self.reasons(wanted, solutions[0]))
            return replace(reason, detail=detail, objects=tuple(things.values()), causes=causes)
        misses = self.misses(variables, wanted, binding)
        restated = (wanted, f.Exists(tuple(variables), f.TRUE))
        if len(misses) == 1 and not misses[0].causes and misses[0].condition in restated:
            return replace(reason, detail=misses[0].detail, objects=misses[0].objects)
        return replace(reason, causes=tuple(misses))

    def _values(self, condition: f.Expr, binding: Binding) -> str:
        """What the sides of a comparison are, as far as they are known and not plain to see."""
        sides = [*children(condition)] if isinstance(condition, f.Compare | f.In) else []
        known = [s for s in sides if isinstance(s, f.Expr) and free_variables(s) <= binding.keys()]
        if not sides and free_variables(condition) <= binding.keys():
            terms = condition.arguments if isinstance(condition, f.Atom | f.Call) else [condition]
            known = [term for term in terms if self._lacks(term, binding)]
        shown = (side for side in known if not isinstance(side, f.Const) and not _plainly_there(side))
        return " and ".join(self._said(side, binding) for side in shown)

    def _said(self, term: f.Expr, binding: Binding) -> str:
        if (value := self.value(term, binding)) is None and not self.value(defined(term), binding):
            return self.lacking(defined(term), binding)
        return f"`{show(term)}` is {_value_in_words(value)}"

    def _lacks(self, term: f.Expr, binding: Binding) -> bool:
        return may_lack_value(term) and self.value(term, binding) is None

    def _members(self, variable: f.Variable) -> list[Object]:
        return members(self.state, variable.classes, self.model.schema)


def _plainly_there(term: f.Expr) -> bool:
    return isinstance(term, f.Named) and not term.optional


def _only(binding: Binding, variables: Sequence[f.Variable]) -> Binding:
    return {variable.name: binding[variable.name] for variable in variables}


def _objects(condition: f.Expr, binding: Binding) -> tuple[Object, ...]:
    used = free_variables(condition)
    return tuple(value for name, value in binding.items() if name in used and isinstance(value, Object))


def _value_in_words(value: Any) -> str:
    return called(value.cls, value.id) if isinstance(value, Object) else show_value(value)
