"""One stage: the frames that its rules read, and those that the rules adopted so far lead to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import log
from typing import Literal, NamedTuple

import numpy as np

from rulekit.learners.induction.dataset import Ints, Mask
from rulekit.learners.induction.frames.cells import FIRED, HERE, Cells, Moves, holds
from rulekit.learners.induction.frames.grids import OUTSIDE, Grids, Kinds
from rulekit.learners.induction.frames.kinds import KindSets
from rulekit.learners.induction.frames.memory import Memory, Timer
from rulekit.learners.induction.scopes import among
from rulekit.logic.formulas import TRUE, Const, Expr, Variable, all_of
from rulekit.logic.nodes import walk
from rulekit.logic.simplify import negate

KIND = 1.0
"""Besides half the price of choosing one."""
FAMILY, LAYER, UNION = -0.2, -0.1, 0.8
FIRING = 1.5
"""The price of asking whether another rule fires, which needs a definition."""
NAMED_BEFORE = 0.6
_TIE = 0.01
_WAVE = 8


class Reading(NamedTuple):
    """One way to read a difference between frames: what happens to which kinds."""

    verb: Literal["move", "become", "delete", "create", "end", "reward", "reverse"]
    kinds: Kinds = frozenset()
    way: Expr | None = None
    """A move without one is to the home of its kinds."""


class Case(NamedTuple):
    context: Expr
    value: Expr | None
    """The cell that an object moves to, the kind that it becomes, the reward, or the chance of an ending."""


class FrameRule(NamedTuple):
    """No two of its cases hold in one cell."""

    reading: Reading
    actions: frozenset[str]
    cases: Sequence[Case]


class Objects(NamedTuple):
    """Those that are of one kind at the start of a stage: their cells then, and their cells and kinds after it."""

    starts: Ints
    ends: Ints
    kinds: Ints


class Stage:
    def __init__(self, start: Grids, goal: Grids, moves: Moves, sets: KindSets, before: Stage | None = None) -> None:
        self.start, self.goal, self.moves, self.sets = start, goal, moves, sets
        self.number: int = before.number + 1 if before else 1
        self.named: set[Kinds] = before.named if before else set()
        """The sets of kinds that rules have paid for."""
        self.rules: dict[str, FrameRule] = {}
        """By the name of the mark that each leaves where it fires."""
        self.marked = self.result = start
        self._objects: dict[str, Objects] = {}
        self._made: dict[str, list[Ints]] = defaultdict(list)

    @property
    def noisy(self) -> bool:
        return self.moves.noisy

    @cached_property
    def agent(self) -> Kinds:
        """The kinds of the first thing that is always there once, and has neither a heading nor a leader."""
        others = {*self.moves.memory.headings, *self.sets.followers}
        own = (family for family in self.sets.singles if family not in others and self.goal.counts(family).all())
        return max(own, key=lambda family: family <= self.moves.steered, default=frozenset())

    def may_steer(self, kinds: Kinds) -> bool:
        """Whether the action's step may bear on these kinds. Among much chance, it would only seem to."""
        return not (self.noisy and kinds and kinds.isdisjoint(self.moves.steered))

    @cached_property
    def unexplained(self) -> Ints:
        return np.flatnonzero(self.result.codes != self.goal.codes)

    @cached_property
    def next(self) -> Stage:
        return self.followed()

    def followed(self) -> Stage:
        """By a new stage without rules."""
        return Stage(self.result, self.goal, replace(self.moves, memory=self._memory_after()), self.sets, self)

    def _memory_after(self) -> Memory:
        memory = self.moves.memory
        values = {**memory.values}
        for timer, (mark, rule) in product(memory.attributes, self.rules.items()):
            if isinstance(timer, Timer) and timer.is_set_by(rule.reading.verb, rule.reading.kinds):
                values[timer.name] = np.where(self.marked.counts(frozenset([mark])), 0, values[timer.name])
        return replace(memory, values=values)

    def cells(self, here: Ints) -> Cells:
        return Cells(self.marked, self.moves, here)

    def objects(self, kind: str) -> Objects:
        starts = self.start.cells(frozenset([kind]))
        return self._objects.get(kind) or Objects(starts, starts, np.full(len(starts), self.sets.all.index(kind)))

    def fire_together(self, one: FrameRule, other: FrameRule) -> bool:
        first, second = (frozenset(n for n, rule in self.rules.items() if rule is own) for own in (one, other))
        return bool(self.marked.holds(second, self.marked.cells(first)).any())

    def refilled(self, kinds: Kinds, cells: Ints) -> Mask:
        """Which cells lie in frames that get so many new objects of these kinds that the old ones cannot be told."""
        return (self.goal.counts(kinds) > 2 * self.result.counts(kinds) + _WAVE)[self.start.layout.frame(cells)]

    def makes(self, kinds: Kinds, cells: Ints) -> Mask:
        """Which cells get a new object of these kinds."""
        return np.isin(cells, np.concatenate([cells[:0], *(made for kind in kinds for made in self._made[kind])]))

    def untouched(self, reading: Reading, actions: frozenset[str] | None = None) -> Expr:
        """That no rule so far moves the object in a cell, or turns it into another kind, if the reading would too."""
        rivals = frozenset(
            name
            for name, rule in self.rules.items()
            if rule.reading.verb == reading.verb in ("move", "become") and rule.reading.kinds & reading.kinds
            if actions is None or actions & rule.actions
        )
        return negate(holds(rivals, HERE)) if rivals else TRUE

    def adopt(self, rule: FrameRule) -> None:
        reading, free = rule.reading, self.untouched(rule.reading, rule.actions)
        rule = rule._replace(cases=[case._replace(context=all_of([case.context, free])) for case in rule.cases])
        everywhere = reading.verb == "create"
        cells = self.cells(np.flatnonzero(self.start.layout.inside) if everywhere else self.start.cells(reading.kinds))
        cells = cells.select(cells.mask(among(rule.actions)))
        fired = [cells.select(cells.mask(case.context)) for case in rule.cases]
        for case, own in zip(rule.cases, fired):
            for kind in sorted(reading.kinds):
                self._apply(reading.verb, kind, own, case.value)
            self.named.update(frozenset(node.classes) for node in walk(case.context) if isinstance(node, Variable))
        self.named.add(reading.kinds)
        self.rules[name := f"{FIRED}{self.number}.{len(self.rules)}"] = rule
        self.marked = self.marked.changed((name, own.here, True) for own in fired)
        self._update(frozenset().union(*(family for family in self.sets.families if family & reading.kinds)))

    def _apply(self, verb: str, kind: str, cells: Cells, value: Expr | None) -> None:
        if verb == "create":
            self._made[kind].append(cells.here)
            return
        starts, ends, kinds = self._objects[kind] = Objects(*map(np.copy, self.objects(kind)))
        cells = cells.select(self.start.holds(frozenset([kind]), cells.here))
        rows = np.searchsorted(starts, cells.here)
        if verb == "become":
            assert isinstance(value, Const) and isinstance(value.value, str)
            kinds[rows] = self.sets.all.index(value.value)
        else:  # A deleted object is one that has left the grid.
            ends[rows] = cells.landing(value) * (ends[rows] > 0) if value else 0

    def _update(self, changed: Kinds) -> None:
        objects, changes = [*map(self.objects, changed)], []
        for kind in sorted(changed):
            present = [own.ends[own.kinds == self.sets.all.index(kind)] for own in objects] + self._made[kind]
            changes += [(kind, self.result.cells(frozenset([kind])), False), (kind, np.concatenate(present), True)]
        self.result = self.result.changed(changes)
        for name in ("unexplained", "next"):
            self.__dict__.pop(name, None)

    @property
    def subjects(self) -> dict[str, Kinds]:
        """For each mark, the kinds that its rule is for; none if it is for any cell."""
        rules = self.rules.items()
        return {name: frozenset() if rule.reading.verb == "create" else rule.reading.kinds for name, rule in rules}

    def _rank(self, kind: str) -> int:
        """Breaks ties in price: fixed kinds first, as in "every target", then changing ones, then single fixed ones."""
        return 1 if kind in self.sets.changing else 2 * self.sets.single(frozenset([kind]))

    def prices(self, subject: Kinds = frozenset(), marks: bool = True) -> dict[Kinds, float]:
        """The sets that a literal may name."""
        sets, base = self.sets, KIND + log(len(self.sets.all) + 1) / 2
        alike = defaultdict(list)
        for name, rule in self.rules.items() if marks else ():
            alike[rule.reading.verb, rule.reading.way].append(name)
        offers = [
            *((frozenset([kind]), _TIE * self._rank(kind)) for kind in sets.all),
            (frozenset([OUTSIDE]), UNION / 2),
            (frozenset(sets.all), UNION),
            (subject, FAMILY),
            *((family, FAMILY) for family in sets.families if len(family) > 1),
            *(
                (layer, (LAYER if layer & subject and not self.noisy else -LAYER) + n / 10)
                for n, layer in enumerate(sets.layers)
            ),
            *((layer | {OUTSIDE}, UNION) for layer in sets.layers[:1]),
            *((union, UNION) for union in sets.unions),
            *((kinds, NAMED_BEFORE) for kinds in sorted(self.named, key=sorted)),
            *((frozenset([name]), FIRING) for names in alike.values() for name in names),
            *((frozenset(names), FIRING + 0.1) for names in alike.values()),
        ]
        prices: dict[Kinds, float] = {}
        for kinds, price in offers:
            if kinds:
                prices[kinds] = min(prices.get(kinds, np.inf), base + price)
        return prices
