"""The ways in which a step may go, in words and as JSON."""

from itertools import islice
from typing import Any, NamedTuple

from rulekit.analysis.forecasts import TOLERANCE, Failure, Forecast, payoffs
from rulekit.drawing.words import describe_changes
from rulekit.logic.nodes import walk
from rulekit.logic.numbers import Exact, plain_number
from rulekit.logic.rules import Create, End, Reward
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.model import Model
from rulekit.runtime.plain import plain_state
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State


class Possibility(NamedTuple):
    """One way for a step to go. Noise has no state."""

    probability: float
    state: State | None
    changes: list[str]
    reward: Exact | float = 0
    """The mean, if chance decides it."""
    ends: bool = False

    @property
    def events(self) -> list[str]:
        return [*self.changes, *payoff_in_words(self.reward, self.ends)]

    def __str__(self) -> str:
        chance = f"{100 * self.probability:.6g}%: " if self.probability < 1 - 1e-12 else ""
        return chance + ("; ".join(self.events) or ("nothing changes" if self.state else "anything may happen"))


def reward_in_words(reward: Exact | float) -> str:
    return f"{'cost' if reward < 0 else 'reward'} {float(abs(reward)):.12g}"


def payoff_in_words(reward: Exact | float | None, ends: bool) -> list[str]:
    return [*([reward_in_words(reward)] if reward else []), *["the episode ends"] * ends]


def possibilities(before: State, prediction: Prediction, most: int = 6) -> list[Possibility]:
    """The likeliest first. Those with one next state stay apart where their rewards or endings differ."""
    found = [Possibility(prediction.noise, None, [])] if prediction.noise else []
    for p, after in islice(prediction.outcomes(), most):
        if after is not None:
            changes = describe_changes(before, after)
            known = payoffs(prediction, after) or {(prediction.reward, prediction.payoff.ends): 1.0}
            found += [Possibility(p * q, after, changes, *payoff) for payoff, q in known.items()]
    return sorted(found, key=lambda possibility: (-possibility.probability, possibility.state is None))[:most]


def forecast_lines(before: State, expected: Forecast) -> list[str]:
    if isinstance(expected, Failure):
        what = "a conflict" if isinstance(expected, ConflictError) else "an error"
        return [f"{what}{f' at line {expected.span.line}' if expected.span else ''}: {expected.message}"]
    likeliest = possibilities(before, expected)
    rest = 1 - sum(possibility.probability for possibility in likeliest)
    return [*map(str, likeliest), *[f"{100 * rest:.3g}%: something else"] * (rest > TOLERANCE)]


def plain_prediction(model: Model, before: State, prediction: Prediction, most: int, like: Any) -> dict[str, Any]:
    """The likeliest next states, shaped as the plain state `like`; with more if the model pays, ends or creates."""
    eventful, entries = any(isinstance(node, Reward | End | Create) for node in walk(model)), []
    for p, after in islice(prediction.outcomes(), most):
        entry = {"probability": rounded(p), "state": after and plain_state(after, like)}
        if after is not None and eventful:
            reward, ending = prediction.payoff.reward, float(prediction.payoff.ends or model.evaluator.ended(after))
            for factor in prediction.payoffs_given(after):
                total = sum(each.probability for each in factor)
                reward += sum(each.probability * each.reward for each in factor) / total  # type: ignore[assignment]
                ending += (1 - ending) * sum(each.probability for each in factor if each.ends) / total
            created = [thing.id for thing in new_objects(after, before) if not after.is_frame]
            entry |= {"reward": rounded(reward), "end_probability": rounded(ending), "created": created}
        entries.append(entry)
    return {"outcomes": entries} | ({"reward": prediction.reward, "cost": 0 - prediction.reward} if eventful else {})


def rounded(number: Exact | float) -> float:
    return float(f"{float(number):.14g}")


def plain_forecast(before: State, expected: Forecast) -> dict[str, Any]:
    if isinstance(expected, Failure):
        return {"conflict": expected.message, "outcomes": []}
    outcomes = [
        {"probability": p, "changes": changes, "state": after and plain_state(after)}
        | {"reward": plain_number(reward), "ends": ends}
        for p, after, changes, reward, ends in possibilities(before, expected)
    ]
    return {"conflict": None, "outcomes": outcomes}
