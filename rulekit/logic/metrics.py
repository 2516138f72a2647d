"""What a task judges plans by, and the model whose costs say the same."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rulekit.errors import RulekitError, Span
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import reads
from rulekit.logic.formulas import (
    FALSE,
    TRUE,
    Apply,
    Attr,
    Compare,
    Const,
    Exists,
    Expr,
    Index,
    Named,
    Neg,
    Operation,
    Sub,
    Var,
    all_of,
)
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.normalize import unnested
from rulekit.logic.numbers import Exact, exact
from rulekit.logic.printer import show
from rulekit.logic.rules import Assign, Choose, Create, Effect, ForEach, Outcome, Reward, Rule, T, When
from rulekit.logic.schema import NamedObject
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import free_variables, fresh, rename_apart, substitute, variable_names

_NOTHING = ForEach((), ())
"""An effect that `simplify` leaves out."""


@dataclass(frozen=True)
class Metric:
    """A weighted sum of values in the last state, of the model's own costs and of the number of steps."""

    counters: tuple[tuple[Expr, Exact], ...] = ()
    """Attributes and functions of named objects, with their weights."""
    cost: Exact = 0
    steps: Exact = 0
    constant: Exact = 0
    maximize: bool = False
    span: Span | None = field(default=None, compare=False)

    @property
    def sign(self) -> int:
        return -1 if self.maximize else 1

    @property
    def objects(self) -> list[str]:
        return [node.name for counter, _ in self.counters for node in walk(counter) if isinstance(node, Named)]

    def of_costs(self, starts: Sequence[Exact | None]) -> Metric:
        """The same metric for the `priced` model, given the values at which the counters start."""
        start = sum(weight * (value or 0) for (_, weight), value in zip(self.counters, starts))
        return Metric(cost=self.sign, constant=exact(self.constant + start), maximize=self.maximize, span=self.span)


def priced(theory: T, metric: Metric, objects: Mapping[str, str]) -> T:
    """The theory in which a step costs what it worsens the metric by. `objects` has the classes of those it names."""
    weight, per_step = metric.sign * metric.cost, metric.sign * metric.steps
    if not theory.has_rewards:
        weight, per_step = 1, per_step + weight
    counts_steps = per_step == 1 and not metric.counters and not (theory.has_rewards and weight)
    if (counts_steps and not theory.has_rewards) or (
        (weight, per_step) == (1, 0) and theory.has_rewards and not metric.counters
    ):
        return theory

    def reweighed(node: Node) -> Node:
        if not isinstance(node, Reward):
            return node
        return replace(node, amount=_times(weight, node.amount)) if weight else _NOTHING

    rules = [_apart(rewrite(rule, reweighed), objects) for rule in theory.rules]
    rules = [part for rule in rules for part in _with_costs(rule, metric)]
    named = (NamedObject(name, cls) for name, cls in objects.items() if name not in theory.schema.object_named)
    theory = replace(theory, schema=replace(theory.schema, objects=(*theory.schema.objects, *named)), rules=(*rules,))
    if not counts_steps and (per_step or not theory.has_rewards):
        each_step = Outcome((Reward(Const(exact(per_step)), cost=True, span=metric.span),))
        theory = replace(theory, rules=(*rules, Rule((), (), TRUE, (each_step,), span=metric.span)))
    return _without_empty_rules(theory)


def _apart(rule: Rule, objects: Collection[str]) -> Rule:
    """The rule without a variable that would hide one of the objects."""
    if not objects:
        return rule
    taken = {*objects, *variable_names(rule)}
    names = {name: fresh(f"{name}_", taken) for name in objects}
    triggers = (replace(t, arguments=tuple(names.get(name, name) for name in t.arguments)) for t in rule.triggers)
    passed = {name: Var(names[name]) for trigger in rule.triggers for name in trigger.arguments if name in names}
    renamed: Rule = substitute(replace(rule, triggers=tuple(triggers)), passed)
    return rename_apart(renamed, {*objects})


