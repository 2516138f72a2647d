"""The paper's equations as they are printed, on whole levels x[batch, object, cell]. This imports torch.

A level may hold any probabilities, so a prediction can be fed back as it is.
"""

from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, one_hot, pad

from rulekit.experiments.neural_nid.readings import CHANNELS, EMBEDDING_SIZE, PROPERTY_SIZE, Reading

T = TypeVar("T")
_SHIFT_SCORE = 10.0
"""What a kernel that starts as a shift gives its step. After the softmax, that is a chance of over 0.999."""


class Weights(NamedTuple, Generic[T]):
    Q: T
    V: T
    W: T
    M: T
    """[offset, channel]: the kernel of the edge function."""
    hidden: T
    hidden_bias: T
    output: T
    output_bias: T
    kernels: T
    """[map, step]: the omega of equation 4."""


def first_weights(
    reading: Reading, objects: int, cells: int, actions: int, generator: torch.Generator
) -> Weights[Tensor]:
    def normal(spread: float, *shape: int) -> Tensor:
        return spread * torch.randn(shape, generator=generator, dtype=torch.float64)

    width, inputs = 2 * reading.reach + 1, EMBEDDING_SIZE + CHANNELS + actions
    weights = Weights(
        Q=normal(reading.first_Q, objects + cells, reading.K),
        V=normal(reading.first_VW, reading.K, PROPERTY_SIZE),
        W=normal(reading.first_VW, PROPERTY_SIZE, EMBEDDING_SIZE),
        M=normal(1, width, CHANNELS),
        hidden=normal(inputs**-0.5, inputs, reading.hidden),
        hidden_bias=normal(0, reading.hidden),
        output=normal(reading.hidden**-0.5, reading.hidden, reading.maps),
        output_bias=normal(0, reading.maps),
        kernels=normal(width**-0.5, reading.maps, width),
    )
    if reading.first_kernels == "shifts":
        weights.kernels[:3] = _SHIFT_SCORE * one_hot(torch.arange(-1, 2) + reading.reach, width)
    return weights


def concatenated(objects: int, cells: int) -> Tensor:
    """Concat(e_o, e_p), by [o, p]."""
    e_o, e_p = torch.eye(objects)[:, None].expand(-1, cells, -1), torch.eye(cells).expand(objects, -1, -1)
    return torch.cat([e_o, e_p], dim=-1)


def encode(weights: Weights[Tensor], reading: Reading, objects: int) -> Tensor:
    """f_enc, by [o, p]: equation 8, or with sample-independent attention equation 7."""
    Q, V, W = weights[:3]
    both = concatenated(objects, len(Q) - objects).to(Q)
    attention = (both @ Q).softmax(dim=-1) if reading.attention == "dependent" else both @ Q.softmax(dim=-1)
    return torch.sigmoid(attention @ V) @ W


def select(weights: Weights[Tensor], reading: Reading, x: Tensor, e_a: Tensor) -> Tensor:
    """P(z | x, o, p, a), by [batch, o, p, z]: section 2.2 and equation 5."""
    theta = encode(weights, reading, x.shape[1]).expand(*x.shape, -1)
    edges = _windows(x.sum(dim=1, keepdim=True) - x, reading.reach) @ weights.M
    inputs = torch.cat([theta, edges, e_a[:, None, None].expand(*x.shape, -1)], dim=-1)
    scores = torch.tanh(inputs @ weights.hidden + weights.hidden_bias) @ weights.output + weights.output_bias
    return scores.movedim(-1, 0).softmax(dim=0).movedim(0, -1)  # A softmax over a short last dimension is slow.


def predict(weights: Weights[Tensor], reading: Reading, x: Tensor, e_a: Tensor) -> Tensor:
    """The next level, by equations 2 and 4."""
    choice, omega = select(weights, reading, x, e_a), weights.kernels.flip(1)
    if reading.selector == "destination":
        scores = (choice * (_windows(x, reading.reach) @ omega.T)).sum(dim=-1)
    else:
        sent = (choice * x[..., None]) @ omega
        scores = _windows(sent.mT, reading.reach).diagonal(dim1=2, dim2=4).sum(dim=-1)
    return scores.softmax(dim=-1)


def loss(weights: Weights[Tensor], reading: Reading, x: Tensor, e_a: Tensor, after: Tensor) -> Tensor:
    """Equation 3, for a batch of one transition."""
    error = binary_cross_entropy(predict(weights, reading, x, e_a), after, reduction=reading.loss)
    conditional = (entropy_inputs(reading, *x.shape[1:]).to(x) @ weights.Q).softmax(dim=-1)
    joint = conditional / len(conditional)
    marginal = joint.sum(dim=0)
    first, second = (joint * conditional.log()).sum(), (marginal * marginal.log()).sum()
    return error - reading.lambda1 * first - reading.lambda2 * second


def entropy_inputs(reading: Reading, objects: int, cells: int) -> Tensor:
    """What Q is multiplied with for each i of equation 3."""
    return torch.eye(objects + cells) if reading.entropy == "rows" else concatenated(objects, cells).flatten(0, 1)


def _windows(x: Tensor, reach: int) -> Tensor:
    """x[..., p + l], by [..., p, l], with zeros beyond the ends."""
    return pad(x, (reach, reach)).unfold(-1, 2 * reach + 1, 1)
