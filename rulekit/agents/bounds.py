"""How far the numbers in a model's observations can go."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from rulekit.errors import RulekitError
from rulekit.logic.formulas import Attr, Const, Index, Neg, Var, Vector
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Assign, Create
from rulekit.planning.space import count_results
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action

Limits = dict[tuple[str, int], tuple[float, float]]
"""The least and the greatest value of each component of the attributes of one name, where they are known."""

_MOST_OUTCOMES, _OBJECTS_PER_UNIT = 4_000, 50
"""An outcome costs one unit of the budget, and one more for every so many objects of its state."""


def limits_of(model: Model, starts: Sequence[State], actions: Sequence[Action], observed: set[str]) -> Limits:
    """They are exact for the `observed` classes if all states can be listed.

    Otherwise an attribute has limits if no rule computes it, or if it was never seen to pass the values that
    unchanging objects have, as a position does not pass the walls.
    """
    states, complete = _reached(model, starts, actions)
    things = {thing for state in states for group in state.groups.values() for thing in group}
    if complete:
        return _hull(_values(thing for thing in things if thing.cls in observed))
    changed = {thing.cls for thing in things.difference(*(start.objects for start in starts))}
    given = [*_constants(model)]
    fixed = _hull(chain(_values(thing for thing in things if thing.cls not in changed), given))
    anchored = {name for thing in things if thing.cls not in changed for name in thing.attributes}
    seen, computed = _hull(chain(_values(things), given)), set(_computed(model))
    return {
        (name, n): ends
        for (name, n), ends in seen.items()
        if name not in computed or (name in anchored and ends == fixed.get((name, n)))
    }


def _reached(model: Model, starts: Sequence[State], actions: Sequence[Action]) -> tuple[set[State], bool]:
    """Some states, and whether they are all. The search is depth-first, to get far soon."""
    evaluator, seen, waiting, room = model.evaluator, {*starts}, [*dict.fromkeys(starts)], _MOST_OUTCOMES
    while waiting:
        state = waiting.pop()
        for action in actions if not evaluator.ended(state) else ():
            try:
                prediction = evaluator.predict(state, action)
            except RulekitError:  # The step will say so, if it is ever taken.
                return seen, False
            if (room := room - count_results(prediction) * (1 + len(state.objects) // _OBJECTS_PER_UNIT)) < 0:
                return seen, False
            for _, after in prediction.outcomes():
                if after is not None and after not in seen:
                    seen.add(after)
                    waiting.append(after)
    return seen, True


def _values(things: Iterable[Object]) -> Iterator[tuple[str, Any]]:
    return (pair for thing in things for pair in thing.attributes.items())


def _constants(model: Model) -> Iterator[tuple[str, Any]]:
    for node in walk(model):
        if isinstance(node, Assign) and node.op == ":=" and isinstance(node.target, Attr):
            yield from [(node.target.name, node.value.value)] if isinstance(node.value, Const) else ()
        elif isinstance(node, Create):
            yield from ((given.name, given.value.value) for given in node.values if isinstance(given.value, Const))


def _computed(model: Model) -> Iterator[str]:
    """The attributes that rules do more with than set them to constants, copy them or turn them."""
    for node in walk(model):
        if isinstance(node, Assign) and isinstance(node.field, Attr):
            if node.op != ":=" or isinstance(node.target, Index) or not _only_turns(node.value, node.field.name):
                yield node.field.name
        elif isinstance(node, Create):
            yield from (given.name for given in node.values if not _only_turns(given.value, given.name))


def _only_turns(value: object, name: str) -> bool:
    match value:
        case Attr(Var(), attribute):
            return attribute == name
        case Neg(inner) | Index(inner, _):
            return not isinstance(inner, Const) and _only_turns(inner, name)
        case Vector(items):
            return all(not isinstance(item, Const) and _only_turns(item, name) for item in items)
    return isinstance(value, Const)


def _hull(values: Iterable[tuple[str, Any]]) -> Limits:
    numbers = defaultdict(set)
    for name, value in values:
        if not isinstance(value, str | None):
            for n, part in enumerate(value if isinstance(value, tuple) else [value]):
                numbers[name, n].add(part)
    return {key: (min(own), max(own)) for key, own in numbers.items()}
