"""Code lengths, in nats: what it costs to write down numbers and probabilities."""

from collections.abc import Sequence
from fractions import Fraction
from math import lgamma, log

CONCENTRATION = 0.05
"""The Dirichlet prior on outcomes. It is small because most rules have one outcome only."""

_DENOMINATORS = (*range(1, 13), 16, 20, 25, 50, *(10**power for power in range(2, 8)))


def counts_length(counts: Sequence[float]) -> float:
    """A sequence in which each possible outcome came so many times: the Dirichlet-multinomial code."""
    prior = CONCENTRATION * len(counts)
    each = sum(lgamma(count + CONCENTRATION) - lgamma(CONCENTRATION) for count in counts)
    return lgamma(sum(counts) + prior) - lgamma(prior) - each


def snapped(counts: Sequence[float]) -> tuple[list[Fraction], float]:
    """The probabilities that describe these counts most briefly, and their own length.

    Simple fractions are short, so 331, 342 and 327 give a third each. A count of 0 gets probability 0, and no
    other does. At least one count must be above 0.
    """
    seen = [count for count in counts if count > 0]
    options = []
    for denominator in _DENOMINATORS:
        if denominator >= len(seen):
            shares = _apportioned(seen, denominator)
            own = _fractions_length(denominator, len(seen))
            data = -sum(count * log(share / denominator) for count, share in zip(seen, shares))
            options.append((own + data, denominator, shares, own))
            if denominator > 10 * sum(seen):
                break
    _, denominator, shares, own = min(options)
    waiting = iter(shares)
    return [Fraction(next(waiting) if count > 0 else 0, denominator) for count in counts], own


def _fractions_length(denominator: int, outcomes: int) -> float:
    """Name the denominator, with round ones the shortest, and then one way to share it out."""
    ways = lgamma(denominator) - lgamma(outcomes) - lgamma(denominator - outcomes + 1)
    return log(denominator / outcomes) * (0.5 if denominator % 10 == 0 else 1) + ways


def _apportioned(counts: Sequence[float], total: int) -> list[int]:
    """Whole shares of at least 1 that sum to `total`, as nearly in proportion to the counts as can be."""
    shares = [max(1, int(count * total / sum(counts))) for count in counts]
    places = range(len(counts))
    while sum(shares) < total:
        shares[max(places, key=lambda n: counts[n] * log(1 + 1 / shares[n]))] += 1
    while sum(shares) > total:
        spare = (n for n in places if shares[n] > 1)
        shares[max(spare, key=lambda n: counts[n] * log(1 - 1 / shares[n]))] -= 1
    return shares
