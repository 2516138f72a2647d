"""The data as the induction engine sees it at a site of a statement: a row for each binding of the site's variables."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

import numpy as np

from rulekit.errors import RulekitError
from rulekit.learners.induction.dataset import Dataset, Ints, Mask
from rulekit.learners.induction.evaluate import Table, TooLarge, decoded, distinct, known
from rulekit.learners.induction.grammar import GRAMMAR
from rulekit.learners.induction.grammar.scope import Scope, Term
from rulekit.learners.induction.scopes import TIME, Scopes
from rulekit.learners.repair.hypotheses import Edit, Hypothesis
from rulekit.learners.repair.sites import Site, sites
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import constants_of, recursive_definitions, rule_arguments, rule_constants
from rulekit.logic.formulas import Expr, Variable
from rulekit.logic.nodes import Node
from rulekit.logic.rules import Choose, Definition, Rule, When
from rulekit.logic.schema import ActionType
from rulekit.logic.topics import ENDINGS, Statement, Topic, concerns
from rulekit.logic.types import Type

_CASES = 2_000
"""Of each topic, besides the unexplained ones."""
_SAMPLE = 30
"""The unexplained cases on which terms are told apart."""
_VALUES, _AMPLE = 8, 6


class Bindings:
    """For the cases of a topic, and of those that share a statement with it. A row's `TIME` is its place in `cases`."""

    def __init__(self, hypothesis: Hypothesis, topic: Topic, unexplained: Sequence[int], stage: int = 1) -> None:
        self._arguments, self._stages = (hypothesis, topic, unexplained), dict[int, Bindings]()
        self.hypothesis, self.model = hypothesis, hypothesis.model
        topics = [topic, *hypothesis.touched(Edit(0, dict.fromkeys(hypothesis.about(topic))))]
        rest = ((each, n) for each in topics for n in range(min(_CASES, len(hypothesis.cases[each]))))
        self.cases = [*dict.fromkeys([*((topic, n) for n in unexplained), *rest])]
        self.unexplained = len(unexplained)
        """So many of the cases, the first."""
        self.ample = sum(case.times for case in hypothesis.wrong(topic)) >= _AMPLE
        """Whether so many transitions are wrong that a test which was meant would show in some."""
        transitions = (hypothesis.cases[each][n].transition for each, n in self.cases)
        self.data = Dataset([hypothesis.at_stage(stage, transition) for transition in transitions], self.model)
        self.scopes = Scopes(self.data)
        self._terms: dict[object, list[Term]] = {}

    def read_by(self, statement: Statement) -> "Bindings":
        """The same cases, from the states that a rule's stage reads."""
        if not isinstance(statement, Rule) or (stage := statement.stage) == 1:
            return self
        if stage not in self._stages:
            self._stages[stage] = Bindings(*self._arguments, stage)
        return self._stages[stage]

    def table(self, path: Sequence[Node], tests: Iterable[Expr] = ()) -> Table:
        """The bindings under which the last node of the path makes a difference, and the tests hold."""
        return self._table(path, np.arange(len(self.cases)), [*tests])

    def scope(self, table: Table, variables: Iterable[Variable]) -> Scope:
        """The innermost variable comes first, and so stands on the left of a comparison."""
        return Scope(GRAMMAR, table, tuple(map(Term.of, variables))[::-1], self.scopes.offsets)

    def terms(self, site: Site) -> list[Term]:
        """The grammar's plain terms at a site."""
        if (key := tuple(site.scope.values())) not in self._terms:
            table = self._table(site.path, np.arange(min(_SAMPLE, self.unexplained)), None)
            terms = self.scope(table, key).terms if len(table) else map(Term.of, key)
            self._terms[key] = [term for term in terms if not term.derived]
        return self._terms[key]

    def values(self, attribute: f.Attr) -> list[Any]:
        """Its commonest values in the unexplained cases and, for thresholds, its extremes."""
        assert attribute.type
        states = self.data.before[min(_SAMPLE, self.unexplained) - 1] + 1
        column = self.data.attribute(attribute.name, attribute.type)[self.data.state_of <= states]
        seen = [value for value, _ in islice(distinct(column), _VALUES)]
        extremes = [np.nanmin(column), np.nanmax(column)] if seen and column.ndim == 1 else []
        constants = dict.fromkeys(decoded(value, attribute.type, self.data) for value in (*seen, *extremes))
        return [constant.value for constant in constants if constant != f.NONE]

    def offsets(self, type: Type) -> list[Any]:
        steps = (step.expr for steps in self.scopes.offsets.values() for step in steps if step.type == type)
        return [step.value for step in dict.fromkeys(steps) if isinstance(step, f.Const)]

    def type_of(self, site: Site) -> Type | None:
        """None unless the node is a term or a condition."""
        with suppress(RulekitError):
            if isinstance(site.node, Expr):
                return self.hypothesis.typer.infer(site.node, {name: v.type for name, v in site.scope.items()})[1]
        return None

    def _table(self, path: Sequence[Node], times: Ints, tests: list[Expr] | None) -> Table:
        """With None for tests, also the bindings under which the node makes no difference."""
        variables = {v.name: v for node in path[:-1] for v in getattr(node, "variables", ())}
        if all(variable.classes for variable in variables.values()):
            with suppress(TooLarge):
                condition = f.TRUE if tests is None else f.all_of([*_guards(path), *tests])
                if len(start := self._start(path[0], times, tests)):
                    return start.join([*variables.values()], condition)
        return Table(self.data, times[:0], {TIME: np.zeros(0)})

    def _start(self, statement: Any, times: Ints, tests: list[Expr] | None) -> Table:
        if isinstance(statement, Definition):
            return self._calls(statement, times, tests and [])
        data, model = self.data, self.model
        times = times[[concerns(statement, self.cases[time][0]) for time in times.tolist()]]
        table = Table(data, data.before[times] + concerns(statement, ENDINGS), {TIME: times.astype(float)})
        if isinstance(statement, Rule):
            arguments, constants = rule_arguments(statement, model), rule_constants(statement, model)
        elif isinstance(statement, ActionType):
            arguments, constants = statement.parameters, constants_of(statement)
        else:
            return table
        actions = [data.transitions[time].action for time in times]
        valid: Mask = np.ones(len(times), bool)
        for place, variable in enumerate(arguments):
            values = data.encoded((action.arguments[place] for action in actions), variable.type)
            if variable.classes:
                values = data.find(table.states, values).astype(float)
                valid &= data.is_of(variable.classes)[values.astype(int)]
            table.bind(variable.name, values)
        for variable in constants:
            given: Any = (model.schema.action_named[action.name].constant_named[variable.name] for action in actions)
            table.bind(variable.name, data.encoded((constant.value for constant in given), variable.type))
        return table.select(np.flatnonzero(valid))

    def _calls(self, definition: Definition, times: Ints, tests: list[Expr] | None) -> Table:
        """A row for each call of the definition from outside its own recursion."""
        group, parts = recursive_definitions(self.model).get(definition.name, ()), []
        for statement in (each for each in self.hypothesis.statements if each and each not in group):
            for site in sites(statement, self.model):
                if not (isinstance(call := site.node, f.Call) and call.definition == definition.name):
                    continue
                if len(table := self._table(site.path, times, tests)):
                    columns = [table.variable(TIME), *map(table.column, call.arguments)]
                    rows = np.logical_and.reduce([*map(known, columns)])
                    parts.append([column[rows] for column in (table.states, *columns)])
        if not parts:
            return Table(self.data, times[:0])
        states, *columns = map(np.concatenate, zip(*parts))
        return Table(self.data, states, dict(zip([TIME, *(p.name for p in definition.parameters)], columns)))


def _guards(path: Sequence[Node]) -> Iterator[Expr]:
    """What must hold for the last node to matter."""
    for parent, child in pairwise(path):
        match parent:
            case f.And(parts):
                yield from (part for part in parts if part is not child)
            case f.Or(parts):
                yield from (f.Not(part) for part in parts if part is not child)
            case Rule(context=test) | When(condition=test) | Choose(condition=test) if child is not test:
                yield test
