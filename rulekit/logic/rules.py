"""Effects, NID-style rules, and the theory that holds them with their schema."""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal

from rulekit.logic.formulas import Atom, Attr, Expr, Index, Variable
from rulekit.logic.nodes import Node
from rulekit.logic.schema import Schema

Assignment = Literal[":=", "+=", "-="]


@dataclass(frozen=True)
class Assign(Node):
    """`x.a := t`, `x.a += t` or `x.a -= t`, also on a component `x.a[0]`."""

    op: Assignment
    target: Attr | Index
    value: Expr


@dataclass(frozen=True)
class SetFact(Node):
    """`r(x, y)` adds the fact, and `not r(x, y)` removes it."""

    atom: Atom
    holds: bool


@dataclass(frozen=True)
class Delete(Node):
    target: Expr


@dataclass(frozen=True)
class ForEach(Node):
    """`forall y: T (effects)`."""

    variables: tuple[Variable, ...]
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class When(Node):
    """`effect when condition`."""

    effect: Effect
    condition: Expr


Effect = Assign | SetFact | Delete | ForEach | When


@dataclass(frozen=True)
class Outcome(Node):
    """Effects that happen together. No effects is `nothing`; with `noise`, anything may happen."""

    effects: tuple[Effect, ...] = ()
    probability: Fraction = Fraction(1)
    noise: bool = False
    spelling: str = field(default="", compare=False, repr=False, kw_only=True)
    """The probability as its author wrote it: `1/4` or `0.25`."""


@dataclass(frozen=True)
class Trigger(Node):
    """An action that a rule is about, with the rule's names for all of its arguments or for none."""

    action: str
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule(Node):
    """On any of its triggers, each binding of the variables that meets the context draws one outcome.

    A rule without triggers is `rule *`: it is about every action.
    """

    triggers: tuple[Trigger, ...]
    variables: tuple[Variable, ...]
    context: Expr
    outcomes: tuple[Outcome, ...]

    def trigger(self, action: str) -> Trigger | None:
        """How the rule names this action's arguments, or None if it is not about the action."""
        if not self.triggers:
            return Trigger(action)
        return next((trigger for trigger in self.triggers if trigger.action == action), None)

    @property
    def chances(self) -> list[tuple[Fraction, Outcome]]:
        """The outcomes that can happen, with their probabilities scaled to sum to exactly 1."""
        total = sum(outcome.probability for outcome in self.outcomes)
        return [(outcome.probability / total, outcome) for outcome in self.outcomes if outcome.probability]

    @property
    def stochastic(self) -> bool:
        return len(self.chances) > 1 or any(outcome.noise for _, outcome in self.chances)


@dataclass(frozen=True)
class Definition(Node):
    """`define name(parameters) = body`. A condition over objects may be recursive: it is the least fixed point."""

    name: str
    parameters: tuple[Variable, ...]
    body: Expr


@dataclass(frozen=True)
class Ending(Node):
    """`ends when condition`. A state is final if any ending holds."""

    condition: Expr


@dataclass(frozen=True)
class Theory(Node):
    """All that a model says. Code above this layer uses `Model`, which is a theory that runs."""

    schema: Schema
    definitions: tuple[Definition, ...] = ()
    rules: tuple[Rule, ...] = ()
    endings: tuple[Ending, ...] = ()
    domain: str | None = None
    below: tuple[str, ...] = field(default=(), compare=False, repr=False, kw_only=True)
    """Comment lines at the end of the file."""

    @cached_property
    def definition_named(self) -> dict[str, Definition]:
        return {definition.name: definition for definition in self.definitions}

    @cached_property
    def rules_about(self) -> dict[str, list[Rule]]:
        """Each declared action's rules, in the order in which they are written."""
        about: dict[str, list[Rule]] = {name: [] for name in self.schema.action_named}
        for rule in self.rules:
            for name in [trigger.action for trigger in rule.triggers] or about:
                about.get(name, []).append(rule)
        return about

    @property
    def stochastic(self) -> bool:
        return any(rule.stochastic for rule in self.rules)
