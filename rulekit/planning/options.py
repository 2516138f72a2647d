"""How to plan."""

from dataclasses import dataclass
from math import inf
from numbers import Integral

from rulekit.errors import RulekitError, choices

SEARCHES = ("optimal", "greedy")
ENGINES = ("auto", "builtin", "fast-downward")

TIME_LIMIT = 300.0
MAX_STATES = 1_000_000
EPISODES = 10
MAX_STEPS = 1_000
SPARE = 8
"""Of each class, the created objects for which an environment's observations have room."""


@dataclass(frozen=True)
class Options:
    search: str = "optimal"
    engine: str = "auto"
    time_limit: float = TIME_LIMIT
    """In seconds on the clock."""
    max_states: int = MAX_STATES
    seed: int = 0
    horizon: int | None = None
    """The most steps in which the goal must be reached."""
    discount: float | None = None
    """What a reward is worth for each step that it lies ahead, in playing for return."""
    scored: bool = True
    """Whether a policy that is not exact is scored on many runs. One that is followed at once needs no score,
    and less of a search for gains."""

    @property
    def most_steps(self) -> float:
        return inf if self.horizon is None else self.horizon

    def __post_init__(self) -> None:
        for kind, given, known in (("search", self.search, SEARCHES), ("engine", self.engine, ENGINES)):
            if given not in known:
                raise RulekitError(f"there is no {kind} `{given}`{choices(known)}")
        if not (self.time_limit > 0 and self.max_states > 0):
            raise RulekitError("the limits on time and states must be above 0")
        if self.discount is not None and not 0 < self.discount <= 1:
            raise RulekitError(f"a discount is above 0 and at most 1, not {self.discount!r}")
        if self.horizon is not None and not (isinstance(self.horizon, Integral) and self.horizon >= 0):
            raise RulekitError(f"a horizon is a number of steps, 0 or more, not {self.horizon!r}")
