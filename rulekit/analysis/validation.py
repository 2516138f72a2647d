"""Replaying a plan: whether each step applies and the goal holds at the end, and what that costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from typing import Any, NamedTuple, cast

from rulekit.analysis.reasons import Reason, Reasoner
from rulekit.analysis.undefined import undefined_reads
from rulekit.errors import RulekitError, Span, counted
from rulekit.formats.pddl.reserved import is_spare
from rulekit.logic.formulas import TRUE, Const, Expr, Named, conjuncts
from rulekit.logic.numbers import Exact, plain_number
from rulekit.logic.printer import show, show_type
from rulekit.logic.substitution import substitute
from rulekit.logic.types import Value
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.members import member
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Result
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Action, Task

_MOST_STATES = 2_000
"""The most states that are tracked exactly after a step. Past that, runs are sampled."""
_SAMPLES = 500
_MOST_GUESSES = 10_000
"""The most assignments of an export's spare objects to created ones that are tried."""


@dataclass(frozen=True, repr=False)
class Validation:
    """The verdict on a plan. It is true if the plan is valid: under chance, if it can succeed."""

    valid: bool
    actions: tuple[Action, ...]
    cost: int | float | None = None
    """The value of the task's metric if it has one, and else the plan's cost; under chance, the mean if it succeeds."""
    success_probability: float = 0.0
    samples: int = 0
    """The number of runs from which the figures are estimated; 0 if they are exact."""
    step: int | None = None
    """The first step that fails, counted from 1. None if they all apply."""
    condition: str = ""
    """What fails there, or in the goal."""
    reasons: tuple[str, ...] = ()
    span: Span | None = None
    """Where the step was written."""

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        steps = counted(len(self.actions), "step")
        estimate = f" (estimated from {self.samples} sampled runs)" if self.samples else ""
        if self.valid and self.success_probability == 1 and not self.samples:
            return f"The plan is valid: it has {steps}, and costs {self.cost:,}."
        if self.valid:
            odds = f"{self.success_probability:.{2 if self.samples else 6}g}"
            cost = f"and then costs {self.cost:,.2f} on average"
            return f"The plan of {steps} succeeds with probability {odds}, {cost}{estimate}."
        what = (
            f"step {self.step}, `{self.actions[self.step - 1]}`, cannot be taken"
            if self.step
            else f"after its {steps}, the goal does not hold"
        )
        first = f"{self.span}: the" if self.span else "The"
        return "\n  ".join([f"{first} plan is not valid{estimate}: {what}.", *self.reasons])

    def __repr__(self) -> str:
        return f"<Validation: {self}>"

    def plain(self) -> dict[str, Any]:
        """As `validate --json` prints it."""
        return {
            "valid": self.valid,
            "cost": self.cost,
            "steps": len(self.actions),
            "success_probability": self.success_probability,
            "samples": self.samples,
            "step": self.step,
            "action": str(self.actions[self.step - 1]) if self.step else None,
            "condition": self.condition or None,
            "reasons": [*self.reasons],
        }


class _Run(NamedTuple):
    """All the runs that have come to one state."""

    probability: float
    cost: Exact | float
    """Their mean."""


_Runs = dict[tuple[State, bool], _Run]
"""By their state, and whether an `end` has happened."""


class _Replay(NamedTuple):
    """The runs that survive the first actions of a plan."""

    taken: int
    runs: _Runs
    spares: Mapping[Value, Id]
    """The new object that each spare of an export stands for."""


class _TooManyStates(Exception):
    pass


def validated(model: Model, task: Task, steps: Sequence[tuple[Action, Span | None]]) -> Validation:
    """The verdict on actions with the places where they were written."""
    actions, spans = tuple(action for action, _ in steps), [span for _, span in steps]
    replayer, samples = _Replayer(model, task, actions, spans), 0
    try:
        ends = [replayer.best(None)]
    except _TooManyStates:
        rng, samples = Random(0), _SAMPLES
        ends = [replayer.best(rng) for _ in range(samples)]
    if won := [run for end in ends for run in replayer.successes(end)]:
        chance = sum(run.probability for run in won)
        cost = won[0].cost if len(won) == 1 else sum(run.probability * run.cost for run in won) / chance
        value = task.metric.constant + task.metric.cost * cost if task.metric else cost
        return Validation(True, actions, plain_number(value), round(chance / len(ends), 12) or chance, samples)
    end = max(ends, key=lambda replay: replay.taken)
    condition, reasons = replayer.failure(end)
    failed = Validation(False, actions, samples=samples, condition=condition, reasons=tuple(reasons))
    return failed if end.taken == len(actions) else replace(failed, step=end.taken + 1, span=spans[end.taken])


