"""Formulas that hold wherever two sets of rules might predict differently. If none can hold, they never do.

Certain rules are compared by what each place holds afterwards. Random rules are compared draw by draw:
for each binding of a rule's variables, both sides must give every result the same probability. A state that
meets a formula is only a suspect, since different draws can still add up to one distribution.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import networkx as nx

from rulekit.analysis.forecasts import TOLERANCE
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.encoding import Scope
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.universe import THING, Term, Universe
from rulekit.analysis.solving.writes import DELETED, Place, Step, Write, unknown_things
from rulekit.logic.rules import Rule


class Side(NamedTuple):
    step: Step
    rules: Sequence[Rule]


class _Writes(NamedTuple):
    """Writes that happen together."""

    step: Step
    by_place: dict[Place, list[tuple[Write, Scope]]]
    allowed: Smt = smt.YES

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
        if place.kind == "attribute":
            old = universe.attribute(things[0], place.name, place.type).parts[place.component]
            kept = smt.every([smt.negated(self.give(place, things)), smt.same(old, value)])
            return smt.either([self.give(place, things, value), kept])
        held = universe.fact(place.name, things) if place.kind == "fact" else smt.NO
        stays = smt.every([held, smt.negated(self.give(place, things, smt.NO))])
        added = self.give(place, things, smt.YES)
        return smt.same(value, smt.choose(added, "2" if exposed else "1", smt.choose(stays, "1", "0")))


class _Draw(NamedTuple):
    """A random rule at one binding: whether it fires, and for each outcome, whether it gives a given result."""

    fires: Smt
    outcomes: tuple[tuple[Fraction, Smt], ...]


def divergences(left: Side, right: Side) -> Iterator[Smt]:
    universe = left.step.universe
    drawn = [_drawn_places(side) for side in (left, right)]
    exposed = {place for places in drawn for own in places.values() for place in own}
    first, second = _certain(left), _certain(right)
    for place in {**first.by_place, **second.by_place}:
        things, present = unknown_things(universe, "subject", place.subjects)
        value = universe.constant("value", _result_sort(place))
        ends = [side.leave(place, things, value, exposed=place in exposed) for side in (first, second)]
        survive = [smt.negated(first.give(DELETED, [thing])) for thing in things if place != DELETED]
        yield smt.every([present, *survive, smt.differ(*ends)])
    for places, size in _independent_groups(left, right, drawn):
        binding, present = unknown_things(universe, "binding", size)
        draws = [
            Counter(
                _draw(side.step, side.rules[n], binding, places)
                for n, own in written.items()
                if own[0] in places and len(side.rules[n].variables) == size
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
    """That the certain rules do not conflict: some function, of this name, gives all that they write."""
    writes, universe = _certain(side), side.step.universe
    strays = []
    for place in (place for place in writes.by_place if place.kind == "attribute"):
        agreed = smt.apply(universe.function((name, place), [THING], place.sort), "s0")
        stray = writes.reach(place, ["s0"], partial(smt.differ, agreed))
        strays.append(universe.exists("s0", tuple(universe.kinds), stray))
    return smt.negated(smt.either(strays))


def _certain(side: Side) -> _Writes:
    by_place: dict[Place, list[tuple[Write, Scope]]] = {}
    for rule in side.rules:
        if not rule.stochastic:
            for write in side.step.writes(rule, rule.chances[0][1]):
                guarded = write._replace(guards=(*rule.variables, rule.context, *write.guards))
                by_place.setdefault(write.place, []).append((guarded, side.step.scope(rule)))
    return _Writes(side.step, by_place, side.step.allowed)


def _drawn_places(side: Side) -> dict[int, list[Place]]:
    """The places that each random rule writes, by its number. One that writes none gets `DELETED`, to be grouped."""
    return {
        n: [write.place for _, outcome in rule.chances for write in side.step.writes(rule, outcome)] or [DELETED]
        for n, rule in enumerate(side.rules)
        if rule.stochastic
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
            sizes.setdefault(places[0], set()).add(len(side.rules[n].variables))
    for component in nx.connected_components(graph):
        for size in sorted({size for place in component for size in sizes.get(place, ())}):
            yield [place for place in graph if place in component], size


def _draw(step: Step, rule: Rule, binding: Sequence[Smt], places: Sequence[Place]) -> _Draw:
    scope, fit = step.scope(rule), []
    for variable, thing in zip(sorted(rule.variables, key=lambda variable: sorted(variable.classes)), binding):
        scope = scope.given(variable.name, Term(variable.type, (thing,)))
        fit.append(step.universe.belongs(thing, step.encoding.classes(variable)))
    outcomes = []
    for chance, outcome in rule.chances:
        writes = _Writes(step, {})
        for write in step.writes(rule, outcome):
            writes.by_place.setdefault(write.place, []).append((write, scope))
        outcomes.append((chance, _gives_result(writes, places, noise=outcome.noise)))
    fires = smt.every([step.allowed, *fit, step.encoding.scalar(rule.context, scope)])
    return _Draw(fires, tuple(sorted(outcomes)))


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
        smt.choose(smt.every([draw.fires, gives]), smt.ratio(chance), "0.0")
        for draw in draws
        for chance, gives in draw.outcomes
    ]
    return smt.apply("+", "0.0", smt.choose(idle, "1.0", "0.0"), *terms)


def _result_sort(place: Place) -> str:
    return place.sort if place.kind == "attribute" else "Int"
