"""Objects that rules must name although no signature does, such as the one kitchen that trays are loaded in."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log

from rulekit.logic.schema import NamedObject
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Action, Transition

_STRONG = 15.0
"""In nats: how unlikely it must be that one object always fills a place by chance."""
_MOST_STATES = 200

Mention = tuple[str, int, Id, tuple[int, ...]]
"""A relation, a place in it, the object there, and the action's argument in each other place."""


def constants(transitions: Sequence[Transition]) -> tuple[NamedObject, ...]:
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
