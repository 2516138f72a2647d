"""Effects taken apart into writes, each to one component or fact, and when a write happens."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Literal, NamedTuple

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.encoding import Encoding, Scope
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.universe import THING, Term, Universe, sorts
from rulekit.logic.formulas import FALSE, TRUE, Add, Attr, Compare, Const, Expr, Index, Sub, Var, Variable, conjuncts
from rulekit.logic.rules import Assign, Delete, Effect, ForEach, Outcome, Rule, SetFact, When
from rulekit.logic.types import BOOL, Objects, ValueType
from rulekit.runtime.effects import written_zeros


class Place(NamedTuple):
    """What can change: a component of an attribute, the facts of a relation, or whether an object is deleted."""

    kind: Literal["attribute", "fact", "deleted"]
    name: str = ""
    type: ValueType = BOOL
    component: int = 0
    subjects: int = 1

    @property
    def sort(self) -> str:
        return sorts(self.type)[0]


DELETED = Place("deleted")

Guards = tuple[Variable | Expr, ...]
"""Variables to bind and conditions to meet, outermost first."""


class Write(NamedTuple):
    """For each binding that gets through the guards, `place` of the subjects takes `value`."""

    place: Place
    guards: Guards
    subjects: tuple[Expr, ...]
    value: Expr

    def demands(self) -> dict[str, Const]:
        """The attributes of the first subject that the guards equate with constants."""
        demanded: dict[str, Const] = {}
        for guard in reversed(self.guards):
            if isinstance(guard, Variable):
                if Var(guard.name) == self.subjects[0]:
                    break  # Further out, the name is another object's.
                continue
            for test in conjuncts(guard):
                match test:
                    case Compare("=", Attr(owner, name), Const() as value) if owner == self.subjects[0]:
                        demanded[name] = value
        return demanded


class Step:
    """An action with unknown arguments, taken in an unknown state under one model."""

    def __init__(self, encoding: Encoding, action: str) -> None:
        self.encoding = encoding
        self.universe = encoding.universe
        self.action = action
        self.arguments = unknown_arguments(self.universe, action)
        self.allowed = self._allowed()
        """That the model knows the action, and that its arguments fit and its `requires` holds."""

    def unguarded(self) -> "Step":
        """The step as if the action always applied."""
        step = copy(self)
        step.allowed = smt.YES
        return step

    def scope(self, rule: Rule) -> Scope:
        trigger = rule.trigger(self.action)
        return Scope(dict(zip(trigger.arguments if trigger else (), self.arguments)))

    def fires(self, rule: Rule) -> Smt:
        def meets(scope: Scope) -> Smt:
            return self.encoding.scalar(rule.context, scope)

        return smt.every([self.allowed, self.encoding.exists(rule.variables, self.scope(rule), meets)])

    def writes(self, rule: Rule, outcome: Outcome) -> list[Write]:
        """The writes of one outcome, guarded only by what the outcome itself says."""
        scope = self.scope(rule)
        for variable in rule.variables:
            _, scope = scope.bound(variable)
        return [write for effect in outcome.effects for write in self._writes(effect, (), scope)]

    def happens(self, write: Write, scope: Scope, things: Sequence[Smt], test: Callable[[Smt], Smt]) -> Smt:
        """That the write reaches these things with a value that passes the test."""
        if not write.guards:
            subjects = [self.encoding.scalar(subject, scope) for subject in write.subjects]
            given = self.encoding.scalar(write.value, scope)
            return smt.every([smt.all_same(subjects, things), test(given)])
        guard, rest = write.guards[0], write._replace(guards=write.guards[1:])
        if not isinstance(guard, Variable):
            return smt.every([self.encoding.scalar(guard, scope), self.happens(rest, scope, things, test)])
        shadowed = any(isinstance(later, Variable) and later.name == guard.name for later in rest.guards)
        if shadowed or Var(guard.name) not in write.subjects:
            return self.encoding.exists([guard], scope, lambda inner: self.happens(rest, inner, things, test))
        thing = things[write.subjects.index(Var(guard.name))]  # Only one binding can matter.
        body = self.happens(rest, scope.given(guard.name, Term(guard.type, (thing,))), things, test)
        return smt.every([self.universe.belongs(thing, self.encoding.classes(guard)), body])

    def _allowed(self) -> Smt:
        declared = self.encoding.model.schema.action_named.get(self.action)
        if declared is None:
            return smt.NO
        pairs = list(zip(declared.parameters, self.arguments))
        scope = Scope({parameter.name: argument for parameter, argument in pairs})
        fit = [self.universe.belongs(term.parts[0], self.encoding.classes(p)) for p, term in pairs if p.classes]
        return smt.every(
            [arguments_present(self.universe, self.action), *fit, self.encoding.scalar(declared.requires, scope)]
        )

    def _writes(self, effect: Effect, guards: Guards, scope: Scope) -> Iterator[Write]:
        match effect:
            case When(inner, condition):
                yield from self._writes(inner, (*guards, condition), scope)
            case ForEach(variables, effects):
                for variable in variables:
                    _, scope = scope.bound(variable)
                for inner in effects:
                    yield from self._writes(inner, (*guards, *variables), scope)
            case SetFact(atom, holds):
                place = Place("fact", atom.relation, subjects=len(atom.arguments))
                yield Write(place, guards, atom.arguments, TRUE if holds else FALSE)
            case Delete(target):
                yield Write(DELETED, guards, (target,), TRUE)
            case Assign():
                yield from self._assignments(effect, guards, scope)

    def _assignments(self, effect: Assign, guards: Guards, scope: Scope) -> Iterator[Write]:
        target = effect.target
        field = target.vector if isinstance(target, Index) else target
        assert isinstance(field, Attr)
        type, parts = self.encoding.term(field, scope)
        assert not isinstance(type, Objects)
        value = {":=": effect.value, "+=": Add(target, effect.value), "-=": Sub(target, effect.value)}[effect.op]
        values = {target.index: value} if isinstance(target, Index) else {0: value}
        if target is field and len(parts) > 1:
            values = {n: Index(value, n) for n in range(len(parts))}
        untouched = written_zeros(effect.value) if effect.op != ":=" else set()
        for n, component in values.items():
            if untouched.isdisjoint({n, None}):
                yield Write(Place("attribute", field.name, type, n), guards, (field.owner,), component)


def unknown_arguments(universe: Universe, action: str) -> tuple[Term, ...]:
    return tuple(
        Term(p.type, tuple(universe.constant(("argument", n, k), sort) for k, sort in enumerate(sorts(p.type))))
        for n, p in enumerate(universe.schema.action_named[action].parameters)
    )


def arguments_present(universe: Universe, action: str) -> Smt:
    """That the objects which the action is applied to are in the state."""
    arguments = unknown_arguments(universe, action)
    return smt.every(
        universe.present(parts[0], universe.classes(type)) for type, parts in arguments if isinstance(type, Objects)
    )


def unknown_things(universe: Universe, role: str, count: int) -> tuple[list[Smt], Smt]:
    """Constants for objects, and the formula that they are in the state."""
    things = [universe.constant((role, n), THING) for n in range(count)]
    return things, smt.every(universe.present(thing, tuple(universe.kinds)) for thing in things)
