"""Signs, in recorded transitions, of a hidden attribute or a slip in the logging."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from rulekit.errors import Span, warn
from rulekit.logic.numbers import Exact
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.state import Fact, Group, Object, State
from rulekit.runtime.transition import Transition, remembered

_MOST_SITUATIONS = 200_000
"""How many pairs of state and action are remembered. Later ones are still compared with those."""

_SHUFFLED_SHARE = 0.1
"""Objects may truly trade places now and then. In more of the steps than this, their ids are to blame."""

_RENAMED_SHARE = 0.75
"""One object may truly go as another comes. In more of the steps in which one goes, its id is to blame."""

_ADVICE = {
    "class": "An id should stand for one object, whose class is fixed; make what changes an attribute",
    "renamed": "An object should keep its id from step to step, or it counts as deleted and created",
    "shuffled": "An object should keep its id from step to step, whatever order it is listed in",
    "spelling": "They count as two; if they are one, spell it one way",
    "rewards": "Unless the reward is random, it depends on something that the states lack, such as the time",
    "results": "Unless the world is random, an attribute is missing from the states or the log has a slip",
}


def audited(transitions: Iterable[Transition], most: int | None = None) -> Iterator[Transition]:
    """Pass the transitions on. When they end, or the reader stops, warn once of each kind of trouble.

    After the first `most`, only the spelling of actions is looked at.
    """
    audit, remaining, names = _Audit(), iter(transitions), set[str]()
    try:
        for transition in islice(remaining, most):
            audit.see(transition)
            yield transition
        for transition in remaining:
            if transition.action.name not in names:
                names.add(transition.action.name)
                audit.see_action(transition)
            yield transition
    except GeneratorExit:
        pass
    audit.report()


class _Audit:
    def __init__(self) -> None:
        self._steps = self._deletions = 0
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, tuple[str, Span | None]] = {}
        self._results: dict[int, tuple[int, Exact | None, Span | None]] = {}
        self._spellings: dict[tuple[str, str], str] = {}
        self._latest: dict[str, tuple[Group, int]] = {}
        self._span: Span | None = None
        self._code = lru_cache(2**14)(self._new_code)
        self._oddities = remembered(self._new_oddities)

    def see(self, transition: Transition) -> None:
        self._steps += 1
        deletes, oddities = self._oddities(transition)
        self._deletions += deletes
        for kind in oddities:
            self._counts[kind] += 1
            self._examples.setdefault(kind, (oddities[kind], transition.span))

    def see_action(self, transition: Transition) -> None:
        self._span = transition.span
        self._see_spelling("actions", transition.action.name)

    def _new_oddities(self, transition: Transition) -> tuple[bool, dict[str, str]]:
        """Whether an object was deleted, and an example for each kind of trouble."""
        self.see_action(transition)
        changes = [] if transition.state.is_frame else [*transition.changed_objects()]
        deletes = any(after is None for _, after in changes)
        trouble = _identity_trouble(transition, changes) if deletes or len(changes) > 1 else {}
        return deletes, trouble | self._other_result(transition)

    def report(self) -> None:
        tolerated = {"shuffled": _SHUFFLED_SHARE * self._steps, "renamed": _RENAMED_SHARE * self._deletions}
        for kind, (example, span) in self._examples.items():
            count = self._counts[kind]
            if count > tolerated.get(kind, -1):
                share = f" ({count:,} of {self._steps:,} steps are like this)" if count else ""
                warn(f"{example}{share}. {_ADVICE[kind]}", span)

    def _see_spelling(self, kind: str, name: str) -> None:
        plain = unicodedata.normalize("NFKC", name).casefold().strip()
        if (first := self._spellings.setdefault((kind, plain), name)) != name:
            example = f"the {kind} `{first}` and `{name}` differ only in letter case, spaces or how accents are stored"
            self._examples.setdefault("spelling", (example, self._span))

    def _other_result(self, transition: Transition) -> dict[str, str]:
        situation = self._digest(transition.state) + hash(repr(transition.action))
        # New objects mostly come from outside, and are no fault. In a frame, all that moved is new.
        arrivals = [] if transition.state.is_frame else new_objects(transition.next, transition.state)
        result = self._digest(transition.next.updated(delete=arrivals) if arrivals else transition.next)
        result += transition.terminal
        if situation not in self._results and len(self._results) < _MOST_SITUATIONS:
            self._results[situation] = result, transition.reward, transition.span
        earlier, reward, span = self._results.get(situation, (result, None, None))
        if earlier == result and (reward == transition.reward or None in (reward, transition.reward)):
            return {}
        what, where = "reward" if earlier == result else "result", f"at {span}" if span else "before"
        return {f"{what}s": f"`{transition.action}` in the same state had another {what} {where}"}

    def _digest(self, state: State) -> int:
        for cls, group in state.groups.items():
            if cls not in self._latest or self._latest[cls][0] is not group:
                self._latest[cls] = group, sum(map(self._code, group))
        return sum(self._latest[cls][1] for cls in state.groups) + sum(map(self._code, [*state.facts, *state.values]))

    def _new_code(self, item: Object | Fact) -> int:
        """A hash by way of text, since Python's own gives -1 and -2 the same."""
        if not isinstance(item, Object):
            return hash(repr(item))
        self._see_spelling("classes", item.cls)
        for name, value in item.attributes.items():
            if isinstance(value, str):
                self._see_spelling(f"`{name}` values", value)
        return hash(repr((item.id, item.cls, sorted(item.attributes.items()))))


def _identity_trouble(transition: Transition, changes: list[tuple[Object, Object | None]]) -> dict[str, str]:
    trouble: dict[str, str] = {}
    for gone in (before for before, after in changes if after is None):
        if successor := transition.next.find(gone.id):
            trouble.setdefault("class", f"object {gone.id} changes its class from {gone.cls} to {successor.cls}")
    for cls, gone in {before.cls: before for before, after in changes if after is None}.items():
        for new in transition.next.group(cls):
            if not (transition.state.find(new.id) or transition.next.find(gone.id)):
                trouble.setdefault("renamed", f"{cls} {gone.id} vanishes as {cls} {new.id} appears")
                break
    kept = [(before, after) for before, after in changes if after is not None]
    for cls, count in Counter(before.cls for before, _ in kept).items():
        if count > 1:
            befores, afters = zip(*(pair for pair in kept if pair[0].cls == cls))
            if _looks(befores) == _looks(afters):
                trouble.setdefault("shuffled", f"{count} objects of class {cls} only trade ids")
    return trouble


def _looks(objects: Iterable[Object]) -> Counter[object]:
    return Counter(frozenset(thing.attributes.items()) for thing in objects)
