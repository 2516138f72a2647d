"""An action in an unknown state: when it applies, when its rules fire, and when their writes happen."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from fractions import Fraction
from functools import partial, reduce

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.encoding import Encoding, Scope
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.terms import THING, Term, sorts
from rulekit.analysis.solving.universe import Universe
from rulekit.analysis.solving.writes import Picked, Write
from rulekit.logic.checking import PROBABILITY_SLACK
from rulekit.logic.formulas import TRUE, Add, Compare, Const, Exists, Expr, Not, Or, Var, Variable, all_of, any_of
from rulekit.logic.normalize import executable, for_action, unnested
from rulekit.logic.numbers import exact
from rulekit.logic.partial import defined
from rulekit.logic.rules import Choose, Effect, Rule
from rulekit.logic.substitution import rename_apart, substitute
from rulekit.logic.types import NUMBER, Objects


class Step:
    """An action with unknown arguments, taken in an unknown state under one model."""

    def __init__(self, encoding: Encoding, action: str) -> None:
        self.encoding = encoding
        self.universe = encoding.universe
        self.action = action
        self.arguments = unknown_arguments(self.universe, action)
        self._declared = encoding.model.schema.action_named.get(action)
        self.allowed = self._allowed()
        """That the model knows the action, and that its arguments fit and its `requires` holds."""

    def unguarded(self) -> "Step":
        """The step as if the action's `requires` always held."""
        step = copy(self)
        step.allowed = smt.YES
        return step

    def prepared(self, rule: Rule) -> Rule:
        """The rule with the action's constants written in, and with no variable that hides another."""
        assert self._declared
        return rename_apart(for_action(rule, self._declared), {*self.scope(rule).values})

    def scope(self, rule: Rule) -> Scope:
        trigger = rule.trigger(self.action)
        return Scope(dict(zip(trigger.arguments if trigger else (), self.arguments)))

    def fires(self, rule: Rule) -> Smt:
        return smt.every([self.allowed, self.fires_where(self.prepared(rule), TRUE)])

    def fires_where(self, rule: Rule, condition: Expr) -> Smt:
        """That a binding meets both a prepared rule's context and the condition."""
        return self.encoding.test(Exists(rule.variables, all_of([rule.context, condition])), self.scope(rule))

    def comes_unchanged_to(self, stage: int) -> Smt:
        """That no rule of an earlier stage fires, so that this one reads the first state."""
        earlier = (rule for rule in self.encoding.model.before(stage) if rule.trigger(self.action))
        return smt.negated(smt.either(map(self.fires, earlier)))

    def for_stage(self, stage: int) -> "Step":
        """The step for the rules of a stage. After the first, the unknown state is the one that they read."""
        if stage <= min(self.encoding.model.stages_of(self.action), default=stage):
            return self
        step = copy(self)
        step.allowed = arguments_present(self.universe, self.action)
        return step

    def applies(self, rules: Sequence[Rule]) -> Smt:
        """That the action is allowed, and that no firing of these prepared rules reads what is undefined."""
        failing = (self.fires_where(rule, any_of(ways)) for rule in rules if (ways := [*_undefined(rule)]))
        return smt.every([self.allowed, *map(smt.negated, failing)])

    def happens(self, write: Write, scope: Scope, things: Sequence[Smt], test: Callable[[Smt], Smt]) -> Smt:
        """That the write reaches these things with a value that passes the test."""
        if not write.guards:
            subjects = [self.encoding.term(subject, scope).parts[0] for subject in write.subjects]
            given = self.encoding.term(write.value, scope).stored(write.place.type)[write.place.component]
            return smt.every([smt.all_same(subjects, things), test(given)])
        guard = write.guards[0]
        rest = partial(self.happens, write._replace(guards=write.guards[1:]), things=things, test=test)
        if isinstance(guard, Picked):
            return rest(self._picked(guard, scope))
        if not isinstance(guard, Variable):
            return smt.every([self.encoding.test(guard, scope), rest(scope)])
        if Var(guard.name) not in write.subjects:
            return self.encoding.exists([guard], scope, rest)
        thing = things[write.subjects.index(Var(guard.name))]  # Only one binding can matter.
        body = rest(scope.given(guard.name, Term(guard.type, (thing,))))
        return smt.every([self.universe.belongs(thing, self.encoding.classes(guard)), body])

    def total(self, write: Write, scope: Scope) -> Smt:
        """The write's values, added up over all its bindings."""
        if not write.guards:
            return self.encoding.term(write.value, scope).widened(NUMBER).parts[0]
        guard, rest = write.guards[0], write._replace(guards=write.guards[1:])
        if isinstance(guard, Picked):
            return self.total(rest, self._picked(guard, scope))
        if not isinstance(guard, Variable):
            return smt.choose(self.encoding.test(guard, scope), self.total(rest, scope), "0.0")
        return self.encoding.total(guard, scope, partial(self.total, rest), "Real")

    def _picked(self, pick: Picked, scope: Scope) -> Scope:
        type, things = pick.variable.type, [scope.values[variable.name].parts[0] for variable in pick.around]
        functions = (
            self.universe.function((pick.key, len(things), n), [THING] * len(things), sort)
            for n, sort in enumerate(sorts(type))
        )
        return scope.given(pick.variable.name, Term(type, tuple(smt.apply(each, *things) for each in functions)))

    def _allowed(self) -> Smt:
        if (declared := self._declared) is None:
            return smt.NO
        pairs = list(zip(declared.parameters, self.arguments))
        scope = Scope({parameter.name: argument for parameter, argument in pairs})
        fit = [self.universe.belongs(term.parts[0], self.encoding.classes(p)) for p, term in pairs if p.classes]
        requires = self.encoding.test(substitute(declared.requires, declared.constant_named), scope)
        return smt.every([arguments_present(self.universe, self.action), *fit, requires])


