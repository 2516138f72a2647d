"""The search for a state on which two models disagree.

The solver first looks among all states. Where that settles nothing it looks among those with at most 1, 2,
3, ... objects of each class, and with as many as the rules compare counts with. Last, states built from the rules'
conditions are varied at random. A difference counts only once the evaluator shows it, and a conflict in one model
alone only in a plausible state.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from random import Random
from typing import NamedTuple

from rulekit.analysis.comparing.sizes import mentioned_sizes, with_small_counts
from rulekit.analysis.comparing.stages import stage_divergences
from rulekit.analysis.conflicts import conflicts
from rulekit.analysis.forecasts import Failure, agree, trial
from rulekit.analysis.plausibility import plausible
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.divergence import Side, consistent, divergences
from rulekit.analysis.solving.encoding import Encoding, Scope
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.solver import Solver
from rulekit.analysis.solving.step import Step, arguments_present, unknown_arguments
from rulekit.analysis.solving.universe import TooLargeError, Universe
from rulekit.analysis.witnesses import enlarged, shrunk, variations
from rulekit.logic.schema import Schema
from rulekit.logic.topics import ENDINGS, Topic
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_EFFORT = 5_000_000
_SIZES = (1, 2, 3, 5, 8, 13)
_LARGEST_SOLVED = 40
_ENLARGED_STATES = 400
_VARIED_RULES, _VARIATIONS = 40, 2_000


class Case(NamedTuple):
    state: State
    action: Action | None


class DifferenceSearch:
    """After `run`, the models are proved equal if nothing is `found` and no topic is `open`."""

    def __init__(self, left: Model, right: Model, schema: Schema) -> None:
        self.models = left, right
        self.schema = schema
        self.open: list[Topic] = [ENDINGS, *schema.action_named]
        self.found: dict[Topic, Case] = {}
        self.objects = 0
        """No state with at most this many objects of each class tells the models apart."""
        self.states = 0
        """How many more states were tried one by one."""
        self.excused = False
        """Whether a state was left out in which just one model has a conflict, since it is not plausible."""
        self._candidates: dict[Case, None] = {}
        self._plausible = plausible(left)
        self._is_plausible = left.evaluator.compile(self._plausible)

    def run(self) -> None:
        with suppress(TooLargeError):
            self.open = self._ask(None, filtered=False)
            self.open = self._ask(None) if self._candidates and self.open else self.open
            for size in _SIZES:
                if self.found or not self.open:
                    break
                if not self._ask(size):
                    self.objects = size
                elif size >= _SIZES[2]:  # More objects would only bring the same candidates, more slowly.
                    break
        if self.open and not self.found:
            self._search_further()
        for model in self.models:  # A draw that changes nothing may still conflict with another effect.
            for conflict in (
                conflicts(model, self.schema) if (model.stochastic or model.creates) and not self.found else ()
            ):
                self._try(Case(conflict.state, conflict.action))

    def _ask(self, size: int | None, *, filtered: bool = True) -> list[Topic]:
        """Put each open topic to the solver, and return those that it does not settle."""
        universe = Universe(self.schema, self.models, size)
        solver, encodings = Solver(universe, _EFFORT), [Encoding(model, universe) for model in self.models]
        unsettled: dict[Topic, None] = {}
        for topic in self.open:
            for question in self._questions(topic, encodings, filtered=filtered):
                answer = solver.find(question, unknown_arguments(universe, topic) if topic else ())
                if answer.state:
                    case = Case(answer.state, Action(topic, answer.values) if topic else None)
                    self._candidates[case] = None
                    if self._try(case):
                        break
                if not answer.impossible:
                    unsettled[topic] = None
                    if size is None and not answer.state:  # There will be no proof, and small states are quicker.
                        break
        return [topic for topic in unsettled if topic not in self.found]

    def _search_further(self) -> None:
        with suppress(TooLargeError):
            self._candidates.update(dict.fromkeys(self._where_rules_fire()))
        sizes = sorted({size for model in self.models for size in mentioned_sizes(model) if size > self.objects})
        larger = (Case(large, action) for state, action in self._candidates for large in enlarged(state, sizes))
        self._try_each(islice(larger, _ENLARGED_STATES))
        if (solvable := [size for size in sizes if size <= _LARGEST_SOLVED]) and not self.found:
            with suppress(TooLargeError):
                self.objects = self.objects if self._ask(solvable[-1]) or self.found else solvable[-1]
        self._try_each(self._varied())

    def _varied(self) -> Iterator[Case]:
        rng = Random(0)
        for state, action in self._candidates:
            each = _VARIATIONS // len(self._candidates)
            varied = dict.fromkeys([state, *islice(variations(state, self.schema, rng), each)])
            yield from (Case(other, action) for other in varied)

    def _try_each(self, cases: Iterator[Case]) -> None:
        while not self.found and (case := next(cases, None)):
            self.states += 1
            self._try(case)

    def _where_rules_fire(self) -> Iterator[Case]:
        universe = Universe(self.schema, self.models, 2)
        solver = Solver(universe, _EFFORT)
        for model in map(with_small_counts, self.models):
            encoding = Encoding(model, universe)
            if ENDINGS in self.open and (state := solver.find(encoding.ended()).state):
                yield Case(state, None)
            pairs = ((name, rule) for name in self.open if name for rule in model.rules_about.get(name, ()))
            for name, rule in islice(pairs, _VARIED_RULES):
                step = Step(encoding, name).for_stage(rule.stage)
                answer = solver.find(step.fires(rule), step.arguments)
                if answer.state:
                    yield Case(answer.state, Action(name, answer.values))

    def _try(self, case: Case) -> bool:
        state, action = case
        if not self._disagree(state, action):
            return False
        small = shrunk(state, self.schema, action, lambda part: self._disagree(part, action))
        self.found[action.name if action else ENDINGS] = Case(small, action)
        return True

    def _disagree(self, state: State, action: Action | None) -> bool:
        ended = [model.evaluator.ended(state) for model in self.models]
        if action is None:
            return ended[0] != ended[1]
        first, second = (trial(model, state, action) for model in self.models)
        if any(ended) or first is None or second is None or agree(first, second):
            return False
        excused = any(isinstance(each, Failure) for each in (first, second)) and not self._is_plausible(state)
        self.excused |= excused
        return not excused

    def _questions(self, topic: Topic, encodings: list[Encoding], *, filtered: bool) -> Iterator[Smt]:
        """`filtered` questions keep to states in which a difference would count, and cost the solver more."""
        ended = [encoding.ended() for encoding in encodings]
        if topic is None:
            yield smt.differ(*ended)
            return
        counts = [arguments_present(encodings[0].universe, topic), *map(smt.negated, ended)]
        if any(len(model.stages_of(topic)) > 1 for model in self.models):
            yield from stage_divergences([Step(encoding, topic) for encoding in encodings], smt.every(counts))
            return
        sides = [Side(Step(e, topic), e.model.rules_about.get(topic, ())) for e in encodings]
        if filtered:
            sound = [consistent(sides[0], "first"), consistent(sides[1], "second")]
            likely = encodings[0].test(self._plausible, Scope())
            counts.append(smt.either([smt.every(sound), smt.every([likely, smt.either(sound)])]))
        for divergence in divergences(*sides):
            yield smt.every([*counts, divergence])
