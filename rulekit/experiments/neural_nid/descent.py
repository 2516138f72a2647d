"""RMSProp on the loss of `equations`, compiled with Numba.

The paper takes 50,000 steps of one transition for each of 720 networks. Such a step is a few thousand
multiplications, on which torch spends a millisecond. So the gradient is written out here, and the tests hold it
against torch's own. The last axis of every array is the network, so that one instruction serves several.
"""

from collections.abc import Callable, Sequence
from math import log, sqrt
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
import torch
from numpy import float32
from numpy.typing import NDArray
from torch import Tensor

from rulekit.experiments.neural_nid.equations import Weights, entropy_inputs
from rulekit.experiments.neural_nid.readings import CHANNELS, EMBEDDING_SIZE, RATE, Reading
from rulekit.experiments.neural_nid.splits import Steps

Floats = NDArray[float32]
Ints = NDArray[np.int8]
F = TypeVar("F", bound=Callable[..., Any])

BLOCK = 32
"""How many networks train together. Fewer take longer, and round differently, so a block is always filled."""
_ONE, _EPSILON = float32(1), float32(1e-8)
_TINY = float32(1e-12)
"""The least that a cross entropy's gradient is divided by, as in torch."""


class Start(NamedTuple):
    """A network before its training."""

    reading: Reading
    weights: Weights[Tensor]
    steps: Steps
    """A transition for each step."""


class _Choices(NamedTuple):
    """The readings, in the types that Numba takes."""

    cells: int
    reach: int
    dependent: bool
    destination: bool
    error_weight: float32
    smoothing: float32
    lambda1: Floats
    lambda2: Floats


def descend(starts: Sequence[Start]) -> list[tuple[Weights[Tensor], Floats]]:
    """Train up to `BLOCK` networks, whose readings differ at most in the lambdas. Each one's weights and errors."""
    readings, firsts, streams = zip(*starts, *[starts[0]] * (BLOCK - len(starts)))
    reading, first, objects = readings[0], firsts[0], streams[0].before.shape[1]
    cells = len(first.Q) - objects
    choices = _Choices(
        cells,
        reading.reach,
        reading.attention == "dependent",
        reading.selector == "destination",
        float32(1 / (objects * cells) if reading.loss == "mean" else 1),
        float32(reading.smoothing),
        np.array([each.lambda1 for each in readings], float32),
        np.array([each.lambda2 for each in readings], float32),
    )

    def parts(whole: Floats) -> Weights[Any]:
        ends = np.cumsum([part.numel() * BLOCK for part in first])
        return Weights(*(view.reshape(*part.shape, BLOCK) for view, part in zip(np.split(whole, ends), first)))

    flat = torch.cat([torch.stack(same, dim=-1).flatten() for same in zip(*firsts)]).float().numpy()
    gradient, inputs = np.zeros_like(flat), entropy_inputs(reading, objects, cells).nonzero().numpy()
    steps = (torch.stack([column.char() for column in same], dim=-1).numpy() for same in zip(*streams))
    errors = _descend(flat, gradient, parts(flat), parts(gradient), choices, np.ascontiguousarray(inputs), *steps)
    return [(Weights(*(torch.tensor(part[..., n]) for part in parts(flat))), errors[:, n]) for n in range(len(starts))]


def _compiled(function: F) -> F:
    return cast(F, numba.njit(cache=True, fastmath=True, error_model="numpy")(function))


@_compiled
def _descend(
    flat: Floats,
    gradient: Floats,
    w: Weights[Floats],
    d: Weights[Floats],
    choices: _Choices,
    inputs: NDArray[np.int64],
    before: Ints,
    actions: Ints,
    after: Ints,
) -> Floats:
    """`w` is a view of `flat`, and `d` of `gradient`."""
    squares, errors = np.zeros(len(flat), float32), np.zeros(actions.shape, float32)
    for step in range(len(actions)):
        _add_error_gradient(w, d, choices, before[step], actions[step], after[step], errors[step])
        _add_entropy_gradient(w.Q, d.Q, choices, inputs)
        for i in range(len(flat)):
            squares[i] = choices.smoothing * squares[i] + (_ONE - choices.smoothing) * gradient[i] * gradient[i]
            flat[i] -= float32(RATE) * gradient[i] / (sqrt(squares[i]) + _EPSILON)
            gradient[i] = 0
    return errors


