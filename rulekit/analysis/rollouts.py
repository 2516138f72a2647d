"""Compound error: how far a predictor drifts from the truth when it is fed its own predictions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate
from typing import Any, Protocol

from rulekit.errors import RulekitError
from rulekit.logic.schema import Schema
from rulekit.runtime.changes import objects_in, wrong_slots
from rulekit.runtime.memory import observable
from rulekit.runtime.model import Model
from rulekit.runtime.plain import as_transition
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition

Episode = Sequence[Transition]
"""Transitions of which each starts where the one before ended."""


class Predictor(Protocol):
    """A model, a learner or a baseline."""

    def predict(self, state: State, action: Action, /) -> Prediction: ...


@dataclass(frozen=True)
class RolloutError:
    compound: list[float]
    """After each step: the mean share of objects that are wrong, summed over the steps so far."""
    exact: float
    """The share of the rollouts in which every state is right."""


def episodes(transitions: Iterable[Transition], length: int) -> Iterator[Episode]:
    """The transitions cut into episodes: where the state jumps, after an ending, and at this length."""
    episode: list[Transition] = []
    for transition in transitions:
        if episode and (len(episode) == length or not transition.follows(episode[-1])):
            yield episode
            episode = []
        episode.append(transition)
    if episode:
        yield episode


def rollout(predictor: Predictor, episode: Episode) -> list[State]:
    """The likeliest state after each of the episode's actions, from its first state alone."""
    return _follow(_stepper(predictor), episode)


def rollout_error(predictor: Predictor, transitions: Iterable[Any], steps: int = 8) -> RolloutError:
    """Score a predictor on the episodes of these transitions, each followed for at most so many steps."""
    step = _stepper(predictor)
    seen = partial(observable, schema=predictor.schema if isinstance(predictor, Model) else Schema())
    shares: dict[int, list[float]] = {}
    exact = []
    for episode in episodes(map(as_transition, transitions), steps):
        pairs = [(seen(state), transition.next) for state, transition in zip(_follow(step, episode), episode)]
        exact.append(all(predicted == true for predicted, true in pairs))
        for time, (predicted, true) in enumerate(pairs):
            shares.setdefault(time, []).append(_share_wrong(predicted, true))
    if not exact:
        raise RulekitError("there is no episode to roll out")
    means = (sum(wrong) / len(wrong) for wrong in shares.values())
    return RolloutError(list(accumulate(means)), sum(exact) / len(exact))


def _stepper(predictor: Predictor) -> Callable[[State, Action], State]:
    @cache  # The same states recur, within a rollout and across rollouts.
    def step(state: State, action: Action) -> State:
        return predictor.predict(state, action).most_likely()

    return step


def _follow(step: Callable[[State, Action], State], episode: Episode) -> list[State]:
    states = [episode[0].state]
    for transition in episode:
        states.append(step(states[-1], transition.action))
    return states[1:]


def _share_wrong(predicted: State, true: State) -> float:
    """Of the objects: those that are missing or extra, or have a wrong attribute, fact or value."""
    ids = {thing.id for state in (predicted, true) for thing in state.objects}
    return len({id for slot in wrong_slots(predicted, true) for id in objects_in(slot)}) / max(1, len(ids))
