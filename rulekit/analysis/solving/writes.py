"""Effects taken apart into writes, each to one component or fact."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from rulekit.analysis.solving.terms import has_none, sorts
from rulekit.analysis.solving.universe import generic
from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic.formulas import FALSE, TRUE, Attr, Compare, Const, Expr, Var, Variable
from rulekit.logic.normalize import unnested
from rulekit.logic.schema import Schema
from rulekit.logic.types import BOOL, NUMBER, Type


class Place(NamedTuple):
    """What an effect can change. A `note` is no part of the old state: it tells what an outcome creates or chooses."""

    kind: Literal["attribute", "function", "fact", "deleted", "end", "reward", "note"]
    name: str = ""
    type: Type = BOOL
    component: int = 0
    """Of `Term.stored`."""
    subjects: int = 1

    @property
    def sort(self) -> str:
        return (*sorts(self.type), "Bool")[self.component]

    @property
    def conflicts(self) -> bool:
        """Whether two values for it are an error."""
        return self.kind in ("attribute", "function")


DELETED, END, REWARD = Place("deleted"), Place("end", subjects=0), Place("reward", type=NUMBER, subjects=0)


class Picked(NamedTuple):
    """The variable of a `choose` or a `create`: an unknown function, named by `key`, of the variables around it."""

    variable: Variable
    key: Hashable
    around: tuple[Variable, ...]


Guards = tuple[Variable | Picked | Expr, ...]
"""Variables to bind and conditions to meet, outermost first. No variable hides another."""


class Write(NamedTuple):
    """For each binding that gets through the guards, `place` of the subjects takes its component of `value`."""

    place: Place
    guards: Guards
    subjects: tuple[Expr, ...]
    value: Expr

    def after(self, *guards: Variable | Expr) -> "Write":
        return self._replace(guards=(*guards, *self.guards))

    @property
    def objects(self) -> list[Variable]:
        """The variables over objects among the guards."""
        return [guard for guard in self.guards if isinstance(guard, Variable) and guard.classes]

    def demands(self) -> dict[str, Const]:
        """The attributes of the first subject that the guards equate with constants."""
        demanded: dict[str, Const] = {}
        for test in (test for guard in self.guards if isinstance(guard, Expr) for test in f.conjuncts(guard)):
            match test:
                case Compare("=", Attr(owner, name), Const() as value) if owner in self.subjects[:1]:
                    demanded[name] = value
        return demanded


def by_class(variables: Sequence[Variable]) -> tuple[Variable, ...]:
    """In an order that two wordings of a rule are likely to share."""
    return tuple(sorted(variables, key=lambda variable: sorted(variable.classes)))


def writes_of(rule: r.Rule, schema: Schema, draw: Hashable = None) -> list[list[Write]]:
    """The writes of each possible outcome, guarded only by what the outcome itself says.

    No variable of the rule may hide another. Rules with the same `draw` share the unknowns that stand for their picks.
    """
    splitter = _Splitter(rule, schema, draw)
    return [splitter.outcome(outcome) for outcome in rule.possible]


class _Splitter:
    def __init__(self, rule: r.Rule, schema: Schema, draw: Hashable) -> None:
        self._own, self._schema, self._draw = by_class(rule.variables), schema, draw
        self._choices = 0
        self._created: Counter[str] = Counter()
        self._new: dict[Expr, tuple[str, tuple[Expr, ...]]] = {}
        """For the name of each new object: its label, and the variables for whose every binding there is one."""

    def outcome(self, outcome: r.Outcome) -> list[Write]:
        self._created.clear()
        return [*self._effects(outcome.effects, ())]

    def _effects(self, effects: Sequence[r.Effect], outer: Guards) -> Iterator[Write]:
        for variables, condition, effect in unnested(effects):
            guards = (*outer, *variables, condition)
            match effect:
                case r.SetFact(f.Atom(relation, arguments), holds):
                    place = Place("fact", relation, subjects=len(arguments))
                    yield self._linked(Write(place, guards, arguments, TRUE if holds else FALSE))
                case r.Assign():
                    yield from map(self._linked, _assignments(effect, guards))
                case r.Delete(target):
                    yield Write(DELETED, guards, (target,), TRUE)
                case r.End():
                    yield Write(END, guards, (), TRUE)
                case r.Reward():
                    yield Write(REWARD, guards, (), effect.gain)
                case r.Create():
                    yield from self._creation(effect, guards)
                case r.Choose():
                    yield from self._choice(effect, guards)

    def _creation(self, create: r.Create, guards: Guards) -> Iterator[Write]:
        """A variable over values around it is a pick: two creations are the same if they are for every value."""
        self._created[create.cls] += 1
        valued = [guard for guard in guards if isinstance(guard, Variable) and guard.among]
        label = repr((create.cls, self._created[create.cls], *(sorts(variable.type) for variable in valued)))
        as_picks = {v: (Picked(v, (self._draw, label, n), ()), _offered(v)) for n, v in enumerate(valued)}
        guards = tuple(part for guard in guards for part in (as_picks[guard] if guard in valued else [guard]))
        around = tuple(guard for guard in guards if isinstance(guard, Variable))
        each: tuple[Expr, ...] = tuple(Var(variable.name) for variable in around)
        yield Write(Place("note", label, subjects=len(each)), guards, each, TRUE)
        values = {given.name: given.value for given in create.values}
        for name, attribute in self._schema.declared(create.cls).items():
            for n in range(len(sorts(attribute.type)) + (not has_none(attribute.type))):
                place = Place("note", label + name, generic(attribute.type), n, len(each))
                yield Write(place, guards, each, values.get(name, Const(attribute.default)))
        self._new |= {Var(new.name): (label, each) for new in create.variables}
        picks = (Picked(new, (self._draw, label), self._own + around) for new in create.variables)
        yield from self._effects(create.effects, (*guards, *picks))

    def _choice(self, choose: r.Choose, guards: Guards) -> Iterator[Write]:
        """Two choices are the same if every pick is open to both or to neither, and has the same effects."""
        self._choices += 1
        label = repr((self._choices, [sorts(variable.type) for variable in choose.variables]))
        picks = [Picked(v, (self._draw, label, n), self._own) for n, v in enumerate(choose.variables)]
        guards = (*guards, *picks, *map(_offered, choose.variables), choose.condition)
        yield Write(Place("note", label, subjects=0), (), (), TRUE)
        yield Write(Place("note", f"{label} open", subjects=0), guards, (), TRUE)
        yield from self._effects(choose.effects, guards)

    def _linked(self, write: Write) -> Write:
        """A write about a new object is a note on it."""
        new: Mapping[int, tuple[str, tuple[Expr, ...]]] = {
            n: self._new[subject] for n, subject in enumerate(write.subjects) if subject in self._new
        }
        if not new:
            return write
        subjects = tuple(s for n, old in enumerate(write.subjects) for s in (new[n][1] if n in new else [old]))
        name = repr((write.place[:2], {n: label for n, (label, _) in new.items()}))
        return write._replace(
            place=write.place._replace(kind="note", name=name, subjects=len(subjects)), subjects=subjects
        )


def _offered(variable: Variable) -> Expr:
    """That a pick is one of those that the variable ranges over."""
    pick = Var(variable.name)
    match variable.among:
        case f.Options(items):
            return f.In(pick, items)
        case f.Range(low, high):
            return f.And((Compare("<=", low, pick), Compare("<=", pick, high)))
    return f.Exists((Variable("", variable.type),), Compare("=", Var(""), pick))


def _assignments(effect: r.Assign, guards: Guards) -> Iterator[Write]:
    field, target = effect.field, effect.target
    assert field.type is not None
    size = len(sorts(field.type))
    value = effect.result
    untouched = effect.untouched
    components = [] if None in untouched else [n for n in range(size) if n not in untouched]
    if isinstance(target, f.Index) and components:
        components, value = (
            [target.index],
            f.Vector(tuple(value if n == target.index else Const(0) for n in range(size))),
        )
    if components and field.optional and not has_none(field.type):
        components.append(size)
    for n in components:
        if isinstance(field, Attr):
            yield Write(Place("attribute", field.name, generic(field.type), n), guards, (field.owner,), value)
        else:
            place = Place("function", field.function, generic(field.type), n, len(field.arguments))
            yield Write(place, guards, field.arguments, value)