@_compiled
def _add_error_gradient(
    w: Weights[Floats], d: Weights[Floats], choices: _Choices, before: Ints, action: Ints, after: Ints, errors: Floats
) -> None:
    """The selector has a row for each object or, if it is asked at the destination, for each step of each object."""
    (objects, count), cells, reach = before.shape, choices.cells, choices.reach
    width = 2 * reach + 1
    each = width if choices.destination else 1
    rows = objects * each

    both, others = np.zeros((rows, objects + cells, count), float32), np.zeros((rows, width, count), float32)
    inputs = np.zeros((rows, len(w.hidden), count), float32)
    for row in range(rows):
        o, ahead = row // each, row % each - each // 2
        for n in range(count):
            p = min(max(before[o, n] + ahead, 0), cells - 1)
            both[row, o, n] = both[row, objects + p, n] = inputs[row, EMBEDDING_SIZE + CHANNELS + action[n], n] = 1
        for other, step in np.ndindex(objects, width):
            if other != o:
                for n in range(count):
                    others[row, step, n] += float32(before[other, n] - before[o, n] == ahead + step - reach)

    # Forward.
    Q = w.Q if choices.dependent else _softmax(w.Q)
    attention = _softmax(_times(both, Q)) if choices.dependent else _times(both, Q)
    properties = _times(attention, w.V)
    for row, i in np.ndindex(properties.shape[:2]):
        for n in range(count):
            properties[row, i, n] = _ONE / (_ONE + _exp(-properties[row, i, n]))
    _copy(_times(properties, w.W), 0, inputs, 0)
    _copy(_times(others, w.M), 0, inputs, EMBEDDING_SIZE)
    hidden = _times(inputs, w.hidden)
    for row, i in np.ndindex(hidden.shape[:2]):
        for n in range(count):
            growth = _exp(float32(2) * (hidden[row, i, n] + w.hidden_bias[i, n]))
            hidden[row, i, n] = (growth - _ONE) / (growth + _ONE)
    output = _times(hidden, w.output)
    for row, z in np.ndindex(output.shape[:2]):
        for n in range(count):
            output[row, z, n] += w.output_bias[z, n]
    choice = _softmax(output)
    sent, scores = _times(choice, w.kernels), np.zeros((objects, cells, count), float32)
    for o, step in np.ndindex(objects, width):
        row = o * each + step % each
        for n in range(count):
            p = before[o, n] + step - reach
            if 0 <= p < cells:
                scores[o, p, n] = sent[row, step, n]
    predicted = _softmax(scores)

    # The binary cross entropy.
    likelihood, d_predicted = np.ones(count), np.empty(scores.shape, float32)
    for o, p in np.ndindex(objects, cells):
        for n in range(count):
            chance, true = predicted[o, p, n], float32(p == after[o, n])
            likelihood[n] *= chance if true else _ONE - chance
            d_predicted[o, p, n] = choices.error_weight * (chance - true) / max(chance * (_ONE - chance), _TINY)
    for n in range(count):
        errors[n] = min(-log(likelihood[n] + 1e-300), 100) / (objects * cells)

    # Backward.
    d_scores, d_sent = _softmax_back(predicted, d_predicted), np.zeros(sent.shape, float32)
    for o, step in np.ndindex(objects, width):
        row = o * each + step % each
        for n in range(count):
            p = before[o, n] + step - reach
            if 0 <= p < cells:
                d_sent[row, step, n] = d_scores[o, p, n]
    d_output = _softmax_back(choice, _times_back(choice, w.kernels, d_sent, d.kernels))
    _add_rows(d_output, d.output_bias)
    d_hidden = _times_back(hidden, w.output, d_output, d.output)
    for row, i in np.ndindex(hidden.shape[:2]):
        for n in range(count):
            d_hidden[row, i, n] *= _ONE - hidden[row, i, n] * hidden[row, i, n]
    _add_rows(d_hidden, d.hidden_bias)
    d_inputs = _times_back(inputs, w.hidden, d_hidden, d.hidden)
    d_theta, d_edges = np.empty((rows, EMBEDDING_SIZE, count), float32), np.empty((rows, CHANNELS, count), float32)
    _copy(d_inputs, 0, d_theta, 0)
    _copy(d_inputs, EMBEDDING_SIZE, d_edges, 0)
    _add_product(others, d_edges, d.M)
    d_properties = _times_back(properties, w.W, d_theta, d.W)
    for row, i in np.ndindex(properties.shape[:2]):
        for n in range(count):
            d_properties[row, i, n] *= properties[row, i, n] * (_ONE - properties[row, i, n])
    d_attention = _times_back(attention, w.V, d_properties, d.V)
    if choices.dependent:
        _add_product(both, _softmax_back(attention, d_attention), d.Q)
    else:
        d_Q = np.zeros(Q.shape, float32)
        _add_product(both, d_attention, d_Q)
        _copy(_softmax_back(Q, d_Q), 0, d.Q, 0)


