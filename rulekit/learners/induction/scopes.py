"""The scopes in which targets are learned, and the deictic references that they start with.

One scope serves several actions: the action is a variable, and so are its arguments and its step, which have no value
under other actions. A formula about such a variable, or about a reference, is *closed* before it enters a rule.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulekit.errors import RulekitError
from rulekit.learners.induction import constants
from rulekit.learners.induction.dataset import Column, Dataset, Ints, Mask, keys
from rulekit.learners.induction.evaluate import Table, TooLarge, known
from rulekit.learners.induction.grammar import GRAMMAR
from rulekit.learners.induction.grammar.links import by_relation
from rulekit.learners.induction.grammar.scope import Link, Names, Scope, Term
from rulekit.learners.induction.steps import action_steps, constant, moves_in, offsets
from rulekit.logic.formulas import TRUE, Atom, Const, Expr, In, Var, Variable, all_of, exists
from rulekit.logic.rules import Choose, Effect, ForEach, When, when
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import substitute
from rulekit.logic.types import SYMBOL, Int, Objects, Type

ACTION, STEP = "the action", "the step"
TIME = "the transition"

ARGUMENT = 0.2
UNIQUE = 0.5
"""The one object of its class."""
REFERENCE = 0.35
"""The share of its link's price that each mention of a reference costs."""
SELDOM = 0.1
"""A reference that has an object in fewer rows than this is left to queries."""


class Setting(NamedTuple):
    """What a scope is about: each tuple of objects of some types, in the transitions of some actions."""

    subjects: tuple[Objects, ...]
    actions: frozenset[str]

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(Variable(f"x{n}", type) for n, type in enumerate(self.subjects))


def among(actions: Iterable[str]) -> Expr:
    return In(Var(ACTION), tuple(map(Const, sorted(actions))))


def arguments_of(action: ActionType) -> list[Variable]:
    """Names that the parameters of all actions share: the first block, the second block, and so on."""
    types = [parameter.type for parameter in action.parameters]
    return [Variable(f"argument {types[:n].count(type)} {type}", type) for n, type in enumerate(types)]