def _with_costs(rule: Rule, metric: Metric) -> list[Rule]:
    """The rule with a cost beside each change of a counter. One that many bindings make alike is paid by a new rule."""
    outcomes, further = [], []
    for outcome in rule.outcomes:
        costs: list[Effect] = []
        for variables, condition, effect in unnested(outcome.effects):
            for counter, weight in metric.counters:
                _refuse_nested(effect, counter)
                if not isinstance(effect, Assign) or (same := _same(effect.target, counter)) == FALSE:
                    continue
                change = {":=": Sub(effect.value, effect.target), "+=": effect.value, "-=": Neg(effect.value)}
                cost = Reward(_times(metric.sign * weight, change[effect.op]), cost=True, span=effect.span)
                bound, guard = (*rule.variables, *variables), all_of([condition, same])
                others = tuple(v for v in bound if v.name not in free_variables(effect.target))
                if not others:
                    costs.append(ForEach(variables, (When(cost, guard),)) if variables else When(cost, guard))
                elif rule.stochastic or any(v.name in free_variables(cost) for v in others):
                    message = f"several objects may change `{show(counter)}` here at once, so it cannot be in a metric"
                    raise RulekitError(message, effect.span)
                else:
                    own, context = tuple(v for v in bound if v not in others), all_of([rule.context, guard])
                    further.append(
                        Rule(
                            rule.triggers, own, Exists(others, context), (Outcome((cost,)),), rule.stage, span=rule.span
                        )
                    )
        outcomes.append(replace(outcome, effects=(*outcome.effects, *costs)))
    return [replace(rule, outcomes=tuple(outcomes)), *further]


def _refuse_nested(effect: Effect, counter: Expr) -> None:
    for node in walk(effect) if isinstance(effect, Choose | Create) else ():
        if isinstance(node, Assign) and _same(node.target, counter) != FALSE:
            message = f"`{show(counter)}` changes inside `choose` or `create`, so it cannot be in a metric"
            raise RulekitError(f"{message}; use `cost` there", node.span)


def _parts(term: Expr) -> tuple[object, tuple[Expr, ...]]:
    """What a term reads, and of which objects."""
    if isinstance(term, Index):
        name, owners = _parts(term.vector)
        return (name, term.index), owners
    assert isinstance(term, Attr | Apply)
    return term.key, term.owners


def _same(target: Expr, counter: Expr) -> Expr:
    """The condition under which an effect on the target changes the counter."""
    (name, owners), (wanted, objects) = _parts(target), _parts(counter)
    if isinstance(counter, Index) and name == _parts(counter.vector)[0]:
        raise RulekitError("a component of a vector that changes as a whole cannot be in a metric", counter.span)
    return all_of(Compare("=", *pair) for pair in zip(owners, objects)) if name == wanted else FALSE


def _times(weight: Exact, term: Expr) -> Expr:
    return Neg(term) if weight == -1 else Operation("*", (Const(exact(weight)), term))


def without_counters(theory: T, metric: Metric, goal: Expr | None) -> T:
    """The priced theory without the effects on counters that nothing reads. They would make states differ endlessly."""
    for name in dict.fromkeys(_parts(counter)[0] for counter, _ in metric.counters):

        def dropped(node: Node, name: object = name) -> Any:
            return _NOTHING if isinstance(node, Assign) and _parts(node.target)[0] == name else node

        rest = rewrite(theory, dropped)
        counted = {
            f for c, _ in metric.counters if _parts(c)[0] == name for f in reads(c, theory) if f.kind != "objects"
        }
        if counted.isdisjoint(reads(rest, rest) | reads(goal or TRUE, rest)):
            theory = _without_empty_rules(rest)
    return theory


def without_rewards(theory: T) -> T:
    return _without_empty_rules(rewrite(theory, lambda node: _NOTHING if isinstance(node, Reward) else node))


def _without_empty_rules(theory: T) -> T:
    rules = [replace(rule, outcomes=tuple(map(simplify, rule.outcomes))) for rule in theory.rules]
    return checked(replace(theory, rules=tuple(r for r in rules if any(o.effects or o.noise for o in r.outcomes))))