@_compiled
def _add_entropy_gradient(Q: Floats, d_Q: Floats, choices: _Choices, inputs: NDArray[np.int64]) -> None:
    """`inputs` pairs each i with its rows of Q.

    A softmax's gradient ignores what is added to a whole row, so the scores serve as log P(k | i).
    """
    size, (_, K, count) = inputs[-1, 0] + 1, Q.shape
    scores, marginal, share = np.zeros((size, K, count), float32), np.zeros((K, count), float32), float32(1 / size)
    for entry, k in np.ndindex(len(inputs), K):
        i, row = inputs[entry, 0], inputs[entry, 1]
        for n in range(count):
            scores[i, k, n] += Q[row, k, n]
    conditional = _softmax(scores)
    _add_rows(conditional, marginal)
    for k in range(K):
        for n in range(count):
            marginal[k, n] = choices.lambda2[n] * log(marginal[k, n] * share)
        for i in range(size):
            for n in range(count):
                scores[i, k, n] = -(choices.lambda1[n] * scores[i, k, n] + marginal[k, n]) * share
    d_scores = _softmax_back(conditional, scores)
    for entry, k in np.ndindex(len(inputs), K):
        i, row = inputs[entry, 0], inputs[entry, 1]
        for n in range(count):
            d_Q[row, k, n] += d_scores[i, k, n]


@_compiled
def _exp(x: float32) -> float32:
    """The series for x / 64, squared six times. The library's `exp` would take one number at a time."""
    y, result = min(max(x, float32(-60)), float32(60)) / float32(64), _ONE
    for term in range(8, 0, -1):
        result = _ONE + result * y * float32(1 / term)
    for _ in range(6):
        result *= result
    return result


@_compiled
def _copy(source: Floats, start: int, target: Floats, place: int) -> None:
    """As many columns as the narrower one has."""
    for row, i in np.ndindex(len(source), min(source.shape[1], target.shape[1])):
        for n in range(source.shape[2]):
            target[row, place + i, n] = source[row, start + i, n]


@_compiled
def _add_rows(x: Floats, total: Floats) -> None:
    for row, i in np.ndindex(x.shape[:2]):
        for n in range(x.shape[2]):
            total[i, n] += x[row, i, n]


@_compiled
def _times(x: Floats, w: Floats) -> Floats:
    y = np.zeros((len(x), w.shape[1], x.shape[2]), float32)
    for row in range(len(x)):
        for i in range(len(w)):
            for j in range(w.shape[1]):
                for n in range(x.shape[2]):
                    y[row, j, n] += x[row, i, n] * w[i, j, n]
    return y


@_compiled
def _add_product(x: Floats, d_y: Floats, d_w: Floats) -> None:
    """Add the gradient of w, where y = x w."""
    for i in range(len(d_w)):
        for row in range(len(x)):
            for j in range(d_w.shape[1]):
                for n in range(x.shape[2]):
                    d_w[i, j, n] += x[row, i, n] * d_y[row, j, n]


@_compiled
def _times_back(x: Floats, w: Floats, d_y: Floats, d_w: Floats) -> Floats:
    """Add the gradient of w, and give that of x."""
    _add_product(x, d_y, d_w)
    d_x = np.zeros(x.shape, float32)
    for row in range(len(x)):
        for j in range(w.shape[1]):
            for i in range(len(w)):
                for n in range(x.shape[2]):
                    d_x[row, i, n] += d_y[row, j, n] * w[i, j, n]
    return d_x


@_compiled
def _softmax(x: Floats) -> Floats:
    rows, size, count = x.shape
    y, top, total = np.empty(x.shape, float32), np.full((rows, count), -1e30, float32), np.zeros((rows, count), float32)
    for row, i in np.ndindex(rows, size):
        for n in range(count):
            top[row, n] = max(top[row, n], x[row, i, n])
    for row, i in np.ndindex(rows, size):
        for n in range(count):
            y[row, i, n] = _exp(x[row, i, n] - top[row, n])
            total[row, n] += y[row, i, n]
    for row, i in np.ndindex(rows, size):
        for n in range(count):
            y[row, i, n] /= total[row, n]
    return y


@_compiled
def _softmax_back(y: Floats, d_y: Floats) -> Floats:
    rows, size, count = y.shape
    d_x, mean = np.empty(y.shape, float32), np.zeros((rows, count), float32)
    for row, i in np.ndindex(rows, size):
        for n in range(count):
            mean[row, n] += y[row, i, n] * d_y[row, i, n]
    for row, i in np.ndindex(rows, size):
        for n in range(count):
            d_x[row, i, n] = y[row, i, n] * (d_y[row, i, n] - mean[row, n])
    return d_x
