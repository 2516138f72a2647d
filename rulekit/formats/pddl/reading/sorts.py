"""Classes where no domain gives them.

Objects that fill one place of a predicate or of an action are of one sort. A sort is one class, unless actions
tell its objects apart just as their names do: if truck1 and crate1 are both `at` places but only trucks drive.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from rulekit.formats.files import PathLike
from rulekit.formats.pddl.reading.declarations import declare_objects
from rulekit.formats.pddl.reading.signature import Signature, places_of
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, head, typed_list
from rulekit.formats.pddl.reading.trajectory import read_trajectory, stem
from rulekit.logic.formulas import Named, Variable
from rulekit.logic.schema import ActionType, Class, Relation, Schema
from rulekit.logic.substitution import fresh
from rulekit.logic.types import Objects
from rulekit.runtime.model import Model
from rulekit.runtime.state import NO_FACTS, Table

_MOST_CLASSES = 6
"""Of one sort. More words than this among its objects' names are names, not kinds."""


class _Place(NamedTuple):
    of_action: bool
    name: str
    position: int


def signature_by_use(trajectories: Sequence[PathLike]) -> Model | None:
    """The classes, relations and actions that trajectories imply, unless all their objects are of one class."""
    from networkx.utils import UnionFind  # Slow to import, and problems do not need it.

    arities: dict[tuple[bool, str], int] = {}
    fillers: dict[_Place, set[str]] = defaultdict(set)
    sorts: UnionFind[_Place] = UnionFind()
    for path in trajectories:
        first_place: dict[str, _Place] = {}  # One id may mean other things in other files.
        for of_action, name, row in _uses(path):
            arities.setdefault((of_action, name), len(row))
            for position, id in enumerate(row):
                fillers[place := _Place(of_action, name, position)].add(id)
                sorts.union(place, first_place.setdefault(id, place))
    classes: list[str] = []
    types: dict[_Place, Objects] = {}
    for sort in sorted(map(sorted, sorts.to_sets())):
        names = [fresh(name, classes) for name in _class_names({place: fillers[place] for place in sort})]
        classes += names
        types |= dict.fromkeys(sort, Objects(tuple(names)))

    relations, actions = [], []
    for (of_action, name), arity in arities.items():
        places = tuple(types[_Place(of_action, name, position)] for position in range(arity))
        if of_action:
            actions.append(ActionType(name, tuple(Variable(f"x{n}", type) for n, type in enumerate(places))))
        else:
            relations.append(Relation(name, places))
    return Model(Schema(tuple(map(Class, classes)), tuple(relations), (), tuple(actions))) if classes[1:] else None


def _uses(path: PathLike) -> Iterator[tuple[bool, str, Sequence[Any]]]:
    """The actions of a trajectory, and its facts as they become true."""
    known: Mapping[str, Table] = {}
    for step in read_trajectory(path):
        yield True, *step.action
        for state in (step.state, step.next):
            for name, table in state.tables.items():
                if table is not (old := known.get(name, NO_FACTS)):
                    yield from ((False, name, row) for row in table if row not in old.rows)
            known = state.tables


def _class_names(fillers: Mapping[_Place, set[str]]) -> list[str]:
    """The classes of one sort, given the objects in each of its places."""
    ids = set().union(*fillers.values())
    stems = set(map(stem, ids))
    taken = [set(map(stem, found)) for place, found in fillers.items() if place.of_action]
    nested = all(one & other in (set(), one, other) for one, other in combinations(taken, 2))
    if nested and any(some != stems for some in taken) and len(stems) < len(ids) and len(stems) <= _MOST_CLASSES:
        return sorted(stems)
    return ["_or_".join(sorted(stems)) if len(stems) <= 2 else "thing"]


def declare_by_use(signature: Signature, problem: Document) -> dict[str, Word]:
    """As `declare_objects`, for a problem that may have other types than the model, or none.

    An object is then of the class that its name and its facts suggest, or else of that of another of its type.
    One of which nothing is known is left out.
    """
    declared = list(typed_list(problem.items(":objects")))
    if all(kind != "object" and signature.types.get(str(kind)) for _, kind in declared):
        return declare_objects(signature, problem, ":objects")
    every = tuple(signature.schema.class_named)
    options: dict[str, tuple[str, ...]] = {}
    for word, allowed in _filled([*problem.items(":init"), *problem.items(":goal")], signature):
        options[word] = tuple(cls for cls in options.get(word, allowed) if cls in allowed) or options[word]
    of_type: dict[str, tuple[str, ...]] = {}
    places = {}
    for word, kind in sorted(declared, key=lambda entry: entry[0] not in options):
        fitting = options.get(word) or of_type.get(str(kind)) or (every if len(every) == 1 else ())
        if kind != "object":
            of_type.setdefault(str(kind), fitting)
        if (
            cls := stem(word)
            if stem(word) in (fitting or every)
            else next(iter(signature.schema.topmost(fitting)), None)
        ):
            name = (
                known.name if isinstance(known := signature.objects.exact.get(word), Named) else problem.original(word)
            )
            signature.class_of.setdefault(name, cls)
            signature.objects.exact.setdefault(word, Named(name))
            places[name] = word
    return places


def _filled(items: Iterable[Item], signature: Signature) -> Iterator[tuple[Word, tuple[str, ...]]]:
    """Each word that is an argument of a fact, with the classes of its place."""
    for form in (item for item in items if isinstance(item, Form)):
        predicate = signature.predicates.get(head(form))
        for word, place in zip(form[1:], places_of(predicate) if predicate else ()):
            if isinstance(word, Word) and isinstance(place, Objects):
                yield word, signature.schema.with_subclasses(place.classes)
        yield from _filled(form, signature)
