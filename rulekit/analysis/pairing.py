"""A wrong prediction made comparable with the observation, which has ids of its own and no hidden attributes."""

from itertools import count

from rulekit.logic.schema import Schema
from rulekit.runtime.fresh import new_objects, with_ids
from rulekit.runtime.state import Id, Object, State


def with_observed_ids(predicted: State, observed: State, before: State, schema: Schema) -> State:
    """Each new object takes the id of the observed new object that it is most like, or else one that is unused."""
    ours, theirs = new_objects(predicted, before), new_objects(observed, before)
    pairs = sorted(((a, b) for a in ours for b in theirs if a.cls == b.cls), key=lambda pair: _distance(*pair))
    ids: dict[Id, Id] = {}
    taken: set[Id] = set()
    for thing, match in pairs:
        if thing.id not in ids and match.id not in taken:
            ids[thing.id] = match.id
            taken.add(match.id)
    for thing in ours:
        if thing.id not in ids and observed.find(thing.id):
            spare = (f"{thing.id}_{n}" for n in count(2))
            ids[thing.id] = next(id for id in spare if not (observed.find(id) or predicted.find(id)))
    return with_ids(predicted, ids, schema)


def _distance(one: Object, other: Object) -> int:
    return sum(other.attributes.get(name) != value for name, value in one.attributes.items())
