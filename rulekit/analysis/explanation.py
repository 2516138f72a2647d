"""One step of a model, rule by rule: which fired and with which objects, and why the others did not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice, pairwise
from typing import Any

from rulekit.analysis.forecasts import Forecast, forecast
from rulekit.analysis.possibilities import forecast_lines, plain_forecast
from rulekit.analysis.reasons import Reason, Reasoner, binding_in_words
from rulekit.analysis.statements import Readable, citation, heading, line_of
from rulekit.analysis.undefined import undefined_reads
from rulekit.drawing.words import describe_changes
from rulekit.logic.dependencies import rule_constants
from rulekit.logic.formulas import NONE, Compare, Var
from rulekit.logic.printer import show, show_type
from rulekit.logic.rules import Rule, When
from rulekit.runtime.evaluator import Binding
from rulekit.runtime.members import member
from rulekit.runtime.model import Model
from rulekit.runtime.plain import plain_action, plain_value
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action

_MOST_SHOWN = 6


@dataclass(frozen=True)
class RuleAccount:
    """What one rule did."""

    rule: Rule
    bindings: tuple[Binding, ...]
    """One for each time that it fired."""
    failed: tuple[Reason, ...] = ()
    """Why it did not fire."""
    skipped: tuple[tuple[When, Reason], ...] = ()
    """The effects of its first firings whose `when` failed."""

    def lines(self) -> Iterator[str]:
        verdict = "✓ fired" if self.bindings else "✗ did not fire"
        yield f"{verdict}  {citation(self.rule)}"
        yield from (f"    with {binding_in_words(binding)}" for binding in self.bindings[:_MOST_SHOWN] if binding)
        if len(self.bindings) > _MOST_SHOWN:
            yield f"    and {len(self.bindings) - _MOST_SHOWN:,} more"
        yield from (f"    {line}" for reason in self.failed for line in reason.lines())
        for effect, reason in self.skipped:
            yield f"    but not `{show(effect.effect)}`, since"
            yield from (f"      {line}" for line in reason.lines())

    def plain(self) -> dict[str, Any]:
        return {
            "line": line_of(self.rule),
            "rule": heading(self.rule),
            "stage": self.rule.stage,
            "fired": bool(self.bindings),
            "bindings": [
                {name: value.id if isinstance(value, Object) else plain_value(value) for name, value in binding.items()}
                for binding in self.bindings
            ],
            "failed": [reason.plain() for reason in self.failed],
            "skipped": [{"effect": show(effect.effect), **reason.plain()} for effect, reason in self.skipped],
        }


@dataclass(frozen=True, repr=False)
class Explanation(Readable):
    """`rules` has the rules about the action, unless the action does not apply: then `refused` says why."""

    state: State
    action: Action
    ended: tuple[Reason, ...]
    """Why the state is final, if it is."""
    refused: tuple[Reason, ...]
    rules: tuple[RuleAccount, ...]
    forecast: Forecast
    stages: Mapping[int, State] = field(default_factory=dict, hash=False)
    """The state that each stage reads."""

    @property
    def involved(self) -> list[Object]:
        """The objects that rules fired with, or that kept them from it."""
        failed = [*self.refused, *(reason for account in self.rules for reason in account.failed)]
        bound = (value for account in self.rules for binding in account.bindings for value in binding.values())
        blamed = (thing for reason in failed for thing in reason.responsible)
        return [*dict.fromkeys([*(value for value in bound if isinstance(value, Object)), *blamed])]

    def lines(self) -> Iterator[str]:
        if self.ended:
            yield "! the episode has already ended in this state"
            yield from (f"    {line}" for reason in self.ended for line in reason.lines())
        if self.refused:
            yield f"✗ {self.action} does not apply"
            yield from (f"    {line}" for reason in self.refused for line in reason.lines())
        elif not self.rules:
            yield f"no rule is about {self.action.name}"
        left = {stage: describe_changes(*pair) for stage, pair in zip(self.stages, pairwise(self.stages.values()))}
        for stage, accounts in groupby(self.rules, lambda account: account.rule.stage):
            yield from (line for account in accounts for line in account.lines())
            if stage in left:
                yield f"↓ after stage {stage}" + ", which changes nothing" * (not left[stage])
                yield from (f"    {line}" for line in left[stage][:_MOST_SHOWN])
                if len(left[stage]) > _MOST_SHOWN:
                    yield f"    and {len(left[stage]) - _MOST_SHOWN:,} more"
        yield from (f"→ {line}" for line in forecast_lines(self.state, self.forecast))

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def plain(self) -> dict[str, Any]:
        return {
            "action": plain_action(self.action),
            "ended": [reason.plain() for reason in self.ended],
            "refused": [reason.plain() for reason in self.refused],
            "rules": [account.plain() for account in self.rules],
            **plain_forecast(self.state, self.forecast),
        }


def explained(model: Model, state: State, action: Action) -> Explanation:
    """The model must fit the state, and the action the model."""
    reasoner = Reasoner(model, state)
    endings = (ending.condition for ending in model.endings)
    ended = [reason for end in endings if reasoner.value(end, {}) for reason in reasoner.reasons(end, {})]
    declared = model.schema.action_named[action.name]
    values: Sequence[Any] = action.arguments
    pairs = zip(declared.parameters, values)
    arguments = [member(state, value, p.classes, model.schema) if p.classes else value for p, value in pairs]
    constants = {name: constant.value for name, constant in declared.constant_named.items()}
    given = constants | {parameter.name: value for parameter, value in zip(declared.parameters, arguments)}
    if strays := [parameter for parameter in declared.parameters if parameter.classes and not given[parameter.name]]:
        there = Compare("!=", Var(strays[0].name), NONE, span=declared.span)
        refused = [
            Reason(there, False, f"`{strays[0].name}` is no {show_type(strays[0].type)} of this state", whole=True)
        ]
    elif reasoner.value(declared.requires, given):
        refused = [*islice(undefined_reads(model, state, action), 1)]
    else:
        refused = reasoner.reasons(declared.requires, given)
    accounts, states = [], {} if refused else model.evaluator.stage_states(state, action)
    for stage, read in states.items():
        reasoner = Reasoner(model, read)
        arguments = [read.find(value) if p.classes else value for p, value in zip(declared.parameters, values)]
        for rule in model.rules:
            if rule.stage == stage and (trigger := rule.trigger(action.name)):
                own = {constant.name: constants[constant.name] for constant in rule_constants(rule, model)}
                accounts.append(_account(rule, own | dict(zip(trigger.arguments, arguments)), reasoner))
    expected = forecast(model, state, action)
    return Explanation(state, action, tuple(ended), tuple(refused), tuple(accounts), expected, states)


def _account(rule: Rule, arguments: Binding, reasoner: Reasoner) -> RuleAccount:
    for name in (name for name, value in arguments.items() if value is None):
        there = Compare("!=", Var(name), NONE, span=rule.span)
        return RuleAccount(rule, (), (Reason(there, False, f"an earlier stage deleted `{name}`", whole=True),))
    bindings = reasoner.model.evaluator.solver(rule.variables, rule.context)(reasoner.state, arguments)
    if not bindings:
        return RuleAccount(rule, (), failed=tuple(reasoner.misses(rule.variables, rule.context, arguments)))
    guarded = [effect for outcome in rule.possible for effect in outcome.effects if isinstance(effect, When)]
    skipped = [
        (effect, reason)
        for binding in bindings[:_MOST_SHOWN]
        for effect in guarded
        if not reasoner.value(effect.condition, binding)
        for reason in reasoner.reasons(effect.condition, binding)
    ]
    return RuleAccount(rule, tuple(bindings), skipped=tuple(skipped[:_MOST_SHOWN]))
