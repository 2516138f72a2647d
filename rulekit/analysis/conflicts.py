"""Plausible states, not final, in which a step fails: two effects conflict, or a probability is out of range."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from rulekit.analysis.forecasts import Failure, failure
from rulekit.analysis.plausibility import plausible
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.encoding import Encoding, Scope
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.solver import Solver
from rulekit.analysis.solving.step import Step, improper, unknown_things
from rulekit.analysis.solving.terms import THING, Term
from rulekit.analysis.solving.universe import TooLargeError, Universe
from rulekit.analysis.solving.writes import Place, Write, writes_of
from rulekit.analysis.witnesses import shrunk, variations
from rulekit.logic.formulas import Apply, Attr, Call, Compare, Const, Expr, Var, all_of
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Rule
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import free_variables
from rulekit.logic.types import INT, NUMBER
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_EFFORT, _EFFORT_PER_RULE = 500_000, 50_000
_MOST_FOR_ONE_PLACE = 5
_GUESSES = 200
"""How many states near one in which a later stage fails are tried as the start of the step."""
_MOST_GUESSED_OBJECTS = 12
"""In a larger state, the joint outcomes of one guess can take seconds."""
_SIZES = (None, 2, 3, 8)
"""States of any size and, where that settles nothing, those with at most so many objects of each class."""

_Writer = tuple[int, Write, Scope]
"""A rule's number, and one of its writes with all that guards it."""


class Conflict(NamedTuple):
    error: Failure
    state: State
    action: Action
    rules: tuple[int, ...]


def conflicts(model: Model, schema: Schema) -> list[Conflict]:
    """One for each rule, or pair of rules, that can conflict, up to a few for each action and component."""
    found: dict[tuple[type, tuple[int, ...]], Conflict] = {}
    with suppress(TooLargeError):
        for size in _SIZES:
            answers = list(_ConflictSearch(model, Universe(schema, [model], size)).conflicts())
            for conflict in filter(None, answers):
                found.setdefault((type(conflict.error), conflict.rules), conflict)
            if None not in answers and (found or size is None):
                break
    return [*found.values()]


