"""What a model expects of a step, in a form that can be compared and put into words."""

from itertools import islice
from typing import Any, NamedTuple

from rulekit.runtime.changes import ConflictError
from rulekit.runtime.drawing import describe_changes
from rulekit.runtime.model import Model
from rulekit.runtime.plain import plain_state
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

TOLERANCE = 1e-6
"""Probabilities this close are the same, as 1/3 is 0.333333 in a format without fractions."""
_COMPARED_OUTCOMES = 300

Forecast = Prediction | ConflictError


class Possibility(NamedTuple):
    """One way for a step to go. Noise has no state."""

    probability: float
    state: State | None
    changes: list[str]

    def __str__(self) -> str:
        chance = f"{100 * self.probability:.6g}%: " if self.probability < 1 else ""
        return chance + ("; ".join(self.changes) or ("nothing changes" if self.state else "anything may happen"))


def forecast(model: Model, state: State, action: Action) -> Forecast:
    try:
        return model.evaluator.predict(state, action)
    except ConflictError as conflict:
        return conflict


def agree(left: Forecast, right: Forecast) -> bool:
    """Whether both give each state the same probability, or both are conflicts."""
    if isinstance(left, ConflictError) or isinstance(right, ConflictError):
        return type(left) is type(right)
    return all(
        abs(p - (other.noise if state is None else other.probability(state))) < TOLERANCE
        for one, other in ((left, right), (right, left))
        for p, state in islice(one.outcomes(), _COMPARED_OUTCOMES)
    )


def possibilities(before: State, prediction: Prediction, most: int = 6) -> list[Possibility]:
    return [
        Possibility(p, after, describe_changes(before, after) if after else [])
        for p, after in islice(prediction.outcomes(), most)
    ]


def forecast_lines(before: State, expected: Forecast) -> list[str]:
    if isinstance(expected, ConflictError):
        return [f"a conflict{f' at line {expected.span.line}' if expected.span else ''}: {expected.message}"]
    likeliest = possibilities(before, expected)
    rest = 1 - sum(possibility.probability for possibility in likeliest)
    return [*map(str, likeliest), *[f"{100 * rest:.3g}%: something else"] * (rest > TOLERANCE)]


def plain_forecast(before: State, expected: Forecast) -> dict[str, Any]:
    if isinstance(expected, ConflictError):
        return {"conflict": expected.message, "outcomes": []}
    outcomes = [
        {"probability": p, "changes": changes, "state": after and plain_state(after)}
        for p, after, changes in possibilities(before, expected)
    ]
    return {"conflict": None, "outcomes": outcomes}
