"""The states that a planner walks through: a model, a start and a goal, cut down to what matters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from math import prod

from rulekit.logic.dependencies import Feature, created_classes, deleted_classes, reads
from rulekit.logic.formulas import NONE, Compare, Expr, Named
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import without_constants
from rulekit.logic.numbers import Exact
from rulekit.logic.rules import Definition
from rulekit.logic.schema import NamedObject
from rulekit.logic.types import BOOL, Objects
from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.costs import Signs
from rulekit.planning.endings import ordinary_reward, with_end_as_fact
from rulekit.planning.naming import Naming
from rulekit.planning.packing import Node, Packer
from rulekit.planning.relevance import changeable, parts_of, relevant_part
from rulekit.planning.result import Policy
from rulekit.runtime.changes import difference, feature_of
from rulekit.runtime.evaluator import Evaluator
from rulekit.runtime.memory import completed
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Action

Cost = Exact | float
Route = list[tuple[Action, Node]]
"""Each action, and where it leads."""

_WIDE = 3
"""A join of this many variables can take longer than a search may, so it is watched."""
_MOST_BINDINGS = 500_000
"""Of one join. They take about 200 MB."""


class Space:
    """Two states are the same node if they differ only in what cannot matter, or in the ids of new objects."""

    def __init__(
        self, model: Model, start: State, goal: Expr | None, budget: Budget, avoid: Iterable[tuple[State, Action]] = ()
    ) -> None:
        """Without a goal, any ending that is no loss will do. `avoid` lists steps that no plan may take."""
        self.budget = budget
        self.has_rewards = model.has_rewards
        self.may_lose = goal is None and model.has_rewards
        model = with_end_as_fact(without_constants(model))
        self.goal = goal = model.final_condition if goal is None else goal
        self.whole = model = _with_objects_of(goal, start, model)
        signs = Signs(model, start)
        self.model = self.relevant = relevant_part(model, goal, signs, start.is_frame)
        self.open_parameters = [
            (action, parameter)
            for action in self.model.schema.actions
            for parameter in action.parameters
            if not isinstance(parameter.type, Objects) and parameter.type != BOOL
        ]
        """Parameters with endless values, of which those in the state, the rules and the goal are tried."""
        if self.open_parameters:
            self.model = replace(model, definitions=(*model.definitions, Definition("", (), goal)))
        self.may_gain = signs.may_gain(self.model)
        """Whether a step may cost less than 0."""
        self.created = created_classes(self.model)
        changes = changeable(self.model)
        if start.is_frame:  # In a frame, an object that moves gets another id.
            self.created |= {feature.name for feature in changes if feature.attribute == "position"}
            changes = changes.union(*(parts_of(cls, self.model) for cls in self.created))
        self.changing = {f for f in changes if f.kind in ("attribute", "objects") or f in self.read}
        self.evaluator = Evaluator(self.model, self._watch if _is_wide(self.model) else None)
        self.is_goal = goal_test(model, goal)
        self.first = start
        self._packer = Packer(start, self.changing, self.created)
        renames = self.created and not start.is_frame
        self.naming = Naming(self.model, start, self.created, self.changing) if renames else None
        self.state = self._packer.unpack
        self.start = self._packed(start)[0]
        self.avoid = {self._step(state, action) for state, action in avoid}

    @property
    def only_facts_change(self) -> bool:
        return all(feature.kind == "relation" for feature in self.changing)

    def node(self, state: State) -> Node | None:
        """The node of any state; None if something that matters has changed, though no rule changes it."""
        return self.located(state)[0]

    def located(self, state: State) -> tuple[Node | None, dict[Id, Id]]:
        """The node of any state, and the ids that the state's new objects have there."""
        appeared = any(
            group is not (known := self.first.group(cls)) and not group.by_id.keys() <= known.by_id.keys()
            for cls, group in state.groups.items()
            if Feature("objects", cls) in self.read and cls not in self.created
        )
        differing = {feature_of(slot) for slot in difference(self.first, state)}
        return (None, {}) if appeared or (differing & self.read) - self.changing else self._packed(state)

    def _packed(self, state: State) -> tuple[Node, dict[Id, Id]]:
        state, ids = self.naming.standard(state) if self.naming else (state, {})
        return self._packer.pack(state), ids

    def _step(self, state: State, action: Action) -> tuple[Node | None, Action]:
        node, ids = self.located(state)
        return node, self.naming.renamed(action, ids) if self.naming else action

    def in_state(self, action: Action, ids: dict[Id, Id]) -> Action:
        """A node's action, for the state that `located` gave these ids for."""
        return self.naming.renamed(action, {new: old for old, new in ids.items()}) if self.naming else action

    def policy(self, choose: Callable[[Node, int | None], Action | None]) -> Policy:
        """A policy for the model's own states, from one for nodes."""

        def act(state: State, steps_left: int | None) -> Action | None:
            node, ids = self.located(completed(state, self.whole.schema))
            action = None if node is None else choose(node, steps_left)
            return action and self.in_state(action, ids)

        return act

    @cached_property
    def read(self) -> set[Feature]:
        """All that can matter."""
        parts = (self.goal, *self.model.rules, *self.model.schema.actions, *self.model.endings)
        created = {Feature("objects", cls) for cls in self.created}
        return created | {feature for part in parts for feature in reads(part, self.model)}

    def _watch(self, bindings: int) -> None:
        if bindings > _MOST_BINDINGS:
            raise LimitReached(f"an action or a rule applies in over {_MOST_BINDINGS:,} ways in one state")
        self.budget.check_time()

    def cost(self, reward: Cost) -> Cost:
        return -reward if self.has_rewards else 1

    def is_loss(self, after: State, reward: Cost) -> bool:
        """Whether a step brings an ending that the task does not ask for."""
        return self.may_lose and reward < 0 and self.is_goal(after) and reward < self._ordinary_reward

    @cached_property
    def _ordinary_reward(self) -> Cost:
        return ordinary_reward(self.whole, self.first, self.budget)

    def choices(self, node: Node, state: State) -> Iterator[tuple[Action, Prediction]]:
        """The actions that may be taken, with what follows. Nothing goes on from a final state."""
        evaluator = self.evaluator
        if self.model.endings and evaluator.ended(state):
            return
        for action in evaluator.candidates(state):
            if not (self.avoid and (node, action) in self.avoid) and (prediction := evaluator.attempt(state, action)):
                yield action, prediction

    def child(self, node: Node, state: State, after: State) -> Node:
        return self._packer.repack(self.naming.standard(after)[0] if self.naming else after, state, node)

    def steps(self, node: Node) -> Iterator[tuple[Action, Node, State, Cost]]:
        """In a deterministic space, each action that changes or gains something, where it leads, and its cost."""
        state, child = self.state(node), self.child if self.naming else None
        for action, prediction in self.choices(node, state):
            after, reward = prediction.base, prediction.payoff.reward
            if (after is not state or reward > 0) and not (self.may_lose and self.is_loss(after, reward)):
                next = child(node, state, after) if child else self._packer.repack(after, state, node)
                yield action, next, after, -reward if self.has_rewards else 1

    def allows(self, node: Node, state: State, action: Action) -> bool:
        return not self.evaluator.ended(state) and (node, action) not in self.avoid

    def step(self, node: Node, action: Action) -> Node | None:
        """Where one action leads in a deterministic space; None if it cannot be taken."""
        state = self.state(node)
        prediction = self.evaluator.attempt(state, action) if self.allows(node, state, action) else None
        if prediction is None or self.is_loss(prediction.base, prediction.payoff.reward):
            return None
        return self.child(node, state, prediction.base)


