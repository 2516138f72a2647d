"""New objects. A template gives each attribute a term, and a target says when an object is made from it."""

from collections.abc import Iterator
from itertools import islice
from math import log
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.changes import undersampled_actions
from rulekit.learners.induction.choices import CHOICE, any_in_range
from rulekit.learners.induction.dataset import NONE_CODE, Column, Index, Ints
from rulekit.learners.induction.evaluate import decoded, distinct, equal
from rulekit.learners.induction.grammar.attributes import tuples
from rulekit.learners.induction.grammar.scope import Names, Scope, names_of
from rulekit.learners.induction.outcomes import Candidate
from rulekit.learners.induction.scopes import TIME, Scopes, Setting
from rulekit.learners.induction.targets import Target, nothing
from rulekit.learners.induction.terms import CONSTANT, EFFECT, UNLIKE
from rulekit.logic.formulas import NONE, TRUE, Atom, Expr, Options, Var, Variable
from rulekit.logic.rules import Choose, Create, Effect, SetFact
from rulekit.logic.schema import Attribute, Given
from rulekit.logic.types import Int, Objects, fits

NEW = "the new object"
SUBJECT = 3.0
"""Making one object for each of a class, and not one in all."""
_MOST_TEMPLATES = 6
_MOST_OPTIONS = 12
_SPELLING = 6.0


class _Value(NamedTuple):
    """A term for an attribute of the new object, with how likely it makes each pair of an object and a row."""

    term: Expr
    price: float
    names: Names
    likelihood: Column
    chosen: tuple[Variable, ...] = ()


class _Template(NamedTuple):
    saving: float
    target: Target
    explained: Ints


def creation_targets(scopes: Scopes) -> Iterator[Target]:
    data = scopes.data
    for cls in data.schema.class_named:
        rows = data.own_objects(cls)
        new = rows[(data.time_of[data.state_of[rows] - 1] >= 0) & (data.earlier[rows] < 0)]
        for _ in range(_MOST_TEMPLATES):
            if not len(new):
                break
            times = data.time_of[data.state_of[new] - 1]
            actions = {data.transitions[time].action.name for time in np.unique(times)}
            actions |= undersampled_actions(actions, times, scopes)
            many = [c for c in data.schema.class_named if c not in scopes.unique and len(data.own_objects(c))]
            settings = [Setting(subjects, frozenset(actions)) for subjects in [(), *((Objects((c,)),) for c in many)]]
            templates = [found for setting in settings if (found := _template(cls, new, setting, scopes))]
            if not templates:
                break
            best = max(templates, key=lambda template: template.saving)
            yield best.target
            new = np.setdiff1d(new, best.explained)


def _template(cls: str, new: Ints, setting: Setting, scopes: Scopes) -> _Template | None:
    """Attribute by attribute, the term that describes most of the objects best."""
    data, scope = scopes.data, scopes[setting]
    index = Index(scope.table.variable(TIME))
    objects, rows = index.matches(*index.ranges(data.time_of[data.state_of[new] - 1]))
    if not len(rows):
        return None
    attributes = [attribute for attribute in data.schema.declared(cls).values() if not attribute.hidden]
    likelihood, values, worth = np.ones(len(rows)), dict[str, _Value](), _SPELLING * (1 + len(attributes))

    def saving(likelihood: Column) -> float:
        best = np.zeros(len(new))
        np.maximum.at(best, objects, likelihood)
        return float((worth + np.log(best[best > 0])).sum())

    for attribute in attributes:
        options = _values(attribute, new[objects], rows, likelihood > 0, scope)
        if not (
            best := max(options, key=lambda value: saving(likelihood * value.likelihood) - value.price, default=None)
        ):
            return None
        values[attribute.name], likelihood = best, likelihood * best.likelihood
    # A row makes one object at most.
    pairs = np.flatnonzero(likelihood)
    pairs = pairs[np.unique(rows[pairs], return_index=True)[1]]
    if not len(pairs):
        return None
    made = np.zeros(len(scope.table))
    made[rows[pairs]] = likelihood[pairs]
    links = [*_links(cls, new[objects[pairs]], rows[pairs], scope)]
    names = frozenset().union(*(value.names for value in values.values()), *(names for _, names in links))
    givens = tuple(Given(name, value.term) for name, value in values.items() if value.term != NONE)
    effect: Effect = Create(cls, givens, (Variable.of(NEW, cls),) * bool(links), tuple(link for link, _ in links))
    if chosen := tuple(variable for value in values.values() for variable in value.chosen):
        effect = Choose(chosen, TRUE, (effect,))
    price = EFFECT + sum(value.price for value in values.values()) + SUBJECT * len(setting.subjects)
    candidates = [nothing(made == 0), Candidate((effect,), price, names, made)]
    target = Target(f"new {cls}", setting, scope, candidates, np.full(len(made), worth), np.ones(len(made), bool))
    explained = np.unique(objects[pairs])
    surplus = len(pairs) - len(explained)
    kept = np.zeros(len(rows))
    kept[pairs] = likelihood[pairs]
    return _Template(saving(kept) - price - worth * surplus, target, new[explained])


