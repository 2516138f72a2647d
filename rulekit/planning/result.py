"""What planning gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Literal

from rulekit.errors import counted
from rulekit.runtime.plain import StateLike, as_state
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

Status = Literal["solved", "unsolvable", "limit"]
Policy = Callable[[State], Action | None]


@dataclass(frozen=True, repr=False)
class Plan:
    """A plan, a policy, or the reason why there is neither. It is true if the task was solved."""

    status: Status
    """`unsolvable` is a proof; `limit` means that the search gave up."""
    actions: tuple[Action, ...] = ()
    """For a policy, the actions of one likely run that succeeds."""
    states: tuple[State, ...] = ()
    """The start, and the state after each action."""
    goal: str = ""
    """The goal, in the rule language."""
    reason: str = ""
    """Why there is no plan."""
    searched: int = 0
    """How many states the search met."""
    optimal: bool = False
    """Whether no plan is shorter or, for a policy, none is likelier to succeed."""
    stochastic: bool = False
    """Whether chance can matter to the goal, so that this is a policy."""
    success_probability: float | None = None
    expected_steps: float | None = None
    """The mean length of the runs that succeed."""
    samples: int = 0
    """The number of runs from which the two figures above are estimated; 0 if they are exact."""
    decisions: Mapping[State, Action] = field(default_factory=dict, compare=False)
    """For an exact policy, the changing part of each state that it can lead to, and its action there."""
    _policy: Policy = field(default=lambda state: None, compare=False)

    def action(self, state: StateLike) -> Action | None:
        """What to do in a state; None if the goal holds there, or if the plan does not cover it."""
        return self._policy(as_state(state))

    def __bool__(self) -> bool:
        return self.status == "solved"

    def __str__(self) -> str:
        """One sentence that sums it up."""
        if not self:
            return f"{'No plan exists' if self.status == 'unsolvable' else 'No plan was found'}: {self.reason}."
        if not self.actions:
            return "The goal already holds."
        if not self.stochastic:
            quality = "none is shorter" if self.optimal else "a shorter one may exist"
            return f"A plan of {counted(len(self.actions), 'step')}; {quality}."
        exact = "exact; none is safer" if self.optimal else "exact"
        source = f"estimated from {self.samples} sampled runs" if self.samples else exact
        digits = 2 if self.samples else 6
        return (
            f"A policy that succeeds with probability {self.success_probability:.{digits}g}, "
            f"in {self.expected_steps:,.2f} steps on average ({source})."
        )

    def __repr__(self) -> str:
        return f"<Plan: {self}>"

    def _repr_html_(self) -> str:
        from rulekit.runtime.display import state_html

        steps = "".join(f"<li><code>{escape(str(action))}</code></li>" for action in self.actions)
        level = state_html(self.states[0], self.states[1:]) if self.states else ""
        return f'<div><p>{escape(str(self))}</p>{level}<ol style="columns: 12em">{steps}</ol></div>'
