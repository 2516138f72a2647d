"""When to stop looking for better rules."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class OutOfTime(Exception):
    pass


@dataclass
class Budget:
    deadline: float | None = None
    """By `time.monotonic`."""
    interrupted: bool = False
    status: str = ""
    """What is being worked on."""

    hurried: bool = False
    """Whether a part of the work was cut short, to leave time for the rest."""

    @property
    def spent(self) -> bool:
        return self.interrupted or (self.deadline is not None and time.monotonic() > self.deadline)

    def check_time(self) -> None:
        if self.spent:
            raise OutOfTime

    @contextmanager
    def leaving(self, share: float) -> Iterator[None]:
        """The work inside ends early enough to leave this share of the time that is left."""
        if (deadline := self.deadline) is not None:
            self.deadline = deadline - share * max(deadline - time.monotonic(), 0)
        try:
            yield
        finally:
            self.hurried, self.deadline = self.hurried or self.spent, deadline
