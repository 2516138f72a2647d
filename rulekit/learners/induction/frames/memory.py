"""Hidden attributes of the grid object, and the conditions that may ask for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.frames.grids import Kinds
from rulekit.logic.formulas import Expr


@dataclass(frozen=True, eq=False)
class Hidden:
    name: str
    first: int
    """Its value at the start of an episode."""


@dataclass(frozen=True, eq=False)
class Register(Hidden):
    """It gets a `value` whenever a rule with this verb fires for one of these kinds."""

    verb: str
    kinds: Kinds
    value: Expr

    def is_set_by(self, verb: str, kinds: Kinds) -> bool:
        return verb == self.verb and (not self.kinds or bool(kinds & self.kinds))


class Timer(Register):
    """It is set to 0, and counts each step. One without a verb counts those of the episode."""


@dataclass(frozen=True, eq=False)
class Cooldown(Hidden):
    """Counts down to 0. One of these actions then sets it to `length`."""

    actions: frozenset[str]
    length: int


@dataclass(frozen=True, eq=False)
class Heading(Hidden):
    """1 or -1: the way along an axis in which the one object of these kinds will try to go."""

    kinds: Kinds
    axis: int
    reversals: Ints
    """For each frame 1 if the step reverses it, 0 if not, and -1 if the episode ends before that shows."""


@dataclass(frozen=True)
class Memory:
    attributes: tuple[Hidden, ...] = ()
    values: Mapping[str, Ints] = field(default_factory=dict)
    """Of each attribute, in each frame."""
    tests: Mapping[Expr, float] = field(default_factory=dict)
    """With their prices. One that is about a cell is also tried for those next to it."""

    @property
    def headings(self) -> dict[Kinds, list[Heading]]:
        found = [attribute for attribute in self.attributes if isinstance(attribute, Heading)]
        return {heading.kinds: [own for own in found if own.kinds == heading.kinds] for heading in found}
