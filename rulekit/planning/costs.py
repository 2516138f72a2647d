"""What can be told of a model's costs without searching: whether a step may gain, and the least that one costs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rulekit.logic import formulas as f
from rulekit.logic.formulas import TRUE, Const, Expr
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.numbers import Exact
from rulekit.logic.rules import Assign, Choose, Create, ForEach, Reward, Theory
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand, substitute
from rulekit.logic.types import INT
from rulekit.runtime.state import State


class Signs:
    """The signs, 1 and -1, that a term may have in the states that follow a start.

    All attributes and functions of one name count as one, and so do the components of a vector.
    """

    def __init__(self, theory: Theory, start: State) -> None:
        self._theory = theory
        self._held: dict[str, set[int]] = defaultdict(set)
        if not theory.has_rewards:
            return
        held = [pair for thing in start.objects for pair in thing.attributes.items()]
        held += [(entry[0], entry[-1]) for entry in start.values]
        held += [pair for defaults in theory.schema.hidden.values() for pair in defaults.items()]
        for name, value in held:
            self._held[name] |= _signs_of(value)
        stored = [(name, expand(term, theory)) for name, term in _stored(theory)]
        while news := [(name, signs) for name, term in stored if (signs := self._of(term) - self._held[name])]:
            for name, signs in news:
                self._held[name] |= signs

    def may_gain(self, node: Node) -> bool:
        """Whether a rule or a theory has a reward that may be above 0."""
        return any(1 in self._of(expand(part.gain, self._theory)) for part in walk(node) if isinstance(part, Reward))

    def _of(self, term: Expr) -> set[int]:
        match term:
            case Const(value):
                return _signs_of(value)
            case f.Attr(_, name) | f.Apply(name):
                return self._held[name]
            case f.Neg(inner):
                return {-sign for sign in self._of(inner)}
            case f.Sub(left, right):
                return self._of(left) | self._of(f.Neg(right))
            case f.Count() | f.Operation("abs"):
                return {1}
            case f.Operation("*" | "/" | "div", (left, right)):
                return {a * b for a in self._of(left) for b in self._of(right)}
            case f.Operation("max", (left, right)):
                return (self._of(left) | self._of(right)) - ({-1} - (self._of(left) & self._of(right)))
            case f.Add(left, right) | f.Operation("min", (left, right)):
                return self._of(left) | self._of(right)
            case f.Index(inner) | f.Sum(_, inner) | f.Extreme(_, _, inner) | f.Operation("mod", (_, inner)):
                return self._of(inner)
        return {1, -1}


def _signs_of(value: Any) -> set[int]:
    numbers = value if isinstance(value, tuple) else [value]
    return {1 if number > 0 else -1 for number in numbers if number and not isinstance(number, str)}


def _stored(theory: Theory) -> Iterator[tuple[str, Expr]]:
    """Each term that an effect stores or adds, with the name of the attribute or function."""
    for rule in theory.rules:
        rule = rewrite(rule, _with_bounds)
        unconditional = [effect for outcome in rule.possible for effect in outcome.effects]
        for node in walk(rule):
            if isinstance(node, Assign) and not (node in unconditional and _stops_at_zero(node, rule.context)):
                _, name = node.field.key
                yield name, f.Neg(node.value) if node.op == "-=" else node.value
            elif isinstance(node, Create):
                yield from ((given.name, given.value) for given in node.values)


def _with_bounds(node: Node) -> Node:
    """Effects with the sum of a range's ends for its variable. That has every sign that the variable can have."""
    if not isinstance(node, Choose | ForEach):
        return node
    ends = {v.name: f.Add(v.among.low, v.among.high) for v in node.variables if isinstance(v.among, f.Range)}
    return replace(node, effects=tuple(substitute(effect, ends) for effect in node.effects))


def _stops_at_zero(effect: Assign, context: Expr) -> bool:
    """Whether it takes a positive constant from a number that its rule has tested for holding that much."""
    match effect:
        case Assign("-=", f.Attr(type=type) as target, Const(int(amount))) if amount > 0:
            tests = {f.Compare(">=", target, Const(amount)), f.Compare(">", target, Const(amount - (type == INT)))}
            return not tests.isdisjoint(f.conjuncts(context))
    return False


def least_step_cost(theory: Theory) -> Exact:
    """A lower bound, for a theory in which no step gains: the constant costs that every action is sure to have."""

    def sure(action: str) -> Any:
        rules = (rule for rule in theory.rules_about[action] if not rule.variables and rule.context == TRUE)
        # An earlier stage may delete an argument.
        rules = (rule for rule in rules if rule.stage == 1 or not any(t.arguments for t in rule.triggers))
        effects = (effect for rule in rules if not rule.stochastic for effect in rule.possible[0].effects)
        amounts = (simplify(f.Neg(effect.gain)) for effect in effects if isinstance(effect, Reward))
        return sum(amount.value for amount in amounts if isinstance(amount, Const))

    return min(map(sure, theory.schema.action_named), default=0)
