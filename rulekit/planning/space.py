"""The states that a planner walks through: a model, a start and a goal, cut down to what matters."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from rulekit.logic.dependencies import Feature, reads
from rulekit.logic.formulas import Expr, Named
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Definition
from rulekit.logic.schema import NamedObject
from rulekit.logic.types import BOOL, Objects
from rulekit.planning.packing import Node, Packer
from rulekit.planning.relevance import changeable, relevant_part
from rulekit.runtime.changes import Component, FactSlot, Slot, apply, difference, read
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action


class Space:
    """Two states that differ only in what cannot matter to the goal are the same node."""

    def __init__(self, model: Model, start: State, goal: Expr, avoid: Iterable[tuple[State, Action]] = ()) -> None:
        """`avoid` lists steps that no plan may take."""
        self.whole = model = _with_objects_of(goal, start, model)
        self.goal = goal
        self.model = self.relevant = relevant_part(model, goal)
        self.open_parameters = [
            (action, parameter)
            for action in self.model.schema.actions
            for parameter in action.parameters
            if not isinstance(parameter.type, Objects) and parameter.type != BOOL
        ]
        """Parameters with endless values, of which those in the state, the rules and the goal are tried."""
        if self.open_parameters:
            self.model = replace(model, definitions=(*model.definitions, Definition("", (), goal)))
        self.changing = changeable(self.model)
        self.only: Container[Action] | None = None
        """If known, the ground actions that can matter."""
        self.evaluator = self.model.evaluator
        self.is_goal = goal_test(model, goal)
        self.first = start
        self._packer = Packer(start, self.changing)
        self.state = self._packer.unpack
        self.start = self._packer.pack(start)
        self.avoid = {(self.node(state), action) for state, action in avoid}

    def node(self, state: State) -> Node | None:
        """The node of any state; None if something that matters has changed, though no rule changes it."""
        appeared = any(
            group is not (known := self.first.group(cls)) and not group.by_id.keys() <= known.by_id.keys()
            for cls, group in state.groups.items()
            if Feature("objects", cls) in self._read
        )
        differing = {_feature(slot) for slot in difference(self.first, state)}
        return None if appeared or (differing & self._read) - self.changing else self._packer.pack(state)

    @cached_property
    def _read(self) -> set[Feature]:
        parts = (self.goal, *self.model.rules, *self.model.schema.actions, *self.model.endings)
        return {feature for part in parts for feature in reads(part, self.model)}

    def choices(self, node: Node, state: State) -> Iterator[tuple[Action, Prediction]]:
        """The actions that may be taken, with what follows. Nothing goes on from a final state."""
        if self.model.endings and self.evaluator.ended(state):
            return
        for action in self.evaluator.actions(state):
            if (self.only is None or action in self.only) and not (self.avoid and (node, action) in self.avoid):
                yield action, self.evaluator.predict(state, action)

    def child(self, node: Node, state: State, after: State) -> Node:
        return self._packer.repack(after, state, node)

    def steps(self, node: Node) -> Iterator[tuple[Action, Node, State]]:
        """In a deterministic space, each action that changes something, and where it leads."""
        state, repack = self.state(node), self._packer.repack
        for action, prediction in self.choices(node, state):
            if (after := prediction.base) is not state:
                yield action, repack(after, state, node), after

    def allows(self, node: Node, state: State, action: Action) -> bool:
        return not self.evaluator.ended(state) and (node, action) not in self.avoid

    def step(self, node: Node, action: Action) -> Node | None:
        """Where one action leads; None if it cannot be taken or changes nothing."""
        state = self.state(node)
        after = self.evaluator.successor(state, action) if self.allows(node, state, action) else state
        return None if after is state else self.child(node, state, after)

    def replayed(self, path: Iterable[tuple[Action, Node]]) -> tuple[State, ...]:
        """The states of the whole model along a path. What cannot matter takes its likeliest course."""
        states = [self.first]
        for action, node in path:
            states.append(self._whole_successor(states[-1], action, node))
        return tuple(states)

    def _whole_successor(self, state: State, action: Action, target: Node) -> State:
        prediction, wanted = self.whole.evaluator.predict(state, action), self.state(target)
        writes: dict[Slot, Any] = {}
        for factor in prediction.factors:
            slots = [slot for _, written in factor for slot in written if _feature(slot) in self.changing]
            for _, written in factor:
                if all(written.get(slot, read(prediction.base, slot)) == read(wanted, slot) for slot in slots):
                    writes.update(written)
                    break
        return apply(prediction.base, writes)


def goal_test(model: Model, goal: Expr) -> Callable[[State], bool]:
    """A goal is false once an object that it names has been deleted."""
    holds, names = model.evaluator.compile(goal), _names(goal)
    if names and any(feature.kind == "objects" for feature in changeable(model)):
        return lambda state: all(map(state.find, names)) and holds(state)
    return holds


def _names(goal: Expr) -> list[str]:
    return [*dict.fromkeys(part.name for part in walk(goal) if isinstance(part, Named))]


def _with_objects_of(goal: Expr, start: State, model: Model) -> Model:
    """The model, also declaring the task's own objects that the goal names."""
    things = (start.find(name) for name in _names(goal) if name not in model.schema.object_named)
    more = tuple(NamedObject(str(thing.id), thing.cls) for thing in things if thing)
    return replace(model, schema=replace(model.schema, objects=model.schema.objects + more)) if more else model


def _feature(slot: Slot) -> Feature:
    match slot:
        case Component(cls, _, attribute):
            return Feature("attribute", cls, attribute)
        case FactSlot(relation):
            return Feature("relation", relation)
    return Feature("objects", slot.cls)
