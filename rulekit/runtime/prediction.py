"""The distribution of the next state, kept as a product of small independent factors."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import exp, fsum, inf, log, prod
from random import Random
from typing import Any, NamedTuple

from rulekit.logic.numbers import Exact, plain_number
from rulekit.logic.schema import Schema
from rulekit.runtime.changes import Changes, Slot, Writes, apply, as_read, difference, read
from rulekit.runtime.factors import (
    Alternative,
    Choice,
    Draw,
    Factor,
    Factoring,
    deleted,
    effective_writes,
    pooled,
    settled,
)
from rulekit.runtime.frames import FrameMatcher, as_frame_again, by_cell
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.matching import Matcher
from rulekit.runtime.memory import remembering
from rulekit.runtime.state import State
from rulekit.runtime.transition import Chances

NOISE_DENSITY = 1e-9
"""The probability that noise gives to any one state."""
_SMALLEST = 1e-300


class Result(NamedTuple):
    """One way in which a step can go."""

    probability: float
    state: State
    reward: Exact | float
    ends: bool
    """Whether an `end` happened. `ends when` is a matter of the state."""


class Payoff(NamedTuple):
    """The reward and the ending of a step."""

    reward: Exact = 0
    ends: bool = False
    factors: Sequence[Sequence[Alternative]] = ()
    """If chance adds to either: all the factors of the prediction, with what each alternative adds."""


NO_PAYOFF = Payoff()


@dataclass(frozen=True, slots=True)
class Prediction:
    """Unless noise strikes, the next state is `base` with one alternative of each factor written to it."""

    base: State
    factors: Sequence[Factor] = ()
    noise: float = 0.0
    """The probability that anything may happen."""
    payoff: Payoff = NO_PAYOFF
    matcher: Matcher | None = None
    """Given where states that are not equal may yet be the same."""

    @property
    def certain(self) -> bool:
        """Whether only one next state is possible."""
        return not self.factors and not self.noise

    @property
    def reward(self) -> float:
        """The step's expected reward, unless noise strikes. A cost is a negative reward."""
        random = sum(a.probability * a.reward for factor in self.payoff.factors for a in factor if a.reward)
        return plain_number(self.payoff.reward + random)

    @property
    def end_probability(self) -> float:
        """How likely an `end` is to happen, unless noise strikes."""
        going_on = prod(1 - sum(a.probability for a in factor if a.ends) for factor in self.payoff.factors)
        return 1.0 if self.payoff.ends else 1.0 - going_on

    def most_likely(self) -> State:
        """The likeliest state. Noise is no one state, so it does not compete."""
        return self._state(factor[0][1] for factor in self.factors) if self.factors else self.base

    def sample(self, rng: Random | None = None) -> State | None:
        """A random next state; None if noise was drawn."""
        result = self.draw(rng or Random())
        return result and result.state

    def draw(self, rng: Random) -> Result | None:
        """As `sample`, with the reward and the ending that go with the state."""
        if self.noise and rng.random() < self.noise:
            return None
        return self._result([rng.choices(factor, [a[0] for a in factor])[0] for factor in self._alternatives()])

    def probability(self, state: State) -> float:
        """How likely `state` is, of which noise gives every state a tiny share.

        Hidden attributes and the ids of new objects are not compared.
        """
        return sum(map(prod, self._ways_to(state))) * (1 - self.noise) + self.noise * NOISE_DENSITY

    def log_probability(self, state: State) -> float:
        """The natural logarithm of `probability`, also where that is too small for a float; `-inf` if it is 0."""
        if not (self.factors or self.noise or self.matcher):
            return 0.0 if self.base == state else -inf
        if (probability := self.probability(state)) > _SMALLEST:
            return log(probability)
        logs = [fsum(map(log, chances)) for chances in self._ways_to(state) if all(chances)]
        return max(logs) + log(sum(exp(each - max(logs)) for each in logs)) if logs else -inf

    def allows(self, state: State) -> bool:
        return self.log_probability(state) > -inf

    def same(self, one: State, other: State) -> bool:
        """Whether two next states differ at most in hidden attributes and the ids of new objects."""
        return self.matcher.same(one, other) if self.matcher else one == other

    def outcomes(self) -> Iterator[tuple[float, State | None]]:
        """The next states, likeliest first, and None for noise. Only those that are asked for are built."""
        noise = [(self.noise, None)] if self.noise else []
        ranked = (
            (p * (1 - self.noise), self._state(writes for _, writes in chosen)) for p, chosen in _ranked(self.factors)
        )
        return heapq.merge(ranked if self.noise < 1 else (), noise, key=lambda outcome: -outcome[0])

    def results(self, by_reward: bool = False) -> Iterator[Result]:
        """The outcomes but noise, likeliest first, apart where only one ends. Each has its expected reward.

        With `by_reward`, outcomes that earn differently stay apart too.
        """
        factors = [factor if by_reward else _with_mean_rewards(factor) for factor in self._alternatives()]
        return (self._result(chosen) for _, chosen in _ranked(factors) if self.noise < 1)

    def payoffs_given(self, observed: State) -> list[list[Alternative]]:
        """For each factor of the payoff, the alternatives that lead to the possible state closest to this one."""
        if not self.payoff.factors:
            return []
        state = closest(self, observed)[1]
        if self.matcher:
            agreeing = [self.matcher.agreeing(factor, self.base, state) for factor in self.payoff.factors]
        else:
            seen = [self._seen(factor, state) for factor in self.payoff.factors]
            agreeing = [[a for a in factor if a.writes == writes] for factor, writes in zip(self.payoff.factors, seen)]
        return [found or [*factor] for found, factor in zip(agreeing, self.payoff.factors)]

    def _ways_to(self, state: State) -> list[list[float]]:
        """For each choice of alternatives that gives the state, their probabilities."""
        if self.matcher:
            return [chances for chances, _ in self.matcher.matches(self.base, self.factors, state)]
        chosen = [self._agreeing(factor, state) for factor in self.factors]
        return [[p for p, _ in chosen]] if self._state(writes for _, writes in chosen) == state else []

    def _alternatives(self) -> Sequence[Sequence[Alternative]]:
        return self.payoff.factors or [[Alternative(*pair) for pair in factor] for factor in self.factors]

    def _result(self, chosen: Sequence[Alternative]) -> Result:
        return Result(
            (1 - self.noise) * prod(alternative.probability for alternative in chosen),
            self._state(alternative.writes for alternative in chosen),
            self.payoff.reward + sum(alternative.reward for alternative in chosen),
            self.payoff.ends or any(alternative.ends for alternative in chosen),
        )

    def _state(self, parts: Iterable[Writes]) -> State:
        return apply(self.base, {slot: value for writes in parts for slot, value in writes.items()})

    def _agreeing(self, factor: Factor, state: State) -> tuple[float, Writes]:
        """The one alternative that could have led to `state`."""
        seen = self._seen(factor, state)
        return next(((p, writes) for p, writes in factor if writes == seen), (0.0, {}))

    def _seen(self, factor: Factor | Sequence[Alternative], state: State) -> Writes:
        held = {slot: read(state, slot) for alternative in factor for slot in alternative[1]}
        return effective_writes(held, self.base, deleted(held))

    @staticmethod
    def of_draws(
        state: State, certain: Changes, draws: Sequence[Draw], schema: Schema | None = None, start: State | None = None
    ) -> Prediction:
        """What follows from changes that are certain and from independent draws.

        `schema` is needed where there are references, new objects, or attributes that data may leave out.
        `start` is where the step began, if earlier stages led to `state`.
        """
        is_frame = state.is_frame
        if not (draws or schema or certain.reward or certain.ends or is_frame):
            return Prediction(apply(state, certain.values) if certain.values else state)
        quiet, random = 1.0, []
        for draw in draws:
            definite = [(p, changes) for p, changes in draw if changes is not None]
            total = sum(p for p, _ in definite) if len(definite) < len(draw) else 1.0
            quiet *= total
            if len(definite) == 1:
                certain.absorb(definite[0][1])
            elif definite:
                random.append([(p / total, changes) for p, changes in definite])
        payoff = Payoff(certain.reward, certain.ends) if certain.reward or certain.ends else NO_PAYOFF
        if not random and is_frame:
            base = as_frame_again(apply(state, certain.values), state) if certain.values else state
            seen = FrameMatcher(start or state, schema) if schema and schema.omissible else None
            return Prediction(base, (), 1 - quiet, payoff, seen)
        if not random:
            base = settled(state, certain.values, schema) if schema else apply(state, certain.values)
            return Prediction(base, (), 1 - quiet, payoff, Matcher(start or state, schema) if schema else None)
        factoring = Factoring(state, certain, random, None if is_frame else schema)
        factors: list[Factor] = []
        sure: dict[Slot, Any] = {}
        base, full = factoring.base, factoring.factors()
        if is_frame:
            base, full = by_cell(base, full, state)
        paying = any(a.reward or a.ends for factor in full for a in factor)
        for n, alternatives in enumerate(full):
            factor = [a[:2] for a in alternatives]
            if paying:
                factor = sorted(pooled(factor, lambda writes: frozenset(writes.items())), key=lambda pair: -pair[0])
            if len(factor) > 1:
                factors.append(factor)
            else:
                sure.update(factor[0][1])
                full[n] = [alternative._replace(writes={}) for alternative in alternatives]
        payoff = payoff._replace(factors=full) if paying else payoff
        settled_new = not (start and schema and new_objects(state, start))
        matcher = Matcher(start or state, schema, factoring.deletable, settled_new) if schema else None
        matcher = FrameMatcher(start or state, schema or Schema()) if is_frame else matcher
        return Prediction(apply(base, sure) if sure else base, factors, 1 - quiet, payoff, matcher)

    @staticmethod
    def of_chances(state: State, chances: Chances) -> Prediction:
        """The distribution that a world or a learner states as independent parts."""

        def changes_to(after: State) -> Changes:
            changes = Changes()
            for slot, value in difference(state, after).items():
                changes.write(slot, value, None)
            return changes

        draws = [[(p, changes_to(after)) for p, after in part if p] for part in chances]
        return Prediction.of_draws(state, Changes(), draws)


