"""Dense networks and Adam on flat NumPy arrays.

At these sizes an autograd framework spends longer on its bookkeeping than on the products.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from daastar.errors import InputError
from daastar.search.compiled import kernel

DECAYS = 0.9, 0.999  # of Adam's two moments
MAX_WEIGHTS = 2**24


def dense_shapes(sizes: Sequence[int]) -> list[tuple[int, int]]:
    """Of each layer's matrix, with a last row for its biases."""
    shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(sizes)]
    if sum(map(math.prod, shapes)) > MAX_WEIGHTS:
        raise InputError(f"layers of {list(sizes)} units are over the limit of {MAX_WEIGHTS:,} weights")
    return shapes


class Network(Protocol):
    weights: np.ndarray  # flat float32, as is the gradient
    gradient: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray: ...

    def backward(self, slope: np.ndarray) -> object:
        """Fill `gradient`, given the loss's slope with respect to the last call's outputs."""


class Dense:
    """Fully connected layers with ReLU between them. The last layer's first weights are scaled by `gain`."""

    def __init__(self, sizes: Sequence[int], rng: np.random.Generator, gain: float = 1) -> None:
        self._shapes = dense_shapes(sizes)
        self.keep_in(*np.zeros((2, sum(map(math.prod, self._shapes))), np.float32))
        self._inputs: list[np.ndarray] = []
        for matrix, bias in self._layers:
            scale = len(matrix) ** -0.5 * (gain if matrix is self._layers[-1][0] else 1)
            matrix[:], bias[:] = (rng.uniform(-scale, scale, part.shape) for part in (matrix, bias))

    def keep_in(self, weights: np.ndarray, gradient: np.ndarray) -> None:
        """Use these arrays, which may be parts of a larger network's."""
        self.weights, self.gradient = weights, gradient
        self._layers, self._slopes = self._split(weights), self._split(gradient)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        self._inputs = []
        for depth, (matrix, bias) in enumerate(self._layers, 1):
            self._inputs.append(inputs)
            inputs = np.dot(inputs, matrix)
            _add_and_clip(inputs, bias, 0.0 if depth < len(self._layers) else -math.inf)
        return inputs

    def backward(self, slope: np.ndarray, learn: bool = True, inputs: slice = slice(0)) -> np.ndarray:
        """Returns the slope with respect to `inputs`. Without `learn`, `gradient` is left as it is."""
        for depth in reversed(range(len(self._layers))):
            if learn:
                np.dot(self._inputs[depth].T, slope, out=self._slopes[depth][0])
                _sum_rows(slope, self._slopes[depth][1])
            if depth:
                slope = np.dot(slope, self._layers[depth][0].T)
                _gate(slope.ravel(), self._inputs[depth].ravel())
        return np.dot(slope, self._layers[0][0][inputs].T)

    def _split(self, flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        parts = np.split(flat, np.cumsum(list(map(math.prod, self._shapes)))[:-1])
        layers = map(np.reshape, parts, self._shapes)
        return [(layer[:-1], layer[-1]) for layer in layers]


class Adam:
    """`max_norm` limits the gradient's length."""

    def __init__(self, network: Network, max_norm: float | None = None) -> None:
        self.network, self.max_norm = network, max_norm
        self.moments = np.zeros((2, len(network.weights)), np.float32)

    def step(self, rate: float, count: int) -> None:
        """`count` is 1 for the first step."""
        gradient, scale = self.network.gradient, 1.0
        if self.max_norm:
            scale = self.max_norm / max(math.sqrt(np.dot(gradient, gradient)), self.max_norm)
        rate *= math.sqrt(1 - DECAYS[1] ** count) / (1 - DECAYS[0] ** count)
        _adam(self.network.weights, gradient, self.moments[0], self.moments[1], rate, scale)


@kernel
def follow(target: np.ndarray, weights: np.ndarray, rate: float) -> None:
    for i in range(len(target)):
        target[i] += np.float32(rate) * (weights[i] - target[i])


@kernel
def _add_and_clip(values: np.ndarray, bias: np.ndarray, least: float) -> None:
    floor = np.float32(least)
    for row in range(len(values)):
        for col in range(len(bias)):
            value = values[row, col] + bias[col]
            values[row, col] = floor if value < floor else value


@kernel
def _gate(slope: np.ndarray, outputs: np.ndarray) -> None:
    for i in range(len(slope)):
        slope[i] = slope[i] if outputs[i] > 0 else np.float32(0)


@kernel
def _sum_rows(values: np.ndarray, total: np.ndarray) -> None:
    total[:] = 0
    for row in range(len(values)):
        for col in range(len(total)):
            total[col] += values[row, col]


@kernel
def _adam(
    weights: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: float, scale: float
) -> None:
    f32 = np.float32
    for i in range(len(weights)):
        slope = gradient[i] * f32(scale) + f32(1e-16)  # or an idle unit's moments become slow subnormals
        mean[i] += f32(1 - DECAYS[0]) * (slope - mean[i])
        square[i] += f32(1 - DECAYS[1]) * (slope * slope - square[i])
        weights[i] -= f32(rate) * mean[i] / (np.sqrt(square[i]) + f32(1e-8))
