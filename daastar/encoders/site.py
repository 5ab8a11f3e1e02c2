"""Costs for one site: a network on its layers, plus a table of what no layer shows."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from daastar.encoders.blocks import in_float32

MOVES = 8


class GroundNetwork(nn.Module):
    """Scores by move from the few cells around each cell. It carries over to other ground."""

    def __init__(self, channels: int, stride: int, width: int = 16) -> None:
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(channels, width, stride, stride),
            nn.GELU(),
            nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate"),
            nn.GELU(),
        )
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        return in_float32(self.head, self.features(image)).expand(-1, MOVES, -1, -1)


class CostTable(nn.Module):
    def __init__(self, grid_shape: tuple[int, int], spacings: tuple[int, ...] = (1, 2, 4, 8, 16)) -> None:
        super().__init__()
        sizes = [[-(-side // spacing) + (spacing > 1) for side in grid_shape] for spacing in spacings]
        self.levels = nn.ParameterList(torch.zeros(1, 1 + MOVES, *size) for size in sizes)

    def forward(self, height: int, width: int) -> Tensor:
        summed = sum(
            F.interpolate(level, (height, width), mode="bilinear", align_corners=True)
            for level in self.levels
        )
        return summed[:, :1] + summed[:, 1:]


class SiteEncoder(nn.Module):
    """The sum of `network` and `table`: (B, C, H, W) images -> (B, 8, h, w) scores. It ignores the ends."""

    def __init__(self, channels: int, stride: int, grid_shape: tuple[int, int]) -> None:
        super().__init__()
        self.network, self.table = GroundNetwork(channels, stride), CostTable(grid_shape)

    def forward(self, image: Tensor, start: Tensor, goal: Tensor) -> Tensor:
        scores = self.network(image, start, goal)
        return scores + self.table(*scores.shape[2:])
