"""The loss of equation 3, and gradient descent on a whole ensemble."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.settings import Schedule
from rulekit.learners.neural_nid.situations import Examples, Situations

CURVE_POINTS = 100
_PLENTY = 50

Curve = list[tuple[int, float]]
"""Steps of training, and the mean cross entropy since the point before."""


def seeded(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed % 2**63)


@contextmanager
def one_thread() -> Iterator[None]:
    """Tensors this small gain nothing from more, and sums round differently with each number of threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Descent(ABC):
    """Gradient descent on all members of an ensemble at once, each with batches of its own."""

    def __init__(self, members: nn.Module, schedule: Schedule) -> None:
        self._weights, self._schedule = list(members.parameters()), schedule
        self.curve: list[tuple[int, list[float]]] = []
        """Steps done, and each member's mean error since the point before."""

    @abstractmethod
    def losses(self) -> tuple[Tensor, Tensor | float]:
        """Each member's error on a new batch, and its penalty."""

    def curve_of(self, member: int) -> Curve:
        return [(step, errors[member]) for step, errors in self.curve]

    @one_thread()
    def run(self, deadline: float | None = None) -> None:
        """The deadline is by `time.monotonic`."""
        steps, rate, cooling = self._schedule.steps, self._schedule.rate, self._schedule.cooling
        flat = parameters_to_vector(self._weights).detach()
        vector_to_parameters(flat, self._weights)  # They are now views of one tensor, which updates faster.
        optimizer = (
            torch.optim.Adam([flat], rate, betas=(0.9, 0.99), fused=True)
            if self._schedule.optimizer == "adam"
            else torch.optim.RMSprop([flat], rate)
        )
        errors = []
        for step in range(steps):
            if cooling:
                optimizer.param_groups[0]["lr"] = rate * min(1, (1 - step / steps) / cooling)
            error, penalty = self.losses()
            gradients = torch.autograd.grad((error + penalty).sum(), self._weights)
            flat.grad = torch.cat([gradient.flatten() for gradient in gradients])
            optimizer.step()
            errors.append(error.detach())
            if len(errors) * CURVE_POINTS >= steps:
                self.curve.append((step + 1, torch.stack(errors).mean(dim=0).tolist()))
                errors = []
                if deadline is not None and time.monotonic() > deadline:
                    return


class Training(Descent):
    def __init__(self, ensemble: Network, examples: Examples, generator: torch.Generator) -> None:
        super().__init__(ensemble, ensemble.settings.schedule)
        self.ensemble, self.examples, self._generator = ensemble, examples, generator
        device, counts = ensemble.Q.device, examples.counts()
        self._situations = examples.situations.to(device)
        self._frequencies = (counts / counts.sum(dim=-1, keepdim=True)).to(device)
        self._pool = examples.telling()
        if examples.random:  # A situation seen once says less about chances than one seen often.
            self._pool = self._pool.repeat_interleave(counts[self._pool].sum(dim=1).long().clamp(max=_PLENTY))
        lambdas = [(restart.lambda1, restart.lambda2) for restart in ensemble.settings.restarts]
        self._lambdas = torch.tensor(lambdas, device=device) if any(map(any, lambdas)) else None

    def losses(self) -> tuple[Tensor, Tensor | float]:
        network, drawn = self.ensemble, self._draw().to(self._frequencies.device)
        errors = cross_entropy(network, self._situations.at(drawn), self._frequencies[drawn])
        penalty: Tensor | float = 0.0
        if self._lambdas is not None:
            penalty += (self._lambdas * entropies(network.Q)).sum(dim=-1)
        if decay := network.settings.weight_decay:
            weights = torch.cat([weight.flatten(start_dim=1) for weight in self._weights], dim=1)
            penalty += decay * weights.square().sum(dim=1) / network.cells
        real = drawn >= 0
        return (errors * real).sum(dim=1) / real.sum(dim=1).clamp(min=1), penalty

    def _draw(self) -> Tensor:
        """[restart, batch]: indices of situations, and -1 for none."""
        settings, members = self.ensemble.settings, self.examples.members
        shape = len(settings.restarts), settings.schedule.batch
        if settings.draws == "situations":
            return self._pool[torch.randint(len(self._pool), shape, generator=self._generator)]
        return members[torch.randint(len(members), shape, generator=self._generator)].flatten(start_dim=1)


def cross_entropy(network: Network, situations: Situations, truth: Tensor) -> Tensor:
    """The binary cross entropy of each object's next position, as a mean over all cells."""
    near = network(situations)
    total = binary_cross_entropy(near.clamp(0, 1), truth, reduction="none").sum(dim=-1)
    if network.settings.maps == "kernels":
        far_cells = network.far_cells(situations.allowed)[..., 0]
        far = (1 - near.sum(dim=-1)) / far_cells.clamp(min=1)
        total = total - far_cells * torch.log1p(-far.clamp(max=1 - 1e-6))
    return total / network.cells


def entropies(Q: Tensor) -> Tensor:
    """[restart, 2]: H(k | i) and H(k), where i is a row of Q, drawn evenly, and P(k | i) is its softmax."""
    log_attention = torch.log_softmax(Q, dim=-1)
    attention = log_attention.exp()
    mean = attention.mean(dim=1)
    conditional = -(attention * log_attention).sum(dim=-1).mean(dim=-1)
    return torch.stack([conditional, -(mean * mean.clamp(min=1e-30).log()).sum(dim=-1)], dim=-1)
