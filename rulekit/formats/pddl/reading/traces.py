"""One run of actions, in which some states may be unobserved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from rulekit.errors import RulekitError, Span, warn
from rulekit.logic.numbers import Exact
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition


class Step(NamedTuple):
    action: Action
    span: Span
    failed: bool = False
    reward: Exact | None = None


@dataclass(frozen=True)
class Trace:
    states: Sequence[State | None]
    """The first, and the one after each step. None where it was not observed."""
    steps: Sequence[Step]

    @staticmethod
    def of(states: list[State | None], steps: Sequence[Step], blank: Sequence[bool]) -> "Trace":
        """The `blank` states list nothing. A failed step shows the state on its other side."""
        if any(blank) and _are_gaps(states, steps, blank):
            states = [None if unlisted else state for state, unlisted in zip(states, blank)]
        failures = [n for n, step in enumerate(steps) if step.failed]
        for n in (*failures, *reversed(failures)):
            if states[n] and states[n + 1] and states[n] != states[n + 1]:
                raise RulekitError("this step has the status of a failure, but the state changed", steps[n].span)
            states[n] = states[n + 1] = states[n] or states[n + 1]
        return Trace(states, steps)

    @property
    def unobserved(self) -> int:
        return sum(state is None for state in self.states)

    def transitions(self) -> Iterator[Transition]:
        pairs = [*zip(pairwise(self.states), self.steps)]
        if unseen := [step for (before, after), step in pairs if not (before and after)]:
            counts = f"{len(unseen):,} of {len(self.steps):,} steps"
            warn(f"left out this step, which is next to an unobserved state ({counts} are)", unseen[0].span)
        for (before, after), step in pairs:
            if before and after:
                yield Transition(before, step.action, after, reward=step.reward, span=step.span)


def _are_gaps(states: Sequence[State | None], steps: Sequence[Step], blank: Sequence[bool]) -> bool:
    """Whether blank states stand for unobserved ones, rather than for states in which no fact holds.

    They do if facts that are not about an action's arguments would have to vanish in one step and appear in another,
    or do either although some fact holds in all other states.
    """
    listed = [state for state, unlisted in zip(states, blank) if state and not unlisted]
    lasting = len(listed) > 2 and bool(set(listed[0].facts).intersection(*(state.facts for state in listed)))

    def unrelated(state: State | None, step: Step) -> bool:
        return state is not None and any(not {*fact[1:]} <= {*step.action.arguments} for fact in state.facts)

    vanish = any(blank[n + 1] and unrelated(states[n], step) for n, step in enumerate(steps))
    appear = any(blank[n] and unrelated(states[n + 1], step) for n, step in enumerate(steps))
    return (vanish and appear) or (lasting and (vanish or appear))
