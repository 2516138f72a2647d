"""States in which two effects give one component different values.

Only states that the model seems written for are considered. They are not final, and no two objects of one class
share a cell. They have only one object of a class that the actions steer: one that a rule moves or changes on
an action with no other object in view, as `rule left for a: agent` does.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from rulekit.analysis.forecasts import forecast
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.encoding import Encoding
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.solver import Solver
from rulekit.analysis.solving.universe import THING, Term, TooLargeError, Universe
from rulekit.analysis.solving.wishes import alone, apart
from rulekit.analysis.solving.writes import Place, Step, unknown_things
from rulekit.analysis.witnesses import shrunk
from rulekit.logic.dependencies import writes
from rulekit.logic.formulas import Call, Var
from rulekit.logic.types import INT
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.drawing import position_attribute
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_EFFORT, _EFFORT_PER_RULE = 500_000, 50_000
_MOST_FOR_ONE_PLACE = 5
_FALLBACK_SIZE = 3


class Conflict(NamedTuple):
    error: ConflictError
    state: State
    action: Action
    rules: tuple[int, ...]


def conflicts(model: Model) -> list[Conflict]:
    """One for each rule, or pair of rules, that can conflict, up to a few for each action and component."""
    found: dict[tuple[int, ...], Conflict] = {}
    with suppress(TooLargeError):
        for size in (None, _FALLBACK_SIZE):
            answers = list(_Hunt(model, size).conflicts())
            for conflict in filter(None, answers):
                found.setdefault(conflict.rules, conflict)
            if None not in answers:
                break
    return [*found.values()]


class _Hunt:
    def __init__(self, model: Model, size: int | None) -> None:
        self.model = model
        self.universe = universe = Universe(model.schema, size)
        self.encoding = Encoding(model, universe)
        self.solver = Solver(universe, _EFFORT + _EFFORT_PER_RULE * len(model.rules))
        steered, position = _steered_classes(model), position_attribute(model.schema)
        plausible = (
            alone(universe, cls) if cls in steered else apart(universe, position, cls, [cls])
            for cls in universe.kinds
        )
        self.plausible = smt.every([*plausible, smt.negated(self.encoding.ended())])

    def conflicts(self) -> Iterator[Conflict | None]:
        """None stands for a question that the solver did not settle."""
        for action in self.model.schema.action_named:
            step = Step(self.encoding, action)
            for place, rules in self._writers(step).items():
                yield from self._conflicts_at(place, step, rules)

    def _conflicts_at(self, place: Place, step: Step, rules: list[int]) -> Iterator[Conflict | None]:
        (thing,), present = unknown_things(self.universe, "subject", 1)
        values = [self.universe.constant(("value", n), place.sort) for n in (0, 1)]
        picks = [self.universe.constant(("rule", n), "Int") for n in (0, 1)]
        given = [
            smt.either(
                smt.every([smt.same(pick, str(n)), self._gives(step, n, place, thing, value)]) for n in rules
            )
            for pick, value in zip(picks, values)
        ]
        question = [
            self.plausible,
            present,
            step.allowed,
            smt.differ(*values),
            smt.apply("<=", *picks),
            *given,
        ]
        for _ in range(_MOST_FOR_ONE_PLACE):
            answer = self.solver.find(
                smt.every(question), [*step.arguments, *(Term(INT, (p,)) for p in picks)]
            )
            if answer.state is None:
                yield from () if answer.impossible else [None]
                return
            *arguments, first, second = answer.values
            pair = tuple(n for n in rules if n in (first, second))
            yield self._shown(pair, answer.state, Action(step.action, tuple(arguments)))
            question.append(smt.negated(smt.all_same(picks, [str(first), str(second)])))

    def _writers(self, step: Step) -> dict[Place, list[int]]:
        """The numbers of the rules that write each component."""
        writers: dict[Place, dict[int, None]] = {}
        for n, rule in enumerate(self.model.rules):
            for _, outcome in rule.chances if rule.trigger(step.action) else ():
                for write in step.writes(rule, outcome):
                    if write.place.kind == "attribute":
                        writers.setdefault(write.place, {})[n] = None
        return {place: [*rules] for place, rules in writers.items()}

    def _gives(self, step: Step, number: int, place: Place, thing: Smt, value: Smt) -> Smt:
        """That a firing of the rule draws an outcome that gives the thing this value."""
        rule = self.model.rules[number]
        luck = self.universe.function(("luck", number), [THING] * len(rule.variables), "Int")
        ways = []
        for n, (_, outcome) in enumerate(rule.chances):
            # The draw is put as a call, which the scope answers, so that it sees the firing's own binding.
            drawn = Call("", tuple(Var(variable.name) for variable in rule.variables))
            scope = replace(
                step.scope(rule), calls={"": lambda *things, n=n: smt.same(smt.apply(luck, *things), str(n))}
            )
            for write in step.writes(rule, outcome):
                if write.place == place:
                    guards = (*rule.variables, rule.context, *[drawn] * rule.stochastic, *write.guards)
                    ways.append(step.happens(write._replace(guards=guards), scope, [thing], value))
        return smt.either(ways)

    def _shown(self, rules: tuple[int, ...], state: State, action: Action) -> Conflict | None:
        """The conflict as the evaluator sees it, in as small a state as shows it."""
        model = replace(self.model, rules=tuple(self.model.rules[n] for n in rules))

        def shows(part: State) -> bool:
            return not model.evaluator.ended(part) and isinstance(
                forecast(model, part, action), ConflictError
            )

        small = shrunk(state, [*model.schema.object_named, *action.arguments], shows)
        error = forecast(model, small, action)
        return Conflict(error, small, action, rules) if isinstance(error, ConflictError) else None


def _steered_classes(model: Model) -> set[str]:
    steered: set[str] = set()
    for rule in model.rules:
        if len(rule.variables) == 1 and rule.triggers and not any(t.arguments for t in rule.triggers):
            own = model.schema.with_subclasses(rule.variables[0].classes)
            steered.update(feature.name for feature in writes(rule, model) if feature.name in own)
    return steered
