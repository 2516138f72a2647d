"""What a network can tell apart, read from its weights: these are the invented predicates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from rulekit.learners.neural_nid.layout import Cell, Kind, cell_value
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.tying import clusters
from rulekit.logic import formulas as f
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import calls, used_definitions
from rulekit.logic.formulas import Attr, Call, Compare, Const, Expr, Var, Variable, all_of, any_of
from rulekit.logic.nodes import rewrite
from rulekit.logic.rules import Definition
from rulekit.logic.substitution import fresh
from rulekit.logic.types import BOOL, Int
from rulekit.runtime.model import Model

SUBJECT, _OTHER, _STEP = Var("t"), Var("o"), Var("step")
_FEW = 4


class Vocabulary:
    """Conditions on `SUBJECT`. Each definition is invented when a condition first needs it."""

    def __init__(self, network: Network) -> None:
        self.layout = layout = network.layout
        self.kinds = clusters(network.rows(None))
        """The clusters of kinds."""
        self.bands = [clusters(network.rows(axis)) for axis in range(len(layout.axes))]
        """For each axis, the clusters of coordinates, counted from its low end."""
        self.position = Attr(SUBJECT, layout.position, type=Int(len(layout.axes)))
        self.definitions: dict[str, Definition] = {}
        self._seen_alike = clusters(network.M[0]) if network.settings.edge == "kinds" else [range(len(layout.kinds))]
        self._window = [offset for offset, channels in zip(layout.offsets, network.channels[0]) if channels.any()]
        self._opposites: dict[str, str] = {}

    def conditions(self, cls: str) -> Iterator[Expr]:
        """All that the network can tell of an object of this class, the more readable first."""
        own = [kinds for kinds in self.kinds if any(self.layout.kinds[kind].cls == cls for kind in kinds)]
        for union in _unions(own):
            yield from self._is_one_of(SUBJECT, cls, union)
        yield from self._regions()
        for step in self.layout.offsets:
            yield from f.conjuncts(self.room_for(step))
        for step in self._window:
            for kinds in (range(len(self.layout.kinds)), *_unions(self._seen_alike)):
                classes = sorted({self.layout.kinds[kind].cls for kind in kinds})
                present = [self._presence(other, kinds, step, other == cls and not any(step)) for other in classes]
                yield from (*present, any_of(present))

    def room_for(self, step: Cell) -> Expr:
        """Where the transition maps let an object take this step."""
        tests = []
        for coordinate, axis, part in zip(self._coordinates(), self.layout.axes, step):
            if part < 0 and axis.stops_low:
                tests.append(Compare(">", coordinate, Const(axis.low - part - 1)))
            elif part > 0 and axis.stops_high:
                tests.append(Compare("<", coordinate, Const(axis.high - part + 1)))
        return all_of(tests)

    def named(self, model: Model) -> Model:
        """The model with only the definitions that it uses, numbered from 1. `not kind_1(t)` becomes `kind_2(t)`."""

        def positive(node: Any) -> Any:
            if isinstance(node, f.Not) and isinstance(node.body, Call) and node.body.definition in self._opposites:
                return replace(node.body, definition=self._opposites[node.body.definition])
            return node

        def renamed(node: Any) -> Any:
            if isinstance(node, Definition):
                return replace(node, name=names[node.name])
            return replace(node, definition=names[node.definition]) if isinstance(node, Call) else node

        def rank(test: Expr) -> tuple[int, int]:
            """What it is, where it is, and what is near."""
            if isinstance(test, Call) and test.definition in self._opposites:
                return 0, test.definition.startswith("region")
            return 1, len(calls(test))

        model = rewrite(model, positive)
        rules = (replace(rule, context=all_of(sorted(f.conjuncts(rule.context), key=rank))) for rule in model.rules)
        model = replace(model, rules=tuple(rules))
        kept = sorted(used_definitions(model.rules, model), key=lambda d: (len(d.parameters), d.name[0]))
        names, counts = dict[str, str](), Counter[str]()
        for definition in kept:
            name, (stem, _, number) = definition.name, definition.name.partition(" ")
            if number.isdigit():
                counts[stem] += 1
                name = f"{stem}_{counts[stem]}"
            for old, new in names.items():
                name = name.replace(f"{old}_at", f"{new}_at")
            names[definition.name] = fresh(name, {*model.schema.class_named, *model.schema.action_named})
        return checked(rewrite(replace(model, definitions=tuple(kept)), renamed))

    def _coordinates(self) -> list[Expr]:
        size = len(self.layout.axes)
        return [f.Index(self.position, n) for n in range(size)] if size > 1 else [self.position]

    def _regions(self) -> Iterator[Expr]:
        """One side of each boundary between two clusters of coordinates."""
        classes = [*self.layout.traits]
        for coordinate, axis, bands in zip(self._coordinates(), self.layout.axes, self.bands):
            for cut in sorted({axis.low + c for band in bands for c in band if c and c - 1 not in band}):
                sides = Compare("<=", coordinate, Const(cut - 1)), Compare(">=", coordinate, Const(cut))
                yield Call(self._define_both("region", classes, *sides), (SUBJECT,), type=BOOL)

    def _is_one_of(self, subject: Var, cls: str, kinds: Sequence[int]) -> list[Call]:
        """The test for these kinds, or none if they are all that the class has."""
        own = {index: kind for index, kind in enumerate(self.layout.kinds) if kind.cls == cls}
        members = [kind for index, kind in own.items() if index in kinds]
        if not (others := [kind for index, kind in own.items() if index not in kinds]):
            return []
        name = self._define_both("kind", [cls], _described(members, others), _described(others, members))
        return [Call(name, (subject,), type=BOOL)]

    def _presence(self, cls: str, kinds: Sequence[int], step: Cell, another: bool) -> Call:
        """Whether an object of this class, and one of these kinds, is a step away."""
        tests = self._is_one_of(_OTHER, cls, kinds)
        name = f"{'other_' * another}{tests[0].definition if tests else cls}_at"
        there = Compare("=", Attr(_OTHER, self.layout.position), f.Add(self.position, _STEP))
        body = all_of([there, *tests, *[Compare("!=", _OTHER, SUBJECT)] * another])
        parameters = Variable.of(SUBJECT.name, *self.layout.traits), Variable(_STEP.name, Int(len(step)))
        self.definitions[name] = Definition(name, parameters, f.Exists((Variable.of(_OTHER.name, cls),), body))
        return Call(name, (SUBJECT, Const(cell_value(step))), type=BOOL)

    def _define_both(self, stem: str, classes: Sequence[str], condition: Expr, opposite: Expr) -> str:
        """The name of a condition. Its opposite gets one too."""

        def define(body: Expr) -> str:
            parameters = (Variable.of(SUBJECT.name, *classes),)
            same = (d.name for d in self.definitions.values() if (d.parameters, d.body) == (parameters, body))
            name = next(same, f"{stem} {len(self.definitions)}")
            self.definitions[name] = Definition(name, parameters, body)
            return name

        one, other = define(condition), define(opposite)
        self._opposites |= {one: other, other: one}
        return one


def _unions(groups: Sequence[Sequence[int]]) -> list[list[int]]:
    """Of some but not all of a few groups. Of many: each alone, and all but one."""
    sizes = range(1, len(groups)) if len(groups) <= _FEW else (1, len(groups) - 1)
    return [[kind for group in chosen for kind in group] for size in sizes for chosen in combinations(groups, size)]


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
        return f.In(Attr(SUBJECT, names[0]), tuple(Const(value) for [(_, value)] in rows))
    return any_of(all_of(Compare("=", Attr(SUBJECT, name), Const(value)) for name, value in row) for row in rows)
