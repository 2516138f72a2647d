"""What an edit may say: constants that the wrong transitions suggest, and terms, tests and effects in a scope."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations, product
from typing import Any

from rulekit.errors import RulekitError
from rulekit.logic import formulas as f
from rulekit.logic.checking import checked, typer_of
from rulekit.logic.dependencies import Feature, Scope, calls, rule_arguments, writes
from rulekit.logic.effect_typer import checked_effect
from rulekit.logic.formulas import Expr, Variable
from rulekit.logic.nodes import Node, walk
from rulekit.logic.rules import Assign, Definition, Delete, Ending, Rule, SetFact
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables, fresh
from rulekit.logic.topics import Statement
from rulekit.logic.types import BOOL, INT, Int, Objects, Type, Value, type_of_value
from rulekit.runtime.changes import difference, feature_of
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_MOST_VALUES = 8
_MOST_APPLICATIONS = 60
_LONGEST_OFFSET = 3

Priced = tuple[float, Any]


class Words:
    def __init__(self, model: Model, wrong: Sequence[Transition], ample: bool) -> None:
        self.model = model
        self.ample = ample
        """Whether so many transitions are wrong that a test which was meant would show in some."""
        self._typer = typer_of(model)
        self._written = [*dict.fromkeys(node.value for node in walk(model) if isinstance(node, f.Const))]
        self._values: defaultdict[str, Counter[Value]] = defaultdict(Counter)
        self._steps: defaultdict[str, Counter[Value]] = defaultdict(Counter)
        self._changed: set[Feature] = set()
        for transition in wrong:
            self._see(transition)

    def _see(self, transition: Transition) -> None:
        self._changed.update(map(feature_of, difference(transition.state, transition.next)))
        for thing in (*transition.state.objects, *transition.next.objects):
            for name, value in thing.attributes.items():
                self._values[name][value] += 1
        for before, after in transition.changed_objects():
            for name, new in after.attributes.items() if after else ():
                if new != (old := before[name]):
                    self._values[name][new] += len(transition.state.objects)
                    if isinstance(type_of_value(new), Int):
                        self._steps[name][_plus(new, _times(-1, old))] += 1

    def type_of(self, expr: Expr, scope: Scope) -> Type | None:
        """None if it is ill typed."""
        try:
            return self._typer.infer(expr, {name: variable.type for name, variable in scope.items()})[1]
        except RulekitError:
            return None

    def well_typed(self, statement: Statement) -> bool:
        model, typer = self.model, self._typer
        try:
            match statement:
                case Rule(_, variables, context, outcomes):
                    scope = typer.with_variables([*rule_arguments(statement, model), *variables], {})
                    typer.condition(context, scope)
                    for effect in (effect for outcome in outcomes for effect in outcome.effects):
                        checked_effect(effect, scope, typer)
                case ActionType(_, parameters, requires):
                    typer.condition(requires, typer.with_variables(parameters, {}))
                case Ending(condition):
                    typer.condition(condition, {})
                case Definition(name, parameters, body):
                    if calls(body):  # It may now depend on itself.
                        definitions = {**model.definition_named, name: statement}
                        checked(replace(model, definitions=tuple(definitions.values()), rules=(), endings=()))
                    scope = typer.with_variables(parameters, {})
                    return typer.infer(body, scope)[1] == typer.infer(model.definition_named[name].body, scope)[1]
        except RulekitError:
            return False
        return True

    # Constants

    def values(self, attribute: str, type: Type) -> list[Any]:
        """The commonest values of an attribute and, for thresholds, its extremes."""
        seen: list[Any] = [value for value, _ in self._values[attribute].most_common() if type_of_value(value) == type]
        extremes = [min(seen), max(seen)] if seen and type == INT else []
        return [*dict.fromkeys([*seen[:_MOST_VALUES], *extremes])]

    def offsets(self, type: Type) -> list[Any]:
        """Unit steps, and the steps that were seen."""
        if not isinstance(type, Int):
            return []
        seen = (step for steps in self._steps.values() for step, _ in steps.most_common(3))
        return [*dict.fromkeys([*_units(type), *(step for step in seen if type_of_value(step) == type)])]

    def constants_for(self, old: Value, near: Node) -> Iterator[tuple[float, Value]]:
        """What may have been meant, where `old` stands in `near`."""
        type = type_of_value(old)
        found: list[tuple[float, Any]] = [(2, not old)] if type == BOOL else []
        if isinstance(type, Int):
            found += [(2.15, _times(-1, old)), *((2.5, step) for step in self.offsets(type))]
            found += [(2.2, _plus(old, unit)) for unit in _units(type)]
            found += [(3, _times(0, old)), *((3, _plus(old, _times(2, unit))) for unit in _units(type))]
        found += [(3, value) for value in self._written if type_of_value(value) == type][:_MOST_VALUES]
        for name in dict.fromkeys(node.name for node in walk(near) if isinstance(node, f.Attr)):
            seen = self.values(name, type)
            found += [(3.2, value) for value in seen]
            found += [(3.5, value) for value in (min(seen) - 1, max(seen) + 1)] if seen and type == INT else []
        return ((price, value) for price, value in found if value != old)

    # Terms

    def terms(self, scope: Scope) -> dict[Expr, Type]:
        """The variables, the named objects, and their attributes."""
        schema = self.model.schema
        terms: dict[Expr, Type] = {f.Var(name): variable.type for name, variable in scope.items()}
        terms |= {f.Named(n.name): Objects((n.cls,)) for n in schema.objects[:_MOST_VALUES] if n.name not in scope}
        for owner, type in [*terms.items()]:
            for name in schema.attributes(type.classes[0]) if isinstance(type, Objects) else ():
                if held := self.type_of(f.Attr(owner, name), scope):
                    terms[f.Attr(owner, name)] = held
        return terms

    def applications(self, scope: Scope, constants: Iterable[Value] = ()) -> Iterator[f.Atom | f.Call]:
        """Relations and conditions that the model defines, applied to what is in scope."""
        terms = self.terms(scope) | {f.Const(value): type_of_value(value) for value in constants}
        heads: list[tuple[Any, str, Sequence[Type]]] = [
            *((f.Call, each.name, [p.type for p in each.parameters]) for each in self.model.definitions),
            *((f.Atom, each.name, each.places) for each in self.model.schema.relations),
        ]
        for make, name, places in heads:
            fitting = [[term for term, type in terms.items() if self._fits(type, place)] for place in places]
            distinct = (given for given in product(*fitting) if len(set(given)) == len(given))
            for _, arguments in zip(range(_MOST_APPLICATIONS), distinct):
                if self.type_of(application := make(name, arguments), scope) == BOOL:
                    yield application

    def fits(self, variable: Variable, place: Variable) -> bool:
        return self._fits(variable.type, place.type)

    def _fits(self, type: Type, place: Type) -> bool:
        if isinstance(type, Objects) and isinstance(place, Objects):
            below = self.model.schema.with_subclasses
            return not set(below(type.classes)).isdisjoint(below(place.classes))
        return type == place

    # Tests

    def tests(self, scope: Scope, constants: Sequence[Value]) -> Iterator[Priced]:
        """Conditions without quantifiers, but not their opposites. `constants` are those of the statement."""
        terms = self.terms(scope)
        yield from ((4, application) for application in self.applications(scope, constants))
        yield from ((4, term) for term, type in terms.items() if type == BOOL)
        for (left, type), (right, other) in combinations(terms.items(), 2):
            if self._fits(type, other) and type != BOOL:
                price = 5 if _attribute(left) == _attribute(right) else 6
                ops: Any = ("=", "<", "<=") if type == INT else ("=",)
                yield from ((price, f.Compare(op, right, left)) for op in ops)
        for left, right in permutations(terms, 2):
            if _attribute(left) and _attribute(left) == _attribute(right) and terms[left] == terms[right]:
                yield from self._displacements(left, right, terms, constants)
        for term, type in terms.items():
            if isinstance(term, f.Attr) and type != BOOL:
                yield from self._bounds(term, type)

    def _displacements(
        self, left: Expr, right: Expr, terms: dict[Expr, Type], constants: Sequence[Value]
    ) -> Iterator[Priced]:
        """`left = right + step`, where the later variable stands on the left."""
        type, order = terms[left], [*terms]
        if isinstance(type, Int) and order.index(left) > order.index(right):
            for step in (t for t in terms if terms[t] == type and _attribute(t) != _attribute(left)):
                yield 5.5, f.Compare("=", left, f.Add(right, step))
            for value in dict.fromkeys([*(c for c in constants if type_of_value(c) == type), *self.offsets(type)]):
                yield 5.5 if value in constants else 6.5, f.Compare("=", left, f.Add(right, f.Const(value)))

    def _bounds(self, term: f.Attr, type: Type) -> Iterator[Priced]:
        seen = self.values(term.name, type)
        if not isinstance(type, Int) or type == INT or len(seen) < _MOST_VALUES // 2:
            yield from ((7, f.Compare("=", term, f.Const(value))) for value in seen)
        if isinstance(type, Int) and type.size <= _LONGEST_OFFSET:
            every: Any = [value for value in self._values[term.name] if type_of_value(value) == type]
            parts: list[Expr] = [term] if type == INT else [f.Index(term, n) for n in range(type.size)]
            for part, held in zip(parts, [every] if type == INT else zip(*every)):
                if held:
                    price = 6.5 if type == INT else 7.5
                    yield price, f.Compare("<=", part, f.Const(max(held)))
                    yield price, f.Compare(">=", part, f.Const(min(held)))

    def searches(self, scope: Scope, constants: Sequence[Value]) -> Iterator[Priced]:
        """`exists y: T (test)`."""
        schema = self.model.schema
        names = Counter(name for cls in schema.class_named for name in schema.attributes(cls))
        sharing = [[c for c in schema.class_named if name in schema.attributes(c)] for name, _ in names.most_common(1)]
        for classes in dict.fromkeys([*((cls,) for cls in schema.class_named), *map(schema.topmost, sharing)]):
            initial = classes[0][0].lower() if classes[0][0].isalpha() and len(classes) == 1 else "o"
            name = fresh(initial, {*scope, *schema.object_named})
            variable = Variable(name, Objects(classes, implied=len(classes) > 1))
            for price, test in self.tests_of(variable, scope, constants):
                if price <= 7:
                    yield price + 2 + 0.2 * (len(classes) > 1), f.Exists((variable,), test)

    def tests_of(self, variable: Variable, scope: Scope, constants: Sequence[Value]) -> Iterator[Priced]:
        tests = self.tests({**scope, variable.name: variable}, constants)
        return ((price, test) for price, test in tests if variable.name in free_variables(test))

    # Effects

    def writes_what_changed(self, rule: Rule) -> bool:
        return not self._changed.isdisjoint(writes(rule, self.model))

    def effects(self, scope: Scope) -> Iterator[Priced]:
        terms = self.terms(scope)
        for atom in self.applications(scope):
            if isinstance(atom, f.Atom):
                yield from ((4, SetFact(atom, holds)) for holds in (True, False))
        for target, type in terms.items():
            if isinstance(type, Objects):
                yield 4, Delete(target)
            elif isinstance(target, f.Attr):
                yield from self._assignments(target, type, terms)

    def _assignments(self, target: f.Attr, type: Type, terms: dict[Expr, Type]) -> Iterator[Priced]:
        alike = [term for term, other in terms.items() if other == type and term != target]
        yield from ((5, Assign(":=", target, f.Const(value))) for value in self.values(target.name, type))
        yield from ((5, Assign(":=", target, term)) for term in alike)
        if type == BOOL:
            yield 5.5, Assign(":=", target, f.Not(target))
        if steps := self._steps[target.name].most_common(3):
            for step in (step for step, _ in steps if type_of_value(step) == type):
                down = isinstance(step, int) and step < 0
                yield 4.5, Assign("-=" if down else "+=", target, f.Const(_times(-1, step) if down else step))
            yield from ((5, Assign("+=", target, term)) for term in alike)
            yield from ((6, Assign(":=", target, f.Add(*pair))) for pair in combinations(alike, 2))


def _attribute(term: Expr) -> str:
    return term.name if isinstance(term, f.Attr) else ""


def _units(type: Int) -> list[Any]:
    if type == INT:
        return [1, -1]
    axes = range(type.size if type.size <= _LONGEST_OFFSET else 0)
    return [tuple(sign * (n == axis) for n in range(type.size)) for axis in axes for sign in (1, -1)]


def _plus(left: Any, right: Any) -> Any:
    return tuple(a + b for a, b in zip(left, right)) if isinstance(left, tuple) else left + right


def _times(factor: int, value: Any) -> Any:
    return tuple(factor * part for part in value) if isinstance(value, tuple) else factor * value
