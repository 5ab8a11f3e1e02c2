"""Layers that several encoders use."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def conv_block(
    inputs: int, outputs: int, stride: int = 1, bias: bool = False, size: int = 3
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=bias)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def in_float32(layer: nn.Module, features: Tensor) -> Tensor:
    """Run a layer outside autocast. In half precision costs tie, and attention is slower on a CPU."""
    with torch.autocast(features.device.type, enabled=False):
        return layer(features.float())


class SelfAttention(nn.Module):
    """Pre-norm multi-head attention over (B, tokens, width), with a skip around it."""

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.out = nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm(tokens)
        query, key, value = (
            project(normed).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        mixed = nn.functional.scaled_dot_product_attention(query, key, value)
        return tokens + self.out(mixed.transpose(1, 2).flatten(2))


def across_cells(layers: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    """Apply token layers to a (B, C, H, W) map, with each cell a token."""
    cells = features.permute(0, 2, 3, 1)
    return layers(cells.flatten(1, 2)).reshape(cells.shape).permute(0, 3, 1, 2)
