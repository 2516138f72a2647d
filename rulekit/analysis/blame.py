"""Which rule is to blame when a part of a state turns out otherwise than predicted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from math import isclose
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from rulekit.logic.dependencies import Feature, created_classes, rule_arguments, rule_constants, writes
from rulekit.logic.formulas import Apply, Attr, Expr, Index, Var, conjuncts
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Assign, Delete, End, Reward, Rule, SetFact
from rulekit.runtime.changes import (
    Changes,
    Component,
    ConflictError,
    Presence,
    Slot,
    apply,
    feature_of,
    objects_in,
    read,
)
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.effects import writer
from rulekit.runtime.evaluator import Binding, Firing
from rulekit.runtime.frames import in_cell
from rulekit.runtime.joins import Undefined
from rulekit.runtime.members import member, members
from rulekit.runtime.model import Model
from rulekit.runtime.state import Id, Object, State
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


class Blamer:
    def __init__(self, model: Model) -> None:
        self.model = model
        compiler = Compiler(model)
        self._rules = {id(rule): _Suspect(rule, model, compiler) for rule in model.rules}

    def blame(self, slot: Slot, transition: Transition, predicted: State, firings: list[Firing]) -> Blame:
        """A rule that wrote the slot, or else the one that came closest to making the observed change."""
        if transition.state.is_frame and isinstance(slot, Presence):
            return self._blame_cell(slot, transition, firings)
        state, observed = transition.state, read(transition.next, slot)
        new = not all(map(state.find, objects_in(slot)))
        created = slot.cls if new and isinstance(slot, Presence | Component) else None
        seen_by = self.at_stages(transition)
        for rule, binding in sorted(firings, key=lambda firing: -firing.rule.stage):  # The last write stands.
            suspect, state = self._rules[id(rule)], seen_by(rule).state
            if created and not (state.find(objects_in(slot)[0]) and suspect.values(slot, seen_by(rule), binding)):
                expected = predicted.find(objects_in(slot)[0]) is not None or rule.stochastic
                wrote = expected and suspect.creates(created, state, binding)
            else:
                wrote = (
                    feature_of(slot) in suspect.features if new else bool(suspect.values(slot, seen_by(rule), binding))
                )
            if wrote:
                unchanged = observed == read(state, slot) and not (created and isinstance(slot, Component))
                return Blame("fired" if unchanged else "value", rule, binding)
        suspects = [
            suspect
            for suspect in self._about(transition)
            if (created in suspect.created if created else feature_of(slot) in suspect.features)
        ]
        if not suspects:
            return Blame("missing")
        closest = suspects[0] if len(suspects) == 1 else min(suspects, key=lambda s: s.distance(slot, seen_by(s.rule)))
        return Blame("silent", closest.rule, closest.settled(seen_by(closest.rule), slot))

    def _blame_cell(self, slot: Presence, transition: Transition, firings: list[Firing]) -> Blame:
        """The rule that wrongly emptied or filled a cell of a frame, or else the likeliest to have failed to."""
        seen_by, there = self.at_stages(transition), read(transition.next, slot)
        for rule, binding in sorted(firings, key=lambda firing: -firing.rule.stage):
            for old, new in self._rules[id(rule)].moves(seen_by(rule).state, binding):
                if old != new and slot.id == (old if there else new):
                    return Blame("value" if old and not transition.next.find(old) else "fired", rule, binding)
        options = [(s, own) for s in self._about(transition) for own in s.ways_to(slot, there)]
        if not options:
            return Blame("missing")
        closest, own = min(options, key=lambda pair: pair[0].distance(pair[1], seen_by(pair[0].rule))[1])
        return Blame("silent", closest.rule, closest.settled(seen_by(closest.rule), own))

    def at_stages(self, transition: Transition) -> Callable[[Rule], Transition]:
        """For each rule, the transition from the state that its stage reads."""
        states = self.model.evaluator.stage_states(transition.state, transition.action) if self.model.staged else {}
        return lambda rule: replace(transition, state=states[rule.stage]) if rule.stage in states else transition

    def blame_reward(self, transition: Transition, expected: float, firings: list[Firing]) -> Blame:
        """The one rule that gave a reward, or the one without which it would be right, or one that might have."""
        assert transition.reward is not None
        shares: dict[int, float] = {}
        seen_by = self.at_stages(transition)
        for rule, binding in firings:
            if rewards := [
                each.reward for each in self._rules[id(rule)].tried(seen_by(rule).state, binding) if each.reward
            ]:
                shares[id(rule)] = shares.get(id(rule), 0) + float(rewards[0])
        for rule, binding in firings:
            if id(rule) in shares and isclose(expected - shares[id(rule)], transition.reward, abs_tol=1e-9):
                return Blame("fired", rule, binding)
        if len(shares) == 1:
            return Blame("value", *next(firing for firing in firings if id(firing.rule) in shares))
        return Blame("value") if shares else self._silent(Reward, transition)

    def blame_ending(self, transition: Transition, firings: list[Firing]) -> Blame:
        """No rule is to blame where `ends when` is."""
        if transition.terminal:
            return self._silent(End, transition)
        seen_by = self.at_stages(transition)
        for rule, binding in () if self.model.evaluator.ended(transition.next) else firings:
            if any(each.ends for each in self._rules[id(rule)].tried(seen_by(rule).state, binding)):
                return Blame("fired", rule, binding)
        return Blame("fired")

    def _silent(self, effect: type[Reward | End], transition: Transition) -> Blame:
        for suspect in self._about(transition):
            if any(isinstance(node, effect) for node in walk(suspect.rule)):
                return Blame("silent", suspect.rule, suspect.settled(self.at_stages(transition)(suspect.rule)))
        return Blame("missing")

    def _about(self, transition: Transition) -> list["_Suspect"]:
        return [self._rules[id(rule)] for rule in self.model.rules_about.get(transition.action.name, ())]


class _Suspect:
    """A rule, compiled so that its effects can be tried without its context."""

    def __init__(self, rule: Rule, model: Model, compiler: Compiler) -> None:
        self.rule = rule
        self.schema = model.schema
        self.features = writes(rule, model)
        self._arguments = rule_arguments(rule, model)
        self.created = created_classes(rule)
        self._constants = rule_constants(rule, model)
        names = [variable.name for variable in (*self._constants, *self._arguments, *rule.variables)]
        self._outcomes = [writer(outcome.effects, names, compiler) for outcome in rule.possible]
        self._tests = [compiler.condition(part, names) for part in conjuncts(rule.context)]

    def tried(self, state: State, binding: Binding) -> list[Changes]:
        """What each outcome does, and each option of its choices."""
        tried = []
        for write in self._outcomes:
            with suppress(ConflictError, Undefined):
                write(state, dict(binding), changes := Changes())
                tried += [changes, *(option for options in changes.choices for option in options)]
        return tried

    def values(self, slot: Slot, transition: Transition, binding: Binding) -> list[Any]:
        """What the rule's outcomes write to the slot."""
        return [changes.values[slot] for changes in self.tried(transition.state, binding) if slot in changes.values]

    def creates(self, cls: str, state: State, binding: Binding) -> bool:
        written = (value for changes in self.tried(state, binding) for value in changes.values.values())
        return any(isinstance(value, Object) and value.cls == cls for value in written)

    def moves(self, frame: State, binding: Binding) -> Iterator[tuple[Id | None, Id | None]]:
        """The id of each object that the rule writes, before and after; None where it is not in the frame."""
        assert frame.grid
        for changes in self.tried(frame, binding):
            after = apply(frame, changes.values)
            for id in dict.fromkeys(slot.id for slot in changes.values if isinstance(slot, Presence | Component)):
                new = (thing := after.find(id)) and in_cell(thing, frame.grid["size"])
                yield id if frame.find(id) else None, new.id if new else None

    def ways_to(self, slot: Presence, there: bool) -> Iterator[Slot]:
        """What the rule might write that would put a kind in a cell of a frame, or take it away."""
        if feature_of(place := Component(slot.cls, slot.id, "position", 0)) in self.features:
            yield place
        if slot.cls in self.created if there else feature_of(slot) in self.features and any(self._targets(slot)):
            yield slot

    def settled(self, transition: Transition, slot: Slot | None = None) -> Binding:
        """What the action gives, and the variables that must name the slot's objects for the rule to write it."""
        state, action = transition.state, self.schema.action_named[transition.action.name]
        given: Sequence[Any] = transition.action.arguments
        binding: dict[str, Any] = {each.name: action.constant_named[each.name].value for each in self._constants}
        for variable, value in zip(self._arguments, given):
            binding[variable.name] = member(state, value, variable.classes, self.schema) if variable.classes else value
        for target, id in zip(next(self._targets(slot), ()), objects_in(slot)) if slot else ():
            for variable in self.rule.variables:
                if target == Var(variable.name) and (thing := member(state, id, variable.classes, self.schema)):
                    binding[variable.name] = thing
        return binding

    def distance(self, slot: Slot, transition: Transition) -> tuple[bool, int]:
        """Whether its effects would be wrong even if it fired, and how many of its tests fail."""
        state, settled = transition.state, self.settled(transition, slot)
        free = [variable for variable in self.rule.variables if variable.name not in settled]
        options = (members(state, variable.classes, self.schema) for variable in free)
        choices = islice(product(*options), _TRIED_BINDINGS) if None not in settled.values() else ()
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
                case Assign(field=Apply(function, arguments)) if Feature("function", function) == feature:
                    yield arguments
                case SetFact(atom) if Feature("relation", atom.relation) == feature:
                    yield atom.arguments
                case Delete(target) if feature.kind == "objects":
                    yield (target,)
