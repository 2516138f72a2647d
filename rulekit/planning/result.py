"""What planning gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Literal

from rulekit.errors import counted
from rulekit.formats.files import PathLike, write_file
from rulekit.runtime.plain import StateLike, as_state
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

Status = Literal["solved", "unsolvable", "limit"]
Policy = Callable[[State, int | None], Action | None]
"""From a state and the steps that are left."""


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
    """Whether no plan is cheaper or, for a policy, none is likelier to succeed, or as likely and cheaper."""
    stochastic: bool = False
    """Whether chance can matter to the goal, so that this is a policy."""
    success_probability: float | None = None
    expected_steps: float | None = None
    """The mean length of the runs that succeed."""
    samples: int = 0
    """The number of runs from which the figures are estimated; 0 if they are exact."""
    decisions: Mapping[State, Action] = field(default_factory=dict, compare=False)
    """For an exact policy, the changing part of each state that it can lead to, and its action there."""
    cost: int | float | None = None
    """Minus the sum of the rewards or, in a model that has none, the steps. For a policy, the mean of the runs that
    succeed."""
    counts_steps: bool = True
    """Whether the model has no costs or rewards."""
    horizon: int | None = None
    """The most steps that were allowed."""
    late_decisions: Mapping[State, Mapping[int, Action]] = field(default_factory=dict, compare=False)
    """Where `decisions` change as the horizon nears: the action for when at most so many steps are left."""
    limit: str | None = None
    """The option that stopped the search, if one did: `time_limit` or `max_states`."""
    _policy: Policy = field(default=lambda state, steps_left: None, compare=False)

    def action(self, state: StateLike, steps_left: int | None = None) -> Action | None:
        """What to do in a state; None if the goal holds there, or if the plan does not cover it.

        Under a horizon, a policy also depends on `steps_left`, which is by default the whole horizon.
        """
        return self._policy(as_state(state), steps_left)

    def save_gif(self, path: PathLike) -> None:
        """Write the plan as an animation, a picture for each step."""
        from rulekit.drawing.gif import gif

        steps = (f"{n} of {len(self.actions)}: {action}" for n, action in enumerate(self.actions, 1))
        write_file(path, gif(self.states, ["start", *steps]))

    def __bool__(self) -> bool:
        return self.status == "solved"

    def __str__(self) -> str:
        """One sentence that sums it up."""
        if not self:
            return f"{'No plan exists' if self.status == 'unsolvable' else 'No plan was found'}: {self.reason}."
        if not self.actions:
            return "The goal already holds."
        within = "" if self.horizon is None else f" within {counted(self.horizon, 'step')}"
        if not self.stochastic:
            better, cost, among = (
                ("shorter", "", "") if self.counts_steps else ("cheaper", f" that costs {self.cost:,}", within)
            )
            quality = f"none{among} is {better}" if self.optimal else f"a {better} one may exist"
            return f"A plan of {counted(len(self.actions), 'step')}{cost}; {quality}."
        exact = "exact; none is safer" if self.optimal else "exact"
        source = f"estimated from {self.samples} sampled runs" if self.samples else exact
        digits = 2 if self.samples else 6
        cost = "" if self.counts_steps else f" and at a cost of {self.cost:,.2f}"
        return (
            f"A policy that succeeds with probability {self.success_probability:.{digits}g}{within}, "
            f"in {self.expected_steps:,.2f} steps{cost} on average ({source})."
        )

    def __repr__(self) -> str:
        return f"<Plan: {self}>"

    def _repr_html_(self) -> str:
        from rulekit.drawing.html import state_html

        steps = "".join(f"<li><code>{escape(str(action))}</code></li>" for action in self.actions)
        level = state_html(self.states[0], self.states[1:]) if self.states else ""
        return f'<div><p>{escape(str(self))}</p>{level}<ol style="columns: 12em">{steps}</ol></div>'