def improper(rule: Rule) -> Expr:
    """That the probabilities of a firing are no distribution."""
    chances = [outcome.chance for outcome in rule.possible]
    ranges = [(chance, Fraction(0), Fraction(1)) for chance in chances]
    ranges.append((reduce(Add, chances), 1 - PROBABILITY_SLACK, 1 + PROBABILITY_SLACK))
    return any_of(
        Or((Compare("<", term, Const(exact(low))), Compare(">", term, Const(exact(high)))))
        for term, low, high in ranges
    )


def _undefined(rule: Rule) -> Iterator[Expr]:
    """The conditions under which a firing reads what is undefined."""
    for outcome in rule.possible:
        if (needed := defined(outcome.chance)) != TRUE:
            yield Not(needed)
        can_happen = Compare("!=", outcome.term, Const(0)) if outcome.term else TRUE
        yield from (all_of([can_happen, way]) for way in _failures(outcome.effects))


def _failures(effects: Sequence[Effect]) -> Iterator[Expr]:
    """As `executable` says, but a `choose` stays a quantifier, since its range may depend on the state."""
    for variables, condition, effect in unnested(effects):
        ways: list[Expr] = []
        if isinstance(effect, Choose):
            ways = [Exists(effect.variables, all_of([effect.condition, way])) for way in _failures(effect.effects)]
            effect = Choose(effect.variables, TRUE, ())
        ways += [Not(needed)] if (needed := executable(effect)) != TRUE else []
        yield from (Exists(variables, all_of([condition, way])) for way in ways)


def unknown_arguments(universe: Universe, action: str) -> tuple[Term, ...]:
    return tuple(
        Term(p.type, tuple(universe.constant(("argument", n, k), sort) for k, sort in enumerate(sorts(p.type))))
        for n, p in enumerate(universe.schema.action_named[action].parameters)
    )


def arguments_present(universe: Universe, action: str) -> Smt:
    """That the objects which the action is applied to are in the state."""
    arguments = unknown_arguments(universe, action)
    return smt.every(
        universe.present(parts[0], universe.classes(type)) for type, parts, _ in arguments if isinstance(type, Objects)
    )


def unknown_things(universe: Universe, role: str, count: int) -> tuple[list[Smt], Smt]:
    """Constants for objects, and the formula that they are in the state."""
    things = [universe.constant((role, n), THING) for n in range(count)]
    return things, smt.every(universe.present(thing, tuple(universe.kinds)) for thing in things)
