"""What a signature would have declared: parent classes, and objects that rules must name, such as the one kitchen."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import log
from typing import Any

from rulekit.logic.schema import Class, NamedObject, Schema
from rulekit.logic.substitution import fresh
from rulekit.logic.types import Objects
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Action, Transition

_STRONG = 15.0
"""In nats: how unlikely it must be that one object always fills a place by chance."""
_MOST_STATES = 200

Mention = tuple[str, int, Id, tuple[int, ...]]
"""A relation, a place in it, the object there, and the action's argument in each other place."""


def inferred(seen: Schema, transitions: Sequence[Transition]) -> Schema:
    return replace(_with_parents(seen), objects=_constants(transitions)) if seen.relations else seen


def _with_parents(schema: Schema) -> Schema:
    """A parent class for each union of classes without attributes, as far as they nest. STRIPS has no unions."""
    plain = {cls.name for cls in schema.classes if not cls.attributes}
    types = [p.type for action in schema.actions for p in action.parameters]
    types += (place for relation in schema.relations for place in relation.places)
    unions = dict.fromkeys(t for t in types if isinstance(t, Objects) and t.classes[1:] and plain >= {*t.classes})
    parents: dict[Objects, str] = {}
    for union in unions:
        own = set(union.classes)
        if all(own & {*other.classes} in (set(), own, {*other.classes}) for other in parents):
            name = "_or_".join(union.classes) if len(own) == 2 else "thing"
            parents[union] = fresh(name, [*schema.class_named, *parents.values()])
    widest_first = sorted(parents, key=lambda union: -len(union.classes))

    def parent(*classes: str) -> tuple[str, ...]:
        return tuple(parents[union] for union in reversed(widest_first) if {*classes} < {*union.classes})[:1]

    def named(type: Any) -> Any:
        return Objects((parents[type],)) if type in parents else type

    classes = [Class(parents[union], (), parent(*union.classes)) for union in widest_first]
    classes += (replace(cls, parents=parent(cls.name)) for cls in schema.classes)
    relations = (replace(r, places=tuple(map(named, r.places))) for r in schema.relations)
    actions = (
        replace(action, parameters=tuple(replace(p, type=named(p.type)) for p in action.parameters))
        for action in schema.actions
    )
    return replace(schema, classes=tuple(classes), relations=tuple(relations), actions=tuple(actions))


def _constants(transitions: Sequence[Transition]) -> tuple[NamedObject, ...]:
    """The objects of every state that a changing relation ties to an action's arguments whenever it is taken."""
    changing = {
        relation
        for step in transitions
        for relation in {*step.state.tables, *step.next.tables}
        if step.state.table(relation) != step.next.table(relation)
    }
    sample = [step.state for step in transitions[:: 1 + len(transitions) // _MOST_STATES]]
    effective = defaultdict(list)
    for step in transitions:
        if step.state != step.next:
            effective[step.action.name].append(step)
    found: set[Id] = set()
    for steps in effective.values():
        for states in ([step.state for step in steps], [step.next for step in steps]):
            always = _mentions(states[0], steps[0].action, changing)
            for state, step in zip(states, steps):
                always = always and always & _mentions(state, step.action, changing)
            found |= {mention[2] for mention in always if len(steps) * _rarity(mention, sample) > _STRONG}
    everywhere = (id for id in found if isinstance(id, str) and all(t.state.find(id) for t in transitions))
    return tuple(NamedObject(id, thing.cls) for id in sorted(everywhere) if (thing := sample[0].find(id)))


def _mentions(state: State, action: Action, relations: set[str]) -> set[Mention]:
    """The facts with one object that is no argument, and one at least that is."""
    number = {id: n for n, id in enumerate(action.arguments)}
    mentions = set()
    for relation in relations:
        for row in state.table(relation):
            others = [place for place, id in enumerate(row) if id not in number]
            if len(others) == 1 < len(row):
                mentions.add((relation, others[0], row[others[0]], tuple(number.get(id, -1) for id in row)))
    return mentions


def _rarity(mention: Mention, states: Sequence[State]) -> float:
    """The code length of finding this object in this place of a fact."""
    relation, place, id, _ = mention
    counts = Counter(row[place] for state in states for row in state.table(relation))
    return log((1 + counts.total()) / (1 + counts[id]))
