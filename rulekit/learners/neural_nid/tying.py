"""Make a trained network as simple as the training data allows, and choose among restarts.

Rows that the data cannot tell apart are made equal. What the network knows of one colour then holds for
the others of its cluster, even in places where they were never seen.
"""

from collections.abc import Callable
from math import log
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.situations import Examples
from rulekit.learners.neural_nid.training import Training

_REFITS = 2
_ROW_PRICE = 3
"""In units of the log of the sample size, as in Schwarz's criterion, which would ask 4 for eight weights."""


class Judge:
    """Scores networks on the training data."""

    def __init__(self, examples: Examples) -> None:
        telling = examples.telling()
        self.situations, self._counts = examples.situations.at(telling), examples.counts()[telling]
        self._random = examples.random
        self.slack = _ROW_PRICE * log(float(self._counts.sum())) if self._random else 0.0
        """How much a row of its own must save to be worth keeping."""

    def misfit(self, network: Network) -> Tensor:
        """For each situation: the errors made in it or, if the world is random, the surprise in nats."""
        chances = network.chances(self.situations)[0]
        if self._random:
            return -(self._counts * chances.clamp(min=1e-6).log()).sum(dim=1)
        return (self._counts * (1 - one_hot(chances.argmax(dim=1), chances.shape[1]))).sum(dim=1)

    def total(self, network: Network) -> float:
        return float(self.misfit(network).sum())


class Choice(NamedTuple):
    restart: int
    network: Network
    rivals: int
    """How many other restarts fit as well, with as few clusters of kinds, but other ones."""


def choose(ensemble: Network, examples: Examples) -> Choice:
    """The best restart by its fit to the training data, then by simplicity; tied, if the settings say so."""
    judge = Judge(examples)
    members = [ensemble.member(index) for index in range(len(ensemble.Q))]
    if ensemble.settings.ties:
        for member in members:
            tie(member, judge)
    misfits, sizes = [judge.total(member) for member in members], [*map(complexity, members)]
    channels = [restart.channels for restart in ensemble.settings.restarts]
    best = min(range(len(members)), key=lambda n: (misfits[n] + judge.slack * sizes[n], sizes[n], channels[n]))
    chosen = clusters(members[best].rows(None))
    as_good = (clusters(member.rows(None)) for member, misfit in zip(members, misfits) if misfit <= misfits[best])
    return Choice(best, members[best], sum(found != chosen and len(found) <= len(chosen) for found in as_good))


def tie(network: Network, judge: Judge) -> None:
    """Tie the rows of the kinds, the axes and the edge function, and mute offsets that do not matter."""
    _mute_offsets(network, judge)
    _tie_encoder(network, judge, axis=None)
    for axis in range(len(network.layout.axes)):
        _tie_encoder(network, judge, axis)
    _tie_edges(network, judge)
    _mute_offsets(network, judge)


def refit(network: Network, examples: Examples, generator: torch.Generator) -> None:
    """Train a tied network further with its ties kept, and tie it again.

    In a random world each row has learned the luck of its own few examples. Tied rows pool theirs.
    """
    judge = Judge(examples)
    for _ in range(_REFITS):
        network.requires_grad_(True)
        hooks = [rows.register_hook(_pooling(rows)) for rows in (network.Q, network.M)]
        Training(network, examples, generator).run()
        for hook in hooks:
            hook.remove()
        tie(network.requires_grad_(False), judge)


def _pooling(rows: Tensor) -> Callable[[Tensor], Tensor]:
    """Gives equal rows the sum of their gradients, so that they stay equal."""
    cluster = rows[0].detach().unique(dim=0, return_inverse=True)[1]
    return lambda gradient: torch.zeros_like(gradient).index_add_(1, cluster, gradient)[:, cluster]


def clusters(rows: Tensor) -> list[list[int]]:
    """The indices of equal rows, in order of first appearance."""
    groups: dict[tuple[float, ...], list[int]] = {}
    for index, row in enumerate(rows.tolist()):
        groups.setdefault(tuple(row), []).append(index)
    return list(groups.values())


def complexity(network: Network) -> int:
    """The distinct rows, and the offsets in use."""
    return len(clusters(network.Q[0])) + len(clusters(network.M[0])) + int(network.channels[0].any(dim=1).sum())


def _tie_encoder(network: Network, judge: Judge, axis: int | None) -> None:
    """Replace the rows by as few of them as will do. A row bears only on the objects that have it."""
    rows = network.rows(axis)
    owner = judge.situations.kind if axis is None else judge.situations.cell[:, axis]
    trained = rows.clone()

    def misfit_by_row() -> Tensor:
        return torch.zeros(len(rows)).index_add_(0, owner, judge.misfit(network))

    allowed = misfit_by_row() + judge.slack
    serves = torch.zeros(len(rows), len(rows), dtype=torch.bool)  # [a, b]: row a will do in place of row b.
    for index, row in enumerate(trained):
        rows[:] = row
        serves[index] = misfit_by_row() <= allowed
    leaders = _cover(serves.fill_diagonal_(True), torch.bincount(owner, minlength=len(rows)))

    # A row that several leaders serve joins the nearest row that leaves no choice: on the grid, or in Q.
    places = trained if axis is None else torch.arange(len(rows)).float()[:, None]
    options = serves[leaders]
    settled = options & (options.sum(dim=0) == 1)
    distances = torch.cdist(places, places)[None].masked_fill(~settled[:, :, None], torch.inf).amin(dim=1)
    rows[:] = trained[leaders][distances.masked_fill(~options, torch.inf).argmin(dim=0)]


def _cover(serves: Tensor, evidence: Tensor) -> list[int]:
    """A few rows that serve all rows between them. Of equals, the one with the most data leads."""
    leaders: list[int] = []
    waiting = torch.ones(len(serves), dtype=torch.bool)
    while waiting.any():
        merits = list(zip((serves & waiting).sum(dim=1).tolist(), evidence.tolist()))
        leaders.append(merits.index(max(merits)))
        waiting &= ~serves[leaders[-1]]
    for leader in list(leaders):
        if serves[[other for other in leaders if other != leader]].any(dim=0).all():
            leaders.remove(leader)
    return leaders


def _tie_edges(network: Network, judge: Judge) -> None:
    """Give each kind's row of M the value of a better-known kind, where that does no harm."""
    rows, evidence = network.M.data[0], judge.situations.nearby.sum(dim=(0, 1))
    leaders: list[int] = []
    for kind in evidence.argsort(descending=True, stable=True).tolist():
        nearest_first = sorted(leaders, key=lambda leader: float(torch.dist(rows[leader], rows[kind])))
        if not any(_try(network, judge, rows[kind], rows[leader]) for leader in nearest_first):
            leaders.append(kind)


def _mute_offsets(network: Network, judge: Judge) -> None:
    for channels in network.channels[0]:
        if channels.any():
            _try(network, judge, channels, torch.zeros_like(channels))


def _try(network: Network, judge: Judge, weights: Tensor, values: Tensor) -> bool:
    """Give some weights other values, and keep those unless the fit gets worse."""
    allowed, before = judge.total(network) + judge.slack, weights.clone()
    weights[:] = values
    if judge.total(network) > allowed:
        weights[:] = before
        return False
    return True
