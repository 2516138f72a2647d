"""How much time and how many states a search may spend."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class LimitReached(Exception):
    """A search stopped early, so it says nothing about whether a plan exists."""

    def __init__(self, reason: str, limit: str | None = None) -> None:
        super().__init__(reason)
        self.limit = limit
        """The option that was too low, if one was: `time_limit` or `max_states`."""


class Budget:
    """The clock starts when the budget is made."""

    def __init__(self, seconds: float, states: int) -> None:
        self.seconds = seconds
        self.states = states
        self.searched = 0
        """The distinct states that the search has met."""
        self._deadline = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise self.out_of_time()

    def timed(self, items: Iterable[T]) -> Iterator[T]:
        """The items, for as long as there is time."""
        for item in items:
            self.check_time()
            yield item

    def out_of_time(self) -> LimitReached:
        return LimitReached(f"the time limit of {self.seconds:g} s was reached", "time_limit")

    def count_states(self, count: int = 1) -> None:
        if self.searched + count > self.states:
            raise LimitReached(f"the limit of {self.states:,} states was reached", "max_states")
        self.searched += count
        self.check_time()