class _ConflictSearch:
    """One question for each action and component, whose size grows with the rules and not with their pairs."""

    def __init__(self, model: Model, universe: Universe) -> None:
        self.model = model
        self.universe = universe
        self.encoding = Encoding(model, self.universe)
        self.solver = Solver(self.universe, _EFFORT + _EFFORT_PER_RULE * len(model.rules))
        going_on = smt.negated(self.encoding.ended())
        self.considered = smt.every([self.encoding.test(plausible(model), Scope()), going_on])
        self._is_plausible = model.evaluator.compile(plausible(model))

    def conflicts(self) -> Iterator[Conflict | None]:
        """None stands for a question that the solver did not settle."""
        for action in self.model.schema.action_named:
            step = Step(self.encoding, action)
            for stage in self.model.stages_of(action):
                yield from self._in_stage(step, stage, smt.every([self.considered, step.comes_unchanged_to(stage)]))
                if (later := step.for_stage(stage)) is not step:  # A state that it reads is tried as the step's start.
                    yield from self._in_stage(later, stage, smt.YES)

    def _in_stage(self, step: Step, stage: int, considered: Smt) -> Iterator[Conflict | None]:
        own = ((n, rule) for n, rule in enumerate(self.model.rules) if rule.stage == stage)
        rules = {n: step.prepared(rule) for n, rule in own if rule.trigger(step.action)}
        considered = smt.every([considered, step.applies([*rules.values()])])
        for place, writers in self._writers(step, rules).items():
            if place.conflicts:
                yield from self._conflicts_at(place, step, writers, considered)
        for number, rule in rules.items():
            if _computes_chances(rule):
                question = smt.every([considered, step.fires_where(rule, all_of([_usual(rule), improper(rule)]))])
                answer = self.solver.find(question, step.arguments)
                if answer.state:
                    yield self._shown((number,), answer.state, Action(step.action, answer.values))
                elif not answer.impossible:
                    yield None

    def _conflicts_at(
        self, place: Place, step: Step, writers: list[_Writer], considered: Smt
    ) -> Iterator[Conflict | None]:
        things, present = unknown_things(self.universe, "subject", place.subjects)
        values = [self.universe.constant(("value", n), place.sort) for n in (0, 1)]
        picks = [self.universe.constant(("rule", n), "Int") for n in (0, 1)]

        def gives(side: int, group: list[_Writer]) -> Smt:
            happens = partial(step.happens, things=things, test=partial(smt.same, values[side]))
            return smt.either(smt.every([smt.same(picks[side], str(n)), happens(w, scope)]) for n, w, scope in group)

        clash = smt.either(smt.every([gives(0, first), gives(1, second)]) for first, second in _rivals(writers))
        question = [considered, present, smt.differ(*values), smt.apply("<=", *picks), clash]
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

    def _writers(self, step: Step, rules: dict[int, Rule]) -> dict[Place, list[_Writer]]:
        writers: dict[Place, list[_Writer]] = {}
        for number, rule in rules.items():
            for n, (outcome, writes) in enumerate(zip(rule.possible, writes_of(rule, self.model.schema, number))):
                # The draw is an uninterpreted call on the rule's variables, so that each firing has its own.
                drawn: list[Expr] = [Call("", tuple(Var(v.name) for v in rule.variables))] * rule.stochastic
                drawn += [Compare(">", outcome.term, Const(0))] if outcome.term else []
                scope = replace(step.scope(rule), calls={"": partial(self._draws, number, n)})
                for write in writes:
                    guarded = write.after(*rule.variables, rule.context, *drawn)
                    writers.setdefault(write.place, []).append((number, guarded, scope))
        return writers

    def _draws(self, rule: int, outcome: int, *binding: Smt) -> Smt:
        drawn = self.universe.function(("drawn", rule), [THING] * len(binding), "Int")
        return smt.same(smt.apply(drawn, *binding), str(outcome))

    def _shown(self, rules: tuple[int, ...], state: State, action: Action) -> Conflict | None:
        """The conflict as the evaluator sees it, in as small a state as shows it."""
        own = tuple(self.model.rules[n] for n in rules)
        earlier = replace(self.model, rules=self.model.before(own[0].stage))
        model = replace(self.model, rules=earlier.rules + own)

        def shows(part: State) -> bool:
            fails = failure(model, part, action) and failure(self.model, part, action)
            if fails and earlier.rules and (failure(earlier, part, action) or not self._is_plausible(part)):
                return False
            return bool(fails) and not model.evaluator.ended(part)

        guesses = earlier.rules and len(state.objects) <= _MOST_GUESSED_OBJECTS
        near = islice(variations(state, self.universe.schema, Random(0)), _GUESSES if guesses else 0)
        if (start := next(filter(shows, chain([state], near)), None)) is None:
            return None
        small = shrunk(start, self.universe.schema, action, shows)
        error = failure(model, small, action)
        return Conflict(error, small, action, rules) if error else None


def _computes_chances(rule: Rule) -> bool:
    """A probability that is only read from the state is for the data to keep in range."""
    terms = (outcome.term for outcome in rule.outcomes if outcome.spelling != "else")
    return any(term and not isinstance(term, Attr | Apply) for term in terms)


def _usual(rule: Rule) -> Expr:
    """That the probabilities read no negative value, and no `number` above 1."""
    chances = [outcome.chance for outcome in rule.possible]
    known = {*(variable.name for variable in rule.variables), *rule.triggers[0].arguments}
    read = [n for c in chances for n in walk(c) if isinstance(n, Attr | Apply) and free_variables(n) <= known]
    usual = [Compare(">=", term, Const(0)) for term in read if term.type in (INT, NUMBER)]
    usual += [Compare("<=", term, Const(1)) for term in read if term.type == NUMBER]
    return all_of(usual)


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
