"""Formulas that hold wherever two sets of rules might predict differently. If none can hold, they never do.

Certain rules are compared by what each place holds afterwards, and by their total reward. Rules that are random or
create objects are compared draw by draw: for each binding of a rule's variables, both sides must give every result
the same probability. A state that meets a formula is only a suspect, since different draws can still add up to one
distribution.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import networkx as nx

from rulekit.analysis.forecasts import TOLERANCE
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.encoding import Scope
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.step import Step, improper, unknown_things
from rulekit.analysis.solving.terms import THING, Term, unset
from rulekit.analysis.solving.universe import Universe
from rulekit.analysis.solving.writes import DELETED, REWARD, Place, Write, by_class, writes_of
from rulekit.logic.formulas import Variable
from rulekit.logic.rules import Rule
from rulekit.logic.types import NUMBER


class Side:
    """Some rules of one model, for one action."""

    def __init__(self, step: Step, rules: Sequence[Rule]) -> None:
        prepared = [*map(step.prepared, rules)]
        self.step = step
        self.applies = step.applies(prepared)
        self.certain = _Writes(step, {}, self.applies)
        self.drawn: list[tuple[Rule, list[list[Write]]]] = []
        for rule in prepared:
            outcomes = writes_of(rule, step.encoding.model.schema)
            if rule.stochastic or any(write.place.kind == "note" for write in outcomes[0]):
                self.drawn.append((rule, outcomes))
            else:
                self.certain.add(
                    (write.after(*rule.variables, rule.context) for write in outcomes[0]), step.scope(rule)
                )


class _Writes(NamedTuple):
    """Writes that happen together."""

    step: Step
    by_place: dict[Place, list[tuple[Write, Scope]]]
    allowed: Smt = smt.YES

    def add(self, writes: Iterable[Write], scope: Scope) -> None:
        for write in writes:
            self.by_place.setdefault(write.place, []).append((write, scope))

    def reward(self) -> Smt:
        amounts = sorted(self.step.total(write, scope) for write, scope in self.by_place.get(REWARD, ()))
        return smt.choose(self.allowed, smt.total(amounts, "Real"), "0.0")

    def reward_for(self, binding: Sequence[Smt]) -> Smt:
        """The part of the reward that is given for exactly these objects."""
        amounts = []
        for write, scope in self.by_place.get(REWARD, ()):
            if len(variables := write.objects) == len(binding):
                inner, fit = _bound(self.step, scope, variables, binding)
                tests = tuple(guard for guard in write.guards if guard not in variables)
                amounts.append(smt.choose(fit, self.step.total(write._replace(guards=tests), inner), "0.0"))
        return smt.choose(self.allowed, smt.total(sorted(amounts), "Real"), "0.0")

    def give(self, place: Place, things: Sequence[Smt], value: Smt | None = None) -> Smt:
        """That a write gives the place this value or, without one, any."""
        return self.reach(place, things, lambda given: smt.same(given, value or given))

    def reach(self, place: Place, things: Sequence[Smt], test: Callable[[Smt], Smt]) -> Smt:
        ways = (self.step.happens(write, scope, things, test) for write, scope in self.by_place.get(place, ()))
        return smt.every([self.allowed, smt.either(sorted(ways))])

    def leave(self, place: Place, things: Sequence[Smt], value: Smt, *, exposed: bool) -> Smt:
        """That the place ends with this value. If it is `exposed` to other draws, a fact that is added again
        differs from one that is left alone, since only the first survives a removal."""
        universe = self.step.universe
        if place == REWARD:
            return smt.same(self.reward(), value)
        if place.conflicts or place.kind == "note":
            old = _stored(universe, place, things)[place.component]
            kept = smt.every([smt.negated(self.give(place, things)), smt.same(old, value)])
            return smt.either([self.give(place, things, value), kept])
        held = universe.fact(place.name, things) if place.kind == "fact" else smt.NO
        stays = smt.every([held, smt.negated(self.give(place, things, smt.NO))])
        added = self.give(place, things, smt.YES)
        return smt.same(value, smt.choose(added, "2" if exposed else "1", smt.choose(stays, "1", "0")))


class _Draw(NamedTuple):
    """A random rule at one binding: whether it fires, and for each outcome, its chance and whether it gives
    a given result."""

    fires: Smt
    outcomes: tuple[tuple[Smt, Smt], ...]


def divergences(left: Side, right: Side) -> Iterator[Smt]:
    universe = left.step.universe
    drawn = [_drawn_places(side) for side in (left, right)]
    exposed = {place for places in drawn for own in places.values() for place in own}
    first, second = left.certain, right.certain
    for place in {**first.by_place, **second.by_place}:
        if place == REWARD:
            yield _other_reward(first, second)
            continue
        things, present = unknown_things(universe, "subject", place.subjects)
        value = universe.constant("value", _result_sort(place))
        ends = [side.leave(place, things, value, exposed=place in exposed) for side in (first, second)]
        survive = [smt.negated(first.give(DELETED, [thing])) for thing in things if place != DELETED]
        yield smt.every([present, *survive, smt.differ(*ends)])
    for places, size in _independent_groups(left, right, drawn):
        binding, present = unknown_things(universe, "binding", size)
        draws = [
            Counter(
                _draw(side, *side.drawn[n], binding, places)
                for n, own in written.items()
                if own[0] in places and len(side.drawn[n][0].variables) == size
            )
            for side, written in zip((left, right), drawn)
        ]
        only = [[*(draws[0] - draws[1]).elements()], [*(draws[1] - draws[0]).elements()]]
        if only[0] or only[1]:
            unchanged = _gives_result(_Writes(left.step, {}), places, noise=False)
            gap = smt.apply("abs", smt.apply("-", *(_probability(side, unchanged) for side in only)))
            yield smt.every([present, smt.apply(">", gap, smt.ratio(Fraction(2 * TOLERANCE)))])
            for side in only:
                firing = smt.total(smt.choose(draw.fires, "1", "0") for draw in side)
                yield smt.every([present, smt.apply(">", firing, "1")])


def consistent(side: Side, name: str) -> Smt:
    """That probabilities are in range, and no certain rules conflict: a function of this name gives all they write."""
    writes, universe = side.certain, side.step.universe
    terms = (rule for rule, _ in side.drawn if not rule.fixed_chances)
    strays = [smt.every([side.applies, side.step.fires_where(rule, improper(rule))]) for rule in terms]
    for place in (place for place in writes.by_place if place.conflicts):
        things = [f"s{n}" for n in range(place.subjects)]
        agreed = smt.apply(universe.function((name, place), [THING] * len(things), place.sort), *things)
        stray = writes.reach(place, things, partial(smt.differ, agreed))
        for thing in things:
            stray = universe.exists(thing, tuple(universe.kinds), stray)
        strays.append(stray)
    return smt.negated(smt.either(strays))


def _stored(universe: Universe, place: Place, things: Sequence[Smt]) -> tuple[Smt, ...]:
    if place.kind == "attribute":
        return universe.attribute(things[0], place.name, place.type).stored(place.type)
    return universe.entry(place.name, things).stored(place.type) if place.kind == "function" else unset(place.type)


def _other_reward(first: _Writes, second: _Writes) -> Smt:
    """The totals differ, and so does the part for some objects. The solver may be able to refute either."""
    rewards = (write for side in (first, second) for write, _ in side.by_place.get(REWARD, ()))
    parts = []
    for size in sorted({len(write.objects) for write in rewards}):
        binding, present = unknown_things(first.step.universe, "binding", size)
        parts.append(smt.every([present, smt.differ(first.reward_for(binding), second.reward_for(binding))]))
    return smt.every([smt.differ(first.reward(), second.reward()), smt.either(parts)])


def _drawn_places(side: Side) -> dict[int, list[Place]]:
    """The places that each drawn rule writes, by its number. One that writes none gets `DELETED`, to be grouped."""
    return {
        n: [write.place for writes in outcomes for write in writes] or [DELETED]
        for n, (_, outcomes) in enumerate(side.drawn)
    }


def _independent_groups(
    left: Side, right: Side, drawn: list[dict[int, list[Place]]]
) -> Iterator[tuple[list[Place], int]]:
    """Sets of places that no rule spans, each with the numbers of variables that its rules have."""
    graph: nx.Graph[Place] = nx.Graph()
    sizes: dict[Place, set[int]] = {}
    for side, written in zip((left, right), drawn):
        for n, places in written.items():
            nx.add_path(graph, places)
            sizes.setdefault(places[0], set()).add(len(side.drawn[n][0].variables))
    for component in nx.connected_components(graph):
        for size in sorted({size for place in component for size in sizes.get(place, ())}):
            yield [place for place in graph if place in component], size


def _bound(step: Step, scope: Scope, variables: Sequence[Variable], binding: Sequence[Smt]) -> tuple[Scope, Smt]:
    """The scope with these things for the variables, and that they are of the right classes."""
    fit = []
    for variable, thing in zip(by_class(variables), binding):
        scope = scope.given(variable.name, Term(variable.type, (thing,)))
        fit.append(step.universe.belongs(thing, step.encoding.classes(variable)))
    return scope, smt.every(fit)


def _draw(side: Side, rule: Rule, written: list[list[Write]], binding: Sequence[Smt], places: Sequence[Place]) -> _Draw:
    step = side.step
    scope, fit = _bound(step, step.scope(rule), rule.variables, binding)
    if rule.fixed_chances:
        chances = [smt.ratio(chance) for chance, _ in rule.chances]
    else:
        chances = [step.encoding.term(outcome.chance, scope).widened(NUMBER).parts[0] for outcome in rule.possible]
    outcomes = []
    for chance, outcome, own in zip(chances, rule.possible, written):
        writes = _Writes(step, {})
        writes.add(own, scope)
        outcomes.append((chance, _gives_result(writes, places, noise=outcome.noise)))
    return _Draw(smt.every([side.applies, fit, step.encoding.test(rule.context, scope)]), tuple(sorted(outcomes)))


def _gives_result(writes: _Writes, places: Sequence[Place], *, noise: bool) -> Smt:
    """That the writes give the result in question, which the solver chooses: noise, or a value for each place."""
    universe = writes.step.universe
    noisy = universe.constant("noisy", "Bool")
    if noise:
        return noisy
    return smt.every([smt.negated(noisy), *(_gives_everywhere(writes, place, universe) for place in places)])


def _gives_everywhere(writes: _Writes, place: Place, universe: Universe) -> Smt:
    things = [f"s{n}" for n in range(place.subjects)]
    result = universe.function(("result", place), [THING] * place.subjects, _result_sort(place))
    formula = writes.leave(place, things, smt.apply(result, *things), exposed=True)
    for thing in things:
        formula = universe.forall(thing, tuple(universe.kinds), formula)
    return formula


def _probability(draws: Sequence[_Draw], unchanged: Smt) -> Smt:
    idle = smt.every([unchanged, *(smt.negated(draw.fires) for draw in draws)])
    terms = [
        smt.choose(smt.every([draw.fires, gives]), chance, "0.0") for draw in draws for chance, gives in draw.outcomes
    ]
    return smt.apply("+", "0.0", smt.choose(idle, "1.0", "0.0"), *terms)


def _result_sort(place: Place) -> str:
    return "Int" if place.kind in ("fact", "deleted", "end") else place.sort
