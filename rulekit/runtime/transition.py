"""Actions, the transitions that learners see, and the tasks that planners get."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from rulekit.errors import Span
from rulekit.logic.formulas import Expr
from rulekit.logic.metrics import Metric
from rulekit.logic.numbers import Exact
from rulekit.logic.types import Value
from rulekit.runtime.state import Object, State

T = TypeVar("T")

_REMEMBERED_PARTS = 100_000
"""`remembered` clears its cache once its states hold this many objects, facts and values."""


class Action(NamedTuple):
    """An action as taken. An argument is an object's id, or a value where the parameter holds one."""

    name: str
    arguments: tuple[Value, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.name, *(_word(argument) for argument in self.arguments)])


def _word(argument: Value) -> str:
    match argument:
        case bool():
            return str(argument).lower()
        case tuple():
            return f"[{','.join(map(str, argument))}]"
    return str(argument)


Chances = Sequence[Sequence[tuple[float, State]]]
"""A true next-state distribution, as independent parts.

Each part lists its alternatives: a probability, and the next state if that part alone were to happen.
"""


@dataclass(frozen=True, slots=True)
class Transition:
    """One step of a world. `terminal` says that the episode ended in `next`; a time limit is no ending."""

    state: State
    action: Action
    next: State
    terminal: bool = False
    reward: Exact | None = None
    """What the step earned, where that was recorded."""
    truth: Chances | None = field(default=None, compare=False, repr=False, kw_only=True)
    """The distribution that `next` was drawn from, where it is known. It is for scores, never for learners."""
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)
    """Where it was recorded."""

    def follows(self, earlier: "Transition") -> bool:
        """Whether it can be the next step of the same episode."""
        return not earlier.terminal and earlier.next == self.state

    def changed_objects(self) -> Iterator[tuple[Object, Object | None]]:
        """Each object that changed, before and after; None after a deletion."""
        for cls, group in self.state.groups.items():
            if (later := self.next.group(cls)) is not group:
                for before in group:
                    after = later.by_id.get(before.id)
                    if after is not before and after != before:
                        yield before, after


def remembered(function: Callable[[Transition], T]) -> Callable[[Transition], T]:
    """The function, not called again for a recent step with the very same states, as a recording's repeats have."""
    known: dict[object, tuple[T, Transition]] = {}  # Keeping the transition keeps its addresses from being reused.
    parts = 0

    def result(step: Transition) -> T:
        nonlocal parts
        action = repr(step.action) if step.action.arguments else step.action  # `1` equals `True`.
        key = id(step.state), id(step.next), id(step.truth), action, step.terminal, step.reward
        if (entry := known.get(key)) is None:
            if parts > _REMEMBERED_PARTS:
                known.clear()
                parts = 0
            parts += 10 + step.next.size
            entry = known[key] = function(step), step
        return entry[0]

    return result


@dataclass(frozen=True)
class Task:
    """A start state, and a type-checked goal if there is one."""

    state: State
    goal: Expr | None = None
    name: str = "task"
    metric: Metric | None = None
    """What a PDDL problem judges plans by. Without one, the model's costs count."""
