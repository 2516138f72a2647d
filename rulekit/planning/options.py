"""How to plan."""

from dataclasses import dataclass

from rulekit.errors import RulekitError, choices

SEARCHES = ("optimal", "greedy")
ENGINES = ("builtin", "fast-downward")

TIME_LIMIT = 300.0
MAX_STATES = 1_000_000
EPISODES = 10
MAX_STEPS = 1_000


@dataclass(frozen=True)
class Options:
    search: str = "optimal"
    engine: str = "builtin"
    time_limit: float = TIME_LIMIT
    """In seconds on the clock."""
    max_states: int = MAX_STATES
    seed: int = 0

    def __post_init__(self) -> None:
        for kind, given, known in (("search", self.search, SEARCHES), ("engine", self.engine, ENGINES)):
            if given not in known:
                raise RulekitError(f"there is no {kind} `{given}`{choices(known)}")
        if not (self.time_limit > 0 and self.max_states > 0):
            raise RulekitError("the limits on time and states must be above 0")
