"""The paper's network as Table 1 fixes it, and every choice that the paper leaves open."""

from dataclasses import dataclass, fields
from typing import Literal, Self

from rulekit.experiments.base import Row

PROPERTY_SIZE, EMBEDDING_SIZE, CHANNELS, RATE = 2, 4, 4, 0.01
"""d_1, d_P, d_R and RMSProp's rate, from Table 1."""


@dataclass(frozen=True)
class Reading:
    """One way to read the paper. The defaults are those of the `paper` preset."""

    K: int = 4
    lambda1: float = 5e-7
    lambda2: float = 5e-6
    reach: int = 1
    """S_1 and S_2: a kernel is 2S + 1 cells wide."""
    attention: Literal["dependent", "independent"] = "dependent"

    # The rest is open.
    selector: Literal["source", "destination"] = "source"
    """Equation 2 leaves p unbound: it is the cell where the object is, or p'."""
    entropy: Literal["rows", "pairs"] = "rows"
    """Equation 3's i counts the rows of Q, but P_i is defined for a pair of colour and cell."""
    loss: Literal["mean", "sum"] = "mean"
    """Of the binary cross entropy over objects and cells."""
    hidden: int = 32
    maps: int = 3
    first_kernels: Literal["random", "shifts"] = "random"
    first_Q: float = 1.0
    """The standard deviation of the first weights of Q."""
    first_VW: float = 1.0
    smoothing: float = 0.99
    """RMSProp's: 0.99 in PyTorch, 0.9 in Keras and Flux."""
    transitions: int = 0
    """How many are recorded; 0 for the world's own number."""
    steps: int = 50_000

    @classmethod
    def of(cls, parameters: Row) -> Self:
        return cls(**{field.name: parameters[field.name] for field in fields(cls) if field.name in parameters})
