"""What if these actions are taken in turn: the chances of the end states, and the expected cost."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

from rulekit.analysis.forecasts import TOLERANCE
from rulekit.analysis.possibilities import Possibility, reward_in_words, rounded
from rulekit.analysis.statements import Readable
from rulekit.drawing.words import describe_changes
from rulekit.errors import RulekitError
from rulekit.runtime.fitting import resolve_action
from rulekit.runtime.fresh import canonical, new_objects
from rulekit.runtime.model import Model
from rulekit.runtime.plain import ActionLike, plain_state
from rulekit.runtime.prediction import Prediction, Result
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Action

MOST_RESULTS = 20_000
"""The ways in which one step may go, over all the states that it starts from. Past that, runs are sampled."""
SAMPLES = 2_000
_SHOWN = 10

_End = tuple[State | None, bool]
"""Where runs have come to, and whether their episode has ended. After noise, there is no state."""


@dataclass(frozen=True, repr=False)
class WhatIf(Readable):
    """How a sequence of actions may end. One that does not apply changes nothing, nor does any after an ending."""

    start: State
    actions: tuple[Action, ...]
    outcomes: tuple[Possibility, ...]
    """Likeliest first, each with the mean `reward` of the runs that end so."""
    skipped: tuple[float, ...]
    """For each action, the probability that it does not apply or comes after an ending."""
    samples: int = 0
    """The number of runs from which the figures are estimated; 0 if they are exact."""

    @property
    def cost(self) -> float:
        """Minus the expected sum of the rewards. Nothing counts from a step on in which noise strikes."""
        return rounded(0 - sum(outcome.probability * outcome.reward for outcome in self.outcomes))

    def notes(self) -> Iterator[str]:
        for number, (action, chance) in enumerate(zip(self.actions, self.skipped), 1):
            if chance:
                when = f" with probability {chance:.4g}" if chance < 1 - TOLERANCE else ""
                yield f"step {number}, `{action}`, cannot be taken{when}, and then changes nothing"
        if self.samples:
            yield f"there are too many outcomes to list, so the figures are estimated from {self.samples:,} runs"

    def __str__(self) -> str:
        rest = sum(outcome.probability for outcome in self.outcomes[_SHOWN:])
        lines = [*map(str, self.outcomes[:_SHOWN]), *[f"{100 * rest:.3g}%: something else"] * (rest > 0)]
        lines += [f"Expected {reward_in_words(-self.cost)}."] * bool(self.cost)
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes())])

    def plain(self, most: int = _SHOWN, like: Any = None) -> dict[str, Any]:
        """As `predict --json` prints it, with states shaped as the plain state `like`."""
        outcomes = [
            {"probability": rounded(p), "state": state and plain_state(state, like), "reward": rounded(reward)}
            | {"end_probability": float(ends), "created": self._created(state)}
            for p, state, _, reward, ends in self.outcomes[:most]
        ]
        figures = {"reward": 0 - self.cost, "cost": self.cost, "samples": self.samples}
        return {"outcomes": outcomes, **figures, "skipped": [*map(rounded, self.skipped)]}

    def _created(self, state: State | None) -> list[Id]:
        return [thing.id for thing in new_objects(state, self.start)] if state and not state.is_frame else []


class _TooMany(Exception):
    pass


def in_turn(model: Model, start: State, actions: Sequence[ActionLike], seed: int = 0) -> WhatIf:
    try:
        return _Runs(model, start).through(actions, _all_results, 1)
    except _TooMany:
        rng = Random(seed)
        return _Runs(model, start).through(actions, lambda prediction, runs: _drawn(prediction, runs, rng), SAMPLES)


def _all_results(prediction: Prediction, weight: float) -> Iterator[tuple[float, Result | None]]:
    yield from ((weight * result.probability, result) for result in islice(prediction.results(), MOST_RESULTS + 1))
    if prediction.noise:
        yield weight * prediction.noise, None


def _drawn(prediction: Prediction, runs: float, rng: Random) -> Iterator[tuple[float, Result | None]]:
    return ((1, prediction.draw(rng)) for _ in range(round(runs)))


class _Runs:
    """Runs that have come to the same state go on as one, with their joint weight and their weighted rewards."""

    def __init__(self, model: Model, start: State) -> None:
        self._model, self._start = model, start
        self._weights: dict[_End, float] = defaultdict(float)
        self._rewards: dict[_End, float] = defaultdict(float)

    def through(
        self,
        actions: Sequence[ActionLike],
        results: Callable[[Prediction, float], Iterator[tuple[float, Result | None]]],
        total: int,
    ) -> WhatIf:
        """A `total` weight of 1 is a probability, and any other a number of sampled runs."""
        self._add(self._start, False, total, 0)
        taken, skipped = [], []
        for given in actions:
            taken.append(action := self._resolved(given))
            earlier, rewards = self._weights, self._rewards
            self._weights, self._rewards, idle, count = defaultdict(float), defaultdict(float), 0.0, 0
            for (state, ended), weight in earlier.items():
                mean = rewards[state, ended] / weight
                if state is None or ended or not (prediction := self._model.evaluator.attempt(state, action)):
                    self._add(state, ended, weight, mean)
                    idle += 0 if state is None else weight
                    continue
                for share, result in results(prediction, weight):
                    if (count := count + 1) > max(MOST_RESULTS, total):
                        raise _TooMany
                    if result:
                        self._add(result.state, result.ends, share, mean + result.reward)
                    else:
                        self._add(None, False, share, mean)
            skipped.append(idle / total)
        outcomes = sorted(self._outcomes(total), key=lambda outcome: (-outcome.probability, outcome.state is None))
        return WhatIf(self._start, tuple(taken), tuple(outcomes), tuple(skipped), total if total > 1 else 0)

    def _resolved(self, action: ActionLike) -> Action:
        """It may name an object that an earlier step has created."""
        for state, _ in self._weights if self._model.creates else ():
            with suppress(RulekitError):
                return resolve_action(action, self._model.schema, state or self._start)
        return resolve_action(action, self._model.schema, self._start)

    def _add(self, state: State | None, ends: bool, weight: float, reward: float) -> None:
        if weight:
            key = state, ends or (state is not None and self._model.evaluator.ended(state))
            self._weights[key] += weight
            self._rewards[key] += weight * reward

    def _outcomes(self, total: int) -> Iterator[Possibility]:
        """Until here new objects keep their ids, by which later actions may name them."""
        earlier, rewards = self._weights, self._rewards
        self._weights, self._rewards = defaultdict(float), defaultdict(float)
        renumbered = self._model.creates and not self._start.is_frame
        for (state, ended), weight in earlier.items():
            standard = canonical(state, self._start, self._model.schema) if renumbered and state else state
            self._add(standard, ended, weight, rewards[state, ended] / weight)
        for (state, ended), weight in self._weights.items():
            changes = describe_changes(self._start, state) if state else []
            yield Possibility(weight / total, state, changes, rounded(self._rewards[state, ended] / weight), ended)
