"""The observations, kept as columns of integers.

Transition `t` has two *moments*: `2t` is its state and `2t + 1` its next state. Objects of a class that did not
change from one moment to the next are stored once.
"""

from array import array
from typing import Any

from rulekit.learners.mdl.language import Numbers, Sort
from rulekit.logic.types import Int, Value, type_of_value
from rulekit.runtime.state import NO_OBJECTS, Group, Object
from rulekit.runtime.transition import Action, Transition


class Codes(dict[Value, int]):
    """Numbers the ids and symbols as they come."""

    def __missing__(self, value: Value) -> int:
        return self.setdefault(value, len(self))

    def numbers(self, value: Any, sort: Sort) -> Numbers:
        if sort in ("symbol", "object"):
            return (self[value],)
        return value if isinstance(value, tuple) else (int(value),)


class Shelf:
    """One class. A row is the first row of its group, the code of its id, and then its attributes."""

    def __init__(self, sample: Object) -> None:
        self.types = {name: type_of_value(value) for name, value in sample.attributes.items()}
        self.width = 2 + sum(type.size if isinstance(type, Int) else 1 for type in self.types.values())
        self.rows = array("i")
        self.spans = array("q")
        self._last: tuple[Group, list[int]] = (NO_OBJECTS, [0, 0])

    def record(self, moment: int, group: Group, codes: Codes) -> None:
        if group != self._last[0]:
            start = len(self.rows) // self.width
            numbers: list[int] = []
            for thing in group:
                numbers += (start, codes[thing.id])
                for name in self.types:
                    value = thing[name]
                    if isinstance(value, tuple):
                        numbers += value
                    else:
                        numbers.append(codes[value] if isinstance(value, str) else value)
            self.rows.fromlist(numbers)
            self._last = (group, [start, start + len(group)])
        del self.spans[2 * moment :]  # What an interrupted call left.
        self.spans.fromlist([0] * (2 * moment - len(self.spans)) + self._last[1])


class Store:
    """Grows by one transition at a time. An interruption leaves it as it was."""

    def __init__(self) -> None:
        self.codes = Codes()
        self.shelves: dict[str, Shelf] = {}
        self.actions: dict[Action, int] = {}
        self.steps = array("i")
        """For each transition, the number of its action and whether it was terminal."""

    def __len__(self) -> int:
        return len(self.steps) // 2

    def add(self, transition: Transition) -> None:
        for moment, state in enumerate((transition.state, transition.next), 2 * len(self)):
            for cls, group in state.groups.items():
                if cls not in self.shelves:
                    self.shelves[cls] = Shelf(next(iter(group)))
            for cls, shelf in self.shelves.items():
                shelf.record(moment, state.group(cls), self.codes)
        action = self.actions.setdefault(transition.action, len(self.actions))
        self.steps.fromlist([action, bool(transition.terminal)])
