"""Find a small, tidy state that meets a formula, or prove that there is none."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, product
from typing import Any, NamedTuple

import z3

from rulekit.analysis.solving import smt
from rulekit.analysis.solving.preferences import preferences
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.terms import THING, Term, has_none, sorts
from rulekit.analysis.solving.universe import Universe
from rulekit.logic.numbers import exact
from rulekit.logic.types import Bool, Number, Objects, Symbol, Type, Value
from rulekit.runtime.state import Entry, Fact, Id, Object, State


class Answer(NamedTuple):
    """With neither a proof nor a state, the solver gave up."""

    impossible: bool = False
    state: State | None = None
    values: tuple[Value, ...] = ()
    """What the unknowns that were asked for are in that state."""


class Solver:
    """Each question may take `effort` of Z3's own steps. Unlike a time limit, that gives repeatable answers."""

    def __init__(self, universe: Universe, effort: int) -> None:
        self.universe = universe
        self._z3 = z3.SimpleSolver(ctx=z3.Context())
        self._z3.set(rlimit=effort)
        self._told = 0
        self._preferences = list(preferences(universe))

    def impossible(self, formula: Smt) -> bool:
        """Whether it is proved that no state meets the formula."""
        if formula == smt.NO:
            return True
        with self._assuming(formula):
            return bool(self._check() == z3.unsat)

    def find(self, formula: Smt, unknowns: Sequence[Term] = ()) -> Answer:
        if formula == smt.NO:
            return Answer(impossible=True)
        flags = [self.universe.constant(("preference", n), "Bool") for n in range(len(self._preferences))]
        with self._assuming(formula):
            if (result := self._check()) != z3.sat:
                return Answer(impossible=result == z3.unsat)
            plain = self._z3.model()
            self._z3.from_string("".join(f"(assert (=> {f} {soft}))" for f, soft in zip(flags, self._preferences)))
            reading = _Reading(self._z3.model() if self._grant(flags) else plain, self.universe)
            return Answer(False, reading.state(), tuple(map(reading.unknown, unknowns)))

    def _grant(self, flags: list[str]) -> bool:
        """Give up the least important of any preferences that clash, until the rest can be met."""
        wanted = {flag: z3.Bool(flag, self._z3.ctx) for flag in flags}
        while (result := self._check(*wanted.values())) == z3.unsat and wanted:
            clashing = {flag.decl().name() for flag in self._z3.unsat_core()}
            del wanted[next(flag for flag in reversed(wanted) if flag in clashing or not clashing)]
        return bool(result == z3.sat)

    def _check(self, *assumptions: Any) -> Any:
        result = self._z3.check(*assumptions)
        if result == z3.unknown and "keyboard" in self._z3.reason_unknown():
            raise KeyboardInterrupt  # Z3 takes the signal while it runs.
        return result

    @contextmanager
    def _assuming(self, formula: Smt) -> Iterator[None]:
        if untold := self.universe.statements[self._told :]:
            self._z3.from_string("".join(untold))
            self._told += len(untold)
        self._z3.push()
        self._z3.from_string(f"(assert {formula})")
        yield
        self._z3.pop()


class _Reading:
    """The state that one of Z3's models describes."""

    def __init__(self, model: Any, universe: Universe) -> None:
        self.model = model
        self.universe = universe
        thing = z3.DeclareSort(THING, model.ctx)
        self.sorts = {THING: thing, "Int": z3.IntSort(model.ctx), "Bool": z3.BoolSort(model.ctx)}
        self.sorts["Real"] = z3.RealSort(model.ctx)
        self.results = {function.name: function.sort for function in universe.functions.values()}
        self.symbols = {code: symbol for symbol, code in universe.symbols.items()}
        self.ids: dict[int, Id] = {self._value(constant).get_id(): name for name, constant in universe.named.items()}
        self.things = self._members(model.get_universe(thing) or [])
        self.classes = {thing.get_id(): cls for thing, cls in self.things}

    def state(self) -> State:
        objects = []
        for thing, cls in self.things:
            attributes = {
                name: self._stored(self.universe.components(name, a.type), [thing], a.type, a.optional)
                for name, a in self.universe.declared[cls].items()
            }
            objects.append(Object(self.ids[thing.get_id()], cls, attributes))
        return State.of(objects, self._facts(), self._entries())

    def unknown(self, term: Term) -> Value:
        return self._decoded(term.type, [self._value(constant) for constant in term.parts])

    def _members(self, things: Sequence[Any]) -> list[tuple[Any, str]]:
        """The things that are in the state, each with its class, and now with an id."""
        universe, members = self.universe, []
        for cls, kind in universe.kinds.items():
            listed = map(self._value, universe.slots[cls]) if universe.size else things
            for thing in listed:
                if self._value(universe.functions["class"].name, thing).as_long() == kind:
                    members.append((thing, cls))
                    self.ids.setdefault(thing.get_id(), len(self.ids) + 1)
        return members

    def _facts(self) -> Iterator[Fact]:
        for relation in self.universe.schema.relations:
            if function := self.universe.functions.get(("relation", relation.name)):
                for row in self._rows(relation.places):
                    if z3.is_true(self._value(function.name, *row)):
                        yield (relation.name, *(self.ids[thing.get_id()] for thing in row))

    def _entries(self) -> Iterator[Entry]:
        for function in self.universe.schema.functions:
            components = self.universe.components(function.name, function.type, len(function.places))
            for row in self._rows(function.places):
                value = self._stored(components, row, function.type, optional=True)
                yield (function.name, *(self.ids[thing.get_id()] for thing in row), value)

    def _rows(self, places: Sequence[Objects]) -> Iterator[tuple[Any, ...]]:
        return product(*([t for t, cls in self.things if cls in place] for place in map(self.universe.classes, places)))

    def _stored(self, components: list[str], things: Sequence[Any], type: Type, optional: bool) -> Value:
        parts = [self._value(function, *things) for function in components]
        if isinstance(type, Objects):
            is_set = self.classes.get(parts[0].get_id()) in self.universe.classes(type)
        else:
            is_set = not optional or (parts[0].as_long() != -1 if has_none(type) else z3.is_true(parts[-1]))
        return self._decoded(type, parts[: len(sorts(type))]) if is_set else None

    def _value(self, function: str, *arguments: Any) -> Any:
        signature = [*[self.sorts[THING]] * len(arguments), self.sorts[self.results[function]]]
        return self.model.eval(z3.Function(function, *signature)(*arguments), model_completion=True)

    def _decoded(self, type: Type, parts: list[Any]) -> Value:
        match type:
            case Bool():
                return bool(z3.is_true(parts[0]))
            case Objects():
                return self.ids[parts[0].get_id()]
            case Number():
                return exact((parts[0] if z3.is_rational_value(parts[0]) else parts[0].approx(6)).as_fraction())
            case Symbol():
                unused = (word for n in count(1) if (word := f"other{n if n > 1 else ''}") not in self.symbols.values())
                return self.symbols.setdefault(parts[0].as_long(), next(unused))
        numbers: tuple[int, ...] = tuple(part.as_long() for part in parts)
        return numbers if len(numbers) > 1 else numbers[0]
