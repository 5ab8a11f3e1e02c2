"""A network for an observation that lists things, such as devices or buildings, in any order and number."""

import math
from collections.abc import Sequence

import numpy as np

from daastar.errors import InputError
from daastar.rl.agents.networks import Dense
from daastar.search.compiled import kernel

EVERY_INPUT = slice(None)
FIRST_GAIN = 2.0  # on the layers that read the observation, whose values are mostly far below 1


class Pooling:
    """Each item starts from its own row and the rest of the observation. In each round all items pass the
    same layers; between rounds, and at the end, they are pooled by their maximum. Unused rows take no time.

    Args:
        sizes: The inputs, the hidden layers that follow the last pooling, and the outputs.
        items: The list's rows and columns.
        after: How many inputs follow the list.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        items: tuple[int, int],
        after: int,
        width: int,
        rounds: int,
        rng: np.random.Generator,
    ) -> None:
        if not items[0]:
            raise InputError("item_width needs an observation that holds a list")
        self._items, self._stop = items, sizes[0] - after
        self._start = self._stop - math.prod(items)
        self._context = Dense([sizes[0] - math.prod(items), width, width], rng, FIRST_GAIN)
        self._embedding = Dense([items[1], width], rng, FIRST_GAIN)
        self._rounds = [Dense([width, width, width], rng) for _ in range(rounds)]
        self._messages = [Dense([width, width], rng) for _ in range(rounds - 1)]
        self._head = Dense([width, *sizes[1:]], rng)
        parts = [self._context, self._embedding, *self._rounds, *self._messages, self._head]
        self.weights = np.concatenate([part.weights for part in parts])
        self.gradient = np.zeros_like(self.weights)
        ends = np.cumsum([len(part.weights) for part in parts])
        for part, *own in zip(
            parts, np.split(self.weights, ends), np.split(self.gradient, ends), strict=False
        ):
            part.keep_in(*own)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        rows = inputs[:, self._start : self._stop].reshape(len(inputs), *self._items)
        used = rows[:, :, 0] != 0
        used[:, 0] = True  # so that an empty list has a maximum
        self._owners = owners = used.nonzero()[0].copy()
        context = self._context(np.hstack([inputs[:, : self._start], inputs[:, self._stop :]]))
        states = _with_shared(self._embedding(rows[used]), context, owners)
        states = states + self._rounds[0](states)
        self._winners: list[np.ndarray] = []
        for message, layers in zip(self._messages, self._rounds[1:], strict=True):
            states += layers(_with_shared(states, message(self._pool(states)), owners))
        return self._head(self._pool(states))

    def backward(self, slope: np.ndarray) -> None:
        owners, winners = self._owners, self._winners
        pooled = self._head.backward(slope, inputs=EVERY_INPUT)
        slopes = np.zeros((len(owners), pooled.shape[1]), np.float32)
        _credit(slopes, pooled, winners[-1])
        for index in reversed(range(len(self._messages))):
            inner = self._rounds[index + 1].backward(slopes, inputs=EVERY_INPUT)
            slopes += inner
            pooled = self._messages[index].backward(_sums(inner, owners), inputs=EVERY_INPUT)
            _credit(slopes, pooled, winners[index])
        slopes += self._rounds[0].backward(slopes, inputs=EVERY_INPUT)
        self._embedding.backward(slopes)
        self._context.backward(_sums(slopes, owners))

    def _pool(self, states: np.ndarray) -> np.ndarray:
        greatest, winners = _maxima(states, self._owners)
        self._winners.append(winners)
        return greatest


@kernel
def _with_shared(states: np.ndarray, shared: np.ndarray, owners: np.ndarray) -> np.ndarray:
    result = np.empty_like(states)
    for item, owner in enumerate(owners):
        for col in range(states.shape[1]):
            result[item, col] = states[item, col] + shared[owner, col]
    return result


@kernel
def _sums(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    sums = np.zeros((owners[-1] + 1, values.shape[1]), np.float32)
    for item, owner in enumerate(owners):
        for col in range(values.shape[1]):
            sums[owner, col] += values[item, col]
    return sums


@kernel
def _maxima(states: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    greatest = np.full((owners[-1] + 1, states.shape[1]), -np.inf, np.float32)
    winners = np.zeros(greatest.shape, np.int32)
    for item, owner in enumerate(owners):
        for col in range(states.shape[1]):
            value, best = states[item, col], greatest[owner, col]
            winners[owner, col] = np.int32(item) if value > best else winners[owner, col]
            greatest[owner, col] = value if value > best else best
    return greatest, winners


@kernel
def _credit(slopes: np.ndarray, pooled: np.ndarray, winners: np.ndarray) -> None:
    for owner in range(len(pooled)):
        for col in range(pooled.shape[1]):
            slopes[np.uint32(winners[owner, col]), col] += pooled[owner, col]
