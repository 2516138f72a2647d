"""Building the graph: first all that the relaxed task can reach, then what each ground operator needs."""

from collections.abc import Iterable, Iterator

from rulekit.errors import RulekitError
from rulekit.logic.dependencies import Feature
from rulekit.logic.formulas import Const, Expr, conjuncts
from rulekit.logic.miniscoping import widened
from rulekit.logic.nodes import walk
from rulekit.logic.numbers import Exact
from rulekit.logic.types import Value
from rulekit.planning.budget import Budget
from rulekit.planning.relaxed.conditions import Clause, Conditions
from rulekit.planning.relaxed.graph import Edge, Graph, Item, Literal
from rulekit.planning.relaxed.operators import Operator, operators, prepared
from rulekit.planning.relaxed.universe import Universe
from rulekit.planning.space import Space
from rulekit.runtime.changes import Changes, Component, FactSlot, Presence, Slot, apply
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.effects import writer
from rulekit.runtime.evaluator import Binding
from rulekit.runtime.joins import Undefined
from rulekit.runtime.state import Group, Id, Object, State
from rulekit.runtime.transition import Action

Bounds = tuple[Exact, Exact]

_MOST_INSTANCES = 200_000
"""Past this many ground operators, the graph covers only what is nearest to the start."""
_MARGIN = 2
"""How far a number may stray from all those that the task mentions, so that a counter comes to a stop."""


def ground(space: Space, budget: Budget) -> Graph:
    model = space.model
    of_objects = {f for f in space.changing if f.kind in ("attribute", "objects")}
    classes = set(model.schema.with_subclasses(f.name for f in of_objects))
    changing = (space.changing - of_objects) | {Feature("objects", cls) for cls in classes}
    lifted = [*operators(model, classes)]
    usable = [operator for operator in lifted if all(variable.classes for variable in operator.variables)]
    usable = [] if space.first.is_frame else usable  # The graph follows objects by their ids.
    graph = Graph(exact=space.only_facts_change and len(usable) == len(lifted) and not model.staged)
    conditions = Conditions(model, space.evaluator, changing, Universe(space.first, classes), graph, budget)
    compiler = Compiler(model)
    growing = [_Instances(operator, conditions, compiler) for operator in usable]
    graph.exact &= _saturate(growing, conditions.universe, _range_of(space) if classes else (0, 0), budget)
    for instances in growing:
        graph.edges += [*instances.edges(graph)]

    def vertex(condition: Expr) -> int:
        needs = conditions.grounder(prepared(condition, model, classes))({})
        return graph.choice([] if needs is None else [needs])

    graph.goal_parts = {part: vertex(part) for part in conjuncts(space.goal)}
    graph.goal = graph.choice([tuple(graph.goal_parts.values())])
    graph.ending = vertex(model.final_condition)
    return graph


def _saturate(growing: list["_Instances"], universe: Universe, numbers: Bounds, budget: Budget) -> bool:
    """Grow the universe until no operator adds to it, and tell whether that point was reached.

    While there are new versions, only they are tried; then all is tried again, for what they allow together.
    """
    recent: list[Object] = []
    count, most = 0, min(_MOST_INSTANCES, budget.states)
    while True:
        reached: list[Item] = []
        for instances in growing:
            for literals in instances.find(recent):
                budget.check_time()
                reached += [item for item, wanted in literals if wanted and _is_within(item, numbers)]
                if (count := count + 1) > most:
                    universe.add(reached)
                    return False
        size, tried_all = len(universe.items), not recent
        recent = universe.add(reached)
        if tried_all and len(universe.items) == size:
            return True