def count_results(prediction: Prediction) -> int:
    """At least as many as `results` gives."""
    return prod(map(len, prediction.payoff.factors or prediction.factors))


def goal_test(model: Model, goal: Expr) -> Callable[[State], bool]:
    """A goal is false once an object that it names has been deleted, unless it compares that one with `none`."""
    holds = model.evaluator.compile(goal)
    tests = (part.operands for part in walk(goal) if isinstance(part, Compare) and NONE in part.operands)
    asked = {term.name for operands in tests for term in operands if isinstance(term, Named)}
    if (names := [name for name in _names(goal) if name not in asked]) and deleted_classes(model):
        return lambda state: all(map(state.find, names)) and holds(state)
    return holds


def _names(goal: Expr) -> list[str]:
    return [*dict.fromkeys(part.name for part in walk(goal) if isinstance(part, Named))]


def _with_objects_of(goal: Expr, start: State, model: Model) -> Model:
    """The model, also declaring the task's own objects that the goal names."""
    things = (start.find(name) for name in _names(goal) if name not in model.schema.object_named)
    more = tuple(NamedObject(str(thing.id), thing.cls) for thing in things if thing)
    return replace(model, schema=replace(model.schema, objects=model.schema.objects + more)) if more else model


def _is_wide(model: Model) -> bool:
    return any(len(getattr(node, "parameters", getattr(node, "variables", ()))) >= _WIDE for node in walk(model))
