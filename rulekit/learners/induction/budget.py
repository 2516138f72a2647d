"""When to stop looking for better rules."""

import time
from dataclasses import dataclass


@dataclass
class Budget:
    deadline: float | None = None
    """By `time.monotonic`."""
    interrupted: bool = False
    status: str = ""
    """What is being worked on."""

    @property
    def spent(self) -> bool:
        return self.interrupted or (self.deadline is not None and time.monotonic() > self.deadline)