class _Instances:
    """The bindings of one operator that have been found, and what each gives."""

    def __init__(self, operator: Operator, conditions: Conditions, compiler: Compiler) -> None:
        self._operator = operator
        self._conditions = conditions
        self._universe = conditions.universe
        joined = widened(operator.variables, operator.condition, conditions.is_fixed)
        self._clause = clause = Clause(*joined, conditions)
        self._names = [variable.name for variable in clause.variables]
        self._write = writer(operator.effects, self._names, compiler)
        self._references = compiler.schema.references
        self._found: dict[tuple[Id, ...], tuple[Binding, list[Literal]]] = {}
        self._classes = {v.name: compiler.schema.with_subclasses(v.classes) for v in clause.versioned}
        self._solvers = {
            given: conditions.evaluator.solver([v for v in clause.variables if v.name != given], clause.join)
            for given in [*self._classes] or [""]
        }

    def find(self, recent: list[Object]) -> Iterator[list[Literal]]:
        """The effects of each binding that is new."""
        for binding in self._bindings(recent):
            key = tuple([binding[name].id for name in self._names])
            if key not in self._found and self._clause.versions(binding) is not None:
                self._found[key] = binding, (literals := [*self._effects(binding)])
                yield literals

    def _bindings(self, recent: list[Object]) -> Iterable[Binding]:
        """The join starts from the variable that has the most versions, and looks the others up."""
        state = self._universe.state
        if not self._classes:
            return [] if recent else self._solvers[""](state)
        name = max(self._classes, key=lambda name: sum(len(state.group(cls)) for cls in self._classes[name]))
        classes, solve = self._classes[name], self._solvers[name]
        things = recent or [thing for cls in classes for thing in state.group(cls)]
        return (found for thing in things if thing.cls in classes for found in solve(state, {name: thing}))

    def _effects(self, binding: Binding) -> Iterator[Literal]:
        universe, changes = self._universe, Changes()
        try:
            self._write(universe.state, dict(binding), changes)
        except (RulekitError, Undefined):  # No real state need have this binding. If one does, the search will say so.
            return
        edits: dict[Id, dict[Slot, Value]] = {}
        for slot, value in changes.values.items():
            if isinstance(slot, FactSlot):
                yield (slot.relation, *map(universe.true_id, slot.row)), value
            elif isinstance(slot, Component):
                if isinstance(value, str) and slot.attribute in self._references.get(slot.cls, ()):
                    value = universe.true_id(value)
                edits.setdefault(slot.id, {})[Component(slot.cls, universe.true_id(slot.id), *slot[2:])] = value
            elif isinstance(slot, Presence):
                yield (gone := universe.real[slot.id]), False
                yield from ((fact, False) for fact in universe.facts_about.get(gone.id, ()))
        for id, writes in edits.items():
            old = universe.real[id]
            new = apply(State({old.cls: Group({old.id: old})}, {}), writes).group(old.cls).by_id[old.id]
            if new is not old:
                yield from ((old, False), (new, True))

    def edges(self, graph: Graph) -> Iterator[Edge]:
        operator, meet = self._operator, self._conditions.meeting(self._clause)
        for binding, literals in self._found.values():
            if literals and (needs := meet(binding)) is not None:
                arguments = tuple([self._universe.true_id(binding[name].id) for name in operator.parameters])
                gives = tuple([graph.vertex(*literal) for literal in literals])
                yield Edge(needs, gives, Action(operator.action, arguments), operator.cost)


def _range_of(space: Space) -> Bounds:
    values = {value for thing in space.first.objects for value in thing.attributes.values()}
    values.update(part.value for top in (space.model, space.goal) for part in walk(top) if isinstance(part, Const))
    numbers = [0, *_numbers(values)]
    return min(numbers) - _MARGIN, max(numbers) + _MARGIN


def _is_within(item: Item, numbers: Bounds) -> bool:
    low, high = numbers
    return not isinstance(item, Object) or all(low <= n <= high for n in _numbers(item.attributes.values()))


def _numbers(values: Iterable[Value]) -> Iterator[Exact]:
    for value in values:
        if isinstance(value, tuple):
            yield from value
        elif not isinstance(value, str | None):
            yield value
