"""PPDDL's probabilities are constants. So for one task, `choose` and terms become a rule for each case.

What never changes in the task is worked out, and kept as the facts of new relations.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import compress, product
from math import prod
from typing import Any

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.formats.pddl.writing.ranges import Interval
from rulekit.logic import formulas as f
from rulekit.logic.applicability import requiring
from rulekit.logic.checking import PROBABILITY_SLACK, checked, typer_of
from rulekit.logic.counting import LARGEST_COUNT
from rulekit.logic.dependencies import created_classes, reads, rule_arguments, writes
from rulekit.logic.formulas import FALSE, TRUE, Atom, Compare, Const, Exists, Expr, Var, Variable, all_of, conjuncts
from rulekit.logic.nodes import Node, map_children, walk
from rulekit.logic.normalize import options_of
from rulekit.logic.printer import show
from rulekit.logic.rules import Choose, Effect, ForEach, Outcome, Rule, Theory, When
from rulekit.logic.schema import Relation
from rulekit.logic.simplify import negate, simplify
from rulekit.logic.substitution import expand, free_variables, fresh, rename_apart, substitute
from rulekit.logic.types import INT, Objects
from rulekit.runtime.evaluator import Binding, Evaluator
from rulekit.runtime.state import Fact, Row, State

_MOST_RULES = 512
"""The most rules into which one may be split."""
_MOST_NODES = 10_000
"""The most nodes in all new rules together, so that the export can be read back."""


class Grounding:
    """A model and a start state, which gain relations and facts as rules are grounded."""

    def __init__(self, model: Theory, state: State | None, integers: Interval) -> None:
        self.model, self._integers = model, integers
        self._state, self._has_task = state or State.of([]), state is not None
        self.facts: list[Fact] = []
        self._changing = writes(model, model)
        self._created = created_classes(model)
        self._evaluator = Evaluator(model)

    def ground_terms(self) -> None:
        """Give every rule constant probabilities. Where they are undefined or invalid, its actions do not apply."""
        cases = [[rule] if rule.fixed_chances else self._with_constants(rule) for rule in self.model.rules]
        self._finish([rule for found in cases for rule in found])

    def ground_choices(self) -> None:
        waiting, rules = [*reversed(self.model.rules)], []
        while waiting:
            rule = waiting.pop()
            if not any(isinstance(node, Choose) for node in walk(rule)):
                rules.append(rule)
                continue
            waiting += reversed(self._chosen(rule))
            self._bound(sum(other.span == rule.span for other in waiting), rule.span)
        self._finish(rules)

    def _finish(self, rules: list[Rule]) -> None:
        if rules != [*self.model.rules]:
            new = [rule for rule in rules if rule not in self.model.rules]
            if sum(1 for rule in new for _ in walk(rule)) > _MOST_NODES:
                raise self._too_many(Counter(rule.span for rule in new).most_common(1)[0][0])
            self.model = checked(replace(self.model, rules=tuple(rules)))

    def _with_constants(self, rule: Rule) -> list[Rule]:
        self._need_task("a probability that is a term", rule.span)
        scope = self._scope(rule)
        chances = [expand(outcome.chance, self.model) for outcome in rule.outcomes]
        leaves = [*dict.fromkeys(leaf for chance in chances for leaf in self._leaves(chance, scope))]
        values = [range(LARGEST_COUNT + 1) if isinstance(leaf, f.Count) else self._integers.members for leaf in leaves]
        self._bound(prod(map(len, values)), rule.span)
        names = [fresh(f"value{n}", scope) for n in range(len(leaves))]
        terms = [_replaced(chance, dict(zip(leaves, map(Var, names)))) for chance in chances]
        variables = [v for v in scope.values() if any(v.name in free_variables(term) for term in terms)]
        codes, bindings = [self._evaluator.compile(term) for term in terms], self._bindings(variables, rule.span)
        rules, covered = [], []
        for given in product(*values):
            rows: dict[tuple[Fraction, ...], list[Row]] = {}
            for binding in bindings:
                odds = [code(self._state, {**binding, **dict(zip(names, given))}) for code in codes]
                if all(p is not None and 0 <= p <= 1 for p in odds) and abs(sum(odds) - 1) <= PROBABILITY_SLACK:
                    rows.setdefault(tuple(map(Fraction, odds)), []).append(_row(binding, variables))
            for fixed, found in rows.items():
                tests: list[Expr] = [Compare("=", leaf, Const(value)) for leaf, value in zip(leaves, given)]
                tests += [self._relation("odds", variables, found)] if len(found) < len(bindings) else []
                outcomes = (
                    replace(o, probability=p, term=None, spelling="") for o, p in zip(rule.outcomes, fixed) if p
                )
                rules.append(replace(rule, context=all_of([rule.context, *tests]), outcomes=tuple(outcomes)))
                covered.append(all_of(tests))
            self._bound(len(rules), rule.span)
        if leaves or sum(map(len, rows.values())) < len(bindings):
            self.model = requiring(self.model, [(rule, f.any_of(covered))])
        return rules

    def _leaves(self, term: Expr, scope: dict[str, Variable]) -> Iterator[Expr]:
        """The integers in a term that may change."""
        if self._is_static(term, scope):
            return
        if isinstance(term, f.Arithmetic):
            yield from (leaf for operand in term.operands for leaf in self._leaves(operand, scope))
        elif typer_of(self.model).infer(term, {name: v.type for name, v in scope.items()})[1] == INT:
            yield term
        else:
            raise RulekitError(
                f"ppddl cannot carry a probability that reads `{show(term)}`, a number that changes: only rules can",
                term.span,
            )

    def _chosen(self, rule: Rule) -> list[Rule]:
        """The rule with its first `choose` as outcomes: one rule for each set of options that may be open."""
        rule = rename_apart(rule, {name for trigger in rule.triggers for name in trigger.arguments})
        outcome, effect = next((o, e) for o in rule.outcomes for e in o.effects if _choice(e))
        choice = _choice(effect)
        assert choice is not None
        guard = effect.condition if isinstance(effect, When) else TRUE
        options = [(simplify(all_of([guard, test])), does) for test, does in self._options(choice, self._scope(rule))]
        options = [(test, effects) for test, effects in options if test != FALSE]
        tests = [*dict.fromkeys(test for test, _ in options if test != TRUE)]
        self._bound(2 ** len(tests), choice.span)
        others, rules = tuple(other for other in outcome.effects if other is not effect), []
        for truths in product((True, False), repeat=len(tests)):
            holding = {TRUE, *compress(tests, truths)}
            picks = [effects for test, effects in options if test in holding] or [()]
            split = [Outcome((*others, *effects), outcome.probability / len(picks)) for effects in picks]
            outcomes = tuple(part for old in rule.outcomes for part in (split if old is outcome else [old]))
            context = simplify(all_of([rule.context, *(t if t in holding else negate(t) for t in tests)]))
            rules += [replace(rule, context=context, outcomes=outcomes)] if context != FALSE else []
        return rules

    def _options(self, choice: Choose, scope: dict[str, Variable]) -> Iterator[tuple[Expr, tuple[Effect, ...]]]:
        """When each option is open, and what it does."""
        valued = [variable for variable in choice.variables if variable.among]
        objects = tuple(variable for variable in choice.variables if not variable.among)
        lists = [options_of(variable) for variable in valued]
        self._bound(prod(map(len, lists)), choice.span)
        for picks in product(*map(enumerate, lists)):
            given = {variable.name: option for variable, (_, option) in zip(valued, picks)}
            distinct = [
                Compare("!=", option, earlier) for (n, option), among in zip(picks, lists) for earlier in among[:n]
            ]
            condition = substitute(choice.condition, given)
            effects = tuple(substitute(effect, given) for effect in choice.effects)
            if not objects:
                yield all_of([*distinct, condition]), effects
            for test, picked in self._candidates(objects, condition, scope, choice.span) if objects else ():
                yield all_of([*distinct, test]), (ForEach(objects, tuple(When(effect, picked) for effect in effects)),)

    def _candidates(
        self, objects: tuple[Variable, ...], condition: Expr, scope: dict[str, Variable], span: Span | None
    ) -> Iterator[tuple[Expr, Expr]]:
        """For each binding's first candidate, its second and so on: when it is open, and the test that picks it."""
        self._need_task("`choose` among objects", span)
        inner = scope | {variable.name: variable for variable in objects}
        static = all_of(part for part in conjuncts(condition) if self._is_static(part, inner))
        rest = all_of(part for part in conjuncts(condition) if part not in conjuncts(static))
        outer = [variable for variable in scope.values() if variable.name in free_variables(static)]
        self._bindings(objects, span)
        solve = self._evaluator.solver(objects, static)
        found = [solve(self._state, binding) for binding in self._bindings(outer, span)]
        lasting = all(self._is_static(variable, inner) for variable in objects)
        for n in range(max(map(len, found), default=0)):
            variables = [*outer, *objects]
            picked = self._relation("option", variables, [_row(each[n], variables) for each in found if n < len(each)])
            always = lasting and rest == TRUE and n < min(map(len, found))
            yield TRUE if always else Exists(objects, all_of([picked, rest])), picked

    def _scope(self, rule: Rule) -> dict[str, Variable]:
        return {variable.name: variable for variable in (*rule_arguments(rule, self.model), *rule.variables)}

    def _is_static(self, node: Node, scope: dict[str, Variable]) -> bool:
        """Whether the task settles it: it reads nothing that changes, and is about no value argument or new object."""
        variables = [scope[name] for name in free_variables(node)]
        known = all(v.classes and self._created.isdisjoint(self._below(v)) for v in variables)
        return known and self._changing.isdisjoint(reads(node, self.model, scope))

    def _below(self, variable: Variable) -> tuple[str, ...]:
        return self.model.schema.with_subclasses(variable.classes)

    def _bindings(self, variables: Sequence[Variable], span: Span | None) -> list[Binding]:
        if not all(self._created.isdisjoint(self._below(variable)) for variable in variables):
            raise RulekitError("ppddl cannot carry `choose` among objects that rules create: only rules can", span)
        found: list[Binding] = self._evaluator.solver(variables, TRUE)(self._state)
        if len(found) > limits.JOINT_OUTCOMES:
            raise RulekitError(f"this rule has over {limits.JOINT_OUTCOMES:,} bindings in the task", span)
        return found

    def _need_task(self, what: str, span: Span | None) -> None:
        if not self._has_task:
            raise RulekitError(f"ppddl cannot carry {what} without a task: give --task", span)

    def _relation(self, stem: str, variables: Sequence[Variable], rows: list[Row]) -> Atom:
        schema = self.model.schema
        taken = {*schema.relation_named, *schema.function_named, *self.model.definition_named}
        name = fresh(stem, taken)
        relation = Relation(name, tuple(Objects(variable.classes) for variable in variables))
        self.model = replace(self.model, schema=replace(schema, relations=(*schema.relations, relation)))
        self.facts += [(name, *row) for row in rows]
        return Atom(name, tuple(Var(variable.name) for variable in variables))

    def _bound(self, rules: int, span: Span | None) -> None:
        if rules > _MOST_RULES:
            raise self._too_many(span)

    def _too_many(self, span: Span | None) -> RulekitError:
        return RulekitError("ppddl cannot carry a chance that has so many cases in the task: only rules can", span)


def _choice(effect: Effect) -> Choose | None:
    inner = effect.effect if isinstance(effect, When) else effect
    return inner if isinstance(inner, Choose) else None


def _row(binding: Binding, variables: Sequence[Variable]) -> Row:
    return tuple(binding[variable.name].id for variable in variables)


def _replaced(term: Expr, terms: dict[Expr, Expr]) -> Any:
    if term in terms or not isinstance(term, f.Arithmetic):
        return terms.get(term, term)
    return map_children(term, lambda child: _replaced(child, terms))