def closest(prediction: Prediction, observed: State) -> tuple[float, State]:
    """The possible next state that agrees best with the observed one, and its probability."""
    chance, chosen = 1 - prediction.noise, dict[Slot, Any]()
    if prediction.matcher:
        for chances, state in prediction.matcher.matches(prediction.base, prediction.factors, observed):
            return chance * prod(chances), state
    for factor in prediction.factors:
        unchanged = {slot: read(prediction.base, slot) for _, writes in factor for slot in writes}
        options = ({**unchanged, **writes} for _, writes in factor)
        errors = [sum(as_read(value) != read(observed, slot) for slot, value in held.items()) for held in options]
        probability, writes = factor[errors.index(min(errors))]
        chance *= probability
        chosen |= writes
    return chance, apply(prediction.base, chosen)


def followed(prediction: Prediction, observed: State) -> State:
    """The observed next state, with the hidden attributes that the prediction gives it."""
    if not prediction.matcher:
        return observed
    schema = prediction.matcher.schema
    return remembering(observed, closest(prediction, observed)[1] if schema.hidden else observed, schema)


def _ranked(factors: Sequence[Sequence[Choice]]) -> Iterator[tuple[float, list[Choice]]]:
    """Each way to pick one alternative of every factor, likeliest first. An alternative starts with its probability."""

    def entry(picks: tuple[int, ...], last: int) -> tuple[float, tuple[int, ...], int]:
        return -prod(factor[pick][0] for factor, pick in zip(factors, picks)), picks, last

    # Each choice is reached once: by worsening its picks from left to right.
    frontier = [entry((0,) * len(factors), 0)]
    while frontier:
        minus, picks, last = heapq.heappop(frontier)
        yield -minus, [factor[pick] for factor, pick in zip(factors, picks)]
        for n in range(last, len(picks)):
            if picks[n] + 1 < len(factors[n]):
                heapq.heappush(frontier, entry((*picks[:n], picks[n] + 1, *picks[n + 1 :]), n))


def _with_mean_rewards(factor: Sequence[Alternative]) -> Sequence[Alternative]:
    """The alternatives that differ only in their rewards as one."""
    if not any(alternative.reward for alternative in factor):
        return factor
    groups: dict[object, list[Alternative]] = {}
    for alternative in factor:
        groups.setdefault((frozenset(alternative.writes.items()), alternative.ends), []).append(alternative)
    means = []
    for first, *others in groups.values():
        total = first.probability + sum(a.probability for a in others)
        mean = sum(a.probability * a.reward for a in (first, *others)) / total if others else first.reward
        means.append(first._replace(probability=total, reward=mean))
    return sorted(means, key=lambda alternative: -alternative.probability)
