"""One state that holds every fact, and every version of every object, that the relaxed task has reached."""

from collections.abc import Iterable, Set
from itertools import product

from rulekit.planning.relaxed.graph import Item
from rulekit.planning.relaxed.operators import IDENTITY
from rulekit.runtime.state import Fact, Id, Object, State


class Universe:
    """The evaluator runs on it as on any state: each version has its own id and its own facts."""

    def __init__(self, start: State, changing_classes: Set[str]) -> None:
        self.state = start
        self.real: dict[Id, Object] = {}
        """For the id that a version has here, that version as a real state would hold it."""
        self.items: dict[Item, None] = dict.fromkeys(start.facts)
        self.facts_about: dict[Id, list[Fact]] = {}
        self._aliases: dict[Id, list[Id]] = {}
        changing = [thing for cls, group in start.groups.items() if cls in changing_classes for thing in group]
        self.add(changing)
        self._note(start.facts)

    def add(self, items: Iterable[Item]) -> list[Object]:
        """Take in what is new, and give the new versions as they stand here."""
        news = [item for item in dict.fromkeys(items) if item not in self.items]
        self.items.update(dict.fromkeys(news))
        versions = [self._version(item) for item in news if isinstance(item, Object)]
        facts = [item for item in news if not isinstance(item, Object)]
        self._note(facts)
        facts += [fact for version in versions for fact in self.facts_about.get(version[IDENTITY], ())]
        copies = [
            (fact[0], *row)
            for fact in dict.fromkeys(facts)
            for row in product(*(self._aliases.get(id, [id]) for id in fact[1:]))
        ]
        if news:
            self.state = self.state.updated(versions, add=copies)
        return versions

    def true_id(self, id: Id) -> Id:
        return self.real[id].id if id in self.real else id

    def _version(self, thing: Object) -> Object:
        aliases = self._aliases.setdefault(thing.id, [])
        aliases.append(f"\0{len(self.real)}" if aliases else thing.id)
        self.real[aliases[-1]] = thing
        return Object(aliases[-1], thing.cls, {**thing.attributes, IDENTITY: thing.id})

    def _note(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            for id in fact[1:]:
                if id in self._aliases:
                    self.facts_about.setdefault(id, []).append(fact)
