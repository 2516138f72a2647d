"""The `:metric` of a problem."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from typing import Any

from rulekit.errors import warn
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.reading.formulas import Formulas, constant
from rulekit.formats.pddl.reading.signature import Signature
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, error, function_name, head
from rulekit.logic.checking import checked_condition
from rulekit.logic.dependencies import reads, writes
from rulekit.logic.formulas import NONE, Add, Apply, Compare, Const, Expr, Neg, Operation, Sub
from rulekit.logic.metrics import Metric
from rulekit.logic.nodes import walk
from rulekit.logic.numbers import exact
from rulekit.logic.rules import Reward, Theory
from rulekit.runtime.evaluator import Evaluator
from rulekit.runtime.state import State

Weights = dict[Expr, Any]
"""A sum of terms with their coefficients."""

_ONE = Const(1)


def metric_of(problem: Document, signature: Signature, model: Theory, state: State) -> Metric:
    """Without one, steps count, as for Fast Downward; but rewards if the model has any, as PPDDL has it."""
    sections = problem.forms(":metric")
    earns = any(isinstance(node, Reward) and not node.cost for rule in model.rules for node in walk(rule))
    if not sections:
        return Metric(cost=1) if earns else Metric(steps=1)
    match sections:
        case [[_, "minimize" | "maximize" as direction, written]]:
            signature = replace(signature, tallies={*signature.tallies, reserved.TIME})
        case _:
            raise error("expected one `(:metric minimize TERM)` or `(:metric maximize TERM)`", sections[-1])
    span, weights = sections[0].span, None
    if unknown := _undeclared(written, signature):
        warn(f"this metric is left out, since the model has no function `{unknown}`: plans count steps", span)
    elif (weights := _Reader(signature, model, state).weights(Formulas(signature).number(written, {}))) is None:
        warn("this metric is left out, since it is no weighted sum of fluents that are set: plans count steps", span)
    if weights is None:
        return Metric(steps=1)
    tallies = {name: weights.pop(Apply(name), 0) for name in sorted(signature.tallies)}
    offset = weights.pop(_ONE, 0) + tallies.get(reserved.REWARD, 0) * sum(map(constant, problem.items(":goal-reward")))
    for item in problem.items(":init"):
        if isinstance(item, Form) and head(item) == "=" and len(item) == 3 and function_name(item[1]) in tallies:
            offset += tallies[function_name(item[1])] * constant(item[2])
    return Metric(
        tuple((counter, exact(weight)) for counter, weight in weights.items()),
        exact(tallies.get(reserved.COST, 0) - tallies.get(reserved.REWARD, 0)),
        exact(tallies[reserved.TIME]),
        exact(offset),
        direction == "maximize",
        span,
    )


def _undeclared(item: Item, signature: Signature) -> str | None:
    if head(item) in ("+", "-", "*", "/") and isinstance(item, Form):
        return next(filter(None, (_undeclared(part, signature) for part in item[1:])), None)
    name = function_name(item)
    known = signature.functions.get(name) or name in signature.tallies or name == "is-violated"
    return None if known or not name[:1].isalpha() or not isinstance(name, Word) else name


class _Reader:
    def __init__(self, signature: Signature, model: Theory, state: State) -> None:
        self._signature, self._model, self._state = signature, model, state

    def weights(self, term: Expr) -> Weights | None:
        """The term as a weighted sum of what can change, and of 1. None if it is not linear."""
        if isinstance(term, Const):
            return {_ONE: term.value}
        if not isinstance(term, Add | Sub | Neg | Operation):
            return self._fluent(term)
        parts = [part for operand in term.operands if (part := self.weights(operand)) is not None]
        factors = [part[_ONE] if part.keys() == {_ONE} else None for part in parts]
        match term.op, parts, factors:
            case _ if len(parts) < len(term.operands):
                return None
            case "+", [left, right], _:
                return _sum(left, right)
            case "-", [*left, right], _:
                return _sum(*left, _times(right, -1))
            case ("*", [part, _], [_, factor]) if factor is not None:
                return _times(part, factor)
            case ("*", [_, part], [factor, _]) if factor is not None:
                return _times(part, factor)
            case "/", [part, _], [_, divisor] if divisor:
                return _times(part, 1 / Fraction(divisor))
        return None

    def _fluent(self, term: Expr) -> Weights | None:
        if isinstance(term, Apply) and term.function in self._signature.tallies:
            return {term: 1}
        test = checked_condition(Compare("=", term, NONE), self._model, objects=self._signature.class_of)
        assert isinstance(test, Compare)
        if not reads(test.left, self._model).isdisjoint(writes(self._model, self._model)):
            return {test.left: 1}
        value = Evaluator(self._model).compile(test.left)(self._state)
        return None if value is None else {_ONE: value}


def _sum(*parts: Weights) -> Weights:
    total: Counter[Expr] = Counter()
    for part in parts:
        total.update(part)
    return dict(total)


def _times(part: Weights, factor: Any) -> Weights:
    return {term: weight * factor for term, weight in part.items()}