class _Replayer:
    def __init__(self, model: Model, task: Task, actions: Sequence[Action], spans: Sequence[Span | None]) -> None:
        self._model, self._start, self._actions, self._spans = model, task.state, actions, spans
        self._goal = task.goal or TRUE
        self._reached = model.evaluator.compile(self._goal)
        self._last_use = {name: n for n, action in enumerate(actions) for name in action.arguments}

    def successes(self, replay: _Replay) -> list[_Run]:
        done = replay.taken == len(self._actions)
        return [run for (state, _), run in replay.runs.items() if done and self._reached(state)]

    def best(self, rng: Random | None) -> _Replay:
        """A replay that succeeds, or else the one that gets furthest. With `rng`, it follows one run."""
        waiting = [furthest := _Replay(0, {(self._start, False): _Run(1.0, 0)}, {})]
        guesses = 0
        while waiting:
            replay = waiting.pop()
            furthest = max(furthest, replay, key=lambda other: other.taken)
            if self.successes(replay):
                return replay
            if replay.taken == len(self._actions):
                continue
            if options := self._guesses(replay):
                if (guesses := guesses + len(options)) > _MOST_GUESSES:
                    message = "too many new objects could be meant by the spares: give their ids in the model instead"
                    raise RulekitError(message, self._spans[replay.taken])
                waiting += options
            elif runs := self._after(replay, rng):
                waiting.append(_Replay(replay.taken + 1, runs, replay.spares))
        return furthest

    def _guesses(self, replay: _Replay) -> list[_Replay]:
        """For a spare that the next action is the first to name, each new object that no other spare stands for."""
        names = self._actions[replay.taken].arguments if self._model.creates else ()
        spare = next(
            (n for n in names if is_spare(str(n)) and n not in replay.spares and not self._start.find(str(n))), None
        )
        if spare is None:
            return []
        taken = {id for name, id in replay.spares.items() if self._last_use[name] >= replay.taken}
        ids = dict.fromkeys(thing.id for state, _ in replay.runs for thing in new_objects(state, self._start))
        return [replay._replace(spares={**replay.spares, spare: id}) for id in reversed(ids) if id not in taken]

    def _next_action(self, replay: _Replay) -> Action:
        name, arguments = self._actions[replay.taken]
        return Action(name, tuple(replay.spares.get(argument, argument) for argument in arguments))

    def _after(self, replay: _Replay, rng: Random | None) -> _Runs:
        runs: _Runs = {}
        action = self._next_action(replay)
        for (state, ended), run in replay.runs.items():
            for result in () if ended or self._model.evaluator.ended(state) else self._results(state, action, rng):
                chance = run.probability * (1.0 if rng else result.probability)
                cost = run.cost + (-result.reward if self._model.has_rewards else 1)
                if (other := runs.get(key := (result.state, result.ends))) and chance:
                    total = other.probability + chance
                    mean = cost if cost == other.cost else (other.probability * other.cost + chance * cost) / total
                    runs[key] = _Run(total, mean)
                else:
                    runs.setdefault(key, _Run(chance, cost))
            if len(runs) > _MOST_STATES:
                raise _TooManyStates
        return runs

    def _results(self, state: State, action: Action, rng: Random | None) -> list[Result]:
        if (prediction := self._model.evaluator.attempt(state, action)) is None:
            return []
        if rng:
            return [result] if (result := prediction.draw(rng)) else []
        if len(results := [*islice(prediction.results(), _MOST_STATES + 1)]) > _MOST_STATES:
            raise _TooManyStates
        return results

    def failure(self, replay: _Replay) -> tuple[str, list[str]]:
        """The condition that stops the likeliest run, and the reasons in words."""
        state, ended = max(replay.runs, key=lambda key: replay.runs[key].probability)
        reasoner = Reasoner(self._model, state)
        if replay.taken == len(self._actions):
            return _first_failing(self._goal, reasoner)
        if ended:
            return "end", ["an `end` in the step before has ended the episode"]
        for ending in (ending for ending in self._model.endings if reasoner.value(ending.condition, {})):
            return f"ends when {show(ending.condition)}", [
                "the episode has ended",
                *_lines(reasoner.reasons(ending.condition, {})),
            ]
        action = self._next_action(replay)
        declared = self._model.schema.action_named[action.name]
        given: dict[str, Expr] = {**declared.constant_named}
        for parameter, argument in zip(declared.parameters, action.arguments):
            thing = member(state, argument, parameter.classes, self._model.schema)
            if parameter.classes and not thing:
                return f"{argument}: {show_type(parameter.type)}", [
                    f"the state has no {show_type(parameter.type)} `{argument}`"
                ]
            given[parameter.name] = Named(cast(str, thing.id)) if thing else Const(argument)
        if not reasoner.value(requires := substitute(declared.requires, given), {}):
            return _first_failing(requires, reasoner)
        for reason in undefined_reads(self._model, state, action):
            return show(reason.condition), _lines([reason])
        return "noise", ["its only outcome is `noise`, after which anything may be"]


def _first_failing(condition: Expr, reasoner: Reasoner) -> tuple[str, list[str]]:
    part = next(part for part in conjuncts(condition) if not reasoner.value(part, {}))
    return show(part), _lines(reasoner.reasons(part, {}))


def _lines(reasons: Sequence[Reason]) -> list[str]:
    return [line for reason in reasons for line in reason.lines()]
