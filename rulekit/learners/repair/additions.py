"""What a model may lack: a test, an effect, or a rule like one that it has."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, permutations
from typing import Any, NamedTuple

from rulekit.learners.repair.sites import Site, sites
from rulekit.learners.repair.words import Priced, Words
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import Scope, calls, scoped
from rulekit.logic.formulas import FALSE, TRUE, Expr, all_of, any_of
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.rules import Assign, Definition, Effect, ForEach, Outcome, Rule, SetFact, Theory, Trigger, When
from rulekit.logic.schema import ActionType
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import free_variables, substitute
from rulekit.logic.topics import Statement, statements_of
from rulekit.logic.types import BOOL, Value

_BORROWED = 3.8
"""A test that the model has elsewhere."""
_MOST_RENAMINGS = 12


class Gap(NamedTuple):
    """A place for one more test."""

    scope: Scope
    fill: Callable[[Expr], Statement]
    extreme: Expr
    """The test that would make the most difference there."""
    price: float = 0.0
    nested: bool = False
    """Whether it is inside another condition."""


def gaps(statement: Statement, words: Words) -> Iterator[Gap]:
    price = 0.0
    if isinstance(statement, Definition):  # Between equals, it is the better place only if it has several users.
        users = sum(statement.name in calls(each) for each in statements_of(words.model))
        price = -0.1 if users > 1 else 0.1
    elif isinstance(statement, ActionType):
        price = -0.1 if uses_preconditions(words.model) else 2.0
    for site in sites(statement, words.model):
        node, parent = site.node, site.parent
        if isinstance(node, Effect) and isinstance(parent, Outcome | ForEach) and not isinstance(node, When):
            if isinstance(parent, ForEach) or len(parent.effects) > 1 or parent.probability < 1:
                yield Gap(site.scope, partial(_guarded, node, site), FALSE, 1.0)
        elif isinstance(node, Expr) and _is_whole_condition(node, site, words):
            yield Gap(site.scope, partial(_joined, site, all_of), FALSE, price, isinstance(parent, Expr))
            if node != TRUE and not isinstance(parent, f.Or):
                yield Gap(site.scope, partial(_joined, site, any_of), TRUE, price + 0.05, isinstance(parent, Expr))


def uses_preconditions(model: Theory) -> bool:
    """Whether its tests stand in `requires`, as in PDDL, rather than in its rules."""
    some = not model.rules or any(action.requires != TRUE for action in model.schema.actions)
    return some and all(rule.context == TRUE for rule in model.rules)


def _is_whole_condition(node: Expr, site: Site, words: Words) -> bool:
    inside = isinstance(site.parent, Expr | Assign | SetFact)
    opens = isinstance(site.parent, f.Exists | f.Forall | f.Count | f.Or)
    return (opens or not inside) and words.type_of(node, site.scope) == BOOL


def _guarded(effect: Effect, site: Site, test: Expr) -> Any:
    return site.put(When(effect, test))


def _joined(site: Site, connect: Callable[[Iterable[Any]], Expr], test: Expr) -> Any:
    return site.put(connect([site.node, test]))


def both_ways(tests: Iterable[Priced]) -> Iterator[Priced]:
    for price, test in tests:
        yield from ((price, test), (price, negate(test)))


def constants_in(node: Node) -> list[Value]:
    return [*dict.fromkeys(part.value for part in walk(node) if isinstance(part, f.Const) and part is not TRUE)]


def borrowed_tests(scope: Scope, words: Words) -> Iterator[Priced]:
    """The tests that the model makes anywhere, said of the variables in scope."""
    model = words.model
    tests: dict[tuple[Expr, tuple[f.Variable, ...]], None] = {}
    for node, seen in (pair for statement in statements_of(model) for pair in scoped(statement, model)):
        if isinstance(node, f.Exists | f.Forall | f.Compare | f.In | f.Call):
            tests[node, tuple(seen[name] for name in sorted(free_variables(node)))] = None
    for test, free in tests:
        fitting = (own for own in permutations(scope.values(), len(free)) if all(map(words.fits, own, free)))
        for own in islice(fitting, _MOST_RENAMINGS):
            renamed = substitute(test, {old.name: f.Var(new.name) for old, new in zip(free, own)})
            yield _BORROWED + 0.1 * len([*walk(test)]), uncommented(renamed)


def added_effects(rule: Rule, words: Words) -> Iterator[Priced]:
    for site in sites(rule, words.model):
        if isinstance(node := site.node, Outcome | ForEach) and not (isinstance(node, Outcome) and node.noise):
            scope = {**site.scope, **{variable.name: variable for variable in getattr(node, "variables", ())}}
            for price, effect in words.effects(scope):
                yield price, site.put(replace(node, effects=(*node.effects, effect)))


def retriggered(rule: Rule, action: str, words: Words) -> Iterator[tuple[Trigger, ...]]:
    """The rule's triggers with the action added, and with it in the place of each; none if its arguments differ."""
    actions = words.model.schema.action_named
    own, first = actions[action].parameters, rule.triggers[0]
    types = [[p.type if not p.classes else None for p in each] for each in (own, actions[first.action].parameters)]
    if not first.arguments or types[0] == types[1]:
        new = Trigger(action, first.arguments)
        yield (*rule.triggers, new)
        yield from ((*rule.triggers[:n], new, *rule.triggers[n + 1 :]) for n in range(len(rule.triggers)))


def copies(rules: Sequence[Rule], action: str, words: Words) -> Iterator[Rule]:
    """The rules as they would be for the action alone."""
    for rule in rules:
        for triggers in islice(retriggered(rule, action, words), 1) if rule.triggers else ():
            yield uncommented(replace(rule, triggers=triggers[-1:]))


def uncommented(node: Any) -> Any:
    return rewrite(node, lambda part: replace(part, above=(), beside=()) if part.above or part.beside else part)
