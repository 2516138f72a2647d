"""Hypothesis strategies for well-typed models over one small schema, and for states of it."""

from dataclasses import fields as dataclass_fields
from itertools import product
from random import Random

from hypothesis import strategies as st

from rulekit.logic.types import Objects
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from tests.model_maker import Features, Maker, random_value

VERSION_2 = {feature.name: True for feature in dataclass_fields(Features) if not feature.default}


def models(**features):
    return st.integers(0, 2**32).map(lambda seed: Maker(Random(seed), Features(**features)).model())


def any_models(**features):
    """Models with a random part of version 2: none of it, some, or all. `features` fixes some of the choices."""

    def make(seed):
        rng = Random(seed)
        share = rng.choice([0, 0.3, 0.6, 1])
        return Maker(rng, Features(**{name: rng.random() < share for name in VERSION_2} | features)).model()

    return st.integers(0, 2**32).map(make)


def states(model):
    return st.integers(0, 2**32).map(lambda seed: random_state(model, Random(seed)))


def random_state(model, rng):
    schema = model.schema
    things = [(named.name, named.cls) for named in schema.objects]
    things += [(f"{cls}{n}", cls) for cls in schema.class_named for n in range(rng.choice([0, 1, 1, 2, 2]))]

    def ids(type):
        return [id for id, cls in things if cls in schema.with_subclasses(type.classes)]

    def stored(type, optional):
        if optional and rng.random() < 0.3:
            return None
        return rng.choice(ids(type) or [None]) if isinstance(type, Objects) else random_value(type, rng)

    objects = [
        Object(id, cls, {name: stored(a.type, a.optional) for name, a in schema.declared(cls).items()})
        for id, cls in things
    ]
    values = [
        (fn.name, *row, stored(fn.type, True)) for fn in schema.functions for row in product(*map(ids, fn.places))
    ]
    facts = []
    for relation in schema.relations:
        places = [*map(ids, relation.places)]
        if all(places):
            facts += [(relation.name, *map(rng.choice, places)) for _ in range(rng.randrange(4 if places else 2))]
    return State.of(objects, facts, values)


def all_actions(model, state):
    """Every action with arguments of the right classes, whether it applies or not."""
    for action in model.schema.actions:
        if not action.parameters:
            yield Action(action.name)
        for parameter in action.parameters:
            classes = model.schema.with_subclasses(parameter.classes)
            yield from (Action(action.name, (thing.id,)) for thing in state.objects if thing.cls in classes)
