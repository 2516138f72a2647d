"""Deictic references: names for objects that are no arguments, such as the block that is held."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from rulekit.learners.mdl.relational.features import (
    both,
    distinct,
    existentials,
    literals,
    open_variables,
    tests,
)
from rulekit.learners.mdl.relational.masks import Mask, members, owners
from rulekit.learners.mdl.relational.scope import Scope, Term, Test, needs_of
from rulekit.logic.formulas import TRUE, Var, Variable
from rulekit.logic.substitution import substitute
from rulekit.logic.types import Objects
from rulekit.runtime.state import Id, Object

DEEPEST = 3
"""References in a chain: the block under the block under the argument."""
MOST_REFERENCES = 8
MOST_BINDINGS = 60
"""The bindings of quantified variables, for each state, that one round of the search looks at."""


@dataclass(frozen=True)
class Crowd:
    """In each row of a scope, the objects that meet a condition."""

    scope: Scope
    variables: tuple[Variable, ...]
    condition: Test
    found: Sequence[tuple[int, Sequence[Object]]]

    @property
    def unique(self) -> bool:
        return len(self.variables) == 1 and len({row for row, _ in self.found}) == len(self.found)

    @cached_property
    def wide(self) -> Scope:
        return self.scope.widened(self.variables, self.found)

    @cached_property
    def literals(self) -> list[Test]:
        return literals(self.wide, tests(self.wide, about=self.wide.terms[len(self.scope.terms) :]))

    def narrowed(self) -> Iterator["Crowd"]:
        """The crowds of one object a row that one more literal leaves."""
        for literal in self.literals if len(self.variables) == 1 else ():
            if literal.mask and owners(literal.mask, self.wide.origin).bit_count() == literal.mask.bit_count():
                found = [self.found[row] for row in members(literal.mask)]
                yield Crowd(self.scope, self.variables, both(self.condition, literal), found)


def with_references(scope: Scope, changed: Sequence[set[Id]]) -> Scope:
    """The scope with references, each to one object at most in every row. `changed` has what changed in each.

    Those one step from an argument are always welcome. The others must name a changed object that has no name.
    """
    most = len(scope.terms) + MOST_REFERENCES

    def gain(crowd: Crowd) -> int:
        return sum(thing.id in changed[row] and thing.id not in scope.names[row] for row, (thing,) in crowd.found)

    for depth in range(DEEPEST):
        before, crowds = scope, _crowds(scope)
        waiting = [crowd for crowd in crowds if crowd.unique]
        welcome = [] if depth else waiting.copy()
        for refine in (False, True):
            if refine and any(ids - names.keys() for ids, names in zip(changed, scope.names)):
                waiting = [narrow for crowd in _affordable(before, crowds) for narrow in crowd.narrowed()]
            while waiting and len(scope.terms) < most:
                best = max(waiting, key=lambda crowd: (gain(crowd), -crowd.condition.length))
                if gain(best) < (max(2, len(best.found) / 2) if refine else 1):
                    break
                scope = _with_reference(scope, best)
        for crowd in welcome:
            if len(scope.terms) < most:
                scope = _with_reference(scope, crowd)
        if scope is before:
            break
    return scope


def all_tests(scope: Scope, target: Mask) -> list[Test]:
    """The single tests, and those that ask for an object in a crowd. `target` is what they should predict."""
    found = [*(scope.existence(term) for term in scope.terms if term.definition), *tests(scope)]
    for crowd in _affordable(scope, _crowds(scope)):
        start = crowd.condition._replace(mask=crowd.wide.everything)
        found += existentials(scope, crowd.wide, start, crowd.literals, target)
    return [test for test in distinct(found) if 0 < test.mask < scope.everything]


def _crowds(scope: Scope) -> list[Crowd]:
    """The objects of each class, and those that fill the open places of each pattern, also class by class."""
    crowds = []
    for cls in scope.vocabulary.schema.class_named:
        if found := scope.objects(Objects((cls,))):
            crowds.append(Crowd(scope, scope.variables([Objects((cls,))]), Test(TRUE, 0, 2), found))
    for pattern, matches in scope.matches(blanks=True).items():
        if variables := open_variables(scope, pattern):
            places = [place for place, term in enumerate(pattern.places) if not term]
            found = [(row, [_object(scope, row, fact[place]) for place in places]) for row, fact in matches]
            condition = Test(pattern.atom(variables), 0, scope.length(pattern.places), needs_of(pattern.places))
            crowds.append(crowd := Crowd(scope, variables, condition, found))
            classes = sorted({things[0].cls for _, things in found})
            for cls in classes if len(variables) == 1 < len(classes) and not crowd.unique else ():
                own = [(row, things) for row, things in found if things[0].cls == cls]
                crowds.append(Crowd(scope, scope.variables([Objects((cls,))]), condition, own))
    return crowds


def _object(scope: Scope, row: int, id: Id) -> Object:
    thing = scope.states[row].find(id)
    assert thing, "a state's facts are about its objects"
    return thing


def _affordable(scope: Scope, crowds: Sequence[Crowd]) -> Iterator[Crowd]:
    """The true crowds, simplest first, as far as the limit on bindings allows."""
    left = MOST_BINDINGS * len(scope.states)
    for crowd in sorted(crowds, key=lambda crowd: crowd.condition.length):
        if not crowd.unique and len(crowd.found) <= left:
            left -= len(crowd.found)
            yield crowd


def _with_reference(scope: Scope, crowd: Crowd) -> Scope:
    """The scope with a name for the crowd's object, unless one term already names it in every row."""
    if any(all(term.values[row] is thing for row, (thing,) in crowd.found) for term in scope.terms):
        return scope
    [old] = crowd.variables
    new = Variable(f"?{len(scope.terms)}!", old.type)
    condition = crowd.condition._replace(expr=substitute(crowd.condition.expr, {old.name: Var(new.name)}))
    things = {row: thing for row, (thing,) in crowd.found}
    return scope.with_reference(Term(new, [things.get(row) for row in range(len(scope.states))], False, condition))
