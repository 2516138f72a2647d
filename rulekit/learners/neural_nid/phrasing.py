"""Boxes in a network's vocabulary, written as definitions and rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count

from rulekit.learners.base import with_evidence
from rulekit.learners.neural_nid.covering import Box
from rulekit.learners.neural_nid.layout import Kind, as_value
from rulekit.learners.neural_nid.vocabulary import ACTION, CLUSTER, FIRST_AXIS, Vocabulary
from rulekit.logic.checking import checked
from rulekit.logic.formulas import (
    Add,
    Attr,
    Call,
    Compare,
    Const,
    Exists,
    Expr,
    In,
    Index,
    Not,
    Var,
    Variable,
    all_of,
    any_of,
)
from rulekit.logic.rules import Assign, Definition, Outcome, Rule, Trigger
from rulekit.logic.schema import Schema
from rulekit.logic.types import Int
from rulekit.runtime.model import Model

Odds = dict[int, Fraction]
"""The chance of a step to each offset, the likeliest first."""

_IT, _OTHER, _STEP = Var("t"), Var("o"), Var("step")


@dataclass(frozen=True)
class Draft:
    """A rule before it has words, with its record on the training data."""

    cls: str
    box: Box
    odds: Odds
    fired: int
    right: int
    company: frozenset[str]
    """The classes that are ever near an object of its class. Tests for others would say nothing."""


def phrase(drafts: Iterable[Draft], vocabulary: Vocabulary, schema: Schema) -> Model:
    writer = _Writer(vocabulary, schema)
    rules = tuple(writer.rule(draft) for draft in drafts)
    return checked(Model(schema, writer.definitions(), rules))


class _Writer:
    """Writes rules, and invents each definition when a rule first needs it."""

    def __init__(self, vocabulary: Vocabulary, schema: Schema) -> None:
        self._vocabulary, self._layout = vocabulary, vocabulary.layout
        self._defined: dict[tuple[Expr, str | None], Definition] = {}
        self._taken = {*schema.class_named, *schema.action_named}
        self._position = Attr(_IT, self._layout.position)

    def definitions(self) -> tuple[Definition, ...]:
        return tuple(sorted(self._defined.values(), key=lambda d: (len(d.parameters), d.name.split("_")[0])))

    def rule(self, draft: Draft) -> Rule:
        actions = sorted(draft.box[ACTION])
        triggers = tuple(Trigger(self._layout.actions[action]) for action in actions)
        context = all_of([*self._kind(draft), *self._place(draft), *self._neighbours(draft)])
        outcomes = tuple(self._outcome(offset, chance) for offset, chance in draft.odds.items())
        rule = Rule(triggers, (Variable.of(_IT.name, draft.cls),), context, outcomes)
        return with_evidence(rule, draft.fired, draft.right)

    def _outcome(self, offset: int, chance: Fraction) -> Outcome:
        step = self._layout.offsets[offset]
        if not any(step):
            return Outcome((), chance)
        if len(step) == 1 and step[0] < 0:
            return Outcome((Assign("-=", self._position, Const(-step[0])),), chance)
        return Outcome((Assign("+=", self._position, Const(as_value(step))),), chance)

    def _kind(self, draft: Draft) -> Iterable[Expr]:
        if CLUSTER not in draft.box:
            return []
        kinds = [kind for cluster in draft.box[CLUSTER] for kind in self._vocabulary.kinds[cluster]]
        return self._is_one_of(_IT, draft.cls, kinds)

    def _is_one_of(self, subject: Var, cls: str, kinds: Sequence[int]) -> list[Call]:
        """The test for these kinds, or none if they are all that the class has."""
        own = {index: kind for index, kind in enumerate(self._layout.kinds) if kind.cls == cls}
        members = [kind for index, kind in own.items() if index in kinds]
        others = [kind for index, kind in own.items() if index not in kinds]
        return [Call(self._define("kind", cls, _described(members, others), own=True), (subject,))] if others else []

    def _place(self, draft: Draft) -> Iterator[Expr]:
        """The region that the network's cuts bound, and then the ends of the world."""
        region, ends = [], []
        for index, (axis, cuts) in enumerate(zip(self._layout.axes, self._vocabulary.cuts)):
            cells = draft.box[FIRST_AXIS + index]
            part = Index(self._position, index) if len(self._layout.axes) > 1 else self._position
            first, last = min(cells), max(cells)
            if first in cuts:
                region.append(Compare(">=", part, Const(axis.low + first)))
            elif first > 0:
                ends.append(Compare(">", part, Const(axis.low + first - 1)))
            if last + 1 in cuts:
                region.append(Compare("<=", part, Const(axis.low + last)))
            elif last + 1 < len(axis):
                ends.append(Compare("<", part, Const(axis.low + last + 1)))
        if region:
            yield Call(self._define("region", draft.cls, all_of(region)), (_IT,))
        yield from ends

    def _neighbours(self, draft: Draft) -> Iterator[Expr]:
        for column, (offset, kinds) in enumerate(self._vocabulary.neighbours, self._vocabulary.first_neighbour):
            if column in draft.box:
                step = Const(as_value(self._layout.offsets[offset]))
                classes = sorted({self._layout.kinds[kind].cls for kind in kinds} & draft.company)
                here = offset == self._layout.here
                calls = [Call(self._presence(draft.cls, cls, kinds, here), (_IT, step)) for cls in classes]
                yield any_of(calls) if True in draft.box[column] else all_of(map(Not, calls))

    def _presence(self, owner: str, cls: str, kinds: Sequence[int], here: bool) -> str:
        """The definition of an object of this class, and one of these kinds, being a step away."""
        tests = self._is_one_of(_OTHER, cls, kinds)
        name = tests[0].definition if tests else cls
        there = Compare("=", Attr(_OTHER, self._layout.position), Add(self._position, _STEP))
        another = [Compare("!=", _OTHER, _IT)] if here and owner == cls else []
        body = Exists((Variable.of(_OTHER.name, cls),), all_of([there, *tests, *another]))
        step = Variable(_STEP.name, Int(len(self._layout.axes)))
        return self._define(f"other_{name}_at" if another else f"{name}_at", owner, body, step)

    def _define(self, stem: str, cls: str, body: Expr, *more: Variable, own: bool = False) -> str:
        """The name of a condition on `t`. Classes share a definition unless it is their `own`."""
        key = body, cls if own else None
        if key not in self._defined:
            names = (f"{stem}_{n}" if n else stem for n in count(0 if more else 1))
            name = next(name for name in names if name not in self._taken)
            self._taken.add(name)
            self._defined[key] = Definition(name, (Variable.of(_IT.name, cls), *more), body)
        known = self._defined[key]
        subject = Variable.of(_IT.name, *dict.fromkeys([*known.parameters[0].classes, cls]))
        self._defined[key] = replace(known, parameters=(subject, *more))
        return known.name


def _described(members: list[Kind], others: list[Kind]) -> Expr:
    """A condition that holds for the members and for no others, on as few attributes as will do."""
    names = [name for name, _ in members[0].values]

    def seen(kinds: list[Kind], names: list[str]) -> list[Kind]:
        return sorted({Kind(kind.cls, tuple(pair for pair in kind.values if pair[0] in names)) for kind in kinds})

    for name in list(names):
        fewer = [other for other in names if other != name]
        if set(seen(members, fewer)).isdisjoint(seen(others, fewer)):
            names = fewer
    rows = [kind.values for kind in seen(members, names)]
    if len(names) == 1 and len(rows) > 1:
        return In(Attr(_IT, names[0]), tuple(Const(value) for [(_, value)] in rows))
    return any_of(all_of(Compare("=", Attr(_IT, name), Const(value)) for name, value in row) for row in rows)
