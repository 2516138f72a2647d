"""Effects, NID-style rules, and the theory that holds them with their schema."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, reduce
from typing import Literal, TypeVar

from rulekit.errors import RulekitError
from rulekit.logic.formulas import (
    TRUE,
    Add,
    Apply,
    Atom,
    Attr,
    Const,
    Expr,
    Index,
    Neg,
    Sub,
    Variable,
    Vector,
    all_of,
    any_of,
    without_index,
)
from rulekit.logic.nodes import Node, walk
from rulekit.logic.numbers import exact
from rulekit.logic.schema import Given, Schema

Assignment = Literal[":=", "+=", "-="]
T = TypeVar("T", bound="Theory")


@dataclass(frozen=True)
class Assign(Node):
    """`x.a := t`, `x.a += t` or `x.a -= t`, also on a function `f(x, y)` or a component `x.a[0]`."""

    op: Assignment
    target: Attr | Apply | Index
    value: Expr

    @property
    def field(self) -> Attr | Apply:
        """The attribute or function that is written, whole or in part."""
        whole = without_index(self.target)
        assert isinstance(whole, Attr | Apply)
        return whole

    @property
    def result(self) -> Expr:
        """The value that the target gets."""
        return self.value if self.op == ":=" else (Add if self.op == "+=" else Sub)(self.target, self.value)

    @property
    def untouched(self) -> set[int | None]:
        """The components that it leaves alone, since it adds a written 0. None stands for a whole integer."""
        match self.value:
            case _ if self.op == ":=":
                return set()
            case Const(tuple(components)):
                return {part for part, value in enumerate(components) if value == 0}
            case Vector(items):
                return {part for part, item in enumerate(items) if item == Const(0)}
        return {None} if self.value == Const(0) else set()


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


@dataclass(frozen=True)
class Create(Node):
    """`create job(left = 1)`, or `create j: job(left = 1), queued(j)`.

    A named object is its one variable, and the later effects that name it are its `effects`.
    """

    cls: str
    values: tuple[Given, ...] = ()
    variables: tuple[Variable, ...] = ()
    effects: tuple[Effect, ...] = ()


@dataclass(frozen=True)
class Choose(Node):
    """`choose y: T (if condition then effects)`: one of the bindings that meet the condition, each as likely.

    With no such binding, nothing happens. It stands in no other `choose`, `forall` or `create`.
    """

    variables: tuple[Variable, ...]
    condition: Expr
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Reward(Node):
    """`reward amount`, or `cost amount`. All that happen in a step add up, equal ones too."""

    amount: Expr
    cost: bool = False

    @property
    def gain(self) -> Expr:
        return Neg(self.amount) if self.cost else self.amount


@dataclass(frozen=True)
class End(Node):
    """`end`: this step ends the episode."""


Effect = Assign | SetFact | Delete | Create | Reward | End | ForEach | Choose | When


@dataclass(frozen=True)
class Outcome(Node):
    """Effects that happen together. No effects is `nothing`; with `noise`, anything may happen."""

    effects: tuple[Effect, ...] = ()
    probability: Fraction = Fraction(1)
    noise: bool = False
    term: Expr | None = None
    """The probability, where it is no constant. `probability` is then 1, and means nothing."""
    spelling: str = field(default="", compare=False, repr=False, kw_only=True)
    """The probability as its author wrote it: `1/4`, `0.25` or `else`."""

    @property
    def chance(self) -> Expr:
        """The probability as a term, be it a constant or not."""
        return self.term or Const(exact(self.probability))


def remainder(outcomes: Iterable[Outcome]) -> Expr:
    """What `else` stands for beside these outcomes."""
    one: Expr = Const(1)
    return reduce(Sub, (outcome.chance for outcome in outcomes), one)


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
    stage: int = 1
    """A step applies its action's stages in rising order. Each reads the state that the one before left."""

    def trigger(self, action: str) -> Trigger | None:
        """How the rule names this action's arguments, or None if it is not about the action."""
        if not self.triggers:
            return Trigger(action)
        return next((trigger for trigger in self.triggers if trigger.action == action), None)

    @property
    def possible(self) -> list[Outcome]:
        """The outcomes that can happen."""
        return [outcome for outcome in self.outcomes if outcome.probability]

    @property
    def fixed_chances(self) -> bool:
        """Whether every probability is a constant."""
        return not any(outcome.term for outcome in self.outcomes)

    @property
    def chances(self) -> list[tuple[Fraction, Outcome]]:
        """The outcomes that can happen, with their probabilities scaled to sum to exactly 1."""
        if not self.fixed_chances:
            raise RulekitError("this needs constant probabilities, and one of this rule's is a term", self.span)
        total = sum(outcome.probability for outcome in self.outcomes)
        return [(outcome.probability / total, outcome) for outcome in self.possible]

    @cached_property
    def stochastic(self) -> bool:
        return len(self.possible) > 1 or any(
            outcome.noise or outcome.term or any(isinstance(node, Choose) for node in walk(outcome))
            for outcome in self.possible
        )


@dataclass(frozen=True)
class Definition(Node):
    """`define name(parameters) = body`. A condition may be recursive: it is the least fixed point."""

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

    @cached_property
    def final_condition(self) -> Expr:
        """That some `ends when` holds."""
        return any_of(ending.condition for ending in self.endings)

    def stages_of(self, action: str) -> list[int]:
        """The stages in which an action has rules, in rising order."""
        return sorted({rule.stage for rule in self.rules_about.get(action, ())})

    def before(self, stage: int) -> tuple[Rule, ...]:
        """The rules of earlier stages, which decide what this one reads."""
        return tuple(rule for rule in self.rules if rule.stage < stage)

    @cached_property
    def staged(self) -> bool:
        return any(rule.stage > 1 for rule in self.rules)

    @property
    def stochastic(self) -> bool:
        return any(rule.stochastic for rule in self.rules)

    @cached_property
    def creates(self) -> bool:
        return any(isinstance(node, Create) for rule in self.rules for node in walk(rule))

    @cached_property
    def has_rewards(self) -> bool:
        """Whether any rule has a reward or a cost. If none does, each step of a plan costs 1."""
        return any(isinstance(node, Reward) for rule in self.rules for node in walk(rule))


def when(effect: Effect, condition: Expr) -> Effect:
    if isinstance(effect, When):
        return replace(effect, condition=all_of([condition, effect.condition]))
    return effect if condition == TRUE else When(effect, condition, span=effect.span)
