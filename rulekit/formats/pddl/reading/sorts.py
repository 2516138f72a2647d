"""Classes where no domain gives them.

Objects that fill one place of a predicate or of an action are of one sort. A sort is one class, unless actions
tell its objects apart just as their names do: if truck1 and crate1 are both `at` places but only trucks drive.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from rulekit.formats.files import PathLike
from rulekit.formats.pddl.reading.traces import Trace
from rulekit.formats.pddl.reading.trajectory import read_trace, stem
from rulekit.formats.pddl.reserved import ROOT_CLASS
from rulekit.logic.formulas import Variable
from rulekit.logic.schema import ActionType, Class, Function, Relation, Schema
from rulekit.logic.substitution import fresh
from rulekit.logic.types import NUMBER, Objects
from rulekit.runtime.model import Model
from rulekit.runtime.state import NO_FACTS, State, Table

_MOST_CLASSES = 6
"""The most classes in one sort. If its objects' names have more stems, those are not taken for classes."""
_RELATION, _FUNCTION, _ACTION = range(3)


class _Place(NamedTuple):
    kind: int
    name: str
    position: int


def signature_by_use(trajectories: Sequence[PathLike]) -> Model | None:
    """What trajectories imply, unless their objects are of one class or all have types."""
    from networkx.utils import UnionFind  # Slow to import, and problems do not need it.

    arities: dict[tuple[int, str], int] = {}
    fillers: dict[_Place, set[str]] = defaultdict(set)
    typed: dict[_Place, set[str]] = defaultdict(set)
    sorts: UnionFind[_Place] = UnionFind()
    declared: set[str] = set()
    for trace in map(read_trace, trajectories):
        first_place: dict[str, _Place] = {}  # One id may mean other things in other files.
        class_of = {str(thing.id): thing.cls for thing in next(filter(None, trace.states), State({}, {})).objects}
        declared.update(class_of.values())
        for kind, name, row in _uses(trace):
            arities.setdefault((kind, name), len(row))
            for position, id in enumerate(row):
                fillers[place := _Place(kind, name, position)].add(id)
                typed[place].add(class_of.get(id, ROOT_CLASS))
                sorts.union(place, first_place.setdefault(id, place))
    if ROOT_CLASS not in declared:
        return None
    classes = sorted(declared - {ROOT_CLASS})
    types: dict[_Place, Objects] = {}
    for sort in sorted(map(sorted, sorts.to_sets())):
        if not (names := sorted({cls for place in sort for cls in typed[place]} - {ROOT_CLASS})):
            names = [fresh(name, classes) for name in _class_names({place: fillers[place] for place in sort})]
            classes += names
        types |= dict.fromkeys(sort, Objects(tuple(names)))

    relations, functions, actions = [], [], []
    for (kind, name), arity in arities.items():
        places = tuple(types[_Place(kind, name, position)] for position in range(arity))
        if kind == _ACTION:
            actions.append(ActionType(name, tuple(Variable(f"x{n}", type) for n, type in enumerate(places))))
        elif kind == _FUNCTION:
            functions.append(Function(name, places, NUMBER))
        else:
            relations.append(Relation(name, places))
    schema = Schema(tuple(map(Class, classes)), tuple(relations), (), tuple(actions), functions=tuple(functions))
    return Model(schema) if classes[1:] else None


def _uses(trace: Trace) -> Iterator[tuple[int, str, Sequence[Any]]]:
    """The actions of a trace, its facts as they become true, and what has values."""
    known: Mapping[str, Table] = {}
    yield from ((_ACTION, *step.action) for step in trace.steps)
    for state in filter(None, trace.states):
        for name, table in state.tables.items():
            if table is not (old := known.get(name, NO_FACTS)):
                yield from ((_RELATION, name, row) for row in table if row not in old.rows)
        yield from ((_FUNCTION, name, row) for name, values in state.functions.items() for row in values.by_row)
        known = state.tables


def _class_names(fillers: Mapping[_Place, set[str]]) -> list[str]:
    """The classes of one sort, given the objects in each of its places."""
    ids = set().union(*fillers.values())
    stems = set(map(stem, ids))
    taken = [set(map(stem, found)) for place, found in fillers.items() if place.kind == _ACTION]
    nested = all(one & other in (set(), one, other) for one, other in combinations(taken, 2))
    if nested and any(some != stems for some in taken) and len(stems) < len(ids) and len(stems) <= _MOST_CLASSES:
        return sorted(stems)
    return ["_or_".join(sorted(stems)) if len(stems) <= 2 else "thing"]