def _values(attribute: Attribute, objects: Ints, rows: Ints, alive: np.ndarray, scope: Scope) -> Iterator[_Value]:
    data, type = scope.data, attribute.type
    wanted = data.attribute(attribute.name, type)[objects]
    if isinstance(type, Objects):
        wanted = np.where(
            wanted < 0, NONE_CODE, data.earlier[wanted.astype(int)] - (data.earlier[wanted.astype(int)] < 0)
        )
    below = data.schema.with_subclasses
    for term in scope.terms:
        if fits(term.type, type) and {*below(term.classes)} <= {*below(getattr(type, "classes", ()))}:
            price = term.price + UNLIKE * (term.label not in (attribute.name, ""))
            yield _Value(term.expr, price, term.names, equal(scope.column(term)[rows], wanted).astype(float))
    if attribute.optional:
        yield _Value(
            NONE, CONSTANT, frozenset(), (~equal(wanted, wanted) | equal(wanted, 0 * wanted + NONE_CODE)).astype(float)
        )
    seen = (
        [value for value, _ in islice(distinct(wanted[alive]), _MOST_OPTIONS + 1)]
        if not isinstance(type, Objects)
        else []
    )
    for value in seen[:3]:
        yield _Value(
            decoded(value, type, data),
            CONSTANT + log(1 + len(seen)),
            frozenset(),
            equal(wanted, value + 0 * wanted).astype(float),
        )
    if isinstance(type, Int) and (found := any_in_range(wanted, alive, attribute.name)):
        yield _Value(found[1], CHOICE, frozenset(), found[2], found[0])
    if 1 < len(seen) <= _MOST_OPTIONS and NONE not in (options := tuple(decoded(value, type, data) for value in seen)):
        variable = Variable(f"{attribute.name} 0", type, Options(options))
        inside = np.logical_or.reduce([equal(wanted, value + 0 * wanted) for value in seen])
        yield _Value(Var(variable.name), CHOICE + len(seen), frozenset(), inside / len(seen), (variable,))


def _links(cls: str, objects: Ints, rows: Ints, scope: Scope) -> Iterator[tuple[Effect, Names]]:
    """The facts that every one of these new objects comes with."""
    data = scope.data
    for relation in data.schema.relations:
        for place, own in enumerate(relation.places):
            others = relation.places[:place] + relation.places[place + 1 :]
            seen = set()
            for way in tuples(scope, others, scope.terms) if scope.overlap([cls], own.classes) else ():
                arguments = [data.later[scope.table.rows(term.expr)[rows]] for term in way]
                arguments.insert(place, objects)
                key = np.array(arguments).tobytes()
                if key not in seen and (data.position(relation.name, data.state_of[objects], arguments) >= 0).all():
                    seen.add(key)
                    terms = [term.expr for term in way]
                    yield SetFact(Atom(relation.name, (*terms[:place], Var(NEW), *terms[place:])), True), names_of(*way)
