"""Plausible states, not final, in which two effects give one component different values."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from rulekit.analysis.forecasts import forecast
from rulekit.analysis.plausibility import plausible
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.encoding import Encoding, Scope
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.solver import Solver
from rulekit.analysis.solving.universe import THING, Term, TooLargeError, Universe
from rulekit.analysis.solving.writes import Place, Step, Write, unknown_things
from rulekit.analysis.witnesses import shrunk
from rulekit.logic.formulas import Call, Const, Var
from rulekit.logic.schema import Schema
from rulekit.logic.types import INT
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_EFFORT, _EFFORT_PER_RULE = 500_000, 50_000
_MOST_FOR_ONE_PLACE = 5
_SIZES = (None, 3, 8)
"""States of any size and, where that settles nothing, those with at most so many objects of each class."""

_Writer = tuple[int, Write, Scope]
"""A rule's number, and one of its writes with all that guards it."""


class Conflict(NamedTuple):
    error: ConflictError
    state: State
    action: Action
    rules: tuple[int, ...]


def conflicts(model: Model, schema: Schema) -> list[Conflict]:
    """One for each rule, or pair of rules, that can conflict, up to a few for each action and component."""
    found: dict[tuple[int, ...], Conflict] = {}
    with suppress(TooLargeError):
        for size in _SIZES:
            answers = list(_Hunt(model, Universe(schema, size)).conflicts())
            for conflict in filter(None, answers):
                found.setdefault(conflict.rules, conflict)
            if None not in answers and (found or size is None):
                break
    return [*found.values()]


class _Hunt:
    """One question for each action and component, whose size grows with the rules and not with their pairs."""

    def __init__(self, model: Model, universe: Universe) -> None:
        self.model = model
        self.universe = universe
        self.encoding = Encoding(model, self.universe)
        self.solver = Solver(self.universe, _EFFORT + _EFFORT_PER_RULE * len(model.rules))
        going_on = smt.negated(self.encoding.ended())
        self.considered = smt.every([self.encoding.scalar(plausible(model), Scope()), going_on])

    def conflicts(self) -> Iterator[Conflict | None]:
        """None stands for a question that the solver did not settle."""
        for action in self.model.schema.action_named:
            step = Step(self.encoding, action)
            for place, writers in self._writers(step).items():
                if place.kind == "attribute":
                    yield from self._conflicts_at(place, step, writers)

    def _conflicts_at(self, place: Place, step: Step, writers: list[_Writer]) -> Iterator[Conflict | None]:
        things, present = unknown_things(self.universe, "subject", 1)
        values = [self.universe.constant(("value", n), place.sort) for n in (0, 1)]
        picks = [self.universe.constant(("rule", n), "Int") for n in (0, 1)]

        def gives(side: int, group: list[_Writer]) -> Smt:
            happens = partial(step.happens, things=things, test=partial(smt.same, values[side]))
            return smt.either(smt.every([smt.same(picks[side], str(n)), happens(w, scope)]) for n, w, scope in group)

        clash = smt.either(smt.every([gives(0, first), gives(1, second)]) for first, second in _rivals(writers))
        question = [self.considered, present, step.allowed, smt.differ(*values), smt.apply("<=", *picks), clash]
        unknowns = [*step.arguments, *(Term(INT, (pick,)) for pick in picks)]
        for _ in range(_MOST_FOR_ONE_PLACE):
            answer = self.solver.find(smt.every(question), unknowns)
            if answer.state is None:
                yield from () if answer.impossible else [None]
                return
            arguments, pair = answer.values[:-2], answer.values[-2:]
            rules = tuple(n for n in range(len(self.model.rules)) if n in pair)
            yield self._shown(rules, answer.state, Action(step.action, arguments))
            question.append(smt.negated(smt.all_same(picks, [*map(str, pair)])))

    def _writers(self, step: Step) -> dict[Place, list[_Writer]]:
        writers: dict[Place, list[_Writer]] = {}
        for number, rule in enumerate(self.model.rules):
            for n, (_, outcome) in enumerate(rule.chances if rule.trigger(step.action) else ()):
                # That a firing draws this outcome is put as a call, so that it sees the firing's own binding.
                drawn = [Call("", tuple(Var(variable.name) for variable in rule.variables))] * rule.stochastic
                scope = replace(step.scope(rule), calls={"": partial(self._draws, number, n)})
                for write in step.writes(rule, outcome):
                    guarded = write._replace(guards=(*rule.variables, rule.context, *drawn, *write.guards))
                    writers.setdefault(write.place, []).append((number, guarded, scope))
        return writers

    def _draws(self, rule: int, outcome: int, *binding: Smt) -> Smt:
        luck = self.universe.function(("luck", rule), [THING] * len(binding), "Int")
        return smt.same(smt.apply(luck, *binding), str(outcome))

    def _shown(self, rules: tuple[int, ...], state: State, action: Action) -> Conflict | None:
        """The conflict as the evaluator sees it, in as small a state as shows it."""
        model = replace(self.model, rules=tuple(self.model.rules[n] for n in rules))

        def shows(part: State) -> bool:
            return isinstance(forecast(model, part, action), ConflictError) and not model.evaluator.ended(part)

        small = shrunk(state, self.universe.schema, action, shows)
        error = forecast(model, small, action)
        return Conflict(error, small, action, rules) if isinstance(error, ConflictError) else None


def _rivals(writers: list[_Writer]) -> list[tuple[list[_Writer], list[_Writer]]]:
    """Pairs of groups that hold every two writers that may meet.

    Writers that ask different values of one attribute of their subject, as the rules of a state machine do, never
    meet. The solver would find that out a pair at a time.
    """
    demands = [write.demands() for _, write, _ in writers]
    values = Counter(name for name, _ in dict.fromkeys(item for demand in demands for item in demand.items()))
    telling = max(values, key=values.__getitem__, default="")
    groups: dict[Const | None, list[_Writer]] = {}
    for writer, demand in zip(writers, demands):
        groups.setdefault(demand.get(telling), []).append(writer)
    free = groups.pop(None, [])
    bound = list(chain(*groups.values()))
    return [(group, group) for group in groups.values()] + [(free, writers), (bound, free)]
