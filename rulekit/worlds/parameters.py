"""The parameters of built-in worlds: dataclass fields that know their meaning and their range."""

from dataclasses import dataclass, field, fields

from rulekit.errors import RulekitError, choices
from rulekit.worlds.base import Simulator


def parameter(default: int, least: int, most: int, meaning: str) -> int:
    """An integer field of a `Bounded` world."""
    return field(default=default, metadata={"range": (least, most), "help": meaning})


def steps_parameter(default: int) -> int:
    return parameter(default, 1, 10**9, "random steps taken in each level")


@dataclass(frozen=True, kw_only=True)
class Bounded(Simulator):
    """A simulator that refuses parameters outside their ranges."""

    steps: int = steps_parameter(1)

    def __post_init__(self) -> None:
        for declared in fields(self):
            if "range" in declared.metadata:
                self.require(declared.name, *declared.metadata["range"])

    def require(self, name: str, least: int, most: int, reason: str = "") -> None:
        if not least <= (value := getattr(self, name)) <= most:
            raise RulekitError(f"{self.name}: `{name}` must be from {least:,} to {most:,}{reason}, not {value:,}")


def text_parameter(default: str, meaning: str) -> str:
    return field(default=default, metadata={"help": meaning})


def require_choice(world: Bounded, name: str, *known: str) -> None:
    if (value := getattr(world, name)) not in known:
        raise RulekitError(f"{world.name}: `{name}` cannot be `{value}`{choices(known)}")
