"""A network that convolves an observation's maps before its dense layers. The only agent code with torch."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from daastar.errors import InputError
from daastar.rl.agents.networks import dense_shapes


class Convolutional:
    """The observation is flat, and ends in maps of the (channels, height, width) shapes in `maps`."""

    def __init__(
        self,
        sizes: Sequence[int],
        maps: Sequence[tuple[int, int, int]],
        channels: Sequence[int],
        kernel_size: int,
        rng: np.random.Generator,
    ) -> None:
        trim = len(channels) * (kernel_size - 1)
        if min((side for shape in maps for side in shape[1:]), default=0) <= trim:
            raise InputError(f"these convolutions need maps of over {trim} cells a side in the observation")
        self._maps, map_sizes = maps, list(map(math.prod, maps))
        self._parts = [sizes[0] - sum(map_sizes), *map_sizes]
        features = self._parts[0] + sum(channels[-1] * (h - trim) * (w - trim) for _, h, w in maps)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))  # The CPU's alone
            self._towers = [
                _with_relu([nn.Conv2d(a, b, kernel_size) for a, b in pairwise([shape[0], *channels])])
                for shape in maps
            ]
            self._head = _with_relu([nn.Linear(a - 1, b) for a, b in dense_shapes([features, *sizes[1:]])])[
                :-1
            ]
        self._parameters = [p for module in (*self._towers, self._head) for p in module.parameters()]
        self.weights = nn.utils.parameters_to_vector(self._parameters).detach().numpy()
        self.gradient = np.zeros_like(self.weights)
        nn.utils.vector_to_parameters(torch.from_numpy(self.weights), self._parameters)  # as views

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        vector, *flat_maps = torch.from_numpy(inputs).split(self._parts, dim=1)
        seen = zip(self._towers, flat_maps, self._maps, strict=True)
        features = [tower(flat.unflatten(1, shape)).flatten(1) for tower, flat, shape in seen]
        self._outputs = self._head(torch.cat([vector, *features], dim=1))
        return self._outputs.detach().numpy()

    def backward(self, slope: np.ndarray) -> None:
        slopes = torch.autograd.grad(self._outputs, self._parameters, torch.from_numpy(slope))
        torch.cat([part.flatten() for part in slopes], out=torch.from_numpy(self.gradient))


def _with_relu(layers: Sequence[nn.Module]) -> nn.Sequential:
    return nn.Sequential(*(module for layer in layers for module in (layer, nn.ReLU())))
