"""The network: a transition selector that chooses, for each object, among a few transition maps.

Every weight has a first dimension of restarts, so that one pass runs the whole ensemble. So has every input.
"""

from __future__ import annotations

from dataclasses import replace
from math import prod

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from rulekit.learners.neural_nid.layout import Layout
from rulekit.learners.neural_nid.settings import Settings
from rulekit.learners.neural_nid.situations import Situations

_BLOCK = 4096


def weights(generator: torch.Generator, spread: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(spread * torch.randn(shape, generator=generator))


class Dense(nn.Module):
    """A linear layer for each member of an ensemble: [member, batch, inputs] to [member, batch, outputs]."""

    def __init__(self, members: int, inputs: int, outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = weights(generator, inputs**-0.5, members, inputs, outputs)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


class Network(nn.Module):
    channels: Tensor
    """[restart, offset, channel]: 1 for the parts of the edge function's output that are in use, else 0."""
    first_rows: Tensor
    shift_maps: Tensor

    def __init__(self, layout: Layout, settings: Settings, generator: torch.Generator) -> None:
        super().__init__()
        self.layout, self.settings = layout, settings
        members, offsets, maps = len(settings.restarts), len(layout.offsets), len(layout.shifts)
        sizes = torch.tensor([len(layout.kinds), *map(len, layout.axes)])
        self.cells = prod(map(len, layout.axes))
        self.register_buffer("first_rows", sizes.cumsum(0)[:-1], persistent=False)

        # The encoder. Q has a row for each kind, and then for each coordinate of each axis.
        self.Q = weights(generator, settings.attention_spread, members, int(sizes.sum()), settings.properties)
        self.V = weights(generator, 1, members, settings.properties, settings.property_size)
        self.W = weights(generator, 1, members, settings.property_size, settings.embedding_size)

        # The edge function. M has a row for each kind, or is a convolution's kernel.
        width, by_kind = settings.most_channels, settings.edge == "kinds"
        used = torch.arange(width) < torch.tensor([restart.channels for restart in settings.restarts])[:, None, None]
        self.M = weights(generator, 1, members, len(layout.kinds) if by_kind else offsets, width)
        self.register_buffer("channels", used.repeat(1, offsets, 1).float())

        # The decoder.
        inputs = settings.embedding_size + (offsets * width if by_kind else width) + len(layout.actions)
        self.hidden = Dense(members, inputs, settings.hidden, generator)
        self.output = Dense(members, settings.hidden, maps, generator)

        # The transition maps, each a kernel over the offsets.
        shifts = torch.tensor([layout.offsets.index(shift) for shift in layout.shifts])
        self.register_buffer("shift_maps", one_hot(shifts, offsets).float(), persistent=False)
        if settings.maps == "kernels":
            self.kernels = weights(generator, offsets**-0.5, members, maps, offsets)

    def encode(self, kind: Tensor, cell: Tensor) -> Tensor:
        """sigmoid(softmax(concat(e_kind, e_cell) Q) V) W: the abstract properties of an object."""
        rows = torch.cat([kind[..., None], cell + self.first_rows], dim=-1)
        hot = self.Q.new_zeros(*kind.shape, self.Q.shape[1]).scatter_(-1, rows, 1.0)
        dependent = self.settings.attention == "dependent"
        attention = (hot @ self.Q).softmax(dim=-1) if dependent else hot @ self.Q.softmax(dim=-1)
        return torch.sigmoid(attention @ self.V) @ self.W

    def edge(self, nearby: Tensor) -> Tensor:
        """What the other objects mean to an object."""
        if self.settings.edge == "convolution":
            return nearby.sum(dim=-1) @ (self.M * self.channels)
        # The longest dimension goes last, where the maximum over kinds is several times faster.
        present = nearby.flatten(1, 2).mT.contiguous().sign()
        signals = (torch.sigmoid(self.M)[..., None] * present[:, :, None]).amax(dim=1)
        return (signals.mT.reshape(*nearby.shape[:3], -1) * self.channels[:, None]).flatten(start_dim=2)

    def node(self, situations: Situations) -> Tensor:
        """An object's properties, together with what its neighbours mean to it."""
        return torch.cat([self.encode(situations.kind, situations.cell), self.edge(situations.nearby)], dim=-1)

    def select(self, situations: Situations) -> Tensor:
        """The decoder: P(z | x, o, p, a), the chance of each transition map."""
        inputs = torch.cat([self.node(situations), one_hot(situations.action, len(self.layout.actions))], dim=-1)
        return torch.softmax(self.output(torch.tanh(self.hidden(inputs))), dim=-1)

    def forward(self, situations: Situations) -> Tensor:
        """[restart, batch, offset]: the chance of each step. The rest lies evenly on all other cells.

        A map is chosen at the cell where the object is, and convolving a one-hot position gives the kernel.
        """
        choice, allowed = self.select(situations), situations.allowed
        if self.settings.maps == "shifts":
            chances = choice @ self.shift_maps
            stopped = (chances * ~allowed).sum(dim=-1, keepdim=True)
            return chances * allowed + stopped * self.shift_maps[0]
        near = (choice @ self.kernels).masked_fill(~allowed, -torch.inf)
        far = self.far_cells(allowed).log()  # Equation 2's softmax is over all cells, and these score 0.
        return torch.cat([near, far], dim=-1).softmax(dim=-1)[..., :-1]

    def far_cells(self, allowed: Tensor) -> Tensor:
        return (self.cells - allowed.sum(dim=-1, keepdim=True)).clamp(min=0)

    @torch.no_grad()
    def chances(self, situations: Situations) -> Tensor:
        """What every restart predicts for the same situations, given that no object leaves its window."""
        blocks = zip(*(column.split(_BLOCK) for column in situations))
        shared = (Situations(*(part.expand(len(self.Q), *part.shape) for part in block)) for block in blocks)
        chances = torch.cat([self(block) for block in shared], dim=1)
        return chances / chances.sum(dim=-1, keepdim=True)

    def member(self, index: int) -> Network:
        """A copy of one restart on the CPU, as an ensemble of one."""
        restart = self.settings.restarts[index]
        single = Network(self.layout, replace(self.settings, restarts=(restart,)), torch.Generator())
        single.load_state_dict({name: tensor[index, None] for name, tensor in self.state_dict().items()})
        return single.requires_grad_(False)

    def rows(self, axis: int | None) -> Tensor:
        """A view of the first restart's rows of Q: an axis's coordinates or, with None, the kinds."""
        return self.Q.data[0].tensor_split(self.first_rows.tolist())[0 if axis is None else axis + 1]
