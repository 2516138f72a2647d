"""From a space to a ground task: what the relaxed task reaches, less what cannot help toward the goal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rulekit.logic import formulas as f
from rulekit.logic.formulas import Expr, Not, Variable, all_of, conjuncts, exists
from rulekit.logic.normalize import executable, unnested, with_parameters
from rulekit.logic.numbers import Exact
from rulekit.logic.rules import Effect, ForEach, Reward, SetFact, When
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import expand, rename_apart
from rulekit.planning.budget import Budget
from rulekit.planning.ground.circuit import FALSE, TRUE, Circuit, Signal
from rulekit.planning.ground.formulas import Formulas, constants, names_of
from rulekit.planning.ground.joins import MOST_ROWS, NotGround, Pattern, Relation, picker
from rulekit.planning.space import Space
from rulekit.runtime.state import Row
from rulekit.runtime.transition import Action


class OutOfReach(Exception):
    """Not even the relaxed task makes this part of the goal true."""

    def __init__(self, part: Expr) -> None:
        self.part = part


class Change(NamedTuple):
    """If the condition holds, these facts and opposites of facts come true, at this cost."""

    condition: Signal
    literals: list[Signal]
    cost: Exact


@dataclass
class Operator:
    action: Action
    precondition: Signal
    changes: list[Change] = field(default_factory=list)


class Task(NamedTuple):
    circuit: Circuit
    facts: list[Signal]
    start: set[Signal]
    goal: Signal
    final: Signal
    operators: list[Operator]


class _Schema:
    """An action, or effects of one that share their variables and condition. `found` has its bindings so far."""

    def __init__(
        self,
        formulas: Formulas,
        variables: Sequence[Variable],
        condition: Expr,
        effects: Sequence[Effect],
        action: "_Schema | None" = None,
    ) -> None:
        self._formulas, self.found = formulas, Relation()
        self.names: tuple[str, ...] = (*(action.names if action else ()), *(variable.name for variable in variables))
        condition = formulas.prepared(condition, self.names)
        given, self._ids = constants(condition, *effects)
        self._layout = (*given, *self.names)
        more = [Pattern(action.found, action.names)] if action else []
        self.join, self._open = formulas.join(given, variables, condition, self.names, *more)
        self._facts = [(e, picker(names_of(e.atom.arguments), self._layout)) for e in effects if isinstance(e, SetFact)]
        self._costs = [f.Neg(e.gain) if not e.cost else e.amount for e in effects if isinstance(e, Reward)]
        if len(self._facts) + len(self._costs) < len(effects) or not all(map(formulas.is_fixed, self._costs)):
            raise NotGround

    def grow(self, news: tuple[int, list[Row]] | None = None) -> Iterator[tuple[Relation, list[Row]]]:
        """Find further bindings, and give each relation that they add to, with its new rows."""
        if rows := self.found.add(self.join.rows(self._ids, news)):
            yield self.found, rows
            rows = [self._ids + row for row in rows]
            for effect, pick in self._facts:
                if effect.holds:
                    relation = self._formulas.relations[effect.atom.relation]
                    yield relation, relation.add(map(pick, rows))

    def changes(self) -> Iterator[tuple[Row, Change]]:
        formulas, rows = self._formulas, [self._ids + row for row in self.found.rows]
        facts = [(formulas.facts(effect.atom.relation).get, pick, not effect.holds) for effect, pick in self._facts]
        costs = [(value, picker(names, self._layout)) for names, value in map(formulas.value, self._costs)]
        conditions = formulas.signals(formulas.all_of(self._open, self._layout), rows)
        for binding, row, condition in zip(self.found.rows, rows, conditions):
            if condition != FALSE:
                literals = [fact + negated for signal, pick, negated in facts if (fact := signal(pick(row)))]
                # Where a cost is undefined, the precondition fails.
                if (cost := sum([value(pick(row)) or 0 for value, pick in costs])) < 0:
                    raise NotGround
                yield binding, Change(condition, literals, cost)


def ground(space: Space, budget: Budget) -> Task:
    formulas = Formulas(space, budget)
    schemas = {action.name: _schemas(action, space, formulas, budget) for action in space.model.schema.actions}
    _saturate([schema for group in schemas.values() for schema in group], budget)

    def signal(condition: Expr) -> Signal:
        names, ids = constants(condition := formulas.prepared(condition))
        return formulas.wiring(condition, names)(ids)

    parts = {part: signal(part) for part in conjuncts(space.goal)}
    for part in parts:
        if parts[part] == FALSE:
            raise OutOfReach(part)
    operators: list[Operator] = []
    for name, (whole, *conditional) in schemas.items():
        taken = {
            row: Operator(Action(name, row), condition, [Change(TRUE, literals, cost if space.has_rewards else 1)])
            for row, (condition, literals, cost) in whole.changes()
        }
        for schema in conditional:
            for row, change in schema.changes():
                if operator := taken.get(row[: len(whole.names)]):
                    operator.changes.append(change)
        operators += taken.values()
    goal, final = formulas.circuit.all_of(parts.values()), signal(space.model.final_condition)
    formulas.wire_calls()
    changing = sorted(feature.name for feature in space.changing)
    start = {formulas.facts(name)[row] for name in changing for row in space.first.table(name)}
    return _relevant(Task(formulas.circuit, [], start, goal, final, operators), budget)


def _schemas(action: ActionType, space: Space, formulas: Formulas, budget: Budget) -> list[_Schema]:
    """The action with its unconditional effects, and then the others."""
    budget.check_time()
    needs: list[Expr] = [action.requires]
    groups: dict[tuple[tuple[Variable, ...], Expr], list[Effect]] = defaultdict(list)
    parameters = [parameter.name for parameter in action.parameters]
    for rule in space.model.rules_about[action.name]:
        effect = ForEach(rule.variables, (When(ForEach((), rule.possible[0].effects), rule.context),))
        effect = with_parameters(effect, rule, action)
        for variables, condition, plain in unnested([rename_apart(effect, set(parameters))]):
            groups[variables, condition].append(expand(plain, space.model) if isinstance(plain, Reward) else plain)
            if (defined := executable(plain)) != f.TRUE:
                undefined = all_of([condition, Not(defined)])
                needs.append(Not(exists(variables, undefined)))
    whole = _Schema(formulas, action.parameters, all_of(needs), groups.pop(((), f.TRUE), []))
    return [whole, *(_Schema(formulas, *key, effects, whole) for key, effects in groups.items())]


def _saturate(schemas: list[_Schema], budget: Budget) -> None:
    """Semi-naive evaluation: after the first round, a join starts from the rows that are new."""
    users: dict[Relation, list[tuple[_Schema, int]]] = defaultdict(list)
    for schema in schemas:
        for number, pattern in enumerate(schema.join.patterns):
            users[pattern.relation].append((schema, number))
    waiting: list[tuple[_Schema, tuple[int, list[Row]] | None]] = [(schema, None) for schema in schemas]
    count = 0
    while waiting:
        news: dict[Relation, list[Row]] = defaultdict(list)
        for schema, trigger in waiting:
            budget.check_time()
            for relation, rows in schema.grow(trigger):
                news[relation] += rows
                if (count := count + len(rows)) > MOST_ROWS:
                    raise NotGround
        waiting = [(schema, (n, rows)) for relation, rows in news.items() if rows for schema, n in users[relation]]


def _relevant(task: Task, budget: Budget) -> Task:
    """Only the operators that make a needed literal true, and only their changes to the facts of such literals."""
    circuit, needed = task.circuit, set[Signal]()
    achievers: dict[Signal, list[int]] = defaultdict(list)
    for number, operator in enumerate(budget.timed(task.operators)):
        for change in operator.changes:
            for literal in change.literals:
                achievers[literal].append(number)
    useful: set[int] = set()
    conditions: dict[Signal, list[Signal]] = defaultdict(list)
    """For each fact, the conditions under which useful operators change it."""
    waiting = [task.goal, task.final ^ 1]
    while signals := circuit.below(waiting, needed):
        waiting, either_way = [], [c for signal in signals for c in conditions.pop(signal & ~1, ())]
        for number in {number for signal in signals for number in achievers.pop(signal, ())} - useful:
            useful.add(number)
            waiting.append(task.operators[number].precondition)
            for condition, literals, cost in task.operators[number].changes[1:]:
                if cost or any(literal in needed or literal ^ 1 in needed for literal in literals):
                    either_way.append(condition)
                for literal in literals:
                    conditions[literal & ~1].append(condition)
        either_way += [signal for signal in signals if signal >> 1 in circuit.calls and signal & 1]
        waiting += [*either_way, *(signal ^ 1 for signal in either_way)]
    facts = {signal & ~1 for signal in needed if signal > FALSE and not circuit.inputs[signal >> 1]}
    operators = [task.operators[number] for number in sorted(useful)]
    for operator in budget.timed(operators):
        changes = [Change(c, [s for s in literals if s & ~1 in facts], cost) for c, literals, cost in operator.changes]
        sure = [change for change in changes if change.condition == TRUE]
        merged = Change(TRUE, [s for change in sure for s in change.literals], sum([change.cost for change in sure]))
        operator.changes = [merged, *(c for c in changes if c.condition != TRUE and (c.literals or c.cost))]
    return task._replace(facts=sorted(facts), operators=operators)
