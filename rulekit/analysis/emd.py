"""The exact earth mover's distance between two next-state distributions."""

from collections.abc import Callable
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.runtime.changes import Component, Slot, difference, is_reference, objects_in, read
from rulekit.runtime.factors import Factor, connected
from rulekit.runtime.matching import Matcher
from rulekit.runtime.prediction import Prediction

Metric = Callable[[Any, Any], float]
Support = list[tuple[float, tuple[Any, ...]]]
"""Probabilities, each with a value for every slot of a block."""


def emd(first: Prediction, second: Prediction) -> float:
    """The distance under QORA's ground metric: the sum of absolute differences over all attributes.

    A symbol, a reference, a fact, `none` or an object's presence that differs counts 1. Noise, hidden attributes and
    new objects are left out. The metric is a sum over slots, so the distance is a sum over the blocks of slots that
    both distributions draw independently.
    """
    apart = {**difference(first.base, second.base), **difference(second.base, first.base)}
    factors = [(side, factor) for side in (first, second) for factor in side.factors]
    total, matcher = 0.0, first.matcher or second.matcher
    for block in connected(factors, lambda entry: _slots(entry[1])):
        slots = [*dict.fromkeys(slot for _, factor in block for slot in _slots(factor))]
        supports = (_support(side, [f for owner, f in block if owner is side], slots) for side in (first, second))
        total += 0 if first is second else _transport([_metric(slot, matcher) for slot in slots], *supports)
        for slot in slots:
            apart.pop(slot, None)
    return total + sum(_metric(slot, matcher)(read(first.base, slot), read(second.base, slot)) for slot in apart)


def _slots(factor: Factor) -> list[Slot]:
    return [slot for _, writes in factor for slot in writes]


def _support(prediction: Prediction, factors: list[Factor], slots: list[Slot]) -> Support:
    if prod(map(len, factors)) ** 2 > 100 * limits.JOINT_OUTCOMES:
        raise RulekitError("too many outcomes depend on one another for an exact earth mover's distance")
    support = []
    for alternatives in product(*factors):
        writes = {slot: value for _, part in alternatives for slot, value in part.items()}
        values = tuple(writes.get(slot, read(prediction.base, slot)) for slot in slots)
        support.append((prod(p for p, _ in alternatives), values))
    return support


def _metric(slot: Slot, matcher: Matcher | None) -> Metric:
    if matcher is None:
        return _gap
    hidden = isinstance(slot, Component) and slot.attribute in matcher.schema.hidden.get(slot.cls, ())
    if hidden or not all(map(matcher.before.find, objects_in(slot))):
        return lambda one, other: 0.0
    return (lambda one, other: float(one != other)) if is_reference(slot, matcher.schema) else _gap


def _gap(one: Any, other: Any) -> float:
    numbers = isinstance(one, int | Fraction) and isinstance(other, int | Fraction)
    return float(abs(one - other) if numbers else one != other)


def _transport(metrics: list[Metric], source: Support, target: Support) -> float:
    costs = [[sum(gap(a, b) for gap, a, b in zip(metrics, here, there)) for _, there in target] for _, here in source]
    if len(source) == 1 or len(target) == 1:
        return sum(p * q * cost for (p, _), row in zip(source, costs) for (q, _), cost in zip(target, row))
    import numpy
    import ot  # Slow to import, since it brings torch along when that is installed.

    masses = (numpy.array([p for p, _ in support]) for support in (source, target))
    # POT stops at its iteration limit with a bound instead of the distance, so put that limit out of reach.
    return float(ot.emd2(*(mass / mass.sum() for mass in masses), numpy.array(costs), numItermax=2**31 - 1))
