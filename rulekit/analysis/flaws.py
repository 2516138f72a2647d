"""What is suspicious in a model that passes the type check."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from rulekit.analysis.conflicts import conflicts
from rulekit.analysis.inflection import listed
from rulekit.analysis.solving.encoding import Encoding, Scope
from rulekit.analysis.solving.solver import Solver
from rulekit.analysis.solving.step import Step
from rulekit.analysis.solving.universe import TooLargeError, Universe
from rulekit.analysis.statements import Readable
from rulekit.errors import Span
from rulekit.logic.dependencies import used_definitions
from rulekit.logic.formulas import Expr, all_of, conjuncts
from rulekit.logic.printer import show
from rulekit.logic.rules import Rule
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.model import Model
from rulekit.runtime.plain import plain_action, plain_state
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_EFFORT = 100_000


@dataclass(frozen=True, repr=False)
class Flaw(Readable):
    """A warning. That of a conflict or a probability has a state and an action that show it."""

    kind: Literal["conflict", "probability", "cannot-hold", "unused-definition", "unused-action"]
    message: str
    span: Span | None
    state: State | None = None
    action: Action | None = None

    def __str__(self) -> str:
        return f"{self.span}: {self.message}" if self.span else self.message

    def plain(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "line": self.span.line if self.span else None,
            "message": self.message,
            "state": self.state and plain_state(self.state),
            "action": self.action and plain_action(self.action),
        }


def flaws(model: Model) -> list[Flaw]:
    """All warnings, in the order of their lines. Each is certain: proved, or shown by a state."""
    clashing = (
        Flaw("conflict" if isinstance(e, ConflictError) else "probability", e.message, e.span, state, action)
        for e, state, action, _ in conflicts(model, model.schema)
    )
    found = [*_unused(model)]
    with suppress(TooLargeError):
        found += _unsatisfiable(model)
    return sorted(dict.fromkeys([*found, *clashing]), key=lambda flaw: flaw.span.line if flaw.span else 0)


def _unused(model: Model) -> Iterator[Flaw]:
    used = {d.name for d in used_definitions([*model.schema.actions, *model.rules, *model.endings], model)}
    for definition in model.definitions:
        if definition.name not in used:
            yield Flaw("unused-definition", f"no rule uses the definition `{definition.name}`", definition.span)
    for action in model.schema.actions:
        if not model.rules_about[action.name]:
            yield Flaw("unused-action", f"no rule is about `{action.name}`, so it changes nothing", action.span)


def _unsatisfiable(model: Model) -> Iterator[Flaw]:
    universe = Universe(model.schema, [model])
    encoding, solver = Encoding(model, universe), Solver(universe, _EFFORT)
    steps: dict[int, list[Step]] = {id(rule): [] for rule in model.rules}
    for action in model.schema.actions:
        step = Step(encoding, action.name)
        if solver.impossible(step.allowed):
            yield Flaw("cannot-hold", f"`{action.name}` never applies: its `requires` cannot hold", action.span)
        else:
            for rule in model.rules_about[action.name]:
                # `requires` says nothing of the state that an earlier stage leaves.
                steps[id(rule)].append(step if rule.stage == model.stages_of(action.name)[0] else step.unguarded())
    for rule in model.rules:
        own = steps[id(rule)]
        if own and _never(rule, conjuncts(rule.context), own, solver):
            yield Flaw("cannot-hold", f"this rule never fires: {_contradiction(rule, own, solver)}", rule.span)
    for ending in model.endings:
        if solver.impossible(encoding.test(ending.condition, Scope())):
            yield Flaw("cannot-hold", "this ending never happens: its condition cannot hold", ending.span)


def _never(rule: Rule, parts: Sequence[Expr], steps: Sequence[Step], solver: Solver) -> bool:
    trial = replace(rule, context=all_of(parts))
    return all(solver.impossible(step.fires(trial)) for step in steps)


def _contradiction(rule: Rule, steps: Sequence[Step], solver: Solver) -> str:
    """The fewest parts of the context that cannot hold together, in words."""
    parts = list(conjuncts(rule.context))
    for part in reversed(conjuncts(rule.context)):
        if _never(rule, rest := [other for other in parts if other is not part], steps, solver):
            parts = rest
    words = f"{listed(f'`{show(part)}`' for part in parts)} cannot hold{' together' * (len(parts) > 1)}"
    unguarded = [step.unguarded() for step in steps]
    return words if _never(rule, parts, unguarded, solver) else f"{words} where the action applies"
