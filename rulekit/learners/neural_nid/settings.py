"""What can vary in the network and its training, and the two presets."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Schedule:
    """How weights are fitted."""

    steps: int
    batch: int
    optimizer: Literal["adam", "rmsprop"]
    rate: float
    cooling: float = 0.0
    """The last share of the steps, over which the rate falls to zero."""


@dataclass(frozen=True)
class Restart:
    """One member of the ensemble."""

    channels: int
    """d_R: the channels of its edge function."""
    lambda1: float = 0.0
    """The weight of the entropy of each row's attention."""
    lambda2: float = 0.0
    """The weight of the entropy of the mean attention."""


@dataclass(frozen=True)
class Settings:
    schedule: Schedule
    restarts: tuple[Restart, ...]
    most_channels: int
    """The width of the edge function's tensors, of which a restart may use a part."""
    properties: int
    """K: how many abstract properties the encoder attends to."""
    property_size: int
    """d_1: the length of a property's vector."""
    embedding_size: int
    """d_P: the length of the encoder's output."""
    attention_spread: float
    """The standard deviation of the first weights of Q."""
    edge: Literal["kinds", "convolution"]
    """Whether a neighbour is seen by its kind, or only as something that is there."""
    maps: Literal["shifts", "kernels"]
    """Whether the transition maps are the steps seen in the data, or are learned."""
    draws: Literal["situations", "transitions"]
    """What a batch is made of. Drawing distinct situations gives the rare ones their share."""
    ties: bool
    """Whether rows that the data cannot tell apart are made equal after training."""
    attention: Literal["dependent", "independent"] = "dependent"
    """Whether the softmax comes after the rows of Q are added (equation 8), or before (equation 7)."""
    hidden: int = 32
    weight_decay: float = 0.0


PAPER = Settings(
    Schedule(steps=50_000, batch=1, optimizer="rmsprop", rate=0.01),
    restarts=(Restart(channels=4, lambda1=5e-7, lambda2=5e-6),),
    most_channels=4,
    properties=4,
    property_size=2,
    embedding_size=4,
    attention_spread=1.0,
    edge="convolution",
    maps="kernels",
    draws="transitions",
    ties=False,
)

RELIABLE = Settings(
    Schedule(steps=800, batch=128, optimizer="adam", rate=0.03, cooling=0.3),
    restarts=tuple(Restart(channels) for channels in (1, 2, 2, 3) for _ in range(4)),
    most_channels=3,
    properties=8,
    property_size=8,
    embedding_size=8,
    attention_spread=0.1,
    edge="kinds",
    maps="shifts",
    draws="situations",
    ties=True,
    weight_decay=1e-5,
)

PRESETS = {"reliable": RELIABLE, "paper": PAPER}
