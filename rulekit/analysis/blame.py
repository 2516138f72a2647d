"""Which rule is to blame when a part of a state turns out otherwise than predicted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from rulekit.logic.dependencies import Feature, rule_arguments, writes
from rulekit.logic.formulas import Attr, Expr, Index, Var, conjuncts
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Assign, Delete, Rule, SetFact
from rulekit.runtime.changes import Changes, ConflictError, FactSlot, Slot, feature_of, read
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.effects import writer
from rulekit.runtime.evaluator import Binding, Firing
from rulekit.runtime.model import Model
from rulekit.runtime.state import Id
from rulekit.runtime.transition import Transition

Fault = Literal["fired", "value", "silent", "missing", "chance"]

FAULTS: dict[Fault, str] = {
    "fired": "the rule fired, but nothing changed",
    "value": "the rule fired, but gave another value",
    "silent": "the rule made no change where there was one",
    "missing": "no rule makes this change",
    "chance": "the rule allows what happened, but as a less likely outcome",
}
_TRIED_BINDINGS = 20


class Blame(NamedTuple):
    fault: Fault
    rule: Rule | None = None
    binding: Binding = MappingProxyType({})
    """All of the rule's variables if it fired; otherwise those that the wrong part of the state settles."""


def subjects_of(slot: Slot) -> tuple[Id, ...]:
    return slot.row if isinstance(slot, FactSlot) else (slot.id,)


class Blamer:
    def __init__(self, model: Model) -> None:
        self.model = model
        compiler = Compiler(model)
        self._rules = {id(rule): _Suspect(rule, model, compiler) for rule in model.rules}

    def blame(self, slot: Slot, transition: Transition, firings: list[Firing]) -> Blame:
        """A rule that wrote the slot, or else the one that came closest to making the observed change."""
        state, observed = transition.state, read(transition.next, slot)
        for rule, binding in firings:
            if self._rules[id(rule)].values(slot, transition, binding):
                return Blame("fired" if observed == read(state, slot) else "value", rule, binding)
        suspects = [
            suspect
            for suspect in self._rules.values()
            if feature_of(slot) in suspect.features and suspect.rule.trigger(transition.action.name)
        ]
        if not suspects:
            return Blame("missing")
        closest = suspects[0] if len(suspects) == 1 else min(suspects, key=lambda s: s.distance(slot, transition))
        return Blame("silent", closest.rule, closest.settled(slot, transition))


class _Suspect:
    """A rule, compiled so that its effects can be tried without its context."""

    def __init__(self, rule: Rule, model: Model, compiler: Compiler) -> None:
        self.rule = rule
        self.schema = model.schema
        self.features = writes(rule, model)
        self._arguments = rule_arguments(rule, model)
        names = [variable.name for variable in (*self._arguments, *rule.variables)]
        self._outcomes = [writer(outcome.effects, names, compiler) for _, outcome in rule.chances]
        self._tests = [compiler.expression(part, names) for part in conjuncts(rule.context)]

    def values(self, slot: Slot, transition: Transition, binding: Binding) -> list[Any]:
        """What the rule's outcomes write to the slot."""
        values = []
        for write in self._outcomes:
            with suppress(ConflictError):
                write(transition.state, dict(binding), changes := Changes())
                values += [changes.values[slot]] if slot in changes.values else []
        return values

    def settled(self, slot: Slot, transition: Transition) -> Binding:
        """The action's arguments, and the variables that must name the slot's objects for the rule to write it."""
        state, trigger = transition.state, self.rule.trigger(transition.action.name)
        given: Sequence[Any] = transition.action.arguments if trigger else ()
        binding = {v.name: state.find(value) if v.classes else value for v, value in zip(self._arguments, given)}
        for target, id in zip(next(self._targets(slot), ()), subjects_of(slot)):
            for variable in self.rule.variables:
                thing = state.find(id)
                if (
                    target == Var(variable.name)
                    and thing
                    and thing.cls in self.schema.with_subclasses(variable.classes)
                ):
                    binding[variable.name] = thing
        return binding

    def distance(self, slot: Slot, transition: Transition) -> tuple[bool, int]:
        """Whether its effects would be wrong even if it fired, and how many of its tests fail."""
        state, settled = transition.state, self.settled(slot, transition)
        free = [variable for variable in self.rule.variables if variable.name not in settled]
        members = ([t for cls in self.schema.with_subclasses(v.classes) for t in state.group(cls)] for v in free)
        choices = islice(product(*members), _TRIED_BINDINGS) if None not in settled.values() else ()
        bindings = ({**settled, **{v.name: thing for v, thing in zip(free, choice)}} for choice in choices)
        observed = read(transition.next, slot)
        distances = (
            (observed not in self.values(slot, transition, b), sum(not test(state, b) for test in self._tests))
            for b in bindings
        )
        return min(distances, default=(True, len(self._tests) + 1))

    def _targets(self, slot: Slot) -> Iterator[tuple[Expr, ...]]:
        feature = feature_of(slot)
        for node in walk(self.rule):
            match node:
                case Assign(_, Attr(owner, name) | Index(Attr(owner, name))) if name == feature.attribute:
                    yield (owner,)
                case SetFact(atom) if Feature("relation", atom.relation) == feature:
                    yield atom.arguments
                case Delete(target) if feature.kind == "objects":
                    yield (target,)