class Scopes:
    def __init__(self, data: Dataset, counterexamples: int = 0) -> None:
        """The last transitions are `counterexamples`, which are in every sample."""
        self.data, moves = data, moves_in(data)
        self.offsets, self.steps = offsets(moves), action_steps(moves, data.transitions)
        self.actions = data.encoded((t.action.name for t in data.transitions), SYMBOL)
        self.links: dict[str, Link] = {}
        """How each variable that is neither a subject nor the action gets its value. An argument's has no variables."""
        self._named: dict[tuple[Expr, tuple[Variable, ...]], Link] = {}
        self._scopes: dict[Setting, Scope] = {}
        self._rank = keys(np.arange(len(self.actions))).astype(float) / 2.0**64
        self._rank[len(self.actions) - counterexamples :] = 0

    @cached_property
    def unique(self) -> frozenset[str]:
        """The classes that have one object in every state in which an action was taken."""
        data = self.data
        leaves = (cls for cls in data.schema.class_named if len(data.schema.with_subclasses([cls])) == 1)
        return frozenset(
            cls for cls in leaves if len(data.before) and (data.population((cls,))[data.before] == 1).all()
        )

    @cached_property
    def most_changing_class(self) -> str | None:
        """The unique object that changes most. Every rule that mentions it is a rule for it."""
        changes = Counter(thing.cls for t in self.data.transitions[:500] for thing, _ in t.changed_objects())
        return next((cls for cls, _ in changes.most_common() if cls in self.unique), None)

    def __getitem__(self, setting: Setting) -> Scope:
        if setting not in self._scopes:
            self._scopes[setting] = self._build(setting)
        return self._scopes[setting]

    def times(self, actions: Collection[str]) -> Ints:
        return np.flatnonzero(np.isin(self.actions, [self.data.code(action) for action in actions]))

    def _build(self, setting: Setting) -> Scope:
        data, times = self.data, self.times(setting.actions)
        sizes = np.prod(
            [np.ones(len(times)), *(data.population(t.classes)[data.before[times]] for t in setting.subjects)], axis=0
        )
        if (total := sizes.sum()) > constants.EXAMPLES:
            times = times[self._rank[times] <= max(constants.EXAMPLES / total, self._rank[times].min())]
        table = Table(data, data.before[times], {TIME: times.astype(float), ACTION: self.actions[times]})
        variables = [*self._arguments(table, times, setting.actions)]
        try:
            table = table.join(setting.variables, TRUE)
        except TooLarge:
            raise RulekitError(
                "a state has too many combinations of objects to learn from; use smaller levels"
            ) from None
        return self.over(table, [*map(Term.of, setting.variables), *variables])

    def over(self, table: Table, variables: Sequence[Term]) -> Scope:
        """A scope with these variables, the unique objects, and the objects that relations single out."""
        scope = Scope(GRAMMAR, table, tuple(variables), self.offsets, self.unique)
        for cls in sorted(self.unique):
            link = Link((Variable.of(f"the {cls}", cls),), TRUE, UNIQUE / REFERENCE, frozenset())
            if found := self.bound(scope, link):
                scope = replace(scope, variables=(*scope.variables, *found))
        room, newest = constants.REFERENCES, [term for term in scope.terms if term.classes]
        for _ in range(2 if self.data.schema.relations else 0):
            scope = replace(scope, variables=(*scope.variables, *(newest := self._determinate(scope, newest, room))))
            room -= len(newest)
        return scope

    def _arguments(self, table: Table, times: Ints, actions: Collection[str]) -> Iterator[Term]:
        data, places = self.data, dict[Variable, dict[str, int]]()
        for action in data.schema.actions:
            for n, variable in enumerate(arguments_of(action)):
                places.setdefault(variable, {})[action.name] = n
        taken = [data.transitions[time].action for time in times]
        for variable, place in places.items():
            if not place.keys().isdisjoint(actions):
                given = np.array([action.name in place for action in taken])
                values = data.encoded(
                    (a.arguments[place[a.name]] if a.name in place else None for a in taken), variable.type
                )
                values = data.find(table.states, values).astype(float) if variable.classes else values
                yield self._argument(table, variable, values, given, place)
        if stepping := {action: constant(step).value for action, step in self.steps.items() if action in actions}:
            type: Type = Int(len(next(iter(self.steps.values()))))
            values = data.encoded((stepping.get(action.name) for action in taken), type)
            if len({*stepping.values()}) > 1:
                yield self._argument(table, Variable(STEP, type), values, known(values), self.steps)

    def _argument(self, table: Table, variable: Variable, values: Column, given: Mask, actions: Iterable[str]) -> Term:
        values[~given] = np.nan
        table.bind(variable.name, values)
        self.links[variable.name] = Link((), among(actions), ARGUMENT, frozenset())
        return Term.of(variable, ARGUMENT)

    def _determinate(self, scope: Scope, focus: Sequence[Term], room: int) -> list[Term]:
        seen = {scope.column(term).tobytes() for term in scope.terms if term.classes}
        found: list[Term] = []
        for link in sorted(by_relation(scope, focus), key=lambda link: link.price):
            assert isinstance(link.condition, Atom)
            # In a small level a few landmarks, such as "the top floor", name everything, and in a large one nothing.
            landmark = not link.names and self.data.is_static(link.condition.relation)
            if len(found) < room and not landmark and (terms := self.bound(scope, link)):
                columns = {scope.column(term).tobytes() for term in terms}
                if not columns <= seen and known(scope.column(terms[0])).mean() >= SELDOM:
                    seen |= columns
                    found += terms
        return found

    def bound(self, scope: Scope, link: Link) -> list[Term]:
        """The link's variables as references, with columns in the scope's table; none unless it singles them out."""
        try:
            joined = scope.table.join(link.variables, link.condition)
        except TooLarge:
            return []
        if not len(joined) or (joined.origin[1:] == joined.origin[:-1]).any():
            return []
        named = self._registered(link)
        for old, new in zip(link.variables, named.variables):
            scope.table.bind(new.name, _by_origin(joined, old.name, len(scope.table)))
        return [Term.of(variable, REFERENCE * link.price) for variable in named.variables]

    def bind(self, scope: Scope, names: Names) -> None:
        """Give a scope the columns of references that another one has found."""
        for link in self.needed(names):
            if link.variables:
                joined = scope.table.join(link.variables, link.condition)
                for variable in link.variables:
                    scope.table.bind(variable.name, _by_origin(joined, variable.name, len(scope.table)))

    def _registered(self, link: Link) -> Link:
        """The link with variables of its own, which have the same names in every scope."""
        anonymous = {variable.name: Var(f"reference {n}") for n, variable in enumerate(link.variables)}
        key = substitute(link.condition, anonymous), tuple(replace(v, name="") for v in link.variables)
        if key not in self._named:
            variables = tuple(
                replace(v, name=f"reference {len(self._named)}.{n}") for n, v in enumerate(link.variables)
            )
            names = {old.name: Var(new.name) for old, new in zip(link.variables, variables)}
            self._named[key] = link._replace(variables=variables, condition=substitute(link.condition, names))
            self.links |= {variable.name: self._named[key] for variable in variables}
        return self._named[key]

    def needed(self, names: Names) -> list[Link]:
        """The links that give these variables their values, each after those that it needs."""
        found: dict[int, Link] = {}
        for name in sorted(names & self.links.keys()):
            found |= {id(link): link for link in (*self.needed(self.links[name].names), self.links[name])}
        return [*found.values()]

    def closed(self, condition: Expr, names: Names) -> Expr:
        """The condition with its references bound. It is false where one of these variables has no value."""
        links = self.needed(names)
        guards = [link.condition for link in links if not link.variables]
        variables = tuple(variable for link in links for variable in link.variables)
        body = all_of([*(link.condition for link in links if link.variables), condition])
        return all_of([*guards, exists(variables, body)])

    def defined(self, table: Table, names: Names) -> Mask:
        columns = (known(table.variable(name)) for name in names if name in self.links)
        return np.logical_and.reduce([np.ones(len(table), bool), *columns])  # type: ignore[no-any-return]

    def closed_effect(self, effect: Effect, names: Names) -> Effect:
        """An effect that does nothing where one of these variables has no value."""
        links = self.needed(names)
        guard = all_of(link.condition for link in links if not link.variables)
        if variables := tuple(variable for link in links for variable in link.variables):
            condition = all_of(link.condition for link in links if link.variables)
            if isinstance(effect, Choose):
                effect = replace(
                    effect, variables=variables + effect.variables, condition=all_of([condition, effect.condition])
                )
            else:
                effect = ForEach(variables, (When(effect, condition),))
        return when(effect, guard)


def _by_origin(joined: Table, name: str, size: int) -> Column:
    column = np.full(size, np.nan)
    column[joined.origin] = joined.variable(name)
    return column
