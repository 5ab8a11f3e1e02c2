"""The network of TransPath (Kirilenko et al. 2023), which predicts each cell's path probability p."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daastar.encoders.blocks import SelfAttention, across_cells, in_float32
from daastar.encoders.inputs import with_endpoints
from daastar.errors import InputError

LEVELS, DEPTH, DROPOUT = 3, 4, 0.15


def _norm(width: int) -> nn.GroupNorm:
    return nn.GroupNorm(width // 2, width, eps=1e-6)


def _conv3(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _residual_block(width: int) -> Residual:
    first, second = ([_norm(width), nn.SiLU()] for _ in range(2))
    return Residual(*first, _conv3(width, width), *second, nn.Dropout(DROPOUT), _conv3(width, width))


def _transformer_block(width: int) -> nn.Sequential:
    mlp = Residual(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
    return nn.Sequential(SelfAttention(width), SelfAttention(width), mlp)


class Tokenwise(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return across_cells(super().forward, features)


class PositionCode(nn.Linear):
    def __init__(self, width: int) -> None:
        super().__init__(4, width)

    def forward(self, features: Tensor) -> Tensor:
        rows, cols = (torch.arange(size, device=features.device).float() for size in features.shape[2:])
        u, v = torch.broadcast_tensors(rows[:, None] / rows[-1].clamp(min=1), cols / cols[-1].clamp(min=1))
        return features + super().forward(torch.stack([u, v, 1 - u, 1 - v], dim=-1)).permute(2, 0, 1)


class TransPath(nn.Module):
    """Gives the logit of 1 - p, so that the usual sigmoid head makes the cost scale * (1 - p)."""

    def __init__(self, channels: int, stride: int, width: int) -> None:
        super().__init__()
        if (channels, stride) != (1, 1):
            raise InputError("the transpath encoder takes binary maps only; use compact for images")
        self.stem = nn.Conv2d(2, width, 5, padding=2)
        self.down, self.up = nn.Sequential(), nn.Sequential()
        for _ in range(LEVELS):
            halve = nn.ZeroPad2d((0, 1, 0, 1)), nn.Conv2d(width, width, 3, stride=2)
            self.down.append(nn.Sequential(_residual_block(width), *halve))
            self.up.append(
                nn.Sequential(_residual_block(width), nn.Upsample(scale_factor=2), _conv3(width, width))
            )
        blocks = Tokenwise(*(_transformer_block(width) for _ in range(DEPTH)))
        transformer = Residual(_norm(width), nn.Conv2d(width, width, 1), blocks, nn.Conv2d(width, width, 1))
        self.middle = nn.Sequential(PositionCode(width), transformer, PositionCode(width))
        self.head = nn.Sequential(_norm(width), nn.SiLU(), _conv3(width, 1))

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        height, width = image.shape[2:]
        walled = F.pad(1 - image, (0, -width % 2**LEVELS, 0, -height % 2**LEVELS), value=1)
        features = self.up(self.middle(self.down(self.stem(with_endpoints(walled, start, goal)))))
        # The published p = (tanh(x) + 1) / 2 is sigmoid(2x).
        return -2 * in_float32(self.head, features)[:, 0, :height, :width]
